package cadre

import (
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/promptfile"
)

// maxMentions is how many @FILE mentions of one message are looked up.
const maxMentions = 50

// ParseIncludes returns the [Job.Includes] of a message: the command that it starts with, as in
// "!git status", or else the files that it mentions, as in "@main.go". Pass it only what a person
// has typed, and never text from a model, a pipe or another program.
func ParseIncludes(typed string) (includes []event.Include) {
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
