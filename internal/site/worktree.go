package site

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
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/toolchain"
	"github.com/cadre/cadre/internal/worktree"
)

// A worktreeSite is a git worktree, on a branch of its own.
type worktreeSite struct {
	directory

	// The first agent that gets to run creates the worktree.
	once      sync.Once
	createErr error
	// populated is closed once the files have been checked out, or that has failed with populateErr.
	populated   chan struct{}
	populateErr error
	// release unlocks the branch. It is nil if the worktree was not created.
	release func()
	// isNew is set if the branch has been created for this use, and abandoned if its agent then never started.
	isNew, abandoned bool
	// guest is the agent that must run the setup command, if that is not the one that maintains the worktree.
	guest     *Access
	guestDone bool
	// dependencyFiles lists the files that the owner has changed and that name packages, if those must be installed again.
	dependencyFiles []string
}

// newWorktree returns the site of owner's worktree. The site is on a runner if
// owner names one or parent is on one.
func newWorktree(parent Site, owner *event.Agent) Site {
	from := parent.dir()
	s := &worktreeSite{directory: directory{pool: from.pool, parent: parent, owner: owner, ownedByChild: owner.Parent != "", runner: from.runner}, populated: make(chan struct{})}
	if len(owner.Runner) > 0 {
		s.runner = owner.Runner
	}
	if len(s.runner) > 0 {
		return newRunnerSite(s)
	}
	return s
}

func (s *worktreeSite) open(a *Access) error {
	if err := s.createOnce(a); err != nil {
		return err
	}
	var newJob bool
	a.agent.View(func(self *event.Agent) { newJob = self.JobTurns == 0 })
	if newJob && !a.Coordinator && !a.agent.Compacting() {
		for _, text := range s.leftOutMessages() {
			a.agent.Record(event.RuntimeMessage(text))
		}
	}
	return nil
}

func (s *worktreeSite) createOnce(a *Access) error {
	s.once.Do(func() { s.createErr = s.create(a) })
	return s.createErr
}

// createAndWait is for a descendant that needs this worktree in order to create
// its own. After a crash, nested worktrees are all opened at the same time.
func (s *worktreeSite) createAndWait(a *Access) error {
	if err := s.createOnce(a); err != nil {
		return err
	}
	<-s.populated
	return nil
}

// create locks the owner's branch, which it creates if necessary, and starts to
// check out the files. The first model request does not have to wait for them.
func (s *worktreeSite) create(a *Access) error {
	if parent, ok := s.parent.(interface{ createAndWait(*Access) error }); ok {
		if err := parent.createAndWait(a); err != nil {
			return err
		}
	}
	from, err := s.parentCheckout()
	if err != nil {
		return err
	}
	var owner event.Agent
	s.pool.sup.View(func(*event.State) { owner = *s.owner })
	unlock, err := s.lockBranch(from, &owner)
	if errors.Is(err, worktree.ErrCleaned) && s.maintainedBy(a) {
		unlock, err = s.replaceBranch(a, from)
		owner.Merge = ""
	}
	if err != nil {
		return fmt.Errorf("no worktree could be made: %w", err)
	}
	empty, needsSetup, err := s.checkSetup(a, from)
	if err == nil {
		err = s.begin(a, from)
	}
	if err != nil {
		unlock()
		return err
	}
	s.populate(from, unlock)
	if needsSetup && owner.Evidence != nil && s.runner == nil {
		s.dependencyFiles = slices.DeleteFunc(slices.Clone(owner.Evidence.Files), func(file string) bool { return !toolchain.ListsDependencies(file) })
	}

	if owner.Name == a.agent.Name {
		if empty && owner.Worktree != nil && owner.Worktree.Dir == s.tree.Dir && s.reusable() && !a.Coordinator {
			a.agent.Record(event.RuntimeMessage(recreatedTreeText))
		}
		return s.assign(a, from, owner.Merge.Refused(), needsSetup)
	}
	if needsSetup && s.maintainedBy(a) {
		s.pool.sup.Emit(owner.Name, &event.WorktreeAssigned{NeedsSetup: true, Worktree: new(event.Worktree(s.tree))})
	}
	return nil
}

// maintainedBy reports whether a's agent is responsible for recreating the worktree
// and setting it up. That is the owner, or another job of the user's that uses the lead's worktree.
func (s *worktreeSite) maintainedBy(a *Access) bool {
	return s.owner.Name == a.agent.Name || a.parent == nil
}

// lockBranch locks the owner's branch, which it creates on the owner's first
// run. It cannot be canceled, because it is quick and should not be left half done.
func (s *worktreeSite) lockBranch(from *worktree.Checkout, owner *event.Agent) (unlock func(), err error) {
	if owner.Worktree != nil {
		s.tree = worktree.Tree(*owner.Worktree)
		return from.Branches().Hold(context.Background(), s.tree)
	}
	base := worktree.Snapshot{Head: owner.Base.Head, Commit: owner.Base.Commit, Tree: owner.Base.Tree}
	return s.createBranch(from, base, worktree.Target(owner.Base.Target))
}

