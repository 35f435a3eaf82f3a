package tui

import (
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
	"github.com/cadre/cadre/internal/view/command"
)

// An offerPanel shows the card for a plan or for a limit above the input box. It takes keys only
// after Tab, so typing always goes to the input box.
type offerPanel struct {
	sessions *sessions
	jobs     *jobQueue
	pages    *pageStack
	commands *commandRunner

	offer *command.Offer // nil if there is none to show
	// session and seq identify the state that offer was computed from.
	session *session
	seq     int64
	focused bool
	cursor  int
}

// sync brings the offer up to date.
func (p *offerPanel) sync() {
	s := p.sessions.current
	switch {
	case p.jobs.running != nil || len(p.jobs.queued) > 0 || !p.pages.atChat():
		p.offer, p.session, p.focused = nil, nil, false
	case s != p.session || s.State.Seq != p.seq:
		p.offer = command.OfferOf(s.State, p.sessions.modeCycle())
		p.session, p.seq, p.focused, p.cursor = s, s.State.Seq, false, 0
	}
}

// press handles a key, and reports whether it was for the card.
func (p *offerPanel) press(key string) bool {
	if p.offer == nil || len(p.offer.Actions) == 0 {
		return false
	}
	switch n := len(p.offer.Actions); {
	case !p.focused:
		p.focused = key == "tab" && p.pages.chat().selected == nil
		return p.focused
	case key == "up":
		p.cursor = (p.cursor + n - 1) % n
	case key == "down":
		p.cursor = (p.cursor + 1) % n
	case key == "enter":
		line := p.offer.Actions[p.cursor].Value
		if err := p.commands.dispatch(event.Lead, line, line); err != nil {
			p.commands.flash.showError(err)
		}
	default: // Another Tab goes on to the calls in the chat.
		p.focused = false
		return key == "esc"
	}
	return true
}

func (p *offerPanel) draw(c canvas) []string {
	if p.offer == nil {
		return nil
	}
	width, border, keyHints := c.textWidth(), paint.Faint, []string{"tab", "to answer"}
	if p.focused {
		border, keyHints = c.Amber, []string{"↑↓", "move", "enter", "confirms", "esc", "back"}
	}
	body := paint.Wrap(paint.Bold.Of(paint.Line(p.offer.Text)), width-4)
	for i, action := range p.offer.Actions {
		label := "  " + action.Label
		if p.focused && i == p.cursor {
			label = c.Amber.Of(paint.Bold.Of("▸ " + action.Label))
		}
		body = append(body, paint.Cut(label+"  "+paint.Faint.Of(action.Value), width-4))
	}
	body = append(body, paint.Wrap(paint.Faint.Of(p.offer.Hint), width-4)...)
	return paint.Box(border, c.sign(view.Asking)+" "+p.offer.Title, body, hints(width-6, keyHints...), width)
}
