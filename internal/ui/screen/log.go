package screen

import (
	"fmt"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

// logLines returns the lines that an event adds to the permanent output. With
// a live tree there are few, because the tree shows when agents start and end.
func (s *Screen) logLines(e event.Event) (lines []string) {
	a, prefix := s.state.Agent(e.Agent), s.style.paint(yellow, "cadre: ")
	switch b := e.Body.(type) {
	case *event.Notice:
		return []string{prefix + Line(strings.TrimPrefix(e.Agent+": "+b.Text, ": "))}
	case *event.ToolReturned:
		if b.Denial != nil && b.Denial.Unanswered {
			return []string{Line(fmt.Sprintf("%s: denied, because nobody could approve it: %s %.200s", e.Agent, b.Tool, b.Denial.Target))}
		}
	case *event.Verified:
		return []string{Line(a.Name+"'s files") + s.checkSuffix(b.Check)}
	case *event.MergeAttempted:
		// A merge into a flow's own branch shows in the flow's line.
		if b.Status != event.MergeBlocked && (a.Parent == "" || s.state.Agent(a.Parent).Flow == nil) {
			return []string{Line(a.Name + " " + view.MergeOutcome(a).Text)}
		}
	case *event.AgentSpawned:
		if !s.live && a.Parent != "" && a.Flow == nil && !s.isMapItem(a) {
			return []string{Line(fmt.Sprintf("%s started by %s on %s: %.200s", a.Name, a.Parent, a.Model, a.Description))}
		}
	case *event.AgentEnded:
		lines = s.endLines(a)
		for _, note := range b.Notes {
			lines = append(lines, prefix+Line(e.Agent+": "+note))
		}
	}
	return lines
}

// endLines returns the lines for an agent that has just ended.
func (s *Screen) endLines(a *event.Agent) (lines []string) {
	if a.Choice != nil {
		lines = bestOfLines(a)
	}
	head := a.Name + " " + view.StatusOf(a).Name()
	switch e := a.Evidence; {
	case e != nil:
		return append(lines, Line(head+" on "+e.Branch+": "+e.Diff)+s.checkSuffix(e.Verify))
	case lines != nil || s.live || a.Parent == "" || a.Interrupted && s.isMapItem(a):
		return lines
	case a.Flow == nil:
		head += fmt.Sprintf(" · %s · %s · %s", event.Count(a.Turns, "turn"), event.Count(a.ToolCalls, "call"), view.Price(a.Spend))
		if s.isMapItem(a) {
			head += " · " + a.Description
		}
	}
	return []string{Line(strings.TrimSuffix(head+": "+a.Error, ": "))}
}

// bestOfLines says how a best of N was decided, and what each attempt cost.
func bestOfLines(a *event.Agent) []string {
	c := a.Choice
	head := fmt.Sprintf("%s, %s", a.Name, strings.ReplaceAll(string(c.Rule), "_", " "))
	if c.Winner != "" {
		head += ": " + c.Winner + " wins"
	}
	var rows [][]string
	for i := range a.Flow.Steps {
		attempt := a.Leaf(i)
		rows = append(rows, []string{"  " + Line(attempt.Name), view.Price(attempt.TotalSpend()), Line(fmt.Sprintf("%.200s", c.Dropped[attempt.Name]))})
	}
	return append([]string{Line(strings.TrimSuffix(fmt.Sprintf("%s. %.300s", head, c.Reason), ". "))}, Columns(rows)...)
}

// checkSuffix returns the result of a verify command, to end a line with. It returns "" for a nil check.
func (s *Screen) checkSuffix(c *event.Check) string {
	if c == nil {
		return ""
	}
	return " · " + s.style.paint(colors[view.CheckBadge(c).Tone], Line(c.Command+" → "+c.Outcome()))
}

func (s *Screen) isMapItem(a *event.Agent) bool {
	flow := s.state.Agent(a.Parent).Flow
	return flow != nil && flow.Kind == event.Map && a.LeafIndex >= 0
}
