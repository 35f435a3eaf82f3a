package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/agentfile"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/supervisor"
	"github.com/cadre/cadre/llm"
)

// MaxItems limits the items of a map, and maxSteps the steps of any other flow.
const (
	MaxItems = 100_000
	maxSteps = 1000
)

// Plan checks every name and placeholder in s.Flow, and returns the plan of the flow. caller must have
// been created for s.
func Plan(ctx context.Context, caller *delegate.FlowCaller, s *event.Spawn) (supervisor.Plan, error) {
	f := s.Flow
	if err := normalize(caller, f); err != nil {
		return supervisor.Plan{}, err
	}
	isolate := false
	err := checkSteps(f, func(f *event.Flow, step event.Step, last bool) error {
		spec, err := resolveStep(caller, f, step, last)
		isolate = isolate || err == nil && spec.Isolate
		return err
	})
	if err != nil {
		return supervisor.Plan{}, err
	}
	s.Agent, s.Description = string(f.Kind), describe(f)
	if _, err := caller.Place(ctx, s, f.Worktree || isolate && f.Kind == event.Chain && s.WorktreeOf == ""); err != nil {
		return supervisor.Plan{}, err
	}
	if f.Worktree && s.Base == nil {
		return supervisor.Plan{}, errors.New("--worktree needs a git repository")
	}
	delegate.SetPurpose(s, subject(f))
	return supervisor.Plan{Spawn: *s, Task: s.Description, Message: &llm.Message{Role: llm.User, Text: s.Description}}, nil
}

// normalize fills in the steps of a saved chain, trims f's input, and checks that f's fields fit its
// kind.
func normalize(caller *delegate.FlowCaller, f *event.Flow) (err error) {
	if f.Preset != "" {
		if f.Kind != event.Chain || len(f.Steps) > 0 {
			return errors.New("a saved chain has its own steps; give one or the other")
		}
		if f.Steps, err = caller.Chain(f.Preset); err != nil {
			return err
		}
	}
	if f.Schema, err = delegate.CheckSchema(f.Schema); err != nil {
		return err
	}
	// Skipping a blank item would pair later items with the wrong results.
	if i := slices.IndexFunc(f.Items, isBlank); i >= 0 {
		return fmt.Errorf("item %d is blank; leave it out", i+1)
	}
	if f.Input = strings.TrimSpace(f.Input); f.Kind == event.Chain && f.Input == "" && f.Preset == "" && len(f.Steps) > 0 {
		if task, used, _ := (values{}).fill(f.Steps[0].Task); len(used) == 0 && task == f.Steps[0].Task {
			// Later steps may refer to the whole job as {input}.
			f.Input = task
		}
	}
	switch one := f.Kind == event.Single || f.Kind == event.Map; {
	case !one && f.Kind != event.Parallel && f.Kind != event.Chain:
		return fmt.Errorf("unknown kind of flow %q (use run, parallel, chain or map)", f.Kind)
	case len(f.Steps) == 0:
		return errors.New("there are no steps; give at least one agent and its task")
	case one && len(f.Steps) > 1:
		return fmt.Errorf("%s takes one step, not %d", f.Kind, len(f.Steps))
	case f.Kind != event.Map && len(f.Items) > 0:
		return errors.New("only a map has items")
	case len(f.Items) > MaxItems:
		return fmt.Errorf("a map takes %d items at most, and this has %d; split the list", MaxItems, len(f.Items))
	case f.Kind != event.Map && f.Size() > maxSteps:
		return fmt.Errorf("a flow takes %d steps at most, and this has %d; use a map", maxSteps, f.Size())
	}
	return CheckAttempts(f.BestOf, f.BestOfModels)
}

