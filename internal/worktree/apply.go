package worktree

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	submoduleMode = "160000"
	blockedBy     = "submodules, or in the way of files here that git ignores or that are large and untracked"
)

// blocked returns the paths at which the checkout, whose files are the tree
// from, cannot become the tree to without harm to something that neither holds.
func (c *Checkout) blocked(ctx context.Context, from, to string) ([]string, error) {
	changes, err := c.repo.list(ctx, "diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none", from, to)
	if err != nil {
		return nil, err
	}
	var blocked, added []string
	deleted := pathSet{}
	for change := range slices.Chunk(changes, 2) {
		// :old-mode new-mode old-id new-id status
		switch f, name := strings.Fields(change[0][1:]), change[1]; {
		case f[0] == submoduleMode || f[1] == submoduleMode:
			blocked = append(blocked, name)
		case f[4] == "A":
			added = append(added, name)
		case f[4] == "D":
			deleted[name] = true
		}
	}
	stays := func(file string, _ fs.DirEntry) bool {
		name, _ := filepath.Rel(c.root, file)
		return !deleted[filepath.ToSlash(name)]
	}
	for _, name := range added {
		above := obstacle(c.root, path.Dir(name))
		if above != "" && !deleted[above] || above == "" && anyFile(filepath.Join(c.root, name), stays) && !c.respelled(name, deleted) {
			blocked = append(blocked, name)
		}
	}
	return blocked, nil
}

// respelled reports whether name is a deleted file in other letter case, on a file system that takes them for one.
func (c *Checkout) respelled(name string, deleted pathSet) bool {
	for old := range deleted {
		if strings.EqualFold(old, name) {
			a, errA := os.Lstat(filepath.Join(c.root, old))
			b, errB := os.Lstat(filepath.Join(c.root, name))
			return errA == nil && errB == nil && os.SameFile(a, b)
		}
	}
	return false
}

// turnInto changes the working files from one tree, which s matches, to
// another. Git writes nothing if a file has been edited in the meantime.
func (s *stage) turnInto(ctx context.Context, from, to string) error {
	if err := s.git.finish(ctx, "read-tree", "-m", "-u", "--no-sparse-checkout", from, to); err != nil {
		return fmt.Errorf("cannot change the files (the tree %.12s has them as they were): %w", from, err)
	}
	return nil
}
