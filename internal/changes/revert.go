package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// These errors mean that the stack of turns is empty.
var (
	ErrNothingToUndo = errors.New("no turn has changed files here that is not already undone")
	ErrNothingToRedo = errors.New("no turn has been undone here, so there is nothing to redo")
)

// A Reverted says what an undo or a redo did. Its paths are relative to the store's root.
type Reverted struct {
	Files []string `json:"files,omitempty"`

	// DuringCommands lists the Files that changed while a command ran, which the user may have
	// changed instead of the command. Shared lists the Files that changed while several commands
	// ran.
	DuringCommands []string `json:"during_commands,omitempty"`
	Shared         []string `json:"shared,omitempty"`

	// The files in the next three lists have been left as they are.

	// Large lists the files that are too large to copy, or cannot be read.
	Large []string `json:"large,omitempty"`
	// MovedIn lists the files that were moved into the workspace from an unrecorded place.
	MovedIn []string `json:"moved_in,omitempty"`
	// Postponed lists the ignored files that have changed again. They stay in the turn, so that a
	// forced undo or redo can revert them.
	Postponed []string `json:"postponed,omitempty"`

	HeadMoved bool `json:"head_moved,omitempty"` // git's HEAD has moved since the turn began, and was not moved back
}

// A ConflictError means that nothing was reverted, because that would replace later changes.
type ConflictError struct{ Conflicts []Conflict }

func (e *ConflictError) Error() string {
	names := make([]string, len(e.Conflicts))
	for i, c := range e.Conflicts {
		names[i] = c.String()
	}
	return "no file was changed, because these have been edited since, in the same places: " + List(names)
}

// List formats paths for a message. It names only the first few.
func List(paths []string) string {
	const shown = 20
	if len(paths) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:shown], ", "), len(paths)-shown)
	}
	return strings.Join(paths, ", ")
}

// Undo reverts the latest turn that changed a file, and preserves the edits that others have made
// since. If those edits are in the same lines, Undo returns a [*ConflictError], unless force is
// set. Force also overrides a [*PositionError]. Undo first saves every version that it replaces.
// After a [*WorktreeError], the next call reverts the turn before.
func (s *Store) Undo(ctx context.Context, force bool) (Reverted, error) {
	return s.reverter.revertTop(ctx, done, force, ErrNothingToUndo)
}

// Redo reverts the latest undo, in the same way.
func (s *Store) Redo(ctx context.Context, force bool) (Reverted, error) {
	return s.reverter.revertTop(ctx, undone, force, ErrNothingToRedo)
}

// A reverter plans undos and redos, and moves turns between the two stacks.
type reverter struct{ store *Store }

func (rv *reverter) revertTop(ctx context.Context, from stack, force bool, errEmpty error) (result Reverted, err error) {
	if !rv.store.exists() {
		return result, errEmpty
	}
	err = rv.store.update(ctx, func() error {
		// If the previous undo or redo was killed, a user who repeats the command wants to finish
		// it, not to revert another turn.
		if t, err := rv.finishRevert(); err != nil || t != nil && t.stack == from.other() {
			result = t.result()
			return err
		}
		if err := rv.checkIdle(ctx); err != nil {
			return err
		}
		t, err := rv.store.top(from)
		if err != nil {
			return err
		} else if t == nil {
			return errEmpty
		}
		if t.worktree != "" {
			_, err := rv.store.db.Exec(`DELETE FROM turns WHERE id = ?`, t.id)
			return cmp.Or[error](err, &WorktreeError{t.worktree})
		}
		now := rv.store.readPosition(ctx)
		if err := rv.checkPosition(ctx, t, now); err != nil && !force && !t.skipped {
			return err
		}
		result, err = rv.revert(ctx, t, force)
		result.HeadMoved = from == done && t.head != now.head
		return err
	})
	return result, err
}

func (rv *reverter) revert(ctx context.Context, t *turn, force bool) (Reverted, error) {
	if t.skipped {
		return Reverted{}, rv.skip(t)
	}
	p, err := rv.checkedPlan(t, force)
	if err != nil {
		return Reverted{}, err
	}
	if !slices.ContainsFunc(t.paths, func(name string) bool { return p.writes[name] != nil && p.writes[name].isOfFile() }) {
		return Reverted{Large: p.left, MovedIn: p.movedIn}, rv.skip(t)
	}
	if err := rv.storePlan(ctx, t, p); err != nil {
		return Reverted{}, fmt.Errorf("no file was changed: %w", err)
	}
	written, err := rv.finishRevert()
	result := written.result()
	result.Large, result.MovedIn, result.Postponed = p.left, p.movedIn, p.postponed
	return result, err
}

// checkIdle returns an error while an agent is changing files.
func (rv *reverter) checkIdle(ctx context.Context) error {
	open, err := rv.store.openRecordings(ctx)
	if err == nil && len(open) > 0 {
		return errBusy
	}
	return err
}