// CheckAttempts returns an error for an invalid number of attempts in a best of N. 0 means that none
// was given. models is the alternative to n, and has a model for each attempt.
func CheckAttempts(n int, models []string) error {
	switch {
	case n != 0 && len(models) > 0:
		return errors.New("a best of N takes a number of attempts or a list of models, not both")
	case slices.ContainsFunc(models, isBlank):
		return errors.New("the list of models for a best of N has a blank entry; leave it out")
	}
	if n += len(models); n < 0 || n > agentfile.MaxAttempts {
		return fmt.Errorf("a best of N takes 1 to %d attempts, not %d", agentfile.MaxAttempts, n)
	}
	return nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// A stepCheck checks a step's agent. last is set for a step whose answer is the flow's result.
type stepCheck func(f *event.Flow, step event.Step, last bool) error

// CheckChain returns an error if a saved chain could not run with any input. It calls check for each
// step.
func CheckChain(steps []event.Step, check func(event.Step) error) error {
	f := &event.Flow{Kind: event.Chain, Steps: steps, Input: "x"}
	return checkSteps(f, func(_ *event.Flow, step event.Step, _ bool) error { return check(step) })
}

// checkSteps visits f's steps in the order of a run, with dummy values for their outputs.
func checkSteps(f *event.Flow, check stepCheck) error {
	const dummy = "x"
	v := values{input: f.Input, outputs: make(map[string]string)}
	if f.Kind == event.Map {
		v.item = dummy
	}
	for i, group := range f.Steps {
		place := fmt.Sprintf("step %d", i+1)
		if err := checkGroup(f, group); err != nil {
			return fmt.Errorf("%s: %w", cmp.Or(group.Place, place), err)
		}
		names := []string{group.As}
		for _, step := range group.Members() {
			if err := checkStep(check, f, step, v, f.Kind != event.Chain || i == len(f.Steps)-1); err != nil {
				return fmt.Errorf("%s: %w", cmp.Or(step.Place, place), err)
			}
			if group.Parallel != nil {
				names = append(names, step.As)
			}
		}
		for _, name := range names {
			if name != "" && (v.outputs[name] != "" || !braces().MatchString("{"+name+"}") || strings.ContainsAny(name, "{}")) {
				return fmt.Errorf("%s: the name %q must be one word, and no other step's", cmp.Or(group.Place, place), name)
			}
			if f.Kind == event.Chain {
				v.previous, v.outputs[name] = dummy, dummy
			}
		}
	}
	if step := f.Synthesize; step != nil {
		v.item, v.previous = "", dummy
		if err := checkStep(check, &event.Flow{Kind: f.Kind}, *step, v, false); err != nil {
			return fmt.Errorf("the synthesizer: %w", err)
		}
	}
	return nil
}

func checkGroup(f *event.Flow, s event.Step) error {
	switch {
	case s.Parallel == nil:
		return nil
	case f.Kind != event.Chain:
		return errors.New("only a chain has parallel groups")
	case len(s.Parallel) == 0:
		return errors.New("the parallel group is empty")
	case s.Agent != "" || s.Task != "" || s.Model != "":
		return errors.New("a step is an agent or a parallel group, not both")
	}
	return nil
}

func checkStep(check stepCheck, f *event.Flow, step event.Step, v values, last bool) error {
	switch {
	case step.Parallel != nil:
		return errors.New("a parallel group cannot stand here")
	case step.Agent == "":
		return errors.New("no agent is named; `cadre agents` lists them")
	}
	if err := check(f, step, last); err != nil {
		return err
	}
	if _, _, err := v.fill(step.Task); err != nil && f.Kind != event.Single {
		return err
	}
	if isBlank(buildTask(f.Kind, step.Task, v)) {
		return fmt.Errorf("%s has no task, and there is no input to work on; write %[1]s:TASK", step.Agent)
	}
	return nil
}

func describe(f *event.Flow) string {
	if f.Kind == event.Map {
		return delegate.Abbreviate(fmt.Sprintf("%s, %s: %s", event.Count(len(f.Items), "item"), f.Steps[0].Agent, f.Steps[0].Task))
	}
	var names []string
	for _, step := range f.Leaves() {
		names = append(names, step.Agent)
	}
	return delegate.Abbreviate(cmp.Or(f.Preset, strings.Join(names, ", ")) + ": " + subject(f))
}

// subject returns f's input, or else the task of its first step. It does not use Leaves, because a map may have no items.
func subject(f *event.Flow) string { return cmp.Or(f.Input, f.Steps[0].Members()[0].Task) }
