package process

import (
	"encoding/gob"
	"errors"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// ReaperName is the program name under which this binary runs as a reaper.
const ReaperName = "cadre-reaper"

// The reaper is this same binary, started under another name. Taking over in init means that no
// program that links this package, including tests, needs a hook in its main function.
func init() {
	if len(os.Args) == 1 && os.Args[0] == ReaperName {
		r := new(Reaper)
		r.Serve(ReaperName)
		r.KillAll()
		syscall.Exit(0) // skip the exit hooks of the race detector and of coverage
	}
}

// A Reaper is the parent process of an agent's commands. The kernel also makes it the parent of
// their orphans, so it can find and kill everything that the commands start.
type Reaper struct {
	// Start, if set, starts each program in place of the reaper's default, which is [Program.Cmd].
	Start func(p Program, files []*os.File) (*exec.Cmd, error)

	// OnIdle, if set, is called when no child is left, before the last exit is reported.
	OnIdle func()

	broken error // if set, every start fails with this error

	mu      sync.Mutex
	waiting map[int]func(status int) // by pid
}

// Serve starts the programs that a [Launcher] sends to standard input, until the launcher closes
// that socket. The process appears under name in ps.
func (r *Reaper) Serve(name string) {
	r.broken = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	nested := os.Getpid() == 1
	_ = os.WriteFile("/proc/self/comm", []byte(name), 0) // otherwise ps would show "exe"
	// Commands must not get the file descriptors that cadre itself inherited.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	r.waiting = map[int]func(int){}

	// These signals are caught rather than ignored, because commands would inherit an ignored signal.
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, unix.SIGCHLD, unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT)
	go func() {
		for sig := range signals {
			if nested && sig == unix.SIGHUP { // the sandbox is shutting down
				_ = unix.Shutdown(0, unix.SHUT_RD)
			}
			r.reap()
		}
	}()
	for {
		conn, files, err := receive()
		if err != nil {
			return
		}
		r.start(conn, files)
	}
}

// KillAll kills all the reaper's descendants, and waits for them.
func (r *Reaper) KillAll() {
	// A list of children can miss a process that is just being adopted, so repeat until wait
	// reports no children.
	for tries := 0; r.reap() && tries < 3; tries++ {
		killChildren(os.Getpid(), func(int) bool { return true })
	}
}

func receive() (conn *os.File, files []*os.File, err error) {
	control := make([]byte, unix.CmsgSpace(4*4))
	_, n, _, _, err := unix.Recvmsg(0, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if errors.Is(err, unix.EINTR) {
		return receive()
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:n]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) >= 2 {
			for _, fd := range fds {
				files = append(files, os.NewFile(uintptr(fd), "cadre"))
			}
			return files[0], files[1:], nil
		}
	}
	return nil, nil, os.ErrClosed
}

// start starts the program that it reads from conn. Errors in sending replies are ignored: they
// mean that cadre has exited, which Serve is about to notice.
func (r *Reaper) start(conn *os.File, files []*os.File) {
	var p Program
	// If cadre was killed while the request waited, the program would only be killed halfway through.
	if gob.NewDecoder(conn).Decode(&p) != nil || peerHasClosed(conn) {
		closeAll(append(files, conn))
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	replies := gob.NewEncoder(conn)
	cmd, err := r.launch(p, files)
	closeAll(files) // close before the exit is reported, or the program's output would seem to be still open
	if err != nil {
		r.collect()
		_ = replies.Encode(started{Err: err.Error()})
		conn.Close()
		return
	}
	_ = replies.Encode(started{PID: cmd.Process.Pid})
	r.waiting[cmd.Process.Pid] = func(status int) {
		_ = replies.Encode(status)
		conn.Close()
	}
	_ = cmd.Process.Release()
}

// peerHasClosed reports whether the other end of a socket has been closed.
func peerHasClosed(conn *os.File) bool {
	fds := []unix.PollFd{{Fd: int32(conn.Fd())}}
	_, _ = unix.Poll(fds, 0) // a failure sets no event
	return fds[0].Revents&unix.POLLHUP != 0
}

// reap collects the children that have ended, and reports whether any are left.
func (r *Reaper) reap() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.collect()
}

func (r *Reaper) collect() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.ECHILD) {
			if r.OnIdle != nil {
				r.OnIdle()
			}
			return false
		}
		if pid <= 0 {
			return true
		}
		if report := r.waiting[pid]; report != nil {
			delete(r.waiting, pid)
			defer report(exitStatus(status)) // deferred so that OnIdle runs first
		}
	}
}

func (r *Reaper) launch(p Program, files []*os.File) (*exec.Cmd, error) {
	switch {
	case r.broken != nil:
		return nil, r.broken
	case r.Start != nil:
		return r.Start(p, files)
	}
	cmd := p.Cmd(files...)
	return cmd, cmd.Start()
}

// HangUp sends SIGHUP to the reaper's children, and waits a few seconds for them to exit.
func (r *Reaper) HangUp() {
	for _, pid := range childLister()(os.Getpid()) {
		_ = unix.Kill(pid, unix.SIGHUP)
	}
	for start := time.Now(); r.reap() && time.Since(start) < killTimeout; {
		time.Sleep(time.Millisecond)
	}
}
