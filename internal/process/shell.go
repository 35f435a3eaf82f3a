// Package process runs commands and other programs, captures their output, and
// makes sure that nothing they start outlives the agent or cadre itself.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// termGrace is the time between SIGTERM and SIGKILL. It lets a command clean up, as git must
	// to remove its lock files.
	termGrace = 300 * time.Millisecond
	// killTimeout bounds the wait for a process that SIGKILL does not end, because it belongs to
	// another user or is stuck in the kernel.
	killTimeout = 5 * time.Second
	// outputGrace is how long Run waits for more output after the shell has exited.
	outputGrace = 100 * time.Millisecond
	// pipeSize is the largest capacity that an unprivileged process can give a pipe.
	pipeSize = 1 << 20
)

// A Shell runs one agent's commands, and kills every process that they started when it is closed.
// Set the exported fields before the first call of Run.
type Shell struct {
	Dir    string   // Dir is the working directory of every command.
	Env    []string // Env is the whole environment of every command.
	LogDir string   // LogDir is where long outputs are saved. It is created when first needed.

	// ScrubEnv, if set, is called before each command, and returns Env without the variables that have become secret.
	ScrubEnv func(env []string) []string

	// Redact, if set, removes secrets from output.
	Redact func(string) string

	// Sandbox, if set, restricts the commands.
	Sandbox Sandbox

	mu      sync.Mutex
	closed  bool
	outside Launcher
	inside  *Launcher         // for sandboxed commands; nil until the first one
	pipes   map[*os.File]bool // outputs that are still being read
	jobs    []*Job            // the commands that are running in the foreground, and every background command
	wg      sync.WaitGroup
}

// A Sandbox restricts the commands of a [Shell].
type Sandbox interface {
	// Wrap returns the program to run in place of p, which would run c without
	// restrictions. It is called for every command, sandboxed or not.
	Wrap(ctx context.Context, p Program, c Command) (Program, error)

	// Launcher returns a new launcher for the commands that are sandboxed.
	Launcher() *Launcher

	// Close is called when the shell has been closed and its processes have ended.
	Close()
}

// A Command is a script for bash, or for sh where there is no bash.
type Command struct {
	Script string
	// Env is added to the shell's environment.
	Env []string
	// Wait is how long Run waits for the command to end.
	Wait time.Duration
	// Background leaves the command running after Wait, instead of killing it.
	Background bool
	// Sandboxed runs the command in the sandbox. If there is no sandbox, the command does not run.
	Sandboxed bool
	// Watcher, if set, observes the command from inside.
	Watcher Watcher
	// Redact, if set, filters the output like [Shell.Redact], and before it. Its calls do not overlap.
	Redact func(string) string
	// Starting, if set, is called once the command's restrictions are prepared, just before it starts.
	Starting func()
}

// A Watcher supplies a script that does the same as a command's own, but also writes marks to the
// output. The watcher removes its marks before the output is redacted or stored.
type Watcher interface {
	Script() string
	// Add returns the next piece of output without marks. It may hold back the end of the piece until Flush.
	Add(output []byte) []byte
	Flush() []byte
}

// An Outcome is the result of running a command.
type Outcome struct {
	Output
	End End
	// Exit is the exit status, or 128 plus the number of the signal that killed the command. It is
	// set only if End is Exited.
	Exit int
	PID  int
	// LeftRunning means that the command exited, but a process that it started still has its output open.
	LeftRunning bool
}

// End says why Run returned.
type End int

// The reasons for which Run returns.
const (
	Exited End = iota
	TimedOut
	Canceled
	Running
)

// A Process is a program that a [Launcher] has started.
type Process struct {
	pid  int        // the process ID, as the agent's other commands see it
	wait func() int // waits for the process, and returns its exit status
	term func()     // sends SIGTERM to the process group
	kill func()     // kills the process and everything that it started

	// members returns the process and everything that it started, as far as they are still running.
	members func() []int
}

func exitStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// Run runs a command in s.Dir, with no input and no terminal. If the command times out or ctx is
// done, the command and everything that it started are killed. Otherwise, processes that it leaves
// running live until Close.
func (s *Shell) Run(ctx context.Context, c Command) (Outcome, error) {
	if err := ctx.Err(); err != nil {
		return Outcome{}, err
	}
	p, err := s.prepare(ctx, c)
	if err != nil {
		return Outcome{}, fmt.Errorf("cannot run the command: %w", err)
	}
	if c.Starting != nil {
		c.Starting()
	}
	j, err := s.start(p, c)
	if err != nil {
		return Outcome{}, fmt.Errorf("cannot run the command: %w", err)
	}
	o := Outcome{PID: j.process.pid, End: j.watch(ctx, c.Wait, time.Second)}
	if o.End == Running && !c.Background {
		// After the machine has been suspended, the timer can fire before the report of an exit has been read.
		if o.End = j.watch(ctx, outputGrace, outputGrace/10); o.End == Running {
			o.End = TimedOut
		}
	}
	switch o.End {
	case Exited:
		<-j.drained
		o.Exit, o.LeftRunning = j.exit, j.leftRunning
	case Canceled, TimedOut:
		j.Stop()
	}
	if !c.Background {
		j.out.close()
		s.forget(j)
	}
	o.Output = j.out.output()
	return o, nil
}

// prepare returns the program that runs c.
func (s *Shell) prepare(ctx context.Context, c Command) (Program, error) {
	shell, err := FindShell()
	if err != nil {
		return Program{}, err
	}
	return s.restrict(ctx, []string{shell, "-c", c.Script}, s.Env, c)
}

// restrict returns the program that runs args with the restrictions of c, and with c's variables added to env.
func (s *Shell) restrict(ctx context.Context, args, env []string, c Command) (Program, error) {
	if s.ScrubEnv != nil {
		env = s.ScrubEnv(env)
	}
	mark := newMark()
	p := Program{Args: args, Env: slices.Concat(env, c.Env, strings.Fields(unattended), []string{mark}), Dir: s.Dir, Mark: mark}
	if c.Watcher != nil {
		p.Args[2] = c.Watcher.Script()
	}
	switch {
	case s.Sandbox != nil:
		return s.Sandbox.Wrap(ctx, p, c)
	case c.Sandboxed:
		return Program{}, errors.New("there is no sandbox for it")
	}
	return p, nil
}

func (s *Shell) launcherFor(c Command) *Launcher {
	if !c.Sandboxed {
		return &s.outside
	}
	if s.inside == nil {
		s.inside = s.Sandbox.Launcher()
	}
	return s.inside
}

func (s *Shell) start(prog Program, c Command) (*Job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("its agent has ended")
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p, err := s.launcherFor(c).Start(prog, w)
	w.Close()
	if err != nil {
		r.Close()
		return nil, err
	}
	j := &Job{Command: c, Started: time.Now(), process: p, out: newCapture(s.LogDir, c, s.filterFor(c)), exited: make(chan struct{}), drained: make(chan struct{})}
	s.jobs = append(s.jobs, j)
	s.follow(j, r)
	return j, nil
}

// filterFor returns the function that removes secrets from c's output, or nil if there is none.
func (s *Shell) filterFor(c Command) func(string) string {
	switch {
	case c.Redact == nil:
		return s.Redact
	case s.Redact == nil:
		return c.Redact
	}
	return func(text string) string { return s.Redact(c.Redact(text)) }
}

// follow starts goroutines that wait for j to exit and that read its output from r until the output ends.
func (s *Shell) follow(j *Job, r *os.File) {
	if s.pipes == nil {
		s.pipes = map[*os.File]bool{}
	}
	s.pipes[r] = true
	s.wg.Go(func() {
		j.exit = j.process.wait()
		if r.SetReadDeadline(time.Now().Add(outputGrace)) != nil {
			time.AfterFunc(outputGrace, func() { r.Close() }) // Windows has no other way to end a read
		}
		close(j.exited)
	})
	s.wg.Go(func() {
		j.drain(r)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.pipes, r)
	})
}

// Close kills every process that the shell's commands started, and waits until they are gone.
// After Close, Run fails.
func (s *Shell) Close() {
	s.mu.Lock()
	s.closed = true
	s.outside.Close()
	if s.inside != nil {
		s.inside.Close()
	}
	for r := range s.pipes {
		r.Close()
	}
	s.mu.Unlock()
	s.wg.Wait()
	if s.Sandbox != nil {
		s.Sandbox.Close()
	}
}

// HasProcesses reports whether any process that the shell's commands have started is still running.
func (s *Shell) HasProcesses() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.outside.hasProcesses() || s.inside != nil && s.inside.hasProcesses()
}
