package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/tool"
)

// ErrWithdrawn means that a question was not answered before its process or its agent ended.
var ErrWithdrawn = errors.New("nobody approved it in time")

// Questions lets an agent ask its parent or the user. An agent has at most one
// open question, and releases its slot while it waits for the answer.
type Questions struct {
	agent *Agent
	// open is full while a question is open.
	open chan struct{}
	// answered is signalled when a question has been answered.
	answered chan struct{}

	// The supervisor's lock guards these fields.

	// askingChildren is the set of children that wait for this agent's answer.
	askingChildren map[*Agent]bool
	// allowed, if it is not nil, reports whether the rules now allow what the open approval asks about.
	allowed func() bool
}

// Ask puts a question to the agent's parent. If no parent can answer and the
// user started the agent, it asks the user. The answer is empty if nobody gives one.
func (q *Questions) Ask(ctx context.Context, text string, options []string) (string, error) {
	a := q.agent
	question := event.Question{Kind: event.ForParent, Text: text, Options: options}
	if a.Parent == nil || !a.Parent.traits.ReadsMessages || a.Parent.StandsIn() {
		if !a.sup.config.Attended || !a.worksForUser() {
			return "", nil
		}
		question.Kind = event.ForUser
	}
	answer, err := q.ask(ctx, question, nil)
	return answer.Text, err
}

// ReachesUser reports whether Approve would show its question to a user.
func (q *Questions) ReachesUser() bool {
	c := &q.agent.sup.config
	return c.Attended && !c.Yes
}

// Unanswerable reports whether Approve would deny every question, because nobody is there to answer.
func (q *Questions) Unanswerable() bool {
	c := &q.agent.sup.config
	return !c.Attended && !c.Yes
}

// Approve asks the user a yes-or-no question. Unless the answer is yes, it fills
// in the reason of denial and returns denial.
//
// If allowed is not nil, it is called with the supervisor locked whenever the
// user grants a rule. The question is answered with yes as soon as it returns true.
func (q *Questions) Approve(ctx context.Context, question event.Question, denial *event.Denial, allowed func() bool) error {
	return q.approve(question, denial, func() (event.Answer, error) { return q.ask(ctx, question, allowed) })
}

// ApproveWhileWorking is like Approve, but is for a question that one of the agent's running
// processes raises. It may be called from any goroutine, and the agent keeps its slot and
// continues. The question is withdrawn when ctx is done.
func (q *Questions) ApproveWhileWorking(ctx context.Context, question event.Question, denial *event.Denial, allowed func() bool) error {
	return q.approve(question, denial, func() (event.Answer, error) { return q.askWhileWorking(ctx, question, allowed) })
}

func (q *Questions) approve(question event.Question, denial *event.Denial, ask func() (event.Answer, error)) error {
	switch c := &q.agent.sup.config; {
	case c.Yes:
		return nil
	case !c.Attended:
		denial.Unanswered = true
		denial.Reason = question.Text + " needs approval, and nobody is there to give it. Do not try it another way; go on without it, and say so in your answer"
		return denial
	}
	answer, err := ask()
	if err != nil || answer.Yes {
		return err
	}
	denial.Reason = strings.TrimSuffix("the person said no: "+answer.Text, ": ")
	return denial
}

// ask records a question and waits for its answer.
func (q *Questions) ask(ctx context.Context, question event.Question, allowed func() bool) (answer event.Answer, err error) {
	a, s := q.agent, q.agent.sup
	a.Slot.Release(event.Waiting)
	q.open <- struct{}{} // Another question ends at the latest when the agent is stopped.
	defer func() { <-q.open }()
	s.mu.Lock()
	question.Path, question.CallID = s.state.Path(a.state), tool.CallID(ctx)
	// After a crash a question for the parent is not repeated, because the parent may have read or answered it.
	if old := a.state.Question; old == nil || old.CallID != question.CallID || question.Kind != event.ForParent {
		a.emit(&event.QuestionAsked{Question: &question})
	}
	q.allowed = allowed
	q.answerIfAllowed() // The user may have granted a rule since the call was judged.
	if question.Kind == event.ForParent {
		parent := &a.Parent.Questions
		parent.addAskingChild(a)
		defer s.View(func(*event.State) { delete(parent.askingChildren, a) })
	}
	s.mu.Unlock()

	// The user sees only stored questions, so the agent must not wait for an answer to one that could not be stored.
	if err := s.Sync(); err != nil {
		return answer, err
	}
	err = a.waitUntil(func() bool {
		if a.state.Answer != nil {
			answer = *a.state.Answer
		}
		return a.state.Answer != nil
	})
	return answer, err
}

