package tui

import (
	"maps"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
)

// A page fills the window above the input.
type page interface {
	draw(c canvas, height int) []string
	key(key string) (used bool)
	keys() []string // for hints
	scroll(lines int)
	click(x, y int)
	// subject returns the agent that a command with no name is meant for, or nil.
	subject() *event.Agent
}

func (a *app) page() page { return a.pages[len(a.pages)-1] }

func (a *app) chat() *conversation { return a.pages[0].(*conversation) }

// typing reports whether keys go to the input.
func (a *app) typing() bool {
	p, ok := a.page().(*conversation)
	return ok && p.listens()
}

func (a *app) push(p page) {
	a.pages = append(a.pages, p)
	a.turned()
}

func (a *app) back() {
	a.pages = a.pages[:len(a.pages)-1]
	a.turned()
}

// home returns to the end of the chat.
func (a *app) home() {
	a.pages = a.pages[:1]
	a.chat().picked, a.chat().follow = nil, true
	a.turned()
}

// turned gives the input to the page that is now on top, and lets go of transcripts that none shows.
func (a *app) turned() {
	if p, ok := a.page().(*conversation); ok {
		a.composer.address(p.log.agent)
	}
	maps.DeleteFunc(a.session.logs, func(_ string, l *log) bool {
		return !slices.ContainsFunc(a.pages, func(p page) bool {
			switch p := p.(type) {
			case *conversation:
				return p.log == l
			case *treePage:
				return p.preview != nil && p.preview.log == l
			}
			return false
		})
	})
}

// heading draws the top of a page, and a rule under it.
func heading(c canvas, left, right string, more ...string) []string {
	lines := margin(append([]string{paint.Spread(left, right, c.width-2)}, more...))
	return append(lines, paint.Faint.Of(strings.Repeat("─", c.width)))
}

// A pager is a page to read.
type pager struct {
	scroller
	app    *app
	title  string
	blocks []block
	branch *event.Agent // whose diff it shows, if anyone's
	card   *card        // whose content it shows, if any

	asking, agreed bool // whether to merge it
}

func (a *app) show(title string, blocks ...block) *pager {
	p := &pager{app: a, title: title, blocks: blocks}
	a.push(p)
	return p
}

func (p *pager) draw(c canvas, height int) []string {
	inner := c
	inner.width -= 2
	question := p.question(inner)
	body := p.scroller.draw(p.blocks, inner, max(height-2-len(question), 0))
	more := ""
	if !p.follow {
		more = paint.Faint.Of("↓ more")
	}
	return append(heading(c, paint.Bold.Of(paint.Line(p.title)), more), margin(append(body, question...))...)
}

func (p *pager) question(c canvas) []string {
	if !p.asking {
		return nil
	}
	width, pointed := min(c.width, measure), (c.Amber + ";" + paint.Bold).Of
	choices := pointed("▸ no") + "     merge"
	if p.agreed {
		choices = "  no   " + pointed("▸ merge")
	}
	body := paint.Wrap("Merge the changes by "+paint.Bold.Of(paint.Line(p.branch.Name))+" into your files?", width-4)
	return paint.Box(c.Amber, "", append(body, choices), "", width)
}

// answer takes an arrow and then Enter as a yes, which running text cannot give.
func (p *pager) answer(key string) {
	if key == "left" || key == "right" {
		p.agreed = key == "right"
		return
	}
	if key == "enter" && p.agreed {
		p.app.merge(p.branch.Name)
	}
	p.asking, p.agreed = false, false
}

func (p *pager) mergeable() bool { return p.branch != nil && p.branch.Unmerged() }

func (p *pager) key(key string) bool {
	if p.asking {
		p.answer(key)
		return true
	}
	switch key {
	case "up", "k":
		p.scroll(-1)
	case "down", "j":
		p.scroll(1)
	case "space":
		p.scroller.key("pgdown")
	case "q", "left":
		p.app.back()
	case "m":
		p.asking = p.mergeable()
	default:
		return p.scroller.key(key)
	}
	return true
}

func (p *pager) keys() []string {
	if p.asking {
		return []string{"←→", "choose", "enter", "confirm", "esc", "back"}
	}
	if p.mergeable() {
		return []string{"esc", "back", "m", "merge", "↑↓", "scroll"}
	}
	return []string{"esc", "back", "↑↓", "scroll"}
}

func (*pager) click(int, int) {}

func (*pager) subject() *event.Agent { return nil }
