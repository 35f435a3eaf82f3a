package view

import (
	"cmp"
	"fmt"

	"github.com/cadre/cadre/event"
)

// A Review is an agent's diff, with the user's comments on it.
type Review struct {
	Agent   string `json:"agent" doc:"The agent whose branch it is."`
	Diff    string `json:"diff" doc:"All changes on the branch, as a unified diff."`
	Since   string `json:"since,omitempty" doc:"The changes since the latest comments were sent."`
	Problem string `json:"problem,omitempty" doc:"Why there is no diff."`

	Unsent []event.Comment `json:"unsent" doc:"The comments that have not been sent."`
	To     string          `json:"to" doc:"The agent that would read them."`
	// Remark is the unsent remark of the terminal UI. The console keeps its own with its other drafts.
	Remark string `json:"-"`

	Sent    []string `json:"sent,omitempty" doc:"The latest comments that were sent, each with its place."`
	Answer  string   `json:"answer,omitempty" doc:"What the agent said to them."`
	Outcome Span     `json:"outcome,omitzero" doc:"What came of them."`
}

// NewReview returns the review of the agent a. since is nil if the changes since the latest comments are not known.
func NewReview(s *event.State, a *event.Agent, whole string, since *string) *Review {
	r := &Review{Agent: a.Name, Diff: whole, Remark: a.Review.Remark, Unsent: append([]event.Comment{}, a.Review.Unsent...)}
	sent := a.Review.Sent
	if sent == nil || s.Agent(sent.To) == nil {
		return r
	}
	r.Sent = sentLines(sent)
	to := s.Agent(sent.To)
	if to.Review.Cause == sent {
		r.Answer = to.Response
	}
	switch {
	case to.Status.Live():
		r.Outcome = Span{to.Name + " is working on your comments", Accent}
	case to.Status != event.Completed:
		r.Outcome = Span{fmt.Sprintf("%s did not finish (%.200s)", to.Name, to.FailureReason()), Bad}
	case since == nil:
		r.Outcome = Span{"The version that you commented on is gone, so this is the whole diff", Quiet}
	case *since == "":
		r.Outcome = Span{"Nothing has changed since your comments", Warn}
	default:
		r.Outcome = Span{"The branch has changed since your comments", Good}
	}
	if since != nil {
		r.Since = *since
	}
	return r
}

// sentLines returns the remark on the whole diff, if any, and then each comment with its place.
func sentLines(sent *event.CommentsSent) (lines []string) {
	if sent.Note != "" {
		lines = []string{sent.Note}
	}
	for _, c := range sent.Comments {
		lines = append(lines, CommentPlace(c)+": "+c.Text)
	}
	return lines
}

// CommentPlace says where a comment is, such as "main.go:12".
func CommentPlace(c event.Comment) string {
	if c.Line == 0 {
		return c.File
	}
	return fmt.Sprint(c.File, ":", c.Line)
}

// A Comparison has the attempts of a best of N, to show side by side.
type Comparison struct {
	Flow     string          `json:"flow" doc:"The name of the best of N."`
	Verdict  string          `json:"verdict" doc:"Which attempt has won, and why."`
	Attempts []AttemptColumn `json:"attempts"`
}

// An AttemptColumn is one column of a [Comparison].
type AttemptColumn struct {
	Name     string  `json:"name"`
	Model    string  `json:"model"`
	Display  Display `json:"display"`
	Winner   bool    `json:"winner"`
	Pickable bool    `json:"pickable" doc:"The user can make it the winner."`
	Tests    Badge   `json:"tests" doc:"The result of the verify command."`
	Cost     string  `json:"cost"`
	Turns    int     `json:"turns"`
	Changes  Phrase  `json:"changes"`
	Problem  string  `json:"problem,omitempty" doc:"Why it did not complete, the end of the output of its failed tests, or why there is no diff."`
	Answer   string  `json:"answer"`
	Diff     string  `json:"diff"`
}

var verdicts = map[event.Rule]string{
	event.LoneSurvivor: "%s wins as the only attempt that passed.",
	event.Unanimous:    "%s wins, and all attempts that passed agree with it.",
	event.Judged:       "The judge chose %s.",
	event.Majority:     "%s wins with the majority.",
	event.Picked:       "You picked %s.",
}

// Compare returns the attempts of a best of N, without their diffs.
func Compare(flow *event.Agent) *Comparison {
	c := &Comparison{Flow: flow.Name, Verdict: "No attempt has won.", Attempts: []AttemptColumn{}}
	if choice := cmp.Or(flow.Review.Choice, flow.Choice); choice != nil && choice.Winner != "" {
		if c.Verdict = fmt.Sprintf(cmp.Or(verdicts[choice.Rule], "%s wins."), choice.Winner); choice.Reason != "" {
			c.Verdict += fmt.Sprintf(" Reason: %.600s", choice.Reason)
		}
	} else if flow.Status.Live() {
		c.Verdict = "No attempt has won yet."
	}
	for i := range flow.Flow.Size() {
		if a := flow.Leaf(i); a != nil {
			c.Attempts = append(c.Attempts, attemptOf(flow, a))
		}
	}
	return c
}

// Standing says whether a has won or lost the best of N that is its parent. It
// returns "" for any other agent, and for an attempt while there is no winner.
func Standing(parent, a *event.Agent) string {
	switch {
	case !parent.IsBestOf() || parent.Winner() == "" || a.LeafIndex < 0:
		return ""
	case parent.Winner() == a.Name:
		return "winner"
	}
	return mergeStyles[event.NotChosen].text
}

func attemptOf(flow, a *event.Agent) AttemptColumn {
	check := a.FinalCheck()
	at := AttemptColumn{
		Name: a.Name, Model: a.LastModel, Display: StatusOf(a).Display(), Winner: a.Name == flow.Winner(),
		Tests: cmp.Or(CheckBadge(check), Badge{"not run", Quiet}), Cost: Price(a.TotalSpend()), Turns: a.Turns,
		Changes: Phrase{{"none", Quiet}}, Problem: a.Error, Answer: a.Output(),
	}
	at.Pickable = a.Status == event.Completed && !flow.Status.Live() && (!at.Winner || flow.Status != event.Completed)
	if a.Evidence != nil {
		at.Changes = DiffStat(a.Evidence)
	}
	if check.Failed() {
		at.Problem = cmp.Or(a.Error, check.Tail)
	}
	return at
}
