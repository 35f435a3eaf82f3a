package delegate

import (
	"fmt"
	"strings"

	"github.com/cadre/cadre/event"
)

// SetPurpose stores the first paragraph of task in s, for the agent's commit messages. Later
// paragraphs may be attached input. It does nothing unless the agent works in a worktree.
func SetPurpose(s *event.Spawn, task string) {
	if !s.InWorktree() {
		return
	}
	paragraph, _, _ := strings.Cut(strings.TrimSpace(task), "\n\n")
	if s.Purpose = fmt.Sprintf("%.500s", paragraph); s.Purpose != paragraph {
		s.Purpose += "…"
	}
}
