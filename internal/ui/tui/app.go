package tui

import (
	"context"
	"image/color"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
)

// An app is the whole UI, and Bubble Tea's model.
type app struct {
	Config
	ctx     context.Context
	cancel  context.CancelFunc
	inbox   inbox
	workers sync.WaitGroup
	opened  sync.Map // the sessions that are open, as keys

	session *session
	setting setting
	job     *job // nil while idle
	queue   []*order

	pages    []page // the chat, and those over it
	composer composer
	menu     menu
	desk     desk

	canvas     canvas
	background color.Color
	trueColor  bool
	blurred    bool
	flash      flash
	closedAt   time.Time // when Esc last closed something
	ticking    bool
	cmds       []tea.Cmd
}

func newApp(ctx context.Context, c Config) *app {
	a := &app{Config: c, composer: newComposer(), desk: desk{field: newField()}}
	a.ctx, a.cancel = context.WithCancel(ctx)
	a.inbox.filled = make(chan struct{}, 1)
	a.canvas.Theme, a.canvas.setting = paint.NewTheme(nil, false), &a.setting
	a.setting.banner = c.Banner
	return a
}

// Init implements [tea.Model].
func (a *app) Init() tea.Cmd { return tea.RequestBackgroundColor }

// Update implements [tea.Model].
func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	a.handle(msg)
	a.advance()
	a.deal()
	a.animate()
	cmd := tea.Batch(a.cmds...)
	a.cmds = nil
	return a, cmd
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
		a.page().scroll(map[tea.MouseButton]int{tea.MouseWheelUp: -3, tea.MouseWheelDown: 3}[msg.Button])
	case tea.MouseClickMsg:
		if msg.Button == tea.MouseLeft {
			a.page().click(msg.X, msg.Y)
		}
	case tea.WindowSizeMsg:
		a.canvas.width, a.canvas.height = msg.Width, msg.Height
		width := max(msg.Width, narrowest)
		a.composer.SetWidth(width - 4)
		a.desk.field.SetWidth(min(width, measure) - 4)
	case tea.FocusMsg, tea.BlurMsg:
		a.blurred = msg == tea.BlurMsg{}
	case tea.BackgroundColorMsg:
		a.background = msg.Color
		a.canvas.Theme = paint.NewTheme(a.background, a.trueColor)
	case tea.ColorProfileMsg:
		a.trueColor = msg.Profile == colorprofile.TrueColor
		a.canvas.Theme = paint.NewTheme(a.background, a.trueColor)
	}
}

func (a *app) do(cmd tea.Cmd) { a.cmds = append(a.cmds, cmd) }

func (a *app) after(d time.Duration, u update) {
	a.do(tea.Tick(d, func(time.Time) tea.Msg { return u }))
}

func (a *app) ring() { a.do(tea.Raw("\a")) }

// animate keeps frames coming, but only while something moves.
func (a *app) animate() {
	if a.ticking || a.job == nil || len(a.session.cards) > 0 && a.tally().running == 0 {
		return
	}
	a.ticking = true
	a.after(spinTime, func() { a.ticking = false })
}

func (a *app) tally() (t tally) {
	for _, agent := range a.session.state.Agents {
		if agent.Name != event.Lead {
			t.count(agent)
		}
	}
	return t
}

// A flash is a short word above the input, until the next key.
type flash struct {
	text  string
	style paint.Style
}

func (a *app) inform(text string) { a.flash = flash{text, paint.Faint} }

func (a *app) complain(text string) { a.flash = flash{text, a.canvas.Bad} }
