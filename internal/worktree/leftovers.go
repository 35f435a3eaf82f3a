package worktree

import (
	"context"
	"path"
	"slices"

	"github.com/cadre/cadre/internal/git"
)

// Leftovers are the traces of an agent in its worktree that a checkout would not remove.
type leftovers struct {
	// extra lists the outermost files and directories that the worktree did not have when it was checked out.
	extra []string
	// touched lists the files of the checkout that have been written or deleted since, or are in extra.
	touched []string
	// chmodded lists the directories whose mode differs from that of a new directory.
	chmodded []string
}

// pristine runs git on the index that the worktree was checked out with.
func (w linkedTree) pristine() git.Command {
	return w.checkout.git.WithConfig(exactIndexConfig...).WithEnv("GIT_INDEX_FILE=" + w.gitFile(pristineFile))
}

// findLeftovers compares the files in the worktree with those that it was checked out with. It sets s.layout.
func (s *spare) findLeftovers(ctx context.Context) (found leftovers, err error) {
	before := s.checkout.survey()
	if before == nil || !before.describes(s.gitFile(pristineFile)) {
		before = new(survey)
		if before.layout, err = s.readLayout(ctx, ""); err != nil {
			return found, err
		}
	}
	s.layout = before.layout
	if found, err = before.compare(s.checkout.root); err != nil {
		return found, err
	}
	// Git does not report a repository in a tracked directory.
	if slices.ContainsFunc(found.extra, func(name string) bool { return path.Base(name) == ".git" && name != ".git" }) {
		return found, errNotSpare
	}
	written, err := s.pristine().List(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules")
	found.touched = append(found.touched, written...)
	// Cargo does not notice that a package has moved, and would keep the old path in its programs.
	// Writing the files again gives them a new time, which makes Cargo compile them.
	if hasFiles(CacheDir(s.checkout.root)) {
		found.touched = append(found.touched, s.layout.rustFiles()...)
	}
	return found, err
}
