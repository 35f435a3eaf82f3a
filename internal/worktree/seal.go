package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// maxDiff is the length in bytes at which [Branches.Diff] is cut.
const maxDiff = 64 << 10

// Evidence is what an agent has changed since its base, according to git.
type Evidence struct {
	Branch  string   `json:"branch"`
	Base    string   `json:"base"`
	Tip     string   `json:"tip,omitempty"`
	Commits int      `json:"commits"`
	Diff    string   `json:"diff"` // as git diff --shortstat prints it
	Files   []string `json:"files,omitempty"`
	// Omitted lists the changes that no commit or merge can carry: nested
	// repositories, edited submodules, and large or denied files.
	Omitted []string `json:"omitted,omitempty"`
	// Marked lists the files that still have conflict markers.
	Marked []string `json:"marked,omitempty"`
}

// DescribeOmitted returns a sentence about the changes in t that are not on its branch, or "" if there are none.
func (e Evidence) DescribeOmitted(notes Notes, t Tree) string {
	omitted := outermost(slices.Concat(e.Omitted, notes.keptIgnored(t)))
	if len(omitted) == 0 {
		return ""
	}
	why := fmt.Sprintf("git ignores or a deny rule hides, or are repositories of their own or new files over %d MB", MaxUntrackedMB)
	dir := t.Dir // A worktree that has omitted changes is never reused.
	if len(e.Omitted) == 0 {
		why, dir = "git ignores", cmp.Or(notes.Output, dir)
	}
	return fmt.Sprintf("no merge will bring its changes in %.300s, which %s; they are in %s", strings.Join(omitted, ", "), why, dir)
}

// Seal commits a tree's working files to its branch, whatever the agent has done to its HEAD or
// its .git file. If the worktree is missing or incomplete, Seal only reports what the branch has.
func (b Branches) Seal(ctx context.Context, t Tree, message string) (Evidence, error) {
	w, err := b.lock(ctx, t)
	if err != nil {
		return Evidence{}, err
	}
	defer w.unlock()
	omitted, err := w.commit(ctx, message)
	if err != nil {
		return Evidence{}, fmt.Errorf("cannot commit the work in %s: %w", t.Dir, err)
	}
	base, tip := w.record.Base, w.record.tip
	commits, err1 := b.repo.RevList(ctx, "--first-parent", base+".."+tip)
	stat, err2 := b.repo.Text(ctx, "diff-tree", "-r", "-M", "--shortstat", base, tip)
	files, err3 := b.repo.ChangedPaths(ctx, base, tip)
	marked, err4 := b.repo.history(w.record).unresolved(ctx)
	return Evidence{t.Branch, base, tip, len(commits), strings.TrimSpace(stat), files, omitted, marked}, cmp.Or(err1, err2, err3, err4)
}

// Diff returns the changes on a tree's branch, cut at 64 KB.
func (b Branches) Diff(ctx context.Context, t Tree) (string, error) {
	r, err := b.repo.records().get(ctx, t)
	if err != nil {
		return "", err
	}
	return b.repo.diff(ctx, maxDiff, r.Base, r.tip)
}

// commit commits the working files, updates w.record.tip, and returns the changed paths that it had to omit.
func (w *lockedBranch) commit(ctx context.Context, message string) (omitted []string, err error) {
	if !w.mayHaveWork() {
		return nil, nil
	}
	work, err := w.stageWork(ctx)
	if err != nil {
		return nil, err
	}
	defer work.stage.Close()
	tip, err := w.commitParent(ctx)
	if err != nil {
		return nil, err
	}
	committed, err := w.repo.TreeOf(ctx, tip)
	if err == nil && work.tree != committed {
		tip, err = w.repo.Commit(ctx, w.repo.User(ctx), w.commitMessage(message), work.tree, tip)
	}
	if err != nil {
		return nil, err
	}
	w.record.tip = tip
	if err := w.setHead(ctx, tip); err != nil {
		return nil, err
	}
	return work.omitted, os.Rename(work.stage.File, w.checkout.IndexFile())
}

// commitMessage returns message or, if that is empty, the one in the tree's notes.
func (w *lockedBranch) commitMessage(message string) string {
	if strings.TrimSpace(message) != "" {
		return message
	}
	notes, _ := w.parent.Notes().Get(w.record.Tree) // Damaged notes must not prevent the commit.
	return cmp.Or(notes.Message, "Work of "+w.record.Name)
}

// stagedWork is an agent's working files, ready to be committed.
type stagedWork struct {
	stage   *stage
	tree    string
	omitted []string // see Evidence.Omitted
}

// stageWork stages the files of a worktree that may have work. The caller must close the stage.
func (w *lockedBranch) stageWork(ctx context.Context) (stagedWork, error) {
	if err := w.repair(ctx); err != nil {
		return stagedWork{}, err
	}
	s, err := newStage(ctx, w.checkout)
	if err != nil {
		return stagedWork{}, err
	}
	edited, err := w.editedSubmodules(ctx)
	work := stagedWork{stage: s, omitted: slices.Concat(s.nestedRepos, edited, s.large, s.denied)}
	if err = errors.Join(err, s.removeAdded(ctx, w.record.Base, w.checkout.copied())); err == nil {
		work.tree, err = s.WriteTree(ctx)
	}
	if err != nil {
		s.Close()
	}
	return work, err
}

// commitParent returns the parent for the next commit, which is normally the branch's tip. If the agent has
// rewritten merged history or committed copied dependencies, its own commits since the last merge are dropped.
func (w *lockedBranch) commitParent(ctx context.Context) (string, error) {
	merged, tip := w.record.lastMerged(), w.record.tip
	if merged == tip {
		return tip, nil
	}
	if ok, err := w.repo.IsAncestor(ctx, merged, tip); !ok {
		return merged, err
	}
	added, err := w.repo.List(ctx, "log", "-z", "--format=", "--name-only", "--no-renames", "--no-show-signature",
		"--diff-filter=A", "--first-parent", merged+".."+tip, "--")
	if slices.ContainsFunc(added, setOf(w.checkout.copied()).covers) {
		return merged, err
	}
	return tip, err
}
