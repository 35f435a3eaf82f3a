package cadre

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/internal/tree"
	"github.com/cadre/cadre/internal/workspace"
	"github.com/cadre/cadre/internal/worktree"
	"github.com/cadre/cadre/tool"
)

// What a Repository's methods return.
type (
	// A Cleaned is a branch that Clean has removed, or why it has not.
	Cleaned = worktree.Cleaned
	// An Undone is what Undo has put back.
	Undone = worktree.Undone
)

// A Branch is an isolated agent's, with how far its changes have come.
type Branch struct {
	worktree.Listed
	// Status is how its agent ended, or "running" or "crashed". For an
	// attempt in a best of N that has a winner, it is "taken" or "lost".
	Status  event.Status `json:"status"`
	Session string       `json:"session,omitempty"` // the id of the one that made it
}

const crashed event.Status = "crashed"

// waits reports whether b may have changes that the checkout lacks. A crash leaves them off the branch.
func (b Branch) waits() bool {
	return b.Progress == worktree.Unmerged || b.Progress == worktree.Empty && b.Status == crashed
}

// A Repository is the person's checkout, and agents' work on it. It keeps what
// it needs in git, so it works after a session is deleted, or was never saved.
type Repository struct {
	opts     Options
	checkout *worktree.Checkout
}

// OpenRepository returns the checkout around opts.Dir.
func OpenRepository(ctx context.Context, opts Options) (*Repository, error) {
	dir, _, err := opts.locate()
	if err != nil {
		return nil, err
	}
	checkout, err := worktree.Open(ctx, dir, opts.environ())
	return &Repository{opts, checkout}, err
}

// Diff returns what has changed since before the latest turn's first write.
func (r *Repository) Diff(ctx context.Context) (string, error) { return r.checkout.TurnDiff(ctx) }

// Undo puts that back, and saves what it replaces for the next Undo.
func (r *Repository) Undo(ctx context.Context) (Undone, error) { return r.checkout.Undo(ctx) }

// Clean removes agents' worktrees and branches. Unless forced, it keeps those
// with changes that are in no commit of the person's.
func (r *Repository) Clean(ctx context.Context, force bool) ([]Cleaned, error) {
	return r.checkout.Clean(ctx, force)
}

// list returns all of the repository's branches.
func (r *Repository) list(ctx context.Context) ([]Branch, error) {
	trees, err := r.checkout.Trees(ctx)
	if err != nil {
		return nil, err
	}
	branches := make([]Branch, len(trees))
	for i, t := range trees {
		notes, err := r.checkout.Notes(t.Tree)
		if err != nil {
			return nil, err
		}
		branches[i] = Branch{t, cmp.Or(event.Status(notes.Fate), r.ending(t.Tree, notes)), notes.Session}
	}
	return branches, nil
}

func (r *Repository) ending(t worktree.Tree, notes worktree.Notes) event.Status {
	switch {
	case !notes.Open:
		return cmp.Or(event.Status(notes.Ending), event.Completed)
	case r.checkout.Held(t):
		return event.Running
	}
	return crashed
}

// A Selection sorts the unmerged branches of a checkout's own children.
type Selection struct {
	Ready      []Branch `json:"-"`
	Unfinished []Branch `json:"unfinished,omitempty"` // their agents did not complete
	Older      []Branch `json:"older,omitempty"`      // of sessions before the latest that made any
}

// Select finds the branches that "all" stands for, and those that it leaves
// out. With older, every session counts as the latest.
func (r *Repository) Select(ctx context.Context, older bool) (s Selection, err error) {
	all, err := r.list(ctx)
	older = older || !slices.ContainsFunc(all, func(b Branch) bool { return b.Session != "" })
	latest := r.checkout.LatestSession()
	for _, b := range all {
		switch {
		case !b.waits() || b.Parent != r.checkout.Root():
		case !older && b.Session != latest:
			s.Older = append(s.Older, b)
		case b.Status != event.Completed:
			s.Unfinished = append(s.Unfinished, b)
		default:
			s.Ready = append(s.Ready, b)
		}
	}
	return s, err
}

// Branches returns the branch that an agent's or a branch's name stands for.
// With "", it returns all that are not merged, and with "all", those that
// [Repository.Select] finds ready.
func (r *Repository) Branches(ctx context.Context, name string) ([]Branch, error) {
	if name == "all" {
		s, err := r.Select(ctx, false)
		return s.Ready, err
	}
	all, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	keep := func(branches []Branch, keep func(Branch) bool) []Branch {
		return slices.DeleteFunc(slices.Clone(branches), func(b Branch) bool { return !keep(b) })
	}
	if name == "" {
		return keep(all, Branch.waits), nil
	}
	named := keep(all, func(b Branch) bool { return b.Name == name || b.Branch == name || b.Branch == "sub-agent/"+name })
	if unmerged := keep(named, Branch.waits); len(unmerged) > 0 {
		named = unmerged
	}
	switch {
	case len(named) == 0:
		return nil, fmt.Errorf("no agent's branch is named %q; `cadre merge` lists them", name)
	case len(named) > 1:
		return nil, fmt.Errorf("%q has worked in %d sessions; name the branch, such as %s or %s", name, len(named), named[0].Branch, named[1].Branch)
	}
	return named, nil
}

