package changes

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// These limit the total size of the untracked files, and of the ignored files, that one scan
// copies. The smallest files are copied first.
const (
	maxCopiedMB        = 1024
	maxCopiedIgnoredMB = 256
)

// An indexer keeps a store's index up to date, and attributes the differences that it finds to recordings.
type indexer struct {
	store     *Store
	index     index
	tracked   trackedFiles
	workspace item     // the workspace's directory, with the listings of the last scan
	scans     int      // counts the scans
	watcher   *watcher // nil unless the workspace is large, and the system can watch it
	oversized sync.Map // says for each ignored directory whether it has over maxIgnoredEntries
}

// refresh brings the index up to date for the files that r covers, and attributes each difference
// to the open recordings that may have caused it.
func (ix *indexer) refresh(ctx context.Context, r *Recording, open []*Recording, depth scanDepth) (err error) {
	if err := ix.loadIndex(); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			ix.dropCaches() // The caches may contain changes that were not saved.
		}
	}()
	began := time.Now()
	var found []candidate
	if r.isCommand() {
		found, err = ix.scanFolder(ctx, r.dir, len(open) > 0, depth)
		ix.tracked.compared = true
	} else {
		found = ix.scanFiles(r.paths)
	}
	if depth == trackedScan {
		found = slices.DeleteFunc(found, func(c candidate) bool { return ix.tracked.ids[c.path] == "" && (c.info == nil || !c.info.IsDir()) })
	}
	if err != nil || len(found) == 0 {
		return err
	}
	ix.store.garbage = true // Set first, because a failed refresh also leaves unused copies.
	moves := ix.findMoves(found)
	// With no recording open, the changes are the user's, and a file whose content git already has
	// need not be copied. An agent's version is always copied, because undo and redo need it even
	// if git later prunes its blob.
	entries, err := ix.read(ctx, found, began, r.isCommand() && len(open) == 0)
	if err != nil {
		return err
	}
	made, err := ix.attribute(ctx, entries, moves, open)
	if err != nil {
		return err
	}
	return ix.store.db.write(func(b *batch) {
		for _, e := range entries {
			ix.index.put(b, e)
		}
		turns := map[string]int64{}
		for _, c := range made {
			c.save(b, turns)
		}
	})
}

func (ix *indexer) loadIndex() (err error) {
	if ix.index == nil {
		ix.index, err = ix.store.db.loadIndex()
	}
	return err
}

// A copyBudget counts the bytes that one scan has chosen to copy.
type copyBudget struct{ untracked, ignored int64 }

// admits reports whether an untracked file of the given size may be copied within the limits. If
// so, it adds the size to the budget's count.
func (b *copyBudget) admits(e *entry, size int64) bool {
	used, fileMB, totalMB := &b.untracked, int64(maxFileMB), int64(maxCopiedMB)
	if e.ignored && !e.alwaysWatched {
		used, fileMB, totalMB = &b.ignored, maxIgnoredFileMB, maxCopiedIgnoredMB
	}
	if size > fileMB<<20 || *used+size > totalMB<<20 {
		return false
	}
	*used += size
	return true
}

// read returns a new index entry for each path in found, and copies the content of the files into
// the store. If trustGit is set, it does not copy a file whose content is in git's index.
func (ix *indexer) read(ctx context.Context, found []candidate, began time.Time, trustGit bool) ([]*entry, error) {
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Compare(a.size(), b.size()) })
	entries := make([]*entry, len(found))
	var budget copyBudget
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(4) // Each reader has a whole file in memory.
	for i, f := range found {
		old := ix.index[f.path]
		e := f.newEntry(old)
		entries[i] = e
		if f.info == nil || f.info.IsDir() || f.coverage != coverFully || ix.tracked.ids[f.path] == "" && !budget.admits(e, f.size()) {
			continue
		}
		readers.Go(func() error {
			var data []byte
			if e.version, data = readVersion(ix.store.root, f.path, f.info); !e.isFile() || !e.known() {
				return ctx.Err()
			}
			e.racy = e.isRacy(began)
			wasInGit := old != nil && old.inGit && old.version == e.version // A racy file is read again unchanged.
			if e.inGit = (trustGit || wasInGit) && len(data) > 0 && ix.tracked.ids[f.path] == e.content; e.inGit {
				return ctx.Err()
			}
			return cmp.Or(ctx.Err(), ix.store.objects.put(e.content, data))
		})
	}
	return entries, readers.Wait()
}