// checkedPlan returns the plan that reverts t, or the reason why it must not be carried out.
func (rv *reverter) checkedPlan(t *turn, force bool) (*plan, error) {
	rv.store.garbage = true
	p, err := rv.planRevert(t, force)
	switch {
	case err != nil:
		return nil, fmt.Errorf("no file was changed: %w", err)
	case len(p.blocked) > 0:
		return nil, fmt.Errorf("no file was changed, because newer files or folders are in the way of %s; move them away and try again", List(p.blocked))
	case len(p.conflicts) > 0 && !force:
		return nil, &ConflictError{p.conflicts}
	}
	return p, nil
}

// skip moves a turn that has nothing to revert to the other stack. The turn retains its changes, so
// that it can be moved back and reverted later.
func (rv *reverter) skip(t *turn) error {
	_, err := rv.store.db.Exec(`UPDATE turns SET key = NULL, stack = ?, rank = `+nextRank+`, skipped = NOT skipped WHERE id = ?`, t.stack.other(), t.id)
	return err
}

// storePlan saves p as a turn whose files have yet to be written, so that any process can finish
// the revert. Each planned change is removed from t later, when its file is written. The changes
// that the plan neither writes nor postpones are removed from t now.
func (rv *reverter) storePlan(ctx context.Context, t *turn, p *plan) error {
	at := rv.store.readPosition(ctx)
	err := rv.store.db.write(func(b *batch) {
		id := b.exec(`INSERT INTO turns (session, dir, project, branch, head, stack, rank, reverts, origin, began) VALUES (?, ?, ?, ?, ?, ?, `+nextRank+`, ?, ?, ?)`,
			t.session, t.dir, at.project, at.branch, t.head, t.stack.other(), t.id, t.origin, t.began)
		for _, w := range p.writes {
			w.insert(b, id)
		}
		for name := range t.changes {
			if _, postponed := slices.BinarySearch(p.postponed, name); p.writes[name] == nil && !postponed {
				b.exec(`DELETE FROM changes WHERE turn = ? AND path = ?`, t.id, name)
			}
		}
	})
	if err != nil {
		return err
	}
	return rv.store.db.flush()
}

// finishRevert writes the files of the stored plan, if there is one, and returns
// it as a turn. What cannot be written stays in the turn that was being reverted.
func (rv *reverter) finishRevert() (*turn, error) {
	pending, err := selectAll(rv.store.db, (*turn).fields, `SELECT `+turnColumns+` FROM turns WHERE reverts IS NOT NULL`)
	if err != nil || len(pending) == 0 {
		return nil, err
	}
	t := pending[0]
	if err := t.load(rv.store.db); err != nil {
		return nil, err
	}
	failed := rv.store.disk.writeFiles(t)
	maps.DeleteFunc(failed, func(name string, _ error) bool { return rv.wasWrittenThenEdited(t.changes[name][0]) })
	t.paths = slices.DeleteFunc(t.paths, func(name string) bool { return failed[name] != nil })
	rv.leaveNote(t)
	err = rv.store.db.write(func(b *batch) {
		b.exec(`UPDATE turns SET reverts = NULL WHERE id = ?`, t.id)
		for name := range t.changes {
			if failed[name] != nil {
				b.exec(`DELETE FROM changes WHERE turn = ? AND path = ?`, t.id, name)
			} else {
				b.exec(`DELETE FROM changes WHERE turn = ? AND path = ?`, t.reverts, name)
			}
		}
		b.exec(`DELETE FROM turns WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM changes WHERE turn = ?1)`, t.reverts)
		// A turn that was reverted in several parts becomes one turn again.
		const otherParts = `(SELECT id FROM turns WHERE id != ?1 AND stack = ?2 AND coalesce(origin, id) = ?3)`
		b.exec(`UPDATE changes SET turn = ?1 WHERE turn IN `+otherParts, t.id, t.stack, t.origin)
		b.exec(`DELETE FROM turns WHERE id IN `+otherParts, t.id, t.stack, t.origin)
	})
	return t, errors.Join(err, failed.err())
}

// wasWrittenThenEdited reports whether a file contains the lines of c and later edits.
// That happens when a process writes c and is killed, and the user then edits the file.
func (rv *reverter) wasWrittenThenEdited(c *change) bool {
	p := &plan{store: rv.store}
	now, _, err := p.save(c.path)
	if err != nil || !now.isPlain() || !now.known() {
		return false
	}
	without, err := p.revert(c, now)
	return err == nil && len(p.conflicts) == 0 && without.content != now.content
}

// result describes a turn that has just been written. The turn may be nil.
func (t *turn) result() (r Reverted) {
	if t == nil {
		return r
	}
	for _, name := range t.paths {
		c := t.changes[name][0]
		if !c.isOfFile() {
			continue
		}
		r.Files = append(r.Files, name)
		if c.source >= byCommand {
			r.DuringCommands = append(r.DuringCommands, name)
		}
		if c.source == byCommands {
			r.Shared = append(r.Shared, name)
		}
	}
	return r
}
