// Package flow is the executor for work whose steps are known in advance: steps
// that run concurrently, in order, once for each item, or as attempts of which the best is kept.
//
// A flow stores no state of its own. Each step is a child of the flow, under a key
// that the flow can compute again. A resumed flow therefore runs from its start,
// and finds the steps that have already finished.
package flow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/internal/journal"
	"github.com/cadre/cadre/internal/limit"
	"github.com/cadre/cadre/internal/supervisor"
	"github.com/cadre/cadre/internal/worktree"
	"github.com/cadre/cadre/tool"
)

// maxQueued is how many steps may be queued beyond those that can run at once. The rest of a long list
// is not started yet, so it uses no memory.
const maxQueued = 20

// A run is one run of a flow.
type run struct {
	*event.Flow
	agent      *executor.Agent
	delegation *delegate.Service
	caller     *delegate.FlowCaller
}

// A job is one child that a flow needs. key identifies the child across resumes.
type job struct {
	key  string
	plan func() (supervisor.Plan, error)
}

// A Kind implements [executor.Kind] for the flows of one session.
type Kind struct{ Delegation *delegate.Service }

// Traits implements [executor.Kind].
func (Kind) Traits(spawn *event.Spawn) supervisor.Traits {
	return supervisor.Traits{Noun: "flow", Size: spawn.Flow.Size(), Transparent: true}
}

// Check implements [executor.Kind]. There is nothing to check, because [Plan] has checked each step.
func (Kind) Check(*event.Spawn, *limit.Account) error { return nil }

// New implements [executor.Kind].
func (k Kind) New(a *executor.Agent) (executor.Executor, error) {
	return &run{Flow: a.Spawn.Flow, agent: a, delegation: k.Delegation}, nil
}

func (r *run) Run(context.Context) (supervisor.Outcome, error) {
	if r.agent.Spawn.InWorktree() {
		if err := r.agent.Site.WaitReady(); err != nil {
			return supervisor.Outcome{}, err
		}
	}
	r.caller = r.delegation.ForFlow(r.agent)
	r.agent.Children.ResumeDue() // The flow then waits for them, and finds them finished.
	switch r.Kind {
	case event.Chain:
		return r.chain()
	case event.BestOf:
		return r.bestOf()
	}
	return r.parallel()
}

func (r *run) parallel() (supervisor.Outcome, error) {
	steps, err := r.runAll(r.jobs(r.Leaves(), 0, values{input: r.Input, items: r.Items}))
	if err == nil {
		err = r.mergeSucceeded(steps)
	}
	switch {
	case err != nil:
		return supervisor.Outcome{}, err
	case r.Kind == event.Single:
		return supervisor.Outcome{Text: steps[0].Response, Data: steps[0].Data}, checkSucceeded(steps)
	}
	return r.conclude(steps, values{input: r.Input})
}

