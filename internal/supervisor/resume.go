package supervisor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cadre/cadre/event"
)

// continueText is the message for an agent that has ended and is resumed without a new prompt.
const continueText = "You have been resumed. Go on with your job from where you stopped."

// Continue resumes the named root agent, and returns as Run does. If prompt is
// not empty, it is the agent's new job, and includes go with it. If spawn is not nil, it replaces the agent's.
func (s *Supervisor) Continue(ctx context.Context, name, prompt string, includes []event.Include, spawn *event.Spawn) error {
	_, err := s.runRoot(ctx, func(ctx context.Context) *Agent {
		state := s.state.Agent(name)
		s.abandonLatestJob(state)
		// With a new prompt the user may no longer want the interrupted work, so that work is not resumed.
		interrupted := (state.Interrupted || state.Status.Live()) && prompt == ""
		var job *event.MessageQueued
		if prompt != "" {
			job = messageFrom(nil, prompt)
			job.Includes = includes
		} else if !interrupted {
			job = event.RuntimeMessage(continueText)
		}
		root := s.resume(ctx, s.standIn(ctx, state.Parent), state, spawn, job)
		s.resumeChildren(root, interrupted)
		return root
	})
	return err
}

// Compact resumes the lead only to summarize its transcript. Afterwards the lead has its previous ending again.
func (s *Supervisor) Compact(ctx context.Context) error {
	var lead event.Agent
	s.View(func(state *event.State) {
		if a := state.Agent(event.Lead); a != nil {
			lead = *a
		}
	})
	if lead.Turns == 0 || lead.Status.Live() {
		return errors.New("the lead has finished no turn, so there is nothing to compact")
	}
	workErr, journalErr := s.runRoot(ctx, func(ctx context.Context) *Agent {
		state := s.state.Agent(event.Lead)
		s.abandonLatestJob(state)
		a := s.resume(ctx, nil, state, nil, nil)
		a.Inbox.closed = true
		a.restoreEnd = &event.AgentEnded{
			Status: lead.Status, Response: lead.Response, Plan: lead.Plan, Error: lead.Error, Limit: lead.Limit,
			Interrupted: lead.Interrupted, Crashed: lead.Crashed, Evidence: lead.Evidence, Data: lead.Data,
		}
		return a
	})
	return cmp.Or(journalErr, workErr)
}

// The remaining methods must be called with the supervisor locked.

// resume records that an agent works again, and makes it live. If job is nil,
// the agent continues its previous job. The caller must run the agent.
func (s *Supervisor) resume(ctx context.Context, parent *Agent, state *event.Agent, spawn *event.Spawn, job *event.MessageQueued) *Agent {
	traits, wasRunning := s.config.Factory.Traits(state.Spawn), state.Status == event.Running
	bodies := []event.Body{&event.AgentResumed{Spawn: spawn, NewJob: job != nil, Apart: parent.StandsIn()}}
	if job != nil && traits.ReadsMessages {
		job.NewJob = true
		bodies = append(bodies, job)
	}
	s.emit(eventsOf(state.Name, bodies...)...)
	a := s.start(ctx, parent, state)
	if wasRunning && traits.CrashError != nil {
		a.startErr = traits.CrashError(state)
	}
	return a
}

// resumeChildren resumes the descendants of a that were live when the process
// crashed. If interrupted is set, it also resumes those that an interruption ended.
func (s *Supervisor) resumeChildren(a *Agent, interrupted bool) {
	for _, state := range a.state.Children {
		unreported := state.Interrupted && a.state.UnreadReports[state.Name] != 0
		if !state.Status.Live() && (!interrupted || !unreported) {
			continue
		}
		// A child that must not continue still runs, so that it ends properly and its work is committed.
		child := s.resume(a.ctx, a, state, nil, nil)
		if state.StopReason != "" {
			child.cancel(&stopError{state.StopReason})
		} else if state.StartedBy == event.ByScript {
			child.cancel(errScriptGone)
		}
		s.resumeChildren(child, interrupted)
		go child.run()
	}
}

// abandonLatestJob ends the agents that a crash left live, unless next, the
// root agent that is about to run, is their root.
func (s *Supervisor) abandonLatestJob(next *event.Agent) {
	if s.state.Root == nil || s.state.Root == next {
		return
	}
	for _, a := range slices.Backward(s.state.Root.Subtree()) {
		if a.Status.Live() {
			s.emit(event.Event{Agent: a.Name, Body: &event.AgentEnded{Status: event.Canceled, Error: "interrupted", Interrupted: true, Crashed: true}})
		}
	}
}

// billLostRequests bills the requests that a crash cut off. Each may have cost all that it had reserved.
func (s *Supervisor) billLostRequests() {
	for _, a := range s.state.Agents {
		if a.Reserved != (event.Amount{}) {
			s.emit(event.Event{Agent: a.Name, Body: &event.Billed{Unreported: a.Reserved, Bill: &event.Bill{Model: a.LastModel, Cost: new(0.0)}}})
		}
	}
}
