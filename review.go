package cadre

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/worktree"
)

// maxComment is the greatest size of a comment in bytes, together with the code that it quotes.
const maxComment = 64 << 10

// A Review is the user's review of one agent's work. The comments are stored in
// the session, and [event.Agent.Review] has those that have not been sent yet.
type Review struct {
	session *Session
	agent   string
}

// OpenReview returns the review of the named agent. If the agent worked in another agent's
// worktree, it returns the review of the worktree's owner.
func OpenReview(s *Session, agent string) (r *Review, err error) {
	s.View(func(state *event.State) {
		if a := state.Agent(agent); a == nil {
			err = fmt.Errorf("no agent is named %.100q", agent)
		} else {
			r = &Review{s, state.BranchOwner(a).Name}
		}
	})
	return r, err
}

// Agent returns the name of the agent whose work is under review.
func (r *Review) Agent() string { return r.agent }

// Diff returns the changes on the agent's branch. If comments have been sent, since has the
// changes that were made after the latest ones. It is nil if those changes cannot be known.
func (r *Review) Diff(ctx context.Context) (whole string, since *string, err error) {
	a := r.session.agent(r.agent)
	branches, now, err := r.version(ctx, a)
	if err != nil {
		return "", nil, err
	}
	if sent := a.Review.Sent; sent != nil && sent.Tip != "" {
		// This fails if git has pruned the commits that were reviewed. The whole diff is still of use then.
		if diff, err := branches.DiffBetween(ctx, worktree.Version{Base: sent.Base, Tip: sent.Tip}, now); err == nil {
			since = &diff
		}
	}
	whole, err = branches.DiffOf(ctx, now)
	return whole, since, err
}

// version returns the current version of a's branch, with any work that a crash has left uncommitted.
func (r *Review) version(ctx context.Context, a *event.Agent) (b worktree.Branches, v worktree.Version, err error) {
	if a.Worktree == nil {
		return b, v, fmt.Errorf("%s has no branch of its own", a.Name)
	}
	repository, err := OpenRepository(ctx, r.session.opts)
	if err != nil {
		return b, v, err
	}
	b = repository.branches.Checkout().Branches()
	tree := worktree.Tree(*a.Worktree)
	if err = b.SealAbandoned(ctx, tree); err == nil {
		v, err = b.Version(ctx, tree)
	}
	if errors.Is(err, worktree.ErrCleaned) {
		err = removedError{a.Name}
	}
	return b, v, err
}

// A removedError means that an agent's branch no longer exists.
type removedError struct{ agent string }

func (e removedError) Error() string { return "the branch of " + e.agent + " has been removed" }

// Comment stores a comment until [Review.Send] sends it. It replaces the
// comment in the same place, and a comment without text removes that one.
func (r *Review) Comment(c event.Comment) error {
	c.Text = strings.TrimSpace(c.Text)
	switch {
	case r.session.agent(r.agent).Worktree == nil:
		return fmt.Errorf("%s has no branch of its own, and so no diff to comment on", r.agent)
	case c.File == "" || c.Line < 0:
		return errors.New("a comment needs a file and the number of a line")
	case len(c.Text)+len(strings.Join(c.Code, "\n")) > maxComment:
		return fmt.Errorf("a comment and its lines may have %d KB at most; select fewer lines", maxComment>>10)
	}
	return r.store(&event.CommentSaved{Comment: c})
}

// SaveRemark keeps an unfinished remark on the whole diff in [event.Review.Remark],
// until it is replaced or is passed to [Review.Send] as the note.
func (r *Review) SaveRemark(text string) error {
	if text = strings.TrimSpace(text); text == r.Remark() {
		return nil
	}
	return r.store(&event.RemarkSaved{Text: text})
}

// Remark returns the remark that [Review.SaveRemark] has kept, or "".
func (r *Review) Remark() string { return r.session.agent(r.agent).Review.Remark }

func (r *Review) store(body event.Body) error {
	agents := r.session.runtime.Supervisor
	agents.Emit(r.agent, body)
	return agents.Sync()
}

// Recipient returns the name of the agent that [Review.Send] would resume. A flow reads no
// comments, so those on its diff go to its winner, or to the last step that changed their files.
func (r *Review) Recipient() (name string, err error) {
	r.session.View(func(state *event.State) {
		a := state.Agent(r.agent)
		for comments := a.Review.Unsent; a.Flow != nil; {
			author := authorIn(a, comments)
			if author == nil {
				err = fmt.Errorf("%s is a flow, and none of its steps is known to have made these changes; comment on the diff of a step", a.Name)
				return
			}
			a = author
		}
		name = a.Name
	})
	return name, err
}

