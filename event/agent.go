package event

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Lead is the name of the agent that the user's prompts go to.
const Lead = "lead"

// A Starter says who decided that an agent should run. The steps of a flow have the flow's starter.
type Starter uint8

// The starters.
const (
	ByModel Starter = iota
	ByUser
	ByScript
)

// An Agent is the state of one agent or flow in a session.
type Agent struct {
	*Spawn
	Name string
	// Index is the agent's position in [State.Agents].
	Index int
	// LeafIndex is the agent's position among the leaves of its parent's flow, or -1.
	LeafIndex int
	Children  []*Agent
	StartedBy Starter

	// These fields describe the agent's latest job. See [AgentEnded] for those that it sets.
	Status      Status
	Interrupted bool
	Crashed     bool
	Response    string
	Plan        string // remains while the next job runs
	Data        json.RawMessage
	Choice      *Choice
	Error       string
	Limit       ReachedLimit
	Evidence    *Evidence
	Notes       []string
	Started     time.Time
	Stopped     time.Time
	// RunStarted is when the agent was spawned or last resumed. Unlike Started, it comes after any pause.
	RunStarted time.Time
	// Delay is set while the agent is held up by something other than its model and its tool calls.
	Delay Delay
	// StopReason is set between a request to stop the agent and the agent's end.
	StopReason string
	// StoppedByUser is set from the user's request to stop the agent until the ended agent is resumed.
	StoppedByUser bool
	// FollowUp is the start of the message with which the agent was resumed. It is cleared when the agent ends.
	FollowUp string
	// JobSeq is the Seq of the event that gave the agent its latest job.
	JobSeq int64
	// ReportSeq is the Seq of the latest event that the agent's parent must be
	// told about: the agent's end, or a question for the parent.
	ReportSeq int64

	// LastModel is the model of the latest request. It differs from Model after a fallback.
	LastModel string
	// Spend counts the agent's own requests, and not those of its descendants.
	Spend Spend
	// Models is set for a flow that a script started. It has the spend of the flow's whole subtree, by model.
	Models map[string]*Spend
	// ContextTokens is the size of the agent's context at its latest reply.
	ContextTokens int
	// Reserved is the budget that is reserved for the requests in flight.
	Reserved Amount
	// RemoteTask is set while a remote agent works on a task whose outcome is not recorded yet.
	RemoteTask *RemoteTaskStarted
	// Turns counts all of the model's replies, and JobTurns those in the latest job.
	Turns, JobTurns int
	ToolCalls       int
	Denials         int
	// CurrentCall describes the agent's latest tool call until the call has a result.
	CurrentCall   string
	currentCallID string
	// Todos is the agent's to-do list.
	Todos []Todo
	// LastFailure is the agent's latest command that failed, and LastTest is its latest command that ran tests.
	LastFailure, LastTest *CommandRun

	// These sets of paths accumulate the fields of the same names in [ToolReturned].
	Changed, ChangedConcurrently, ChangedUnowned map[string]bool
	// UntrackedCalls counts the calls that may have changed files which are missing from Changed.
	UntrackedCalls int
	// ChangedSeq is the Seq of the latest event at which the agent may have changed a file.
	ChangedSeq int64
	// previousChangedSeq is the value of ChangedSeq before the latest untracked
	// call. It is restored if that call turns out to have changed nothing.
	previousChangedSeq int64
	// wroteSeq is the Seq of the latest event that lists a changed file.
	wroteSeq int64

	Worktree *Worktree
	// WorktreeReady is set once the setup command has succeeded in Worktree.
	WorktreeReady bool
	// Merge says what happened to the agent's branch since the agent last ran.
	Merge MergeStatus
	// MergedInto names the agent whose worktree the branch was merged into. It is empty for the user's checkout.
	MergedInto string
	// MergeRefusal is set if the latest attempt did not merge the branch.
	MergeRefusal *MergeRefusal
	// BranchRemoved is set once the branch of Worktree is known to be gone.
	BranchRemoved bool
	// PullRequest is the address of the latest pull request that has the agent's work, or "".
	PullRequest string
	// Guests names the other agents that have been started in this agent's worktree.
	Guests []string
	// Check, CheckedSeq and CheckedFingerprint come from the agent's latest [Verified] event.
	Check              *Check
	CheckedSeq         int64
	CheckedFingerprint string

	// Review has the user's comments on the agent's diff, and what follows from them.
	Review Review

	// Inbox has the messages that the agent has not read, oldest first.
	Inbox []*MessageQueued
	// UnreadReports maps each child whose latest report the agent has not read to the child's ReportSeq.
	UnreadReports map[string]int64
	// Waves is keyed by the id of a tool call that has no result yet, or by a flow's key for a step.
	Waves map[string]*Wave
	// SentByCall is the id of a tool call that has delivered a message and has no result yet.
	SentByCall string
	// Question and Answer remain set until the tool call that asked the question has its result.
	Question *Question
	Answer   *Answer
	// QuestionSeq is the Seq of the event that asked Question.
	QuestionSeq int64
}

