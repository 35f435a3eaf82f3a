package workspace

import (
	"cmp"
	"encoding/gob"
	"errors"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const reaperName = "cadre-reaper"

// The reaper is this same binary under another name. Taking over here spares
// every program that links the package, tests included, a hook in its main.
func init() {
	switch {
	case len(os.Args) == 1 && os.Args[0] == reaperName:
		r := new(reaper)
		r.serve(reaperName)
		r.killAll()
	case len(os.Args) == 4 && os.Args[0] == keeperPath && os.Args[1] == keeperName:
		keep(os.Args[2], os.Args[3])
	default:
		return
	}
	syscall.Exit(0) // skip the exit hooks of the race detector and of coverage
}

// A reaper is the parent of an agent's commands. The kernel makes it the parent
// of their orphans too, so nothing that they start can get out from under it.
type reaper struct {
	broken error // why it starts nothing

	mu      sync.Mutex
	waiting map[int]func(status int) // by pid
	held    placeholders
}

// serve serves a launcher on standard input, until that closes.
func (r *reaper) serve(name string) {
	r.broken = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	nested := os.Getpid() == 1
	if nested {
		r.broken = os.NewSyscallError("mount /proc", unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""))
	}
	_ = os.WriteFile("/proc/self/comm", []byte(name), 0) // else ps calls it "exe"
	// Whatever files cadre inherited are not for its commands.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	r.waiting, r.held = map[int]func(int){}, placeholders{}

	// These are caught rather than ignored, since commands would inherit that.
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, unix.SIGCHLD, unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT)
	go func() {
		for sig := range signals {
			if nested && sig == unix.SIGHUP { // its keeper is ending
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

func (r *reaper) killAll() {
	// A list of children can miss one that is being adopted; the kernel's count cannot.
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

// start runs the program that conn describes. A failed answer needs no handling:
// it means that cadre is gone, which serve is about to see.
func (r *reaper) start(conn *os.File, files []*os.File) {
	var p program
	if gob.NewDecoder(conn).Decode(&p) != nil {
		closeAll(append(files, conn))
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	answers := gob.NewEncoder(conn)
	cmd, err := r.launch(p, files)
	closeAll(files) // before its exit can be reported, or its output would seem to go on
	if err != nil {
		r.collect()
		_ = answers.Encode(started{Err: err.Error()})
		conn.Close()
		return
	}
	_ = answers.Encode(started{PID: cmd.Process.Pid})
	r.waiting[cmd.Process.Pid] = func(status int) {
		_ = answers.Encode(status)
		conn.Close()
	}
	_ = cmd.Process.Release()
}

func (r *reaper) launch(p program, files []*os.File) (*exec.Cmd, error) {
	err := r.broken
	for _, path := range p.Reserve {
		err = cmp.Or(err, r.held.reserve(path))
	}
	if err != nil {
		return nil, err
	}
	if p.Nest {
		cmd := nest(files[0])
		return cmd, cmd.Start()
	}
	cmd := p.command(files...)
	switch {
	case p.Mounts != nil:
		return cmd, startStaged(cmd, p.Stage, p.Mounts)
	case p.Grants != nil:
		return cmd, startLocked(cmd, p.Grants)
	}
	return cmd, cmd.Start()
}

// reap collects the children that have ended, and reports whether any are left.
func (r *reaper) reap() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.collect()
}

func (r *reaper) collect() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.ECHILD) {
			r.held.release()
			return false
		}
		if pid <= 0 {
			return true
		}
		if report := r.waiting[pid]; report != nil {
			delete(r.waiting, pid)
			defer report(exitStatus(status)) // by then the placeholders are gone
		}
	}
}
