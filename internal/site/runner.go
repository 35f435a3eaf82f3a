package site

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/gate/secret"
	"github.com/cadre/cadre/internal/remote"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// maxMoves is how many times one connection may move to another machine after losing its own.
const maxMoves = 5

// recreatedText tells a model what has happened to a workspace that was recreated on another machine.
const recreatedText = "Its files are as they were last saved, apart from those that git ignores. " +
	"Those are gone, and so are your background processes. Read a file again before you edit it."

// A runnerError is the reason why an agent's files and commands cannot be reached.
type runnerError struct{ error }

// A runnerSite is a worktree whose agents' files and commands are on a runner.
// The worktree on this machine is a copy, to which the runner saves its changes.
type runnerSite struct {
	*worktreeSite
	conn *runnerConn
}

func newRunnerSite(local *worktreeSite) *runnerSite {
	return &runnerSite{local, newRunnerConn(&local.directory)}
}

// open also connects to the runner, so that nothing is spent on an agent whose runner does not start.
func (s *runnerSite) open(a *Access) error {
	if err := s.worktreeSite.open(a); err != nil || a.Coordinator || a.agent.Compacting() {
		return err
	}
	if resumed := len(a.agent.Transcript.AfterTask()) > 0; resumed && s.conn.current.Load() == nil {
		a.agent.Record(event.RuntimeMessage("Your workspace has been made anew. If cadre was killed, the changes of your last call may not have been saved. " + recreatedText))
	}
	_, err := s.conn.workspace(a, false)
	return err
}

// waitReady does not run the setup command, because that runs on the runner, before the first call there.
func (s *runnerSite) waitReady(a *Access) error { return s.waitPopulated(a.agent.Context()) }

func (s *runnerSite) newTools(a *Access) *tools.Box { return s.conn.newTools(a) }

// checkCall keeps the agent from reaching this machine's other files through a
// tool that runs here, such as task with its files argument.
func (s *runnerSite) checkCall(a *Access, call llm.Call, action tool.Action) error {
	if tools.Has(call.Name) {
		return nil
	}
	for _, e := range action.Effects {
		if (e.Kind == tool.Read || e.Kind == tool.Write) && !files.Within(s.tree.Dir, e.Target) && !a.tools.InScratch(e.Target) {
			return &event.Denial{Tool: call.Name, Target: action.Summary, Reason: "you work on a runner, so this tool reaches only your workspace's files that git does not ignore; name them by relative paths"}
		}
	}
	return nil
}

func (s *runnerSite) waitSaved(ctx context.Context) { s.conn.waitSaved(ctx) }

func (s *runnerSite) changedLocally() { s.conn.outdated.Store(true) }

// finish first saves whatever the agent's background processes have changed since its last call.
func (s *runnerSite) finish(a *Access, end *event.AgentEnded) {
	if ws := s.conn.current.Load(); ws != nil && s.shouldCommit(a) {
		notes, err := ws.Finish(a.agent.Context())
		for _, note := range notes {
			end.Notes = append(end.Notes, s.pool.Redact(note))
		}
		if err != nil {
			addError(end, s.pool.RedactError(err))
		}
	}
	s.worktreeSite.finish(a, end)
}

func (s *runnerSite) close() {
	s.conn.close()
	s.worktreeSite.close()
}

// A runnerConn connects a local directory to its runner, and reconnects when the runner's machine is lost.
type runnerConn struct {
	local *directory
	// current is the latest workspace on the runner, and ready the latest in which the setup command has succeeded.
	current, ready atomic.Pointer[remote.Workspace]
	// outdated is set if the local directory may have changes that the runner lacks.
	outdated atomic.Bool

	// connecting is held while an agent connects or runs the setup command. It guards the remaining fields.
	connecting chan struct{}
	moves      int
	setupErr   error
}

func newRunnerConn(local *directory) *runnerConn {
	return &runnerConn{local: local, connecting: make(chan struct{}, 1)}
}

func (c *runnerConn) waitSaved(ctx context.Context) {
	if ws := c.current.Load(); ws != nil {
		ws.Wait(ctx)
	}
}

func (c *runnerConn) close() {
	if ws := c.current.Load(); ws != nil {
		ws.Close()
	}
}

func (c *runnerConn) newTools(a *Access) *tools.Box {
	box := c.local.newTools(a)
	box.On(&remoteTools{access: a, conn: c})
	return box
}

