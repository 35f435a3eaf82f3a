// Package branches is the user's side of isolation. It lists, shows and merges the
// branches that agents have left in a repository, whether or not their sessions still exist.
package branches

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/project"
	"github.com/cadre/cadre/internal/worktree"
)

// Crashed is the status of an agent whose process ended while the agent was running.
const Crashed = event.Crashed

// A Branch is the branch of an isolated agent.
type Branch struct {
	worktree.Listed
	// Status is the status with which the agent ended, or "running" or "crashed". For an
	// attempt in a best of N that has a winner, it is "taken" or "lost".
	Status event.Status `json:"status"`
	// VerifyFailed is true if the branch failed its latest verification, on its own or in a merge.
	VerifyFailed bool `json:"verify_failed,omitempty"`
	// Session is the id of the session that created the branch.
	Session string `json:"session,omitempty"`
}

// unmerged reports whether b may have changes that the user's checkout lacks. The changes
// of an agent that crashed are still in its worktree, so its branch looks empty.
func (b Branch) unmerged() bool {
	return b.Progress == worktree.Unmerged || b.Progress == worktree.Empty && b.Status == Crashed
}

// waiting reports whether b is unmerged, and its changes will not arrive with the branch of its agent's
// parent. An attempt in a best of N still counts, because the user may compare it with the others.
func (b Branch) waiting() bool {
	switch b.Status {
	case event.Running, Crashed, "taken", "lost": // The first two may have work that is not committed yet.
		return b.unmerged()
	}
	return b.unmerged() && !b.InParent
}

// A Repository is the user's git checkout, with the branches of agents.
type Repository struct {
	opts     project.Options
	checkout *worktree.Checkout
	// ask is nil if no user can be asked, and approved has the actions that the user has allowed.
	ask      AskFunc
	approved map[string]bool
}

// Open returns the checkout that contains opts.Dir. Its diffs leave out the files that
// agents may not read.
func Open(ctx context.Context, opts project.Options) (*Repository, error) {
	dir, _, err := opts.Locate()
	if err != nil {
		return nil, err
	}
	checkout, err := worktree.Open(ctx, dir, opts.Environ())
	if err != nil {
		return nil, err
	}
	r := &Repository{opts: opts, checkout: checkout, approved: make(map[string]bool)}
	checkout.SetDenied(sync.OnceValues(r.deniedFiles))
	return r, nil
}

// Checkout returns the git checkout itself.
func (r *Repository) Checkout() *worktree.Checkout { return r.checkout }

// list returns the branches of all agents.
func (r *Repository) list(ctx context.Context) ([]Branch, error) {
	trees, err := r.checkout.Branches().List(ctx)
	if err != nil {
		return nil, err
	}
	branches := make([]Branch, len(trees))
	for i, t := range trees {
		notes, err := r.checkout.Notes().Get(t.Tree)
		if err != nil {
			return nil, err
		}
		branches[i] = Branch{t, cmp.Or(event.Status(notes.Fate), r.agentStatus(t.Tree, notes)), notes.VerifyFailed, notes.Session}
	}
	return branches, nil
}

// agentStatus returns the status of the agent that owns a branch.
func (r *Repository) agentStatus(t worktree.Tree, notes worktree.Notes) event.Status {
	switch {
	case !notes.Open:
		return cmp.Or(event.Status(notes.Ending), event.Completed)
	case r.checkout.Branches().Held(t):
		return event.Running
	}
	return Crashed
}

// A Selection divides the unmerged branches that were created from the user's checkout.
type Selection struct {
	// Ready lists the branches that `cadre merge all` merges.
	Ready []Branch `json:"-"`
	// Unfinished lists the branches whose agents did not complete.
	Unfinished []Branch `json:"unfinished,omitempty"`
	// Older lists the branches that are not from the latest session that created any.
	Older []Branch `json:"older,omitempty"`
}

// Select returns the current selection. If older is true, the branches of earlier sessions
// are treated like those of the latest session.
func (r *Repository) Select(ctx context.Context, older bool) (s Selection, err error) {
	all, err := r.list(ctx)
	older = older || !slices.ContainsFunc(all, func(b Branch) bool { return b.Session != "" })
	latest := r.checkout.Notes().LatestSession()
	for _, b := range all {
		switch {
		case !b.unmerged() || b.Parent != r.checkout.Root():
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

// Find returns the one branch that has the given name or belongs to the agent with that
// name. For "" it returns the branches that are waiting to be merged, and for "all" the ones that are ready.
func (r *Repository) Find(ctx context.Context, name string) ([]Branch, error) {
	if name == "all" {
		s, err := r.Select(ctx, false)
		return s.Ready, err
	}
	all, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	if name == "" {
		return filter(all, Branch.waiting), nil
	}
	named := filter(all, func(b Branch) bool { return b.Name == name || b.Branch == name || b.Branch == "sub-agent/"+name })
	if unmerged := filter(named, Branch.unmerged); len(unmerged) > 0 {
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

// At returns the branch of a worktree that a session has recorded. The branch's name
// would not identify it, because a later session may reuse the name of a removed branch.
func (r *Repository) At(ctx context.Context, w event.Worktree) (Branch, error) {
	all, err := r.list(ctx)
	if err != nil {
		return Branch{}, err
	}
	if i := slices.IndexFunc(all, func(b Branch) bool { return b.Dir == w.Dir }); i >= 0 {
		return all[i], nil
	}
	return Branch{}, fmt.Errorf("the branch of %s has been removed, as by `cadre clean`", w.Name)
}

func filter(branches []Branch, keep func(Branch) bool) []Branch {
	return slices.DeleteFunc(slices.Clone(branches), func(b Branch) bool { return !keep(b) })
}
