package event

import (
	"strconv"
	"strings"
)

// WorktreeAssigned records the worktree in which an isolated agent works during this run.
type WorktreeAssigned struct {
	// NeedsSetup is set if the files were checked out or updated, so the setup command must run again.
	NeedsSetup bool      `json:"fresh,omitempty"`
	Worktree   *Worktree `json:"worktree"`
}

// WorktreePrepared records that the setup command has succeeded in an agent's worktree.
type WorktreePrepared struct{}

// MergeAttempted records the result of an attempt to merge an agent's branch. It also
// records a merge or an undo outside the session, once the session has noticed it.
type MergeAttempted struct {
	Status MergeStatus `json:"text"`
	// ByUser is set if the target was the user's checkout. Otherwise it was the files of the agent's parent.
	ByUser bool `json:"by_user,omitempty"`
	// Refusal is set if the branch was not merged.
	Refusal *MergeRefusal `json:"refusal,omitempty"`
}

// A MergeRefusal says why a branch was not merged.
type MergeRefusal struct {
	// Reason is empty if the merge's status says it all.
	Reason string `json:"reason,omitempty"`
	// Detail has the conflicting lines, or the output of the verify command.
	Detail string `json:"detail,omitempty"`
}

// BranchRemoved records that an agent's branch no longer exists, as after `cadre clean`.
type BranchRemoved struct{}

// PullRequestOpened records the address of the latest pull request that has an agent's work.
type PullRequestOpened struct {
	URL string `json:"url"`
}

// Verified records a run of the verify command on the files that an agent shares with its children.
type Verified struct {
	Check *Check `json:"check"`
	// Fingerprint is a hash of the files that were checked.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// VerifyOutdated records that the files have changed since the agent's latest
// [Verified] event, whose result therefore no longer applies.
type VerifyOutdated struct{}

// A MergeStatus says what happened to an agent's branch. It is empty until a merge is attempted.
type MergeStatus string

// The merge statuses.
const (
	MergedAsCommits MergeStatus = "commits"  // The branch was merged as commits.
	MergedAsEdits   MergeStatus = "edits"    // The branch was merged as uncommitted edits.
	NothingToMerge  MergeStatus = "nothing"  // The target already had all of the branch's changes.
	MergeConflict   MergeStatus = "conflict" // The branch conflicts with the target.
	MergeFailed     MergeStatus = "failed"   // The verify command fails on the merged files.
	NotChosen       MergeStatus = "lost"     // The agent lost a best of N, so its branch is not wanted.
	MergeUndone     MergeStatus = "undone"   // The branch was merged, but the user's files no longer have its changes.
	MergeBlocked    MergeStatus = "blocked"  // The merge ended without a verdict on the branch, so the branch keeps its status.
)

// Applied reports whether the merge changed the target's files.
func (m MergeStatus) Applied() bool { return m == MergedAsCommits || m == MergedAsEdits }

// Settled reports whether the branch needs no further merge.
func (m MergeStatus) Settled() bool { return m.Applied() || m == NothingToMerge || m == NotChosen }

// Refused reports whether a merge was attempted and the branch's changes were left out.
func (m MergeStatus) Refused() bool { return m == MergeConflict || m == MergeFailed }

// A Base is the snapshot of the parent's files that an isolated agent starts from.
type Base struct {
	// Head is the commit that the parent had checked out.
	Head string `json:"head"`
	// Commit is Head, or a commit on top of Head that contains the parent's uncommitted changes.
	Commit string `json:"commit"`
	// Tree is the git tree of Commit.
	Tree string `json:"tree"`
	// Target is the branch or detached commit that the user had checked out.
	Target string `json:"target,omitempty"`
}

// A Worktree is an isolated agent's branch and directory.
type Worktree struct {
	Name   string `json:"name"`
	Branch string `json:"branch"`
	Dir    string `json:"dir"`
	// Parent is the root directory of the checkout that the worktree was created from.
	Parent string `json:"parent"`
}

// Evidence is what the runtime found on an agent's branch after the agent ended.
type Evidence struct {
	Branch  string `json:"branch"`
	Base    string `json:"base"`
	Commits int    `json:"commits"`
	// Tip is the commit that the branch pointed to.
	Tip string `json:"tip,omitempty"`
	// Diff is a one-line summary of the changes.
	Diff  string   `json:"diff"`
	Files []string `json:"files"`
	// Verify is nil if no verify command is set.
	Verify *Check `json:"verify"`
}

// A Check is one run of the verify command.
type Check struct {
	Command string `json:"command"`
	// Exit is the exit code, or nil if the command did not run to its end.
	Exit *int `json:"exit_code"`
	// Problem says why Exit is nil. It starts with "not run" if the command was not started or was cut short.
	Problem  string `json:"problem,omitempty"`
	TimedOut bool   `json:"timed_out,omitempty"`
	// Skipped is set if the command was deliberately not run, which is not a failure.
	Skipped bool `json:"skipped,omitempty"`
	// Tail is the end of the command's output.
	Tail string `json:"tail"`
}

// Passed reports whether the command ran and succeeded.
func (c *Check) Passed() bool { return c.Exit != nil && *c.Exit == 0 }

// Failed reports whether the command should have succeeded and did not. It returns false for a nil check.
func (c *Check) Failed() bool { return c != nil && !c.Skipped && !c.Passed() }

// HasVerdict reports whether the check says anything about the files. One that timed out does, but
// one that was not started, or was cut short by a stop, does not. It returns false for a nil check.
func (c *Check) HasVerdict() bool {
	return c != nil && !c.Skipped && !strings.HasPrefix(c.Problem, "not run")
}

// Outcome returns the exit code in words, or the reason why there is none.
func (c *Check) Outcome() string {
	if c.Exit == nil {
		return c.Problem
	}
	return "exit " + strconv.Itoa(*c.Exit)
}

func (c *Check) String() string { return "verify: " + c.Command + " → " + c.Outcome() }
