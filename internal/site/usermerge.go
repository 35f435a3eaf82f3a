package site

import (
	"context"
	"errors"
	"slices"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/worktree"
)

// A BranchSet is what a session's journal says about some of its branches. The user can merge, undo,
// publish and remove branches with cadre's commands or with git, and neither writes to the journal.
type BranchSet struct {
	session string
	owners  []event.Agent
}

// BranchesOf copies from state the branches that have work on them, or may have after a crash.
// If any agents are named, it takes only their branches.
func BranchesOf(state *event.State, agents ...string) BranchSet {
	return selectBranches(state, func(a *event.Agent) bool {
		wanted := len(agents) == 0 || slices.Contains(agents, a.Name)
		return wanted && (a.Evidence != nil || state.LastOnBranch(a).MayHaveLeftWork())
	})
}

func selectBranches(state *event.State, keep func(*event.Agent) bool) BranchSet {
	set := BranchSet{session: state.Session.ID}
	for _, a := range state.Agents {
		if a.Worktree != nil && a.WorktreeOf == "" && !a.BranchRemoved && keep(a) {
			set.owners = append(set.owners, *a)
		}
	}
	return set
}

// Empty reports whether the set has no branch.
func (s BranchSet) Empty() bool { return len(s.owners) == 0 }

// A BranchUpdate has the events that tell a session what has become of one of its branches.
type BranchUpdate struct {
	Agent  string
	Bodies []event.Body

	before *event.Agent
}

// AppliesTo reports whether the branch is still the one that git was asked about.
func (u BranchUpdate) AppliesTo(state *event.State) bool {
	a, before := state.Agent(u.Agent), u.before
	return a.Merge == before.Merge && a.Status == before.Status && a.ReportSeq == before.ReportSeq && !a.BranchRemoved
}

// Apply changes state as the update's events would, unless the update no longer applies. It is for
// showing a session that is not open, and stores nothing.
func (u BranchUpdate) Apply(state *event.State) {
	if !u.AppliesTo(state) {
		return
	}
	for _, body := range u.Bodies {
		state.Apply(event.Event{Agent: u.Agent, Body: body})
	}
}

// Compare returns an update for each branch of which the user's checkout says something else than the journal.
func (s BranchSet) Compare(ctx context.Context, checkout *worktree.Checkout) (updates []BranchUpdate, err error) {
	var trees []worktree.Tree
	var idle []*event.Agent
	for i, a := range s.owners {
		tree := worktree.Tree(*a.Worktree)
		if checkout.Branches().Held(tree) {
			continue
		}
		if err := checkout.Branches().SealAbandoned(ctx, tree); err != nil && !errors.Is(err, worktree.ErrCleaned) {
			return nil, err
		}
		trees, idle = append(trees, tree), append(idle, &s.owners[i])
	}
	progress, err := checkout.Branches().ProgressOf(ctx, trees)
	if err != nil {
		return nil, err
	}
	log, _ := checkout.Notes().SavedMergeLog() // Without it, a removed branch keeps the status that the journal has.
	for _, a := range idle {
		var bodies []event.Body
		now, exists := progress[a.Worktree.Dir]
		if merged, known := log[s.session][a.Name]; !exists && known {
			now = map[bool]worktree.Progress{true: worktree.Committed, false: worktree.Unmerged}[merged]
		}
		if status := correctedStatus(a, now); status != "" {
			bodies = append(bodies, &event.MergeAttempted{Status: status, ByUser: true})
		}
		if notes, err := checkout.Notes().Get(worktree.Tree(*a.Worktree)); err == nil && notes.PullRequest != "" && notes.PullRequest != a.PullRequest {
			bodies = append(bodies, &event.PullRequestOpened{URL: notes.PullRequest})
		}
		if !exists {
			bodies = append(bodies, new(event.BranchRemoved))
		}
		if bodies != nil {
			updates = append(updates, BranchUpdate{a.Name, bodies, a})
		}
	}
	return updates, nil
}

// correctedStatus returns the status of a's branch given its progress in the user's checkout, or "" if a.Merge is right.
func correctedStatus(a *event.Agent, now worktree.Progress) event.MergeStatus {
	switch {
	case a.Merge == event.NotChosen, a.Merge.Settled() && a.MergedInto != "":
	case a.Merge.Settled() && now == worktree.Unmerged:
		return event.MergeUndone
	case a.Merge.Settled():
	case now == worktree.InFiles:
		return event.MergedAsEdits
	case now == worktree.Committed:
		return event.MergedAsCommits
	case now == worktree.Empty && a.Evidence == nil:
		return event.NothingToMerge
	}
	return ""
}

// RefreshBranches records what has become of the branches that [BranchesOf] selects, outside the session.
func (p *Pool) RefreshBranches(ctx context.Context, agents ...string) error {
	return p.refresh(ctx, func(state *event.State) BranchSet { return BranchesOf(state, agents...) })
}

// RecordUserMerges is like RefreshBranches, for the start of a job. It leaves alone the branches on which
// work is about to resume. To save time, it looks at the merged branches only if withMerged is set.
func (p *Pool) RecordUserMerges(ctx context.Context, withMerged bool) {
	// The job reports any problem if it needs git.
	_ = p.refresh(ctx, func(state *event.State) BranchSet {
		return selectBranches(state, func(a *event.Agent) bool {
			return !a.Status.Live() && (a.Unmerged() || withMerged && a.Merge.Applied() && !state.LastOnBranch(a).Status.Live())
		})
	})
}

func (p *Pool) refresh(ctx context.Context, branchesOf func(*event.State) BranchSet) error {
	var set BranchSet
	if p.sup.View(func(state *event.State) { set = branchesOf(state) }); set.Empty() {
		return nil
	}
	checkout, err := p.home.dir().checkout()
	if err != nil {
		return err
	}
	updates, err := set.Compare(ctx, checkout)
	for _, u := range updates {
		var applies bool
		if p.sup.View(func(state *event.State) { applies = u.AppliesTo(state) }); applies {
			p.sup.Emit(u.Agent, u.Bodies...)
		}
	}
	return err
}

// recordMerge records the outcome of an agent's merge of its child's branch.
func (p *Pool) recordMerge(o worktree.Outcome) { p.sup.Emit(o.Tree.Name, p.mergeEvent(o, "")) }

// RecordUserMerge records the outcome of a merge into the user's checkout. Summary describes it.
func (p *Pool) RecordUserMerge(o worktree.Outcome, summary string) {
	attempt := p.mergeEvent(o, summary)
	attempt.ByUser = true
	p.sup.Emit(o.Tree.Name, attempt)
}

// RecordMergeError records that an error kept the user from merging an agent's branch.
func (p *Pool) RecordMergeError(agent string, err error) {
	p.sup.Emit(agent, &event.MergeAttempted{Status: event.MergeBlocked, ByUser: true, Refusal: &event.MergeRefusal{Reason: p.Redact(err.Error())}})
}

func (p *Pool) mergeEvent(o worktree.Outcome, summary string) *event.MergeAttempted {
	attempt := &event.MergeAttempted{Status: event.MergeStatus(o.Status)}
	if o.Status == worktree.OtherBranch { // The branch was not tried.
		attempt.Status = event.MergeBlocked
	}
	if o.Status.Refused() {
		attempt.Refusal = &event.MergeRefusal{Reason: p.Redact(summary), Detail: p.Redact(o.Detail)}
	}
	return attempt
}
