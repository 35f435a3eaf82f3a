package command

import (
	"cmp"
	"context"
	"flag"
	"strings"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/internal/view"
)

func merge(ctx context.Context, in Input) (r Result, err error) {
	agent, options, err := ParseMerge(in.Args)
	if err != nil {
		return r, err
	}
	merges, err := in.Session.Merge(ctx, agent, options...)
	if err == nil && len(merges) == 0 {
		return say(view.Quiet, "There is nothing to merge."), nil
	}
	for _, m := range merges {
		line := view.Span{Text: strings.TrimSpace(m.Tree.Branch + ": " + m.Summary + "\n" + strings.TrimSuffix(m.Detail, m.LeftBehind)), Tone: view.Bad}
		if m.OK {
			line.Tone = view.Good
		}
		r.Lines = append(r.Lines, line)
		if m.LeftBehind != "" {
			r.Lines = append(r.Lines, view.Span{Text: m.Tree.Branch + ": " + m.LeftBehind, Tone: view.Warn})
		}
	}
	return r, err
}

// ParseMerge parses the arguments of /merge.
func ParseMerge(args string) (agent string, options []cadre.MergeOption, err error) {
	flags := flag.NewFlagSet("merge", flag.ContinueOnError)
	squash, message := flags.Bool("squash", false, ""), flags.String("message", "", "")
	if agent, err = parseAgentAndFlags(args, flags); err != nil || agent == "" {
		return "", nil, cmp.Or(err, ErrUsage)
	}
	return agent, MergeOptions(*squash, *message), nil
}

// MergeOptions returns the options of a merge that the user has asked for. A message implies a squash.
func MergeOptions(squash bool, message string) []cadre.MergeOption {
	if squash || message != "" {
		return []cadre.MergeOption{cadre.AsUser(), cadre.Squash(message)}
	}
	return []cadre.MergeOption{cadre.AsUser()}
}
