package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// A Progress says how far a tree's sealed changes have come in a checkout.
type Progress string

// The values of Progress.
const (
	Empty     Progress = "empty"     // the branch has no changes
	Unmerged  Progress = "unmerged"  // the checkout lacks some of the changes
	InFiles   Progress = "merged"    // the changes are in the checkout's working files, but not committed
	Committed Progress = "committed" // the changes are in one of the checkout's commits
)

// A Listed is a tree and its progress.
type Listed struct {
	Tree
	Progress Progress `json:"progress"`
	// InParent is true if the agent's worktree from which the tree was created has merged all its commits.
	InParent bool `json:"-"`
}

// List returns all trees of the repository, sorted by branch name, with their progress in
// b's checkout. A tree that was created from that checkout has its root as Parent.
func (b Branches) List(ctx context.Context) ([]Listed, error) {
	records, err := b.repo.records().all(ctx)
	if err != nil || len(records) == 0 {
		return nil, err
	}
	now, err := b.parent.Snapshot(ctx)
	list := make([]Listed, len(records))
	for i := 0; i < len(list) && err == nil; i++ {
		list[i].Tree, list[i].InParent = records[i].Tree, records[i].InParent == records[i].tip
		list[i].Progress, err = b.repo.history(records[i]).progressAfterUndo(ctx, now)
	}
	return list, err
}

// progressAfterUndo is like progress, but changes are unmerged if HEAD has them and the files do
// not, as after an undo. Changes that a later commit has reverted are not waiting to be merged.
func (h branchHistory) progressAfterUndo(ctx context.Context, now Snapshot) (Progress, error) {
	progress, err := h.progress(ctx, now)
	if err != nil || progress != Committed || now.Commit == now.Head {
		return progress, err
	}
	if reverted, err := h.repo.Contains(ctx, now.Tree, h.tip, h.Base); !reverted || err != nil {
		return Committed, err
	}
	head, err := h.repo.TreeOf(ctx, now.Head)
	if err != nil {
		return "", err
	}
	if reverted, err := h.repo.Contains(ctx, head, h.tip, h.Base); reverted || err != nil {
		return Committed, err
	}
	return Unmerged, nil
}

// A Cleaned describes what Clean did with one tree.
type Cleaned struct {
	Tree
	// Kept is the reason why the tree was not removed. It is empty if the tree was removed.
	Kept string `json:"kept,omitempty"`
}

// Clean removes the worktrees and branches that descend from b's checkout, or from a checkout that
// no longer exists. It keeps those that are held. Unless force is set, it also keeps those
// with changes that are committed neither in b's checkout nor on their parent's branch.
func (b Branches) Clean(ctx context.Context, force bool) ([]Cleaned, error) {
	records, err := b.repo.records().all(ctx)
	if err != nil {
		return nil, err
	}
	c := cleaner{branches: b, repo: b.repo, force: force, byDir: map[string]record{}}
	c.removeLeftoverVerifyDir(ctx)
	if c.now, err = b.parent.Snapshot(ctx); err != nil {
		return nil, err
	}
	for _, r := range records {
		c.byDir[r.Dir] = r
	}
	var results []Cleaned
	for _, r := range slices.DeleteFunc(records, c.belongsElsewhere) {
		c.removeSpareFiles(ctx, r.Tree)
		kept, err := c.clean(ctx, r.Tree)
		if err != nil && !errors.Is(err, ErrCleaned) {
			kept = err.Error()
		}
		results = append(results, Cleaned{r.Tree, kept})
	}
	return results, ctx.Err()
}

// RemoveIfEmpty removes a tree and its branch, unless either has any work or the tree is held.
func (b Branches) RemoveIfEmpty(ctx context.Context, t Tree) error {
	r, err := b.repo.records().get(ctx, t)
	if err == nil && r.tip == r.Base {
		_, err = cleaner{branches: b, repo: b.repo}.clean(ctx, t)
	}
	return err
}

// A cleaner is the state of one call of Clean.
type cleaner struct {
	branches Branches
	repo     *repository
	now      Snapshot
	force    bool
	byDir    map[string]record // all records, as they were before any was removed
}

// removeLeftoverVerifyDir removes the worktree of a merge that was killed, unless a merge is running.
func (c cleaner) removeLeftoverVerifyDir(ctx context.Context) {
	checkout := c.branches.parent
	l := c.repo.lockFile(checkout.id())
	if free, _ := l.TryLock(); free {
		_ = errors.Join(removeVerifyDir(ctx, checkout), l.Unlock())
	}
}

// belongsElsewhere reports whether r descends from another checkout that still
// exists, or is the worktree in which Clean runs.
func (c cleaner) belongsElsewhere(r record) bool {
	root := c.branches.parent.root
	for range len(c.byDir) { // bounded, because records from another clone could form a cycle
		if r.Dir == root || r.Parent == root {
			return r.Dir == root
		}
		parent, ok := c.byDir[r.Parent]
		if !ok {
			break
		}
		r = parent
	}
	return exists(r.Parent)
}

