package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/limit"
)

// An Agent is the handle of a live agent, from its start or resume to its end.
// The agent's [Job] uses it to record events, wait, and start children.
type Agent struct {
	Name  string
	Spawn *event.Spawn
	// Parent is nil for a root agent.
	Parent *Agent
	// Depth is 0 for a root agent. See [Traits.Transparent] for which agents count.
	Depth int
	// Account is the budget that the agent and its descendants spend from.
	Account *limit.Account
	// Attachment is the [Plan.Attachment] of a new agent, and nil after a resume.
	Attachment any
	// Transcript is updated by Record. Call LoadTranscript before reading it.
	Transcript event.Transcript

	Slot      Slot
	Inbox     Inbox
	Questions Questions
	Children  Children

	sup    *Supervisor
	traits Traits
	job    Job
	// state is guarded by the supervisor's lock.
	state *event.Agent
	// ctx descends from the parent's context, and not from the call that started the agent.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// wakeup is signalled when something has happened that the agent may be waiting for.
	wakeup chan struct{}
	// accepted is closed once the reply that started the agent has been
	// accepted. It is nil if the reply was already complete.
	accepted <-chan struct{}
	// forkBase is guarded by the supervisor's lock.
	forkBase *forkBase
	// standIn is set if the agent does not run. See [Agent.StandsIn].
	standIn bool
	// startErr is the reason why the agent cannot run, if there is one.
	startErr error
	// workErr is the error that the agent's work ended with. It may be read once run has returned.
	workErr error
	// restoreEnd is set if the agent runs only to be compacted. It is the agent's previous ending.
	restoreEnd *event.AgentEnded
}

// start makes an agent live. The supervisor must be locked, and the caller must
// then call run. For a child, ctx is ignored in favour of the parent's context.
func (s *Supervisor) start(ctx context.Context, parent *Agent, state *event.Agent) *Agent {
	a := s.newHandle(ctx, parent, state)
	if parent != nil {
		parent.Children.add(a)
	}
	a.job = s.config.Factory.NewJob(a, s.state)
	if parent.StandsIn() {
		a.startErr = parent.startErr // The rights that the agent would inherit are not known.
	}
	if a.startErr = cmp.Or(a.startErr, a.job.Init()); a.startErr == nil {
		// Queueing here, under the lock, makes children run in the order in which they were asked for.
		a.startErr = a.Slot.enqueue()
	}
	s.live[a.Name] = a
	a.Account.AddAgents(1)
	return a
}

// newHandle returns the handle of an agent, without a job.
func (s *Supervisor) newHandle(ctx context.Context, parent *Agent, state *event.Agent) *Agent {
	s.answerIdle(state.Name, event.Answer{Text: state.Name + " was resumed first"})
	a := &Agent{
		Name: state.Name, Spawn: state.Spawn, Parent: parent, Account: s.account(state),
		sup: s, state: state, traits: s.config.Factory.Traits(state.Spawn), wakeup: make(chan struct{}, 1),
	}
	a.Slot = Slot{agent: a, pinned: make(chan struct{}, 1), scriptsChanged: make(chan struct{}, 1)}
	a.Questions = Questions{agent: a, open: make(chan struct{}, 1), answered: make(chan struct{}, 1)}
	a.Inbox.agent, a.Children.agent = a, a
	if parent != nil {
		ctx, a.Depth = parent.Children.ctx, parent.Depth
		if !a.traits.Transparent {
			a.Depth++
		}
	}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	a.Children.ctx, a.Children.cancel = context.WithCancelCause(a.ctx)
	return a
}

