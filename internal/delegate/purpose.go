package delegate

import (
	"fmt"
	"strings"

	"github.com/cadre/cadre/event"
)

// SetPurpose gives an agent that works in a worktree the start of its task, for the messages
// of its commits. That ends at the first blank line, because attached input comes after one.
func SetPurpose(s *event.Spawn, task string) {
	if !s.InWorktree() {
		return
	}
	paragraph, _, _ := strings.Cut(strings.TrimSpace(task), "\n\n")
	if s.Purpose = fmt.Sprintf("%.500s", paragraph); s.Purpose != paragraph {
		s.Purpose += "…"
	}
}
