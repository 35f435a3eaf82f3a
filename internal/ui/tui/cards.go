package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

// A card gets the keys only when the user has had time to see it and has stopped
// typing. Even then a letter only selects an answer, because it may start a word.
const (
	cardSeenTime    = 300 * time.Millisecond
	typingPauseTime = time.Second
)

// A cardPanel shows the session's oldest card, and decides which keys answer it.
type cardPanel struct {
	loop     *loop
	sessions *sessions
	pages    *pageStack
	composer *composer
	flash    *flash
	// field takes an answer in text, or the reason for a no.
	field textarea.Model

	shownCard
	typedAt      time.Time // when the latest key came that was not for a card
	justAnswered bool      // the previous card was answered, and no other key has come since
	timerSet     bool      // sync will be called again when the card may get the keys
}

// A shownCard is the state of the card on the screen.
type shownCard struct {
	card    *view.Card // nil if no card is shown
	shownAt time.Time
	blocks  []block // the card's content, once it has been laid out

	focused      bool // keys go to the card
	postponed    bool // the user has turned to something else, and comes back with Tab
	givingReason bool
	option       int              // the option under the cursor
	letter       *tea.KeyPressMsg // the key that has selected an answer, which Enter confirms
}

// editing reports whether keys go to the card's field.
func (p *cardPanel) editing() bool { return p.focused && (p.givingReason || p.card.TakesText) }

func (p *cardPanel) postpone() { p.focused, p.postponed = false, p.postponed || p.focused }

func (p *cardPanel) focus() {
	p.focused, p.postponed, p.justAnswered, p.field.Placeholder = true, false, false, "Your answer"
	if len(p.card.Options) > 0 {
		p.field.Placeholder = "Or in your own words"
	}
}

// onOwnPage reports whether the top page shows the whole of the card.
func (p *cardPanel) onOwnPage() bool {
	top, ok := p.pages.top().(*pager)
	return ok && top.card == p.card
}

// sync shows the session's oldest card, and gives it the keys once that is safe.
func (p *cardPanel) sync() {
	if first := p.sessions.current.cards.First(); first != p.card {
		p.replace(first)
	}
	// The user may only have paused in a draft. And a card with a field would take the keys of any page but the chat.
	inChat := p.pages.typing() && p.pages.atChat()
	if p.card == nil || p.focused || p.postponed || p.timerSet || p.pages.drafting() || p.card.TakesText && !inChat {
		return
	}
	if wait := max(cardSeenTime-time.Since(p.shownAt), typingPauseTime-time.Since(p.typedAt)); wait > 0 {
		p.timerSet = true
		p.loop.after(wait, func() { p.timerSet = false })
	} else {
		p.focus()
	}
}

// replace shows another card, or none if next is nil.
func (p *cardPanel) replace(next *view.Card) {
	if p.card == nil {
		p.loop.ringBell()
	} else if p.onOwnPage() {
		p.pages.pop()
	}
	// If a card goes away unanswered while it has the keys, the keys that were meant for it must not answer the next one.
	withdrawn := p.focused && !p.justAnswered
	if withdrawn {
		p.typedAt = time.Now()
	}
	if typed := p.takeTyped(); typed != "" && p.card != nil {
		p.composer.restore(p.composer.to, typed)
		p.flash.inform(p.card.Agent + " no longer waits for that answer, so it is in the input")
	}
	p.justAnswered = p.justAnswered && next != nil
	p.shownCard = shownCard{card: next, shownAt: time.Now(), postponed: withdrawn}
}

// takeTyped empties the field, and returns what was in it.
func (p *cardPanel) takeTyped() string {
	defer p.field.Reset()
	return strings.TrimSpace(p.field.Value())
}

