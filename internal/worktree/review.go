package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/git"
)

// maxReviewDiff is the length in bytes at which a diff for the user is cut.
const maxReviewDiff = 4 << 20

// A Version is a branch at one time. Its changes are those from the commit Base to the commit Tip.
type Version struct{ Base, Tip string }

// Version returns the current version of a tree's branch.
func (b Branches) Version(ctx context.Context, t Tree) (Version, error) {
	r, err := b.repo.records().get(ctx, t)
	return Version{r.Base, r.tip}, err
}

// DiffOf returns the changes of a version.
func (b Branches) DiffOf(ctx context.Context, v Version) (string, error) {
	return b.repo.diff(ctx, maxReviewDiff, v.Base, v.Tip)
}

// DiffBetween returns what an agent has changed from one version of its branch to a later one. If
// the branch has got a new base in between, the changes that came with that base are left out.
func (b Branches) DiffBetween(ctx context.Context, earlier, later Version) (string, error) {
	if !git.IsID(earlier.Base) || !git.IsID(earlier.Tip) {
		return "", fmt.Errorf("%q and %q are not both commits", earlier.Base, earlier.Tip)
	}
	from := earlier.Tip
	if earlier.Base != later.Base {
		rebased, err := b.repo.Merge(ctx, earlier.Base, later.Base, earlier.Tip)
		if err != nil {
			return "", err
		}
		from = rebased.Tree
	}
	return b.repo.diff(ctx, maxReviewDiff, from, later.Tip)
}

// Swap takes the work of former, which has been merged into t, off t's branch, and puts the work of
// next in its place. Any other changes in t are kept. If they conflict, nothing is changed.
func (b Branches) Swap(ctx context.Context, t, former, next Tree) error {
	w, err := b.lock(ctx, t)
	if err != nil {
		return err
	}
	defer w.unlock()
	old, err := b.repo.records().get(ctx, former)
	if err != nil {
		return err
	}
	attempt, err := b.repo.records().get(ctx, next)
	if err != nil {
		return err
	}
	if err := w.swap(ctx, old.lastMerged(), attempt); err != nil {
		return fmt.Errorf("cannot put the work of %s on %s: %w", next.Name, t.Branch, err)
	}
	attempt.Merged = append(slices.DeleteFunc(attempt.Merged, func(id string) bool { return id == attempt.tip }), attempt.tip)
	return b.repo.records().save(ctx, attempt)
}

func (w *lockedBranch) swap(ctx context.Context, formerTip string, attempt record) error {
	omitted, err := w.commit(ctx, "")
	if err != nil {
		return err
	}
	want, err := w.repo.Merge(ctx, formerTip, w.record.tip, attempt.tip)
	if err != nil {
		return err
	} else if !want.Clean {
		return fmt.Errorf("it conflicts with later changes there, in %s", strings.Join(want.Conflicts, ", "))
	}
	// The commits that have been merged stay, so that the next merge brings only the difference.
	onto := revision{commit: w.record.lastMerged()}
	if onto.tree, err = w.repo.TreeOf(ctx, onto.commit); err != nil {
		return err
	}
	next := w.record
	if next.tip = onto.commit; want.Tree != onto.tree {
		if next.tip, err = w.repo.history(attempt).replay(ctx, w.repo.User(ctx), attempt.Base, onto, want.Tree); err != nil {
			return err
		}
	}
	return w.moveTo(ctx, next, omitted)
}
