package trace

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
)

// Apply folds the session's next event into its spans.
func (t *Tracer) Apply(e event.Event) {
	if t == nil {
		return
	}
	switch e.Type {
	case event.Opened:
		t.session = e.Session.ID
	case event.Spawned:
		t.agents[e.Agent] = &agent{Spawn: e.Spawn}
	}
	a := t.agents[e.Agent]
	switch {
	case a == nil:
	case e.Type == event.Spawned || e.Type == event.Resumed && !a.live:
		t.beginAgent(a, e)
	case !a.live:
	case e.Type == event.Billed:
		t.chat(a, e)
	case e.Type == event.Called:
		t.call(a, e)
	case e.Type == event.Returned:
		t.endCall(a, e)
	case e.Type == event.Ended:
		t.endAgent(a, e)
	}
}

// beginAgent starts the span of one run, under the call that asked for it.
func (t *Tracer) beginAgent(a *agent, e event.Event) {
	a.Spawn = cmp.Or(e.Spawn, a.Spawn)
	parent := t.parent
	if caller := t.agents[a.Parent]; caller != nil && caller.span != nil {
		parent = caller.span
		if e.Origin != nil {
			parent = cmp.Or(caller.calls[e.Origin.CallID], parent)
		}
	}
	if a.Flow != nil {
		a.span = t.begin(parent, "invoke_workflow", a.Agent, e.Time)
		a.span.set("gen_ai.workflow.name", a.Agent)
	} else {
		a.span = t.begin(parent, "invoke_agent", a.Agent, e.Time)
		a.span.set("gen_ai.agent.name", a.Agent)
		a.span.setModel(a.Model)
	}
	a.live, a.calls = true, map[string]*span{}
	a.span.set("gen_ai.agent.id", e.Agent)
	a.span.set("gen_ai.conversation.id", t.session)
	if a.Remote != "" {
		a.span.kind = client
	}
	if t.content && e.Message != nil {
		a.span.set("gen_ai.input.messages", messages(llm.User, e.Message.Text))
	}
}

func (t *Tracer) endAgent(a *agent, e event.Event) {
	for _, call := range a.calls {
		t.end(call, e.Time, "interrupted")
	}
	a.span.set("cadre.status", string(e.Status))
	if t.content {
		a.span.set("gen_ai.output.messages", messages(llm.Assistant, e.Text))
		a.span.set("cadre.error", e.Error)
	}
	failure := string(e.Status)
	if e.Status == event.Completed {
		failure = ""
	}
	t.end(a.span, e.Time, failure)
	a.live, a.calls, a.span.attributes = false, nil, nil
}

func (t *Tracer) chat(a *agent, e event.Event) {
	bill := cmp.Or(e.Bill, &event.Bill{Model: a.Model, Took: e.Took})
	_, model, _ := strings.Cut(bill.Model, "/")
	s := t.begin(a.span, "chat", model, e.Time.Add(-bill.Took))
	s.kind = client
	s.setModel(bill.Model)
	s.set("gen_ai.conversation.id", t.session)
	if u := bill.Usage; u != nil {
		s.set("gen_ai.usage.input_tokens", u.Input+u.CacheRead+u.CacheWrite) // here, cached ones count
		s.set("gen_ai.usage.output_tokens", u.Output)
		s.set("gen_ai.usage.cache_read.input_tokens", u.CacheRead)
		s.set("gen_ai.usage.cache_creation.input_tokens", u.CacheWrite)
	}
	if bill.Cost != nil {
		s.set("cadre.cost_usd", *bill.Cost)
	}
	failure := ""
	if e.Error != "" {
		failure = "failed"
	}
	t.end(s, e.Time, failure)
}

// call returns the span of the call that e tells of. One that was refused begins with its result.
func (t *Tracer) call(a *agent, e event.Event) *span {
	s := a.calls[e.CallID]
	if s == nil {
		s = t.begin(a.span, "execute_tool", e.Tool, e.Time)
		s.set("gen_ai.tool.name", e.Tool)
		s.set("gen_ai.tool.call.id", e.CallID)
		if a.calls[e.CallID] = s; t.content {
			s.set("cadre.tool.summary", e.Text)
		}
	}
	return s
}

func (t *Tracer) endCall(a *agent, e event.Event) {
	s, failure := t.call(a, e), ""
	delete(a.calls, e.CallID)
	if e.Denial != nil {
		failure = "denied"
	} else if e.Message.Failed {
		failure = "failed"
	}
	if t.content {
		s.set("gen_ai.tool.call.result", e.Message.Text)
	}
	t.end(s, e.Time, failure)
}

func (s *span) setModel(name string) {
	provider, model, _ := strings.Cut(name, "/")
	if provider == "google" {
		provider = "gcp.gemini" // as the conventions have it
	}
	s.set("gen_ai.provider.name", provider)
	s.set("gen_ai.request.model", model)
}

func messages(role llm.Role, text string) string {
	type object = map[string]any
	data, _ := json.Marshal([]object{{"role": role, "parts": []object{{"type": "text", "content": text}}}}) // only strings
	return string(data)
}
