package tui

import (
	"context"
	"image/color"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
)

// An app is Bubble Tea's model. It routes each message to a component, and
// assembles what the components draw into a frame.
type app struct {
	loop     *loop
	sessions *sessions      // opens and closes sessions
	jobs     *jobQueue      // runs jobs one after another
	pages    *pageStack     // the chat, and the pages that cover it
	composer *composer      // the input box
	menu     *menu          // completion for the input box
	cards    *cardPanel     // approvals and questions
	offer    *offerPanel    // the card for a plan or a limit
	commands *commandRunner // acts on what the user submits
	flash    *flash

	canvas     canvas
	background color.Color
	trueColor  bool
	animating  bool      // a frame of the spinner is scheduled
	closedAt   time.Time // when Esc last closed something
}

func newApp(ctx context.Context, c Config) *app {
	a := &app{loop: newLoop(ctx), flash: new(flash)}
	a.sessions = &sessions{config: c, loop: a.loop}
	a.composer = newComposer(a.loop, c.Options)
	a.pages = &pageStack{sessions: a.sessions, composer: a.composer, flash: a.flash}
	a.jobs = &jobQueue{loop: a.loop, sessions: a.sessions, composer: a.composer}
	a.menu = &menu{loop: a.loop, sessions: a.sessions, composer: a.composer, flash: a.flash}
	a.commands = &commandRunner{loop: a.loop, sessions: a.sessions, jobs: a.jobs, pages: a.pages, composer: a.composer, flash: a.flash}
	a.cards = &cardPanel{loop: a.loop, sessions: a.sessions, pages: a.pages, composer: a.composer, flash: a.flash, field: newField()}
	a.offer = &offerPanel{sessions: a.sessions, jobs: a.jobs, pages: a.pages, commands: a.commands}
	a.pages.runCommand = a.commands.runNamed
	a.canvas.Theme = paint.NewTheme(nil, false)
	return a
}

// Init implements [tea.Model].
func (a *app) Init() tea.Cmd { return tea.RequestBackgroundColor }

// Update implements [tea.Model].
func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	a.handle(msg)
	a.jobs.advance()
	a.cards.sync()
	a.pages.refreshAttempts()
	a.offer.sync()
	a.animate()
	return a, a.loop.takeCmds()
}

func (a *app) handle(msg tea.Msg) {
	switch msg := msg.(type) {
	case update:
		msg()
	case []update:
		for _, u := range msg {
			u()
		}
	case tea.KeyPressMsg:
		a.press(msg)
	case tea.PasteMsg:
		a.paste(msg.Content)
	case tea.MouseWheelMsg:
		a.pages.top().scroll(map[tea.MouseButton]int{tea.MouseWheelUp: -3, tea.MouseWheelDown: 3}[msg.Button])
	case tea.MouseClickMsg:
		if msg.Button == tea.MouseLeft {
			a.pages.top().click(msg.X, msg.Y)
		}
	case tea.WindowSizeMsg:
		a.canvas.width, a.canvas.height = msg.Width, msg.Height
		width := max(msg.Width, minWidth)
		a.composer.field.SetWidth(width - 4)
		a.cards.field.SetWidth(min(width, maxTextWidth) - 4)
	case tea.FocusMsg, tea.BlurMsg:
		a.jobs.ringWhenIdle = msg == tea.BlurMsg{}
		if msg == (tea.FocusMsg{}) { // the user may have merged or undone something elsewhere
			a.sessions.refreshBranches()
		}
	case tea.BackgroundColorMsg:
		a.background = msg.Color
		a.canvas.Theme = paint.NewTheme(a.background, a.trueColor)
	case tea.ColorProfileMsg:
		a.trueColor = msg.Profile == colorprofile.TrueColor
		a.canvas.Theme = paint.NewTheme(a.background, a.trueColor)
	}
}

// animate schedules the spinner's next frame, but only while a spinner is shown.
func (a *app) animate() {
	s := a.sessions.current
	if a.animating || a.jobs.running == nil || len(s.cards) > 0 && s.runningChildren() == 0 {
		return
	}
	a.animating = true
	a.loop.after(spinTime, func() { a.animating = false })
}

