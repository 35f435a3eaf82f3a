package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A conflict's report shows at most maxHunkBytes of the hunks of maxHunkFiles files.
const (
	maxHunkBytes = 12 << 10
	maxHunkFiles = 20
)

const (
	blockedDetail    = "these are " + blockedReason + "; move them away, or have the child leave them alone"
	nestedRepoDetail = "these are inside another repository, which worktrees leave out, and a merge would add them to this one; " +
		"have the child remove them, and change that repository without a worktree"
	hiddenEditsDetail = "these have edits here that git is told to overlook, which a merge would overwrite; " +
		"run `git update-index --no-assume-unchanged FILE` or `git update-index --no-skip-worktree FILE`, then merge again"
)

// bisect returns onto plus as many of the candidates as pass verification. It tries
// all of them together first, and splits the group in half each time that fails.
func (m *merger) bisect(ctx context.Context, onto revision, group []candidate) (revision, error) {
	next := onto
	var err error
	for i := range group {
		if next, err = m.add(ctx, next, &group[i]); err != nil {
			return onto, err
		}
	}
	if next == onto {
		return onto, nil
	}
	v, err := m.verify(ctx, next)
	if err != nil {
		return onto, err
	}
	if v.ok {
		if v.tree != next.tree {
			next.tree = v.tree
			next.commit, err = m.repo.Commit(ctx, m.committer, VerifySubject, v.tree, next.commit)
		}
		return next, err
	}
	if len(group) == 1 {
		group[0].outcome.Status, group[0].outcome.Detail = Failed, v.report
		return onto, nil
	}
	half := len(group) / 2
	if onto, err = m.bisect(ctx, onto, group[:half]); err != nil {
		return onto, err
	}
	return m.bisect(ctx, onto, group[half:])
}

// add sets a candidate's outcome. It returns onto with the candidate's changes, or onto itself if they cannot be added.
func (m *merger) add(ctx context.Context, onto revision, cand *candidate) (revision, error) {
	skip := func(status Status, files []string, detail string, err error) (revision, error) {
		cand.outcome = Outcome{Tree: cand.Tree, Status: status, Files: files, Detail: detail}
		return onto, err
	}
	if !m.options.Force {
		if !cand.target.matches(ctx, m.repo, m.target) {
			return skip(OtherBranch, nil, m.otherBranchDetail(ctx, cand), nil)
		}
		if changes, err := linkedAt(m.checkout, cand.Dir).submoduleChanges(ctx); err != nil || len(changes) > 0 {
			return skip(Conflict, changes, fmt.Sprintf("These are in submodules, which no branch can hold, so a merge would bring only part of the work. "+
				"Copy them from %s and merge again, or run `cadre merge %s` to take the rest without them.", cand.Dir, cand.Branch), err)
		}
	}
	history := m.repo.history(cand.record)
	if marked, err := history.unresolved(ctx); err != nil || len(marked) > 0 {
		return skip(Conflict, marked, "conflict markers are left in these files", err)
	}
	from, merged, err := history.applyTo(ctx, onto.tree)
	// A file that has become large since the child started is not in the snapshot, so git would report it as deleted.
	large := filter(m.start.Large, func(name string) bool { return slices.Contains(merged.Conflicts, name) })
	switch {
	case err != nil:
		return onto, err
	case len(large) > 0:
		return skip(Conflict, large, blockedDetail, nil)
	case !merged.Clean:
		hunks, err := m.repo.diff(ctx, maxHunkBytes, onto.tree, merged.Tree, merged.Conflicts[:min(len(merged.Conflicts), maxHunkFiles)]...)
		messages := merged.Messages[:min(len(merged.Messages), maxHunkFiles)]
		return skip(Conflict, merged.Conflicts, strings.Join(append(messages, hunks), "\n"), err)
	case merged.Tree == onto.tree:
		return skip(Nothing, nil, "", nil)
	}
	files, err := m.repo.ChangedPaths(ctx, onto.tree, merged.Tree)
	if err != nil {
		return onto, err
	}
	if nested := filter(files, setOf(m.start.Omitted).covers); len(nested) > 0 {
		return skip(Conflict, nested, nestedRepoDetail, nil)
	}
	if blocked, err := blockedPaths(ctx, m.checkout, m.start.Tree, merged.Tree); err != nil || len(blocked) > 0 {
		return skip(Conflict, blocked, blockedDetail, err)
	}
	if hidden, err := hiddenEdits(ctx, m.checkout, files); err != nil || len(hidden) > 0 {
		return skip(Conflict, hidden, hiddenEditsDetail, err)
	}
	cand.outcome = Outcome{Tree: cand.Tree, Status: AsEdits, Files: files} // round may change this to AsCommits
	commit, err := history.replay(ctx, m.committer, from, onto, merged.Tree)
	return revision{commit, merged.Tree}, err
}

func (m *merger) otherBranchDetail(ctx context.Context, cand *candidate) string {
	if cand.target.deleted(ctx, m.repo) {
		return fmt.Sprintf("Its work began on %s, which no longer exists. Run `cadre merge %s` to take it onto %s.", cand.target, cand.Branch, m.target)
	}
	return fmt.Sprintf("Its work began on %s, and the checkout is now on %s. "+
		"Switch back and merge again, or run `cadre merge %s` to take it here.", cand.target, m.target, cand.Branch)
}
