package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Spares lists the trees whose agents have ended, and whose files a new tree may therefore take
// over instead of checking out its own. The zero value is an empty list.
type Spares struct {
	mu    sync.Mutex
	trees []Tree
}

// Add offers a tree for reuse. Whether all of its work is saved elsewhere is checked only when the tree is taken.
func (s *Spares) Add(t Tree) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.trees, t) {
		s.trees = append(s.trees, t)
	}
}

// next removes and returns the tree that has been on the list for longest.
func (s *Spares) next() (t Tree, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ok = len(s.trees) > 0; ok {
		t, s.trees = s.trees[0], s.trees[1:]
	}
	return t, ok
}

// errNotSpare means that a tree has something that would be lost if its files were reused.
var errNotSpare = errors.New("the worktree is in use, or has work that its branch lacks")

// A spare is a tree that is locked against its agent, and whose directory has nothing that exists only there.
type spare struct {
	*lockedBranch
	layout    *layout
	leftovers leftovers
	// unchanged has the dependencies that are still as they were copied.
	unchanged map[string]copyState
}

// claim locks t, checks that its files can be reused, and saves its output. If it returns
// an error, t's directory is as it was. Otherwise the caller must call the spare's unlock.
func (b Branches) claim(ctx context.Context, t Tree) (_ *spare, err error) {
	hold := b.holdLock(t)
	if free, _ := hold.TryLock(); !free {
		return nil, errNotSpare
	}
	w, err := b.lock(ctx, t)
	if err != nil {
		return nil, errors.Join(err, hold.Close())
	}
	s, unlock := &spare{lockedBranch: w}, w.unlock
	s.unlock = func() {
		unlock()
		_ = hold.Close() // closing the file releases it in any case
	}
	if err := s.prepare(ctx); err != nil {
		s.unlock()
		return nil, err
	}
	return s, nil
}

func (s *spare) prepare(ctx context.Context) (err error) {
	if !s.mayHaveWork() || !exists(s.gitFile(pristineFile)) || hasProcessIn(s.checkout.root) {
		return errNotSpare
	}
	if s.leftovers, err = s.findLeftovers(ctx); err != nil {
		return err
	}
	ignored, err := s.checkCommitted(ctx)
	if err != nil {
		return err
	}
	s.unchanged = s.unchangedCopies()
	submodules, err := s.checkout.submodules(ctx)
	if err != nil {
		return err
	}
	for _, name := range submodules { // Git does not see the changes in the copy of a submodule.
		if _, ok := s.unchanged[name]; !ok && hasFiles(s.checkout.path(name)) {
			return errNotSpare
		}
	}
	if err := s.saveAllOutput(ignored); err != nil {
		return err
	}
	return s.flushBranch(ctx)
}

// maxPathArguments is how many paths are worth naming on git's command line. For more, git looks at all files.
const maxPathArguments = 100

// checkCommitted returns errNotSpare unless the branch has every file that git does not ignore.
// It returns the ignored files and directories.
func (s *spare) checkCommitted(ctx context.Context) (ignored []string, err error) {
	committed, err := s.pristine().List(ctx, "diff-index", "--cached", "-z", "--name-only", "--no-renames", s.record.tip, "--")
	if err != nil {
		return nil, err
	}
	// Any other file is still as it was checked out, and the same on the branch.
	paths := slices.Concat([]string{".git"}, committed, s.leftovers.touched, s.leftovers.extra)
	if len(paths) > maxPathArguments {
		paths = nil
	}
	lines, err := s.checkout.git.List(ctx, append([]string{"status", "-z", "--porcelain=v2", "--branch", "--no-ahead-behind",
		"--untracked-files=all", "--ignored=matching", "--no-renames", "--ignore-submodules=all", "--"}, paths...)...)
	if err != nil {
		return nil, err
	}
	for _, line := range lines {
		switch kind, rest, _ := strings.Cut(line, " "); kind {
		case "#":
		case "!":
			ignored = append(ignored, rest)
		default:
			return nil, errNotSpare
		}
	}
	if !slices.Contains(lines, "# branch.oid "+s.record.tip) || !slices.Contains(lines, "# branch.head "+s.record.Branch) {
		return nil, errNotSpare
	}
	return ignored, nil
}

// flushBranch makes the branch's commits survive a power cut, because they are about to be the only
// copy of the work. By default, git leaves it to the system when new objects reach the disk.
func (s *spare) flushBranch(ctx context.Context) error {
	if s.record.tip == s.record.Base {
		return nil
	}
	ids, err := s.newObjects(ctx)
	if err != nil {
		return fmt.Errorf("cannot list the objects of %s: %w", s.record.Branch, err)
	}
	files := []string{filepath.Join(s.repo.commonDir, s.record.branchRef())}
	for _, id := range ids {
		files = append(files, filepath.Join(s.repo.commonDir, "objects", id[:2], id[2:]))
	}
	var group errgroup.Group
	group.SetLimit(16) // A file system can serve concurrent flushes with one write to its journal.
	for _, name := range files {
		group.Go(func() error {
			if f, err := os.Open(name); err == nil { // Otherwise it is in a pack, which git flushes itself.
				_, _ = f.Sync(), f.Close() // Windows cannot flush a file that is open for reading.
			}
			return nil
		})
	}
	return group.Wait()
}

// newObjects returns the ids of the branch's commits, and of the trees and blobs that they change.
// Unlike git rev-list --objects, it does not read all the trees of the base.
func (s *spare) newObjects(ctx context.Context) (ids []string, err error) {
	commits, err := s.repo.Output(ctx, "rev-list", s.record.Base+".."+s.record.tip, "--")
	if err != nil {
		return nil, err
	}
	text, err := s.repo.WithInput(commits).Output(ctx, "diff-tree", "--stdin", "--always", "--root", "-m", "-r", "-t", "--no-abbrev", "--format=%H %T")
	for line := range strings.Lines(text) {
		// A change is ":MODE MODE ID ID STATUS", and then a tab and a path.
		if fields := strings.Fields(line); !strings.HasPrefix(line, ":") {
			ids = append(ids, fields...)
		} else if strings.Trim(fields[3], "0") != "" {
			ids = append(ids, fields[3])
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids))), err
}
