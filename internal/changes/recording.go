package changes

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/files"
)

// A Turn names the unit that one undo reverts.
type Turn struct {
	Session string // the session to notify when the turn is undone; may be empty
	ID      string // distinguishes the turns of one session
}

func (t Turn) key() string { return t.Session + "/" + t.ID }

// A Recording tracks one file write or shell command while it runs. The changes that the store
// finds while the recording is open are attributed to it, and are added to its turn.
type Recording struct {
	store   *Store
	release func()

	id, key, session, dir string
	agent                 string // the agent that runs the command
	trustedAt             int64  // when it began, in Unix nanoseconds, if its first scan relied on a watcher
	position
	began      int64 // when its turn began, in Unix nanoseconds
	background bool  // its command has returned, and has left processes running
	stack      stack
	paths      []string  // sorted; nil for a command, which may change anything under dir
	diedAt     time.Time // when the recording's process was killed; zero while that process is running

	// NotCopied lists the files whose changes cannot be undone, because the files are too large or
	// cannot be read. It is set only for a command, and its paths are relative to the root.
	NotCopied []string
}

func (r *Recording) isCommand() bool { return r.paths == nil }

// BeginCommand starts to record whatever changes in the workspace while the named agent runs a
// command. The caller must end the recording.
func (s *Store) BeginCommand(ctx context.Context, turn Turn, agent string) (*Recording, error) {
	return s.begin(ctx, turn, &Recording{stack: done, agent: agent})
}

// BeginWrite starts to record the changes to the given files, even if git ignores them. The paths
// are absolute. The caller must end the recording. If none of the files is under the root, the
// recording is nil.
func (s *Store) BeginWrite(ctx context.Context, turn Turn, files []string) (*Recording, error) {
	paths := s.fromRoot(files)
	if paths == nil {
		return nil, nil
	}
	return s.begin(ctx, turn, &Recording{stack: done, paths: paths})
}

// Add extends a recording that [Store.BeginWrite] returned to more files.
func (r *Recording) Add(ctx context.Context, files []string) error {
	s := r.store
	return s.update(ctx, func() error {
		more := &Recording{paths: s.withNewFolders(s.fromRoot(files))}
		open, err := s.openRecordings(ctx)
		if err != nil || more.paths == nil {
			return err
		}
		if err := s.indexer.refresh(ctx, more, open, fullScan); err != nil {
			return err
		}
		r.paths = slices.Compact(slices.Sorted(slices.Values(append(r.paths, more.paths...))))
		_, err = s.db.Exec(`UPDATE recordings SET paths = ? WHERE id = ?`, r.joinedPaths(), r.id)
		return err
	})
}

func (s *Store) fromRoot(absolute []string) (paths []string) {
	for _, file := range absolute {
		if name, ok := files.RelWithin(s.opts.Root, file); ok && name != "" {
			paths = append(paths, name)
		}
	}
	return paths
}

func (r *Recording) joinedPaths() []byte { return []byte(strings.Join(r.paths, "\x00")) }

// RecordUndo calls undo, a function that reverts files without using the store. It records the
// function's changes, so that [Store.Redo] can reverse them.
func (s *Store) RecordUndo(ctx context.Context, undo func() error) error {
	r, err := s.begin(ctx, Turn{ID: rand.Text()}, &Recording{stack: undone})
	if err != nil {
		return err
	}
	undoErr := undo()
	_, err = r.End(ctx)
	return errors.Join(undoErr, err)
}

