package cadre

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/site"
)

// Diff returns the changes on the branch of one of the session's isolated agents.
func (s *Session) Diff(ctx context.Context, agent string) (string, error) {
	repository, list, err := s.branchOf(ctx, agent)
	if err != nil {
		return "", err
	}
	return repository.Preview(ctx, list[0])
}

// Merge merges the branch of an agent that has ended, as [Repository.Merge] does. The name
// "all" refers to the unmerged branches of all the session's agents that have completed.
// In an attended session, it asks the user before it runs a check that needs approval.
func (s *Session) Merge(ctx context.Context, agent string, options ...MergeOption) ([]Merge, error) {
	repository, list, err := s.branchesToMerge(ctx, agent)
	if err != nil {
		return nil, err
	}
	merges, err := repository.askingThrough(s).Merge(ctx, list, options...)
	for _, b := range list {
		if i := slices.IndexFunc(merges, func(m Merge) bool { return m.Tree == b.Tree }); i >= 0 {
			// Leave out the remark on files left behind. It is no reason for a refusal, and the agent's
			// notes have it.
			outcome := merges[i].Outcome
			outcome.Detail = strings.TrimRight(strings.TrimSuffix(outcome.Detail, merges[i].LeftBehind), "\n")
			s.runtime.Sites.RecordUserMerge(outcome, merges[i].Summary)
		} else if err != nil {
			s.runtime.Sites.RecordMergeError(b.Name, err)
		}
	}
	return merges, err
}

// askingThrough returns r, which now puts its questions to the user of s, if there is one.
func (r *Repository) askingThrough(s *Session) *Repository {
	if s.opts.Attended && !s.opts.Yes {
		r.branches.SetAsk(s.runtime.Supervisor.AskUser)
	}
	return r
}

// RefreshBranches asks git what has become of the session's branches, and records any merge,
// undo, pull request or removal that happened outside the session. If any agents are named, it asks only about theirs.
func (s *Session) RefreshBranches(ctx context.Context, agents ...string) error {
	return s.runtime.Sites.RefreshBranches(ctx, agents...)
}

// A BranchUpdate has the events that would tell a session what has become of one of its branches.
type BranchUpdate = site.BranchUpdate

// BranchUpdates is like [Session.RefreshBranches] for a session that need not be open. It
// records nothing. It opens the repository of opts.Dir only if state has branches.
func BranchUpdates(ctx context.Context, opts Options, state *event.State, agents ...string) ([]BranchUpdate, error) {
	set := site.BranchesOf(state, agents...)
	if set.Empty() {
		return nil, nil
	}
	repository, err := OpenRepository(ctx, opts)
	if err != nil {
		return nil, err
	}
	return set.Compare(ctx, repository.branches.Checkout())
}

func (s *Session) branchesToMerge(ctx context.Context, agent string) (*Repository, []Branch, error) {
	if agent != "all" {
		return s.branchOf(ctx, agent)
	}
	repository, err := OpenRepository(ctx, s.opts)
	if err == nil {
		err = s.RefreshBranches(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	selection, err := repository.Select(ctx, true) // this session may no longer be the latest
	return repository, slices.DeleteFunc(selection.Ready, func(b Branch) bool {
		a := s.agent(b.Name)
		return a == nil || a.Status.Live() || !a.Unmerged() || a.Worktree == nil || a.Worktree.Dir != b.Dir
	}), err
}

// branchOf returns the branch on which an agent has worked, unless an agent is working there now.
func (s *Session) branchOf(ctx context.Context, agent string) (*Repository, []Branch, error) {
	var owner, last *event.Agent
	s.View(func(state *event.State) {
		if a := state.Agent(agent); a != nil {
			a = cmp.Or(state.Agent(a.WorktreeOf), a)
			owner, last = new(*a), new(*state.LastOnBranch(a))
		}
	})
	switch {
	case owner == nil:
		return nil, nil, fmt.Errorf("no agent is named %q", agent)
	case s.runtime.Supervisor.Runs(agent):
		return nil, nil, fmt.Errorf("%s is still running; wait for it to end, or stop it", agent)
	case s.runtime.Supervisor.Runs(last.Name):
		return nil, nil, fmt.Errorf("a job is running in the worktree of %s; wait for the job to end, or stop it", owner.Name)
	case owner.Worktree == nil || owner.Evidence == nil && !last.MayHaveLeftWork():
		return nil, nil, fmt.Errorf("%s has left no changes on a branch of its own", agent)
	}
	repository, err := OpenRepository(ctx, s.opts)
	if err != nil {
		return nil, nil, err
	}
	b, err := repository.branches.At(ctx, *owner.Worktree)
	return repository, []Branch{b}, err
}
