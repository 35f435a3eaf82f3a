package api

import (
	"context"
	"errors"
	"slices"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

// A Branch is an agent's branch that its session has not merged.
type Branch struct {
	Session string `json:"session"`
	Title   string `json:"title"`
	Agent   string `json:"agent"`
	Name    string `json:"name"`
	State   string `json:"state" enum:"ready,unfinished,failing,conflict,gone" doc:"A branch that is gone was merged or removed outside its session."`
}

type branchList struct {
	Branches []Branch `json:"branches"`
}

// A BranchCard says how to show a branch.
type BranchCard struct {
	view.BranchCard
	Merging bool `json:"merging,omitempty" doc:"This server is merging the branch."`
}

func routeBranches(rt router, p *pool) {
	handle(rt, operation("POST "+sessionRoute+"/branches/refresh", "refresh_branches", "Check a session's branches against git"), func(ctx context.Context, in *SessionPath) (Done, error) {
		return p.do(in.Session, func(c *conversation) error { return c.refreshBranches(ctx) })
	})
	handle(rt, operation("GET /v1/branches", "list_branches", "List the branches that sessions have left unmerged"), func(ctx context.Context, _ *struct{}) (branchList, error) {
		return listBranches(ctx, p)
	})
}

// listBranches checks the journals against git, because a journal does not record `cadre merge`, `cadre clean` or git's own commands.
func listBranches(ctx context.Context, p *pool) (branchList, error) {
	saved, err := p.savedSessions(overviewSessions)
	if err != nil {
		return branchList{}, err
	}
	sessions := saved.with(p.openSessions(), overviewSessions).Sessions
	list := branchList{[]Branch{}}
	for _, w := range p.config.Workspaces {
		waiting, err := waitingBranches(ctx, p.config.optionsIn(w))
		if err != nil {
			return list, err
		}
		for _, row := range sessions {
			inGit := slices.ContainsFunc(waiting, func(b cadre.Branch) bool { return b.Session == row.ID })
			if row.Branch == w.Name && (row.Unmerged > 0 || inGit) {
				list.Branches = append(list.Branches, branchesOf(p, w, row, waiting)...)
			}
		}
	}
	return list, nil
}

// waitingBranches returns the branches that git has and the user's files lack.
func waitingBranches(ctx context.Context, opts cadre.Options) ([]cadre.Branch, error) {
	repository, err := cadre.OpenRepository(ctx, opts)
	if errors.Is(err, cadre.ErrNoRepository) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return repository.Branches(ctx, "")
}

// branchesOf returns the branches of a session that are waiting according to its journal or to git.
func branchesOf(p *pool, w Workspace, row Conversation, waiting []cadre.Branch) (branches []Branch) {
	inGit := make(map[string]bool) // by directory, because a later session may reuse the name of a removed branch
	for _, b := range waiting {
		inGit[b.Dir] = true
	}
	collect := func(state *event.State) {
		for _, a := range state.Agents {
			if a.Worktree == nil {
				continue
			}
			if a.Merge.Applied() && a.MergedInto == "" && inGit[a.Worktree.Dir] {
				a = new(*a)
				a.Merge = event.MergeUndone
			}
			card := view.BranchCardOf(state, a, row.Status == cadre.Crashed)
			if card == nil || card.Action == "" {
				continue
			}
			if !inGit[a.Worktree.Dir] {
				card.State = view.BranchGone
			}
			branches = append(branches, Branch{row.ID, state.Session.Title, a.Name, card.Name, string(card.State)})
		}
	}
	if session, err := p.openSession(row.ID); err == nil {
		session.View(collect)
	} else if state, _, err := w.history.Show(row.ID); err == nil { // an error is reported when a client opens the session
		collect(state)
	}
	return branches
}

// refreshBranches brings the view of the session's branches into line with git. It does not
// open a session that is closed, which would keep other processes from resuming it.
func (c *conversation) refreshBranches(ctx context.Context) error {
	var state *event.State
	if err := c.withView(func(v *sharedView) error { state = v.State.Clone(); return nil }); err != nil {
		return err
	}
	crashed := false
	if state.Root != nil && state.Root.Status.Live() && c.job.Load() == nil {
		result, err := c.result()
		crashed = err == nil && result.Status == cadre.Crashed
	}
	var updates []cadre.BranchUpdate
	var err error
	if session := c.borrowIfOpen(); session != nil {
		err = session.RefreshBranches(ctx)
		c.unborrow()
	} else {
		updates, err = cadre.BranchUpdates(ctx, c.pool.config.optionsIn(c.workspace), state)
	}
	if !crashed && updates == nil {
		return err
	}
	return errors.Join(err, c.reviseView(func(v *sharedView) {
		v.crashed = crashed && v.State.Root.JobSeq == state.Root.JobSeq && c.job.Load() == nil
		for _, u := range updates {
			if u.AppliesTo(v.State) {
				for _, body := range u.Bodies {
					v.State.Apply(event.Event{Agent: u.Agent, Body: body})
				}
			}
		}
	}))
}

// reviseView changes the view in a way that no event tells of, and sends its readers the result.
func (c *conversation) reviseView(change func(*sharedView)) error {
	defer c.log.wake()
	return c.withView(func(v *sharedView) error {
		change(v)
		v.revision++
		return nil
	})
}

// beginMerge shows every client that an agent's branch is being merged, until done is called. The
// returned context ends with the server and not with the request, so a page that reloads cancels nothing.
func (c *conversation) beginMerge(ctx context.Context, agent string) (_ context.Context, done func()) {
	count := func(n int) {
		c.merges.Add(int32(n))
		// A view that cannot be read is reported to its readers.
		_ = c.reviseView(func(v *sharedView) { put(&v.merging, agent, v.merging[agent]+n) })
		c.pool.changed.fire()
	}
	count(1)
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(c.pool.ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
		count(-1)
	}
}