// removeSpareFiles removes the directory of a child's tree if another child could have taken it over.
// The last children of a session then end up like the earlier ones, which have only their branches.
func (c cleaner) removeSpareFiles(ctx context.Context, t Tree) {
	notes, err := c.branches.parent.Notes().Get(t)
	if c.force || err != nil || notes.Output == "" || notes.Open {
		return
	}
	// Output that the child's report does not name, or whose session has been deleted, must stay where it is.
	output, err := c.branches.parent.Notes().commandOutput(ctx, t, notes.Ignored)
	isSaved := func(name string) bool { return exists(filepath.Join(notes.Output, name)) }
	if output = append(output, notes.existingIgnored(t)...); err != nil || len(filter(output, isSaved)) < len(output) {
		return
	}
	if s, err := c.branches.claim(ctx, t); err == nil {
		defer s.unlock()
		_ = s.remove(ctx) // If this fails, so does the removal of the whole tree, which reports it.
	}
}

// clean removes one tree, or returns the reason for keeping it.
func (c cleaner) clean(ctx context.Context, t Tree) (kept string, err error) {
	holdLock := c.branches.holdLock(t)
	if free, err := holdLock.TryLock(); !free {
		return "a running cadre is using it", err
	}
	defer holdLock.Close()
	w, err := c.branches.lock(ctx, t)
	if err != nil {
		return "", err
	}
	defer w.unlock()
	if !c.force {
		if kept, err := c.uncommittedWork(ctx, w); kept != "" || err != nil {
			return kept, err
		}
		if kept, err := c.unmergedWork(ctx, w.record); kept != "" || err != nil {
			return kept, err
		}
	}
	if err := errors.Join(removeVerifyDir(ctx, w.checkout), w.remove(ctx)); err != nil {
		return "", err
	}
	if err := c.deleteRefs(ctx, w); err != nil {
		return "", err
	}
	// A process that is still waiting for one of these locks will find that the record is gone.
	for _, file := range []string{c.branches.parent.Notes().file(t), holdLock.Path(), c.repo.lockFile(w.checkout.id()).Path()} {
		_ = os.Remove(file)
	}
	return "", nil
}

// uncommittedWork describes the work that exists only in a worktree's directory, or returns "".
func (c cleaner) uncommittedWork(ctx context.Context, w *lockedBranch) (string, error) {
	if !w.mayHaveWork() {
		return "", nil
	}
	work, err := w.stageWork(ctx)
	if err != nil {
		return "", err
	}
	defer work.stage.Close()
	if sealed, err := c.repo.TreeOf(ctx, w.record.tip); work.tree != sealed {
		return "its folder has uncommitted changes", err
	}
	if len(work.omitted) > 0 {
		return "its folder has work that no commit holds, in " + summary(work.omitted), nil
	}
	t, store := w.record.Tree, w.parent.Notes()
	notes, err := store.Get(t)
	if err != nil {
		return "", err
	}
	written := notes.existingIgnored(t)
	output, err := store.commandOutput(ctx, t, written)
	if ignored := outermost(append(written, output...)); err != nil || len(ignored) > 0 {
		return "its agent wrote ignored files, which are in " + t.Dir + ": " + summary(ignored), err
	}
	return "", nil
}

// unmergedWork describes the work that exists only on a branch, or returns "".
func (c cleaner) unmergedWork(ctx context.Context, r record) (string, error) {
	progress, err := c.repo.history(r).progress(ctx, c.now)
	switch {
	case err != nil, progress == Empty, progress == Committed, c.isOnParentBranch(ctx, r):
		return "", err
	case progress == InFiles:
		return "its changes are merged, but not committed", nil
	}
	return "its changes are not merged", nil
}

// isOnParentBranch reports whether r's parent is an agent whose branch is known to have r's changes.
func (c cleaner) isOnParentBranch(ctx context.Context, r record) bool {
	parent, ok := c.byDir[r.Parent]
	if !ok {
		return false
	}
	tree, err := c.repo.TreeOf(ctx, parent.tip)
	if err != nil {
		return false
	}
	progress, err := c.repo.history(r).progress(ctx, Snapshot{Head: parent.tip, Commit: parent.tip, Tree: tree})
	return err == nil && progress == Committed
}

// deleteRefs deletes a tree's branch and record. Git refuses if the user has the branch checked out.
func (c cleaner) deleteRefs(ctx context.Context, w *lockedBranch) error {
	unlock, err := c.repo.lock(ctx, "worktrees")
	if err != nil {
		return err
	}
	defer unlock()
	tip, err := c.repo.Resolve(ctx, w.record.branchRef())
	if tip != "" {
		err = c.repo.Run(ctx, "branch", "--delete", "--force", "--", w.record.Branch)
	}
	if err != nil {
		return err
	}
	return c.repo.WithInput("delete "+w.record.recordRef()+"\ndelete "+w.checkout.UndoMark().ref()+"\n").Run(ctx, "update-ref", "--stdin")
}
