package worktree

import (
	"context"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/git"
)

const (
	// maxReplayed is the number of commits above which a branch is squashed instead of replayed.
	maxReplayed = 200
	// maxSearched is the number of commits in which progress looks for a branch's changes.
	maxSearched = 20
)

// A revision is a commit and its tree.
type revision struct{ commit, tree string }

// A branchHistory compares the commits of one branch with other files, and
// copies them there. It creates objects, but changes no ref and no working file.
type branchHistory struct {
	repo *repository
	record
}

func (r *repository) history(of record) branchHistory { return branchHistory{r, of} }

// applyTo merges into tree the changes on the branch that tree lacks, which are those after the
// commit from. Changes that were merged before count as present even if they have been
// edited since, but not if they have been reverted completely.
func (h branchHistory) applyTo(ctx context.Context, tree string) (from string, result git.MergeResult, err error) {
	points := append([]string{h.Base}, h.Merged...)
	last := len(points) - 1
	for ; last > 0; last-- {
		reverted, err := h.repo.Contains(ctx, tree, points[last], points[last-1])
		if err != nil {
			return "", result, err
		}
		if !reverted {
			break
		}
	}
	result, err = h.repo.Merge(ctx, points[last], tree, h.tip)
	return points[last], result, err
}

// replay returns a descendant of onto whose tree is want. It copies the branch's commits
// after from if they all apply cleanly and lead to want. Otherwise it squashes them.
func (h branchHistory) replay(ctx context.Context, committer git.Identity, from string, onto revision, want string) (string, error) {
	commits, err := h.commitsAfter(ctx, from)
	if err != nil {
		return "", err
	}
	// If the branch had conflicts, some of its commits contain the markers.
	if len(commits) > 1 && len(commits) <= maxReplayed && len(h.Conflicts) == 0 {
		if end, err := h.cherryPick(ctx, committer, from, commits, onto); err != nil || end.tree == want {
			return end.commit, err
		}
	}
	return h.squash(ctx, committer, from, want, onto.commit)
}

func (h branchHistory) commitsAfter(ctx context.Context, from string) ([]string, error) {
	return h.repo.RevList(ctx, "--first-parent", from+".."+h.tip)
}

// squash creates one commit in place of the branch's commits after from, with the author and message of the first.
func (h branchHistory) squash(ctx context.Context, committer git.Identity, from, tree string, parents ...string) (string, error) {
	commits, err := h.commitsAfter(ctx, from)
	if err != nil {
		return "", err
	}
	return h.repo.CommitLike(ctx, committer, append(commits, h.tip)[0], tree, parents...)
}

// cherryPick copies commits, the first of which follows from, on top of onto.
// It returns the zero revision if one of them conflicts.
func (h branchHistory) cherryPick(ctx context.Context, committer git.Identity, from string, commits []string, onto revision) (revision, error) {
	for _, commit := range commits {
		merged, err := h.repo.Merge(ctx, from, onto.tree, commit)
		if err != nil || !merged.Clean {
			return revision{}, err
		}
		if from = commit; merged.Tree == onto.tree {
			continue
		}
		if onto.commit, err = h.repo.CommitLike(ctx, committer, commit, merged.Tree, onto.commit); err != nil {
			return revision{}, err
		}
		onto.tree = merged.Tree
	}
	return onto, nil
}

// rebase returns the record that the branch would have if its agent had started from onto.
func (h branchHistory) rebase(ctx context.Context, onto revision) (record, error) {
	from, merged, err := h.applyTo(ctx, onto.tree)
	if err != nil {
		return record{}, err
	}
	stillMarked, err := h.grepMarkers(ctx)
	if err != nil {
		return record{}, err
	}
	next := h.record
	next.Base, next.tip, next.Merged = onto.commit, onto.commit, nil
	next.Conflicts = outermost(slices.Concat(merged.Conflicts, stillMarked))
	switch {
	case len(next.Conflicts) > 0:
		next.tip, err = h.squash(ctx, h.repo.User(ctx), from, merged.Tree, onto.commit, h.tip)
	case merged.Tree != onto.tree:
		next.tip, err = h.replay(ctx, h.repo.User(ctx), from, onto, merged.Tree)
	}
	return next, err
}

// grepMarkers returns the files on the branch that contain a conflict marker with one of cadre's labels.
func (h branchHistory) grepMarkers(ctx context.Context) ([]string, error) {
	if len(h.Conflicts) == 0 {
		return nil, nil
	}
	files, err := h.repo.List(ctx, "grep", "-z", "-l", "-E", git.MarkerPattern, h.tip, "--")
	for i, file := range files {
		files[i] = strings.TrimPrefix(file, h.tip+":")
	}
	return files, git.IgnoreExit1(err)
}

// unresolved returns the files on the branch in which any line of a conflict's markers is left.
func (h branchHistory) unresolved(ctx context.Context) ([]string, error) {
	files, err := h.grepMarkers(ctx)
	if err != nil || len(h.Conflicts) == 0 {
		return nil, err
	}
	// A line of equals signs may underline a heading, so it counts only in a file that had a conflict.
	suspects, err := h.repo.ChangedPaths(ctx, h.Base, h.tip, "-G^(<{7}|={7}|>{7})([[:space:]]|$)")
	suspects = filter(suspects, func(file string) bool { return slices.Contains(h.Conflicts, file) })
	return outermost(append(files, suspects...)), err
}

// parentUnchanged reports whether the checkout of a snapshot is as it was when the work began, and has never had a merge of the branch.
func (h branchHistory) parentUnchanged(now Snapshot) bool {
	return now.Commit == h.Base && len(h.Merged) == 0
}

// progress reports how far the branch's changes have come in the checkout of a snapshot.
func (h branchHistory) progress(ctx context.Context, now Snapshot) (Progress, error) {
	head, workingTree := now.Head, now.Tree
	changed, err := h.repo.ChangedPaths(ctx, h.Base, h.tip)
	if err != nil || len(changed) == 0 {
		return Empty, err
	}
	if h.parentUnchanged(now) {
		return Unmerged, nil
	}
	_, merged, err := h.applyTo(ctx, workingTree)
	if err != nil || head == "" {
		return Unmerged, err
	}
	// A commit hook may have changed the work, so that no commit has exactly the branch's changes.
	if h.Landed != "" && h.lastMerged() == h.tip {
		if ok, _ := h.repo.IsAncestor(ctx, h.Landed, head); ok { // a commit that no longer exists is not an ancestor
			return Committed, nil
		}
	}
	// Later commits may have changed the same lines again, so it is not enough to look at HEAD.
	commits, err := h.repo.RevList(ctx, h.Base+".."+head, "--", changed[0])
	if err != nil {
		return "", err
	}
	commits, progress := commits[:min(len(commits), maxSearched)], Unmerged
	if merged.Clean && merged.Tree == workingTree {
		commits, progress = slices.Insert(commits, 0, head), InFiles
	}
	for _, commit := range commits {
		tree, err := h.repo.TreeOf(ctx, commit)
		if err != nil {
			return "", err
		}
		if ok, err := h.repo.Contains(ctx, tree, h.Base, h.tip); ok || err != nil {
			return Committed, err
		}
	}
	return progress, nil
}
