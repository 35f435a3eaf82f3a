package tui

import (
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
	"github.com/cadre/cadre/internal/view/command"
)

// A pager is a page of blocks to read, such as a diff.
type pager struct {
	scroller
	pages  *pageStack
	title  string
	blocks []block
	// branch is the agent whose diff the page shows, if any.
	branch *event.Agent
	// card is the card whose content the page shows, if any.
	card *view.Card
	// question is what the page asks, if anything.
	question *confirmation
}

func (p *pager) draw(c canvas, height int) []string {
	inner := c
	inner.width -= 2
	question := p.question.draw(inner)
	body := p.scroller.draw(p.blocks, inner, max(height-2-len(question), 0))
	more := ""
	if !p.follow {
		more = paint.Faint.Of("↓ more")
	}
	return append(drawHeading(c, paint.Bold.Of(paint.Line(p.title)), more), withMargin(append(body, question...))...)
}

// answer passes a key to the page's question. The page can be scrolled while it asks.
func (p *pager) answer(key string) {
	if step := map[string]int{"up": -1, "down": 1}[key]; step != 0 {
		p.scroll(step)
		return
	} else if p.scroller.key(key) {
		return
	}
	q := p.question
	answered, yes := q.key(key)
	if !answered {
		return
	}
	if p.question = nil; q.closesPage {
		p.pages.pop()
	}
	if yes {
		p.pages.runCommand(q.Command, q.Args)
	}
}

func (p *pager) askToMerge() {
	if p.mergeable() {
		question := "Merge the changes by " + p.branch.Name + " into your files?"
		p.question = &confirmation{Confirm: command.Confirm{Question: question, Label: "Merge", Command: "merge", Args: p.branch.Name}}
	}
}

func (p *pager) mergeable() bool { return p.branch != nil && p.branch.Unmerged() }

func (p *pager) key(key string) bool {
	if p.question != nil {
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
		p.pages.pop()
	case "m":
		p.askToMerge()
	case "p":
		if p.branch != nil {
			p.pages.runCommand("pr", p.branch.Name)
		}
	default:
		return p.scroller.key(key)
	}
	return true
}

func (p *pager) keyHints() []string {
	if p.question != nil {
		return []string{"←→", "choose", "enter", "confirm", "esc", "back"}
	}
	if p.mergeable() {
		return []string{"esc", "back", "m", "merge", "p", "pull request", "↑↓", "scroll"}
	}
	return []string{"esc", "back", "↑↓", "scroll"}
}

func (*pager) click(int, int) {}

func (*pager) subject() *event.Agent { return nil }
