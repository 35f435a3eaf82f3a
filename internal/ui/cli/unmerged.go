package cli

import (
	"context"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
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

// correctUnmerged corrects each session's count of unmerged branches, as correctBranches does.
// It reads a session's journal only if the journal or git says that the session has such a branch.
func correctUnmerged(ctx context.Context, opts cadre.Options, history *cadre.History, sessions []cadre.SessionInfo) {
	waiting := make(map[string]map[string]bool) // by directory, and then by session
	for i, s := range sessions {
		if s.Agents == 0 { // The session is running or unreadable, and has no counts.
			continue
		}
		if waiting[s.Dir] == nil {
			opts.Dir = s.Dir
			waiting[s.Dir] = sessionsWithUnmergedBranches(ctx, opts)
		}
		if s.Unmerged == 0 && !waiting[s.Dir][s.ID] {
			continue
		}
		if state, _, err := history.Show(s.ID); err == nil {
			correctBranches(ctx, opts, state)
			sessions[i].Unmerged = state.Summary().Unmerged
		}
	}
}

// sessionsWithUnmergedBranches returns the ids of the sessions whose branches `cadre merge` would list in opts.Dir.
func sessionsWithUnmergedBranches(ctx context.Context, opts cadre.Options) map[string]bool {
	ids := make(map[string]bool)
	if repository, err := cadre.OpenRepository(ctx, opts); err == nil {
		branches, _ := repository.Branches(ctx, "")
		for _, b := range branches {
			ids[b.Session] = true
		}
	}
	return ids
}
