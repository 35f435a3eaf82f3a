package tree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/policy"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/internal/workspace"
	"github.com/cadre/cadre/internal/worktree"
)

// A site is where agents work: the person's folder, or a worktree.
type site struct {
	ws       *workspace.Workspace
	gate     *policy.Gate
	fence    []string // what its agents can never write
	checkout func() (*worktree.Checkout, error)

	// Set for a worktree.
	caller  *site
	owner   *event.Agent
	tree    worktree.Tree
	open    func(*Node) error // makes it, once, for the first agent that gets to run
	filled  chan struct{}     // closed once its files are there
	fillErr error
	release func()
	berth   *berth // set if its agents' files and commands are on a runner

	// Guarded by the tree's lock.
	users   int
	checked string        // the git tree of its files when they were last verified
	large   []string      // the files that its last snapshot left out for their size
	granted []policy.Rule // at home: the rules that the person has granted
}

func (t *Tree) newHome() *site {
	return &site{
		ws: t.Workspace, gate: policy.NewGate(t.Workspace, t.Scratch).With(t.Gate),
		checkout: sync.OnceValues(func() (*worktree.Checkout, error) {
			if !t.InRepository {
				return nil, worktree.ErrNoRepository
			}
			return worktree.Open(context.Background(), t.Workspace.Root(), t.Env)
		}),
	}
}

// enter returns n's site, which n must exit. The tree is locked.
func (t *Tree) enter(n *Node) *site {
	s, owner := t.home, t.state.Agent(n.Spawn.Guest)
	if n.parent != nil {
		s = n.parent.site
	}
	if n.Spawn.Base != nil {
		owner = n.state
	}
	if owner != nil {
		if t.sites[owner.Name] == nil {
			t.sites[owner.Name] = newWorktree(s, owner)
		}
		s = t.sites[owner.Name]
	}
	s.users++
	return s
}

// exit lets go of a worktree with its last user, so that a later run looks at it afresh.
func (t *Tree) exit(s *site) {
	t.mu.Lock()
	s.users--
	last := s.users == 0 && s.owner != nil
	if last {
		delete(t.sites, s.owner.Name)
	}
	t.mu.Unlock()
	if last && s.release != nil {
		s.berth.close()
		s.release()
	}
}

func newWorktree(caller *site, owner *event.Agent) *site {
	s := &site{caller: caller, owner: owner, filled: make(chan struct{}), berth: newBerth(owner.Runner, caller)}
	var once sync.Once
	var err error
	s.open = func(n *Node) error {
		once.Do(func() { err = s.make(n) })
		return err
	}
	return s
}

// moveIn returns once n's site has a folder. Its files may still be on their way.
func (n *Node) moveIn() error {
	if n.site.owner == nil {
		return nil
	}
	if err := n.site.open(n); err != nil {
		return err
	}
	n.tellAbsent()
	if n.site.berth == nil {
		return nil
	}
	return n.board()
}

// make claims the branch, or takes it up again, and starts the checkout, which
// the first model request need not wait for.
func (s *site) make(n *Node) error {
	t := n.tree
	if s.caller.owner != nil { // after a crash, a whole line of worktrees is taken up at once
		if err := s.caller.open(n); err != nil {
			return err
		}
		<-s.caller.filled
	}
	from, err := s.caller.checkout()
	if err != nil {
		return err
	}
	var owner event.Agent
	var session string
	t.View(func(state *event.State) { owner, session = *s.owner, state.Session.ID })
	release, err := s.claim(t, from, &owner)
	if errors.Is(err, worktree.ErrCleaned) && owner.Name == n.Name {
		release, err = s.startAfresh(n, from)
		owner.Merge = ""
	}
	if err != nil {
		return fmt.Errorf("no worktree could be made: %w", err)
	}
	_, err = os.Stat(filepath.Join(s.tree.Dir, ".git"))
	bare := err != nil // it is new, or the person has deleted it
	if _, err := s.annotate(n, from); err != nil {
		release()
		return err
	}
	if err := t.furnish(s, s.tree.Dir); err != nil {
		release()
		return err
	}
	if err := from.Begin(context.Background(), s.tree, session); err != nil {
		release()
		return err
	}
	s.checkout = sync.OnceValues(func() (*worktree.Checkout, error) { return from.Child(context.Background(), s.tree) })

	ctx, cancel := context.WithCancel(context.Background())
	s.release = func() {
		cancel()
		<-s.filled
		_ = s.amend(s.tree, func(notes *worktree.Notes) { notes.Open = false }) // failing that, it passes for crashed
		release()
	}
	go func() {
		defer close(s.filled)
		if s.berth != nil {
			s.fillErr = from.PopulateTracked(ctx, s.tree)
		} else {
			s.fillErr = from.Populate(ctx, s.tree, t.Copy)
		}
	}()
	if owner.Name == n.Name {
		return s.catchUp(n, from, owner.Merge, bare)
	}
	return nil
}

