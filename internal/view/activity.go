package view

import (
	"fmt"
	"strings"

	"github.com/cadre/cadre/event"
)

// A Span is text in one colour.
type Span struct {
	Text string `json:"text"`
	Tone Tone   `json:"tone,omitempty" enum:"quiet,accent,good,warn,bad"`
}

// A Phrase is a short text whose parts have different colours.
type Phrase []Span

// String returns the text without its colours.
func (p Phrase) String() string {
	var b strings.Builder
	for _, span := range p {
		b.WriteString(span.Text)
	}
	return b.String()
}

var separator = Span{" · ", Quiet}

// Activity says in a few words what an agent is doing, or how it ended. It is
// empty for an agent that only waits for its model and has no to-do list.
func Activity(a *event.Agent) Phrase {
	switch status := StatusOf(a); {
	case status == Asking:
		return Phrase{{"asks you: ", Warn}, {a.Question.Text, Plain}}
	case a.Asking() && status.Live():
		return Phrase{{"asks " + a.Parent + ": " + a.Question.Text, Quiet}}
	case a.StopReason != "":
		return Phrase{{"stopping", Quiet}}
	case a.Delay == event.DelayCheck:
		return Phrase{{"runs checks", Quiet}}
	case a.Delay == event.DelayRetry:
		return Phrase{{"waits to retry", Warn}}
	case a.Flow != nil && status.Live():
		ended, all := a.Progress()
		return Phrase{{fmt.Sprintf("%d of %d ended", ended, all), Quiet}}
	case status == Running && a.CurrentCall == "":
		return TodoProgress(a)
	case status == Running:
		tool, target, _ := strings.Cut(a.CurrentCall, " ")
		return withTodo(a, Phrase{{tool, Accent}, {" " + target, Plain}})
	case status == Waiting:
		return withTodo(a, waitingFor(a))
	case a.Status == event.Completed && a.Denials > 0:
		return append(outcome(a), separator, DeniedCalls(a.Denials))
	case a.Status == event.Completed:
		return outcome(a)
	case status == Crashed:
		return Phrase{{status.Word(), status.Tone()}}
	case status.Group() == GroupFailed:
		return Phrase{{status.Word() + ": " + strings.TrimPrefix(a.Error, a.LastModel+": "), status.Tone()}}
	default:
		return Phrase{{status.Word(), Quiet}}
	}
}

func waitingFor(a *event.Agent) Phrase {
	live := 0
	for _, child := range a.Children {
		if child.Status.Live() {
			live++
		}
	}
	if live == 0 {
		return Phrase{{Waiting.Word(), Quiet}}
	}
	return Phrase{{"waits for " + event.Count(live, "agent"), Quiet}}
}

// outcome describes the work of an agent that has completed.
func outcome(a *event.Agent) Phrase {
	done := Span{Completed.Word(), Quiet}
	switch e := a.Evidence; {
	case a.FinalCheck().Failed():
		return Phrase{{VerifyFailed.Word(), Bad}}
	case e != nil && (a.Merge != "" || a.BranchRemoved):
		return Phrase{MergeOutcome(a)}
	case e != nil && e.Verify != nil && e.Verify.Passed():
		return append(Phrase{{"verified", Good}, separator}, DiffStat(e)...)
	case e != nil:
		return append(Phrase{done, separator}, DiffStat(e)...)
	case len(a.Changed) > 0:
		return Phrase{done, separator, {event.Count(len(a.Changed), "file") + " changed", Quiet}}
	case a.ToolCalls > 0 && a.Denials == 0:
		return Phrase{done, separator, {event.Count(a.ToolCalls, "call"), Quiet}}
	}
	return Phrase{done}
}

// DeniedCalls says that n tool calls were denied.
func DeniedCalls(n int) Span { return Span{event.Count(n, "call") + " denied", Warn} }

// EndReason rewords the error with which an agent ended, which is written for
// models and scripts, for the user.
func EndReason(err string) string {
	if err == "interrupted" {
		return "The whole job was interrupted"
	}
	before, rest, _ := strings.Cut(err, "cancelled_by_user (")
	stopped, after, found := strings.Cut(rest, ")")
	if !found {
		return err
	}
	if agent, byUser := strings.CutPrefix(stopped, "the person stopped "); byUser {
		stopped = "You stopped " + agent
	}
	return before + stopped + after
}

// CannotMessage explains that an ended agent reads no messages, and says what to do instead.
func CannotMessage(a *event.Agent) string {
	advice := "Ask the lead to resume it."
	if a.StartedBy == event.ByUser {
		advice = "Start another with /run, or write to the lead."
	}
	return a.Name + " has ended, so it reads no messages. " + advice
}
