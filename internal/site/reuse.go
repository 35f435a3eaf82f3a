package site

import (
	"context"
	"os"
	"path/filepath"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/worktree"
	"github.com/cadre/cadre/tool"
)

// This file has the part of a worktree site that lets one child's files pass to the next child.

// recreatedTreeText tells a resumed agent that its worktree has been checked out anew.
const recreatedTreeText = "Your worktree has been checked out again from your branch, so it has all of your changes. " +
	"Build caches may be gone, and so may packages that no lock file or list of requirements names."

// reusable reports whether another child may take over the directory's files once its agents have
// ended. A root agent's worktree stays, because the user works with it from one job to the next.
func (d *directory) reusable() bool { return d.ownedByChild && d.runner == nil }

// saveOutput links the worktree's ignored output into the session's directory, where it stays if
// the worktree is reused. It returns the notes, which it may have changed.
func (s *worktreeSite) saveOutput(ctx context.Context, from *worktree.Checkout, notes worktree.Notes) (worktree.Notes, error) {
	if !s.reusable() || !files.Within(s.pool.State, s.pool.Scratch) { // Any other scratch directory is deleted when the session closes.
		return notes, nil
	}
	return from.Branches().SaveOutput(ctx, s.tree, filepath.Join(s.pool.Scratch, "ignored", filepath.Base(s.tree.Dir)))
}

// buildCache returns the directory for the build caches of a child's worktree, or "" if it has none.
func (d *directory) buildCache() string {
	if !d.reusable() {
		return ""
	}
	return worktree.CacheDir(d.tree.Dir)
}

// checkSetup reports whether the setup command must run again, because the worktree is empty
// or was empty when an agent other than its owner last opened it.
func (s *worktreeSite) checkSetup(a *Access, from *worktree.Checkout) (empty, needed bool, err error) {
	_, err = os.Stat(filepath.Join(s.tree.Dir, ".git"))
	empty = err != nil // The worktree is new, its files have been reused, or the user has deleted it.
	notes, err := from.Notes().Get(s.tree)
	if needed = empty || notes.NeedsSetup; err == nil && needed && !s.maintainedBy(a) {
		s.guest = a
		err = s.updateNotes(s.tree, func(notes *worktree.Notes) { notes.NeedsSetup = true })
	}
	return empty, needed, err
}

// setUp runs the setup command in the worktree, and installs the dependencies that its owner has added. An
// agent that may only read, such as a reviewer in its sibling's worktree, does so with its parent's rights.
func (s *worktreeSite) setUp(a *Access) error {
	rights := a
	if a == s.guest && a.Rights.Mode == tool.ReadOnly {
		rights = a.parent
	}
	if s.pool.Setup != "" {
		if err := a.Verifier.runSetup(s.toolsForChecks(rights)); err != nil {
			return err
		}
	}
	s.reinstall(a, rights)
	s.pool.sup.Emit(s.owner.Name, new(event.WorktreePrepared))
	return s.updateNotes(s.tree, func(notes *worktree.Notes) { notes.NeedsSetup = false })
}
