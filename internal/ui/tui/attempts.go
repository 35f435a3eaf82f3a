package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
	"github.com/cadre/cadre/internal/view/command"
)

const (
	minAttemptWidth = 34
	// maxAttemptLines is how much of an attempt's diff its column shows.
	maxAttemptLines = 300
)

// An attemptsPage shows the attempts of a best of N in columns, as many as fit.
type attemptsPage struct {
	*pager
	*view.Comparison
	bodies []block // of each attempt: what it said, and its diff
	// selected and first are the indexes of the selected attempt and of the first that is visible.
	selected, first int
	// progress is the result of progressOf when the attempts were last read.
	progress string
	reading  bool
}

func (s *pageStack) showAttempts(title string, c *view.Comparison) {
	p := &attemptsPage{pager: &pager{pages: s, title: title}}
	p.selected = max(slices.IndexFunc(c.Attempts, func(a view.AttemptColumn) bool { return a.Winner }), 0)
	p.set(c)
	s.push(p)
}

func (p *attemptsPage) set(c *view.Comparison) {
	p.Comparison, p.bodies = c, nil
	for _, a := range c.Attempts {
		p.bodies = append(p.bodies, static(func(f format) []string { return drawAttemptBody(f, a) }))
	}
	p.blocks = []block{remarkBlock(view.Span{Text: c.Verdict, Tone: view.Quiet}), attemptColumns{p}}
}

// refreshAttempts reads the attempts of the top page again if any of them, or their flow, has started or ended since.
func (s *pageStack) refreshAttempts() {
	p, ok := s.top().(*attemptsPage)
	if !ok || p.reading {
		return
	}
	progress := progressOf(s.state().Agent(p.Flow))
	if progress == p.progress {
		return
	}
	p.progress, p.reading = progress, true
	loop, core, flow := s.sessions.loop, s.sessions.current.core, p.Flow
	loop.background(func() update {
		c, err := command.ReadAttempts(loop.ctx, core, flow)
		return func() {
			if p.reading = false; err != nil {
				s.flash.showError(err)
			} else {
				p.set(c)
			}
		}
	})
}

// progressOf returns text that changes whenever a flow or one of its steps starts or ends.
func progressOf(flow *event.Agent) string {
	if flow == nil { // its first event has not arrived yet
		return ""
	}
	var b strings.Builder
	for _, a := range append([]*event.Agent{flow}, flow.Children...) {
		fmt.Fprintln(&b, a.Status, a.ReportSeq)
	}
	return b.String()
}

type attemptColumns struct{ page *attemptsPage }

func (b attemptColumns) draw(c canvas) []string {
	p := b.page
	n := min(max((c.width+1)/(minAttemptWidth+1), 1), len(p.Attempts))
	if n == 0 {
		return nil
	}
	p.first = min(max(p.first, p.selected-n+1), p.selected, len(p.Attempts)-n)
	var lines []string
	column := c
	column.width = (c.width+1)/n - 1
	for i := range n {
		at := p.first + i
		for y, line := range append(drawAttemptHead(column.format, p.Attempts[at], at == p.selected), p.bodies[at].draw(column)...) {
			if y == len(lines) {
				lines = append(lines, "")
			}
			lines[y] = paint.Fit(lines[y], i*(column.width+1)) + paint.Cut(line, column.width)
		}
	}
	if hidden := len(p.Attempts) - n; hidden > 0 {
		lines = slices.Insert(lines, 0, hints(c.width, "←→", "shows "+event.Count(hidden, "more attempt")))
	}
	return withGap(lines)
}

func drawAttemptHead(f format, a view.AttemptColumn, selected bool) []string {
	edge, title := paint.Faint, paint.Bold.Of(paint.Line(a.Name))
	if selected {
		edge, title = f.Accent, f.Accent.Of("▸ ")+title
	}
	if a.Winner {
		title += f.Good.Of(" winner")
	}
	body := []string{
		join(f.style(a.Display.Tone).Of(a.Display.Label), paint.Faint.Of(paint.Line(a.Model))),
		paint.Faint.Of("tests   ") + f.style(a.Tests.Tone).Of(paint.Line(a.Tests.Label)),
		paint.Faint.Of("cost    ") + join(a.Cost, event.Count(a.Turns, "turn")),
		paint.Faint.Of("changes ") + f.phrase(a.Changes...),
	}
	return paint.Box(edge, title, body, "", f.width)
}

func drawAttemptBody(f format, a view.AttemptColumn) (lines []string) {
	if problem := strings.TrimSpace(a.Problem); problem != "" {
		tail := paint.Break(f.Bad.Of(paint.Text(problem)), f.width)
		lines = tail[max(len(tail)-4, 0):]
	}
	answer := paint.Wrap(paint.Text(cmp.Or(a.Answer, "(no answer)")), f.width)
	if a.Diff != "" && len(answer) > 4 {
		answer = append(answer[:3], paint.Faint.Of("…"))
	}
	changes := paint.ParseDiff(a.Diff, "")
	lines = slices.Concat(lines, answer, f.Diff(changes[:min(len(changes), maxAttemptLines)], f.width))
	if len(changes) > maxAttemptLines {
		lines = append(lines, hints(f.width, "enter", "shows the whole diff"))
	}
	return lines
}

func (p *attemptsPage) key(key string) bool {
	if len(p.Attempts) == 0 {
		return p.pager.key(key)
	}
	switch a := p.Attempts[p.selected]; {
	case key == "left", key == "h":
		p.selected = max(p.selected-1, 0)
	case key == "right", key == "l":
		p.selected = min(p.selected+1, len(p.Attempts)-1)
	case key == "enter" && a.Diff != "":
		p.pages.runCommand("diff", a.Name)
	case key == "w" && a.Pickable:
		p.pages.runCommand("pick", a.Name)
	default:
		return p.pager.key(key)
	}
	return true
}

func (p *attemptsPage) keyHints() []string {
	keys := []string{"esc", "back", "←→", "select"}
	if len(p.Attempts) > 0 && p.Attempts[p.selected].Pickable {
		keys = append(keys, "w", "make it the winner")
	}
	if len(p.Attempts) > 0 && p.Attempts[p.selected].Diff != "" {
		keys = append(keys, "enter", "review")
	}
	return append(keys, "↑↓", "scroll")
}
