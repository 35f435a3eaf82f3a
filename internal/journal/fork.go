package journal

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/event"
)

const forkedText = "The user has copied this conversation into a new session. " +
	"The children above belong to the old session, so you can no longer resume, message or merge them."

// ForkLead creates the session to, which starts with a copy of the lead's conversation. The copy
// has none of the children, the spending or the file changes, which stay with r's session. state is
// the state of r's session. If base is not nil, the new lead gets a worktree that starts from base.
// If before is not nil, the copy ends before that prompt.
func (r *Reader) ForkLead(to Entry, state *event.State, base *event.Base, before *event.Prompt) error {
	end := cmp.Or(before, &event.Prompt{Seq: math.MaxInt64, Time: time.Now()})
	lead, session := state.Agent(event.Lead), state.Session
	session.ForkedFrom = append(slices.Clone(session.ForkedFrom), event.ForkSource{ID: session.ID, Until: end.Time})
	for i, source := range session.ForkedFrom {
		if source.Until.After(end.Time) {
			session.ForkedFrom[i].Until = end.Time
		}
	}
	session.ID, session.Title = to.ID(), "Fork: "+strings.TrimPrefix(session.Title, "Fork: ")

	var events []event.Event
	forked := new(event.State)
	add := func(e event.Event) {
		e.Seq = forked.Seq + 1
		forked.Apply(e)
		events = append(events, e)
	}
	add(now("", &event.SessionOpened{Session: &session}))
	add(now(event.Lead, &event.SystemPrompt{Text: state.SystemPrompts[lead.PromptSeq]}))
	spawn := *lead.Spawn
	spawn.PromptSeq, spawn.Base, spawn.WorktreeOf = forked.Seq, base, ""
	err := r.Events(event.Lead, func(e event.Event) {
		if e.Body = conversationPart(e, &spawn, state); e.Body != nil && e.Seq < end.Seq {
			add(e)
		}
	})
	if err != nil {
		return err
	}
	if forked.Root.Status.Live() { // A crash had cut off the job before the prompt.
		add(now(event.Lead, &event.AgentEnded{Status: event.Canceled, Error: "interrupted", Interrupted: true}))
	}
	if len(lead.Children) > 0 && !lead.Children[0].Started.After(end.Time) {
		add(now(event.Lead, event.RuntimeMessage(forkedText)))
	}
	add(now("", &event.SessionClosed{Summary: forked.Summary()}))

	j, err := to.Create(func(...event.Event) {})
	if err != nil {
		return errors.Join(err, to.Delete())
	}
	j.Append(events...)
	return j.Close()
}

func now(agent string, body event.Body) event.Event {
	return event.Event{Time: time.Now(), Agent: agent, Body: body}
}

// conversationPart returns the part of a lead's event that belongs to its conversation, or nil. It may modify e.Body.
func conversationPart(e event.Event, spawn *event.Spawn, state *event.State) event.Body {
	switch b := e.Body.(type) {
	case *event.AgentSpawned:
		b.Spawn = spawn
	case *event.AgentResumed:
		b.Spawn = nil
	case *event.AgentEnded:
		b.Evidence, b.Notes = nil, nil
	case *event.ModelReplied:
		b.Tools = state.ToolSets[b.ToolSet]
	case *event.ToolCalled:
		b.Untracked = false
	case *event.ToolReturned:
		b.Changed, b.ChangedConcurrently, b.ChangedUnowned, b.Reports, b.Denial = nil, nil, nil, nil, nil
	case *event.InputAdded, *event.FactsAdded, *event.Compacted, *event.MessageQueued, *event.MessageWithdrawn:
	default:
		return nil
	}
	return e.Body
}
