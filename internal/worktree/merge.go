package worktree

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cadre/cadre/internal/git"
)

// A Status is the result of merging one tree.
type Status string

// The statuses of a merge.
const (
	AsCommits Status = "commits"  // merged as commits, because the checkout was clean
	AsEdits   Status = "edits"    // merged as uncommitted edits, because the checkout had some already
	Nothing   Status = "nothing"  // the checkout has all of the tree's changes
	Conflict  Status = "conflict" // the tree conflicts with the checkout, or with a tree that was merged before it
	Failed    Status = "failed"   // verification failed with the tree

	OtherBranch Status = "other_branch" // the work began on a branch that is no longer checked out
)

// Refused reports whether a tree has changes that were not merged.
func (s Status) Refused() bool { return s == Conflict || s == Failed || s == OtherBranch }

// An Outcome describes what a merge did with one tree.
type Outcome struct {
	Tree   Tree   `json:"tree"`
	Status Status `json:"status"`
	// Files lists the files that conflict or, if none does, those that the tree changes.
	Files []string `json:"files,omitempty"`
	// Squashed is set if the merge was asked to make one commit of all the work.
	Squashed bool `json:"-"`
	// Detail explains a refusal, with the conflicting hunks or the output of verification.
	Detail string `json:"detail,omitempty"`
	// Stale has a sentence for each folder of dependencies, such as node_modules, that is out of
	// date because the merge has changed its lock file.
	Stale []string `json:"stale,omitempty"`
}

// MergeOptions configure [Branches.Merge].
type MergeOptions struct {
	// Verify, if not nil, checks the merged files in a temporary worktree whose root is dir.
	// It may be called several times. An error ends the merge with nothing changed.
	// What it changes in tracked files is merged too, because its result is about the changed files.
	Verify func(ctx context.Context, dir string) (ok bool, report string, err error)
	// Install, if not nil, runs a command that installs dependencies in that worktree before Verify.
	Install func(ctx context.Context, dir, command string) (ok bool, report string, err error)
	// MayWrite, if not nil, reports whether the merge may bring Verify's change to a file that no
	// tree changes. The path is absolute.
	MayWrite func(path string) bool
	// ScratchDir is the directory in which the temporary worktree is created.
	ScratchDir string
	// Copy lists more ignored files to copy into that worktree, as for [Branches.Populate].
	Copy []string
	// Force merges a tree even if its work began on another branch, or changed files in submodules.
	Force bool
	// Record, if not nil, records the merge for undo.
	Record Recorder
	// Squash makes one commit of all the work, even if the checkout has uncommitted changes in other files.
	Squash bool
	// Message is the message of that commit. If it is empty, the work's own messages are used.
	Message string
	// UserEnv, if not nil, has the commits signed and passed through the user's commit hooks, as
	// their git configuration says. It returns the environment for a hook that runs in dir.
	// Set it only if the user has asked for the merge, because a hook may run the merged code.
	UserEnv func(dir string) []string
}

// A Recorder calls write, which changes the files at these absolute paths, and records that for undo.
type Recorder func(ctx context.Context, files []string, write func() error) error

// maxRounds is how often a merge starts over because the checkout changed during verification.
const maxRounds = 4

// Merge adds the sealed changes of trees, in order, to the parent's current files. It leaves
// out the trees that conflict, that fail verification, or that began on another branch.
// It changes the files in one step, which finishes even if this process is killed, and is
// rolled back if it fails.
func (b Branches) Merge(ctx context.Context, trees []Tree, o MergeOptions) ([]Outcome, error) {
	c := b.parent
	unlock, err := c.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := newBackup(c).recover(ctx); err != nil {
		return nil, err
	}
	m := b.newMerger(ctx, trees, o)
	if m.target, err = c.Target(ctx); err != nil {
		return nil, err
	}
	for range maxRounds {
		if outcomes, done, err := m.round(ctx, trees); done || err != nil {
			return outcomes, err
		}
	}
	return nil, fmt.Errorf("nothing was merged, because files kept changing during verification (%s); "+
		"stop what writes them or ignore them in git, then merge again", summary(m.changedMeanwhile))
}

// A merger is the state of one call of Merge.
type merger struct {
	checkout  *Checkout
	repo      *repository
	trees     []Tree
	options   MergeOptions
	committer git.Identity
	target    Target             // what was checked out when the merge began
	verdicts  map[string]verdict // the results of Verify, by the id of the tree that it checked
	// userCommits has the results of commitAsUser, by the parent and the tree of the commits that it was given.
	userCommits map[revision]revision

	start            Snapshot // the checkout at the start of this round
	changedMeanwhile []string // the files that changed between the previous round and this one
}

func (b Branches) newMerger(ctx context.Context, trees []Tree, o MergeOptions) *merger {
	return &merger{
		checkout: b.parent, repo: b.repo, trees: trees, options: o, committer: b.repo.User(ctx),
		verdicts: map[string]verdict{}, userCommits: map[revision]revision{},
	}
}

// slowSteps counts the calls of Verify and the runs of the user's hooks so far.
func (m *merger) slowSteps() int { return len(m.verdicts) + len(m.userCommits) }

// A candidate is a branch that may be merged, and its outcome under the current plan.
type candidate struct {
	record
	target  Target // what was checked out when its work began
	outcome Outcome
}

