//go:build unix

package worktree

import "syscall"

// readFlags keep an open from waiting on a pipe that has taken a file's place.
const readFlags = syscall.O_RDONLY | syscall.O_NONBLOCK
