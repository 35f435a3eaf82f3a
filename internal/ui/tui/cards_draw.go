package tui

import (
	"fmt"
	"path/filepath"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
)

// content returns the blocks of the card's question and detail, with nothing left out.
func (p *cardPanel) content() []block {
	if p.blocks == nil {
		p.blocks = cardBlocks(p.card, p.sessions.current.State.Session.Dir)
	}
	return p.blocks
}

// cardBlocks lays out a card. A path is shown relative to dir if it is inside dir.
func cardBlocks(card *view.Card, dir string) []block {
	if card.Kind != event.Approval {
		return textBlocks(card.Prompt(), func(f format, raw string) []string { return paint.Wrap(paint.Text(raw), f.width) })
	}
	tool, reason, _ := strings.Cut(card.Text, " ")
	head := paint.Bold.Of(paint.Line(tool))
	var detail []block
	if card.DetailIsDiff {
		path, diff, _ := strings.Cut(card.Detail, "\n")
		head += " " + paint.Bold.Of(paint.Text(strings.TrimPrefix(path, dir+string(filepath.Separator))))
		detail = diffBlocks(paint.ParseDiff(diff, path))
	} else {
		detail = textBlocks(card.Detail, func(f format, raw string) []string {
			return paint.Indent("  ", paint.Break(f.Accent.Of(paint.Text(raw)), f.width-2))
		})
	}
	return append([]block{static(func(f format) []string { return paint.Wrap(head+" "+paint.Faint.Of(paint.Text(reason)), f.width) })}, detail...)
}

// textBlocks splits raw text into blocks, so that only the visible part of a long text is laid out.
func textBlocks(raw string, layout func(f format, raw string) []string) (blocks []block) {
	for _, piece := range (paint.Piece{Text: raw}).Split() {
		blocks = append(blocks, static(func(f format) []string { return layout(f, strings.TrimSuffix(piece.Text, "\n")) }))
	}
	return blocks
}

// drawContent draws as much of the content as fits in height lines.
func (p *cardPanel) drawContent(c canvas, height int) []string {
	var s scroller
	lines := s.draw(p.content(), c, height)
	if !s.follow && height > 1 {
		lines[height-1] = join(c.Amber.Of("… there is more"), hints(c.width, "ctrl+r", "shows it"))
	}
	return lines
}

// hidesInput reports whether the card takes the place of the input box.
func (p *cardPanel) hidesInput() bool {
	return p.card != nil && (p.focused || !p.postponed && p.pages.typing() && !p.pages.drafting())
}

func (p *cardPanel) draw(c canvas) (lines []string, cursor *tea.Cursor) {
	width := c.textWidth()
	c.width = width - 4

	// While the user is busy with something else, the card shrinks to its first line.
	var body, answers, field []string
	full := p.focused || !p.postponed && !p.pages.drafting()
	if full {
		answers = p.drawAnswers(c)
	}
	if p.editing() {
		field, cursor = drawField(&p.field, c)
		answers = append(answers, field...)
	}
	if full && !p.onOwnPage() {
		if branch := view.WorktreeBranch(p.sessions.current.State, p.card.Agent); branch != "" {
			body = []string{paint.Cut(paint.Faint.Of("in the worktree of "+paint.Line(branch)), c.width)}
		}
		height := max(min(c.height*3/4, c.height-8)-len(body)-len(answers)-2, 2)
		body = append(append(body, p.drawContent(c, height)...), "")
	} else if !p.onOwnPage() {
		body = p.drawContent(c, 1)
	}
	if body = append(body, answers...); cursor != nil {
		cursor.Y += len(body) - len(field)
	}

	counter := ""
	if n := len(p.sessions.current.cards); n > 1 {
		counter = c.Amber.Of(fmt.Sprintf(" · 1 of %d", n))
	}
	title := c.sign(view.Asking) + " " + breadcrumb(p.card.Path, width-13-ansi.StringWidth(counter)) + " asks" + counter
	border := paint.Faint
	if p.focused {
		border = c.Amber
	}
	return paint.Box(border, title, body, hints(width-6, p.keyHints()...), width), cursor
}

func (p *cardPanel) keyHints() []string {
	switch {
	case !p.focused:
		return []string{"tab", "to answer"}
	case p.card.TakesText:
		return []string{"enter", "answer", "tab", "later"}
	case p.givingReason:
		return []string{"enter", "send", "esc", "back"}
	case p.letter != nil:
		return []string{"enter", "confirms", "esc", "back"}
	case p.pages.atChat():
		return []string{"tab", "later", "a letter, then enter", "answers", "esc", "stops the turn"}
	}
	return []string{"tab", "later", "a letter, then enter", "answers"}
}

// drawAnswers draws the answers that the card takes. They are faint until the card has the keys.
func (p *cardPanel) drawAnswers(c canvas) []string {
	keyStyle, textStyle := paint.Faint, paint.Faint
	if p.focused {
		keyStyle, textStyle = c.Amber+";"+paint.Bold, ""
	}
	if p.card.TakesText {
		return p.drawOptions(c, keyStyle, textStyle)
	} else if p.givingReason {
		return nil
	}
	answer := func(key, label string) string {
		switch {
		case p.letter == nil:
			return keyStyle.Of(key) + " " + textStyle.Of(label)
		case p.letter.String() == key:
			return keyStyle.Of("▸ " + label)
		}
		return paint.Faint.Of(key + " " + label)
	}
	lines := []string{answer("y", "yes") + "   " + answer("n", "no")}
	if p.card.TakesReason {
		lines[0] += "   " + answer("r", "no, with a reason")
	}
	if len(p.card.Rules) > 0 {
		always := answer("a", "yes, and for this session allow "+paint.Bold.Of(paint.Text(strings.Join(p.card.Rules, ", "))))
		lines = append(lines, paint.Wrap(paint.Cut(always, 3*c.width), c.width)...)
	}
	return lines
}

func (p *cardPanel) drawOptions(c canvas, keyStyle, textStyle paint.Style) (lines []string) {
	options, visible := p.card.Options, max(c.height/4, 3)
	first := max(p.option+1-visible, 0)
	for i, option := range options[first:min(first+visible, len(options))] {
		pointer := "  "
		if p.focused && first+i == p.option && p.field.Value() == "" {
			pointer = keyStyle.Of("▸ ")
		}
		wrapped := paint.Wrap(textStyle.Of(paint.Line(option)), c.width-6)
		lines = append(lines, paint.Hang(pointer+keyStyle.Of(fmt.Sprint(first+i+1, "."))+" ", wrapped[:min(len(wrapped), 3)])...)
	}
	if more := len(options) - first - visible; more > 0 {
		lines = append(lines, paint.Faint.Of(fmt.Sprintf("  ↓ %d more", more)))
	}
	return lines
}