func (s *site) claim(t *Tree, from *worktree.Checkout, owner *event.Agent) (release func(), err error) {
	ctx := context.Background() // quick, and better not left half done
	if owner.Worktree != nil {
		s.tree = worktree.Tree(*owner.Worktree)
		return from.Hold(ctx, s.tree)
	}
	base := worktree.Snapshot{Head: owner.Base.Head, Commit: owner.Base.Commit, Tree: owner.Base.Tree}
	s.tree, release, err = from.Branch(ctx, base, owner.Name, t.Worktrees)
	return release, err
}

// startAfresh replaces a worktree that the person has cleaned away.
func (s *site) startAfresh(n *Node, from *worktree.Checkout) (release func(), err error) {
	snapshot, err := from.Snapshot(n.ctx)
	if err != nil {
		return nil, err
	}
	n.tree.noteLarge(s.caller, snapshot)
	if s.tree, release, err = from.Branch(context.Background(), snapshot, n.Name, n.tree.Worktrees); err == nil {
		text := "[cadre] Your worktree was cleaned away. You have a new one, with your caller's latest files."
		n.Record(event.Event{Type: event.Mailed, From: "cadre", Text: text})
	}
	return release, err
}

// catchUp records the worktree. If its last merge was refused, it first brings
// in the caller's files, without which the agent could not mend that.
func (s *site) catchUp(n *Node, from *worktree.Checkout, merge string, bare bool) error {
	events := []event.Event{{Type: event.Isolated, Agent: n.Name, Fresh: bare, Worktree: new(event.Worktree(s.tree))}}
	if merge == string(worktree.Conflict) || merge == string(worktree.Failed) {
		<-s.filled
		conflicts, err := from.Refresh(context.Background(), s.tree)
		if err = errors.Join(s.fillErr, err); err != nil {
			return err
		}
		events[0].Fresh = true
		text := "[cadre] Your worktree now has your caller's latest files, under your own changes. Read a file again before you edit it."
		if len(conflicts) > 0 {
			text += " Resolve the conflict markers in: " + strings.Join(conflicts, ", ")
		}
		events = append(events, event.Event{Type: event.Mailed, Agent: n.Name, From: "cadre", Text: text})
	}
	n.tree.mu.Lock()
	defer n.tree.mu.Unlock()
	n.tree.emit(events...)
	return nil
}

// furnish gives s the workspace and the gate of a checkout, at root, that is made from its caller's.
func (t *Tree) furnish(s *site, root string) error {
	home, err := t.home.checkout()
	if err != nil {
		return err
	}
	from, err := s.caller.checkout()
	if err != nil {
		return err
	}
	dir := filepath.Join(root, home.Prefix())
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if s.ws, err = workspace.Open(dir, home.Environ(t.Env, root)); err != nil {
		return err
	}
	s.fence = slices.Concat(s.caller.fence, []string{from.Root(), home.CommonDir()})

	options := t.Gate
	options.Fence = append(slices.Clone(s.fence), t.Worktrees)
	if rel, err := filepath.Rel(home.Root(), options.Project); err == nil {
		options.Project = filepath.Join(root, rel)
	}
	s.gate = policy.NewGate(s.ws, t.Scratch).With(options)
	return nil
}

// awaitFiles returns once n's worktree is checked out and, if it is n's own, set up.
// No other agent comes to it before its owner has used a tool.
func (n *Node) awaitFiles() error {
	s := n.site
	if s.owner == nil {
		return nil
	}
	select {
	case <-s.filled:
	case <-n.ctx.Done():
		return context.Cause(n.ctx)
	}
	if s.fillErr != nil {
		return fmt.Errorf("your worktree could not be checked out, so stop and report this: %w", s.fillErr)
	}
	due := false
	n.tree.View(func(*event.State) { due = s.berth == nil && s.owner == n.state && !n.state.Prepared })
	if due && n.unprepared == nil && n.tree.Setup.Text != "" {
		if n.unprepared = n.setUp(n.newBox(s)); n.unprepared == nil {
			n.Record(event.Event{Type: event.Prepared})
		}
	}
	return n.unprepared
}

// newBox returns n's tools for work at s.
func (n *Node) newBox(s *site) *tools.Box {
	t := n.tree
	box := tools.New(s.ws, t.Scratch).Confine(tools.InMode(n.rights.Mode, t.Sandbox, tools.Limits{Guard: s.gate, Redact: t.Redact, Fence: s.fence}))
	if s.berth != nil {
		box.On(&farBox{n: n, site: s})
	}
	return box
}

// Workspace returns the folder that n works in, without what the rules hide.
func (n *Node) Workspace() *workspace.Workspace {
	return n.site.ws.Limited(tools.Limits{Guard: n.site.gate, Redact: n.tree.Redact})
}
