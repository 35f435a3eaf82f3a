package changes

import (
	"context"
	"os"
	"path/filepath"

	"github.com/cadre/cadre/internal/files"
)

// A workspace is large enough for a user to feel its scans if it has largeEntries files.
// Git's index takes about largeGitIndex bytes for that many.
const (
	largeEntries  = 1000
	largeGitIndex = 80 << 10
)

// Prepare starts to load the index and scan the workspace in the background, so that the first
// command of a turn need not wait for that. If the store does not exist yet, Prepare creates it only
// for a large git checkout or if a command is certain to follow, and indexes only the files that git tracks.
func (s *Store) Prepare(ctx context.Context, turn Turn, certain bool) {
	if !s.preparing.TryLock() {
		return
	}
	go func() {
		defer s.preparing.Unlock()
		if certain || s.exists() || s.isLargeCheckout() {
			_ = s.update(ctx, func() error { return s.prepare(ctx, turn) }) // The first command meets and reports any error.
		}
	}()
}

func (s *Store) isLargeCheckout() bool {
	gitDir, _ := files.GitDirs(s.opts.Root)
	info, err := os.Stat(filepath.Join(gitDir, "index"))
	return s.opts.Checkout != nil && err == nil && info.Size() >= largeGitIndex
}

func (s *Store) prepare(ctx context.Context, turn Turn) (err error) {
	ix := &s.indexer
	if err := ix.loadIndex(); err != nil {
		return err
	}
	open, err := s.openRecordings(ctx)
	if err != nil {
		return err
	}
	if ix.watcher == nil && (len(ix.index) >= largeEntries || s.isLargeCheckout()) {
		ix.watcher, ix.workspace = newWatcher(s.opts.Dir), item{} // Directories are watched from their next listing.
	}
	if len(ix.index) == 0 && len(open) == 0 {
		_ = s.saveOwner() // If this fails, the store is merely not deleted with its root.
		err = ix.refresh(ctx, &Recording{dir: s.scope}, nil, trackedScan)
	} else {
		_, err = ix.scanFolder(ctx, s.scope, true, fullScan)
	}
	if s.current.enter(ctx, turn.key()); ctx.Err() != nil {
		s.current = currentTurn{store: s}
	}
	return err
}
