package tui

import (
	"fmt"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
)

// A delegation is a block with a live tree of agents. The agents are those that
// some calls started, or those of a job without a lead, whose root is then set.
type delegation struct {
	transcript *transcript
	calls      []*view.Call
	root       *event.Agent

	rows []view.Row // in the latest frame
}

// delegationHeadLines is the number of lines above the first row.
const delegationHeadLines = 2

func (d *delegation) agents() (agents []*event.Agent) {
	switch {
	case d.root != nil && d.root.Flow != nil:
		return d.root.Children
	case d.root != nil:
		return []*event.Agent{d.root}
	}
	for _, call := range d.calls {
		agents = append(agents, d.transcript.session.Children(call)...)
	}
	return agents
}

// agentAt returns the agent on a line of the block, or nil.
func (d *delegation) agentAt(line int) *event.Agent {
	if line -= delegationHeadLines; line >= 0 && line < len(d.rows) {
		return d.rows[line].Agent
	}
	return nil
}

func (d *delegation) draw(c canvas) []string {
	agents, width := d.agents(), c.textWidth()
	var tally view.Tally
	tally.AddTrees(agents...)

	outline := view.Outline{Few: 6}
	rows, hidden := outline.Shorten(outline.Rows(agents, 1), max(c.height/2-2, 4))
	if hidden > 0 {
		rows = append(rows, view.Row{Depth: 1}) // a placeholder, so that the guides lead to the last line
	}
	view.SetGuides(rows)
	d.rows = rows
	lines := append([]string{"", d.drawHead(c, tally, width)}, drawRows(c, rows, width)...)
	if hidden > 0 {
		lines[len(lines)-1] = paint.Faint.Of(fmt.Sprintf("└ + %d more · ", hidden)) + hints(width, "ctrl+t", "shows all")
	}
	for _, call := range d.calls {
		if call.Failed() {
			f := c.format
			f.width = width - 2
			lines = append(lines, paint.Indent("  ", drawOutput(f, "Could not start: "+call.Result, f.style(call.Status.Tone()), collapsedOutputLines))...)
		}
	}
	return lines
}

func (d *delegation) drawHead(c canvas, t view.Tally, width int) string {
	title, sign := "Delegated", c.sign(view.Completed)
	switch {
	case d.root != nil:
		title, sign = "Run", c.sign(view.StatusOf(d.root))
		if d.root.Flow != nil {
			title = paint.Line(d.root.Name)
		}
	case t.Live() > 0:
		sign = c.sign(view.Running)
	case t.Total() == 0:
		call := d.calls[0]
		return paint.Cut(d.transcript.callSign(c, call)+" "+paint.Bold.Of(paint.Line(call.Name))+" "+paint.Line(call.Subject), width)
	case t.Failed > 0, t.DeniedCalls > 0 && t.Stopped == 0:
		sign = c.Amber.Of("!")
	case t.Stopped > 0:
		sign = c.sign(view.Canceled)
	}
	total := ""
	if width >= 50 {
		total = formatPrice(t.Spend)
	}
	return paint.Spread(sign+" "+paint.Bold.Of(title)+"  "+c.counts(t, width-len(title)-len(total)-5), paint.Faint.Of(total), width)
}
