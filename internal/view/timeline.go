package view

import (
	"strings"
	"time"

	"github.com/cadre/cadre/event"
)

// A Phase says what an agent spends its time on.
type Phase string

// The phases.
const (
	PhaseQueued  Phase = "queued"
	PhaseModel   Phase = "model"
	PhaseTools   Phase = "tools"
	PhaseChecks  Phase = "checks"
	PhaseRetry   Phase = "retry"
	PhaseWaiting Phase = "waiting"
	PhaseEnded   Phase = "ended"
)

// A PhaseChange says that an agent entered a phase, which lasts until the agent's next change.
type PhaseChange struct {
	Agent string `json:"agent"`
	At    int64  `json:"at" doc:"Unix milliseconds."`
	Phase Phase  `json:"phase" enum:"queued,model,tools,checks,retry,waiting,ended"`
}

// A Timeline records how each agent of a session spent its time. The zero value is ready to use.
type Timeline struct {
	// Changes is only ever appended to.
	Changes []PhaseChange

	lanes      []lane    // by the agent's index
	lastActive time.Time // the time of the latest event of a live agent
}

type lane struct {
	phase     Phase
	since     time.Time // when the phase began, or when the latest request in it ended
	openCalls int
	replied   bool // the model has replied, and the agent has had no input since
	crashed   bool // the agent was live when a process crashed, and has not been resumed
}

// Apply updates t with an event that has already been applied to s.
func (t *Timeline) Apply(s *event.State, e event.Event) {
	if event.Is[*event.SessionOpened](e) {
		t.endCrashed(s)
	}
	a := s.Agent(e.Agent)
	if a == nil {
		return
	}
	if a.Index == len(t.lanes) {
		t.lanes = append(t.lanes, lane{})
	}
	l := &t.lanes[a.Index]
	switch b := e.Body.(type) {
	case *event.ModelReplied:
		if b.Message != nil {
			l.openCalls = len(b.Message.Calls)
			l.replied = l.openCalls == 0 && ownsLoop(a)
		}
	case *event.InputAdded:
		l.replied = false
	case *event.Billed:
		t.splitQueueing(l, a, e.Time, b)
	case *event.DelayChanged:
		if b.Delay == event.DelayQueue && l.phase == PhaseModel { // The event comes a moment after the wait began.
			t.enter(l, a, PhaseQueued, l.since)
		}
	case *event.ToolReturned:
		l.openCalls--
	case *event.AgentResumed:
		l.crashed, l.replied, t.lastActive = false, false, e.Time
	}
	if l.crashed {
		return
	}
	// A bill is no sign of activity, because the next process bills the requests that a crash cut off.
	if l.phase != PhaseEnded && !event.Is[*event.Billed](e) {
		t.lastActive = e.Time
	}
	if phase := l.phaseOf(a); phase != l.phase {
		t.enter(l, a, phase, e.Time)
	}
}

func (t *Timeline) enter(l *lane, a *event.Agent, phase Phase, at time.Time) {
	l.phase, l.since = phase, at
	t.Changes = append(t.Changes, PhaseChange{a.Name, at.UnixMilli(), phase})
}

// minQueueing is the shortest wait before a request that a timeline shows.
const minQueueing = 100 * time.Millisecond

// splitQueueing corrects a lane once a request has ended. No event says when a request is sent,
// so the time that it took to prepare has counted as the model's until now.
func (t *Timeline) splitQueueing(l *lane, a *event.Agent, ended time.Time, b *event.Billed) {
	took := b.Took
	if b.Bill != nil {
		took = b.Bill.Took
	}
	if l.phase != PhaseModel || took == 0 || !ownsLoop(a) {
		return
	}
	if sent := ended.Add(-took); sent.Sub(l.since) >= minQueueing {
		t.enter(l, a, PhaseQueued, l.since)
		t.enter(l, a, PhaseModel, sent)
	}
	l.since = ended
}

// ownsLoop reports whether cadre makes a's requests, one at a time. What an external or a remote agent does between its events is unknown.
func ownsLoop(a *event.Agent) bool { return a.Remote == "" && !strings.HasPrefix(a.Model, "acp/") }

// endCrashed ends the agents that an earlier process left live, at the time of that process's last activity.
func (t *Timeline) endCrashed(s *event.State) {
	for i := range t.lanes {
		if l := &t.lanes[i]; l.phase != PhaseEnded {
			l.crashed, l.phase = true, PhaseEnded
			t.Changes = append(t.Changes, PhaseChange{s.Agents[i].Name, t.lastActive.UnixMilli(), PhaseEnded})
		}
	}
}

func (l *lane) phaseOf(a *event.Agent) Phase {
	switch {
	case !a.Status.Live():
		return PhaseEnded
	case a.Status == event.Queued || a.Delay == event.DelayQueue:
		return PhaseQueued
	case a.Delay == event.DelayCheck:
		return PhaseChecks
	case a.Delay == event.DelayRetry:
		return PhaseRetry
	case a.Status == event.Waiting || a.Flow != nil:
		return PhaseWaiting
	case l.openCalls > 0 || l.replied: // After its answer, the agent runs its hooks and commits its work.
		return PhaseTools
	}
	return PhaseModel
}
