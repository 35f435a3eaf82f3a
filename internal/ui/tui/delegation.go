package tui

import (
	"fmt"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
)

// A delegation is the live tree under some task calls, or under a job with no lead.
type delegation struct {
	session *session
	calls   []*call
	top     *event.Agent

	drawn []row // in the latest frame, from its third line
}

// gathering reports whether a further task call belongs to the same reply.
func (d *delegation) gathering() bool {
	return d.top == nil && d.calls[len(d.calls)-1].result == nil
}

func (d *delegation) agents() (agents []*event.Agent) {
	switch {
	case d.top != nil && d.top.Flow != nil:
		return d.top.Children
	case d.top != nil:
		return []*event.Agent{d.top}
	}
	for _, c := range d.calls {
		if w := d.session.waves[c.seq]; c.seq != 0 && w != nil {
			agents = append(agents, w.agents...)
		}
	}
	return agents
}

// agentAt returns the agent on a line of the block, or nil.
func (d *delegation) agentAt(line int) *event.Agent {
	if line -= 2; line >= 0 && line < len(d.drawn) {
		return d.drawn[line].agent
	}
	return nil
}

func (d *delegation) draw(c canvas) []string {
	agents, width := d.agents(), min(c.width, measure)
	var t tally
	t.add(agents...)

	o := outline{few: 6}
	rows, hidden := shorten(o.siblings(nil, agents, "", 1), max(c.height/2-2, 4))
	if hidden > 0 {
		rows = append(rows, row{depth: 1}) // for its guide
	}
	drawGuides(rows)
	d.drawn = rows
	lines := append([]string{"", d.head(c, t, width)}, c.drawRows(rows, width)...)
	if hidden > 0 {
		lines[len(lines)-1] = paint.Faint.Of(fmt.Sprintf("└ + %d more · ", hidden)) + hints(width, "ctrl+t", "shows all")
	}
	for _, call := range d.calls {
		if call.result != nil && call.result.Failed {
			style := c.Bad
			if call.denied {
				style = c.Amber
			}
			k := c.look
			k.width = width - 2
			lines = append(lines, paint.Indent("  ", output("Could not start: "+call.result.Text, style, k))...)
		}
	}
	return lines
}

func (d *delegation) head(c canvas, t tally, width int) string {
	title, sign := "Delegated", c.sign(event.Completed)
	switch {
	case d.top != nil:
		title, sign = "Run", c.signOf(d.top)
		if d.top.Flow != nil {
			title = paint.Line(d.top.Name)
		}
	case t.live() > 0:
		sign = c.sign(event.Running)
	case t.total() == 0:
		return paint.Cut(d.calls[0].sign(c)+" "+paint.Bold.Of("task")+" "+paint.Line(d.calls[0].arg("description")), width)
	case t.failed > 0, t.denied > 0 && t.stopped == 0:
		sign = c.Amber.Of("!")
	case t.stopped > 0:
		sign = c.sign(event.Canceled)
	}
	total := ""
	if width >= 50 {
		total = price(t.spend)
	}
	return paint.Spread(sign+" "+paint.Bold.Of(title)+"  "+c.counts(t, width-len(title)-len(total)-5), paint.Faint.Of(total), width)
}
