package command

import (
	"context"
	"strings"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/promptfile"
)

const (
	// maxMentions is how many @FILE mentions of one message are looked up.
	maxMentions = 50
	// maxFileChoices is how many files are offered as completions.
	maxFileChoices = 50_000
)

// Includes returns the command that a line starts with, as in "!git status", or else the files
// that it mentions, as in "@main.go". Pass it only what a person has typed, and never text from a
// model, a pipe or another program.
func Includes(typed string) (includes []event.Include) {
	// A Markdown image, "!!" and "!=" are text.
	if rest, ok := strings.CutPrefix(typed, "!"); ok && strings.TrimSpace(rest) != "" && !strings.ContainsAny(rest[:1], "[!=") {
		return []event.Include{{Command: strings.TrimSpace(rest)}}
	}
	paths := promptfile.Mentions(typed)
	for _, path := range paths[:min(len(paths), maxMentions)] {
		includes = append(includes, event.Include{File: path})
	}
	return includes
}

// Files returns a choice "@FILE" for each file in the session's directory.
func Files(ctx context.Context, s *cadre.Session) (choices []Choice, _ error) {
	paths, err := s.Files(ctx, maxFileChoices)
	for _, path := range paths {
		choices = append(choices, Choice{Value: "@" + strings.ReplaceAll(path, " ", `\ `), Label: path})
	}
	return choices, err
}