// newEntry returns the index entry for f, without reading the file's content. The old entry for the
// same path may be nil.
func (f candidate) newEntry(old *entry) *entry {
	e := &entry{path: f.path, ignored: f.ignored, alwaysWatched: f.alwaysWatched || f.info != nil && old != nil && old.alwaysWatched}
	if f.info != nil {
		e.version, e.stamp = withoutContent(f.info), stampOf(f.info)
	} else if old != nil {
		e.ignored = old.ignored
	}
	switch f.coverage {
	case coverStamp:
		e.version = uncopied(f.info)
	case coverNothing:
		e.version = version{content: unwatched}
	}
	return e
}

func (f candidate) size() int64 {
	if f.info == nil {
		return 0
	}
	return f.info.Size()
}

// An attributedChange is a change together with the recordings that may have made it.
type attributedChange struct {
	change
	by []*Recording
}

// attribute compares entries with the index, and returns the changes that an open recording may
// have made. Where only git has a changed file's old content, attribute copies that content into
// the store.
func (ix *indexer) attribute(ctx context.Context, entries []*entry, moves moves, open []*Recording) (made []attributedChange, err error) {
	if len(open) == 0 {
		return nil, nil
	}
	var inGit []string
	for _, e := range entries {
		c := attributedChange{change: change{path: e.path, old: ix.index.lastSeen(ix.store.scope, e.path), new: e.version, ignored: e.ignored}}
		if isMove := moves.apply(&c.change); !isMove && (moves.isInsideMoved(e.path) || !ix.differs(e)) {
			continue
		}
		if c.by, c.source = authors(open, ix.index[e.path], e); len(c.by) == 0 {
			continue
		}
		c.hidden = ix.store.isHidden(e.path)
		c.movedIn = !c.old.exists() && e.isPlain() && moves.isFromElsewhere(e, ix.store.abs(e.path), c.by[0])
		if old := ix.index[e.path]; old != nil && old.inGit {
			inGit = append(inGit, old.content)
		}
		made = append(made, c)
	}
	copied, err := ix.copyFromGit(ctx, inGit)
	for i, c := range made {
		if old := ix.index[c.path]; old != nil && old.inGit && !copied[old.content] {
			made[i].old.content = notCopied
		}
	}
	return made, err
}

// differs reports whether e is known to differ from the index's entry for the same path.
func (ix *indexer) differs(e *entry) bool {
	was := ix.index.lastSeen(ix.store.scope, e.path)
	if was == e.version || was.content == unwatched || e.content == unwatched {
		return false
	}
	if was.mode.IsDir() && e.mode.IsDir() && was.isFolder() != e.isFolder() { // It has only crossed maxIgnoredEntries.
		return false
	}
	// The copy limits may let one scan copy a file and make the next scan skip it. The versions
	// then differ although the file has not changed, so the stamps decide.
	old := ix.index[e.path]
	return old == nil || was.known() && e.known() || old.stamp != e.stamp
}

func (s *Store) isHidden(name string) bool { return s.opts.Hidden != nil && s.opts.Hidden(s.abs(name)) }

// flagHidden marks the stored changes whose paths the current rules deny reading. The changes may
// have been recorded by a session that had different rules.
func (s *Store) flagHidden() error {
	if s.opts.Hidden == nil {
		return nil
	}
	paths, err := selectSet(s.db, `SELECT DISTINCT path FROM changes WHERE NOT hidden`)
	if err != nil {
		return err
	}
	return s.db.write(func(b *batch) {
		for name := range paths {
			if s.isHidden(name) {
				b.exec(`UPDATE changes SET hidden = TRUE WHERE path = ?`, name)
			}
		}
	})
}