// run takes the agent through its whole life, and releases everything that it holds.
func (a *Agent) run() {
	outcome, err := a.work()
	a.workErr = err
	end := a.ending(outcome, err)

	a.sup.View(func(*event.State) { a.Inbox.closed = true })
	a.Children.cancel(errParentEnded)
	a.job.StopProcesses()
	a.Children.running.Wait()
	if a.restoreEnd != nil {
		end = a.restoreEnd
	} else {
		a.job.Finish(end)
	}
	a.cancel(nil)
	a.job.Close()
	a.closeStandIns()

	s := a.sup
	s.mu.Lock()
	defer s.mu.Unlock()
	a.emit(end)
	a.Slot.leaveAll()
	delete(s.live, a.Name)
	a.Account.AddAgents(-1)
	if a.Parent != nil {
		a.Parent.Children.remove(a, err)
	}
}

func (a *Agent) work() (outcome Outcome, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("internal error: %v\n%s", p, debug.Stack())
		}
	}()
	if a.startErr != nil {
		return outcome, a.startErr
	}
	if err := a.Slot.Acquire(); err != nil {
		return outcome, err
	}
	return a.job.Run()
}

// Supervisor returns the supervisor that runs the agent.
func (a *Agent) Supervisor() *Supervisor { return a.sup }

// Job returns the job that the factory created for the agent.
func (a *Agent) Job() Job { return a.job }

// Traits returns the traits that the factory gave the agent.
func (a *Agent) Traits() Traits { return a.traits }

// Context returns a context that ends when the agent is stopped.
func (a *Agent) Context() context.Context { return a.ctx }

// Compacting reports whether the agent runs only so that its transcript can be compacted.
func (a *Agent) Compacting() bool { return a.restoreEnd != nil }

// View calls f with the agent's state, under the rules of [Supervisor.View].
func (a *Agent) View(f func(*event.Agent)) {
	a.sup.mu.Lock()
	defer a.sup.mu.Unlock()
	f(a.state)
}

// Record records an event about the agent and applies it to the agent's transcript.
func (a *Agent) Record(body event.Body) {
	var denial *event.Denial
	switch b := body.(type) {
	case *event.ToolReturned:
		denial = b.Denial
	case *event.Notice:
		denial = b.Denial
	}
	if denial != nil {
		denial.Agent = a.Name
	}
	a.sup.mu.Lock()
	defer a.sup.mu.Unlock()
	a.emit(body)
	a.Transcript.Apply(event.Event{Agent: a.Name, Body: body})
}

// RecordDenial records that something other than a call was denied to the agent. Unlike Record,
// it may be called from any goroutine, and after the agent has ended.
func (a *Agent) RecordDenial(denial *event.Denial, text string) {
	a.sup.Emit(a.Name, &event.Notice{Denial: denial, Text: text})
}

// emit records an event about the agent. The supervisor must be locked.
func (a *Agent) emit(body event.Body) { a.sup.emit(event.Event{Agent: a.Name, Body: body}) }

// Notice tells the user something about the agent.
func (a *Agent) Notice(format string, args ...any) {
	a.Record(&event.Notice{Text: fmt.Sprintf(format, args...)})
}

// Stream shows a piece of the agent's reply to the front ends that want it. The piece is not stored.
func (a *Agent) Stream(text, reasoning string) {
	if c := &a.sup.config; c.Deltas {
		c.Journal.Append(event.Event{Agent: a.Name, Body: &event.Delta{Text: text, Reasoning: reasoning}})
	}
}

// waitUntil releases the agent's slots and blocks until done returns true or the
// agent is stopped. done is called with the supervisor locked.
func (a *Agent) waitUntil(done func() bool) error {
	for {
		a.sup.mu.Lock()
		// A stop is checked first, so that the agent does not receive the
		// reports of children that were only stopped along with it.
		err := context.Cause(a.ctx)
		over := err != nil || done()
		a.sup.mu.Unlock()
		if over {
			return err
		}
		a.Slot.Release(event.Waiting)
		select {
		case <-a.wakeup:
		case <-a.ctx.Done():
		}
	}
}

// wake makes a blocked waitUntil check its condition again.
func (a *Agent) wake() { signal(a.wakeup) }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
