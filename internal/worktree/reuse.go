package worktree

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/cadre/cadre/internal/git"
)

// These suffixes are added to a worktree's path to name the directories that belong to it.
const (
	spareSuffix = ".spare" // what is being taken over from a spare; it never has work that exists only there
	cacheSuffix = ".cache"
)

// CacheDir returns the directory for the build caches of the worktree at root. The caches pass to
// the worktree that reuses its files.
func CacheDir(root string) string { return root + cacheSuffix }

// repairFrom is like repair, but fills an empty directory with the files of one of spares if it can.
//
// A kill at any point loses nothing. The spare gives up its directory in one rename, after which it
// is like a worktree that the user has deleted. Its files are cleaned under another name, and
// arrive while this worktree is marked as incomplete, so they never count as its agent's work.
func (w *lockedBranch) repairFrom(ctx context.Context, spares *Spares) error {
	if w.mayHaveWork() || hasFiles(w.checkout.root) {
		return w.repair(ctx)
	}
	earlierDirs := dirsIn(w.checkout.root)
	known, err := w.fill(ctx, spares)
	if err == nil {
		w.takeSurvey(ctx, known, earlierDirs)
	}
	return err
}

// fill checks out a worktree that has no files. If it takes those of a spare, it returns that spare's layout.
func (w *lockedBranch) fill(ctx context.Context, spares *Spares) (*layout, error) {
	for t, ok := spares.next(); ok && ctx.Err() == nil; t, ok = spares.next() {
		if t.Dir == w.checkout.root {
			continue
		}
		s, err := w.parent.Branches().claim(ctx, t)
		if err != nil {
			continue // The tree stays as it is.
		}
		sparse := exists(s.gitFile(sparseFile))
		if err = w.takeOver(ctx, s); err == nil {
			err = w.resetTouched(ctx, s.leftovers.touched, sparse || exists(w.gitFile(sparseFile)))
		}
		if err == nil || ctx.Err() != nil {
			return s.layout, err
		}
		clear(w.spareCopies)
		if err := w.remove(ctx); err != nil { // A new checkout does not depend on what went wrong.
			return nil, err
		}
		break
	}
	return nil, w.repair(ctx)
}

// takeOver moves the files that s was checked out with into w's directory, together with the index
// from that time. After a kill, a checkout therefore rewrites exactly the files that have been
// touched since, or that differ in w's commit. It unlocks s.
func (w *lockedBranch) takeOver(ctx context.Context, s *spare) error {
	defer s.unlock()
	root := w.checkout.root
	staged := filepath.Join(root+spareSuffix, "files")
	if err := w.register(ctx, w.record.tip); err != nil {
		return err
	}
	err := errors.Join(w.markIncomplete(), w.writeDotGit(), os.RemoveAll(w.checkout.IndexFile()), removeAll(root+spareSuffix), os.Mkdir(root+spareSuffix, 0o700))
	if err == nil {
		err = os.Link(s.gitFile(pristineFile), w.checkout.IndexFile())
	}
	if err == nil {
		err = os.Rename(s.checkout.root, staged)
	}
	if err != nil {
		return err
	}
	if removeAll(CacheDir(root)) == nil {
		_ = os.Rename(CacheDir(s.checkout.root), CacheDir(root)) // Without it, the caches merely start empty.
	}
	for name, state := range s.unchanged {
		if os.Rename(filepath.Join(staged, name), w.spareCopy(name)) == nil {
			w.spareCopies[name] = state
		}
	}
	if err := errors.Join(s.remove(ctx), s.leftovers.remove(staged, root)); err != nil {
		return err
	}
	return moveInto(staged, root)
}

// sparseFile has the patterns of a sparse checkout, in its git directory.
const sparseFile = "info/sparse-checkout"

// resetTouched finishes a takeover. If the spare was checked out with the files that w needs, as it
// is among children that start together, git writes the touched files without looking at the others.
func (w *lockedBranch) resetTouched(ctx context.Context, touched []string, sparse bool) error {
	for _, name := range touched { // Git would skip those that it considers unchanged.
		if isRealDir(w.checkout.root, path.Dir(name)) {
			_ = os.Remove(w.checkout.path(name))
		}
	}
	if err := w.setHead(ctx, w.record.tip); err != nil {
		return err
	}
	if sparse || w.checkout.git.Run(ctx, "diff-index", "--cached", "--quiet", "HEAD", "--") != nil {
		return w.checkOut(ctx)
	}
	return w.checkOutWith(func(cmd git.Command) error {
		if len(touched) == 0 { // Git reads a file each time until the index is newer than the file.
			return cmd.Run(ctx, "update-index", "--force-write-index")
		}
		return cmd.WithInput(strings.Join(touched, "\x00")).Run(ctx, "checkout-index", "--force", "--index", "-z", "--stdin")
	})
}

// remove deletes the leftovers from the files at dir, and gives directories the mode of the directory model.
func (l leftovers) remove(dir, model string) error {
	info, err := os.Stat(model)
	if err != nil {
		return err
	}
	for _, name := range l.chmodded {
		err = errors.Join(err, os.Chmod(filepath.Join(dir, name), info.Mode()))
	}
	for _, name := range l.extra {
		err = errors.Join(err, removeAll(filepath.Join(dir, name)))
	}
	return err
}

// moveInto moves the entries of one directory into another. It keeps the directories that exist
// there, because a process may have one of them as its working directory.
func moveInto(from, to string) error {
	entries, err := os.ReadDir(from)
	for _, e := range entries {
		source, dest := filepath.Join(from, e.Name()), filepath.Join(to, e.Name())
		if info, missing := os.Lstat(dest); missing == nil && info.IsDir() && e.IsDir() {
			err = errors.Join(err, moveInto(source, dest))
		} else {
			err = errors.Join(err, os.Rename(source, dest))
		}
	}
	return err
}
