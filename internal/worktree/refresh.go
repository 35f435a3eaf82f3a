package worktree

import (
	"context"
	"fmt"
	"slices"
)

// Refresh seals a tree, rebases its changes onto the parent's current files, and
// returns the files that conflict. In those, markers put the parent's lines before
// the child's. Where markers are impossible, as in a binary file, the parent's
// version is kept, and the child's is in HEAD^2. [Branches.Merge] refuses the tree
// while a marker is left.
func (b Branches) Refresh(ctx context.Context, t Tree) (conflicts []string, err error) {
	w, err := b.lock(ctx, t)
	if err != nil {
		return nil, err
	}
	defer w.unlock()
	if conflicts, err = w.refresh(ctx); err != nil {
		return nil, fmt.Errorf("cannot bring %s up to date: %w", t.Branch, err)
	}
	return conflicts, nil
}

func (w *lockedBranch) refresh(ctx context.Context) (conflicts []string, err error) {
	if err := w.repair(ctx); err != nil {
		return nil, err
	}
	omitted, err := w.commit(ctx, "")
	if err != nil {
		return nil, err
	}
	now, err := w.parent.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	next, err := w.repo.history(w.record).rebase(ctx, revision{now.Commit, now.Tree})
	if err != nil {
		return nil, err
	}
	return next.Conflicts, w.moveTo(ctx, next, omitted)
}

// moveTo stores next, and gives the branch and the worktree its tip. omitted lists the changed files that no commit has.
func (w *lockedBranch) moveTo(ctx context.Context, next record, omitted []string) error {
	if err := w.checkLargeFilesSurvive(ctx, filter(omitted, w.checkout.isLarge), next.tip); err != nil {
		return err
	}
	// Until the files match the new branch, a seal would commit them as a revert of the new changes.
	if err := w.markIncomplete(); err != nil {
		return err
	}
	if err := w.repo.records().save(ctx, next, "update "+next.branchRef()+" "+next.tip); err != nil {
		return err
	}
	return preserveDenied(w.checkout, omitted, func() error { return w.checkOut(ctx) })
}

// checkLargeFilesSurvive returns an error if checking out commit would replace a large file, which has no other copy.
func (w *lockedBranch) checkLargeFilesSurvive(ctx context.Context, large []string, commit string) error {
	if len(large) == 0 {
		return nil
	}
	blocked, err := blockedPaths(ctx, w.checkout, w.record.tip, commit)
	for _, name := range large {
		if slices.ContainsFunc(blocked, func(other string) bool { return isWithin(other, name) || isWithin(name, other) }) {
			return fmt.Errorf("its parent's files would replace the large file %s in %s; move that away", name, w.checkout.root)
		}
	}
	return err
}

// addConflicts records files that are about to get conflict markers, so that no merge takes the markers.
func (b Branches) addConflicts(ctx context.Context, t Tree, files []string) error {
	w, err := b.lock(ctx, t)
	if err != nil {
		return err
	}
	defer w.unlock()
	w.record.Conflicts = outermost(slices.Concat(w.record.Conflicts, files))
	return b.repo.records().save(ctx, w.record)
}
