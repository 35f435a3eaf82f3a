// Package event defines the commands that go into a session and the events that
// come out of it.
//
// An [Event] is an envelope around a [Body], and each kind of event has its own
// body type. Use a type switch to tell them apart:
//
//	switch body := e.Body.(type) {
//	case *event.ToolCalled:
//		fmt.Println(e.Agent, "calls", body.Tool)
//	case *event.AgentEnded:
//		fmt.Println(e.Agent, "ended as", body.Status)
//	}
//
// A [State] and a [Transcript] are computed from events alone, by applying the
// events in order. The runtime, a resumed session and every front end therefore
// see the same thing. Neither type is safe for concurrent use.
//
// Events are shared between goroutines, so an event must not be modified once
// it has been recorded.
package event

import (
	"time"

	"github.com/cadre/cadre/llm"
)

// An Event is one thing that happened in a session.
//
// In JSON an event is one flat object, with the keys "seq", "time", "type" and
// "agent" followed by the fields of its body.
type Event struct {
	// Seq numbers a session's stored events from 1. It is 0 for a [Delta], which is not stored.
	Seq  int64
	Time time.Time
	// Agent names the agent that the event is about. It is empty for an event about the whole session.
	Agent string
	Body  Body
}

// A Body holds the fields that are particular to one kind of event. The bodies
// are pointers to the types that [Bodies] lists.
type Body interface {
	// Type returns the value of "type" in the event's JSON.
	Type() string
}

// Bodies returns an empty body of each kind.
func Bodies() []Body {
	return []Body{
		new(SessionOpened), new(SessionClosed), new(SystemPrompt), new(UndoPoint), new(Notice),
		new(AgentSpawned), new(AgentResumed), new(StatusChanged), new(DelayChanged), new(StopRequested), new(AgentEnded),
		new(MessageQueued), new(MessageWithdrawn), new(MessageSent), new(QuestionAsked), new(QuestionAnswered),
		new(InputAdded), new(BudgetReserved), new(RemoteTaskStarted), new(Billed), new(Delta), new(ModelReplied), new(Compacted),
		new(ToolCalled), new(ToolReturned), new(ProcessesEnded),
		new(WorktreeAssigned), new(WorktreePrepared), new(MergeAttempted), new(BranchRemoved), new(PullRequestOpened),
		new(Verified), new(VerifyOutdated),
		new(CommentSaved), new(RemarkSaved), new(CommentsSent), new(WinnerPicked),
		new(TodosUpdated), new(FactsAdded),
	}
}

// Is reports whether the body of e has the type T.
func Is[T Body](e Event) bool {
	_, ok := e.Body.(T)
	return ok
}

// Message returns the message that e adds to its agent's transcript, and
// whether events of this kind add one. The message is nil although ok is true
// if the session did not save the agent's transcript.
func (e Event) Message() (m *llm.Message, ok bool) {
	switch b := e.Body.(type) {
	case *AgentSpawned:
		return b.Message, true
	case *InputAdded:
		return b.Message, true
	case *ModelReplied:
		return b.Message, true
	case *Compacted:
		return b.Message, true
	case *ToolReturned:
		return b.Message, true
	}
	return nil, false
}

// WithMessage returns a copy of e in which m replaces the message that
// [Event.Message] returns. An event of a kind that has no message is returned unchanged.
func (e Event) WithMessage(m *llm.Message) Event {
	switch b := e.Body.(type) {
	case *AgentSpawned:
		b = new(*b)
		b.Message, e.Body = m, b
	case *InputAdded:
		b = new(*b)
		b.Message, e.Body = m, b
	case *ModelReplied:
		b = new(*b)
		b.Message, e.Body = m, b
	case *Compacted:
		b = new(*b)
		b.Message, e.Body = m, b
	case *ToolReturned:
		b = new(*b)
		b.Message, e.Body = m, b
	}
	return e
}

// Origin returns the origin of an event that starts or resumes an agent, or nil.
func (e Event) Origin() *Origin {
	switch b := e.Body.(type) {
	case *AgentSpawned:
		return b.Origin
	case *AgentResumed:
		return b.Origin
	}
	return nil
}

// UserQuestion returns the question that e puts to the user, or nil if e is
// another kind of event or a question for the agent's parent.
func (e Event) UserQuestion() *Question {
	if b, ok := e.Body.(*QuestionAsked); ok && b.Question.Kind != ForParent {
		return b.Question
	}
	return nil
}
