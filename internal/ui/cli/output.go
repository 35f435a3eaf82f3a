package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/screen"
)

type format string

const (
	text       format = "text"
	asJSON     format = "json"
	streamJSON format = "stream-json"
)

// printJSON writes v on one line.
func printJSON(v any) error {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	// JSON does not escape DEL and the C1 control characters, but terminals act on them.
	line := b.String()
	for r := rune(0x7f); r <= 0x9f && strings.ContainsFunc(line[:len(line)-1], unicode.IsControl); r++ {
		line = strings.ReplaceAll(line, string(r), fmt.Sprintf(`\u%04x`, r))
	}
	_, err := os.Stdout.WriteString(line)
	return err
}

// printTable prints rows in aligned columns. On a terminal, it truncates them to the width of
// the window.
func printTable(rows [][]string) error {
	for _, row := range rows {
		for i := range row {
			row[i] = screen.Line(row[i])
		}
	}
	return printLines(screen.Columns(rows))
}

func printLines(lines []string) error {
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	var b strings.Builder
	for _, line := range lines {
		if err == nil && width > 0 {
			line = ansi.Truncate(line, width, "…")
		}
		b.WriteString(line + "\n")
	}
	_, err = os.Stdout.WriteString(b.String())
	return err
}

func orDash(s *string) string {
	if s == nil {
		return "-"
	}
	return *s
}

// costOrDash is [event.PartialDollars], but returns a dash if nothing is known.
func costOrDash(cost *float64, known float64) string {
	if cost == nil && known == 0 {
		return "-"
	}
	return event.PartialDollars(cost, known)
}
