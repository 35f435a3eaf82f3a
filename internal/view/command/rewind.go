package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

func rewind(ctx context.Context, in Input) (Result, error) {
	before, after, force := strings.Cut(in.Args, "--force")
	n, err := strconv.Atoi(strings.TrimSpace(before + " " + after))
	if err != nil {
		return Result{}, ErrUsage
	}
	rewound, err := in.Session.Rewind(ctx, n, force)
	switch {
	case err != nil && len(rewound.Files) > 0:
		return Result{Lines: describeRewind(rewound)}, err
	case errors.Is(err, cadre.ErrTooOld):
		return Result{}, fmt.Errorf("%w; `/rewind %d --force` reverts the turns that it has", err, n)
	case err != nil:
		return Result{}, Revert{Name: fmt.Sprint("rewind ", n), Opposite: "redo"}.withNextStep(err, "/")
	}
	r := say(view.Good, fmt.Sprintf("Went back to before message %d. The later conversation is kept as `/resume %s`", n, in.Session.ID()))
	r.Lines = append(r.Lines, describeRewind(rewound)...)
	if r.Draft, r.Open, r.Session = rewound.Prompt, PageSession, rewound.Session; r.Session == "" {
		r.Open = PageNewSession
	}
	return r, nil
}

// describeRewind says what a rewind did to the files.
func describeRewind(r cadre.Rewound) (lines []view.Span) {
	described, warnings := Undo.Describe(r.Reverted, "/")
	switch {
	case len(r.Files) > 0:
		if r.Turns > 1 {
			described[0] = fmt.Sprintf("put back %s from %d turns; each `/redo` restores one turn", event.Count(len(r.Files), "file"), r.Turns)
		}
		lines = append(lines, view.Span{Text: strings.Join(described, "\n"), Tone: view.Good})
	case r.InWorktree:
		lines = append(lines, view.Span{Text: "The lead gets a new worktree with the files as they were. The later work stays on its branch.", Tone: view.Quiet})
	case r.Turns == 0:
		lines = append(lines, view.Span{Text: "No file was put back, because this conversation has no recorded changes since then.", Tone: view.Quiet})
	}
	if r.Others > 0 {
		warnings = append(warnings, fmt.Sprintf("later changes from other sessions or from your merges stay (%s); `/undo` reverts them", event.Count(r.Others, "turn")))
	}
	for _, warning := range warnings {
		lines = append(lines, view.Span{Text: warning, Tone: view.Warn})
	}
	return lines
}

// earlierPrompts lists the user's messages to the lead, the latest first.
func earlierPrompts(_ context.Context, s Scope) (choices []Choice, _ error) {
	if s.State.Agent(event.Lead) == nil {
		return orExplain(nil, "The lead has had no message yet")
	}
	if s.Options.NoSave {
		return orExplain(nil, "This session is not saved, so it cannot be rewound")
	}
	history, err := cadre.OpenHistory(s.Options)
	if err != nil {
		return nil, err
	}
	events, err := history.AgentEvents(s.State.Session.ID, event.Lead)
	for i, p := range slices.Backward(event.PromptsIn(events)) {
		label := fmt.Sprintf("%d. %.100s", i+1, strings.Join(strings.Fields(p.Text), " "))
		choices = append(choices, Choice{Value: strconv.Itoa(i + 1), Label: label, About: ago(p.Time), Final: true})
	}
	return choices, err
}
