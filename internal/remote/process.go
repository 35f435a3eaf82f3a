package remote

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/cadre/cadre/internal/workspace"
)

// leaveTime is how long a runner has to end once its input has, and again once it is told to.
const leaveTime = 3 * time.Second

// A Runner is a command that reaches a host.
type Runner struct {
	Args []string
	Dir  string
	Env  []string
}

// A process is a runner that has been started.
type process struct {
	pipe
	stderr workspace.Tail
	stop   func() (status int, how string) // ends it, and waits for that
}

func (r Runner) start() (*process, error) {
	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, r.Args[0], r.Args[1:]...)
	workspace.Detach(cmd) // Ctrl-C must leave it time to save
	// The pipes of exec would close as it exits, with its last words unread.
	fromIt, stdout, err1 := os.Pipe()
	stdin, toIt, err2 := os.Pipe()
	p := &process{pipe: pipe{fromIt, toIt, func() { toIt.Close(); fromIt.Close() }}}
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.Dir, r.Env, leaveTime
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &p.stderr
	err := errors.Join(err1, err2)
	if err == nil {
		err = cmd.Start()
	}
	stdin.Close()
	stdout.Close()
	if err != nil {
		kill()
		p.close()
		return nil, err
	}
	p.stop = sync.OnceValues(func() (int, string) {
		p.close()
		defer time.AfterFunc(leaveTime, kill).Stop()
		defer kill()
		_ = cmd.Wait() // its state tells
		return cmd.ProcessState.ExitCode(), cmd.ProcessState.String()
	})
	return p, nil
}

// said returns the end of its stderr so far.
func (p *process) said() string {
	return p.stderr.String()
}
