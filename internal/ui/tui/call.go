package tui

import (
	"cmp"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/charmbracelet/x/ansi"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
)

// The numbers of lines that a call shows.
const (
	collapsedOutputLines = 3
	typedCommandLines    = 40 // the user has run the command in order to read its output
	collapsedDiffLines   = 10
	expandedDiffLines    = 1000
)

// A callBlock shows a tool call: a line with its name and summary, and then its result.
type callBlock struct {
	*view.Call
	expandable
	transcript *transcript
	// tight leaves out the empty line before the block.
	tight bool

	cachedStatus view.Status // the call's status when the body was cached
	suffix       string      // follows the summary, and is computed with the body
}

func (b *callBlock) draw(c canvas) []string {
	if b.cachedStatus != b.Status {
		b.cachedStatus = b.Status
		b.clear()
	}
	body := b.get(c.format, b.drawBody)
	summary, _, multiline := strings.Cut(strings.TrimSpace(cmp.Or(b.Summary, b.Subject)), "\n")
	head := b.transcript.callSign(c, b.Call) + " " + paint.Bold.Of(paint.Line(b.Name)) + " " + paint.Line(summary)
	if multiline {
		head += paint.Faint.Of(" …")
	}
	lines := append([]string{paint.Cut(head, c.textWidth()-ansi.StringWidth(b.suffix)) + b.suffix}, body...)
	if b.tight {
		return lines
	}
	return withGap(lines)
}

func (b *callBlock) drawBody(f format) (lines []string) {
	b.suffix, f.width = "", f.width-2
	switch {
	case b.Layout == view.ShowDiff && !b.Failed():
		return paint.Indent("  ", b.drawDiff(f))
	case f.expanded && b.Layout == view.ShowCommand:
		lines = excerpt(b.Subject, 0, f, func(raw string) []string {
			return paint.Hang(paint.Faint.Of("$ "), paint.Break(strings.Join(f.Code(raw, "bash"), "\n"), f.width-2))
		})
	case f.expanded && b.Layout != view.ShowSummary:
		lines = drawOutput(f, b.Arguments, "", collapsedOutputLines)
	}
	switch {
	case b.Result == "":
	case b.Status == view.Denied, b.Status == view.Failed && b.Layout != view.ShowCommand:
		lines = append(lines, drawOutput(f, b.Result, f.style(b.Status.Tone()), collapsedOutputLines)...)
	case b.Layout == view.ShowSummary && !f.expanded:
		b.suffix = paint.Faint.Of(" · " + formatSize(b.Result))
	case b.ByUser:
		lines = append(lines, drawOutput(f, b.Result, "", typedCommandLines)...)
	default:
		lines = append(lines, drawOutput(f, b.Result, paint.Faint, collapsedOutputLines)...)
	}
	return paint.Indent("  ", lines)
}

// drawOutput draws a call's result. The long lines of a faint, collapsed result are cut instead of wrapped.
func drawOutput(f format, raw string, style paint.Style, maxLines int) []string {
	f.width -= 2
	lines := excerpt(raw, maxLines, f, func(raw string) (lines []string) {
		for line := range strings.SplitSeq(paint.Text(raw), "\n") {
			if line = style.Of(strings.TrimPrefix(line, event.RuntimeMark+" ")); f.expanded || style != paint.Faint {
				lines = append(lines, paint.Wrap(line, f.width)...)
			} else {
				lines = append(lines, paint.Cut(line, f.width))
			}
		}
		return lines
	})
	return paint.Indent(paint.Faint.Of("│ "), lines)
}

// drawDiff draws the change that a write or an edit has made. Before that, the approval card shows the change.
func (b *callBlock) drawDiff(f format) []string {
	if !b.Ended() {
		return nil
	}
	before, after, wholeFile := b.Change()
	if len(before)+len(after) > 4*maxExpanded {
		b.suffix = paint.Faint.Of(" · " + formatSize(after))
		return nil
	}
	changes := paint.ParseDiff(udiff.Unified("a", "b", endLine(before), endLine(after)), b.Subject)
	counts := map[byte]int{}
	for i, change := range changes {
		if !change.Continued {
			counts[change.Kind]++
		}
		if !wholeFile {
			changes[i].Number = 0 // an edit's numbers would count from the replaced text, and not from the start of the file
		}
	}
	b.suffix = f.phrase(view.LineStat(counts['+'], counts['-'])...)
	maxLines := collapsedDiffLines
	if f.expanded {
		maxLines = expandedDiffLines
	}
	var lines []string
	for i := range changes {
		if left := len(changes) - i; len(lines) >= maxLines && left > 1 {
			return append(lines, f.ellipsis(event.Count(left, "more line")))
		}
		lines = append(lines, f.Diff(changes[i:i+1], f.width)...)
	}
	return lines
}

// endLine adds a final newline to text that is not empty and lacks one.
func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
