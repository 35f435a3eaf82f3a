package supervisor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
)

// ErrEnded is wrapped by the error for a command to an agent that has already ended.
var ErrEnded = errors.New("has already ended")

// An Inbox has the messages and the reports from children that an agent has not read yet.
type Inbox struct {
	agent *Agent
	// closed is set once the agent will read no more messages. It is guarded by the supervisor's lock.
	closed bool
}

// Unread returns the unread messages, and calls report, with the supervisor
// locked, for each child that has an unread report. They all stay unread until
// the agent records an [event.InputAdded]. A stopped agent gets nothing.
func (in *Inbox) Unread(report func(child *event.Agent)) []*event.MessageQueued {
	a := in.agent
	a.sup.mu.Lock()
	defer a.sup.mu.Unlock()
	if a.ctx.Err() != nil {
		return nil
	}
	for _, child := range a.sup.state.UnreadChildren(a.state) {
		report(child)
	}
	return slices.Clone(a.state.Inbox)
}

// Wait is called by an agent that has nothing left to do. It returns true once
// there is something to read. If the inbox is empty and no child is live, it
// closes the inbox and returns false, so no accepted message ever goes unread.
func (in *Inbox) Wait() (more bool, err error) {
	a := in.agent
	err = a.waitUntil(func() bool {
		if more = len(a.state.Inbox)+len(a.state.UnreadReports) > 0; more {
			return true
		}
		a.Questions.dismissChildren() // The agent has read their questions and ended its turn without answering.
		in.closed = a.Children.live == 0
		return in.closed
	})
	return more, err
}

// Reopen puts a message in an inbox that Wait has closed, and lets the inbox accept messages again.
func (in *Inbox) Reopen(m *event.MessageQueued) {
	a := in.agent
	a.sup.mu.Lock()
	defer a.sup.mu.Unlock()
	in.closed = false
	a.emit(m)
}

// deliver puts m in the inbox. If mayAnswer is set and the agent waits for a
// text answer, m answers the question instead. The events in with are stored in
// the same commit, so that a crash keeps all or none. The supervisor must be locked.
func (in *Inbox) deliver(m *event.MessageQueued, mayAnswer bool, with ...event.Event) error {
	a := in.agent
	switch {
	case strings.TrimSpace(m.Text) == "":
		return errors.New("the message is empty")
	case !a.traits.ReadsMessages:
		return fmt.Errorf("%s is a %s, which reads no messages; send it to one of its steps", a.Name, a.traits.Noun)
	case in.closed || a.ctx.Err() != nil:
		return fmt.Errorf("%s %w its work, and will not read it; resume it once it has reported", a.Name, ErrEnded)
	case mayAnswer && a.Questions.wantsText():
		a.Questions.answer(event.Answer{Text: m.Text}, with...)
		return nil
	case a.Parent == nil:
		a.sup.turn = turnLimit{}
	}
	a.sup.emit(append(eventsOf(a.Name, m), with...)...)
	a.wake()
	return nil
}

// Send carries out a command from the user. If it returns nil for a message,
// the message is stored and the agent will read it.
func (s *Supervisor) Send(c event.Command) error {
	s.mu.Lock()
	err := s.execute(nil, c)
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return s.Sync()
}

// execute carries out a command from an agent, or from the user if from is nil.
// The events in with are stored together with a message. The supervisor must be locked.
func (s *Supervisor) execute(from *Agent, c event.Command, with ...event.Event) error {
	if from == nil && s.repliesToIdle(c) {
		s.answerIdle(c.Agent, c.Answer)
		return nil
	}
	a := s.live[c.Agent]
	if a == nil {
		if ended := s.state.Agent(c.Agent); ended != nil {
			return fmt.Errorf("%s %w as %s; only a resume sets it to work again", ended.Name, ErrEnded, ended.Status)
		}
		return fmt.Errorf("no agent is named %q", c.Agent)
	}
	switch c.Action {
	case event.Stop:
		by := "the person"
		if from != nil {
			by = from.Name
		}
		a.stop(fmt.Sprintf("cancelled_by_user (%s stopped %s)", by, a.Name), from == nil)
		return nil
	case event.Message:
		m := messageFrom(from, c.Text)
		m.Includes = c.Includes
		return a.Inbox.deliver(m, !c.InboxOnly && c.Includes == nil, with...)
	case event.Reply:
		return a.Questions.reply(c.Answer)
	}
	return fmt.Errorf("unknown action %q", c.Action)
}

// messageFrom returns a message from an agent, or from the user if from is nil.
func messageFrom(from *Agent, text string) *event.MessageQueued {
	if from == nil {
		return &event.MessageQueued{Text: text, Sender: event.FromUser}
	}
	return &event.MessageQueued{Text: text, Sender: event.FromAgent, From: from.Name}
}

// Withdraw removes the user's unread messages from an agent's inbox and returns
// them. No job may be running, because the agent could be reading them.
func (s *Supervisor) Withdraw(name string) (texts []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.state.Agent(name); a != nil {
		for _, m := range a.Inbox {
			if m.Withdrawable() {
				s.emit(event.Event{Agent: name, Body: &event.MessageWithdrawn{Text: m.Text}})
				texts = append(texts, m.Text)
			}
		}
	}
	return texts
}
