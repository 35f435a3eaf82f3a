package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/process"
)

// A Policy says how one agent's commands are restricted. Its fields must not
// change after the first call of a method.
type Policy struct {
	// Workspace is where the commands run. Its limits also apply to them.
	Workspace *files.Workspace

	// Sandbox is nil if the agent's commands never run in the sandbox.
	Sandbox *Sandbox

	// Writable means that sandboxed commands may write to the workspace.
	Writable bool

	// ReadOnly lists paths that no command may write, sandboxed or not. They are
	// enforced where the system allows it, even if Sandbox is nil.
	ReadOnly []string

	// BuildCache, if set, is a directory outside the workspace for the build caches that tools would
	// otherwise keep inside. Only commands that can write the workspace use it.
	BuildCache string

	// Hosts says what sandboxed commands can reach beyond their loopback. If it is nil, they reach nothing.
	Hosts Hosts

	// OwnLoopback keeps commands that can write the workspace from sharing a loopback with other
	// agents there. Commands that cannot write always have a loopback of their own.
	OwnLoopback bool

	// Home, if it is not nil, has the files of a program that needs more than a command does.
	Home *Home

	network  network
	once     sync.Once
	fallback *Sandbox // enforces ReadOnly if Sandbox is nil
}

// Shell returns a shell whose commands obey p. It saves long outputs in the
// directory scratch, and costs nothing until its first command.
func (p *Policy) Shell(scratch string) *process.Shell {
	w := p.Workspace
	return &process.Shell{
		Dir: w.Root(), Env: w.Env(), LogDir: scratch, Redact: w.Limits().Redact,
		Sandbox: &enforcer{policy: p, git: gitMask{scratch: scratch}},
	}
}

// Sandboxed reports whether commands can run in the sandbox.
func (p *Policy) Sandboxed() bool {
	return p.supported() && p.Sandbox.backend().fits(p) && (p.Home == nil || p.Sandbox.backend().mounts())
}

func (p *Policy) supported() bool { return p.Sandbox != nil && p.Sandbox.Supports(p.Writable) }

// EnforcesReadOnly reports whether p has read-only paths, and commands outside
// the sandbox cannot write them either.
func (p *Policy) EnforcesReadOnly() bool { return len(p.ReadOnly) > 0 && p.readOnlyWrapper() != nil }

func (p *Policy) readOnlyWrapper() wrapper {
	if p.Sandbox != nil {
		return p.Sandbox.readOnlyPaths()
	}
	// This use of a Sandbox creates nothing, so it need not be closed.
	p.once.Do(func() { p.fallback = New(p.Workspace.Env(), Options{}) })
	return p.fallback.readOnlyPaths()
}

// MountsCopy reports whether c sees the workspace's copy at the paths of the
// checkouts that its [files.Redirect] lists.
func (p *Policy) MountsCopy(c process.Command) bool {
	if p.Workspace.Limits().Redirect.MountPoint() == "" {
		return false
	}
	if c.Sandboxed {
		return p.Sandbox.backend().mounts()
	}
	return p.EnforcesReadOnly()
}

// MentionsHidden reports whether text contains an absolute path that a sandboxed
// command cannot see. The answer does not reveal whether that path exists.
func (p *Policy) MentionsHidden(text string) bool {
	v, redirect := p.view(), p.Workspace.Limits().Redirect
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n:,'\"`‘’()", r) })
	return slices.ContainsFunc(words, func(word string) bool {
		return filepath.IsAbs(word) && v.at(redirect.Path(filepath.Clean(word))) < readable
	})
}

// An enforcer applies a policy to the commands of one shell. It implements [process.Sandbox].
type enforcer struct {
	policy *Policy
	git    gitMask
}

// Launcher is called only after Wrap, which has opened the network.
func (e *enforcer) Launcher() *process.Launcher {
	l := e.policy.network.loopback
	if l != nil {
		if running := l.launcher.Swap(nil); running != nil {
			return running
		}
	}
	return e.policy.Sandbox.backend().launcher(l)
}

func (e *enforcer) Close() { e.policy.network.close(e.policy.Sandbox) }

func (e *enforcer) Wrap(ctx context.Context, prog process.Program, c process.Command) (process.Program, error) {
	p := e.policy
	if c.Sandboxed && !p.supported() {
		return prog, errors.New("there is no sandbox for it")
	}
	prog, err := e.git.apply(ctx, p.Workspace, p.withBuildCache(prog), c)
	if err == nil && p.MountsCopy(c) {
		redirect := p.Workspace.Limits().Redirect
		prog, err = withMovedPATH(prog, redirect), redirect.WriteGitFile()
	}
	switch {
	case err != nil:
		return prog, err
	case c.Sandboxed:
		return p.Sandbox.restrictTo(prog, p.view())
	case p.EnforcesReadOnly():
		return p.readOnlyWrapper()(prog, p.readOnlyPathsView().withoutCheckouts()), nil
	}
	return prog, nil
}

// withMovedPATH returns p with a PATH that still finds the programs in the
// user's checkout after the copy has been mounted over that checkout.
func withMovedPATH(p process.Program, r *files.Redirect) process.Program {
	dirs := filepath.SplitList(files.Getenv(p.Env, "PATH"))
	for i, dir := range dirs {
		if path, err := filepath.EvalSymlinks(dir); err == nil && r.Moved(path) != path {
			dirs[i] = r.Moved(path)
		}
	}
	if len(dirs) > 0 {
		p.Env = append(p.Env, "PATH="+strings.Join(dirs, string(os.PathListSeparator)))
	}
	return p
}
