package files

import (
	"encoding/binary"
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// WatchOpens starts watching the files at paths. The function that it returns must be called once.
// It ends the watch, and returns the files that any process may have opened meanwhile.
// A file that cannot be watched, or that has been replaced, may have been opened.
func WatchOpens(paths []string) (stop func() (opened []string)) {
	all := func() []string { return paths }
	if len(paths) == 0 {
		return all
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return all
	}
	watched := map[uint32]string{}
	for _, path := range paths {
		id, err := unix.InotifyAddWatch(fd, path, unix.IN_OPEN|unix.IN_ONESHOT)
		if err == nil {
			watched[uint32(id)] = path
		} else if !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EACCES) { // No command can open those.
			unix.Close(fd)
			return all
		}
	}
	return func() (opened []string) {
		defer unix.Close(fd)
		for {
			var event [unix.SizeofInotifyEvent]byte // An event on a file has no name, and starts with the watch's id.
			_, err := unix.Read(fd, event[:])
			if errors.Is(err, unix.EAGAIN) {
				return slices.Compact(opened)
			}
			path, known := watched[binary.NativeEndian.Uint32(event[:])]
			if err != nil || !known { // Events have been lost.
				return paths
			}
			opened = append(opened, path)
		}
	}
}
