package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/git"
)

// A layout lists the files and directories that a commit is checked out with. It never changes.
type layout struct {
	// commit is that commit, or "" if it is not known.
	commit string
	// isDir has an entry for each file and directory.
	isDir map[string]bool
	// dirs lists the directories, each after its parent. The first is ".".
	dirs       []string
	submodules []string
}

// readLayout returns the layout of the index that w was checked out with, which must match commit.
func (w linkedTree) readLayout(ctx context.Context, commit string) (*layout, error) {
	entries, err := git.Repo{Command: w.pristine()}.ListIndex(ctx)
	l := &layout{commit: commit, isDir: make(map[string]bool, len(entries))}
	for _, e := range entries {
		if l.isDir[e.Path] = false; e.Mode == git.ModeSubmodule {
			l.submodules = append(l.submodules, e.Path)
		}
		for dir := path.Dir(e.Path); dir != "." && !l.isDir[dir]; dir = path.Dir(dir) {
			l.isDir[dir], l.dirs = true, append(l.dirs, dir)
		}
	}
	slices.Sort(l.dirs)
	l.dirs = slices.Insert(l.dirs, 0, ".")
	return l, err
}

// A dirStamp changes whenever a directory gains or loses an entry, is replaced or gets another mode.
// The zero value means that the directory's state is not known.
type dirStamp struct {
	inode   uint64
	changed int64 // in Unix nanoseconds
}

// A survey is the state of a worktree's directories just after they were checked out. With it, new
// files can be found without reading the directories that have not changed since.
type survey struct {
	*layout
	// pristine is the index from which the layout was read.
	pristine fs.FileInfo
	// stamps has the stamp of each directory that had only the layout's entries.
	stamps map[string]dirStamp
}

// takeSurvey saves the survey of a worktree that has just been checked out into a directory with no
// files. earlierDirs lists the empty directories that were there before. known, which may be nil,
// is reused if it is the layout of the same commit. If takeSurvey fails, there is no survey, and
// each search for new files reads all directories.
func (w *lockedBranch) takeSurvey(ctx context.Context, known *layout, earlierDirs []string) {
	c := w.checkout
	pristine, err := os.Stat(w.gitFile(pristineFile))
	if err == nil && (known == nil || known.commit != w.record.tip) {
		known, err = w.readLayout(ctx, w.record.tip)
	}
	if err != nil {
		return
	}
	s := &survey{layout: known, pristine: pristine, stamps: make(map[string]dirStamp, len(known.dirs))}
	// A directory that has changed in this tick of the clock could change again and keep its stamp.
	now := fileSystemTime(c.path(".git"))
	for _, dir := range s.dirs {
		if stamp := stampOfDir(c.path(dir)); stamp.changed < now {
			s.stamps[dir] = stamp
		}
	}
	for _, name := range slices.Concat(earlierDirs, s.submodules, []string{filepath.ToSlash(c.prefix)}) {
		for name != "." {
			name = path.Dir(name)
			delete(s.stamps, name)
		}
	}
	delete(s.stamps, ".")
	w.repo.surveys.Store(c.root, s)
}

// dirsIn returns the directories under root.
func dirsIn(root string) (dirs []string) {
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			dirs = append(dirs, name)
		}
		return nil
	})
	return dirs
}

// survey returns the survey that this process has taken of c, or nil.
func (c *Checkout) survey() *survey {
	stored, _ := c.repo.surveys.Load(c.root)
	s, _ := stored.(*survey)
	return s
}

// describes reports whether the index in a file is the one from which s was taken.
func (s *survey) describes(index string) bool {
	info, err := os.Stat(index)
	return err == nil && os.SameFile(info, s.pristine) && info.ModTime().Equal(s.pristine.ModTime())
}

// compare returns the entries at root that the layout lacks, and the directories that have another
// mode than root. It does not look for files that have been written or deleted.
func (s *survey) compare(root string) (found leftovers, err error) {
	top, err := os.Lstat(root)
	if err != nil {
		return found, err
	}
	extra := pathSet{}
	for _, dir := range s.dirs {
		full := root + "/" + dir
		if stamp := s.stamps[dir]; stamp != (dirStamp{}) && stamp == stampOfDir(full) || extra.covers(dir) {
			continue
		}
		entries, err := os.ReadDir(full)
		if errors.Is(err, fs.ErrNotExist) && dir != "." {
			continue
		} else if err != nil {
			return found, err
		}
		if info, err := os.Lstat(full); err != nil || info.Mode() != top.Mode() {
			found.chmodded = append(found.chmodded, dir)
		}
		for _, e := range entries {
			name := path.Join(dir, e.Name())
			if wantDir, known := s.isDir[name]; !known || wantDir != e.IsDir() {
				if extra[name], found.extra = true, append(found.extra, name); known && !wantDir { // It may be the copy of a submodule.
					found.touched = append(found.touched, name)
				}
			}
		}
	}
	return found, nil
}

// listOthers returns what git ls-files --others lists with flags. cmd must run git on c's index or
// on a copy of it. If c has a survey, git looks only at the paths that can be untracked.
func (c *Checkout) listOthers(ctx context.Context, cmd git.Command, flags ...string) ([]string, error) {
	args := slices.Concat([]string{"ls-files", "-z", "--others", "--exclude-standard"}, flags, []string{"--"})
	return cmd.List(ctx, append(args, c.mayBeUntracked(ctx, cmd)...)...)
}

// mayBeUntracked returns paths that cover all of c's untracked files, or nil if it knows of no short list.
func (c *Checkout) mayBeUntracked(ctx context.Context, cmd git.Command) []string {
	s := c.survey()
	if s == nil {
		return nil
	}
	found, err := s.compare(c.root)
	var unstaged []string
	if err == nil && !s.describes(c.IndexFile()) {
		unstaged, err = git.Index{Git: cmd}.DeletedSince(ctx, s.commit)
	}
	// Git fails if all the paths are inside one directory that it lists. Adding .git to the paths
	// avoids that.
	paths := slices.Concat([]string{".git"}, found.extra, unstaged)
	if err != nil || len(paths) > maxPathArguments {
		return nil
	}
	return paths
}

// rustFiles returns the layout's Rust source files.
func (l *layout) rustFiles() (names []string) {
	for name, isDir := range l.isDir {
		if !isDir && strings.HasSuffix(name, ".rs") {
			names = append(names, name)
		}
	}
	return names
}
