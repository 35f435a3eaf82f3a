package worktree

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// maxWatched leaves most of a user's watches to editors and development servers.
	maxWatched = 20_000

	touches = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE
)

// A watch learns from the kernel which files of a tree have been touched. It uses inotify
// directly, since only a read of its own can tell that nothing more is on the way.
type watch struct {
	fd      int
	most    int // folders
	folders map[int32]string
	events  [16 << 10]byte
}

func newWatch() (*watch, error) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return &watch{fd: fd, most: maxWatched}, nil
}

// cover watches the folders of root, but not those in skip. ENOSPC means too many, for it or for the kernel.
func (w *watch) cover(root string, skip pathSet) error {
	w.folders = map[int32]string{}
	return filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		name, _ := filepath.Rel(root, dir) // it is under root
		if skip[name] || entry.Name() == ".git" {
			return filepath.SkipDir
		}
		if len(w.folders) == w.most {
			return unix.ENOSPC
		}
		id, err := unix.InotifyAddWatch(w.fd, dir, touches|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
		w.folders[int32(id)] = name
		return err
	})
}

// drain returns the files that have been touched since it was last called.
// If that is not all that has happened, the tree must be covered again.
func (w *watch) drain() (names []string, all bool) {
	touched, all := pathSet{}, true
	for range 100 { // a process that writes without end must not hold this up
		n, err := unix.Read(w.fd, w.events[:])
		if err != nil {
			return slices.Sorted(maps.Keys(touched)), all && errors.Is(err, unix.EAGAIN)
		}
		for rest := w.events[:n]; len(rest) > 0; {
			var e unix.InotifyEvent
			head, _ := binary.Decode(rest, binary.NativeEndian, &e) // the kernel gives whole events
			name := string(bytes.TrimRight(rest[head:][:e.Len], "\x00"))
			rest = rest[head+int(e.Len):]
			switch folder, watched := w.folders[e.Wd]; {
			case e.Mask&unix.IN_Q_OVERFLOW != 0:
				all = false
			case !watched: // it is ignored by now
			case e.Mask&unix.IN_ISDIR != 0, name == "", name == ".gitignore":
				all = false
			default:
				touched[path.Join(folder, name)] = true
			}
		}
	}
	return nil, false
}

func (w *watch) close() { _ = unix.Close(w.fd) }

// hasOtherNames reports whether a file is hard-linked. A watch hears only of the name that was used.
func hasOtherNames(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }
