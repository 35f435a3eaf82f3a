package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
)

// View implements [tea.Model]. The page gets the lines that the footer leaves.
func (a *app) View() tea.View {
	v := tea.View{AltScreen: true, ReportFocus: true, MouseMode: tea.MouseModeCellMotion}
	c := a.canvas
	if c.width == 0 {
		return v
	}
	c.width, c.now, c.busy = max(c.width, minWidth), time.Now(), a.jobs.running != nil

	page := a.pages.top()
	footer, cursor := a.drawFooter(c)
	room, keyHints := c.height-len(footer), page.keyHints()
	lines := page.draw(c, max(room, 0))
	if !slices.Equal(keyHints, page.keyHints()) { // they depend on where the page has scrolled to
		footer, cursor = a.drawFooter(c)
	}
	lines = slices.Concat(lines[:min(len(lines), max(room, 0))], make([]string, max(room-len(lines), 0)), footer[max(-room, 0):])
	for i := range lines {
		lines[i] = paint.Cut(lines[i], a.canvas.width)
	}
	if v.Content = strings.Join(lines, "\n"); cursor != nil {
		cursor.Y += room
		v.Cursor = cursor
	}
	return v
}

// drawFooter draws everything below the page, and returns the cursor's place within those lines.
func (a *app) drawFooter(c canvas) (lines []string, cursor *tea.Cursor) {
	add := func(part []string, at *tea.Cursor) {
		if at != nil {
			cursor, at.Y = at, at.Y+len(lines)
		}
		lines = append(lines, part...)
	}
	add(withMargin(a.drawProgress(c)), nil)
	if len(a.menu.matches) == 0 {
		add(a.offer.draw(c), nil)
	}
	if a.cards.card != nil {
		add(a.cards.draw(c))
	}
	switch keyHints := a.pages.top().keyHints(); {
	case a.cards.hidesInput():
	case a.pages.typing():
		add(withMargin(a.menu.draw(c)), nil)
		add(a.composer.draw(c, a.placeholder(), keyHints))
	default:
		add([]string{paint.Faint.Of(strings.Repeat("─", c.width)), " " + hints(c.width-2, keyHints...)}, nil)
	}
	return append(lines, " "+drawStatusBar(c, a.sessions)), cursor
}

func (a *app) placeholder() string {
	switch {
	case a.pages.top().(*conversation).ended():
		return "A command, or esc to go back"
	case a.composer.to != event.Lead:
		return "Message " + paint.Line(a.composer.to)
	case a.jobs.running != nil:
		return "Queue a message"
	case a.sessions.current.State.Root == nil:
		return "Describe a job"
	}
	return "Reply, or give another job"
}

// queuedMessages returns the messages that a page's agent has not read. For the chat, it adds the queued jobs.
func (a *app) queuedMessages(p *conversation) []string {
	if p.isChat() {
		return append(p.transcript.unreadMessages(), a.jobs.queuedTexts()...)
	}
	return p.transcript.unreadMessages()
}

// drawProgress draws the running job, the queued messages and the flash.
func (a *app) drawProgress(c canvas) (lines []string) {
	width := c.width - 2
	if p, ok := a.pages.top().(*conversation); ok {
		lines = append(lines, "")
		if j := a.jobs.running; j != nil && p.isChat() && a.cards.card == nil {
			line := c.sign(view.Running) + " " + j.progress + paint.Faint.Of(" · "+formatDuration(c.now.Sub(j.began))+"   ")
			lines = append(lines, line+hints(width-ansi.StringWidth(line), "esc", "stops"))
		}
		if p.ended() && a.flash.Text == "" {
			lines = append(lines, paint.Wrap(paint.Faint.Of(paint.Line(view.CannotMessage(p.subject()))), width)...)
		}
		queued := a.queuedMessages(p)
		for i, text := range queued {
			if i == 2 && len(queued) > 3 {
				lines = append(lines, paint.Faint.Of(fmt.Sprintf("↳ and %d more", len(queued)-i)))
				break
			}
			lines = append(lines, paint.Faint.Of("↳ queued: ")+paint.Line(text))
		}
	}
	if a.flash.Text != "" {
		wrapped := paint.Wrap(c.phrase(a.flash.Span), width)
		lines = append(lines, wrapped[:min(len(wrapped), 6)]...)
	}
	return lines
}

// drawStatusBar draws the last line. It leaves out the least important parts until the rest fit.
func drawStatusBar(c canvas, ss *sessions) string {
	s, setup := ss.current, ss.setup
	var asking, running, context string
	if n := len(s.cards); n > 0 {
		asking = c.Amber.Of(paint.Bold.Of(fmt.Sprintf("%s %d waiting on you", view.Asking.Sign(), n)))
	}
	if n := s.runningChildren(); c.busy && n > 0 {
		style := c.Accent
		if asking != "" {
			style = c.Amber
		}
		running = style.Of(fmt.Sprint(n, " running"))
	}
	if lead := s.State.Agent(event.Lead); lead != nil && lead.ContextTokens > 0 && setup.Window > 0 {
		style, percent := paint.Faint, (100*lead.ContextTokens+setup.Window-1)/setup.Window
		if percent >= 80 {
			style = c.Amber
		}
		context = style.Of(fmt.Sprint(percent, "% context"))
	}
	spend, model, mode := paint.Faint.Of(formatPrice(s.State.Spend)), paint.Line(setup.Model), ""
	switch setup.Mode {
	case "":
	case "auto":
		mode = c.Amber.Of("auto mode")
	case "plan":
		mode = c.Accent.Of("plan mode")
	default:
		mode = paint.Faint.Of(string(setup.Mode) + " mode")
	}
	if ss.setupErr != nil {
		model = c.Amber.Of("no model")
	}
	for _, leastImportant := range []*string{&context, &model, &spend, &running, &asking} {
		if ansi.StringWidth(join(model, mode, asking, running, context, spend)) <= c.width-2 {
			break
		}
		*leastImportant = ""
	}
	return paint.Spread(join(model, mode), join(asking, running, context, spend), c.width-2)
}
