package view

import (
	"cmp"
	"strings"

	"github.com/cadre/cadre/event"
)

// A BranchState says whether a branch is fit to be merged.
type BranchState string

// The states of a branch.
const (
	BranchReady      BranchState = "ready"
	BranchUnfinished BranchState = "unfinished" // An agent that worked on it did not complete.
	BranchFailing    BranchState = "failing"
	BranchConflict   BranchState = "conflict"
	BranchInUse      BranchState = "in_use"
	BranchGone       BranchState = "gone" // It is merged, not wanted, or removed.
)

// A BranchCard is what front ends show about one branch, whichever agents have worked on it.
type BranchCard struct {
	Name     string          `json:"name"`
	State    BranchState     `json:"state" enum:"ready,unfinished,failing,conflict,in_use,gone"`
	Evidence *event.Evidence `json:"evidence,omitempty" doc:"What the latest agent left on the branch. It is missing after a crash."`
	Badge    Badge           `json:"badge,omitzero"`
	Check    Badge           `json:"check,omitzero" doc:"How to show the verify result of the evidence."`
	Warning  string          `json:"warning,omitempty" doc:"What the user should know before merging."`
	Action   string          `json:"action,omitempty" doc:"The label of the button that merges. It is missing if the branch cannot be merged."`
	Removed  bool            `json:"removed,omitempty" doc:"The branch no longer exists, so it has no diff."`

	PullRequest string `json:"pull_request,omitempty" doc:"The address of the latest pull request that has the branch's work."`

	Refusal *event.MergeRefusal `json:"refusal,omitempty" doc:"Why the latest attempt did not merge the branch."`
}

// BranchCardOf returns the card of the branch that a owns, or nil if a has none to show. If crashed
// is set, the agents that have not ended were cut off with their process.
func BranchCardOf(s *event.State, a *event.Agent, crashed bool) *BranchCard {
	if a.WorktreeOf != "" || a.Worktree == nil && a.Evidence == nil {
		return nil
	}
	last := s.LastOnBranch(a)
	cutOff := last.Crashed || crashed && last.Status.Live()
	c := &BranchCard{Badge: MergeBadge(a), Removed: a.BranchRemoved, PullRequest: a.PullRequest}
	if !cutOff {
		c.Evidence = cmp.Or(last.Evidence, a.Evidence)
	}
	switch {
	case c.Evidence != nil:
		c.Name, c.Check = c.Evidence.Branch, CheckBadge(c.Evidence.Verify)
	case cutOff && a.Worktree != nil:
		c.Name = a.Worktree.Branch
	default:
		return nil
	}
	switch {
	case last.Status.Live() && !cutOff:
		c.State, c.Badge = BranchInUse, Badge{last.Name + " is working here", Accent}
		c.qualifyCheck("before the work in progress")
	case a.Merge.Settled() || a.BranchRemoved:
		c.State = BranchGone
	default:
		c.assess(a, last, cutOff)
	}
	return c
}

// BranchCardFor is like [BranchCardOf], but also takes an agent that has worked in another's worktree.
func BranchCardFor(s *event.State, a *event.Agent, crashed bool) *BranchCard {
	return BranchCardOf(s, cmp.Or(s.Agent(a.WorktreeOf), a), crashed)
}

// Mergeable reports whether there is a card, and its branch is waiting to be merged.
func (c *BranchCard) Mergeable() bool { return c != nil && c.Action != "" }

// CountMergeable counts the branches that are waiting to be merged, including those that a crash left without evidence.
func CountMergeable(s *event.State, crashed bool) (n int) {
	for _, a := range s.Agents {
		if BranchCardOf(s, a, crashed).Mergeable() {
			n++
		}
	}
	return n
}

// assess fills in the card of a branch that is waiting to be merged.
func (c *BranchCard) assess(owner, last *event.Agent, cutOff bool) {
	c.State, c.Action = BranchReady, "Merge"
	if last != owner {
		c.Warning = last.Name + " worked on this branch after " + owner.Name + "."
	}
	if why := whyUnfinished(owner, last, cutOff); why != "" {
		c.State, c.Action, c.Badge = BranchUnfinished, "Merge unfinished work", cmp.Or(c.Badge, Badge{"Unfinished", Warn})
		c.Warning = strings.TrimSpace(c.Warning + " " + why)
		c.qualifyCheck("on unfinished work")
	}
	switch {
	case owner.Merge == event.MergeConflict:
		c.State = BranchConflict
	case owner.Merge == event.MergeFailed || c.failsCheck():
		c.State, c.Badge = BranchFailing, cmp.Or(c.Badge, Badge{"Verification failed", Bad})
		c.Action = "Verify again and merge"
	}
	if refusal := owner.MergeRefusal; refusal != nil {
		c.Refusal = &event.MergeRefusal{Reason: cmp.Or(refusal.Reason, MergeOutcome(owner).Text), Detail: refusal.Detail}
	}
}

// failsCheck reports whether the verify result counts against the branch. Unfinished
// work needs a verdict for that, because stopping an agent also cuts its check short.
func (c *BranchCard) failsCheck() bool {
	return c.Check.Tone == Bad && (c.State != BranchUnfinished || c.Evidence.Verify.HasVerdict())
}

// qualifyCheck turns a check that passed into a warning, and adds condition to its label.
func (c *BranchCard) qualifyCheck(condition string) {
	if c.Check.Tone == Good {
		c.Check = Badge{c.Check.Label + ", " + condition, Warn}
	}
}

// whyUnfinished says which agent's work on a branch is incomplete, or returns "".
func whyUnfinished(owner, last *event.Agent, cutOff bool) string {
	if cutOff {
		return "The process ended while " + last.Name + " was working, so the work may be half done and is not verified."
	}
	for _, a := range []*event.Agent{last, owner} {
		if a.Status != event.Completed {
			return a.Name + " did not complete (" + cmp.Or(title(EndReason(a.Error)), StatusOf(a).Word()) + "), so the work may be half done."
		}
	}
	return ""
}
