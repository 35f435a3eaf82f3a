package api

import (
	"context"
	"errors"
	"time"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

// A Branch is an agent's branch that is waiting to be merged.
type Branch struct {
	Session string `json:"session"`
	Title   string `json:"title"`
	Agent   string `json:"agent"`
	Name    string `json:"name"`
	State   string `json:"state" enum:"ready,unfinished,failing,conflict"`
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
		branches, err := p.checkBranches(ctx, overviewSessions)
		return branchList{branches}, err
	})
}

// An unmergedCount is how many of a closed session's branches git had waiting. It is out
// of date once the session has been updated again.
type unmergedCount struct {
	updated time.Time
	count   int
}

// checkBranches returns the branches that the latest sessions have left unmerged, and corrects those sessions'
// counts. It asks git, because a journal does not record `cadre merge`, `cadre undo`, `cadre clean` or git's own commands.
func (p *pool) checkBranches(ctx context.Context, limit int) ([]Branch, error) {
	saved, err := p.savedSessions(limit)
	if err != nil {
		return nil, err
	}
	sessions := saved.with(p.openSessions(), limit).Sessions
	all := []Branch{}
	for _, w := range p.config.Workspaces {
		waiting, waitingErr := waitingBranches(ctx, p.config.optionsIn(w))
		if err = errors.Join(err, waitingErr); waitingErr != nil {
			continue
		}
		for _, row := range sessions {
			if row.Branch == w.Name {
				own := branchesOf(p, w, row, waiting)
				all, err = append(all, own...), errors.Join(err, p.correctUnmerged(ctx, row, len(own)))
			}
		}
	}
	return all, err
}

// correctUnmerged makes later lists show count as the number of a session's unmerged branches.
func (p *pool) correctUnmerged(ctx context.Context, row Conversation, count int) error {
	if row.Unmerged == count {
		return nil
	}
	defer p.changed.fire()
	if _, err := p.openSession(row.ID); err == nil {
		_, err := p.do(row.ID, func(c *conversation) error { return c.refreshBranches(ctx) })
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	put(&p.unmerged, row.ID, unmergedCount{row.Updated, count})
	return nil
}

// unmergedIn returns how many unmerged branches a saved session has, as far as the server knows.
func (p *pool) unmergedIn(info cadre.SessionInfo) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if checked, ok := p.unmerged[info.ID]; ok && checked.updated.Equal(info.Updated) {
		return checked.count
	}
	return info.Unmerged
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

// branchesOf returns those of the waiting branches that belong to a session and can be merged.
func branchesOf(p *pool, w Workspace, row Conversation, waiting []cadre.Branch) (branches []Branch) {
	dirs := make(map[string]bool) // A later session may reuse the name of a removed branch, but not its directory.
	for _, b := range waiting {
		if b.Session == row.ID || b.Session == "" && row.Unmerged > 0 { // An old branch does not name its session.
			dirs[b.Dir] = true
		}
	}
	if len(dirs) == 0 {
		return nil
	}
	collect := func(state *event.State) {
		for _, a := range state.Agents {
			if a.Worktree == nil || !dirs[a.Worktree.Dir] {
				continue
			}
			if a.Merge.Applied() && a.MergedInto == "" {
				a = new(*a)
				a.Merge = event.MergeUndone
			}
			if card := view.BranchCardOf(state, a, row.Status == cadre.Crashed); card.Mergeable() {
				branches = append(branches, Branch{row.ID, state.Session.Title, a.Name, card.Name, string(card.State)})
			}
		}
	}
	if session, err := p.openSession(row.ID); err == nil {
		session.View(collect)
	} else if state, _, err := w.history.Show(row.ID); err == nil { // an error is reported when a client opens the session
		collect(state)
	}
	return branches
}

// refreshBranches brings the view of the session's branches, or of the named agents', into line with git.
// It does not open a session that is closed, which would keep other processes from resuming it.
func (c *conversation) refreshBranches(ctx context.Context, agents ...string) error {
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
		err = c.refreshOpen(ctx, session, agents)
		c.unborrow()
	} else {
		updates, err = cadre.BranchUpdates(ctx, c.pool.config.optionsIn(c.workspace), state, agents...)
	}
	if !crashed && updates == nil {
		return err
	}
	return errors.Join(err, c.reviseView(func(v *sharedView) {
		v.crashed = crashed && v.State.Root.JobSeq == state.Root.JobSeq && c.job.Load() == nil
		for _, u := range updates {
			u.Apply(v.State)
		}
	}))
}

// refreshOpen has an open session record what git says, and waits until the view can read those events.
func (c *conversation) refreshOpen(ctx context.Context, session *cadre.Session, agents []string) error {
	var before, after int64
	session.View(func(state *event.State) { before = state.Seq })
	err := session.RefreshBranches(ctx, agents...)
	if session.View(func(state *event.State) { after = state.Seq }); after > before {
		c.log.awaitEvent(ctx, after)
	}
	return err
}

// checkFeed returns a feed that runs a check against git once. The stream's other feeds send the corrections.
func checkFeed(check func(context.Context) error) feed {
	return func(ctx context.Context, _ *stream) error {
		_ = check(ctx) // The routes for branches report a problem with git.
		<-ctx.Done()   // A feed that returns ends the stream.
		return nil
	}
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
