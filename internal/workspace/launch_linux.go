package workspace

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A launcher starts programs under a reaper (see reaper_linux.go), which it
// starts at first need. Its user serialises calls.
//
// To start a program it sends files down the reaper's line: the program's
// own, and a socket on which it then writes the program and reads a
// [started] and, later, the exit status.
type launcher struct {
	spawn  func(line *os.File) (process, error) // starts the reaper; nil for an ordinary one
	nested bool                                 // the reaper has its own process numbers

	reaper process
	line   *os.File // the reaper kills all below it when this closes
}

// started is the reaper's first answer.
type started struct {
	PID int
	Err string
}

func (l *launcher) start(p program, files ...*os.File) (process, error) {
	conn, err := l.connect(files)
	if errors.Is(err, unix.EPIPE) {
		l.close() // there is no reaper yet, or somebody has killed it
		if err = l.startReaper(); err == nil {
			conn, err = l.connect(files)
		}
	}
	if err != nil {
		return process{}, fmt.Errorf("no process to watch over it: %w", err)
	}
	var answer started
	answers := gob.NewDecoder(conn)
	if gob.NewEncoder(conn).Encode(p) != nil || answers.Decode(&answer) != nil {
		answer.Err = "the process that watches over it was killed; check whether it ran before you send it again"
	}
	if answer.Err != "" {
		conn.Close()
		return process{}, errors.New(answer.Err)
	}
	return l.follow(answer.PID, p.Mark, conn, answers), nil
}

func (l *launcher) follow(pid int, mark string, conn *os.File, answers *gob.Decoder) process {
	reaper, nested := l.reaper, l.nested
	ours := sync.OnceValue(func() int { // the pid as this process knows it, or 0
		if nested {
			return outerPID(reaper.pid, pid)
		}
		return pid
	})
	signal := func(sig syscall.Signal) {
		if ours() != 0 {
			signalGroup(ours(), sig)
		}
	}
	wait := func() (status int) {
		defer conn.Close()
		if answers.Decode(&status) != nil { // the reaper is gone, so nothing watches over pid
			signal(syscall.SIGKILL)
			reaper.wait() // until it has quite died, its line would still take the next program
			return 128 + int(syscall.SIGKILL)
		}
		return status
	}
	kill := func() {
		killChildren(reaper.pid, func(child int) bool { return inSession(child, ours()) || hasEnv(child, mark) })
	}
	return process{pid, sync.OnceValue(wait), func() { signal(syscall.SIGTERM) }, kill}
}

// connect hands files to the reaper, and returns the socket for that program.
func (l *launcher) connect(files []*os.File) (*os.File, error) {
	if l.line == nil {
		return nil, unix.EPIPE
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	fds := []int{int(theirs.Fd())}
	for _, f := range files {
		fds = append(fds, int(f.Fd()))
	}
	if err := unix.Sendmsg(int(l.line.Fd()), []byte{0}, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL); err != nil {
		ours.Close()
		return nil, err
	}
	return ours, nil
}

func (l *launcher) startReaper() error {
	ours, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	if l.spawn != nil {
		l.reaper, err = l.spawn(theirs)
	} else {
		l.reaper, err = serve(reaperCommand(), theirs)
	}
	if err != nil {
		ours.Close()
		return err
	}
	l.line = ours
	return nil
}

// ownBinary works even if the file has been replaced.
const ownBinary = "/proc/self/exe"

func reaperCommand() *exec.Cmd { return &exec.Cmd{Path: ownBinary, Args: []string{reaperName}} }

// serve starts cmd, which is or becomes a reaper, on line.
func serve(cmd *exec.Cmd, line *os.File) (process, error) {
	cmd.Env, cmd.Dir, cmd.Stdin = []string{"GOMAXPROCS=1"}, "/", line
	cmd.SysProcAttr = ownSession() // out of reach of the terminal's signals
	if err := cmd.Start(); err != nil {
		return process{}, err
	}
	wait := func() int {
		_ = cmd.Wait()
		return cmd.ProcessState.ExitCode()
	}
	return process{pid: cmd.Process.Pid, wait: sync.OnceValue(wait)}, nil
}

func (l *launcher) close() {
	if l.line != nil {
		l.line.Close()
		l.reaper.wait()
		l.line = nil
	}
}

// socketPair returns two connected sockets. Reading ours ties up no thread.
func socketPair() (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	_ = unix.SetNonblock(fds[0], true)
	return os.NewFile(uintptr(fds[0]), "reaper"), os.NewFile(uintptr(fds[1]), "cadre"), nil
}
