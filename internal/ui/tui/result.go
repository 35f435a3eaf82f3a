package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view/command"
)

// resultBlocks returns the blocks that draw the content of a command's result.
func resultBlocks(r command.Result) (blocks []block) {
	if r.Table != nil {
		blocks = append(blocks, tableBlock(*r.Table, r.Open == command.PageHelp))
	}
	if r.Log != "" {
		blocks = append(blocks, logBlock(r.Log))
	}
	for _, line := range r.Lines {
		blocks = append(blocks, remarkBlock(line))
	}
	for _, item := range r.Items {
		blocks = append(blocks, itemBlock(item))
	}
	return append(blocks, diffBlocks(paint.ParseDiff(r.Diff, ""))...)
}

// tableBlock draws a table. In a help table, the first cell of each row is a key or a command, and is highlighted.
func tableBlock(t command.Table, help bool) block {
	return static(func(f format) []string {
		var rows [][]string
		for _, cells := range append([][]string{t.Head}, t.Rows...) {
			var row []string
			for _, cell := range cells {
				row = append(row, paint.Line(cell))
			}
			if help && row != nil {
				row[0] = highlightUsage(f, row[0])
			}
			rows = append(rows, row)
		}
		if t.Numeric && f.width >= 58 { // a narrower table is stacked, where padding would look wrong
			alignRight(rows)
		}
		return withGap(paint.Indent("  ", paint.Table(rows[0], rows[1:], f.width-2)))
	})
}

func highlightUsage(f format, usage string) string {
	if name, args, found := strings.Cut(usage, " "); found && strings.HasPrefix(name, "/") {
		return f.Accent.Of(name) + " " + paint.Faint.Of(args)
	}
	return f.Accent.Of(usage)
}

// alignRight pads every cell but the first of each row to the width of its column.
func alignRight(rows [][]string) {
	widths := make(map[int]int)
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	for _, row := range rows {
		for i := 1; i < len(row); i++ {
			row[i] = fmt.Sprintf("%*s", widths[i], row[i])
		}
	}
}

func logBlock(log string) block {
	return static(func(f format) (lines []string) {
		for line := range strings.SplitSeq(paint.Text(log), "\n") {
			lines = append(lines, paint.Break(line, f.width)...)
		}
		return withGap(lines)
	})
}

func itemBlock(item command.Item) block {
	return static(func(f format) []string {
		head := f.Accent.Of(paint.Bold.Of(paint.Line(item.Name))) + "  " + paint.Faint.Of(paint.Line(strings.Join(item.Facts, " · ")))
		return withGap(paint.Indent("  ", append([]string{head}, paint.Wrap(paint.Line(item.Description), f.width-2)...)))
	})
}

// diffBlocks splits a diff into blocks, so that only the visible part is highlighted.
func diffBlocks(changes []paint.Change) (blocks []block) {
	for chunk := range slices.Chunk(changes, 20) {
		blocks = append(blocks, static(func(f format) []string { return f.Diff(chunk, f.width) }))
	}
	return blocks
}

func keysTable() block {
	return tableBlock(command.Table{Rows: [][]string{
		{"enter", "send the message, or queue it while a job runs"},
		{"ctrl+j", `start a new line; so do shift+enter, alt+enter and \ enter`},
		{"↑ ↓", "recall earlier messages"},
		{"@", "attach a file or an image"},
		{"!", "at the start, run a command and show it to the lead"},
		{"shift+tab", "switch to the next mode"},
		{"esc", "go back; in the chat, stop the turn"},
		{"ctrl+t", "open the tree: enter opens an agent, x stops it, d shows its diff"},
		{"tab", "step through calls and delegations, or go to a card"},
		{"ctrl+o", "unfold every call"},
		{"pgup pgdn", "scroll, as does the wheel; shift+drag selects text"},
		{"ctrl+c", "clear the input (↑ brings it back), stop the turn, or twice, quit"},
	}}, true)
}
