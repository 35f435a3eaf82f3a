package executor

import (
	"context"
	"fmt"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/agentfile"
	"github.com/cadre/cadre/internal/callgate"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/limit"
	"github.com/cadre/cadre/internal/site"
	"github.com/cadre/cadre/internal/supervisor"
)

// An Agent is a live agent as its executor sees it: the supervisor's handle,
// the place where it works, and the gate that its calls must pass.
type Agent struct {
	*supervisor.Agent
	Runtime *Runtime
	Site    *site.Access
	Gate    *callgate.Gate
	// Model names the model that the executor must start on. It is the spawn's, except after a [Handover].
	Model string

	parent   *Agent
	maxTurns int
	// token lets the agent's commands act as the agent. It is guarded by the supervisor's lock.
	token string
}

// OnRunner reports whether the agent or one of its ancestors has a runner. It returns false for a nil agent.
func (a *Agent) OnRunner() bool {
	return a != nil && (a.Spawn.Runner != nil || a.parent.OnRunner())
}

// CheckTurns returns an error if the agent has used all the turns that it has for its job.
func (a *Agent) CheckTurns() (err error) {
	if a.maxTurns > 0 {
		a.View(func(self *event.Agent) {
			if self.JobTurns >= a.maxTurns {
				reason := "max_turns: it has used its " + event.Count(a.maxTurns, "turn")
				err = &limit.Exceeded{Reason: reason, Limit: event.ReachedLimit{Setting: "max_turns"}}
			}
		})
	}
	return err
}

// Checkpoint returns how long the agent may work before it must report, or 0 for no limit.
func (a *Agent) Checkpoint() time.Duration {
	if a.Name == event.Lead { // The session's setting is for children and jobs.
		return a.Spawn.Checkpoint
	}
	return agentfile.StricterLimit(a.Spawn.Checkpoint, a.Runtime.Checkpoint)
}

// WithTimeLimit gives the agent a new clock, which is stopped at first. The
// returned context ends with cause once that clock has run for d, unless d is 0.
// The caller must call stop.
func (a *Agent) WithTimeLimit(ctx context.Context, d time.Duration, cause error) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	a.Slot.Clock.Stop()
	a.Slot.Clock = limit.NewClock(d, func() { cancel(cause) })
	return ctx, func() {
		a.Slot.Clock.Stop()
		cancel(nil)
	}
}

// WorkUntilAccepted calls work, and calls it again for as long as an agent_stop hook refuses the answer.
func (a *Agent) WorkUntilAccepted(ctx context.Context, work func(context.Context) (string, error)) (answer string, err error) {
	for again := true; again && err == nil; {
		if answer, err = work(ctx); err == nil {
			again, err = a.Gate.CheckAnswer(answer)
		}
	}
	return answer, err
}

// StartChildren starts either all of plans or none, and returns the children's
// names. The plans must differ only in their task, description and owned files.
func (a *Agent) StartChildren(ctx context.Context, plans []supervisor.Plan, background bool) ([]string, error) {
	if err := a.Runtime.Check(a, &plans[0].Spawn); err != nil {
		return nil, err
	}
	return a.Children.Start(ctx, plans, background, func(self *event.Agent) error { return a.checkOwns(self, plans...) })
}

// FollowUp gives text to a direct child, as [supervisor.Children.FollowUp] does.
func (a *Agent) FollowUp(ctx context.Context, name, text string, background bool) error {
	return a.Children.FollowUp(ctx, name, text, background, func(self, child *event.Agent) error {
		if a.Runtime.Sites.InUse(name) {
			return fmt.Errorf("another agent is at work in the worktree of %s; wait for that one first", name)
		}
		return a.checkOwns(self, supervisor.Plan{Spawn: *child.Spawn})
	})
}

// checkOwns refuses children whose owned files overlap each other's or a live
// sibling's, or exceed the agent's own. The supervisor must be locked.
func (a *Agent) checkOwns(self *event.Agent, plans ...supervisor.Plan) error {
	if len(plans[0].Owns) == 0 {
		return nil
	}
	owners := map[string]*event.Spawn{}
	for _, sibling := range self.Children {
		if sibling.Status.Live() && len(sibling.Owns) > 0 {
			owners[sibling.Name] = sibling.Spawn
		}
	}
	for i, p := range plans {
		if _, err := a.Site.Rights.Own(p.Owns); err != nil {
			return err
		}
		for name, other := range owners {
			sameFiles := p.Base == nil && other.Base == nil && p.WorktreeOf == other.WorktreeOf
			if sameFiles && gate.ClaimsOverlap(p.Owns, other.Owns) {
				return fmt.Errorf("no child was started: owns %q overlaps %q, which %s has; narrow it, or wait for that one to end", p.Owns, other.Owns, name)
			}
		}
		owners[fmt.Sprint("item ", i+1)] = &p.Spawn
	}
	return nil
}
