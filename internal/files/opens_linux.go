package files

import (
	"cmp"
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"
)

// WatchOpens starts watching the files at paths. The function that it returns must be called once.
// It ends the watch, and returns a file that any process may have opened meanwhile, or "" for none.
// A file that cannot be watched, or that has been replaced, may have been opened.
func WatchOpens(paths []string) (stop func() (opened string)) {
	if len(paths) == 0 {
		return func() string { return "" }
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return func() string { return paths[0] }
	}
	watched := map[uint32]string{}
	for _, path := range paths {
		id, err := unix.InotifyAddWatch(fd, path, unix.IN_OPEN|unix.IN_ONESHOT)
		if err == nil {
			watched[uint32(id)] = path
		} else if !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EACCES) { // No command can open those.
			unix.Close(fd)
			return func() string { return path }
		}
	}
	return func() string {
		defer unix.Close(fd)
		var event [unix.SizeofInotifyEvent]byte // An event on a file has no name, and starts with the watch's id.
		if _, err := unix.Read(fd, event[:]); errors.Is(err, unix.EAGAIN) {
			return ""
		}
		return cmp.Or(watched[binary.NativeEndian.Uint32(event[:])], paths[0])
	}
}
