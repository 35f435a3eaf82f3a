package view

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/cadre/cadre/event"
)

// A Tally counts agents by the [Group] of their status. A flow is not counted, because its steps are.
type Tally struct {
	Running, Waiting, Queued, Done, Failed, Stopped int

	DeniedCalls int
	Spend       event.Spend
}

// AddTrees counts the agents and all their descendants.
func (t *Tally) AddTrees(agents ...*event.Agent) {
	for _, a := range agents {
		t.Add(a)
		t.AddTrees(a.Children...)
	}
}

// Add counts one agent, without its descendants.
func (t *Tally) Add(a *event.Agent) {
	t.Spend.Merge(a.Spend)
	t.DeniedCalls += a.Denials
	if a.Flow != nil {
		return
	}
	switch StatusOf(a).Group() {
	case GroupRunning:
		t.Running++
	case GroupWaiting:
		t.Waiting++
	case GroupQueued:
		t.Queued++
	case GroupStopped:
		t.Stopped++
	case GroupFailed:
		t.Failed++
	case GroupDone:
		t.Done++
	}
}

// Live returns the number of agents that have not ended.
func (t Tally) Live() int { return t.Running + t.Waiting + t.Queued }

// Total returns the number of agents.
func (t Tally) Total() int { return t.Live() + t.Done + t.Failed + t.Stopped }

// Counts returns the counts that are not zero, such as "3 running", the most important first.
func (t Tally) Counts() (counts []Span) {
	add := func(n int, group Group, tone Tone) {
		if n > 0 {
			counts = append(counts, Span{fmt.Sprint(n, " ", group), tone})
		}
	}
	add(t.Running, GroupRunning, Accent)
	add(t.Failed, GroupFailed, Bad)
	add(t.Waiting, GroupWaiting, Quiet)
	add(t.Queued, GroupQueued, Quiet)
	add(t.Done, GroupDone, Quiet)
	add(t.Stopped, GroupStopped, Quiet)
	if t.DeniedCalls > 0 {
		counts = append(counts, DeniedCalls(t.DeniedCalls))
	}
	return counts
}

// Totals returns one line that counts a session's agents by status and gives its spend.
func Totals(s *event.State) string {
	counts := make(map[Status]int)
	for _, a := range s.Agents {
		if a.Flow == nil {
			counts[StatusOf(a)]++
		} else if a.Status.Live() && a.Flow.Kind == event.Map { // a map spawns its agents as slots become free
			counts[Queued] += max(len(a.Flow.Items)-len(a.Children), 0)
		}
	}
	counts[Waiting] += counts[Asking]
	counts[Completed] += counts[WithDenials]
	var parts []string
	for _, status := range []Status{Running, Waiting, Queued, Completed, Failed, VerifyFailed, MergeFailed, Crashed, Limit, Checkpoint, Canceled} {
		if n := counts[status]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", status.Name()))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no agent ran") + " · " + SpendLine(s.Spend)
}

// Cost gives the cost of a spend in dollars. If only a part of it is known, it gives that as a lower bound.
func Cost(s event.Spend) string { return event.PartialDollars(s.Cost(), s.KnownCost()) }

// SpendLine gives a spend in tokens and in dollars, and mentions what providers did not report.
func SpendLine(s event.Spend) string {
	line := tokensOf(s) + " · " + Cost(s)
	if s.Unreported.USD > 0 {
		line += fmt.Sprintf(" (and up to %s unreported)", event.Dollars(&s.Unreported.USD))
	} else if s.NoUsage > 0 {
		line += fmt.Sprintf(" (and %s with no usage reported)", event.Count(s.NoUsage, "request"))
	}
	return line
}

// CacheLine says what share of the input was read from the prompt cache, and how many dollars that
// saved after the cost of writing to the cache. It is empty if nothing was read.
func CacheLine(s event.Spend) string {
	if s.CacheRead == 0 {
		return ""
	}
	line := fmt.Sprintf("%.0f%% from cache", math.Floor(100*s.CacheShare()))
	if s.Saved > 0 {
		line += ", saved " + event.Dollars(&s.Saved)
	}
	return line
}

// Price gives a spend in dollars, or in tokens if no cost above zero is known. If no tokens were
// reported either, it says that the cost is unknown.
func Price(s event.Spend) string {
	if s.USD == 0 && (s.Total() > 0 || s.Cost() != nil) {
		return tokensOf(s)
	}
	return Cost(s)
}

func tokensOf(s event.Spend) string {
	if s.Total() == 0 && (s.Cost() == nil || s.USD > 0 || s.NoUsage > 0) {
		return "tokens unknown"
	}
	return tokens(s.Total())
}

func tokens(n int) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM tokens", float64(n)/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.1fk tokens", float64(n)/1e3)
	}
	return event.Count(n, "token")
}