// authorIn returns the step of a flow that should read comments on the flow's diff, or nil.
func authorIn(flow *event.Agent, comments []event.Comment) (author *event.Agent) {
	isCommented := func(file string) bool { // A step's paths may be relative to a subdirectory.
		return slices.ContainsFunc(comments, func(c event.Comment) bool { return strings.HasSuffix("/"+c.File, "/"+file) })
	}
	for _, step := range slices.Backward(flow.Children) {
		switch files := step.Files(); {
		case flow.IsBestOf():
			if step.Name == flow.Winner() {
				return step
			}
		case slices.ContainsFunc(files, isCommented):
			return step
		case len(files) > 0 || step.UntrackedCalls > 0:
			author = cmp.Or(author, step)
		}
	}
	return author
}

// Send resumes the recipient in its worktree, with the stored comments and with note, which may
// be empty. The agent keeps its conversation, model and rights, and its work is verified again.
// The lead reads about it in its next turn. Send runs as a job, and returns as [Session.Prompt] does.
func (r *Review) Send(ctx context.Context, note string) (*Result, error) {
	s := r.session
	return s.jobs.runJob(func() (func() error, error) {
		a := s.agent(r.agent)
		sent := &event.CommentsSent{Comments: a.Review.Unsent, Note: strings.TrimSpace(note)}
		if len(sent.Comments) == 0 && sent.Note == "" {
			return nil, fmt.Errorf("there is nothing to send; comment on the diff of %s first, or add a remark", a.Name)
		}
		_, now, err := r.version(ctx, a)
		if _, removed := errors.AsType[removedError](err); err != nil && !removed { // The agent gets a new branch.
			return nil, err
		}
		if sent.To, err = r.Recipient(); err != nil {
			return nil, err
		}
		if err := r.checkResume(ctx, s.agent(sent.To)); err != nil {
			return nil, fmt.Errorf("%s cannot be resumed, so the comments were not sent: %w", sent.To, err)
		}
		sent.Base, sent.Tip = now.Base, now.Tip
		sent.Text = delegate.ReviewMessage(sent.Comments, sent.Note, s.runtime.Sites.Redact)
		return func() error { return s.runtime.Supervisor.Review(ctx, a.Name, sent, sent.To) }, s.jobs.submit(ctx, sent.Text)
	})
}

// checkResume returns the reason why a could not work again, if there is one.
func (r *Review) checkResume(ctx context.Context, a *event.Agent) error {
	s := r.session
	if _, err := s.AgentEvents(a.Name); err != nil {
		return err
	}
	var path []*event.Agent
	var above string
	s.View(func(state *event.State) {
		path = state.ReviewPath(state.Agent(a.Name))
		above = path[len(path)-1].Parent
	})
	// The ancestors will not run, so they cannot recreate their worktrees. Their branches must still
	// exist.
	for ; above != ""; above = s.agent(above).Parent {
		if ancestor := s.agent(above); ancestor.Worktree != nil {
			if _, _, err := r.version(ctx, ancestor); err != nil {
				return err
			}
		}
	}
	return s.runtime.CheckResume(*a.Spawn)
}

// Pick makes the agent, which must be an attempt in a best of N, the winner. Its answer becomes the
// flow's, and its work replaces the former winner's on the flow's branch, which is verified again.
// No model is asked to choose. Pick runs as a job, and returns as [Session.Prompt] does.
func (r *Review) Pick(ctx context.Context) (*Result, error) {
	s := r.session
	return s.jobs.runJob(func() (func() error, error) {
		a := s.agent(r.agent)
		if a.Parent == "" || a.LeafIndex < 0 || !s.agent(a.Parent).IsBestOf() {
			return nil, fmt.Errorf("%s is not an attempt in a best of N", a.Name)
		}
		flow := s.agent(a.Parent)
		switch {
		case a.Status != event.Completed:
			return nil, fmt.Errorf("%s did not complete, so it cannot win; send it comments to resume it", a.Name)
		case flow.Status == event.Completed && flow.Winner() == a.Name:
			return nil, fmt.Errorf("%s is the winner already", a.Name)
		}
		for _, name := range []string{a.Name, flow.Name, cmp.Or(flow.Review.Taken, flow.Name)} {
			if needed := s.agent(name); needed.Worktree != nil {
				if _, _, err := r.version(ctx, needed); err != nil {
					return nil, fmt.Errorf("%s cannot be picked: %w", a.Name, err)
				}
			}
		}
		picked := &event.WinnerPicked{Winner: a.Name}
		return func() error { return s.runtime.Supervisor.Review(ctx, flow.Name, picked, flow.Name) }, s.jobs.submit(ctx, "")
	})
}
