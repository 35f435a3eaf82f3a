package tui

import (
	"strings"

	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view/command"
)

// A confirmation asks at the foot of a page whether to run a command.
type confirmation struct {
	command.Confirm
	yesSelected bool
	// closesPage is set if the page is only there to ask, so that any answer closes it.
	closesPage bool
}

func (q *confirmation) draw(c canvas) []string {
	if q == nil {
		return nil
	}
	selected, label := (c.Amber + ";" + paint.Bold).Of, strings.ToLower(q.Label)
	choices := selected("▸ no") + "     " + label
	if q.yesSelected {
		choices = "  no   " + selected("▸ "+label)
	}
	body := paint.Wrap(paint.Line(q.Question), c.textWidth()-4)
	return paint.Box(c.Amber, "", append(body, choices), "", c.textWidth())
}

// key reports whether a key answers the question, and whether the answer is yes. Only
// an arrow followed by Enter is a yes, because typed text never contains that.
func (q *confirmation) key(key string) (answered, yes bool) {
	if key == "left" || key == "right" {
		q.yesSelected = key == "right"
		return false, false
	}
	return true, key == "enter" && q.yesSelected
}
