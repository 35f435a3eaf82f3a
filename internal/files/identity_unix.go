//go:build linux || darwin

package files

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// InodeAndChangeTime returns a file's inode number, and when the file was last written or renamed.
// Both are zero if the file is missing.
func InodeAndChangeTime(path string) (inode uint64, changed time.Time) {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return 0, changed
	}
	return stat.Ino, time.Unix(stat.Ctim.Unix())
}

// Stamp returns a string that changes whenever a file is written, renamed or given another mode. It
// follows no symlink, and is "" if the file is missing.
func Stamp(path string) string {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return ""
	}
	return fmt.Sprint(stat.Ino, stat.Mode, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano())
}
