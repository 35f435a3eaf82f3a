package site

import (
	"context"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/worktree"
)

// Swap replaces the work of the child former, which has been merged into the agent's
// own worktree, with the work of the child next. Both children must have ended.
func (m *Merger) Swap(ctx context.Context, former, next *event.Agent) error {
	a, d := m.access, m.access.site.dir()
	from, err := d.parentCheckout()
	if err != nil {
		return err
	}
	if err := from.Branches().Swap(ctx, d.tree, worktree.Tree(*former.Worktree), worktree.Tree(*next.Worktree)); err != nil {
		return err
	}
	a.ChangedLocally()
	a.pool.sup.Emit(next.Name, &event.MergeAttempted{Status: event.MergedAsCommits})
	return nil
}