// press handles a key, and reports whether it was for the card. Tab is left to the completion menu if that is open.
func (p *cardPanel) press(msg tea.KeyPressMsg, menuOpen bool) bool {
	switch key := msg.String(); {
	case p.card == nil:
	case p.letter != nil && p.pressAfterLetter(msg):
		return true
	case key == "ctrl+r":
		if !p.onOwnPage() {
			p.pages.show(strings.Join(p.card.Path, " › ")+" asks", p.content()...).card = p.card
		}
		return true
	case key == "tab" && p.focused:
		p.postpone()
		return true
	case key == "tab" && !menuOpen:
		p.focus()
		return true
	case p.justAnswered && slices.Contains([]string{"y", "a", "n", "enter"}, key):
		p.shownAt = time.Now() // so that a key that is held down answers only one card
		return true
	case p.editing() && p.pressInField(msg), p.focused && !p.editing() && p.pressLetter(msg):
		return true
	case p.focused && msg.Text != "":
		p.focused = false
	}
	p.typedAt, p.justAnswered = time.Now(), false
	return false
}

// pressLetter selects an answer, and reports whether the key stands for one.
func (p *cardPanel) pressLetter(msg tea.KeyPressMsg) bool {
	if key := msg.String(); key == "y" || key == "n" || key == "a" && len(p.card.Rules) > 0 || key == "r" && p.card.TakesReason {
		p.letter = &msg
	}
	return p.letter != nil
}

// pressAfterLetter handles the key that follows a selected answer, and reports whether it was for the card.
func (p *cardPanel) pressAfterLetter(msg tea.KeyPressMsg) bool {
	key, letter := msg.String(), p.letter.String()
	switch {
	case msg.Text != "":
		p.moveLetterToInput()
		return false
	case key == "enter" && letter == "r":
		p.givingReason, p.field.Placeholder = true, "Why not, or what to do instead"
	case key == "enter":
		p.answer(event.Answer{Yes: letter != "n", Always: letter == "a"})
	}
	p.letter = nil
	return key == "enter" || key == "esc" || key == "backspace"
}

// moveLetterToInput is for a letter that has turned out to be the start of a message.
func (p *cardPanel) moveLetterToInput() {
	if p.letter != nil {
		p.pages.focusInput()
		p.composer.press(*p.letter)
		p.letter, p.focused = nil, false
	}
}

func (p *cardPanel) pressInField(msg tea.KeyPressMsg) bool {
	text, options := strings.TrimSpace(p.field.Value()), p.card.Options
	switch key := msg.String(); {
	case key == "esc" && p.givingReason:
		p.givingReason = false
	case slices.Contains([]string{"esc", "ctrl+c", "ctrl+t", "ctrl+o", "pgup", "pgdown"}, key):
		if key == "ctrl+t" {
			p.postpone()
		}
		return false
	case key == "up" && text == "" && len(options) > 0:
		p.option = (p.option + len(options) - 1) % len(options)
	case key == "down" && text == "" && len(options) > 0:
		p.option = (p.option + 1) % len(options)
	case key != "enter":
		p.field, _ = p.field.Update(msg)
	case text == "" && len(options) > 0:
		p.answer(event.Answer{Text: options[p.option]})
	case text != "" || p.givingReason:
		if text, err := p.composer.expand(p.card.ResolveOption(text), p.sessions.current.core); err != nil {
			p.flash.showError(err)
		} else {
			p.answer(event.Answer{Text: text})
		}
	}
	return true
}

// paste handles pasted text, and reports whether it was for the card.
func (p *cardPanel) paste(text string) bool {
	p.typedAt = time.Now()
	if p.moveLetterToInput(); !p.editing() {
		p.postpone()
		return false
	}
	p.field, _ = p.field.Update(tea.PasteMsg{Content: p.composer.label(text)})
	return true
}

// answer sends an answer to the card. If the answer does not count, what was typed goes to the input box.
func (p *cardPanel) answer(answer event.Answer) {
	s, card, typed := p.sessions.current, p.card, p.takeTyped()
	s.cards.Remove(card.Agent)
	p.letter, p.justAnswered = nil, true
	p.loop.background(func() update {
		err := s.core.Send(card.Reply(answer))
		if err == nil {
			return func() {}
		}
		events, _ := s.core.AgentEvents(card.Agent) // without them, err has to explain
		why := cmp.Or(view.WhyTooLate(events, card.Seq), err.Error())
		return func() {
			if typed != "" {
				p.composer.restore(p.composer.to, typed)
			}
			p.flash.showError(fmt.Errorf("your answer to %s did not count: %s", card.Agent, why))
		}
	})
}
