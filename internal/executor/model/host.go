package model

import (
	"context"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/tools/ondemand"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// The methods in this file implement [loop.Host], where they are documented.

func (r *run) Record(body event.Body) {
	switch b := body.(type) {
	case *event.ModelReplied:
		r.noteToolSet(b)
	case *event.InputAdded:
		for _, m := range r.unread[:b.InboxCount] {
			b.Includes = append(b.Includes, m.Includes...)
			if m.Sender == event.FromUser {
				r.noteMessage(m.Includes)
			}
		}
	}
	r.agent.Record(body)
}

func (r *run) Admit(ctx context.Context, call llm.Call, action tool.Action, early bool) error {
	return r.agent.Gate.Admit(ctx, ondemand.Unwrap(call), action, early)
}

func (r *run) Rejoin(callID string) (tool.Result, bool) {
	names, background := r.agent.Children.StartedBy(callID)
	if names == nil {
		return tool.Result{}, false
	}
	return delegate.Join(r.agent, names, background), true
}

func (r *run) AfterWave() []tool.Report {
	if check := r.agent.Site.Verifier.AfterChildren(); check != nil {
		return []tool.Report{delegate.ReportCheck(check)}
	}
	return nil
}

func (r *run) Inbox() (messages []string, reports []tool.Report) {
	r.agent.Site.ReportUndo()
	r.agent.Site.PrepareRecord()
	r.unread = r.agent.Inbox.Unread(func(child *event.Agent) { reports = append(reports, delegate.Report(child)) })
	return delegate.Messages(r.unread), reports
}

func (r *run) Idle() (bool, error) {
	r.agent.Site.WaitSaved(r.agent.Context()) // A failed save sends a message, which the agent must read before it ends.
	return r.agent.Inbox.Wait()
}

func (r *run) Save(name, text string) (string, error) {
	return r.agent.SaveOutput(name+".txt", []byte(text))
}
