// Package undo implements the user's diff, undo and redo. They work on the record that package
// changes writes. When that record has no turn left to undo, they fall back on the undo mark, a git
// snapshot of the whole checkout that an earlier version of cadre may have left.
package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cadre/cadre/internal/branches"
	"github.com/cadre/cadre/internal/changes"
	"github.com/cadre/cadre/internal/project"
	"github.com/cadre/cadre/internal/worktree"
)

// A Record is the record of what agents have changed in one directory.
type Record struct {
	opts  project.Options
	store changes.Options
}

// Open returns the record for opts.Dir.
func Open(opts project.Options) (*Record, error) {
	dir, dirs, err := opts.Locate()
	if err != nil {
		return nil, err
	}
	env := opts.Environ()
	return &Record{opts, changes.Options{
		State: dirs.State, Root: cmp.Or(dirs.Repository, changes.FindRoot(dirs.State, dir)), Dir: dir, Env: env,
		Checkout: sync.OnceValues(func() (*worktree.Checkout, error) { return worktree.Open(context.Background(), dir, env) }),
	}}, nil
}

// Diff returns the changes that Undo would revert.
func (r *Record) Diff(ctx context.Context) (string, error) {
	store := changes.New(r.store)
	defer store.Close()
	diff, err := store.Diff(ctx)
	if errors.Is(err, changes.ErrNothingToUndo) {
		if checkout, _ := r.findMark(ctx); checkout != nil {
			return r.diffMark(ctx)
		}
	}
	return diff, err
}

// Undo reverts the latest turn that changed a file. With force, it also replaces lines
// that have been changed since.
func (r *Record) Undo(ctx context.Context, force bool) (changes.Reverted, error) {
	store := changes.New(r.store)
	defer store.Close()
	undone, err := store.Undo(ctx, force)
	if errors.Is(err, changes.ErrNothingToUndo) {
		if checkout, headMoved := r.findMark(ctx); checkout != nil {
			return r.restoreMark(ctx, checkout, headMoved, force)
		}
	}
	return undone, err
}

// Redo reverts the latest undo. Force has the same meaning as for Undo.
func (r *Record) Redo(ctx context.Context, force bool) (changes.Reverted, error) {
	store := changes.New(r.store)
	defer store.Close()
	return store.Redo(ctx, force)
}

// Rewind undoes several turns, as [changes.Rewind] does.
func (r *Record) Rewind(ctx context.Context, since time.Time, wanted changes.Selector, force bool) (changes.Rewound, error) {
	store := changes.New(r.store)
	defer store.Close()
	return changes.Rewind(ctx, store, since, wanted, force)
}

// OnlyCopies returns the files that have a version which Clear would destroy.
func (r *Record) OnlyCopies(ctx context.Context) ([]string, error) {
	store := changes.New(r.store)
	defer store.Close()
	return store.OnlyCopies(ctx)
}

// RemoveAbandoned deletes the records of other directories that no longer exist.
func (r *Record) RemoveAbandoned(ctx context.Context) { changes.RemoveAbandoned(ctx, r.store.State) }

// Clear deletes the record and the undo mark.
func (r *Record) Clear(ctx context.Context) error {
	store := changes.New(r.store)
	defer store.Close()
	err := store.Clear(ctx)
	if checkout, _ := r.findMark(ctx); checkout != nil && err == nil {
		err = checkout.UndoMark().Delete(ctx)
	}
	return err
}

// MergeRecorder returns a hook that records the user's merge as part of the given turn.
func (r *Record) MergeRecorder(turn changes.Turn) worktree.Recorder {
	return func(ctx context.Context, files []string, write func() error) error {
		store := r.checkoutStore()
		defer store.Close()
		recording, err := store.BeginWrite(ctx, turn, files)
		if err != nil {
			return fmt.Errorf("nothing was merged, because it could not have been undone: %w", err)
		}
		defer recording.End(ctx) //nolint:errcheck // the merge has happened, and the next use of the store completes its record
		return write()
	}
}

// findMark returns the checkout if it has an undo mark, and otherwise nil.
func (r *Record) findMark(ctx context.Context) (checkout *worktree.Checkout, headMoved bool) {
	checkout, err := r.store.Checkout()
	if err != nil {
		return nil, false
	}
	if headMoved, err = checkout.UndoMark().Find(ctx); err != nil {
		return nil, false
	}
	return checkout, headMoved
}

// diffMark returns the changes since the undo mark, without the files that agents may not read.
func (r *Record) diffMark(ctx context.Context) (string, error) {
	repository, err := branches.Open(ctx, r.opts)
	if err != nil {
		return "", err
	}
	return repository.Checkout().UndoMark().Diff(ctx)
}

// restoreMark restores the snapshot of the undo mark. It records the restored files, so that Redo
// can reverse the change.
func (r *Record) restoreMark(ctx context.Context, checkout *worktree.Checkout, headMoved, force bool) (undone changes.Reverted, err error) {
	if headMoved && !force {
		return undone, errors.New("no file was changed: all that is left to undo is a copy of the whole checkout that an earlier version of cadre made, " +
			"and you have committed or switched branches since; `cadre diff` shows what `cadre undo --force` would revert")
	}
	store := r.checkoutStore()
	defer store.Close()
	err = store.RecordUndo(ctx, func() (err error) {
		undone.Files, undone.Large, err = checkout.UndoMark().Restore(ctx)
		return err
	})
	if err != nil {
		return changes.Reverted{}, err
	}
	undone.HeadMoved = headMoved
	return undone, checkout.UndoMark().Delete(ctx)
}

// checkoutStore returns a store that covers the whole checkout, not only the working directory.
func (r *Record) checkoutStore() *changes.Store {
	whole := r.store
	whole.Dir = whole.Root
	return changes.New(whole)
}
