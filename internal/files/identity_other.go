//go:build !linux && !darwin

package files

import (
	"fmt"
	"os"
	"time"
)

// InodeAndChangeTime returns zero values, because this system does not report them.
func InodeAndChangeTime(string) (inode uint64, changed time.Time) { return 0, changed }

// Stamp returns a string that changes whenever a file is written or given another mode. It
// follows no symlink, and is "" if the file is missing.
func Stamp(path string) string {
	info, err := os.Lstat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Mode(), info.Size(), info.ModTime().UnixNano())
}
