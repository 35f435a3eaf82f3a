package site

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/git"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/internal/worktree"
	"github.com/cadre/cadre/tool"
)

// A Merger merges the branches of an agent's children into the agent's files.
type Merger struct{ access *Access }

// A Branch is the work of an isolated child that has ended.
type Branch struct {
	Tree worktree.Tree
	// Paths lists the files that merging the branch would change in the parent's checkout.
	Paths []string
	Diff  func() (string, error)
}

// Branches returns the branch of the named child. If name is empty, it returns
// the branch of every child that has ended with changes.
func (m *Merger) Branches(name string) ([]Branch, error) {
	a, ctx := m.access, m.access.agent.Context()
	var trees []worktree.Tree
	var err error
	if a.agent.View(func(self *event.Agent) { trees, err = m.endedTrees(self, name) }); err != nil {
		return nil, err
	}
	checkout, err := a.site.dir().checkout()
	if err != nil {
		return nil, err
	}
	var branches []Branch
	for _, tree := range trees {
		// The branch was committed when the child ended, but another agent or the user may have worked there since.
		found, err := checkout.Branches().Seal(ctx, tree, "")
		if err != nil {
			return nil, err
		}
		b := Branch{Tree: tree, Diff: func() (string, error) { return checkout.Branches().Diff(ctx, tree) }}
		for _, file := range found.Files {
			b.Paths = append(b.Paths, filepath.Join(checkout.Root(), file))
		}
		branches = append(branches, b)
	}
	return branches, nil
}

// endedTrees returns the worktrees for Branches. The supervisor must be locked.
func (m *Merger) endedTrees(self *event.Agent, name string) (trees []worktree.Tree, err error) {
	children := mergeableChildren(self)
	hasWork := make(map[string]bool)
	for _, child := range children {
		if child.Evidence != nil {
			hasWork[cmp.Or(child.WorktreeOf, child.Name)] = true
		}
	}
	for _, child := range children {
		named := child.Name == name
		if !named && (name != "" || !hasWork[child.Name]) {
			continue
		}
		switch busy := child.Status.Live() || m.access.pool.InUse(child.Name); {
		case !busy && child.Worktree != nil:
			trees = append(trees, worktree.Tree(*child.Worktree))
		case named && busy:
			return nil, fmt.Errorf("%s, or an agent in its worktree, is still at work; wait for it first", name)
		case named:
			return nil, fmt.Errorf("%s had no worktree of its own, so there is nothing to merge", name)
		}
	}
	return trees, nil
}

// mergeableChildren returns a's children. A flow that has no worktree of its
// own, such as one that a script started, is replaced by its steps.
func mergeableChildren(a *event.Agent) (children []*event.Agent) {
	for _, child := range a.Children {
		if child.Flow != nil && child.Base == nil {
			children = append(children, mergeableChildren(child)...)
		} else {
			children = append(children, child)
		}
	}
	return children
}

// Merge applies branches to the agent's files, except for those that conflict
// or make the verify command fail. If it returns an error, nothing has changed.
func (m *Merger) Merge(ctx context.Context, branches []Branch) ([]worktree.Outcome, error) {
	return m.merge(ctx, branches, false)
}

// MergeAsUser is like Merge, for a merge that the user has approved. Commits
// in the user's checkout are signed and pass through the user's hooks.
func (m *Merger) MergeAsUser(ctx context.Context, branches []Branch) ([]worktree.Outcome, error) {
	return m.merge(ctx, branches, true)
}

func (m *Merger) merge(ctx context.Context, branches []Branch, asUser bool) ([]worktree.Outcome, error) {
	a, verifier := m.access, &m.access.Verifier
	checkout, err := a.site.dir().checkout()
	if err != nil {
		return nil, err
	}
	trees := make([]worktree.Tree, len(branches))
	for i, b := range branches {
		trees[i] = b.Tree
	}
	options := worktree.MergeOptions{ScratchDir: a.pool.Worktrees, Copy: a.pool.Copy}
	options.MayWrite = func(path string) bool { return a.Gate.Allows(tool.Effect{Kind: tool.Write, Target: path}) }
	if asUser {
		options.UserEnv = func(dir string) []string { return checkout.Environ(a.pool.Env, dir) }
	}
	var last *event.Check
	if verifier.Command() != "" && !a.Coordinator { // A coordinator's worktree is verified once, at its end.
		options.Verify = func(_ context.Context, root string) (bool, string, error) { return m.verifyCheckout(root, &last) }
		if a.site.dir().runner == nil { // A runner gets no ignored files from this machine.
			options.Install = func(_ context.Context, root, command string) (bool, string, error) { return m.install(root, command) }
		}
	}
	outcomes, err := checkout.Branches().Merge(ctx, trees, options)
	applied := slices.ContainsFunc(outcomes, func(o worktree.Outcome) bool { return event.MergeStatus(o.Status).Applied() })
	if err == nil && applied && last != nil && last.Passed() {
		// The end of the agent's job then need not verify the same files again.
		verifier.last, verifier.lastFingerprint = last, verifier.fingerprint()
	}
	a.ChangedLocally()
	for _, o := range outcomes {
		a.pool.recordMerge(o)
		m.reportStale(o)
	}
	return outcomes, err
}

// RunsHooks reports whether a merge that the user has approved would run their commit hooks.
func (m *Merger) RunsHooks() bool {
	a := m.access
	checkout, err := a.site.dir().checkout()
	if err != nil || a.site.dir().parent != nil {
		return false
	}
	hooks, _ := git.FindCommitHooks(a.agent.Context(), git.AsUser(checkout.Root(), a.pool.Env)) // The merge reports an error.
	return hooks != ""
}

// verifyCheckout sets up and verifies the temporary checkout at root, which has
// the result of a merge. If the agent works on a runner, so does the check. It saves the check in last.
func (m *Merger) verifyCheckout(root string, last **event.Check) (ok bool, report string, err error) {
	a, verifier := m.access, &m.access.Verifier
	temp := &directory{pool: a.pool, parent: a.site, runner: a.site.dir().runner, tree: worktree.Tree{Dir: root}}
	if err := temp.openCheckout(); err != nil {
		return false, "", err
	}
	var box *tools.Box
	if temp.runner != nil {
		conn := newRunnerConn(temp)
		defer conn.close()
		defer conn.waitSaved(a.agent.Context()) // The merge looks at what the command has changed.
		_, err = conn.workspace(a, true)
		box = conn.newTools(a)
	} else {
		err = verifier.runSetup(temp.toolsForChecks(a))
		box = temp.toolsForChecks(a)
	}
	if is[runnerError](err) {
		return false, "", fmt.Errorf("nothing was merged: %w", err)
	} else if err != nil {
		return false, err.Error(), context.Cause(a.agent.Context())
	}
	*last = verifier.runCommand(box, "verify", verifier.Command(), nil)
	return MergeVerdict(*last)
}