// workspace returns the workspace on the runner, which it starts if necessary.
// If setUp is true, the setup command has succeeded in that workspace.
func (c *runnerConn) workspace(a *Access, setUp bool) (*remote.Workspace, error) {
	if ws := c.ready.Load(); ws != nil && ws.Lost() == nil {
		return ws, nil
	}
	ctx := a.agent.Context()
	select {
	case c.connecting <- struct{}{}:
	default:
		a.agent.Slot.Release(event.Waiting) // The agent that is connecting may need this slot in order to finish.
		select {
		case c.connecting <- struct{}{}:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	defer func() { <-c.connecting }()
	for {
		ws, err := c.connect(a)
		if err != nil || !setUp || c.ready.Load() == ws {
			return ws, err
		}
		if c.setupErr == nil {
			box := tools.New(c.local.workspace, a.pool.Scratch).On(&remoteTools{access: a, conn: c, settingUp: ws})
			c.setupErr = a.Verifier.runSetup(box)
		}
		if ws.Lost() != nil {
			continue
		}
		if err = c.setupErr; err == nil {
			c.ready.Store(ws)
		} else if ctx.Err() != nil {
			c.setupErr = nil // The command was only interrupted, so another agent may try again.
		}
		return ws, err
	}
}

// connect returns a workspace that is not known to be lost. The caller must hold c.connecting.
func (c *runnerConn) connect(a *Access) (ws *remote.Workspace, err error) {
	if err := a.agent.Slot.Acquire(); err != nil {
		return nil, err
	}
	if ws = c.current.Load(); ws == nil {
		ws, err = c.start(a)
	}
	if err == nil && ws.Lost() != nil {
		err = ws.Lost()
	}
	for ; isMove(err) && c.moves < maxMoves; c.moves++ {
		a.agent.Notice("%v\ngoing on elsewhere, from what was last saved", a.pool.RedactError(err))
		ws, err = c.start(a)
	}
	if err != nil {
		return nil, c.fail(a, err)
	}
	return ws, nil
}

// isMove reports whether err is the loss of a machine after which the work can continue on another.
func isMove(err error) bool {
	lost, ok := errors.AsType[*remote.LostError](err)
	return ok && lost.Moved
}

// fail returns err as a runnerError. If this is the connection of the agent's own site, the agent fails.
func (c *runnerConn) fail(a *Access, err error) error {
	if cause := context.Cause(a.agent.Context()); cause != nil {
		return cause
	}
	err = runnerError{a.pool.RedactError(err)}
	if c.local == a.site.dir() {
		a.agent.Fail(err)
	}
	return err
}

// start starts the runner and sends it the local directory's files.
func (c *runnerConn) start(a *Access) (*remote.Workspace, error) {
	if c.local == a.site.dir() {
		if err := a.WaitReady(); err != nil {
			return nil, err
		}
	}
	options, err := c.options(a.agent.Name)
	if err != nil {
		return nil, err
	}
	a.agent.Slot.Clock.Stop() // Waiting in a fleet's queue does not count against the agent's time.
	defer a.agent.Slot.Clock.Start()
	ws, err := remote.Open(a.agent.Context(), options)
	if err == nil {
		c.current.Store(ws)
		c.setupErr = nil
	}
	return ws, err
}

func (c *runnerConn) options(agentName string) (remote.Options, error) {
	d, p := c.local, c.local.pool
	home, err := p.home.checkout()
	if err != nil {
		return remote.Options{}, err
	}
	from, err := d.parentCheckout()
	if err != nil {
		return remote.Options{}, err
	}
	project, _ := filepath.Rel(home.Root(), p.Gate.Project) // Both paths are absolute.
	sandbox := p.Sandbox.Options()
	return remote.Options{
		Runner: remote.Runner{Args: d.runner, Dir: p.Gate.Project, Env: secret.ScrubEnv(p.Env, []string{"CADRE_URL", "CADRE_TOKEN"})},
		Settings: remote.Settings{
			Origin: home.Root(), Prefix: filepath.ToSlash(home.Prefix()), Project: filepath.ToSlash(project),
			Checkouts: d.redirect.Checkouts(),
			Allow:     p.Gate.Rules.Allow, Ask: p.Gate.Rules.Ask, Deny: p.Gate.Rules.Deny, Protect: p.Gate.Protect, ReadOnly: d.readOnly, Worktrees: p.Worktrees,
			Hide: sandbox.Hide, Read: sandbox.Read, KeyNames: p.KeyNames, Redact: p.ScanSecrets,
		},
		Tree: d.tree, Parent: from, Scratch: p.Scratch, Previous: c.current.Load(),
		Slow: func(stderr string) {
			p.sup.Emit(agentName, &event.Notice{Text: strings.TrimSuffix("still waiting for its runner: "+p.Redact(stderr), ": ")})
		},
	}, nil
}
