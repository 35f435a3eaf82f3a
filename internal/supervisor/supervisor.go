// Package supervisor manages the lifecycle of a session's agents. It starts,
// schedules, stops and resumes them, delivers their messages and questions, and
// enforces the limits on spawning. It does not know how an agent does its work
// or where its files are. That is the business of the agent's [Job].
//
// Everything that must survive a crash is in the [event.State], which changes
// only when an event is emitted under the supervisor's one lock. An [Agent] adds
// what a live agent needs in order to run. Each live agent has one goroutine,
// and a parent does not end before its children have.
package supervisor

import (
	"context"
	"sync"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/limit"
)

// Config configures a [Supervisor].
type Config struct {
	Journal Journal
	Factory Factory
	Limits

	// Grant adds the allow rules that the user has granted for the rest of the
	// session. It is called with the supervisor locked.
	Grant func(rules []string)

	// Yes approves every yes-or-no question without asking.
	Yes bool
	// Attended is set if a user is present to answer questions.
	Attended bool
	// Deltas is set if a front end shows replies while they stream.
	Deltas bool
}

// Limits apply to all the agents of a session together.
type Limits struct {
	// MaxConcurrent is how many child agents may run at once.
	MaxConcurrent int
	// MaxSpawns is how many agents other agents may start in the whole session.
	MaxSpawns int
	// MaxSpawnsPerTurn is how many agents models may start between two messages of the user.
	MaxSpawnsPerTurn int
	// Budget limits the session's spending. A zero field sets no limit.
	Budget event.Amount
}

// A Journal stores events.
type Journal interface {
	// Append queues events to be stored in one commit. It does not wait for the commit.
	Append(events ...event.Event)
	// Sync returns once every event up to seq is committed.
	Sync(seq int64) error
	// Flush returns once the committed events would survive a power failure.
	Flush() error
	// Events calls apply with each stored event of the named agent, in order.
	Events(agent string, apply func(event.Event)) error
}

// A Supervisor runs the agents of one session. It is safe for concurrent use.
type Supervisor struct {
	config Config

	// openedSeq is the Seq of the last event that an earlier process stored.
	openedSeq int64
	budget    *limit.Account
	// slots has one slot for each child agent that may run at once.
	slots *limit.Slots
	// writers has a single slot, which agents with SerialWriter set take in turn.
	writers *limit.Slots
	// raising is held while the user is asked to raise the per-turn spawn limit.
	raising chan struct{}

	mu    sync.Mutex
	state *event.State
	live  map[string]*Agent
	// idleQuestions has a channel for each open question of AskUser, by agent.
	idleQuestions map[string]chan event.Answer
	// counts is how many agents of each definition exist. It numbers their names.
	counts     map[string]int
	accounts   map[string]*limit.Account
	exclusives map[string]*limit.Slots
	// promptSeqs maps each system prompt to the event that stores it.
	promptSeqs map[string]int64
	turn       turnLimit
	// abort cancels the root agent of the running job.
	abort context.CancelCauseFunc
}

// New returns a supervisor for state, which is either empty or was read from
// c.Journal. It does not start any agent.
func New(c Config, state *event.State) *Supervisor {
	s := &Supervisor{
		config:        c,
		openedSeq:     state.Seq,
		budget:        limit.NewAccount(c.Budget),
		slots:         limit.NewSlots(c.MaxConcurrent),
		writers:       limit.NewSlots(1),
		raising:       make(chan struct{}, 1),
		state:         state,
		live:          make(map[string]*Agent),
		idleQuestions: make(map[string]chan event.Answer),
		counts:        make(map[string]int),
		accounts:      make(map[string]*limit.Account),
		exclusives:    make(map[string]*limit.Slots),
		promptSeqs:    make(map[string]int64),
	}
	for seq, text := range state.SystemPrompts {
		s.promptSeqs[text] = seq
	}
	for _, a := range state.Agents {
		if a.Name != event.Lead {
			s.counts[a.Agent]++
		}
		s.account(a).Charge(a.Spend.Charged().Plus(a.Reserved))
	}
	return s
}

// Close records a summary of the session, unless this process has added nothing to it.
func (s *Supervisor) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.Seq > s.openedSeq {
		s.emit(event.Event{Body: &event.SessionClosed{Summary: s.state.Summary()}})
	}
}

// Limits returns the session's limits.
func (s *Supervisor) Limits() Limits { return s.config.Limits }

// Budget returns the account of the whole session.
func (s *Supervisor) Budget() *limit.Account { return s.budget }

// account returns the budget account of a, which lasts across all of a's runs.
// The supervisor must be locked.
func (s *Supervisor) account(a *event.Agent) *limit.Account {
	if a == nil {
		return s.budget
	}
	if s.accounts[a.Name] == nil {
		s.accounts[a.Name] = s.account(s.state.Agent(a.Parent)).Sub(a.Name, event.Amount{USD: a.MaxCost})
	}
	return s.accounts[a.Name]
}

// View calls f with the supervisor locked. f must not modify the state, keep a
// reference to it, or call the supervisor.
func (s *Supervisor) View(f func(*event.State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(s.state)
}

// Emit records events about the named agent, or about the session if agent is
// empty. The events are stored in one commit, which Emit does not wait for.
func (s *Supervisor) Emit(agent string, bodies ...event.Body) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emit(eventsOf(agent, bodies...)...)
}

// Notice tells the user something about the session.
func (s *Supervisor) Notice(text string) { s.Emit("", &event.Notice{Text: text}) }

// UndoPoint returns the Seq of the undo point that file changes now belong to. It
// records a new point for the first change after each of the user's messages.
func (s *Supervisor) UndoPoint() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.UndoSeq == 0 {
		s.emit(event.Event{Body: new(event.UndoPoint)})
	}
	return s.state.UndoSeq
}

func eventsOf(agent string, bodies ...event.Body) []event.Event {
	events := make([]event.Event, len(bodies))
	for i, body := range bodies {
		events[i] = event.Event{Agent: agent, Body: body}
	}
	return events
}

// emit numbers events, applies them to the state and queues them to be stored
// in one commit. The supervisor must be locked.
func (s *Supervisor) emit(events ...event.Event) {
	now := time.Now()
	for i := range events {
		events[i].Seq, events[i].Time = s.state.Seq+1, now
		s.state.Apply(events[i])
	}
	s.config.Journal.Append(events...)
}

// Sync returns once every event so far is stored. If the journal fails, all
// agents are stopped, because nothing may happen that a resume would not know about.
func (s *Supervisor) Sync() error {
	s.mu.Lock()
	seq := s.state.Seq
	s.mu.Unlock()
	return s.AbortOn(s.config.Journal.Sync(seq))
}

// Flush is like Sync, but also waits until the events would survive a power failure.
func (s *Supervisor) Flush() error {
	if err := s.Sync(); err != nil {
		return err
	}
	return s.AbortOn(s.config.Journal.Flush())
}

// A storageError is a failure to store what a resume or an undo needs. It does
// not unwrap, so that its cause is never mistaken for another kind of ending.
type storageError struct{ error }

// AbortOn does nothing if err is nil. Otherwise err is a failure of storage, such
// as a full disk. All agents then fail in a way that can be resumed, and AbortOn returns the cause.
func (s *Supervisor) AbortOn(err error) error {
	if err == nil {
		return nil
	}
	err = &failure{storageError{err}}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.abort(err)
	return err
}
