package event

import "cmp"

// applyWorktree applies the events about an agent's worktree, merges and checks.
func (s *State) applyWorktree(a *Agent, e Event) {
	switch b := e.Body.(type) {
	case *WorktreeAssigned:
		a.Worktree, a.WorktreeReady, a.BranchRemoved = b.Worktree, a.WorktreeReady && !b.NeedsSetup, false
		a.forgetMerge()
		a.outdateEvidence()
	case *WorktreePrepared:
		a.WorktreeReady = true
	case *MergeAttempted:
		s.applyMerge(a, b)
	case *BranchRemoved:
		a.BranchRemoved = true
	case *PullRequestOpened:
		a.PullRequest = b.URL
	case *Verified:
		a.Check, a.CheckedSeq, a.CheckedFingerprint = b.Check, e.Seq, b.Fingerprint
	case *VerifyOutdated:
		a.Check = nil
	}
}

func (s *State) applyMerge(a *Agent, b *MergeAttempted) {
	if a.MergeRefusal = b.Refusal; b.Status == MergeBlocked {
		return
	}
	parent := s.Agent(a.Parent)
	if a.Merge, a.MergedInto = b.Status, ""; !b.ByUser {
		a.MergedInto = s.worktreeUsedBy(parent)
	}
	if parent != nil && b.Status.Applied() {
		parent.Check = nil // it was about the files before the merge
	}
}

func (a *Agent) forgetMerge() { a.Merge, a.MergedInto, a.MergeRefusal = "", "", nil }

// worktreeUsedBy names the owner of the worktree in which a works. It returns "" for the user's checkout.
func (s *State) worktreeUsedBy(a *Agent) string {
	for ; a != nil; a = s.Agent(a.Parent) {
		if a.InWorktree() {
			return cmp.Or(a.WorktreeOf, a.Name)
		}
	}
	return ""
}

// LastOnBranch returns the agent whose work on owner's branch is the latest: owner or one of its
// guests. An agent that has not ended comes before any that has.
func (s *State) LastOnBranch(owner *Agent) *Agent {
	last := owner
	for _, name := range owner.Guests {
		guest := s.Agent(name)
		worked := guest.Evidence != nil || guest.Crashed
		if !last.Status.Live() && (guest.Status.Live() || worked && guest.ReportSeq > last.ReportSeq) {
			last = guest
		}
	}
	return last
}

// outdateMerge makes a merged branch count as unmerged again if a guest ends with new work on it.
func (s *State) outdateMerge(guest *Agent, evidence *Evidence) {
	owner := s.Agent(guest.WorktreeOf)
	if owner != nil && evidence != nil && owner.Merge.Applied() && (owner.Evidence == nil || evidence.Commits != owner.Evidence.Commits) {
		owner.forgetMerge()
	}
}

// outdateEvidence removes the verify result from the agent's evidence, because the branch is about to change again.
func (a *Agent) outdateEvidence() {
	if a.Evidence == nil || a.Evidence.Verify == nil {
		return
	}
	evidence := *a.Evidence // the original belongs to an event, which must not change
	evidence.Verify = &Check{Command: evidence.Verify.Command, Skipped: true, Problem: "not run since its worktree was last worked in"}
	a.Evidence = &evidence
}

// shareCheck copies the verify result in an agent's new evidence to the siblings that worked on the same branch earlier.
func (s *State) shareCheck(a *Agent, evidence *Evidence) {
	parent := s.Agent(a.Parent)
	newBranch := a.WorktreeOf == "" && a.Evidence == nil
	if evidence == nil || parent == nil || newBranch {
		return
	}
	for _, sibling := range parent.Children {
		if sibling != a && sibling.Evidence != nil && sibling.Evidence.Branch == evidence.Branch {
			updated := *sibling.Evidence
			updated.Verify = evidence.Verify
			sibling.Evidence = &updated
		}
	}
}

// updateWorktreeOwner gives the lead the evidence of another root agent that has
// changed the lead's branch. The branch then needs merging again.
func (s *State) updateWorktreeOwner(a *Agent) {
	if owner := s.Agent(a.WorktreeOf); owner != nil && a.Parent == "" && a.Evidence != nil {
		owner.Evidence = a.Evidence
		owner.forgetMerge()
	}
}

// markNotChosen marks the attempts that lost a best of N, so that their branches do not count as unmerged.
func (a *Agent) markNotChosen() {
	if a.Choice == nil || a.Choice.Winner == "" {
		return
	}
	for _, child := range a.Children {
		// The judge is no leaf. Neither is an attempt that a retry has replaced, but that one may have a branch.
		isAttempt := child.LeafIndex >= 0 || child.Worktree != nil
		if isAttempt && child.Name != a.Choice.Winner {
			child.Merge = NotChosen
		}
	}
}
