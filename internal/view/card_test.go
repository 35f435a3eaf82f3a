package view_test

import (
	"testing"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

func TestACardNamesTheWorktreeThatItsAgentInherits(t *testing.T) {
	s := newSession()
	s.spawn("owner", event.Lead, "").Worktree = &event.Worktree{Branch: "cadre/owner"}
	s.spawn("child", "owner", "")
	s.spawn("guest", event.Lead, "").WorktreeOf = "owner"
	for agent, want := range map[string]string{event.Lead: "", "owner": "cadre/owner", "child": "cadre/owner", "guest": "cadre/owner"} {
		equal(t, view.WorktreeBranch(s.State, agent), want)
	}
}
