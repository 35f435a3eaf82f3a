package site

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/worktree"
)

// commitTimeout bounds the final commit, which must run even if the agent has been stopped.
const commitTimeout = 5 * time.Minute

// shouldCommit reports whether the end of a's agent is the time to commit the
// worktree. An agent in another agent's worktree commits only if it has changed something.
func (s *worktreeSite) shouldCommit(a *Access) bool {
	var changed bool
	a.agent.View(func(self *event.Agent) {
		merged := slices.ContainsFunc(self.Children, func(child *event.Agent) bool { return child.Merge.Applied() })
		changed = merged || self.ChangedSeq > 0 || self.DescendantsChangedSince(0)
	})
	return a.isSiteRoot() && (a.agent.Spawn.WorktreeOf == "" || changed)
}

func (s *worktreeSite) finish(a *Access, end *event.AgentEnded) {
	if !s.shouldCommit(a) {
		a.Verifier.verifyShared(true)
		return
	}
	if err := s.commit(a, end); err != nil {
		addError(end, fmt.Errorf("its changes could not be committed, and are in %s: %w", s.tree.Dir, err))
	}
	if cause := context.Cause(a.agent.Context()); is[runnerError](cause) && end.Status == event.Completed {
		addError(end, cause) // The runner was lost while the work was being verified.
	}
	if err := s.noteEnding(a, end); err != nil {
		a.agent.Notice("`cadre merge` will not know how it ended: %v", err)
	}
}

// addError adds err to an ending, which then no longer counts as a success.
func addError(end *event.AgentEnded, err error) {
	end.Error = strings.TrimPrefix(end.Error+"; "+err.Error(), "; ")
	if end.Status == event.Completed {
		end.Status = event.Failed
	}
}

// commit commits the worktree's changes and verifies them. If there are none, end gets no evidence.
func (s *worktreeSite) commit(a *Access, end *event.AgentEnded) error {
	agent := a.agent
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	if agent.Context().Err() == nil { // A stop need not wait: nothing can be written before the checkout is complete.
		<-s.populated
	}
	from, err := s.parentCheckout()
	if err != nil {
		return err
	}
	found, err := from.Branches().Seal(ctx, s.tree, s.pool.commitMessage(agent))
	if err != nil {
		return err
	}
	notes, err := s.annotate(a, from)
	if err == nil {
		notes, err = s.saveOutput(ctx, from, notes)
	}
	if omitted := found.DescribeOmitted(notes, s.tree); omitted != "" {
		end.Notes = append(end.Notes, omitted)
	}
	if len(found.Marked) > 0 {
		end.Notes = append(end.Notes, fmt.Sprintf("conflict markers are left in %.300s, so it cannot be merged until it is resumed and mends them", strings.Join(found.Marked, ", ")))
	}
	if a.HasShell && !a.Coordinator && !a.tools.EnforcesReadOnly() {
		end.Notes = append(end.Notes, "this system has no sandbox, so only its file tools were confined to its worktree")
	}
	if found.Commits > 0 {
		err = errors.Join(err, s.addEvidence(a, from, found, end))
	}
	return err
}

// addEvidence verifies the committed work and describes it in end. What the verify command
// changes in tracked files is committed too, because its result is about the changed files.
func (s *worktreeSite) addEvidence(a *Access, from *worktree.Checkout, found worktree.Evidence, end *event.AgentEnded) (err error) {
	check := a.Verifier.verifyBranch()
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	if a.Verifier.changedTracked {
		var later worktree.Evidence
		if later, err = from.Branches().Seal(ctx, s.tree, worktree.VerifySubject); err == nil {
			found = later
		}
	}
	end.Evidence = &event.Evidence{Branch: found.Branch, Base: found.Base, Tip: found.Tip, Commits: found.Commits, Diff: found.Diff, Files: found.Files, Verify: check}
	if a.parent == nil {
		if err := s.pool.home.recorder.store.RecordWorktreeTurn(ctx, found.Branch); err != nil {
			a.agent.Notice("`cadre undo` will not know of this turn, and would revert an earlier one: %v", err)
		}
		s.pool.home.recorder.store.Close()
	}
	return err
}

// annotate saves with the branch what `cadre merge` and `cadre clean` need to
// know: the session's settings, and the files that agents wrote.
func (s *worktreeSite) annotate(a *Access, from *worktree.Checkout) (worktree.Notes, error) {
	var settings json.RawMessage
	s.pool.sup.View(func(state *event.State) { settings = state.Session.Settings })
	if command := a.Verifier.Command(); command != s.pool.Verify { // A team's command replaces the session's.
		var saved config.Saved
		err := json.Unmarshal(settings, &saved)
		if err == nil {
			settings, err = json.Marshal(saved.With(config.Settings{Verify: command}))
		}
		if err != nil {
			return worktree.Notes{}, err
		}
	}
	return from.Notes().Annotate(context.Background(), s.tree, settings, s.writtenFiles(a))
}

// writtenFiles returns the absolute paths of the files that a's agent and its
// descendants are known to have written. git may ignore some of them.
func (d *directory) writtenFiles(a *Access) (paths []string) {
	if d.workspace == nil {
		return nil
	}
	a.agent.View(func(self *event.Agent) {
		for _, member := range self.Subtree() {
			for path := range member.Changed {
				paths = append(paths, filepath.Join(d.workspace.Root(), path))
			}
		}
	})
	return paths
}

// updateNotes changes the notes of any branch in the repository.
func (s *worktreeSite) updateNotes(tree worktree.Tree, change func(*worktree.Notes)) error {
	from, err := s.parentCheckout()
	if err == nil {
		_, err = from.Notes().Update(context.Background(), tree, change)
	}
	return err
}

// noteEnding saves with the branch how a's agent ended. After a best of N it
// also saves with each attempt's branch whether that attempt won.
func (s *worktreeSite) noteEnding(a *Access, end *event.AgentEnded) error {
	err := s.updateNotes(s.tree, func(notes *worktree.Notes) {
		// Stopping an agent also cuts its check short, which says nothing about its work.
		notes.VerifyFailed = end.Evidence != nil && end.Evidence.Verify.Failed() && (end.Status == event.Completed || end.Evidence.Verify.HasVerdict())
		// Another agent's success in this worktree says nothing about the owner's work.
		if s.owner.Name == a.agent.Name || end.Status != event.Completed {
			notes.Ending, notes.Cause, notes.Fate = string(end.Status), s.pool.Redact(end.Error), ""
		}
	})
	if end.Choice == nil || end.Choice.Winner == "" {
		return err
	}
	var attempts []worktree.Tree
	a.agent.View(func(self *event.Agent) {
		for _, child := range self.Children {
			if child.Worktree != nil {
				attempts = append(attempts, worktree.Tree(*child.Worktree))
			}
		}
	})
	for _, attempt := range attempts {
		err = errors.Join(err, s.updateNotes(attempt, func(notes *worktree.Notes) {
			if notes.Fate = "lost"; attempt.Name == end.Choice.Winner {
				notes.Fate = "taken"
			}
		}))
	}
	return err
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
