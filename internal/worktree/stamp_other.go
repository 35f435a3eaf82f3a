//go:build !linux

package worktree

// Only on Linux are the times of directories relied on.

func stampOfDir(string) dirStamp { return dirStamp{} }

func fileSystemTime(string) int64 { return 0 }
