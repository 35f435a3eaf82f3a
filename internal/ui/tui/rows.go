package tui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
)

// columnWidths are the widths of a tree's columns. A column whose width is 0 is left out.
type columnWidths struct{ name, description, model, time, price int }

// fitColumns keeps as many columns as leave room for each agent's activity.
func fitColumns(rows []view.Row, width int) (w columnWidths) {
	for _, r := range rows {
		w.price = max(w.price, ansi.StringWidth(formatPrice(r.Spend()))+2, 9)
		if a := r.Agent; a != nil {
			w.name = max(w.name, 2*r.Depth+2+ansi.StringWidth(paint.Line(a.Name)+hiddenSuffix(r))+2)
			w.description = max(w.description, ansi.StringWidth(paint.Line(a.Description))+2)
			w.model = min(max(w.model, len(a.LastModel)+2), 28)
		}
	}
	w.name, w.time = min(w.name, width*2/3), 7
	if width < 100 {
		w.time = 0
	}
	if width < 50 {
		w.price = 0
	}
	room := width - w.name - w.time - w.price
	if room-w.model < 65 {
		w.model = 0
	}
	if w.description = min(w.description, (room-w.model)/2); room < 40 {
		w.description = 0
	}
	return w
}

// hiddenSuffix follows an agent's name, and says how many descendants its row stands for.
func hiddenSuffix(r view.Row) string {
	if n := r.Hidden.Total(); n > 0 {
		return fmt.Sprint(" +", n)
	}
	return ""
}

func drawRows(c canvas, rows []view.Row, width int) []string {
	w := fitColumns(rows, width)
	lines := make([]string, len(rows))
	for i, r := range rows {
		var left, elapsed string
		if r.Agent != nil {
			left, elapsed = drawAgentRow(c, r, w), c.elapsed(r.Agent)
		} else {
			left = paint.Faint.Of(r.Guide+"+ ") + c.counts(r.Hidden, width)
		}
		right := fmt.Sprintf("%*.*s%*.*s", w.time, w.time, elapsed, w.price, w.price, formatPrice(r.Spend()))
		lines[i] = paint.Fit(left, width-ansi.StringWidth(right)) + paint.Faint.Of(right)
	}
	return lines
}

func drawAgentRow(c canvas, r view.Row, w columnWidths) string {
	cell := func(styled string, width int) string {
		if width <= 2 {
			return ""
		}
		return paint.Fit(styled, width-2) + "  "
	}
	a := r.Agent
	model, activity := paint.Faint.Of(paint.Line(a.LastModel)), c.phrase(view.Activity(a)...)
	if a.Flow != nil && a.Status.Live() && a.StopReason == "" && !a.Asking() {
		activity = drawProgress(c, a)
	} else if activity == "" && w.model == 0 {
		activity = model
	}
	name := paint.Faint.Of(r.Guide) + c.sign(view.StatusOf(a)) + " " + paint.Bold.Of(paint.Line(a.Name)) + paint.Faint.Of(hiddenSuffix(r))
	return cell(name, w.name) + cell(paint.Line(a.Description), w.description) + cell(model, w.model) + cmp.Or(activity, paint.Faint.Of("thinking"))
}

func drawProgress(c canvas, flow *event.Agent) string {
	const cells = 10
	ended, all := flow.Progress()
	filled := cells * ended / max(all, ended, 1)
	return c.Accent.Of(strings.Repeat("━", filled)) + paint.Faint.Of(fmt.Sprintf("%s %d/%d", strings.Repeat("─", cells-filled), ended, all))
}

// agentFacts returns an agent's model and figures, each styled.
func agentFacts(c canvas, a *event.Agent) []string {
	facts := []string{paint.Line(a.LastModel), formatPrice(a.Spend), event.Count(a.Turns, "turn"), event.Count(a.ToolCalls, "call"), c.elapsed(a)}
	if a.Flow != nil {
		facts = []string{event.Count(a.Flow.Size(), "step"), formatPrice(a.TotalSpend()), c.elapsed(a)}
	}
	for i := range facts {
		facts[i] = paint.Faint.Of(facts[i])
	}
	return facts
}
