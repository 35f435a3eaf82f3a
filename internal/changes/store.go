// Package changes records what agents change in a directory, so that a turn can be shown, undone
// and redone, and so that a report can name the files that a command changed.
//
// A [Store] has an index of the files as it last saw them, and a copy of each file. Every file
// write and shell command is wrapped in a [Recording], which starts with [Store.BeginWrite] or
// [Store.BeginCommand] and finishes with [Recording.End]. At the start and at the end, the store
// compares the files with the index. It attributes each difference to the recordings that are open
// at that moment. If none is open, the user made the change.
//
// A Store is safe for concurrent use, even by several processes. A process may be killed at any
// point, and the next process then finishes its work.
package changes

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/worktree"
)

// Options say which files a store covers, and where it is kept.
type Options struct {
	State string   // cadre's state directory
	Root  string   // the root of the git checkout, or the workspace if there is no checkout
	Dir   string   // the workspace, which is Root or a directory inside Root
	Env   []string // the environment, which locates the user's global ignore rules

	// Checkout, if set, opens the git checkout at Root. Files whose exact bytes
	// git already has are then copied only when an agent changes them.
	Checkout func() (*worktree.Checkout, error)

	// Hidden, if set, reports whether a rule denies reading an absolute path.
	// [Store.Diff] leaves out the content of such files.
	Hidden func(path string) bool
}

// A Store records the changes under one root directory. It does not touch the disk until it is
// first used.
type Store struct {
	opts    Options
	dir     string // contains the database and the objects
	scope   string // Dir, relative to Root
	objects objects

	// These parts of the store are used only while it is locked.
	indexer  indexer
	reverter reverter
	disk     disk

	mu      sync.Mutex
	db      *database // nil until the first use
	root    *os.Root  // open while the store is locked
	garbage bool      // some copies may no longer be needed, so Close collects them

	current currentTurn

	preparing sync.Mutex // is held while Prepare works
}

// New returns the store of o.Root. The caller must close it.
func New(o Options) *Store {
	dir := storeDir(o.State, o.Root)
	scope, _ := files.RelWithin(o.Root, o.Dir)
	s := &Store{opts: o, dir: dir, scope: scope, objects: objects(filepath.Join(dir, "objects"))}
	s.indexer.store, s.reverter.store, s.disk.store, s.current.store = s, s, s, s
	return s
}

func storeDir(state, root string) string {
	return filepath.Join(state, "changes", fmt.Sprintf("%.8x", sha256.Sum256([]byte(root))))
}

// FindRoot returns the nearest directory at or above dir that has a store. If there is none, it
// returns dir.
func FindRoot(state, dir string) string {
	for at := dir; at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, err := os.Stat(storeDir(state, at)); err == nil {
			return at
		}
	}
	return dir
}

func (s *Store) exists() bool {
	_, err := os.Stat(s.dir)
	return err == nil || s.adoptRenamed()
}

// abs returns the absolute form of a path that is relative to the root.
func (s *Store) abs(path string) string { return filepath.Join(s.opts.Root, filepath.FromSlash(path)) }

// lock gives the caller exclusive use of the store, among goroutines and processes. The lock file
// is next to the store's directory, so that [Store.Clear] does not delete it.
func (s *Store) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(s.dir), 0o700); err != nil {
		return nil, err
	}
	s.mu.Lock()
	file := flock.New(s.dir + ".lock")
	if _, err := file.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		s.mu.Unlock()
		return nil, err
	}
	return func() {
		_ = file.Unlock() // closing the file releases it in any case
		s.mu.Unlock()
	}, nil
}

// update runs f with the store locked and open.
func (s *Store) update(ctx context.Context, f func() error) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.open(); err != nil {
		return fmt.Errorf("cannot open the record of changes in %s (`cadre clean --force` starts a new one): %w", s.dir, err)
	}
	if s.root, err = os.OpenRoot(s.opts.Root); err != nil {
		return err
	}
	defer s.root.Close()
	return f()
}

// open connects to the database. If another process has written to the database, open drops this
// process's caches.
func (s *Store) open() (err error) {
	if s.db != nil && s.db.wasReplaced() {
		s.disconnect()
	}
	if s.db == nil {
		s.exists() // This adopts the record of a renamed root.
		if s.db, err = openDatabase(s.dir); err != nil {
			return err
		}
	}
	if changed, err := s.db.changedElsewhere(); err != nil || !changed {
		return err
	}
	s.indexer.dropCaches()
	return s.flagHidden()
}

func (s *Store) disconnect() {
	if s.db != nil {
		_ = s.db.Close() // everything is committed
	}
	s.db, s.garbage, s.current = nil, false, currentTurn{store: s}
	s.indexer.watcher.close()
	s.indexer.watcher = nil
	s.indexer.oversized.Clear()
	s.indexer.dropCaches()
}

func (ix *indexer) dropCaches() { ix.index, ix.tracked, ix.workspace = nil, trackedFiles{}, item{} }

// Close deletes the copies that nothing needs any more, and frees the store's
// memory and files. The store can be used again.
func (s *Store) Close() {
	s.preparing.Lock()
	defer s.preparing.Unlock()
	s.mu.Lock()
	due := s.garbage
	s.mu.Unlock()
	if due && s.exists() {
		_ = s.update(context.Background(), s.collectGarbage) // a later session tries again
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disconnect()
}

// maxTurns is how many turns can be undone.
const maxTurns = 100

func (s *Store) collectGarbage() error {
	if err := s.db.pruneTurns(maxTurns); err != nil {
		return err
	}
	used, err := s.db.usedObjects()
	if err != nil {
		return err
	}
	return s.objects.keepOnly(used)
}

// OnlyCopies returns the paths of the files that have a version which exists only in the store.
// [Store.Clear] would destroy those versions.
func (s *Store) OnlyCopies(ctx context.Context) (paths []string, err error) {
	if !s.exists() {
		return nil, nil
	}
	err = s.update(ctx, func() error {
		turns, err := selectAll(s.db, (*turn).fields, `SELECT `+turnColumns+` FROM turns`)
		replaced, elsewhere := map[string][]string{}, map[string]bool{}
		for _, t := range turns {
			err = errors.Join(err, t.load(s.db))
			for _, name := range t.paths {
				replaced[name] = append(replaced[name], t.changes[name][0].old.copyID())
			}
		}
		s.indexer.reloadTracked(ctx)
		for _, id := range s.indexer.tracked.ids {
			elsewhere[id] = true
		}
		for name := range replaced {
			now, _ := s.disk.present(name) // A file that cannot be read does not count as a copy.
			elsewhere[now.content] = true
		}
		for name, ids := range replaced {
			if slices.ContainsFunc(ids, func(id string) bool { return id != "" && !elsewhere[id] }) {
				paths = append(paths, name)
			}
		}
		return err
	})
	slices.Sort(paths)
	return paths, err
}

// Clear deletes the whole record, after which nothing can be undone or redone.
func (s *Store) Clear(ctx context.Context) error {
	if !s.exists() {
		return nil
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if anyLeaseHeld(s.dir) {
		return errBusy
	}
	s.disconnect()
	return os.RemoveAll(s.dir)
}

// Destroy deletes the store with its lock file. It is for a root that no other process uses.
func (s *Store) Destroy() {
	s.preparing.Lock()
	defer s.preparing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disconnect()
	_, _ = os.RemoveAll(s.dir), os.Remove(s.dir+".lock") // a failure only wastes disk space
}

var errBusy = errors.New("an agent is changing files here at this moment; wait for it, or stop it with `cadre stop`")
