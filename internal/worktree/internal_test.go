package worktree

import "context"

// NewObjects returns the objects that are flushed before t's files are reused.
func (b Branches) NewObjects(ctx context.Context, t Tree) ([]string, error) {
	r, err := b.repo.records().get(ctx, t)
	if err != nil {
		return nil, err
	}
	return (&spare{lockedBranch: &lockedBranch{linkedTree: linkedAt(b.parent, t.Dir), record: r}}).newObjects(ctx)
}
