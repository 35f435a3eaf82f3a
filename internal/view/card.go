package view

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cadre/cadre/event"
)

// A Card is a question that waits for the user's answer.
type Card struct {
	Agent string `json:"agent"`
	event.Question
	// Seq is the Seq of the event that asked the question.
	Seq int64 `json:"-"`

	Heading      string `json:"heading" doc:"What the agent wants, in words that follow its name."`
	TakesText    bool   `json:"takes_text" doc:"The answer is text, and not yes or no."`
	TakesReason  bool   `json:"takes_reason" doc:"A no can come with a reason, which the agent reads."`
	DetailIsDiff bool   `json:"detail_is_diff" doc:"The detail is a path, followed by a unified diff of that file."`
}

var cardHeadings = map[event.QuestionKind]string{
	event.Approval: "asks for approval",
	event.Consent:  "asks for consent",
	event.Raise:    "has reached a limit",
	event.ForUser:  "has a question",
}

// NewCard returns the card for a question that the event seq put to the user.
func NewCard(agent string, seq int64, q *event.Question) *Card {
	name, _, _ := strings.Cut(q.Text, " ")
	return &Card{
		Agent: agent, Question: *q, Seq: seq,
		Heading:      cardHeadings[q.Kind],
		TakesText:    q.Kind == event.ForUser,
		TakesReason:  q.Kind != event.ForUser,
		DetailIsDiff: q.Kind == event.Approval && layouts[displayOf(name).Style] == ShowDiff,
	}
}

// Prompt returns the text to put to the user.
func (c *Card) Prompt() string {
	if c.Kind == event.Consent {
		return "Allow " + c.Text + "?"
	}
	return c.Text
}

// ResolveOption returns the option whose number is text, counting from 1. It returns any other text unchanged.
func (c *Card) ResolveOption(text string) string {
	if n, err := strconv.Atoi(text); err == nil && n >= 1 && n <= len(c.Options) {
		return c.Options[n-1]
	}
	return text
}

// Reply returns the command that gives answer to the agent.
func (c *Card) Reply(answer event.Answer) event.Command {
	answer.Question = c.Seq
	return event.Command{Action: event.Reply, Agent: c.Agent, Answer: answer}
}

// WorktreeBranch returns the branch of the worktree that an agent works in, or "" if it works in the user's folder.
func WorktreeBranch(s *event.State, agent string) string {
	for a := s.Agent(agent); a != nil; a = s.Agent(cmp.Or(a.WorktreeOf, a.Parent)) {
		if a.Worktree != nil {
			return a.Worktree.Branch
		}
	}
	return ""
}

// WhyTooLate says what became of the question that the event seq asked, given the events of its agent.
// It returns "" if they do not tell.
func WhyTooLate(events []event.Event, seq int64) string {
	for _, e := range events {
		if e.Seq > seq && event.Is[*event.AgentEnded](e) {
			return "the agent had ended"
		}
		answered, ok := e.Body.(*event.QuestionAnswered)
		if !ok || answered.Answer.Question != seq {
			continue
		}
		if answered.Answer.Yes {
			return "it had already been allowed"
		} else if text := answered.Answer.Text; text != "" {
			return "it had already been answered: " + title(text)
		}
		return "it had already been denied, or had timed out"
	}
	return ""
}

// Cards is a queue of cards, oldest first.
type Cards []*Card

// CardsOf returns the cards of a running session.
func CardsOf(s *event.State) (cards Cards) {
	for _, a := range s.Agents {
		if a.AsksUser() {
			cards = append(cards, NewCard(a.Name, a.QuestionSeq, a.Question))
		}
	}
	slices.SortFunc(cards, func(a, b *Card) int { return cmp.Compare(a.Seq, b.Seq) })
	return cards
}

// Apply adds a card for a new question, and removes the card of an agent that
// no longer waits. Pass it live events only, since a replayed question cannot be answered.
func (q *Cards) Apply(e event.Event) {
	if question := e.UserQuestion(); question != nil {
		*q = append(*q, NewCard(e.Agent, e.Seq, question))
	} else if event.Is[*event.QuestionAnswered](e) || event.Is[*event.AgentEnded](e) {
		q.Remove(e.Agent)
	}
}

// Remove removes an agent's card, if it has one.
func (q *Cards) Remove(agent string) {
	*q = slices.DeleteFunc(*q, func(c *Card) bool { return c.Agent == agent })
}

// First returns the oldest card, or nil.
func (q Cards) First() *Card {
	if len(q) == 0 {
		return nil
	}
	return q[0]
}
