package delegate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
)

// ReviewMessage returns the message in which an agent reads the user's comments on its diff.
// Its first line becomes the subject of the commit. redact is applied to the quoted code.
func ReviewMessage(comments []event.Comment, note string, redact func(string) string) string {
	parts := []string{"Address review comments"}
	if files := commentedFiles(comments); len(files) > 0 {
		parts[0] += " on " + oneLine(strings.Join(files, ", "))
	}
	if note != "" {
		parts = append(parts, note)
	}
	for _, c := range comments {
		var b strings.Builder
		b.WriteString(place(c) + "\n")
		for line := range strings.Lines(redact(strings.Join(c.Code, "\n"))) {
			b.WriteString("> " + WithoutMark(strings.TrimSuffix(line, "\n")) + "\n")
		}
		parts = append(parts, b.String()+c.Text)
	}
	return strings.Join(append(parts, "Then say briefly what you did about each comment."), "\n\n")
}

func commentedFiles(comments []event.Comment) (files []string) {
	for _, c := range comments {
		files = append(files, c.File)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// place says which lines a comment is on.
func place(c event.Comment) string {
	switch file := oneLine(c.File); {
	case c.Line == 0:
		return file
	case strings.HasPrefix(c.LastLine(), "-"):
		return fmt.Sprintf("%s, the removed line %d", file, c.Line)
	default:
		return fmt.Sprintf("%s:%d", file, c.Line)
	}
}

// describeReview returns the lines of a's report that say what the user has done in a review:
// resumed the agent with comments, or picked an attempt. The report's reader did not ask for
// either.
func describeReview(a *event.Agent) (lines string) {
	if sent := a.Review.Cause; sent != nil {
		said := []string{sent.Note}
		for _, c := range sent.Comments {
			said = append(said, "("+place(c)+") "+c.Text)
		}
		lines += fmt.Sprintf("\n%s The person reviewed its diff, and resumed %s with these comments: %.1500s", mark, sent.To, Sanitize(oneLine(strings.Join(said, " "))))
	}
	if c := a.Choice; c != nil && c.Rule == event.Picked {
		lines += fmt.Sprintf("\n%s The person compared the attempts, and picked %s.", mark, c.Winner)
	}
	return lines
}
