package site

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/background"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/hook"
	"github.com/cadre/cadre/internal/sandbox"
	"github.com/cadre/cadre/internal/supervisor"
	"github.com/cadre/cadre/internal/worktree"
)

// Config configures a [Pool].
type Config struct {
	// Workspace is the user's directory.
	Workspace *files.Workspace
	// Scratch is the directory for long outputs and reports.
	Scratch string
	Guards
	Isolation
	// TrustsCommand reports whether the user wrote or has trusted a verify or
	// setup command. Any other must pass the gate, as a model's command would.
	TrustsCommand func(command string) bool
	// Advisor, if it is not nil, suggests a verify command when none is set.
	Advisor VerifyAdvisor
}

// Guards keep agents within their rights.
type Guards struct {
	// Gate has the rules as they apply to the user's directory.
	Gate    gate.Options
	Sandbox *sandbox.Sandbox
	Hooks   *hook.Runner
	// Redact removes secrets from text.
	Redact func(string) string
	// ScanSecrets is false if Redact returns text unchanged.
	ScanSecrets bool
	// KeyNames lists the environment variables that contain keys.
	KeyNames []string
	// ScrubEnv, if not nil, removes from an environment the variables that have become keys during the session.
	ScrubEnv func(env []string) []string
}

// RedactError returns err without the secrets in its text.
func (g *Guards) RedactError(err error) error {
	if err != nil {
		if text := g.Redact(err.Error()); text != err.Error() {
			return errors.New(text)
		}
	}
	return err
}

// Isolation says how worktrees are created and how work is verified.
type Isolation struct {
	// Env is the environment of git and of commands.
	Env []string
	// Repository is the root of the user's git checkout, or "" if there is none.
	Repository string
	// State is cadre's state directory, which contains the record of changes.
	State string
	// Worktrees is the directory in which worktrees are created.
	Worktrees string
	// Copy has globs of the ignored files to copy into each worktree.
	Copy []string
	// Setup is the command that prepares a new worktree, and Verify the command that checks work. Either may be empty.
	Setup, Verify string
	VerifyTimeout time.Duration
}

// A Pool has the sites of one session. It is safe for concurrent use.
type Pool struct {
	Config
	// acceptedVerify is the suggested command that the user has accepted in this session, if any.
	acceptedVerify string
	// Background lists the background commands of all agents.
	Background background.List

	lasting lastingTools
	sup     *supervisor.Supervisor
	home    *homeSite
	// spares has the worktrees of the children that have ended.
	spares worktree.Spares

	// mu may be taken while the supervisor is locked, so it must not be held during a call to the supervisor.
	mu sync.Mutex
	// worktrees has the worktrees that are in use, by the name of their owner.
	worktrees map[string]Site
	// granted has the allow rules that the user has granted during the session.
	granted []gate.Rule
}

// NewPool returns a pool that records its events with sup. It does no I/O.
func NewPool(c Config, sup *supervisor.Supervisor) *Pool {
	p := &Pool{Config: c, sup: sup, worktrees: make(map[string]Site)}
	p.Background.Announce, p.Gate.InTemp = p.announcePort, p.Sandbox.InTemp
	p.home = newHomeSite(p)
	return p
}

// enter returns the site of an agent whose parent works at parent. The caller must leave the site later.
func (p *Pool) enter(parent Site, name string, state *event.State) Site {
	s, agent := parent, state.Agent(name)
	owner := state.Agent(agent.WorktreeOf)
	if agent.Base != nil {
		owner = agent
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if owner != nil {
		if p.worktrees[owner.Name] == nil {
			p.worktrees[owner.Name] = newWorktree(parent, owner)
		}
		s = p.worktrees[owner.Name]
	}
	s.dir().users++
	return s
}

// leave closes a site when its last agent leaves. The pool then forgets a
// worktree, so that a later run examines the worktree's state again.
func (p *Pool) leave(s Site) {
	d := s.dir()
	p.mu.Lock()
	d.users--
	last := d.users == 0
	if last && d.owner != nil {
		delete(p.worktrees, d.owner.Name)
	}
	p.mu.Unlock()
	if last {
		s.close()
	}
}

// InUse reports whether any agent is at work in the worktree of the named agent.
func (p *Pool) InUse(owner string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.worktrees[owner] != nil
}

// Grant adds allow rules at every site.
func (p *Pool) Grant(rules []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, text := range rules {
		if rule, err := gate.ParseRule(text); err == nil { // The gate itself wrote the rules.
			p.Gate.Rules.Grant(rule)
			p.granted = append(p.granted, rule)
		}
	}
}

func (p *Pool) grantedRules() []gate.Rule {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.granted
}

// Snapshot returns the base from which an isolated root agent would start, or nil outside a repository.
func (p *Pool) Snapshot(ctx context.Context) (*event.Base, error) { return p.home.snapshot(ctx) }

// SessionSnapshot is like Snapshot, but returns the files of the lead's worktree if
// the session works in one. If that worktree has been cleaned away, it returns the user's files.
func (p *Pool) SessionSnapshot(ctx context.Context) (*event.Base, error) {
	var lead event.Agent
	p.sup.View(func(s *event.State) {
		if owner := s.Agent(s.WorktreeOwner()); owner != nil {
			lead = *owner
		}
	})
	if lead.Worktree == nil {
		return p.Snapshot(ctx)
	}
	checkout, err := p.home.checkout()
	if err != nil {
		return nil, err
	}
	tip, err := checkout.Branches().Tip(ctx, worktree.Tree(*lead.Worktree))
	if errors.Is(err, worktree.ErrCleaned) {
		return p.Snapshot(ctx)
	} else if err != nil {
		return nil, err
	}
	return &event.Base{Head: tip.Head, Commit: tip.Commit, Tree: tip.Tree, Target: lead.Base.Target}, nil
}

func (d *directory) snapshot(ctx context.Context) (*event.Base, error) {
	checkout, err := d.checkout()
	if errors.Is(err, worktree.ErrNoRepository) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	snapshot, err := checkout.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if snapshot.Head == "" {
		return nil, worktree.ErrNoCommit
	}
	target, err := checkout.Target(ctx)
	if err != nil {
		return nil, err
	}
	d.setLeftOut(snapshot)
	return &event.Base{Head: snapshot.Head, Commit: snapshot.Commit, Tree: snapshot.Tree, Target: string(target)}, nil
}

func (p *Pool) sessionID() (id string) {
	p.sup.View(func(s *event.State) { id = s.Session.ID })
	return id
}