// createBranch creates and locks a branch at base that is meant to be merged
// into target. An empty target means whatever the parent has checked out now.
func (s *worktreeSite) createBranch(from *worktree.Checkout, base worktree.Snapshot, target worktree.Target) (unlock func(), err error) {
	ctx := context.Background()
	if target == "" {
		if target, err = from.Target(ctx); err != nil {
			return nil, err
		}
	}
	if s.tree, unlock, err = from.Branches().Create(ctx, base, s.owner.Name, s.pool.Worktrees); err != nil {
		return nil, err
	}
	s.isNew = true
	if _, err := from.Notes().Update(ctx, s.tree, func(notes *worktree.Notes) { notes.Target = target }); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// replaceBranch creates a new branch in place of one that the user has removed with `cadre clean`.
func (s *worktreeSite) replaceBranch(a *Access, from *worktree.Checkout) (unlock func(), err error) {
	snapshot, err := from.Snapshot(a.agent.Context())
	if err != nil {
		return nil, err
	}
	s.parent.dir().setLeftOut(snapshot)
	if unlock, err = s.createBranch(from, snapshot, ""); err == nil {
		a.agent.Record(event.RuntimeMessage("Your worktree was cleaned away. You have a new one, with your caller's latest files."))
	}
	return unlock, err
}

// begin opens the directory, and marks the branch as in use by this session.
func (s *worktreeSite) begin(a *Access, from *worktree.Checkout) error {
	if _, err := s.annotate(a, from); err != nil {
		return err
	}
	if err := s.openCheckout(); err != nil {
		return err
	}
	if err := from.Notes().Begin(context.Background(), s.tree, s.pool.sessionID(), s.pool.commitMessage(a.agent)); err != nil {
		return err
	}
	s.checkout = sync.OnceValues(func() (*worktree.Checkout, error) { return from.Branches().Open(context.Background(), s.tree) })
	return nil
}

// populate checks out the files in the background, and sets s.release.
func (s *worktreeSite) populate(from *worktree.Checkout, unlock func()) {
	ctx, cancel := context.WithCancel(context.Background())
	s.release = func() {
		cancel()
		<-s.populated
		// If this fails, the branch merely looks as if the session had crashed.
		_ = s.updateNotes(s.tree, func(notes *worktree.Notes) { notes.Open = false })
		unlock()
	}
	go func() {
		defer close(s.populated)
		if s.runner != nil { // Ignored files are not sent to a runner.
			s.populateErr = from.Branches().PopulateTracked(ctx, s.tree)
		} else {
			s.populateErr = from.Branches().PopulateFrom(ctx, s.tree, s.pool.Copy, &s.pool.spares)
		}
	}()
}

// assign records that the owner works in the worktree. If its last merge was
// refused, the parent's latest files are brought in first, so that it can fix the cause.
func (s *worktreeSite) assign(a *Access, from *worktree.Checkout, mergeRefused, needsSetup bool) error {
	events := []event.Body{&event.WorktreeAssigned{NeedsSetup: needsSetup || mergeRefused, Worktree: new(event.Worktree(s.tree))}}
	if mergeRefused {
		<-s.populated
		conflicts, err := from.Branches().Refresh(context.Background(), s.tree)
		if err = errors.Join(s.populateErr, err); err != nil {
			return err
		}
		text := "Your worktree now has your caller's latest files, under your own changes. Read a file again before you edit it."
		if len(conflicts) > 0 {
			text += " Resolve the conflict markers in: " + strings.Join(conflicts, ", ")
		}
		events = append(events, event.RuntimeMessage(text))
	}
	s.pool.sup.Emit(a.agent.Name, events...)
	return nil
}

// waitReady also runs the setup command if a's agent maintains the worktree or is its guest.
// No other agent arrives before that one has used a tool.
func (s *worktreeSite) waitReady(a *Access) error {
	if err := s.waitPopulated(a.agent.Context()); err != nil {
		return err
	}
	if a.setupErr != nil || s.pool.Setup == "" && len(s.dependencyFiles) == 0 {
		return a.setupErr
	}
	ready := true
	if a == s.guest {
		ready, s.guestDone = s.guestDone, true
	} else if s.maintainedBy(a) {
		s.pool.sup.View(func(*event.State) { ready = s.owner.WorktreeReady })
	}
	if !ready {
		a.setupErr = s.setUp(a)
	}
	return a.setupErr
}

func (s *worktreeSite) waitPopulated(ctx context.Context) error {
	select {
	case <-s.populated:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if s.populateErr != nil {
		return fmt.Errorf("your worktree could not be checked out, so stop and report this: %w", s.populateErr)
	}
	return nil
}

func (s *worktreeSite) close() {
	if s.release != nil {
		s.recorder.store.Destroy()
		s.release()
		if from, err := s.parentCheckout(); s.abandoned && err == nil {
			_ = from.Branches().RemoveIfEmpty(context.Background(), s.tree) // If this fails, cadre clean removes it.
		} else if s.reusable() {
			s.pool.spares.Add(s.tree)
		}
	}
}

// openCheckout sets up the workspace, the rules and the recorder for the checkout at d.tree.Dir.
func (d *directory) openCheckout() error {
	p, root := d.pool, d.tree.Dir
	home, err := p.home.checkout()
	if err != nil {
		return err
	}
	from, err := d.parentCheckout()
	if err != nil {
		return err
	}
	dir := filepath.Join(root, home.Prefix())
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if d.workspace, err = files.Open(dir, home.Environ(p.Env, root)); err != nil {
		return err
	}
	d.readOnly = slices.Concat(d.parent.dir().readOnly, []string{from.Root(), home.CommonDir()})
	var ancestors []string
	for ancestor := d.parent.dir(); ancestor.parent != nil; ancestor = ancestor.parent.dir() {
		ancestors = append(ancestors, ancestor.tree.Dir)
	}
	if d.redirect, err = home.Redirect(d.workspace, root, p.Worktrees, ancestors...); err != nil {
		return err
	}

	options := p.Gate
	options.Redirect = d.redirect
	options.Copy, options.Original = root, home.Root()
	options.ReadOnly = append(slices.Clone(d.readOnly), p.Worktrees)
	if rel, err := filepath.Rel(home.Root(), options.Project); err == nil {
		options.Project = filepath.Join(root, rel)
	}
	d.rules = gate.New(d.workspace, p.Scratch).With(options)
	d.recorder = newRecorder(d, root)
	return nil
}
