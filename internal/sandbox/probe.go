package sandbox

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/process"
)

// probeTimeout is long enough for a heavily loaded machine.
const probeTimeout = 30 * time.Second

// try runs a trivial command with the backend b. That is the only reliable way to learn whether
// the system allows the backend. A network namespace and a reaper are slow to start, so the first
// agent gets those of the trial.
func (s *Sandbox) try(b backend) error {
	trial := &Sandbox{env: s.env, dir: s.dir, temps: s.temps}
	trial.once.Do(func() { trial.chosen = b })
	shellPath, err := process.FindShell()
	if err != nil {
		return err
	}
	// Without the user's variables, the trial need not mount their toolchains.
	w, err := files.Open(cacheIn(s.dir, true), []string{"PATH=" + filepath.Dir(shellPath)})
	if err != nil {
		return err
	}
	policy := &Policy{Workspace: w, Sandbox: trial}
	shell := policy.Shell(s.dir)
	defer shell.Close()
	o, err := shell.Run(context.Background(), process.Command{Script: ":", Wait: probeTimeout, Sandboxed: true})
	if err == nil && (o.End != process.Exited || o.Exit != 0) {
		err = fmt.Errorf("a trial command failed: %s", strings.TrimSpace(o.Head))
	}
	if l := policy.network.loopback; err == nil && l != nil && l.namespace != nil {
		l.users++ // Closing the shell then leaves it open.
		l.launcher.Store(shell.TakeLauncher())
		s.loopbacks.unused.Store(l)
	}
	return err
}

func (s *Sandbox) tryReadOnlyWrapper(wrap wrapper) error {
	shell, err := process.FindShell()
	if err != nil {
		return err
	}
	w, err := files.Open(separator, s.env)
	if err != nil {
		return err
	}
	policy := &Policy{Workspace: w, ReadOnly: []string{"/usr"}}
	p := wrap(process.Program{Args: []string{shell, "-c", ":"}, Dir: w.Root()}, policy.readOnlyPathsView())
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.Args[0], p.Args[1:]...)
	cmd.Env = []string{}
	return cmd.Run()
}
