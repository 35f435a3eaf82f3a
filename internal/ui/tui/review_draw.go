package tui

import (
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
)

// headingLines is the height of a pager's heading.
const headingLines = 2

// headBlocks returns what the page shows above the diff.
func (p *reviewPage) headBlocks() (blocks []block) {
	if a := p.branch; a.Evidence != nil {
		blocks = append(blocks, &evidenceBlock{Evidence: a.Evidence, state: p.pages.state(), agent: a, seq: a.ReportSeq, aboveDiff: true})
	}
	for _, warning := range p.warnings {
		blocks = append(blocks, remarkBlock(warning))
	}
	if p.Outcome.Text != "" {
		blocks = append(blocks, static(p.drawLastRound))
	}
	if p.Problem != "" {
		blocks = append(blocks, remarkBlock(view.Span{Text: p.Problem, Tone: view.Warn}))
	}
	// A comment that is on no line of this diff would otherwise be sent unseen.
	shown := make(map[int]bool)
	for row := range p.rows {
		shown[p.commentAt(row)] = true
	}
	for i, c := range p.Unsent {
		if !shown[i] {
			blocks = append(blocks, static(func(f format) []string { return drawComment(f, c, view.CommentPlace(c)+", not in this diff") }))
		}
	}
	return blocks
}

// drawLastRound draws the comments that were sent last, and the agent's answer.
func (p *reviewPage) drawLastRound(f format) []string {
	width := f.textWidth() - 4
	lines := drawRemark(f, p.Outcome)
	for _, sent := range p.Sent {
		lines = append(lines, paint.Indent(paint.Faint.Of("  │ "), paint.Wrap(paint.Faint.Of(paint.Text(sent)), width))...)
	}
	if p.Answer != "" {
		lines = append(lines, paint.Indent("  ", excerpt(p.Answer, 6, f, func(raw string) []string { return paint.Wrap(paint.Text(raw), width) }))...)
	}
	if p.Since != "" && p.whole {
		lines = append(lines, "  "+hints(width, "a", "shows only the changes since your comments"))
	} else if p.Since != "" {
		lines = append(lines, "  "+hints(width, "a", "shows the whole diff"))
	}
	return withGap(lines)
}

func drawComment(f format, c event.Comment, title string) []string {
	if len(c.Code) > 1 {
		title += " · " + event.Count(len(c.Code), "line")
	}
	return paint.Box(f.Amber, paint.Line(title), paint.Wrap(paint.Text(c.Text), f.textWidth()-4), "", f.textWidth())
}

func (p *reviewPage) draw(c canvas, height int) []string {
	var box []string
	if e := p.editor; e != nil && e.comment == nil {
		box = withMargin(e.draw(c.format, c.textWidth()-2))
	} else if e != nil {
		p.reveal = new(p.firstRow + p.cursor)
	}
	lines := p.pager.draw(c, height-len(box))
	if p.keepCursorVisible() {
		lines = p.pager.draw(c, height-len(box))
	}
	title, state := p.title, ""
	if p.Since != "" && !p.whole {
		title += " since your comments"
	}
	var unsent []string
	if n := len(p.Unsent); n > 0 {
		unsent = append(unsent, event.Count(n, "comment"))
	}
	if p.Remark != "" {
		unsent = append(unsent, "a remark")
	}
	if unsent != nil {
		state = c.Amber.Of(strings.Join(unsent, " and ") + " to send")
	}
	if !p.follow {
		state = join(state, paint.Faint.Of("↓ more"))
	}
	return slices.Concat(drawHeading(c, paint.Bold.Of(paint.Line(title)), state), lines[headingLines:], box)
}

// keepCursorVisible moves the cursor to the nearest line on the screen if the page has scrolled away from it, and reports whether it did.
func (p *reviewPage) keepCursorVisible() bool {
	var rows []int
	for _, at := range p.visible {
		if row := at.block - p.firstRow; row >= 0 && p.rows[row].TakesComments() {
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 || p.editor != nil || slices.Contains(rows, p.cursor) {
		return false
	}
	p.cursor = min(max(p.cursor, rows[0]), rows[len(rows)-1])
	return true
}

// A reviewRow is one line of a review's diff, with the comment that ends there.
type reviewRow struct {
	page  *reviewPage
	index int
}

func (r reviewRow) draw(c canvas) []string {
	p, i := r.page, r.index
	sign := " "
	if i == p.cursor {
		sign = c.Accent.Of(paint.Bold.Of("▸"))
	} else if p.anchor >= 0 && i >= min(p.anchor, p.cursor) && i <= max(p.anchor, p.cursor) {
		sign = c.Accent.Of("┃")
	}
	lines := c.Diff(p.rows[i:i+1], c.width-1)
	first := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" }) // a file's name follows a gap
	if first >= 0 {
		lines = append(lines[:first], paint.Hang(sign, lines[first:])...)
	}
	inner := c.format
	inner.width -= 6
	var box []string
	if e := p.editor; e != nil && e.comment != nil && i == p.cursor {
		box = e.draw(inner, inner.textWidth())
	} else if at := p.commentAt(i); at >= 0 {
		box = drawComment(inner, p.Unsent[at], "Not sent yet")
	}
	return append(lines, paint.Indent("      ", box)...)
}