// round plans the merge on the files as they are now. It applies the plan only if it did not have
// to take a slow step. Otherwise the files may have changed meanwhile, so another round must follow.
func (m *merger) round(ctx context.Context, trees []Tree) (outcomes []Outcome, done bool, err error) {
	s, err := m.beginRound(ctx)
	if err != nil {
		return nil, false, err
	}
	defer s.Close()
	candidates := make([]candidate, len(trees))
	for i, t := range trees {
		if candidates[i], err = m.loadCandidate(ctx, t); err != nil {
			return nil, false, err
		}
	}
	steps := m.slowSteps()
	end, err := m.bisect(ctx, revision{m.start.Commit, m.start.Tree}, candidates)
	if err == nil {
		end, err = m.finalCommits(ctx, end)
	}
	if err != nil || m.slowSteps() > steps {
		return nil, false, err
	}
	status, err := m.apply(ctx, s, end)
	if err != nil {
		return nil, false, err
	}
	for _, cand := range candidates {
		outcomes = append(outcomes, m.conclude(ctx, cand, status, end))
	}
	return outcomes, true, nil
}

// conclude stores what has become of a candidate, now that the checkout has reached end with the given status.
func (m *merger) conclude(ctx context.Context, cand candidate, status Status, end revision) Outcome {
	inParent := !m.checkout.isUsers() && !cand.outcome.Status.Refused()
	if inParent {
		cand.InParent = cand.tip
	}
	merged := cand.outcome.Status == AsEdits
	if merged {
		cand.outcome.Status, cand.outcome.Stale = status, staleInstalls(m.checkout, cand.outcome.Files)
		cand.Merged = append(slices.DeleteFunc(cand.Merged, func(id string) bool { return id == cand.tip }), cand.tip)
		cand.Landed = end.commit
	}
	if merged || inParent { // If this fails, the next merge still finds that the changes are there.
		_ = m.repo.records().save(context.WithoutCancel(ctx), cand.record)
	}
	if cand.outcome.Status == Failed { // If this fails, the branch is merely listed as it was before.
		_, _ = m.checkout.Notes().Update(ctx, cand.Tree, func(notes *Notes) { notes.VerifyFailed = true })
	}
	return cand.outcome
}

func (m *merger) loadCandidate(ctx context.Context, t Tree) (candidate, error) {
	r, err := m.repo.records().get(ctx, t)
	if err != nil {
		return candidate{}, err
	}
	notes, err := m.checkout.Notes().Get(t)
	return candidate{record: r, target: notes.Target}, err
}

// beginRound checks that the checkout can take a merge, and sets m.start. The caller must close the stage.
func (m *merger) beginRound(ctx context.Context) (*stage, error) {
	c := m.checkout
	if operation := operationInProgress(c); operation != "" {
		return nil, fmt.Errorf("nothing was merged, because a git %s is in progress in %s; merge again once it is finished or aborted", operation, c.root)
	}
	if now, err := c.Target(ctx); err != nil {
		return nil, err
	} else if !m.target.matches(ctx, m.repo, now) {
		return nil, fmt.Errorf("nothing was merged, because the checkout was switched from %s to %s during the merge", m.target, now)
	}
	s, err := newStage(ctx, c)
	if err != nil {
		return nil, err
	}
	previous := m.start
	if m.start, err = s.snapshot(ctx); err == nil && previous.Tree != "" {
		m.changedMeanwhile, err = c.Changed(ctx, previous, m.start)
	}
	if err != nil {
		s.Close()
	}
	return s, err
}

// operationInProgress names the unfinished git operation in c, or returns "".
// The commit that finishes such an operation would include whatever a merge adds.
func operationInProgress(c *Checkout) string {
	for _, op := range []struct{ file, name string }{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase or git am"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"BISECT_LOG", "bisect"},
	} {
		if exists(filepath.Join(c.gitDir, op.file)) {
			return op.name
		}
	}
	return ""
}

// apply changes the checkout's files from the start of the round to end.
func (m *merger) apply(ctx context.Context, s *stage, end revision) (status Status, err error) {
	if end.tree == m.start.Tree {
		return Nothing, nil
	}
	plan, err := newWritePlan(ctx, m.repo, m.start, end.tree)
	if err != nil {
		return "", err
	}
	write := func() (err error) {
		status, err = m.write(ctx, s, plan, end)
		return err
	}
	if m.options.Record == nil {
		err = write()
		return status, err
	}
	files := make([]string, len(plan.Changed))
	for i, name := range plan.Changed {
		files[i] = m.checkout.path(name)
	}
	err = m.options.Record(ctx, files, write)
	return status, err
}

// write fast-forwards the checkout if end has a commit, and otherwise only edits its files.
// Either way, git writes nothing if one of the files has been edited since the round began.
func (m *merger) write(ctx context.Context, s *stage, plan writePlan, end revision) (Status, error) {
	c := m.checkout
	if end.commit == "" {
		plan.Index = filepath.Base(s.File)
		return AsEdits, newBackup(c).write(ctx, plan, s.Git, "read-tree", "-m", "-u", "--no-sparse-checkout", m.start.Tree, end.tree)
	}
	plan.Commit = end.commit
	return AsCommits, newBackup(c).write(ctx, plan, c.git.WithEnv("GIT_REFLOG_ACTION=cadre merge"),
		"merge", "--ff-only", "--quiet", "--commit", "--no-squash", "--no-autostash", "--no-verify-signatures", "--no-overwrite-ignore", end.commit)
}
