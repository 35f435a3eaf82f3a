package cadre

import (
	"context"
	"errors"
	"fmt"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/changes"
	"github.com/cadre/cadre/internal/journal"
)

// ErrTooOld means that [Session.Rewind] has changed nothing, because the record of changes may
// no longer have all the turns to revert.
var ErrTooOld = changes.ErrTooOld

// A Rewound says what [Session.Rewind] did.
type Rewound struct {
	// Session is the id of the new session, for [Resume]. It is empty if no conversation is left.
	Session string
	// Prompt is the text of the prompt that was taken back.
	Prompt string
	// InWorktree is set if the lead has a worktree. The new lead then gets its own, with the files as they were.
	InWorktree bool
	changes.Rewound
}

// Rewind goes back to before the lead's nth prompt, counting from 1 as in [event.PromptsIn]. It
// saves the earlier conversation as a new session, like [Session.Fork], and leaves this session as it is.
//
// It also undoes the conversation's later turns, as [Changes.Undo] would, or as [Changes.ForceUndo]
// would if force is set. It checks all of them before it changes a file.
func (s *Session) Rewind(ctx context.Context, n int, force bool) (r Rewound, err error) {
	err = s.jobs.whileIdle(func() (err error) {
		r, err = s.jobs.rewind(ctx, n, force)
		return err
	})
	return r, err
}

func (d *dispatcher) rewind(ctx context.Context, n int, force bool) (r Rewound, err error) {
	s := d.session
	if s.opts.NoSave {
		return r, errors.New("this session is not saved, so its later messages would be lost; use /undo, or start a session without --no-save")
	}
	events, err := s.AgentEvents(event.Lead)
	if err != nil {
		return r, err
	}
	prompts := event.PromptsIn(events)
	if n < 1 || n > len(prompts) {
		return r, fmt.Errorf("there is no message %d; the lead has had %s", n, event.Count(len(prompts), "message"))
	}
	prompt, state := prompts[n-1], s.State()
	if sources := state.Session.ForkedFrom; n > 1 && state.WorktreeOwner() != "" && len(sources) > 0 {
		if source := sources[len(sources)-1]; prompt.Time.Before(source.Until) {
			return r, fmt.Errorf("that message was given in the worktree of session %s; resume that session, and rewind there", source.ID)
		}
	}
	opts := s.opts
	opts.Dir = s.project.Dir
	record, err := OpenChanges(opts)
	if err != nil {
		return r, err
	}
	var entry journal.Entry
	if n > 1 {
		base, err := s.runtime.Sites.SnapshotBefore(ctx, state.Agent(event.Lead), events, prompt.Seq)
		if err != nil {
			return r, err
		}
		if entry, err = d.fork(base, &prompt); err != nil {
			return r, err
		}
		r.Session = entry.ID()
	}
	r.Prompt, r.InWorktree = prompt.Text, state.WorktreeOwner() != ""
	if r.Rewound, err = record.record.Rewind(ctx, prompt.Time, state.Session.Covers, force); err != nil && r.Session != "" {
		r.Session, err = "", errors.Join(err, entry.Delete())
	}
	return r, err
}

// fork saves a new session with the lead's conversation, or with the part before a prompt if that
// is not nil. d.busy must be held.
func (d *dispatcher) fork(base *event.Base, before *event.Prompt) (journal.Entry, error) {
	s := d.session
	d.announce("") // The copy must have the model and the mode that the user has chosen since the last job.
	entry := sessionsIn(s.project.Dirs).New(s.project.Dir)
	if err := s.runtime.Supervisor.Sync(); err != nil {
		return entry, err
	}
	return entry, s.store.journal.ForkLead(entry, s.State(), base, before)
}