// A flash is a short message above the input box. The next key clears it.
type flash struct{ view.Span }

func (f *flash) inform(text string) { f.Span = view.Span{Text: text, Tone: view.Quiet} }

func (f *flash) showError(err error) { f.Span = view.Span{Text: err.Error(), Tone: view.Bad} }

// doubleEscTime is how long after Esc has closed something that another Esc does not stop the job.
const doubleEscTime = 700 * time.Millisecond

// press offers a key to the card, the menu, the offer, the global keys, the page and the input box, in that order.
func (a *app) press(msg tea.KeyPressMsg) {
	key, previousFlash := msg.String(), a.flash.Text
	*a.flash = flash{}
	if key == "ctrl+z" {
		a.loop.do(tea.Suspend)
		return
	}
	if editor := a.pages.openEditor(); editor != nil {
		editor.update(msg)
		return
	}
	typing := a.pages.typing()
	used := a.cards.press(msg, typing && len(a.menu.matches) > 0)
	if !used && typing {
		var submit bool
		if used, submit = a.menu.press(key); submit {
			a.commands.submit()
		}
	}
	switch {
	case used || a.offer.press(key) || a.pressGlobal(key, previousFlash) || a.pages.top().key(key):
		if key == "esc" {
			a.closedAt = time.Now()
		}
	case key == "esc":
		a.escape()
	case key == "/" || a.pages.typing():
		a.pages.focusInput()
		a.edit(msg)
	}
	a.menu.refresh(a.pages.typing())
}

// pressGlobal handles the keys that work on every page, and reports whether key is one.
func (a *app) pressGlobal(key, previousFlash string) bool {
	// confirmed reports whether the previous key was the same one. If not, it asks for the key again.
	confirmed := func(effect string) bool {
		text := "Press " + key + " again to " + effect
		if previousFlash != text {
			a.flash.Span = view.Span{Text: text, Tone: view.Warn}
		}
		return previousFlash == text
	}
	_, inTree := a.pages.top().(*treePage)
	switch job := a.jobs.running; {
	case key == "ctrl+c" && a.pages.drafting():
		a.composer.take()
	case key == "ctrl+c" && job != nil && !job.stopping:
		a.jobs.stop()
	case key == "ctrl+c", key == "ctrl+d" && a.composer.text() == "":
		if key == "ctrl+d" && job == nil || confirmed("quit") {
			a.loop.do(tea.Quit)
		}
	case key == "alt+m", key == "shift+tab" && a.pages.atChat() && a.pages.chat().selected == nil:
		a.commands.cycleMode()
	case key == "ctrl+t":
		a.pages.toggleTree()
	case key == "ctrl+o":
		a.canvas.expanded = !a.canvas.expanded
	case key == "ctrl+l":
		a.loop.do(tea.ClearScreen)
	case key == "ctrl+x", key == "x" && inTree:
		if agent := a.pages.top().subject(); agent != nil && agent.Status.Live() && confirmed("stop "+agent.Name) {
			a.commands.send(event.Command{Action: event.Stop, Agent: agent.Name})
		}
	default:
		return false
	}
	return true
}

func (a *app) escape() {
	switch {
	case !a.pages.atChat():
		a.pages.pop()
		a.closedAt = time.Now()
	case a.jobs.running != nil && time.Since(a.closedAt) > doubleEscTime:
		a.jobs.stop()
	case a.jobs.running == nil && len(a.queuedMessages(a.pages.chat())) > 0: // left by a job that failed or was quit
		a.jobs.withdrawUnread()
	}
}

func (a *app) edit(msg tea.KeyPressMsg) {
	if submitted := a.composer.press(msg); submitted {
		a.commands.submit()
	}
}

func (a *app) paste(text string) {
	if editor := a.pages.openEditor(); editor != nil {
		editor.update(tea.PasteMsg{Content: text})
	} else if !a.cards.paste(text) {
		a.pages.focusInput()
		a.composer.paste(text)
		a.menu.refresh(true)
	}
}
