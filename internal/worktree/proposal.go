package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cadre/cadre/internal/git"
)

// A Proposal is a series of commits that have agents' work and nothing else, on top of one of
// the user's commits. Unlike an agent's branch, it contains no snapshot, so it can be published.
type Proposal struct {
	// Trees lists the trees whose work it has.
	Trees []Tree `json:"trees"`
	// Onto is the user's commit that the series starts from.
	Onto string `json:"onto"`
	// Published is the last commit that an earlier proposal has published, or else Onto.
	Published string `json:"published"`
	// Commit is the last commit of the series.
	Commit string `json:"commit"`
	// Work is the tree of the agents' work, without what Verify and the user's hooks have changed.
	Work string `json:"work"`
}

// Propose returns a proposal with the sealed work of trees, and an outcome for each tree that it leaves
// out. Upstream is the commit that the work is meant to be merged into.
func (b Branches) Propose(ctx context.Context, trees []Tree, upstream string) (p Proposal, leftOut []Outcome, err error) {
	m := b.newMerger(ctx, trees, MergeOptions{})
	candidates := make([]candidate, len(trees))
	for i, t := range trees {
		if candidates[i], err = m.loadCandidate(ctx, t); err != nil {
			return p, nil, err
		}
	}
	end, err := m.proposalStart(ctx, candidates)
	if err != nil {
		return p, nil, err
	}
	p.Onto, p.Published = end.commit, end.commit
	for _, cand := range candidates {
		next, outcome, err := m.propose(ctx, end, cand, upstream)
		if err != nil {
			return p, nil, err
		} else if outcome.Status != AsCommits {
			leftOut = append(leftOut, outcome)
			continue
		}
		end, p.Trees = next, append(p.Trees, cand.Tree)
	}
	p.Commit, p.Work = end.commit, end.tree
	return p, leftOut, nil
}

// proposalStart returns the newest commit of the user's branch on which one of the candidates
// began. If one began with uncommitted files, the user may have committed those since, so it returns the branch's tip.
func (m *merger) proposalStart(ctx context.Context, candidates []candidate) (revision, error) {
	tip, err := m.repo.Resolve(ctx, string(cmp.Or(candidates[0].target, "HEAD")))
	if err == nil && tip == "" { // The branch has been renamed or deleted.
		tip, err = m.checkout.HeadCommit(ctx)
	}
	if err != nil {
		return revision{}, err
	}
	args := []string{"merge-base", tip}
	for _, cand := range candidates {
		args = append(args, cand.Base)
	}
	start, err := m.repo.Text(ctx, args...)
	if git.IgnoreExit1(err) != nil {
		return revision{}, err
	}
	merged := slices.ContainsFunc(candidates, func(cand candidate) bool { return cand.Landed != "" }) // The tip then has the work already.
	if start == "" || !merged && !slices.Contains(args[2:], start) {
		start = tip
	}
	tree, err := m.repo.TreeOf(ctx, start)
	return revision{start, tree}, err
}

// propose returns onto with a candidate's work. The outcome's status is AsCommits if that has succeeded.
func (m *merger) propose(ctx context.Context, onto revision, cand candidate, upstream string) (revision, Outcome, error) {
	skip := func(status Status, files []string, why string, err error) (revision, Outcome, error) {
		return onto, Outcome{Tree: cand.Tree, Status: status, Files: files, Detail: why}, err
	}
	history := m.repo.history(cand.record)
	if marked, err := history.unresolved(ctx); err != nil || len(marked) > 0 {
		return skip(Conflict, marked, "conflict markers are left in "+summary(marked)+"; resume the agent to remove them", err)
	}
	upstreamTree, err := m.repo.TreeOf(ctx, upstream)
	if err != nil {
		return onto, Outcome{}, err
	}
	if done, err := m.repo.Contains(ctx, upstreamTree, cand.Base, cand.tip); err != nil || done {
		return skip(Nothing, nil, "it has no changes that the base branch lacks", err)
	}
	private, err := history.privateAtStart(ctx, onto.commit)
	if err != nil {
		return onto, Outcome{}, err
	}
	merged, err := m.repo.Merge(ctx, cand.Base, onto.tree, cand.tip)
	switch {
	case err != nil:
		return onto, Outcome{}, err
	case slices.ContainsFunc(merged.Conflicts, private.uncommitted.covers):
		return skip(Conflict, merged.Conflicts, "it builds on uncommitted changes in "+summary(merged.Conflicts)+"; commit those first", nil)
	case !merged.Clean:
		return skip(Conflict, merged.Conflicts, "it conflicts with other work in "+summary(merged.Conflicts), nil)
	case merged.Tree == onto.tree:
		return skip(Nothing, nil, "your own branch has all its changes, so push that branch", nil)
	}
	if copied, err := private.copiedIn(ctx, cand.tip); err != nil || len(copied) > 0 {
		return skip(Conflict, copied, "it has a copy of content in "+summary(copied)+", which you have not committed or which a rule denies", err)
	}
	commit, err := history.replayPublic(ctx, m.committer, onto, merged.Tree, private)
	return revision{commit, merged.Tree}, Outcome{Tree: cand.Tree, Status: AsCommits}, err
}

