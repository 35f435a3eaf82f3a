package command

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
)

// A Job is work for agents. A command returns one instead of running it, because
// each front end has its own way to queue, follow and stop jobs.
type Job struct {
	// Prompt is the task for Agent, or the message for the lead if Agent is empty.
	Prompt string
	Agent  string
	// Includes has the files and the command that the user has typed with Prompt.
	Includes []event.Include
	// Command, if set, names a saved command or a skill, and Prompt is its arguments.
	Command string
	// Flow, if set, runs instead.
	Flow *cadre.Flow
	// Continue, if set, goes on with the session's latest job instead.
	Continue bool
	// Do, if set, is called instead.
	Do func(context.Context, *cadre.Session) (*cadre.Result, error)
}

// ForLead reports whether the job is a message for the lead.
func (j *Job) ForLead() bool {
	return j.Agent == "" && j.Command == "" && j.Flow == nil && !j.Continue && j.Do == nil
}

// Run runs the job in s, and returns when it has ended. If the session has no
// lead yet, lead configures it. With lead.Worktree, other jobs get a worktree too.
func (j *Job) Run(ctx context.Context, s *cadre.Session, lead cadre.Job) (*cadre.Result, error) {
	newWorktree := lead.Worktree
	s.View(func(state *event.State) { // once the lead has a worktree, the session runs every job there
		newWorktree = newWorktree && state.WorktreeOwner() == ""
	})
	switch {
	case j.Do != nil:
		return j.Do(ctx, s)
	case j.Continue:
		return s.Continue(ctx, "")
	case j.Flow != nil:
		flow := *j.Flow
		flow.Worktree = newWorktree
		return s.RunFlow(ctx, flow)
	case j.Agent != "":
		return s.Run(ctx, cadre.Job{Agent: j.Agent, Prompt: j.Prompt, Includes: j.Includes, Worktree: newWorktree})
	}
	lead.Prompt, lead.Command, lead.Includes = j.Prompt, j.Command, j.Includes
	return s.Prompt(ctx, lead)
}

// hasAgent reports whether the project defines the named agent. If the agent's
// file exists but does not load, it returns that file's error.
func hasAgent(project *cadre.Project, name string) (bool, error) {
	roster := project.Agents()
	if slices.ContainsFunc(roster.Agents, func(a cadre.AgentInfo) bool { return strings.EqualFold(a.Name, name) }) {
		return true, nil
	}
	for _, err := range roster.Errors {
		if strings.EqualFold(filepath.Base(err.File), name+".md") {
			return false, err
		}
	}
	return false, nil
}

// runAgentOrLead treats a name that is no agent's as the first word of a prompt for the lead.
func runAgentOrLead(ctx context.Context, in Input) (Result, error) {
	name, _ := firstWord(in.Args)
	found, err := hasAgent(in.Session.Project(), name)
	switch {
	case err != nil:
		return Result{}, err
	case found:
		return runAgent(ctx, in)
	}
	return Result{Job: &Job{Prompt: in.Args}}, nil
}

func runAgent(_ context.Context, in Input) (Result, error) {
	agent, task := firstWord(in.Args)
	if task == "" {
		return Result{}, fmt.Errorf("add the task for %.100s; %w", agent, ErrUsage)
	}
	return Result{Job: &Job{Agent: agent, Prompt: task}}, nil
}

func runParallel(_ context.Context, in Input) (Result, error) {
	flow := cadre.Flow{Kind: event.Parallel}
	words, err := splitSteps(in.Args, &flow)
	if err != nil {
		return Result{}, err
	}
	for _, word := range words {
		flow.Steps = append(flow.Steps, cadre.ParseStep(word))
	}
	return Result{Job: &Job{Flow: &flow}}, nil
}

func runChain(_ context.Context, in Input) (Result, error) {
	flow := cadre.Flow{Kind: event.Chain}
	args, saved := strings.CutPrefix(in.Args, "--preset ")
	name, input := firstWord(args)
	if saved || slices.ContainsFunc(in.Session.Project().Agents().Chains, func(c cadre.ChainInfo) bool { return c.Name == name }) {
		flow.Preset, flow.Input = name, input
		return Result{Job: &Job{Flow: &flow}}, nil
	}
	words, err := splitSteps(args, &flow)
	if err == nil {
		flow.Steps, err = cadre.ParseChain(words)
	}
	if err != nil {
		return Result{}, err
	}
	return Result{Job: &Job{Flow: &flow}}, nil
}

func continueJob(_ context.Context, in Input) (Result, error) {
	var unfinished bool
	in.Session.View(func(s *event.State) { unfinished = s.Root != nil && s.CurrentJob().Status != event.Completed })
	if !unfinished {
		return Result{}, ErrNothingToContinue
	}
	return Result{Job: &Job{Continue: true}}, nil
}

// ErrNothingToContinue is the error of /continue if the latest job has completed or is still running.
var ErrNothingToContinue = errors.New("no job has been stopped")

// splitSteps splits text into steps. It removes a --synthesize option from them, and sets it in flow.
func splitSteps(text string, flow *cadre.Flow) ([]string, error) {
	words, err := splitWords(text)
	if i := slices.Index(words, "--synthesize"); i >= 0 && i+1 < len(words) {
		flow.Synthesize = new(cadre.ParseStep(words[i+1]))
		words = slices.Delete(words, i, i+2)
	}
	return words, err
}

// splitWords splits text at spaces outside quotes. No other character is special, so a task stays as it was typed.
func splitWords(text string) (words []string, _ error) {
	for text != "" {
		end := strings.IndexAny(text, " \t\r\n\"'")
		if end < 0 || text[end] != '"' && text[end] != '\'' {
			var word string
			word, text = firstWord(text)
			words = append(words, word)
			continue
		}
		quoted, rest, closed := strings.Cut(text[end+1:], text[end:end+1])
		if !closed {
			return nil, fmt.Errorf("a %c is not closed; %w", text[end], ErrUsage)
		}
		words, text = append(words, text[:end]+quoted), strings.TrimSpace(rest)
	}
	return words, nil
}
