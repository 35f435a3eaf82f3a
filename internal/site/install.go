package site

import (
	"fmt"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/toolchain"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/internal/worktree"
)

// install runs a command that installs dependencies in the temporary checkout at root.
func (m *Merger) install(root, command string) (ok bool, report string, err error) {
	a := m.access
	temp := &directory{pool: a.pool, parent: a.site, tree: worktree.Tree{Dir: root}}
	if err := temp.openCheckout(); err != nil {
		return false, "", err
	}
	return MergeVerdict(a.Verifier.runInstall(temp.toolsForChecks(a), command))
}

// runInstall runs a command that installs dependencies with box, which it then closes. If the
// user trusts the verify command, which runs the child's code anyway, it needs no approval either.
func (v *Verifier) runInstall(box *tools.Box, command string) *event.Check {
	a := v.access
	if v.Command() == "" || !a.pool.trusts(v.Command()) {
		return v.runCommand(box, "install", command, nil)
	}
	defer box.Close()
	if err := a.agent.Slot.Acquire(); err != nil {
		return &event.Check{Command: command, Problem: describeAbort(a.agent.Context(), err)}
	}
	return RunCheck(a.agent.Context(), box, command, a.pool.VerifyTimeout)
}

// reinstall installs the dependencies that the worktree's owner had added before the worktree was
// checked out anew. After a failure a's agent continues, because the agent may be able to fix it.
func (s *worktreeSite) reinstall(a, rights *Access) {
	for _, i := range toolchain.Installs(s.tree.Dir, s.dependencyFiles) {
		if check := a.Verifier.runInstall(s.toolsForChecks(rights), i.Command(s.tree.Dir)); !check.Passed() {
			a.agent.Record(event.RuntimeMessage(fmt.Sprintf("%s cadre has tried that: %s\n%s", i.Advice(), check.Outcome(), check.Tail)))
		}
	}
}

// reportStale tells the user about the installs that a merge into the user's own files has left behind.
func (m *Merger) reportStale(o worktree.Outcome) {
	if a := m.access; a.site.dir().parent == nil {
		for _, advice := range o.Stale {
			a.agent.Record(&event.Notice{Text: advice})
		}
	}
}