// A Wave is the group of children that one tool call started or resumed.
type Wave struct {
	Children   []*Agent
	Background bool
}

// Asking reports whether the agent waits for an answer.
func (a *Agent) Asking() bool { return a.Question != nil && a.Answer == nil }

// AsksUser reports whether the agent waits for an answer from the user, and not from its parent.
func (a *Agent) AsksUser() bool { return a.Asking() && a.Question.Kind != ForParent }

// Files returns the files that the agent is known to have changed. For an agent
// that has ended in its own worktree, the list comes from git. For any other,
// it comes from the agent's tool results.
func (a *Agent) Files() []string {
	switch {
	case a.Base == nil || a.Status.Live():
		return slices.Sorted(maps.Keys(a.Changed))
	case a.Evidence != nil:
		return a.Evidence.Files
	}
	return nil
}

// ConcurrentFiles returns those of [Agent.Files] that changed only while other agents' commands were running too.
func (a *Agent) ConcurrentFiles() []string {
	if a.Base != nil && !a.Status.Live() {
		return nil
	}
	return slices.Sorted(maps.Keys(a.ChangedConcurrently))
}

// DescendantsChangedSince reports whether a descendant that works in the agent's
// directory may have changed a file after the event seq.
func (a *Agent) DescendantsChangedSince(seq int64) bool {
	return slices.ContainsFunc(a.Children, func(child *Agent) bool {
		return !child.InWorktree() && (child.ChangedSeq > seq || child.DescendantsChangedSince(seq))
	})
}

// CheckDue reports whether the agent, or a descendant in the same directory, may
// have changed a file since the verify command last ran.
func (a *Agent) CheckDue() bool {
	return a.ChangedSeq > a.CheckedSeq || a.DescendantsChangedSince(a.CheckedSeq)
}

// CurrentCheck returns a.Check, or nil if the files may have changed since that check.
func (a *Agent) CurrentCheck() *Check {
	if a.Check == nil || a.CheckDue() {
		return nil
	}
	return a.Check
}

// FinalCheck returns the run of the verify command that applies to the agent's result, or nil.
func (a *Agent) FinalCheck() *Check {
	if a.Evidence != nil {
		return a.Evidence.Verify
	}
	return a.CurrentCheck()
}

// Unmerged reports whether the agent's own branch has work that is still to be merged.
func (a *Agent) Unmerged() bool {
	return a.Evidence != nil && a.WorktreeOf == "" && !a.Merge.Settled() && !a.BranchRemoved
}

// MayHaveLeftWork reports whether the agent has left commits on a branch, or has not reached the end at which that is found out.
func (a *Agent) MayHaveLeftWork() bool { return a.Evidence != nil || a.Crashed || a.Status.Live() }

// FailureReason says why the agent's answer is not a good result: the agent did
// not complete, or its work fails the verify command. Otherwise it returns "".
func (a *Agent) FailureReason() string {
	if a.Status != Completed {
		return strings.TrimSuffix(fmt.Sprintf("%s: %s", a.Status, a.Error), ": ")
	}
	if check := a.FinalCheck(); check.Failed() {
		return check.String()
	}
	return ""
}

// Subtree returns the agent and all its descendants, with each parent before its children.
func (a *Agent) Subtree() []*Agent {
	agents := []*Agent{a}
	for i := 0; i < len(agents); i++ {
		agents = append(agents, agents[i].Children...)
	}
	return agents
}

// TotalSpend returns what the agent and all its descendants have spent.
func (a *Agent) TotalSpend() (total Spend) {
	for _, member := range a.Subtree() {
		total.Merge(member.Spend)
	}
	return total
}