// askWhileWorking records a question and waits for its answer, without the agent's slot or goroutine.
func (q *Questions) askWhileWorking(ctx context.Context, question event.Question, allowed func() bool) (event.Answer, error) {
	a, s := q.agent, q.agent.sup
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.ctx, cancel)()
	select {
	case q.open <- struct{}{}:
		defer func() { <-q.open }()
	case <-ctx.Done():
		return event.Answer{}, ErrWithdrawn
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if a.ctx.Err() != nil {
		return event.Answer{}, ErrWithdrawn
	}
	// No call has this ID, so no call's result closes the question.
	question.Path, question.CallID = s.state.Path(a.state), "process"
	a.emit(&event.QuestionAsked{Question: &question})
	q.allowed = allowed
	q.answerIfAllowed()
	for s.live[a.Name] == a {
		if answer := a.state.Answer; answer != nil {
			return *answer, nil
		} else if ctx.Err() != nil {
			q.answer(event.Answer{})
			break
		}
		s.mu.Unlock()
		select {
		case <-q.answered:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
	return event.Answer{}, ErrWithdrawn
}

// The remaining methods must be called with the supervisor locked.

func (q *Questions) addAskingChild(child *Agent) {
	if q.askingChildren == nil {
		q.askingChildren = make(map[*Agent]bool)
	}
	q.askingChildren[child] = true
	q.agent.wake()
}

// reply applies the user's answer. Rules that the answer grants may also answer other agents' approvals.
func (q *Questions) reply(answer event.Answer) error {
	a := q.agent
	if !a.state.Asking() || a.state.QuestionSeq != answer.Question {
		return fmt.Errorf("%s no longer waits for that answer", a.Name)
	}
	q.answer(answer)
	if answer.Yes && answer.Always {
		a.sup.config.Grant(a.state.Question.Rules)
		for _, other := range a.sup.live {
			other.Questions.answerIfAllowed()
		}
	}
	return nil
}

// answer answers the open question, and stores the events in with in the same commit.
func (q *Questions) answer(answer event.Answer, with ...event.Event) {
	a := q.agent
	answer.Question = a.state.QuestionSeq
	a.sup.emit(append(eventsOf(a.Name, &event.QuestionAnswered{Answer: &answer}), with...)...)
	a.wake()
	signal(q.answered)
}

func (q *Questions) answerIfAllowed() {
	if q.allowed != nil && q.agent.state.Asking() && q.allowed() {
		q.answer(event.Answer{Yes: true})
	}
}

// wantsText reports whether the agent waits for an answer that is text, and not a yes or no.
func (q *Questions) wantsText() bool {
	state := q.agent.state
	return state.Asking() && (state.Question.Kind == event.ForParent || state.Question.Kind == event.ForUser)
}

// needsAttention reports whether a child has a question that the agent has not
// read, or one of the named children still waits for the agent's answer.
func (q *Questions) needsAttention(names []string) bool {
	for child := range q.askingChildren {
		if !child.state.Asking() {
			continue
		}
		if q.agent.state.UnreadReports[child.Name] != 0 || child.ctx.Err() == nil && slices.Contains(names, child.Name) {
			return true
		}
	}
	return false
}

// dismissChildren gives an empty answer to every child that waits for the agent's answer.
func (q *Questions) dismissChildren() {
	for child := range q.askingChildren {
		if child.state.Asking() {
			child.Questions.answer(event.Answer{})
		}
	}
}