// begin opens r, whose stack, agent and paths are set.
func (s *Store) begin(ctx context.Context, turn Turn, r *Recording) (*Recording, error) {
	r.store, r.id, r.key, r.session, r.dir = s, rand.Text(), turn.key(), turn.Session, s.scope
	err := s.update(ctx, func() error {
		_, _ = s.reverter.finishRevert() // Changes that cannot be written stay in their turn.
		open, err := s.openRecordings(ctx)
		if err != nil {
			return err
		}
		depth := fullScan
		if !r.isCommand() {
			r.paths = s.withNewFolders(r.paths)
		} else if s.indexer.watcher != nil {
			depth, r.trustedAt = quickScan, time.Now().UnixNano()
		}
		if err := s.indexer.refresh(ctx, r, open, depth); err != nil {
			return err
		}
		if r.isCommand() {
			r.NotCopied = s.indexer.notCopied()
		}
		if s.current.enter(ctx, r.key); s.current.began == 0 {
			s.current.began = time.Now().UnixNano()
			_ = s.saveOwner() // If this fails, the store is merely not found after the root is renamed.
		}
		if err := s.current.followBranch(ctx); err != nil {
			return err
		}
		r.position, r.began = s.current.position, s.current.began
		return r.register()
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// withNewFolders returns paths together with the directories that writing them would create.
func (s *Store) withNewFolders(paths []string) (all []string) {
	for _, name := range paths {
		name = spelling(s.root, name)
		all = append(all, name)
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if info, err := lookup(s.root, dir); err != nil || info != nil {
				break
			}
			all = append(all, dir)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (ix *indexer) notCopied() (paths []string) {
	for name, e := range ix.index {
		if e.isUncopied() && within(ix.store.scope, name) {
			paths = append(paths, name)
		}
	}
	slices.Sort(paths)
	return paths
}

func (r *Recording) register() (err error) {
	if r.release, err = takeLease(r.store.leasePath(r.id)); err != nil {
		return err
	}
	_, err = r.store.db.Exec(`INSERT INTO recordings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.id, r.key, r.session, r.dir, r.project, r.branch, r.head, r.stack, r.began, r.background, r.joinedPaths(), r.agent, r.trustedAt)
	if err != nil {
		r.release()
	}
	return err
}

// A File describes a file that changed during a recording.
type File struct {
	Path    string // absolute
	Shared  bool   // another command was running too, so either may have changed it
	Ignored bool   // git ignores it
	Tracked bool   // git tracks it
	Created bool   // it did not exist before
}

// End finishes the recording, even if ctx is done, and returns the files that changed.
func (r *Recording) End(ctx context.Context) (files []File, err error) {
	if r == nil {
		return nil, nil
	}
	s := r.store
	defer func() {
		// After an error the lease file is left in place, so the next recording finishes this
		// recording as if its process had been killed.
		if r.release(); err == nil {
			_ = os.Remove(s.leasePath(r.id))
		}
	}()
	return r.collect(ctx, func() error { return s.unregister(r) })
}

// ContinueInBackground returns the files that have changed so far, like End, but leaves the
// recording open for the processes that its command has left running. From now on, a change is
// attributed to r only if no write, and no foreground command of r's agent, can have made it.
func (r *Recording) ContinueInBackground(ctx context.Context) ([]File, error) {
	return r.collect(ctx, func() error {
		return r.store.db.write(func(b *batch) {
			b.exec(`UPDATE recordings SET background = TRUE WHERE id = ?`, r.id)
			b.exec(`DELETE FROM findings WHERE recording = ?`, r.id)
		})
	})
}

// collect returns the files that have changed during r. It calls the function then before it
// unlocks the store.
func (r *Recording) collect(ctx context.Context, then func() error) (files []File, err error) {
	s := r.store
	ctx = context.WithoutCancel(ctx)
	err = s.update(ctx, func() error {
		open, err := s.openRecordings(ctx)
		if err != nil {
			return err
		}
		if err := s.indexer.refresh(ctx, r, open, fullScan); err != nil {
			return err
		}
		if err := s.current.followBranch(ctx); err != nil {
			return err
		}
		found, err := selectAll(s.db, func(f *File) []any { return []any{&f.Path, &f.Shared, &f.Ignored, &f.Created} },
			`SELECT path, shared, ignored, created FROM findings WHERE recording = ? AND old != new ORDER BY path`, r.id)
		if err != nil {
			return err
		}
		for _, f := range found {
			f.Tracked, f.Path = s.indexer.tracked.ids[f.Path] != "", s.abs(f.Path)
			files = append(files, *f)
		}
		return then()
	})
	return files, err
}

func (s *Store) unregister(r *Recording) error {
	_, err := s.db.Exec(`DELETE FROM recordings WHERE id = ?`, r.id)
	return err
}

// openRecordings returns the recordings in progress, in any process. It first
// finishes those whose process was killed.
func (s *Store) openRecordings(ctx context.Context) ([]*Recording, error) {
	type row struct {
		Recording
		joined string
	}
	rows, err := selectAll(s.db, func(r *row) []any {
		return []any{&r.id, &r.key, &r.session, &r.dir, &r.project, &r.branch, &r.head, &r.stack, &r.began, &r.background, &r.joined, &r.agent, &r.trustedAt}
	}, `SELECT id, key, session, dir, project, branch, head, stack, began, background, paths, agent, trusted_at FROM recordings`)
	if err != nil {
		return nil, err
	}
	var open []*Recording
	for _, r := range rows {
		if r.joined != "" {
			r.paths = strings.Split(r.joined, "\x00")
		}
		r.diedAt = leaseEnd(s.leasePath(r.id))
		open = append(open, &r.Recording)
	}
	for _, r := range open {
		if r.diedAt.IsZero() {
			continue
		}
		if err := s.indexer.refresh(ctx, r, open, fullScan); err != nil {
			return nil, fmt.Errorf("cannot finish the record of an interrupted command: %w", err)
		}
		if err := s.unregister(r); err != nil {
			return nil, err
		}
		_ = os.Remove(s.leasePath(r.id))
	}
	return slices.DeleteFunc(open, func(r *Recording) bool { return !r.diedAt.IsZero() }), nil
}
