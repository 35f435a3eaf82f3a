package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/cadre/cadre/event"
)

// bounce is how long after Esc has closed something that another does not stop the turn.
const bounce = 700 * time.Millisecond

// press offers a key to all that may want it, from the nearest.
func (a *app) press(msg tea.KeyPressMsg) {
	key, shown := msg.String(), a.flash.text
	a.flash = flash{}
	_, inTree := a.page().(*treePage)
	// twice reports whether the key was pressed just before too, and else asks for that.
	twice := func(effect string) bool {
		text := "Press " + key + " again to " + effect
		if shown != text {
			a.flash = flash{text, a.canvas.Amber}
		}
		return shown == text
	}
	switch {
	case key == "ctrl+z":
		a.do(tea.Suspend)
	case a.pressOnCard(msg):
	case a.typing() && a.pressOnMenu(key):
	case key == "ctrl+c" && a.drafting():
		a.composer.take()
	case key == "ctrl+c" && a.job != nil && !a.job.stopping:
		a.stopJob()
	case key == "ctrl+c", key == "ctrl+d" && a.composer.Value() == "":
		if key == "ctrl+d" && a.job == nil || twice("quit") {
			a.do(tea.Quit)
		}
	case key == "ctrl+t":
		a.toggleTree()
	case key == "ctrl+o":
		a.canvas.unfolded = !a.canvas.unfolded
	case key == "ctrl+l":
		a.do(tea.ClearScreen)
	case key == "ctrl+x", key == "x" && inTree:
		if agent := a.page().subject(); agent != nil && agent.Status.Live() && twice("stop "+agent.Name) {
			a.send(event.Command{Action: event.Stop, Agent: agent.Name}, "", "")
		}
	case key == "d" && inTree && a.page().subject() != nil:
		a.showDiff(a.page().subject().Name)
	case a.page().key(key):
	case key == "esc":
		a.escape()
	case key == "/" && !a.typing():
		a.home()
		a.edit(msg)
	case a.typing():
		a.edit(msg)
	}
	a.suggest()
}

func (a *app) escape() {
	switch {
	case len(a.pages) > 1:
		a.back()
		a.closedAt = time.Now()
	case a.job != nil && time.Since(a.closedAt) > bounce:
		a.stopJob()
	case a.job == nil && len(a.chat().waiting()) > 0: // a job that failed or was quit has left them
		a.takeBack()
	}
}

func (a *app) paste(text string) {
	a.desk.typedAt = time.Now()
	a.spill()
	if a.desk.writing() {
		a.desk.field, _ = a.desk.field.Update(tea.PasteMsg{Content: a.composer.label(text)})
		return
	}
	if !a.typing() {
		a.home()
	}
	a.desk.leave()
	a.composer.paste(text)
	a.suggest()
}
