package tui

import (
	"slices"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
)

// previewWidth is the window width from which the transcript of the agent under the cursor is shown beside the tree.
const previewWidth = 150

// A treePage shows the session's agents, with a cursor on one of them.
type treePage struct {
	pages   *pageStack
	outline view.Outline
	// workingOnly lists the running and waiting agents in place of the tree.
	workingOnly bool
	// failedOnly hides every agent that has not failed and has no descendant that has.
	failedOnly bool
	// cursorID is the ID of the row under the cursor.
	cursorID string
	preview  *conversation

	// These fields describe the latest frame.
	rows          []view.Row
	firstVisible  int
	width, height int
}

func (p *treePage) subject() *event.Agent { return p.pages.state().Agent(p.cursorID) }

func (p *treePage) cursor() int {
	return max(slices.IndexFunc(p.rows, func(r view.Row) bool { return r.ID() == p.cursorID }), 0)
}

// updateRows computes the rows again. The cursor stays on its agent as other rows come and go.
func (p *treePage) updateRows() {
	previous := p.cursor()
	p.outline.Keep, p.outline.Few = p.cursorID, max(p.height/2, 6)
	var failures []view.Row
	if p.failedOnly {
		failures = view.FailureRows(p.pages.state().Roots(), 0)
	}
	switch p.failedOnly = len(failures) > 0; {
	case p.workingOnly:
		p.rows = view.WorkingRows(p.pages.state())
	case p.failedOnly:
		p.rows = failures
	default:
		p.rows = p.outline.Rows(p.pages.state().Roots(), 0)
	}
	view.SetGuides(p.rows)
	if len(p.rows) > 0 && p.rows[p.cursor()].ID() != p.cursorID {
		p.cursorID = p.rows[min(previous, len(p.rows)-1)].ID()
	}
}

func (p *treePage) draw(c canvas, height int) []string {
	todos := withMargin(p.drawTodos(c, height/3))
	return append(p.drawAgents(c, height-len(todos)), todos...)
}

// drawTodos draws the to-do list of the agent under the cursor, or as much of the list around the current step as fits.
func (p *treePage) drawTodos(c canvas, height int) (lines []string) {
	a := p.subject()
	if a == nil {
		return nil
	}
	todos := view.Todos(a)
	first := max(min(view.CurrentTodo(a)-1, len(todos)-height), 0)
	for _, todo := range todos[first:min(first+height, len(todos))] {
		lines = append(lines, paint.Cut(c.phrase(todo...), c.width-2))
	}
	return lines
}

func (p *treePage) drawAgents(c canvas, height int) []string {
	var tally view.Tally
	tally.AddTrees(p.pages.state().Roots()...)
	title := "Agents"
	if p.workingOnly {
		title, tally = "At work", view.Tally{Running: tally.Running, Waiting: tally.Waiting, Queued: tally.Queued}
	} else if p.failedOnly {
		title = "Failed agents"
	}
	lines := drawHeading(c, paint.Bold.Of(title)+"  "+c.counts(tally, c.width-len(title)-4), "")
	height -= len(lines)
	if c.width < previewWidth {
		const detailLines = 3 // a card may leave no room for them
		if p.width, p.height = c.width, max(height, 1); height > 3*detailLines {
			p.height -= detailLines
		}
		return slices.Concat(lines, p.drawList(c), withMargin(p.drawDetails(c, c.width-2)))
	}
	p.width, p.height = c.width*11/20, max(height, 1)
	list := p.drawList(c)
	c.width -= p.width + 1
	preview := p.drawPreview(c, height)
	for i, line := range list {
		if line = paint.Fit(line, p.width) + paint.Faint.Of("│"); i < len(preview) {
			line += preview[i]
		}
		lines = append(lines, line)
	}
	return lines
}

// drawList draws the visible rows, and a scroll bar if there are more.
func (p *treePage) drawList(c canvas) []string {
	p.updateRows()
	lines, total := make([]string, p.height), len(p.rows)
	if total == 0 {
		lines[0] = paint.Faint.Of(" No agent is at work.")
		return lines
	}
	cursor, margin := p.cursor(), min(2, (p.height-1)/2)
	first := max(min(max(p.firstVisible, cursor+margin+1-p.height), cursor-margin, total-p.height), 0)
	p.firstVisible = first
	for i, line := range drawRows(c, p.rows[first:min(first+p.height, total)], p.width-3) {
		if lines[i] = " " + line + " "; first+i == cursor {
			lines[i] = c.Band.Of(c.Accent.Of("▌") + line + " ")
		}
		if total > p.height && i >= first*p.height/total && i <= (first+p.height-1)*p.height/total {
			lines[i] += paint.Faint.Of("▐")
		}
	}
	return lines
}

