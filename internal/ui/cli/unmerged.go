package cli

import (
	"context"
	"slices"
	"sync"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

// correctBranches brings a saved session's branches up to date, because a journal does not record
// `cadre merge`, `cadre undo`, `cadre clean` or git's own commands. If git cannot be asked, for
// example because the session's folder is gone, the branches stay as the journal has them.
func correctBranches(ctx context.Context, opts cadre.Options, state *event.State) {
	var finished []string
	for _, a := range state.Agents {
		// Asking about a branch on which work was cut off would commit that work.
		if last := state.LastOnBranch(a); a.Evidence != nil && !last.Crashed && !last.Status.Live() {
			finished = append(finished, a.Name)
		}
	}
	if finished == nil {
		return
	}
	opts.Dir = state.Session.Dir
	updates, _ := cadre.BranchUpdates(ctx, opts, state, finished...)
	for _, u := range updates {
		u.Apply(state)
	}
}

// withCutOffWork returns a copy of state in which a branch whose agent a crash has cut off is unmerged
// if `cadre merge` lists it. Such an agent has recorded no evidence, so the copy names only its branch.
func withCutOffWork(state *event.State, waiting branchLister) *event.State {
	state = state.Clone()
	for _, a := range state.Agents {
		if !state.LastOnBranch(a).Crashed || a.Worktree == nil {
			continue
		}
		branches, err := waiting()
		if err != nil { // The branches stay as the journal has them.
			break
		}
		a.Evidence = nil
		if slices.ContainsFunc(branches, func(b cadre.Branch) bool { return b.Dir == a.Worktree.Dir }) {
			a.Evidence, a.Merge = &event.Evidence{Branch: a.Worktree.Branch}, ""
		}
	}
	return state
}

// unmergedLine returns the line that names the unmerged branches of a saved session, or "" if there are none.
func unmergedLine(ctx context.Context, opts cadre.Options, state *event.State) string {
	return view.Unmerged(withCutOffWork(state, waitingIn(ctx, opts, state.Session.Dir)))
}

// correctUnmerged corrects each session's count of unmerged branches, as correctBranches and withCutOffWork do.
// It reads a session's journal only if the journal or git says that the session has such a branch.
func correctUnmerged(ctx context.Context, opts cadre.Options, history *cadre.History, sessions []cadre.SessionInfo) {
	waiting := make(map[string]branchLister) // by directory
	for i, s := range sessions {
		if s.Agents == 0 { // The session is running or unreadable, and has no counts.
			continue
		}
		if waiting[s.Dir] == nil {
			waiting[s.Dir] = waitingIn(ctx, opts, s.Dir)
		}
		branches, _ := waiting[s.Dir]() // If git cannot be asked, the journal decides.
		if s.Unmerged == 0 && !slices.ContainsFunc(branches, func(b cadre.Branch) bool { return b.Session == s.ID }) {
			continue
		}
		if state, _, err := history.Show(s.ID); err == nil {
			correctBranches(ctx, opts, state)
			if s.Status == cadre.Crashed {
				markCrashed(state)
			}
			sessions[i].Unmerged = withCutOffWork(state, waiting[s.Dir]).Summary().Unmerged
		}
	}
}

// A branchLister returns the branches that `cadre merge` would list in one directory. It commits nothing.
type branchLister func() ([]cadre.Branch, error)

// waitingIn returns the lister for dir, which asks git only when it is first called.
func waitingIn(ctx context.Context, opts cadre.Options, dir string) branchLister {
	opts.Dir = dir
	return sync.OnceValues(func() ([]cadre.Branch, error) {
		repository, err := cadre.OpenRepository(ctx, opts)
		if err != nil {
			return nil, err
		}
		return repository.Branches(ctx, "")
	})
}
