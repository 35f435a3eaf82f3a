package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/supervisor"
)

// A survivor is an attempt that has completed and has passed its check.
type survivor struct {
	*event.Agent
	diff string
}

// bestOf runs the attempts independently, and merges the winner's changes into the flow's worktree.
func (r *run) bestOf() (supervisor.Outcome, error) {
	attempts, err := r.runAll(r.attempts())
	if err != nil {
		return supervisor.Outcome{}, err
	}
	var kept *event.Choice
	if r.agent.View(func(flow *event.Agent) { kept = flow.Review.Choice }); kept != nil {
		return r.keep(*kept, attempts)
	}
	out := supervisor.Outcome{Choice: &event.Choice{Dropped: make(map[string]string)}}
	survivors, err := r.findSurvivors(attempts, out.Choice.Dropped)
	if err != nil {
		return supervisor.Outcome{}, err
	}
	if len(survivors) == 0 {
		out.Choice.Rule = event.NonePassed
		reason := fmt.Sprintf("none of %d attempts passed; %s %s", len(attempts), attempts[0].Name, out.Choice.Dropped[attempts[0].Name])
		return out, &supervisor.StatusError{Status: cmp.Or(stepsError(attempts), &supervisor.StatusError{Status: event.Failed}).Status, Reason: reason}
	}
	winner, err := r.choose(survivors, out.Choice)
	if err == nil {
		err = r.merge(winner.Name)
	}
	if err == nil {
		out.Choice.Winner, out.Text, out.Data = winner.Name, winner.Response, winner.Data
		r.agent.Site.Verifier.UseForBranch(winner.FinalCheck())
	}
	return out, err
}

func (r *run) attempts() []job {
	approaches := strings.Split(strings.TrimSpace(approachesText), "\n")
	sameAgent := !slices.ContainsFunc(r.Steps, func(s event.Step) bool { return s.Agent != r.Steps[0].Agent })
	jobs := make([]job, len(r.Steps))
	for i, step := range r.Steps {
		jobs[i] = job{strconv.Itoa(i), func() (supervisor.Plan, error) {
			spec, err := r.caller.ResolveStep(step, r.Schema, 1)
			if fork := r.agent.Spawn.Fork; fork != nil && err == nil {
				err = spec.MakeFork(fork)
			}
			if err != nil {
				return supervisor.Plan{}, err
			}
			spec.Isolate, spec.Consented = r.agent.Spawn.Base != nil || spec.Runner != nil, r.agent.Spawn.Consented
			var approach string
			if sameAgent {
				approach = "\n\n[cadre] " + approaches[i%len(approaches)]
			}
			m, err := spec.Template(r.agent.Context())
			p := m.PlanShared(r.Input, approach, nil)
			p.Description = fmt.Sprintf("attempt %d: %s", i+1, delegate.Abbreviate(r.Input))
			delegate.SetPurpose(&p.Spawn, r.Input)
			return p, err
		}}
	}
	return jobs
}

// findSurvivors returns the attempts that can win, and adds the reason why each other attempt cannot
// to dropped.
func (r *run) findSurvivors(attempts []*event.Agent, dropped map[string]string) (survivors []survivor, err error) {
	// An attempt that changed nothing passes only if the files already passed.
	verifyUnchanged := sync.OnceValue(r.agent.Site.Verifier.Run)
	for _, a := range attempts {
		s, why := survivor{Agent: a}, a.FailureReason()
		switch {
		case why != "":
		case a.Evidence != nil:
			if s.diff, err = r.diff(a.Name); err != nil {
				return nil, err
			}
		case a.Base != nil && verifyUnchanged().Failed():
			why = "changed nothing; " + verifyUnchanged().String()
		}
		if why != "" {
			dropped[a.Name] = why
		} else {
			survivors = append(survivors, s)
		}
	}
	// If other attempts changed files and failed, an attempt that gave up must not win.
	changed := func(a *event.Agent) bool { return a.Evidence != nil }
	if slices.ContainsFunc(attempts, changed) && !slices.ContainsFunc(survivors, func(s survivor) bool { return changed(s.Agent) }) {
		for _, s := range survivors {
			dropped[s.Name] = "changed nothing"
		}
		survivors = nil
	}
	return survivors, r.agent.Context().Err()
}

func (r *run) diff(name string) (string, error) {
	branches, err := r.agent.Site.Merger.Branches(name)
	if err != nil {
		return "", err
	}
	diff, err := branches[0].Diff()
	return r.agent.Runtime.Sites.Redact(diff), err
}