// drawDetails says more about the agent under the cursor than its row has room for.
func (p *treePage) drawDetails(c canvas, width int) []string {
	a := p.subject()
	if a == nil || len(p.rows) == 0 {
		return nil
	}
	about := paint.Line(a.Description)
	if reason := a.FailureReason(); view.StatusOf(a).Group() == view.GroupFailed && reason != "" {
		about = c.Bad.Of(paint.Line(reason))
	} else if a.Evidence != nil {
		about = join(paint.Line(a.Evidence.Branch), c.phrase(view.DiffStat(a.Evidence)...))
	}
	return []string{"", joinWithin(width, append([]string{breadcrumb(p.pages.state().Path(a), width)}, agentFacts(c, a)...)...), about}
}

func (p *treePage) drawPreview(c canvas, height int) []string {
	a := p.subject()
	if a == nil || a.Flow != nil || len(p.rows) == 0 {
		return withMargin(p.drawDetails(c, c.width-2))
	}
	if p.preview == nil || p.preview.transcript.agent != a.Name {
		p.preview = p.pages.newConversation(a.Name)
		p.pages.changed()
	}
	return p.preview.draw(c, height)
}

func (p *treePage) scroll(rows int) {
	if len(p.rows) > 0 {
		p.cursorID = p.rows[min(max(p.cursor()+rows, 0), len(p.rows)-1)].ID()
	}
}

func (p *treePage) key(key string) bool {
	moves := map[string]int{"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -p.height, "pgdown": p.height, "home": -len(p.rows), "end": len(p.rows)}
	switch {
	case key == "q":
		p.pages.pop()
	case len(p.rows) == 0:
		return false
	case moves[key] != 0:
		p.scroll(moves[key])
	case key == "d" && p.subject() != nil:
		p.pages.runCommand("diff", p.cursorID)
	case key == "e":
		p.outline.All = !p.outline.All
		clear(p.outline.Expanded)
	case key == "f":
		p.nextFailure()
	case key == "F", key == "shift+f":
		p.toggleFailedOnly()
	case key == "left", key == "h":
		p.collapse()
	case key == "right", key == "l", key == "space":
		p.outline.Expanded[p.cursorID] = true
	case key == "enter", key == "m":
		p.open()
	default:
		return false
	}
	return true
}

func (p *treePage) open() {
	if a := p.subject(); a != nil && a.Flow == nil {
		p.pages.showAgent(a)
	} else {
		p.outline.Expanded[p.cursorID] = true
	}
}

// collapse hides the children of the row under the cursor. If none are shown, it moves to the row's parent.
func (p *treePage) collapse() {
	at := p.cursor()
	if r := p.rows[at]; at+1 < len(p.rows) && p.rows[at+1].Depth > r.Depth {
		p.outline.Expanded[r.ID()], p.outline.Expanded[view.Row{Parent: r.ID()}.ID()] = false, false
	} else if r.Parent != "" {
		p.cursorID = r.Parent
	}
}

// nextFailure moves to the next agent that has failed or waits for the user.
func (p *treePage) nextFailure() {
	a := view.NextNeedingAttention(p.pages.state(), p.cursorID)
	if a == nil {
		p.pages.flash.inform("No agent has failed or needs you")
		return
	}
	for _, ancestor := range p.pages.state().Path(a) {
		delete(p.outline.Expanded, ancestor)
	}
	p.cursorID = a.Name
	p.workingOnly, p.failedOnly = p.workingOnly && a.AsksUser(), p.failedOnly && !a.AsksUser() // so that it has a row
}

func (p *treePage) toggleFailedOnly() {
	if len(view.FailureRows(p.pages.state().Roots(), 0)) == 0 {
		p.pages.flash.inform("No agent has failed")
		return
	}
	p.workingOnly, p.failedOnly = false, !p.failedOnly
}

func (p *treePage) click(x, y int) {
	const headingHeight = 2
	y -= headingHeight
	if i := p.firstVisible + y; x < p.width && y >= 0 && y < p.height && i < len(p.rows) {
		if id := p.rows[i].ID(); id == p.cursorID {
			p.open()
		} else {
			p.cursorID = id
		}
	}
}

func (p *treePage) keyHints() []string {
	keys := []string{"esc", "back"}
	switch a := p.subject(); {
	case len(p.rows) == 0:
		return keys
	case a == nil:
		keys = append(keys, "enter", "show them")
	case a.Status.Live() && a.Flow != nil:
		keys = append(keys, "x", "stop")
	case a.Status.Live():
		keys = append(keys, "enter", "open", "x", "stop", "m", "message")
	case a.Evidence != nil:
		keys = append(keys, "enter", "open", "d", "diff, merge")
	case a.Flow == nil:
		keys = append(keys, "enter", "open")
	}
	if p.workingOnly {
		return keys
	}
	return append(keys, "←→", "fold", "e", "all", "f", "next failure", "F", "only failures")
}
