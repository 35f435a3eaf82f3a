package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/cadre/cadre/event"
)

var looks = map[event.Status]struct {
	sign, color string
	rank        int // the lower, the sooner it gets a row
}{
	event.Failed:     {"✗", red, 0},
	event.Limit:      {"!", yellow, 0},
	event.Checkpoint: {"!", yellow, 0},
	event.Running:    {"●", cyan, 1},
	event.Waiting:    {"◌", cyan, 2},
	event.Canceled:   {"■", faint, 3},
	event.Completed:  {"✓", green, 4},
	event.Queued:     {"○", faint, 5},
}

// Sign returns the symbol for a status.
func Sign(s event.Status) string { return looks[s].sign }

// A Layout fits a tree to a window. The zero value is all of it, in plain text.
type Layout struct {
	Style  Style
	Rows   int  // if above 0, the most; agents that have failed or are running come first
	Narrow bool // there is room only for who does what
}

// Tree returns a row for each agent.
func Tree(s *event.State, l Layout) []string {
	if len(s.Agents) == 0 {
		return nil
	}
	shown := choose(s, l.Rows)
	var rows [][]string
	var walk func(a *event.Agent, branch, indent string)
	walk = func(a *event.Agent, branch, indent string) {
		rows = append(rows, l.cells(a, branch))
		children := slices.DeleteFunc(slices.Clone(a.Children), func(c *event.Agent) bool { return !shown[c] })
		for i, child := range children {
			if i < len(children)-1 {
				walk(child, indent+"├─", indent+"│ ")
			} else {
				walk(child, indent+"└─", indent+"  ")
			}
		}
	}
	for _, root := range s.Roots() {
		if shown[root] {
			walk(root, "", "")
		}
	}
	lines := Columns(rows)
	if hidden := len(s.Agents) - len(rows); hidden > 0 {
		lines = append(lines, l.Style.paint(faint, fmt.Sprintf("  +%d more", hidden)))
	}
	return lines
}

func choose(s *event.State, most int) map[*event.Agent]bool {
	if most <= 0 || len(s.Agents) <= most {
		most = len(s.Agents) + 1
	}
	ranked := slices.Clone(s.Agents)
	slices.SortStableFunc(ranked, func(a, b *event.Agent) int { return looks[a.Status].rank - looks[b.Status].rank })
	shown := map[*event.Agent]bool{s.Top: true}
	for _, a := range ranked {
		var needed []*event.Agent // with the callers that it hangs from
		for ; a != nil && !shown[a]; a = s.Agent(a.Parent) {
			needed = append(needed, a)
		}
		if len(shown)+len(needed) >= most {
			break
		}
		for _, a := range needed {
			shown[a] = true
		}
	}
	return shown
}

func (l Layout) cells(a *event.Agent, branch string) []string {
	look, style := looks[a.Status], l.Style
	about := cmp.Or(a.Error, a.Description, a.LastModel)
	if a.Status == event.Running && a.Doing != "" {
		about = a.Doing
	}
	cells := []string{
		style.paint(faint, branch) + style.paint(look.color, look.sign) + " " + style.paint(bold, Line(a.Name)),
		style.paint(look.color, string(a.Status)),
		style.paint(faint, event.Count(a.ToolCalls, "call")),
		style.paint(faint, Price(a.Spend)),
		Line(fmt.Sprintf("%.200s", about)),
	}
	if a.Flow != nil {
		ended, all := a.Progress()
		cells[2], cells[3] = style.paint(faint, fmt.Sprintf("%d/%d", ended, all)), style.paint(faint, Price(a.Bill()))
	}
	if l.Narrow {
		return slices.Delete(cells, 1, 4)
	}
	return cells
}

// Price writes a spend in dollars, or in tokens where dollars say nothing.
func Price(s event.Spend) string {
	if s.Cost() == nil || s.USD == 0 {
		return Tokens(s.Total())
	}
	return event.Dollars(s.Cost())
}

// Tokens writes a count of tokens briefly.
func Tokens(n int) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM tokens", float64(n)/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.1fk tokens", float64(n)/1e3)
	}
	return event.Count(n, "token")
}

// Totals returns one line on the whole tree.
func Totals(s *event.State) string {
	counts := make(map[event.Status]int)
	for _, a := range s.Agents {
		if a.Flow == nil {
			counts[a.Status]++
		} else if a.Status.Live() && a.Flow.Kind == event.Map {
			counts[event.Queued] += max(len(a.Flow.Items)-len(a.Children), 0)
		}
	}
	var parts []string
	for _, status := range []event.Status{event.Running, event.Waiting, event.Queued, event.Completed, event.Failed, event.Limit, event.Checkpoint, event.Canceled} {
		if n := counts[status]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, status))
		}
	}
	line := fmt.Sprintf("%s · %s · %s", cmp.Or(strings.Join(parts, ", "), "no agent ran"), Tokens(s.Spend.Total()), event.Dollars(s.Spend.Cost()))
	if held := s.Spend.Unreported; held.USD > 0 {
		line += fmt.Sprintf(" (and up to %s unreported)", event.Dollars(&held.USD))
	} else if s.Spend.Silent > 0 {
		line += fmt.Sprintf(" (and %s with no usage reported)", event.Count(s.Spend.Silent, "request"))
	}
	return line
}

// Bill returns a row for each model.
func Bill(s *event.State) []string {
	var rows [][]string
	for _, name := range s.ModelNames() {
		m := s.Models[name]
		rows = append(rows, []string{
			Line(name), event.Count(m.Requests, "request"), fmt.Sprintf("%d in", m.Input+m.CacheWrite),
			fmt.Sprintf("%d cached", m.CacheRead), fmt.Sprintf("%d out", m.Output), event.Dollars(m.Cost()),
		})
	}
	return Columns(rows)
}

// Columns lines up rows of cells by their width on a terminal, which
// text/tabwriter cannot do for colours and wide characters.
func Columns(rows [][]string) []string {
	widths := make(map[int]int)
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		for i, cell := range row {
			lines[r] += cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2)
		}
		lines[r] = strings.TrimRight(lines[r], " ")
	}
	return lines
}
