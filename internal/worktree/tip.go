package worktree

import "context"

// Tip commits any uncommitted work in t, as [Branches.Seal] does, and returns
// the snapshot from which another branch can continue that work.
func (b Branches) Tip(ctx context.Context, t Tree) (Snapshot, error) {
	if _, err := b.Seal(ctx, t, ""); err != nil {
		return Snapshot{}, err
	}
	r, err := b.repo.records().get(ctx, t)
	if err != nil {
		return Snapshot{}, err
	}
	return b.SnapshotOf(ctx, r.tip)
}

// SnapshotOf returns the snapshot from which a branch can continue the work in a commit.
func (b Branches) SnapshotOf(ctx context.Context, commit string) (Snapshot, error) {
	tree, err := b.repo.TreeOf(ctx, commit)
	return Snapshot{Head: commit, Commit: commit, Tree: tree}, err
}