// mergeSucceeded merges the branches of the steps that succeeded into the flow's worktree.
func (r *run) mergeSucceeded(steps []*event.Agent) error {
	r.agent.Site.ForgetSnapshot()
	for _, a := range steps {
		if a.FailureReason() == "" {
			if err := r.merge(a.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// conclude has the synthesizer, if there is one, combine the steps' outputs.
func (r *run) conclude(steps []*event.Agent, v values) (out supervisor.Outcome, err error) {
	if r.Synthesize != nil && slices.ContainsFunc(steps, func(a *event.Agent) bool { return a.Status == event.Completed }) {
		out, err = r.synthesize(steps, v)
	}
	return out, cmp.Or(err, checkSucceeded(steps))
}

// jobs returns a job for each of steps. first is the index of the first of them among all the flow's
// leaves.
func (r *run) jobs(steps []event.Step, first int, v values) []job {
	jobs := make([]job, len(steps))
	var template *delegate.Template
	for i, step := range steps {
		jobs[i] = job{strconv.Itoa(first + i), func() (supervisor.Plan, error) {
			if template == nil || r.Kind != event.Map {
				m, err := r.template(step, first+len(steps) == r.Size())
				if err != nil {
					return supervisor.Plan{}, err
				}
				template = &m
			}
			v := v.at(i)
			common, rest := splitTask(r.Kind, step.Task, v, len(steps))
			p := template.PlanShared(common, rest, nil)
			p.Description = delegate.Abbreviate(cmp.Or(v.item, step.Task, step.As))
			setPurpose(&p.Spawn, step.Task, v)
			return p, nil
		}}
	}
	return jobs
}

func (r *run) template(step event.Step, last bool) (delegate.Template, error) {
	spec, err := resolveStep(r.caller, r.Flow, step, last)
	if err != nil {
		return delegate.Template{}, err
	}
	if r.agent.Spawn.InWorktree() && spec.Flow == nil && spec.Runner == nil {
		// The steps share the flow's worktree.
		spec.Isolate = false
	}
	return spec.Template(r.agent.Context())
}

// resolveStep resolves a step's agent. last is set for a step whose answer is the flow's result, and
// only such a step gets the flow's schema and number of attempts.
func resolveStep(caller *delegate.FlowCaller, f *event.Flow, step event.Step, last bool) (*delegate.Spec, error) {
	if !last {
		return caller.ResolveStep(step, nil, 0)
	}
	return caller.ResolveStep(step, f.Schema, f.BestOf, f.BestOfModels...)
}

// runAll runs the jobs that have no result yet, and returns the state of each job's agent. Those
// agents have ended and only this flow can resume them, so their state can be read without the
// supervisor's lock.
func (r *run) runAll(jobs []job) ([]*event.Agent, error) {
	var err error
	for i := 0; i < len(jobs) && err == nil; i++ {
		if err = r.agent.Children.WaitForFewer(r.agent.Supervisor().Limits().MaxConcurrent + maxQueued); err == nil && !r.agent.Children.BudgetExhausted() {
			err = r.start(jobs[i])
		}
	}
	if err = cmp.Or(r.agent.Children.WaitForFewer(1), err); err != nil {
		return nil, err
	}
	var ended []*event.Agent
	r.agent.View(func(flow *event.Agent) {
		for _, j := range jobs {
			if a := flow.ChildByKey(j.key); a != nil {
				ended = append(ended, a)
			}
		}
	})
	if left := len(jobs) - len(ended); left > 0 {
		failure := cmp.Or(stepsError(ended), &supervisor.StatusError{Status: event.Limit, Reason: "the budget is used up"})
		failure.Reason = fmt.Sprintf("%d of %d steps were not started; %s", left, len(jobs), failure.Reason)
		return nil, failure
	}
	return ended, nil
}

// start starts j's agent, unless it has already been started. A failed step is tried again only when
// the user resumes a flow that has ended, and never after a crash.
func (r *run) start(j job) error {
	var earlier event.Agent
	var again bool
	r.agent.View(func(flow *event.Agent) {
		if a := flow.ChildByKey(j.key); a != nil {
			earlier, again = *a, !a.Status.Live() && a.FailureReason() != "" && a.ReportSeq < flow.JobSeq
		}
	})
	if earlier.Name != "" && (!again || !transcriptLost(&earlier)) {
		if again {
			r.agent.Children.Retry(earlier.Name, retryInstruction(&earlier))
		}
		return nil
	}
	p, err := j.plan()
	if err == nil {
		_, err = r.agent.StartChildren(tool.WithCall(r.agent.Context(), j.key), []supervisor.Plan{p}, false)
	}
	return err
}

// transcriptLost reports whether a step could not be resumed because its transcript was not saved.
func transcriptLost(step *event.Agent) bool {
	return strings.HasSuffix(step.Error, journal.ErrNotSaved.Error())
}

// retryInstruction returns the new job for a step whose work failed its check, and otherwise "".
func retryInstruction(step *event.Agent) string {
	if check := step.FinalCheck(); step.Status == event.Completed && check.Failed() {
		return "Your work fails its check. Mend it.\n" + check.String() + "\n" + check.Tail
	}
	return ""
}

// merge merges a step's branch, if it has one, into the flow's worktree, if that exists.
func (r *run) merge(name string) error {
	var unmerged bool
	r.agent.Supervisor().View(func(s *event.State) { unmerged = s.Agent(name).Unmerged() })
	if !unmerged || !r.agent.Spawn.InWorktree() {
		return nil
	}
	merger := &r.agent.Site.Merger
	branches, err := merger.Branches(name)
	if err != nil {
		return err
	}
	outcomes, err := merger.Merge(r.agent.Context(), branches)
	if err == nil && outcomes[0].Status == worktree.Conflict {
		err = fmt.Errorf("the work of %s conflicts with another step's in %s", name, strings.Join(outcomes[0].Files, ", "))
	}
	return err
}

// checkSucceeded returns nil if all steps have succeeded.
func checkSucceeded(steps []*event.Agent) error {
	if failure := stepsError(steps); failure != nil {
		return failure
	}
	return nil
}

// stepsError describes the steps that did not succeed, or returns nil if all did. The status is that
// of a limit only if every such step ended at a limit.
func stepsError(steps []*event.Agent) *supervisor.StatusError {
	bad := slices.DeleteFunc(slices.Clone(steps), func(a *event.Agent) bool { return a.FailureReason() == "" })
	if len(bad) == 0 {
		return nil
	}
	failure := &supervisor.StatusError{Status: bad[0].Status, Reason: bad[0].Name + " " + bad[0].FailureReason()}
	if i := slices.IndexFunc(bad, func(a *event.Agent) bool { return a.Status != event.Limit && a.Status != event.Checkpoint }); i >= 0 {
		failure.Status, failure.Reason = event.Failed, bad[i].Name+" "+strings.Replace(bad[i].FailureReason(), "verify:", "fails verify:", 1)
	}
	if len(steps) > 1 {
		failure.Reason = fmt.Sprintf("%d of %d steps did not succeed; %s", len(bad), len(steps), failure.Reason)
	}
	return failure
}