// Preview returns a branch's changes.
func (r *Repository) Preview(ctx context.Context, b Branch) (string, error) {
	return r.checkout.Diff(ctx, b.Tree)
}

// A Merge is what came of merging one branch.
type Merge struct {
	worktree.Outcome
	OK      bool   `json:"ok"`
	Summary string `json:"summary"`
}

// Merge adds branches to the person's files, leaving out those that conflict or
// with which verify fails. Each is verified with the settings of the session
// that made it, under those of the options. Their agents must have ended.
func (r *Repository) Merge(ctx context.Context, branches []Branch) (merges []Merge, err error) {
	var order []origin
	trees := make(map[origin][]worktree.Tree)
	left := make(map[worktree.Tree]string)
	for _, b := range branches {
		found, err := r.checkout.Seal(ctx, b.Tree, "Work of "+b.Name) // a crash may have left it open
		if err != nil {
			return nil, err
		}
		notes, err := r.checkout.Notes(b.Tree)
		if err != nil {
			return nil, err
		}
		left[b.Tree] = found.Left(notes, b.Tree)
		if ending := r.ending(b.Tree, notes); len(found.Files) == 0 && ending != event.Completed {
			why := strings.TrimSuffix(fmt.Sprintf("%s: %s", ending, notes.Cause), ": ")
			merges = append(merges, Merge{
				Outcome: worktree.Outcome{Tree: b.Tree, Status: worktree.Nothing, Detail: left[b.Tree]},
				Summary: fmt.Sprintf("nothing to merge, because %s did not complete (%s)", b.Name, why),
			})
			continue
		}
		o := origin{notes.Prefix, cmp.Or(string(notes.Settings), "{}")}
		if trees[o] = append(trees[o], b.Tree); len(trees[o]) == 1 {
			order = append(order, o)
		}
	}
	for _, o := range order {
		more, err := r.mergeFrom(ctx, o, trees[o], !slices.ContainsFunc(merges, func(m Merge) bool { return m.OK && m.Status != worktree.Nothing }))
		for _, m := range more {
			m.Detail = strings.Trim(m.Detail+"\n"+left[m.Tree], "\n")
			merges = append(merges, m)
		}
		if err != nil {
			return merges, err
		}
	}
	return merges, nil
}

// An origin is the folder, from the root, and the settings of a session.
type origin struct{ prefix, settings string }

func (r *Repository) mergeFrom(ctx context.Context, o origin, trees []worktree.Tree, first bool) ([]Merge, error) {
	var saved Settings
	if err := json.Unmarshal([]byte(o.settings), &saved); err != nil {
		return nil, fmt.Errorf("the settings that were saved with %s are damaged: %w", trees[0].Branch, err)
	}
	opts := r.opts
	opts.Dir = filepath.Join(r.checkout.Root(), o.prefix)
	p, err := load(opts, saved)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	isolation := p.isolation()
	options := worktree.MergeOptions{ScratchDir: isolation.Worktrees, Copy: isolation.Copy, Mark: first}
	if isolation.Verify.Text != "" {
		options.Verify = func(ctx context.Context, root string) (bool, string, error) {
			there := isolation
			there.Env = r.checkout.Environ(there.Env, root)
			return p.verify(ctx, there, filepath.Join(root, o.prefix))
		}
	}
	outcomes, err := r.checkout.Merge(ctx, trees, options)
	merges := make([]Merge, len(outcomes))
	for i, o := range outcomes {
		merges[i] = Merge{o, o.Status != worktree.Conflict && o.Status != worktree.Failed, delegate.Describe(o, options.Verify != nil)}
	}
	return merges, err
}

// verify sets up the checkout around dir and checks it, as the lead would.
func (p *Project) verify(ctx context.Context, isolation tree.Isolation, dir string) (ok bool, report string, err error) {
	ws, err := workspace.Open(dir, isolation.Env)
	if err != nil {
		return false, "", err
	}
	scratch, err := os.MkdirTemp("", "cadre-")
	if err != nil {
		return false, "", err
	}
	defer os.RemoveAll(scratch)
	guards := p.guards(isolation.Env, scratch)
	defer guards.Sandbox.Close()
	limits := tools.Limits{Writable: true, Redact: guards.Redact}
	if p.settings.Mode == tool.ReadOnly || p.settings.Mode == tool.Edit {
		limits.Sandbox = guards.Sandbox
	}
	box := tools.New(ws, scratch).Confine(limits)
	defer box.Close()
	for _, c := range []tree.Command{isolation.Setup, isolation.Verify} {
		if c.Text == "" {
			continue
		}
		if !c.Vetted && !p.opts.Yes && !box.Confined() && p.settings.Mode != tool.Auto {
			return false, "", fmt.Errorf("nothing was merged: the project wants to run %q; allow that with --yes or `cadre trust`", c.Text)
		}
		if check := c.Run(ctx, box, isolation.VerifyTimeout); !check.Passed() {
			return tree.ForMerge(check)
		}
	}
	return true, "", nil
}
