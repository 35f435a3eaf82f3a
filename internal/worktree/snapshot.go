package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cadre/cadre/internal/git"
	"github.com/cadre/cadre/internal/worktree/relocate"
)

// MaxUntrackedMB is the size above which an untracked file counts as large.
// Git would take too long to store a large file, so it is treated as ignored.
const MaxUntrackedMB = 100

// snapshotSubject is the subject of the commit that has a checkout's uncommitted changes.
const snapshotSubject = "Uncommitted work"

// A Snapshot is a checkout's working files at one moment, except for ignored and large ones.
type Snapshot struct {
	// Head is the commit that was checked out. It is empty before the first commit.
	Head string `json:"head"`
	// Commit has the files. It is Head if nothing is uncommitted, and otherwise a child of Head.
	Commit string `json:"commit"`
	// Tree is the tree of Commit. Two snapshots have the same files exactly if they have the same Tree.
	Tree string `json:"tree"`
	// Omitted lists the untracked nested repositories, which git cannot record.
	Omitted []string `json:"omitted,omitempty"`
	// Large lists the untracked files that are left out because of their size.
	Large []string `json:"large,omitempty"`
}

// Snapshot records the staged, unstaged and untracked work, and changes no
// file, index or ref. Denied files are recorded as HEAD has them.
func (c *Checkout) Snapshot(ctx context.Context) (Snapshot, error) {
	c.ignoredSinceSnapshot.Store(new(sync.OnceValues(func() ([]string, error) { return c.ignored(context.WithoutCancel(ctx)) })))
	s, err := newStage(ctx, c)
	if err != nil {
		return Snapshot{}, err
	}
	defer s.Close()
	return s.snapshot(ctx)
}

// Changed returns the paths, relative to the root, that differ between two snapshots.
func (c *Checkout) Changed(ctx context.Context, from, to Snapshot) ([]string, error) {
	return c.repo.ChangedPaths(ctx, from.Tree, to.Tree)
}

// isLarge reports whether a snapshot would leave name out for its size if it were untracked.
func (c *Checkout) isLarge(name string) bool {
	info, err := os.Lstat(c.path(name))
	return !c.includeLarge && err == nil && info.Mode().IsRegular() && info.Size() > MaxUntrackedMB<<20
}

// A stage is a private index that matches a checkout's working files, and the lists of what it leaves out.
type stage struct {
	git.Index
	checkout *Checkout

	nestedRepos []string
	large       []string
	denied      []string // the denied files that have changed
}

// newStage stages all of c's files except those that are ignored, large, denied,
// copied in as dependencies, or within exclude. The caller must close the stage.
func newStage(ctx context.Context, c *Checkout, exclude ...string) (*stage, error) {
	return newStageAt(ctx, c, c.repo.tempIndexPath(), exclude...)
}

// newStageAt is like newStage, but uses the given path for the index.
func newStageAt(ctx context.Context, c *Checkout, file string, exclude ...string) (*stage, error) {
	s := &stage{Index: git.NewIndex(c.git.Command, file), checkout: c}
	var err error
	// Git never writes an index in place. A link would make the user's index look changed, by its time.
	if c.isUsers() || os.Link(c.IndexFile(), file) != nil {
		err = copyIndex(c.IndexFile(), file)
	}
	if err == nil {
		err = s.unstageDenied(ctx)
	}
	if err == nil {
		err = s.scan(ctx, exclude...)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// copyIndex preserves the modification time, from which git decides which entries it must check again.
func copyIndex(from, to string) error {
	f, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	return relocate.CopyFile(f, to)
}

// scan brings the stage up to date with the working files.
func (s *stage) scan(ctx context.Context, exclude ...string) error {
	var tracked, untracked []string
	var group errgroup.Group
	group.Go(func() (err error) {
		tracked, err = s.Git.List(ctx, "diff-files", "-z", "--name-status", "--ignore-submodules=dirty")
		return err
	})
	group.Go(func() (err error) {
		untracked, err = s.checkout.listOthers(ctx, s.Git)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	var deleted, changed []string
	for statusAndName := range slices.Chunk(tracked, 2) {
		if status, name := statusAndName[0], statusAndName[1]; status == "D" {
			deleted = append(deleted, name)
		} else {
			changed = append(changed, name)
		}
	}
	excluded := setOf(slices.Concat(s.checkout.copied(), exclude))
	for _, name := range slices.DeleteFunc(untracked, excluded.covers) {
		if dir, ok := strings.CutSuffix(name, "/"); ok {
			s.nestedRepos = append(s.nestedRepos, dir)
		} else if s.checkout.isLarge(name) {
			s.large = append(s.large, name)
		} else {
			changed = append(changed, name)
		}
	}
	if err := s.Remove(ctx, deleted); err != nil {
		return err
	}
	return s.addAllowed(ctx, changed)
}

// removeAdded removes the entries within exclude that were added since commit, as by git add --force.
func (s *stage) removeAdded(ctx context.Context, commit string, exclude []string) error {
	if len(exclude) == 0 {
		return nil
	}
	added, err := s.AddedSince(ctx, commit)
	if err != nil {
		return err
	}
	return s.Remove(ctx, filter(added, setOf(exclude).covers))
}

func (s *stage) snapshot(ctx context.Context) (snap Snapshot, err error) {
	c := s.checkout
	if snap.Tree, err = s.WriteTree(ctx); err != nil {
		return snap, err
	}
	if snap.Head, err = c.HeadCommit(ctx); err != nil {
		return snap, err
	}
	snap.Commit, snap.Omitted, snap.Large = snap.Head, s.nestedRepos, s.large
	if snap.Head != "" {
		if committed, err := c.repo.TreeOf(ctx, snap.Head); err != nil || committed == snap.Tree {
			return snap, err
		}
	}
	snap.Commit, err = c.repo.Commit(ctx, git.Cadre(), snapshotSubject, snap.Tree, snap.Head)
	return snap, err
}
