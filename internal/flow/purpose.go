package flow

import (
	"cmp"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
)

// setPurpose gives a step the text for its commit messages: its task, with the item and the
// input filled in. Other steps' outputs are only named, because they are long reports.
func setPurpose(s *event.Spawn, task string, v values) {
	if !s.InWorktree() {
		return
	}
	short := values{input: v.input, item: v.item, previous: "the previous step's output", outputs: map[string]string{}}
	for name := range v.outputs {
		short.outputs[name] = "the output of " + name
	}
	purpose, used, _ := short.fill(task) // The task has been checked.
	purpose = cmp.Or(strings.TrimSpace(purpose), v.input)
	if v.item != "" && !used["item"] {
		purpose = v.item + ": " + purpose
	}
	delegate.SetPurpose(s, purpose)
}
