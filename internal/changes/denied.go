package changes

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/worktree"
)

// A DenyWatch finds the files that a command creates although a rule denies
// writing them. A sandbox can only protect the files that exist when it starts.
// Unlike a recording, it also looks in caches.
type DenyWatch struct {
	store  *Store
	guard  files.Guard
	before map[string]bool

	// The watch also covers the files under settingsRoots, outside caches, of which isSettings is true.
	settingsRoots []string
	isSettings    func(file string) bool

	includeCommitted bool
}

// WatchDenied lists the workspace's files that guard denies writing. With no such rule, or
// if guard is nil, it reads nothing.
func (s *Store) WatchDenied(guard files.Guard) *DenyWatch {
	w := &DenyWatch{store: s, before: map[string]bool{}}
	if guard != nil && guard.DeniesWrites() {
		w.guard = guard
	}
	w.walk(func(file string) { w.before[file] = true })
	return w
}

// AndSettings extends w to the files at or under roots of which isSettings is true, and returns w.
// Caches are left out, because packages often contain their authors' settings.
func (w *DenyWatch) AndSettings(roots []string, isSettings func(file string) bool) *DenyWatch {
	w.settingsRoots, w.isSettings = roots, isSettings
	w.walkSettings(func(file string) { w.before[file] = true })
	return w
}

// IsEmpty reports whether w watches nothing.
func (w *DenyWatch) IsEmpty() bool {
	return len(w.settingsRoots) == 0 && w.guard == nil
}

// Existing returns the watched files that were there when the watch began.
func (w *DenyWatch) Existing() []string { return slices.Sorted(maps.Keys(w.before)) }

// Denies reports whether a rule denies writing one of the files that New has returned.
func (w *DenyWatch) Denies(names []string) bool {
	return w.guard != nil && slices.ContainsFunc(names, func(name string) bool { return w.guard.Frozen(filepath.Join(w.Dir(), name)) })
}

// walk visits the watched files, and the directories that cannot be read.
func (w *DenyWatch) walk(visit func(file string)) {
	if w.guard != nil {
		w.walkUnder(w.guard.Roots(), w.guard.Frozen, func(string) bool { return false }, visit)
	}
	w.walkSettings(visit)
}

func (w *DenyWatch) walkSettings(visit func(file string)) {
	isCache := func(dir string) bool {
		return dir != w.Dir() && worktree.HasCacheName(filepath.Base(dir)) && !w.isSettings(dir)
	}
	w.walkUnder(w.settingsRoots, w.isSettings, isCache, visit)
}

func (w *DenyWatch) walkUnder(roots []string, watched, skip func(path string) bool, visit func(file string)) {
	opts := w.store.opts
	for _, start := range roots {
		if files.Within(start, opts.Dir) {
			start = opts.Dir
		} else if !files.Within(opts.Dir, start) {
			continue
		}
		_ = filepath.WalkDir(start, func(file string, d fs.DirEntry, err error) error {
			switch {
			case d == nil:
			case d.IsDir() && (d.Name() == ".git" || file == opts.State || skip(file)):
				return fs.SkipDir
			case err != nil, !d.IsDir() && watched(file):
				visit(file)
			}
			return nil
		})
	}
}

// existed reports whether a file existed when the watch began. It also reports true if the file is
// in a directory that could not be read then.
func (w *DenyWatch) existed(file string) bool {
	return w.before[file] || file != filepath.Dir(file) && w.existed(filepath.Dir(file))
}

// Dir returns the workspace's directory.
func (w *DenyWatch) Dir() string { return w.store.opts.Dir }

// New returns the sorted paths, relative to the workspace, of the files that MoveNew would move.
func (w *DenyWatch) New() (created []string) {
	w.walk(func(file string) {
		if name, _ := files.RelWithin(w.Dir(), file); !w.existed(file) {
			created = append(created, name)
		}
	})
	slices.Sort(created)
	return w.withoutCheckedOut(slices.Compact(created))
}

// Accept stops watching files that New has returned.
func (w *DenyWatch) Accept(names []string) {
	for _, name := range names {
		w.before[filepath.Join(w.Dir(), name)] = true
	}
}

// Rewind makes w continue an earlier watch, which began when only the named files existed. The
// names are relative to the workspace.
func (w *DenyWatch) Rewind(names []string) {
	clear(w.before)
	w.Accept(names)
}

// IncludeCommitted makes w find a new file even if git's HEAD has it.
func (w *DenyWatch) IncludeCommitted() { w.includeCommitted = true }

// MoveNew moves the denied files that have appeared into a new directory under cadre's state
// directory, where nothing deletes them. It returns the new directory, and the files' paths
// relative to the workspace. It leaves the files that git has checked out, as when the user
// switches branches during a command.
func (w *DenyWatch) MoveNew() (dir string, moved []string, err error) {
	opts, created := w.store.opts, w.New()
	if len(created) == 0 {
		return "", nil, nil
	}
	root, err := os.OpenRoot(opts.Dir)
	if err != nil {
		return "", nil, err
	}
	defer root.Close()
	dir = filepath.Join(opts.State, "denied", time.Now().Format("20060102-150405-")+rand.Text()[:6])
	for _, name := range created {
		info, _ := lookup(root, name)
		if info == nil || info.IsDir() { // The watch of a concurrent command has moved the file.
			continue
		}
		if moveErr := moveOut(root, name, info, filepath.Join(dir, name)); moveErr != nil {
			err = errors.Join(err, moveErr)
		} else {
			moved = append(moved, name)
		}
	}
	return dir, moved, err
}

// withoutCheckedOut removes from names the files that git's HEAD has, and stops watching them.
func (w *DenyWatch) withoutCheckedOut(names []string) []string {
	if len(names) == 0 || w.includeCommitted {
		return names
	}
	s := w.store
	if c := s.checkout(); c != nil {
		entries, _ := c.Head().CheckedOutFiles(context.Background()) // If git fails, no file is exempt.
		for _, e := range entries {
			w.before[s.abs(e.Path)] = true
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return w.before[filepath.Join(s.opts.Dir, name)] })
}

// moveOut copies a file and then removes it, since the state may be on another file system.
func moveOut(root *os.Root, name string, info fs.FileInfo, to string) error {
	err := os.MkdirAll(filepath.Dir(to), 0o700)
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		err = copyOut(root, name, info.Mode(), to)
	case info.Mode().Type() == fs.ModeSymlink:
		var target string
		if target, err = root.Readlink(name); err == nil {
			err = os.Symlink(target, to)
		}
	}
	if err != nil {
		return err
	}
	return root.Remove(name)
}

func copyOut(root *os.Root, name string, mode fs.FileMode, to string) error {
	from, err := root.Open(name)
	if err != nil {
		return err
	}
	defer from.Close()
	f, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(f, from)
	return errors.Join(err, f.Sync(), f.Close())
}
