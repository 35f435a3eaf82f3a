package event

import (
	"cmp"
	"slices"
)

// A Comment is the user's remark on some lines of an agent's diff.
type Comment struct {
	// File is the file's path from the root of the repository.
	File string `json:"file"`
	// Line is the number of the last line that the comment is on, or 0 for a comment on the whole
	// file. A removed line has its number in the old file, and any other line has its number in the
	// new file.
	Line int `json:"line"`
	// Code has the lines as the diff shows them, each with its sign.
	Code []string `json:"code,omitempty"`
	Text string   `json:"text"`
}

// LastLine returns the last line of c.Code, or "" for a comment on a whole file.
func (c Comment) LastLine() string {
	if len(c.Code) == 0 {
		return ""
	}
	return c.Code[len(c.Code)-1]
}

// SamePlace reports whether both comments end at the same line. A place has at most one comment.
func (c Comment) SamePlace(other Comment) bool {
	return c.File == other.File && c.Line == other.Line && c.LastLine() == other.LastLine()
}

// CommentSaved stores a comment on an agent's diff that the user has not sent
// yet. It replaces the comment in the same place. One without text removes it.
type CommentSaved struct {
	Comment Comment `json:"comment"`
}

// RemarkSaved stores the remark on the whole of an agent's diff that the user has not sent yet. It replaces the former one.
type RemarkSaved struct {
	Text string `json:"text"`
}

// CommentsSent records that the user has sent back comments on an agent's diff.
type CommentsSent struct {
	Comments []Comment `json:"comments,omitempty"`
	// Note is a remark on the diff as a whole.
	Note string `json:"note,omitempty"`
	// To names the agent that reads the comments. If the diff is a flow's, it is one of the steps.
	To string `json:"to"`
	// Text is the message that this agent reads.
	Text string `json:"text"`
	// Base and Tip are the commits that the diff was between. They are empty if the branch had been removed.
	Base string `json:"base,omitempty"`
	Tip  string `json:"tip,omitempty"`
}

// WinnerPicked records that the user has picked the winner of a best of N.
type WinnerPicked struct {
	Winner string `json:"winner"`
}

// Type returns "comment_saved".
func (*CommentSaved) Type() string { return "comment_saved" }

// Type returns "remark_saved".
func (*RemarkSaved) Type() string { return "remark_saved" }

// Type returns "comments_sent".
func (*CommentsSent) Type() string { return "comments_sent" }

// Type returns "winner_picked".
func (*WinnerPicked) Type() string { return "winner_picked" }

// A Review is the state of the user's review of one agent's work.
// Its slices and pointers are replaced and never changed, so copies of it are independent.
type Review struct {
	// Unsent has the comments on the agent's diff that have not been sent, and Sent the latest that have.
	Unsent []Comment
	Sent   *CommentsSent
	// Remark is what the user has written about the whole diff, and has not sent.
	Remark string

	// Due is set if the agent must run again, because the user has sent comments or picked a winner.
	// It is set on every agent in the [State.ReviewPath] of their recipient.
	Due bool
	// Cause has the comments that made the agent run again, or that are about to. It may be nil.
	Cause *CommentsSent
	// Apart is set if the user last resumed the agent without its parent. It then reports to the lead.
	Apart bool

	// Choice is the decision that a best of N keeps when it runs again.
	Choice *Choice
	// Taken names the attempt whose work a best of N has on its branch.
	Taken string
}

// ReviewPath returns a, followed by the flows above it that have its work on their branches.
// The last of them is the agent to resume when the user sends comments to a or picks its winner.
func (s *State) ReviewPath(a *Agent) []*Agent {
	path := []*Agent{a}
	for a = s.Agent(a.Parent); a != nil && a.Flow != nil && a.InWorktree(); a = s.Agent(a.Parent) {
		path = append(path, a)
	}
	return path
}

// BranchOwner returns the agent whose branch has a's work. That is a itself, unless it worked in another agent's worktree.
func (s *State) BranchOwner(a *Agent) *Agent {
	if owner := s.Agent(a.WorktreeOf); owner != nil {
		return owner
	}
	return a
}

// applyReview applies an event to the state of the user's review. It must be called before the
// event is applied to the rest of the state.
func (s *State) applyReview(a *Agent, e Event) {
	switch b := e.Body.(type) {
	case *CommentSaved:
		a.Review.save(b.Comment)
	case *RemarkSaved:
		a.Review.Remark = b.Text
	case *CommentsSent:
		if a.Review.Sent = b; b.Note == a.Review.Remark {
			a.Review.Remark = ""
		}
		a.Review.Unsent = slices.DeleteFunc(slices.Clone(a.Review.Unsent), func(c Comment) bool {
			return slices.ContainsFunc(b.Comments, func(sent Comment) bool { return sent.SamePlace(c) && sent.Text == c.Text })
		})
		if to := s.Agent(b.To); to != nil {
			s.markDue(to, b)
		}
	case *WinnerPicked:
		s.markDue(a, nil)
		a.Review.Choice = &Choice{Rule: Picked, Winner: b.Winner}
		if a.Choice != nil {
			a.Review.Choice.Dropped = a.Choice.Dropped
		}
		if winner := s.Agent(b.Winner); winner != nil && winner.Merge == NotChosen {
			winner.forgetMerge()
		}
	case *MergeAttempted:
		if flow := s.Agent(a.Parent); flow.IsBestOf() && b.Status.Applied() && flow.Status.Live() && !b.ByUser {
			flow.Review.Taken = a.Name
		}
	case *AgentResumed:
		s.resumeReviewed(a, b)
	case *AgentEnded:
		if a == s.Root && a.Review.Apart && !b.Interrupted { // There is nothing left to continue.
			s.Root = s.Agent(s.formerRoot)
		}
	}
}

// IsBestOf reports whether the agent is a best of N. It returns false for a nil agent.
func (a *Agent) IsBestOf() bool { return a != nil && a.Flow != nil && a.Flow.Kind == BestOf }

// Winner returns the name of the attempt that has won a best of N, also while the flow runs again. It returns "" if none has.
func (a *Agent) Winner() string { return cmp.Or(a.Review.Choice, a.Choice, new(Choice)).Winner }

func (r *Review) save(c Comment) {
	r.Unsent = slices.Clone(r.Unsent)
	switch i := slices.IndexFunc(r.Unsent, c.SamePlace); {
	case i >= 0 && c.Text == "":
		r.Unsent = slices.Delete(r.Unsent, i, i+1)
	case i >= 0:
		r.Unsent[i] = c
	case c.Text != "":
		r.Unsent = append(r.Unsent, c)
	}
}

func (s *State) markDue(target *Agent, cause *CommentsSent) {
	for _, a := range s.ReviewPath(target) {
		a.Review.Due, a.Review.Cause = true, cause
		if a.IsBestOf() {
			// If the flow's last merge was refused, resuming it would rebase its branch, which would then
			// no longer share a base with its attempts.
			a.forgetMerge()
			if a.Choice != nil && a.Choice.Winner != "" {
				a.Review.Choice = a.Choice
			}
		}
	}
}

func (s *State) resumeReviewed(a *Agent, b *AgentResumed) {
	if b.NewJob && !a.Review.Due {
		a.Review.Cause = nil
	}
	if a.Review.Apart != b.Apart { // Its reports have had another recipient so far.
		s.removeReport(a)
	}
	a.Review.Due, a.Review.Apart = false, b.Apart
	if b.Apart {
		if s.Root.Parent == "" {
			s.formerRoot = s.Root.Name
		}
		s.Root = a
	}
}
