package paint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Change is one line of a diff.
type Change struct {
	Kind   byte // '+', '-' or ' ' in a hunk; else one of the kinds below
	Number int  // in the new file, or if it was removed, the old; 0 if unknown
	Text   string
	File   string
	// End names the line's end, "CRLF" or "LF", if the line has changed and its file has both kinds.
	End string

	Continued bool // this is the rest of the previous line, which was too long to draw at once
}

const (
	fileStart = 'f'
	hunkGap   = '@'
	remark    = '\\'
)

// IsCode reports whether c is a line of a file.
func (c Change) IsCode() bool { return c.Kind == '+' || c.Kind == '-' || c.Kind == ' ' }

// TakesComments reports whether c is the name of a file or the start of one of its lines.
func (c Change) TakesComments() bool { return !c.Continued && (c.IsCode() || c.Kind == fileStart) }

// WholeLine returns the text of changes[0] and of the changes that continue it.
func WholeLine(changes []Change) string {
	var line strings.Builder
	for i := 0; i == 0 || i < len(changes) && changes[i].Continued; i++ {
		line.WriteString(changes[i].Text)
	}
	return line.String()
}

// ParseDiff reads a unified diff. The changes belong to file, until a git header names another.
func ParseDiff(raw, file string) (changes []Change) {
	var before, after int
	inHunk := false
	lines := slices.Collect(strings.Lines(raw))
	for i := range lines {
		line, end := cutLineEnd(lines[i:])
		c := Change{Kind: remark, Text: line}
		switch {
		case strings.HasPrefix(line, "diff --git "):
			file, inHunk = fileOf(line), false
			c = Change{Kind: fileStart, Text: file}
		case strings.HasPrefix(line, "@@ "):
			before, after = numberAfter(line, " -"), numberAfter(line, " +")
			if c.Kind = hunkGap; !inHunk {
				inHunk = true
				continue
			}
		case !inHunk:
			if word, _, _ := strings.Cut(line, " "); word == "index" || word == "---" || word == "+++" {
				continue
			}
		case strings.HasPrefix(line, "-"):
			c, before = Change{Kind: '-', Number: before, Text: line[1:]}, before+1
		case strings.HasPrefix(line, "+"):
			c, after = Change{Kind: '+', Number: after, Text: line[1:]}, after+1
		case strings.HasPrefix(line, " "):
			c, before, after = Change{Kind: ' ', Number: after, Text: line[1:]}, before+1, after+1
		}
		for c.File = file; len(c.Text) > codePiece; c.Continued = true {
			part := c
			part.Text, c.Text = cutAt(c.Text, codePiece)
			changes = append(changes, part)
		}
		if c.IsCode() {
			c.End = end
		}
		changes = append(changes, c)
	}
	keepTellingEnds(changes)
	return changes
}

// cutLineEnd returns lines[0] without its end, and the name of that end. The name is "" for a line that has none in its file.
func cutLineEnd(lines []string) (line, end string) {
	line = strings.TrimSuffix(lines[0], "\n")
	if len(lines) > 1 && strings.HasPrefix(lines[1], `\`) { // git's remark about a missing newline
		return line, ""
	}
	if line, ok := strings.CutSuffix(line, "\r"); ok {
		return line, "CRLF"
	}
	return line, "LF"
}

// keepTellingEnds clears each End that cannot be the difference between two lines.
func keepTellingEnds(changes []Change) {
	type fileEnd struct{ file, end string }
	seen := make(map[fileEnd]bool)
	for _, c := range changes {
		seen[fileEnd{c.File, c.End}] = true
	}
	for i, c := range changes {
		if c.Kind == ' ' || !seen[fileEnd{c.File, "CRLF"}] || !seen[fileEnd{c.File, "LF"}] {
			changes[i].End = ""
		}
	}
}

// fileOf returns the new name of the file in a "diff --git" line.
func fileOf(header string) string {
	names := strings.TrimPrefix(header, "diff --git ")
	if name := strings.TrimPrefix(names[:len(names)/2], "a/"); names == "a/"+name+" b/"+name {
		return name
	}
	if name, err := strconv.Unquote(names[strings.LastIndex(names, ` "b/`)+1:]); err == nil {
		return strings.TrimPrefix(name, "b/")
	}
	return strings.TrimPrefix(names[strings.LastIndex(names, " b/")+1:], "b/")
}

func numberAfter(header, sign string) (n int) {
	_, rest, _ := strings.Cut(header, sign)
	_, _ = fmt.Sscanf(rest, "%d", &n) // after a bad header, the lines just have no numbers
	return n
}

// Diff draws changes, wrapped so that nothing is hidden.
func (t Theme) Diff(changes []Change, width int) (lines []string) {
	for _, c := range changes {
		switch c.Kind {
		case fileStart:
			lines = append(append(lines, ""), Break(Bold.Of(Line(c.Text)), width)...)
		case hunkGap:
			lines = append(lines, Faint.Of("   ⋮"))
		case remark:
			lines = append(lines, Break(Faint.Of(Text(c.Text)), width)...)
		default:
			lines = append(lines, t.change(c, width)...)
		}
	}
	return lines
}

func (t Theme) change(c Change, width int) []string {
	var ink, fill Style
	switch c.Kind {
	case '+':
		ink, fill = t.Good, t.Added
	case '-':
		ink, fill = t.Bad, t.Removed
	}
	// Without a background colour, the colour of the text must show that the line changed.
	text := ink.Of(Text(c.Text))
	if t.Added != "" {
		text = t.Code(c.Text, c.File)[0]
	}
	if c.End != "" {
		text += Faint.Of(" [" + c.End + "]")
	}
	number := ""
	if c.Number > 0 {
		number = fmt.Sprintf("%4d ", c.Number)
	}
	lines := Hang(Faint.Of(number)+ink.Of(string(rune(c.Kind)))+" ", Break(text, width-len(number)-2))
	for i := range lines {
		lines[i] = fill.Of(Fit(lines[i], width))
	}
	return lines
}
