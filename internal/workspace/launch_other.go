//go:build !linux

package workspace

import (
	"os"
	"sync"
	"syscall"
)

// A launcher starts programs as children, and can end their process groups.
type launcher struct {
	groups sync.Map // of pids whose group may have members
}

func (l *launcher) start(p program, files ...*os.File) (process, error) {
	cmd := p.command(files...)
	if err := cmd.Start(); err != nil {
		return process{}, err
	}
	pid := cmd.Process.Pid
	l.groups.Store(pid, true)
	wait := func() int {
		_ = cmd.Wait() // the status says what went wrong
		if !signalGroup(pid, 0) {
			l.groups.Delete(pid) // the number may now go to a stranger
		}
		return exitStatus(cmd.ProcessState.Sys().(syscall.WaitStatus))
	}
	return process{pid, wait, func() { signalGroup(pid, syscall.SIGTERM) }, func() { l.kill(pid) }}, nil
}

func (l *launcher) kill(pid int) {
	if _, ok := l.groups.LoadAndDelete(pid); ok {
		signalGroup(pid, syscall.SIGKILL)
	}
}

func (l *launcher) close() {
	for pid := range l.groups.Range {
		l.kill(pid.(int))
	}
}
