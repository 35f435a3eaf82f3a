package tui

import (
	"cmp"
	"slices"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
	"github.com/cadre/cadre/internal/view/command"
)

// A reviewPage shows an agent's diff with a line cursor, and lets the user comment on lines and send the comments back.
type reviewPage struct {
	*pager
	*view.Review
	warnings []view.Span // about the branch
	// whole is set if the page shows the whole diff, although there are changes since the last comments.
	whole bool

	rows []paint.Change
	// firstRow is the index in blocks of the block that draws rows[0].
	firstRow int
	// cursor is an index in rows. The selection reaches from anchor to cursor, or anchor is -1.
	cursor, anchor int
	editor         *commentEditor // nil unless the user is writing
}

func (s *pageStack) showReview(r command.Result) {
	p := &reviewPage{pager: &pager{pages: s, title: r.Title, branch: s.state().Agent(r.Agent)}, Review: r.Review, warnings: r.Lines}
	p.layOut()
	s.push(p)
}

// layOut makes the page's blocks, and puts the cursor on the first changed line.
func (p *reviewPage) layOut() {
	diff := p.Diff
	if !p.whole {
		diff = cmp.Or(p.Since, diff)
	}
	p.rows, p.blocks, p.scroller, p.anchor = paint.ParseDiff(diff, ""), p.headBlocks(), scroller{}, -1
	p.firstRow = len(p.blocks)
	for i := range p.rows {
		p.blocks = append(p.blocks, reviewRow{p, i})
	}
	p.cursor = max(slices.IndexFunc(p.rows, func(row paint.Change) bool { return row.Kind == '+' || row.Kind == '-' }), 0)
}

// commentOn returns an empty comment on the rows between two indexes. The last of those rows must
// be one that takes comments. A selection that spans files is cut to the last file.
func (p *reviewPage) commentOn(from, to int) event.Comment {
	from, to = min(from, to), max(from, to)
	c := event.Comment{File: p.rows[to].File}
	for i := from; i <= to; i++ {
		if row := p.rows[i]; row.IsCode() && !row.Continued && row.File == c.File {
			c.Line, c.Code = row.Number, append(c.Code, string(rune(row.Kind))+paint.WholeLine(p.rows[i:]))
		}
	}
	return c
}

// commentAt returns the index in Unsent of the comment that ends at a row, or -1.
func (p *reviewPage) commentAt(row int) int {
	if len(p.Unsent) == 0 || !p.rows[row].TakesComments() {
		return -1
	}
	return slices.IndexFunc(p.Unsent, p.commentOn(row, row).SamePlace)
}

// store adds, replaces or removes a comment in the session, and reports whether that worked.
func (p *reviewPage) store(c event.Comment) bool {
	return p.save(func(r *cadre.Review) error { return r.Comment(c) })
}

// storeRemark keeps the remark on the whole diff in the session.
func (p *reviewPage) storeRemark(text string) {
	p.save(func(r *cadre.Review) error { return r.SaveRemark(text) })
}

// save waits for one commit of the journal, so that the next key finds the change stored.
func (p *reviewPage) save(change func(*cadre.Review) error) bool {
	core := p.pages.sessions.current.core
	review, err := cadre.OpenReview(core, p.Agent)
	if err == nil {
		err = change(review)
	}
	if err != nil {
		p.pages.flash.showError(err)
		return false
	}
	core.View(func(s *event.State) { p.Unsent = s.Agent(p.Agent).Review.Unsent })
	p.Remark = review.Remark()
	if to, err := review.Recipient(); err == nil {
		p.To = to
	}
	return true
}

// moveTo moves the cursor in the direction of step, to the next row that wanted accepts. If there
// is none, the page scrolls.
func (p *reviewPage) moveTo(step int, wanted func(row int) bool) {
	for i := p.cursor + step; i >= 0 && i < len(p.rows); i += step {
		if wanted(i) {
			p.cursor, p.reveal = i, new(p.firstRow+i)
			return
		}
	}
	p.scroll(step)
}

func (p *reviewPage) key(key string) bool {
	if p.question != nil {
		return p.pager.key(key)
	}
	takesComments := func(row int) bool { return p.rows[row].TakesComments() }
	startsFile := func(row int) bool { return takesComments(row) && !p.rows[row].IsCode() }
	switch {
	case key == "s":
		p.editor = newCommentEditor(p, nil)
	case key == "a" && p.Since != "":
		p.whole = !p.whole
		p.layOut()
	case key == "b" && p.hasAttempts():
		p.pages.runCommand("attempts", p.Agent)
	case len(p.rows) == 0:
		return p.pager.key(key)
	case key == "up", key == "k":
		p.moveTo(-1, takesComments)
	case key == "down", key == "j":
		p.moveTo(1, takesComments)
	case key == "[":
		p.moveTo(-1, startsFile)
	case key == "]":
		p.moveTo(1, startsFile)
	case key == "v" && p.anchor < 0:
		p.anchor = p.cursor
	case key == "v", key == "esc" && p.anchor >= 0:
		p.anchor = -1
	case key == "c" && takesComments(p.cursor):
		p.startComment()
	case key == "x" && p.commentAt(p.cursor) >= 0:
		p.store(p.commentOn(p.cursor, p.cursor))
	default:
		return p.pager.key(key)
	}
	return true
}

func (p *reviewPage) hasAttempts() bool {
	return p.branch.IsBestOf() || p.pages.state().Agent(p.branch.Parent).IsBestOf()
}

// startComment opens the editor on the selected lines, with the comment that they already have.
func (p *reviewPage) startComment() {
	from := p.cursor
	if p.anchor >= 0 {
		from, p.cursor = min(p.anchor, p.cursor), max(p.anchor, p.cursor)
	}
	c := p.commentOn(from, p.cursor)
	if i := p.commentAt(p.cursor); i >= 0 && p.anchor < 0 {
		c = p.Unsent[i]
	} else if i >= 0 {
		c.Text = p.Unsent[i].Text
	}
	p.editor = newCommentEditor(p, &c)
}

func (p *reviewPage) click(_, y int) {
	if line := y - headingLines; p.editor == nil && line >= 0 && line < len(p.visible) {
		if row := p.visible[line].block - p.firstRow; row >= 0 && p.rows[row].TakesComments() {
			p.cursor = row
		}
	}
}

func (p *reviewPage) keyHints() []string {
	switch {
	case p.editor != nil && p.editor.comment == nil:
		return []string{"enter", "send", "esc", "back"}
	case p.editor != nil:
		return []string{"enter", "save", "ctrl+j", "new line"}
	case p.question != nil:
		return p.pager.keyHints()
	case p.anchor >= 0:
		return []string{"↑↓", "select", "c", "comment", "esc", "cancel"}
	}
	keys := []string{"esc", "back", "c", "comment"}
	if len(p.rows) > 0 && p.commentAt(p.cursor) >= 0 {
		keys = []string{"esc", "back", "c", "edit", "x", "delete"}
	}
	keys = append(keys, "s", "send")
	if p.mergeable() {
		keys = append(keys, "m", "merge", "p", "pull request")
	}
	if p.hasAttempts() {
		keys = append(keys, "b", "attempts")
	}
	return append(keys, "v", "select", "[ ]", "files")
}
