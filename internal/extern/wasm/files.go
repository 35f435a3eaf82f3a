package wasm

import (
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	wazerosys "github.com/tetratelabs/wazero/sys"

	"github.com/cadre/cadre/internal/workspace"
)

// files is the agent's folder as a module sees it. Each name is resolved here,
// and only the resolved path is judged and touched. A module can make no link
// and move no folder, so it cannot change where a path leads.
type files struct {
	sys.UnimplementedFS
	grants
	ask  func(path string) bool // suspends the module until the gate has allowed a write
	open int

	// Of the current call.
	allowed map[string]bool
	changed map[string]bool
	refused string // the first path that was
}

// disk returns the arguments with which the system reaches a resolved path.
func disk(path string) (sys.FS, string) { return sysfs.DirFS(filepath.Dir(path)), filepath.Base(path) }

// find resolves name, and with follow also its last part.
func (f *files) find(name string, follow bool) (path string, errno sys.Errno) {
	path, last := filepath.Join(f.ws.Root(), name), ""
	if !follow && path != f.ws.Root() {
		path, last = filepath.Split(path)
	}
	path, err := f.ws.Resolve(path)
	if path = filepath.Join(path, last); err != nil || !f.shows(path) && path != f.ws.Root() {
		return "", f.refuse(filepath.Join(f.ws.Root(), name))
	}
	return path, 0
}

func (f *files) refuse(path string) sys.Errno {
	if f.refused == "" {
		f.refused = f.ws.Rel(path)
	}
	return sys.EACCES
}

// permit returns 0 once the gate has allowed this call to write path.
func (f *files) permit(path string) sys.Errno {
	if !f.allowed[path] {
		if !f.ask(path) {
			return sys.EACCES
		}
		if now, err := f.ws.Resolve(filepath.Dir(path)); err != nil || now != filepath.Dir(path) {
			return f.refuse(path) // it has moved while a person was deciding
		}
		f.allowed[path] = true
	}
	return 0
}

// change has do act on paths, if all may be written.
func (f *files) change(do func() sys.Errno, paths ...string) sys.Errno {
	for _, path := range paths {
		if !covers(f.write, path) {
			return f.refuse(path)
		}
		if errno := f.permit(path); errno != 0 {
			return errno
		}
	}
	errno := do()
	for _, path := range paths {
		if errno == 0 {
			f.changed[f.ws.Rel(path)] = true
		}
	}
	return errno
}

func (f *files) OpenFile(name string, flag sys.Oflag, _ fs.FileMode) (sys.File, sys.Errno) {
	path, errno := f.find(name, flag&sys.O_NOFOLLOW == 0)
	if errno != 0 {
		return nil, errno
	}
	dir, base := disk(path)
	// Merely opening a pipe or a device could block for ever.
	if st, errno := dir.Lstat(base); errno == 0 && st.Mode.Type()&^fs.ModeDir != 0 || f.open >= maxOpen && path != f.ws.Root() {
		return nil, sys.ENOTSUP
	}
	opened := &file{files: f, path: path}
	open := func() (errno sys.Errno) {
		opened.File, errno = dir.OpenFile(base, flag|sys.O_NOFOLLOW, 0o666) // WASI has no modes, so the umask decides
		return errno
	}
	if flag&(sys.O_WRONLY|sys.O_RDWR|sys.O_CREAT|sys.O_TRUNC) == 0 {
		errno = open()
	} else {
		errno = f.change(open, path)
	}
	if errno != 0 {
		return nil, errno
	}
	f.open++
	return opened, 0
}

func (f *files) Stat(name string) (wazerosys.Stat_t, sys.Errno)  { return f.stat(name, true) }
func (f *files) Lstat(name string) (wazerosys.Stat_t, sys.Errno) { return f.stat(name, false) }

func (f *files) stat(name string, follow bool) (wazerosys.Stat_t, sys.Errno) {
	path, errno := f.find(name, follow)
	if errno != 0 {
		return wazerosys.Stat_t{}, errno
	}
	dir, base := disk(path)
	return dir.Lstat(base)
}

func (f *files) Mkdir(name string, _ fs.FileMode) sys.Errno {
	path, errno := f.find(name, false)
	if errno != 0 {
		return errno
	}
	dir, base := disk(path)
	if _, errno := dir.Lstat(base); errno == 0 {
		return sys.EEXIST
	}
	if !slices.ContainsFunc(f.write, func(granted string) bool { return workspace.Within(path, granted) || workspace.Within(granted, path) }) {
		return f.refuse(path)
	}
	if errno := f.permit(path); errno != 0 {
		return errno
	}
	return dir.Mkdir(base, 0o777)
}

func (f *files) Unlink(name string) sys.Errno { return f.remove(name, sys.FS.Unlink) }
func (f *files) Rmdir(name string) sys.Errno  { return f.remove(name, sys.FS.Rmdir) }

func (f *files) remove(name string, how func(sys.FS, string) sys.Errno) sys.Errno {
	path, errno := f.find(name, false)
	if errno != 0 {
		return errno
	}
	dir, base := disk(path)
	if _, errno := dir.Lstat(base); errno != 0 {
		return errno
	}
	return f.change(func() sys.Errno { return how(dir, base) }, path)
}

func (f *files) Rename(from, to string) (errno sys.Errno) {
	if from, errno = f.find(from, false); errno != 0 {
		return errno
	}
	if to, errno = f.find(to, false); errno != 0 {
		return errno
	}
	root, old, moved := sysfs.DirFS(f.ws.Root()), f.ws.Rel(from), f.ws.Rel(to)
	if st, errno := root.Lstat(old); errno != 0 {
		return errno
	} else if !st.Mode.IsRegular() {
		return sys.ENOTSUP
	}
	return f.change(func() sys.Errno { return root.Rename(old, moved) }, from, to)
}

// A file may stay open from one call to the next, so each change asks anew.
type file struct {
	sys.File
	files  *files
	path   string
	closed bool
}

func (f *file) Write(p []byte) (n int, errno sys.Errno) {
	errno = f.files.change(func() sys.Errno { n, errno = f.File.Write(p); return errno }, f.path)
	return n, errno
}

func (f *file) Pwrite(p []byte, at int64) (n int, errno sys.Errno) {
	errno = f.files.change(func() sys.Errno { n, errno = f.File.Pwrite(p, at); return errno }, f.path)
	return n, errno
}

func (f *file) Truncate(size int64) sys.Errno {
	return f.files.change(func() sys.Errno { return f.File.Truncate(size) }, f.path)
}

// SetAppend opens the file again, and so may truncate it again.
func (f *file) SetAppend(on bool) sys.Errno {
	if on == f.IsAppend() {
		return 0
	}
	return f.files.change(func() sys.Errno { return f.File.SetAppend(on) }, f.path)
}

func (f *file) Utimens(_, _ int64) sys.Errno { return sys.ENOSYS }

// Readdir leaves out what the module may not see. Fewer than n entries mean the end.
func (f *file) Readdir(n int) (shown []sys.Dirent, errno sys.Errno) {
	for more := true; more; {
		var entries []sys.Dirent
		entries, errno = f.File.Readdir(n - len(shown))
		for _, e := range entries {
			if f.files.shows(filepath.Join(f.path, e.Name)) {
				shown = append(shown, e)
			}
		}
		more = errno == 0 && len(entries) > 0 && len(shown) < n
	}
	return shown, errno
}

func (f *file) Close() sys.Errno {
	if !f.closed {
		f.closed = true
		f.files.open--
	}
	return f.File.Close()
}
