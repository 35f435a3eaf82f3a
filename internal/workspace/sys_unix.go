//go:build unix

package workspace

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

// openFlags keep an open from following, or waiting on, what has taken a file's place.
const openFlags = syscall.O_NOFOLLOW | syscall.O_NONBLOCK

func keepOwner(f *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok && f.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = f.Chown(-1, int(stat.Gid))
	}
}

// nonblocking returns a reader that fails where f would wait. F must be in
// non-blocking mode, as a pipe or a file opened with openFlags is.
func nonblocking(f *os.File) io.Reader { return ready{f} }

type ready struct{ file *os.File }

func (r ready) Read(p []byte) (n int, err error) {
	if conn, _ := r.file.SyscallConn(); conn != nil {
		_ = conn.Control(func(fd uintptr) { n, err = syscall.Read(int(fd), p) })
	}
	if n <= 0 {
		return 0, cmp.Or(err, io.EOF)
	}
	return n, nil
}

// ownSession gives a process its own group, and no terminal.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// signalGroup signals the group that pid led, and reports whether anyone was left in it.
func signalGroup(pid int, sig syscall.Signal) bool { return syscall.Kill(-pid, sig) == nil }

// Detach leaves cmd no terminal to prompt on. A cancel reaches what it has
// started too, and lets it tidy up.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = ownSession()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}
