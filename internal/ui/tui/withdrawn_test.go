package tui

import (
	"testing"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm/llmtest"
)

// stopFirstAsker stops the agent of the card on the screen, as another terminal would, and lets the pause before the next card pass.
func (r rig) stopFirstAsker() {
	r.Helper()
	if err := r.sessions.current.core.Send(event.Command{Action: event.Stop, Agent: r.cards.card.Agent}); err != nil {
		r.Fatal(err)
	}
	r.sees("1 stopped")
	r.Update(update(func() { r.cards.shownAt, r.cards.typedAt, r.cards.timerSet = time.Time{}, time.Time{}, false }))
}

func twoWriters(t *testing.T) rig {
	r := newRig(t, llmtest.Script{"job": {llmtest.Tasks("a", "b")}, "a": writes("a"), "b": writes("b")})
	r.types("job\r")
	r.sees("2 waiting on you")
	return r
}

func TestKeysForAWithdrawnCardDoNotAnswerTheNext(t *testing.T) {
	r := twoWriters(t)
	r.types("\t")
	r.stopFirstAsker()
	if r.types("y\r"); len(r.sessions.current.cards) != 1 {
		t.Errorf("the next card was answered:\n%s", r.screen())
	}
}

func TestWhatWasTypedOnAWithdrawnCardIsKept(t *testing.T) {
	for _, thenKeys := range []string{"", "\t"} { // Tab leaves the card
		r := twoWriters(t)
		r.types("\tr\ruse the other file" + thenKeys)
		r.stopFirstAsker()
		r.sees("❯ use the other file")
	}
}

func TestADenialThatCameTooLateSaysSo(t *testing.T) {
	r := twoWriters(t)
	r.types("\tr\ruse the other file")
	if err := r.sessions.current.core.Send(r.cards.card.Reply(event.Answer{Yes: true})); err != nil {
		r.Fatal(err)
	}
	r.types("\r")
	r.sees("did not count: it had already been allowed")
	r.sees("❯ use the other file")
}
