package worktree

import (
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// stampOfDir returns the stamp of the directory at path, or the zero value.
func stampOfDir(path string) dirStamp {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return dirStamp{}
	}
	return dirStamp{stat.Ino, stat.Ctim.Nano()}
}

// fileSystemTime touches a file, and returns the time in Unix nanoseconds that its file system
// gives to that change. It returns 0 unless the file system is known to give one to every change
// of a directory, which some network and FUSE file systems do not.
func fileSystemTime(file string) int64 {
	const zfsMagic = 0x2fc12fc1
	reliable := []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, zfsMagic}
	var system unix.Statfs_t
	if unix.Statfs(file, &system) != nil || !slices.Contains(reliable, uint32(system.Type)) || os.Chtimes(file, time.Time{}, time.Now()) != nil {
		return 0
	}
	return stampOfDir(file).changed
}
