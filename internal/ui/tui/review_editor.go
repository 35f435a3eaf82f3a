package tui

import (
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
)

// A commentEditor is the box in which the user writes a comment, or the remark that is sent with the comments.
type commentEditor struct {
	page  *reviewPage
	field textarea.Model
	// comment is nil for the remark.
	comment *event.Comment
}

func newCommentEditor(p *reviewPage, c *event.Comment) *commentEditor {
	e := &commentEditor{page: p, field: newField(), comment: c}
	e.field.SetVirtualCursor(true) // The box scrolls with the diff, so the frame cannot tell where it is.
	text := p.Remark
	switch {
	case c != nil:
		e.field.Placeholder, text = "What should change here?", c.Text
	case len(p.Unsent) > 0:
		e.field.Placeholder = "Add a remark on the whole diff, or just press enter"
	default:
		e.field.Placeholder = "What should change?"
	}
	e.field.SetValue(text)
	return e
}

// openEditor returns the editor that takes the user's keys, or nil.
func (s *pageStack) openEditor() *commentEditor {
	if p, ok := s.top().(*reviewPage); ok {
		return p.editor
	}
	return nil
}

// update takes a key or a paste. Each key that closes the box also keeps its text.
func (e *commentEditor) update(msg tea.Msg) {
	var key string
	if press, ok := msg.(tea.KeyPressMsg); ok {
		key = press.String()
	}
	p := e.page
	switch {
	case key != "enter" && key != "esc" && key != "ctrl+c":
		e.field, _ = e.field.Update(msg)
		return
	case e.comment != nil:
		if e.comment.Text = e.field.Value(); !p.store(*e.comment) && key == "enter" {
			return
		}
	case key == "enter":
		p.storeRemark(e.field.Value()) // The command has the text too, so it is sent even if this fails.
		p.pages.runCommand("revise", strings.TrimSpace(p.Agent+" "+e.field.Value()))
	default:
		p.storeRemark(e.field.Value())
	}
	p.editor, p.anchor = nil, -1
}

func (e *commentEditor) draw(f format, width int) []string {
	title := "Send a remark to " + e.page.To
	if e.comment != nil {
		title = "Comment on " + view.CommentPlace(*e.comment)
	} else if n := len(e.page.Unsent); n > 0 {
		title = "Send " + event.Count(n, "comment") + " to " + e.page.To
	}
	if e.field.Width() != width-6 { // the box and the prompt take the rest
		e.field.SetWidth(width - 4)
	}
	return paint.Box(f.Accent, paint.Line(title), strings.Split(e.field.View(), "\n"), "", width)
}
