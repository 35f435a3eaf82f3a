package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
)

const (
	// minWidth is the least width that anything is laid out for. A narrower window cuts lines off.
	minWidth = 20
	// maxTextWidth is the width beyond which lines of text are hard to read.
	maxTextWidth = 120
	// spinTime is how long each frame of the spinner lasts.
	spinTime = 100 * time.Millisecond
)

// A format is everything that the lines of an unchanging block depend on. It is the key of a [lineCache].
type format struct {
	paint.Theme
	width int
	// expanded is set if the user has asked for every detail.
	expanded bool
}

// A canvas is what one frame is drawn with.
type canvas struct {
	format
	height int // of the window
	now    time.Time
	// busy is set while a job runs. Without it, an agent that seems live was left so by a crash.
	busy bool
}

func (f format) textWidth() int { return min(f.width, maxTextWidth) }

// style returns the theme's style for a tone.
func (f format) style(tone view.Tone) paint.Style {
	switch tone {
	case view.Quiet:
		return paint.Faint
	case view.Accent:
		return f.Accent
	case view.Good:
		return f.Good
	case view.Warn:
		return f.Amber
	case view.Bad:
		return f.Bad
	}
	return ""
}

// phrase draws spans on one line.
func (f format) phrase(spans ...view.Span) string {
	var b strings.Builder
	for _, span := range spans {
		text := paint.Line(span.Text) // which trims the spaces that separate spans
		if strings.HasPrefix(span.Text, " ") {
			text = " " + text
		}
		if strings.HasSuffix(span.Text, " ") {
			text += " "
		}
		b.WriteString(f.style(span.Tone).Of(text))
	}
	return b.String()
}

// counts draws a tally, such as "3 running · 12 done", with as many counts as fit.
func (f format) counts(t view.Tally, width int) string {
	var parts []string
	for _, count := range t.Counts() {
		parts = append(parts, f.phrase(count))
	}
	return joinWithin(width, parts...)
}

// ellipsis draws the line that stands for omitted lines.
func (f format) ellipsis(what string) string {
	if f.expanded {
		return paint.Faint.Of("… " + what)
	}
	return joinWithin(f.width, paint.Faint.Of("… "+what), paint.Faint.Of("ctrl+o"))
}

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// sign draws the symbol of a status, which is a spinner for what is running.
func (c canvas) sign(s view.Status) string {
	if s == view.Running && c.busy {
		return c.Accent.Of(string(spinner[c.now.UnixNano()/int64(spinTime)%int64(len(spinner))]))
	}
	return c.style(s.Tone()).Of(s.Sign())
}

// elapsed returns how long an agent has run, or "" if it is not running and has not ended.
func (c canvas) elapsed(a *event.Agent) string {
	switch {
	case !a.Status.Live():
		return formatDuration(a.Stopped.Sub(a.RunStarted))
	case c.busy && a.Status != event.Queued:
		return formatDuration(c.now.Sub(a.RunStarted))
	}
	return ""
}

func formatDuration(d time.Duration) string {
	switch s := int(max(d, 0).Seconds()); {
	case s >= 3600:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	case s >= 60:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	default:
		return fmt.Sprint(s, "s")
	}
}

// formatSize describes how long a text is, such as "12 lines, 3 kB".
func formatSize(text string) string {
	lines := event.Count(1+strings.Count(strings.TrimRight(text, "\n"), "\n"), "line")
	switch {
	case len(text) >= 1e6:
		return fmt.Sprintf("%s, %.1f MB", lines, float64(len(text))/1e6)
	case len(text) >= 1e3:
		return fmt.Sprintf("%s, %.0f kB", lines, float64(len(text))/1e3)
	}
	return lines
}

// formatPrice is [view.Price], but returns "" if nothing has been spent.
func formatPrice(s event.Spend) string {
	if s.Total() == 0 && s.USD == 0 {
		return ""
	}
	return view.Price(s)
}

// join puts dots between the styled parts that are not empty.
func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), paint.Faint.Of(" · "))
}

// joinWithin joins as many whole parts as fit in width.
func joinWithin(width int, parts ...string) (line string) {
	for _, part := range parts {
		longer := join(line, part)
		if ansi.StringWidth(longer) > width {
			break
		}
		line = longer
	}
	return line
}

// hints draws pairs of a key and what the key does, as many as fit in width.
func hints(width int, pairs ...string) string {
	var parts []string
	for pair := range slices.Chunk(pairs, 2) {
		parts = append(parts, pair[0]+paint.Faint.Of(strings.TrimRight(" "+pair[1], " ")))
	}
	return joinWithin(width, parts...)
}

// breadcrumb draws the path of an agent. A long path loses its start, because the end matters most.
func breadcrumb(path []string, width int) string {
	last := len(path) - 1
	text := paint.Bold.Of(paint.Line(path[last]))
	if last > 0 {
		text = paint.Line(strings.Join(path[:last], " › ")) + " › " + text
	}
	if excess := ansi.StringWidth(text) - width; excess > 0 {
		return ansi.TruncateLeft(text, excess+1, "…")
	}
	return text
}

// withGap puts an empty line before lines.
func withGap(lines []string) []string { return append([]string{""}, lines...) }

// withMargin indents lines by one column.
func withMargin(lines []string) []string { return paint.Indent(" ", lines) }
