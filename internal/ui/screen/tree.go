package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

// A Layout fits a tree to a window. The zero value shows the whole tree as plain text.
type Layout struct {
	Style Style
	// Rows, if above 0, limits the number of lines. Agents that have failed or are running are the last to be left out.
	Rows int
	// Narrow leaves out every column but the name and the description.
	Narrow bool
}

// Tree returns a line for each agent.
func Tree(s *event.State, l Layout) []string {
	if len(s.Agents) == 0 {
		return nil
	}
	outline := view.Outline{All: true, Keep: s.Root.Name}
	rows, hidden := outline.Rows(s.Roots(), 0), 0
	if l.Rows > 0 && len(rows) > l.Rows {
		rows, hidden = outline.Shorten(rows, l.Rows-1)
	}
	view.SetGuides(rows)
	var cells [][]string
	for _, row := range rows {
		cells = append(cells, l.cells(row, s.Agent(row.Agent.Parent)))
	}
	lines := Columns(cells)
	if hidden > 0 {
		lines = append(lines, l.Style.paint(faint, fmt.Sprintf("  +%d more", hidden)))
	}
	return lines
}

func (l Layout) cells(row view.Row, parent *event.Agent) []string {
	a, status, style := row.Agent, view.StatusOf(row.Agent), l.Style
	guide := strings.ReplaceAll(strings.ReplaceAll(row.Guide, "├ ", "├─"), "└ ", "└─")
	about := cmp.Or(a.Error, a.Description, a.LastModel)
	if status == view.Running && a.CurrentCall != "" {
		about = a.CurrentCall
	}
	if step := view.TodoProgress(a); step != nil {
		about = step.String() + " · " + about
	}
	if standing := view.Standing(parent, a); standing != "" {
		about = standing + " · " + about
	}
	count, spend := event.Count(a.ToolCalls, "call"), a.Spend
	if a.Flow != nil {
		ended, all := a.Progress()
		count, spend = fmt.Sprintf("%d/%d", ended, all), a.TotalSpend()
	}
	cells := []string{
		style.paint(faint, guide) + style.paint(colors[status.Tone()], status.Sign()) + " " + style.paint(bold, Line(a.Name)),
		style.paint(colors[status.Tone()], status.Name()),
		style.paint(faint, count),
		style.paint(faint, view.Price(spend)),
		Line(fmt.Sprintf("%.200s", about)),
	}
	if l.Narrow {
		return slices.Delete(cells, 1, 4)
	}
	return cells
}

// Bill returns a line for each model that the session has used.
func Bill(s *event.State) []string {
	var rows [][]string
	for _, name := range s.ModelNames() {
		m := s.Models[name]
		rows = append(rows, []string{
			Line(name), event.Count(m.Requests, "request"), fmt.Sprintf("%d in", m.Input+m.CacheWrite),
			fmt.Sprintf("%d cached", m.CacheRead), fmt.Sprintf("%d out", m.Output), view.Cost(*m), view.CacheLine(*m),
		})
	}
	return Columns(rows)
}