// replayPublic is like replay, but squashes the commits if any but the last has a copy of private
// content, so that the published history does not keep it.
func (h branchHistory) replayPublic(ctx context.Context, committer git.Identity, onto revision, want string, private privateContent) (string, error) {
	commits, err := h.commitsAfter(ctx, h.Base)
	if err != nil {
		return "", err
	}
	for _, commit := range commits[:min(len(commits)-1, maxReplayed)] {
		if copied, err := private.copiedIn(ctx, commit); err != nil {
			return "", err
		} else if len(copied) > 0 {
			return h.squash(ctx, committer, h.Base, want, onto.commit)
		}
	}
	return h.replay(ctx, committer, h.Base, onto, want)
}

// Continue returns p on top of the commits of an earlier proposal, so that pushing it replaces
// none of them. It returns p itself if p does not go on from the earlier work.
func (b Branches) Continue(ctx context.Context, p, earlier Proposal) (Proposal, error) {
	if p.Onto != earlier.Onto {
		return p, nil
	}
	commits, err1 := b.repo.RevList(ctx, p.Onto+".."+p.Commit)
	trees, err2 := b.repo.Log(ctx, "%T", p.Onto+".."+p.Commit)
	published, err3 := b.repo.TreeOf(ctx, earlier.Commit)
	last := slices.Index(trees, earlier.Work)
	if err := errors.Join(err1, err2, err3); err != nil || last < 0 {
		return p, err
	}
	end, err := branchHistory{repo: b.repo}.cherryPick(ctx, b.repo.User(ctx), commits[last], commits[last+1:], revision{earlier.Commit, published})
	if end.commit != "" {
		p.Published, p.Commit = earlier.Commit, end.commit
	}
	return p, err
}

// VerifyProposal runs o.Verify on exactly the files of p. If that passes and
// changes tracked files, p gets a commit with those changes.
func (b Branches) VerifyProposal(ctx context.Context, p *Proposal, o MergeOptions) (ok bool, report string, err error) {
	err = b.withProposal(ctx, *p, o, func(m *merger, end revision) error {
		v, err := m.verify(ctx, end)
		if ok, report = v.ok, v.report; err == nil && ok && v.tree != end.tree {
			p.Commit, err = m.repo.Commit(ctx, m.committer, VerifySubject, v.tree, end.commit)
		}
		return err
	})
	return ok, report, err
}

// SquashProposal replaces the commits of p that are not yet published with one that has message.
func (b Branches) SquashProposal(ctx context.Context, p *Proposal, message string) error {
	if p.Commit == p.Published {
		return nil
	}
	tree, err := b.repo.TreeOf(ctx, p.Commit)
	if err == nil {
		p.Commit, err = b.repo.Commit(ctx, b.repo.User(ctx), message, tree, p.Published)
	}
	return err
}

// CommitProposal passes the commits of p that are not yet published through the user's hooks
// and signs them. If the hooks change files, the result must pass o.Verify, unless that is nil.
func (b Branches) CommitProposal(ctx context.Context, p *Proposal, o MergeOptions) error {
	return b.withProposal(ctx, *p, o, func(m *merger, end revision) error {
		final, err := m.commitAsUser(ctx, p.Published, end)
		if err == nil && final.tree != end.tree {
			err = m.verifyAfterHooks(ctx, final)
		}
		if err == nil {
			p.Commit = final.commit
		}
		return err
	})
}

// withProposal calls use with a merger that has the scratch worktree to itself, and with the last revision of p.
func (b Branches) withProposal(ctx context.Context, p Proposal, o MergeOptions, use func(*merger, revision) error) error {
	unlock, err := b.parent.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	m := b.newMerger(ctx, p.Trees, o)
	if m.start, err = b.parent.Snapshot(ctx); err != nil { // The installed dependencies belong to these files.
		return err
	}
	tree, err := b.repo.TreeOf(ctx, p.Commit)
	if err != nil {
		return err
	}
	return use(m, revision{p.Commit, tree})
}

// CheckPublishable returns an error if a commit of p that upstream
// lacks is a snapshot of uncommitted work, or adds to a denied file.
func (b Branches) CheckPublishable(ctx context.Context, p Proposal, upstream string) error {
	commits := upstream + ".." + p.Commit
	snapshots, err := b.repo.Log(ctx, "%h", append([]string{commits}, onlySnapshots...)...)
	if err != nil {
		return err
	} else if len(snapshots) > 0 {
		return fmt.Errorf("your branch has the commit %s, a snapshot of uncommitted files that came in with an agent's branch; remove or reword it first", snapshots[0])
	}
	changed, err := b.repo.List(ctx, "log", "-z", "--format=", "--name-only", "--no-renames", "--no-show-signature", "--diff-merges=combined", "--diff-filter=d", commits, "--")
	if err != nil {
		return err
	}
	denied, err := b.repo.denied.among(changed)
	if len(denied) > 0 {
		return fmt.Errorf("the commits to publish have content of %s, which a rule denies; remove it from them, or push your own commits yourself first", summary(outermost(denied)))
	}
	return err
}

// ProposalDiff returns the changes of p, cut like those of [Branches.Diff].
func (b Branches) ProposalDiff(ctx context.Context, p Proposal) (string, error) {
	return b.repo.diff(ctx, maxDiff, p.Onto, p.Commit)
}
