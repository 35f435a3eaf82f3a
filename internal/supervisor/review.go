package supervisor

import (
	"context"

	"github.com/cadre/cadre/event"
)

// Review records body, which has the user's comments or pick, as an event of the named agent. It
// then resumes target, the agent that must act on it, with the flows that have target's work on
// their branches. It returns as Run does.
func (s *Supervisor) Review(ctx context.Context, name string, body event.Body, target string) error {
	_, err := s.runRoot(ctx, func(ctx context.Context) *Agent {
		s.abandonLatestJob(nil)
		s.emit(event.Event{Agent: name, Body: body})
		path := s.state.ReviewPath(s.state.Agent(target))
		top := path[len(path)-1]
		return s.resumeDue(ctx, s.standIn(ctx, top.Parent), top)
	})
	return err
}

// ResumeDue resumes the children that must run again because of the user's review.
func (c *Children) ResumeDue() {
	a, s := c.agent, c.agent.sup
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, child := range a.state.Children {
		if child.Review.Due && !child.Status.Live() {
			go s.resumeDue(a.ctx, a, child).run()
		}
	}
}

// resumeDue and standIn must be called with the supervisor locked.

// resumeDue resumes an agent that must run again because of the user's review. The recipient of the
// comments gets them as a new job. A flow keeps its job, so that it does not retry its failed
// steps.
func (s *Supervisor) resumeDue(ctx context.Context, parent *Agent, state *event.Agent) *Agent {
	sent := state.Review.Cause
	if sent == nil || sent.To != state.Name {
		return s.resume(ctx, parent, state, nil, nil)
	}
	var spawn *event.Spawn
	if state.Skill != nil { // The skill belongs to the earlier job.
		spawn = new(*state.Spawn)
		spawn.Skill = nil
	}
	return s.resume(ctx, parent, state, spawn, messageFrom(nil, sent.Text))
}

// standIn returns a handle for the named agent, which has ended and does not run. A child
// that the user resumes gets its rights, limits and site from it. It returns nil for the name "".
func (s *Supervisor) standIn(ctx context.Context, name string) *Agent {
	state := s.state.Agent(name)
	if state == nil {
		return nil
	}
	a := s.newHandle(ctx, s.standIn(ctx, state.Parent), state)
	a.standIn = true
	a.job = s.config.Factory.NewJob(a, s.state)
	if a.startErr = a.job.Init(); a.Parent != nil && a.Parent.startErr != nil {
		a.startErr = a.Parent.startErr
	}
	return a
}

// StandsIn reports whether the agent does not run, and has a handle only because the user has resumed one of its descendants.
func (a *Agent) StandsIn() bool { return a != nil && a.standIn }

// closeStandIns releases what the stand-ins above a hold. The supervisor must not be locked.
func (a *Agent) closeStandIns() {
	for a = a.Parent; a.StandsIn(); a = a.Parent {
		a.cancel(nil)
		a.job.Close()
	}
}

// worksForUser reports whether the user has started the agent, or has resumed it with comments.
func (a *Agent) worksForUser() (yes bool) {
	a.View(func(self *event.Agent) { yes = self.StartedBy == event.ByUser || self.Review.Cause != nil })
	return yes
}
