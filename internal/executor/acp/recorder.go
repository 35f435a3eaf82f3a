package acp

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/llm"
)

const (
	// maxResult is how many bytes of a call's output are stored.
	maxResult = 32 << 10
	// maxReply is the size in bytes of the longest reply that a program may send.
	maxReply = 16 << 20
)

var errReplyTooLong = fmt.Errorf("it sent a reply of more than %d MB", maxReply>>20)

// A recorder turns a program's updates into the events of a transcript. The program's text and the
// calls that follow it make one reply, which is recorded when the first of those calls ends.
type recorder struct {
	agent  *executor.Agent
	cancel context.CancelCauseFunc
	// heard is when the program last showed that it is alive.
	heard atomic.Pointer[time.Time]

	mu sync.Mutex
	// active is set during a turn. At other times updates are dropped, such as the history that a loaded session repeats.
	active bool
	// calls has the calls of the turn, by the program's ID.
	calls map[sdk.ToolCallId]*recordedCall
	// running counts the calls that have been shown and have not ended.
	running int

	// These fields are the reply that has not been recorded yet.
	text, reasoning strings.Builder
	requests        []llm.Call
	messageID       sdk.MessageId

	// broken is set while the program says that its session is in a state of error.
	broken                bool
	contextTokens, window int
	cost                  float64
}

// A recordedCall is a call with the state of its record.
type recordedCall struct {
	call
	// shown is the call as it was recorded. Its ID is empty until then.
	shown llm.Call
	// done is set once the result has been recorded.
	done bool
}

// A turnSummary is the state of a conversation at the end of a turn.
type turnSummary struct {
	// messages is the length of the transcript.
	messages int
	// window and cost are as the program last reported them, or 0. The cost is the whole session's, in dollars.
	window int
	cost   float64
}

func newRecorder(a *executor.Agent, cancel context.CancelCauseFunc) *recorder {
	return &recorder{agent: a, cancel: cancel}
}

func (r *recorder) touch() { r.heard.Store(new(time.Now())) }

// silence returns how long the program has been silent in its turn, and whether one of its calls is running.
func (r *recorder) silence() (d time.Duration, inCall bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.active {
		return 0, false
	}
	return time.Since(*r.heard.Load()), r.running > 0
}

func (r *recorder) redact(text string) string { return r.agent.Runtime.Sites.Redact(text) }

func (r *recorder) beginTurn() {
	r.touch()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.active, r.broken, r.calls, r.running = true, false, map[sdk.ToolCallId]*recordedCall{}, 0
}

// endTurn records the rest of a turn that ended with err. It returns the turn's summary, and the
// turn's error. A note follows the last text of a turn that failed, so that a resume does not take
// that text for the answer.
func (r *recorder) endTurn(err error) (turnSummary, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.active = false
	final := r.takeText()
	for _, c := range r.calls {
		if c.shown.ID != "" && !c.done {
			r.finish(c, "outcome unknown: the agent's turn ended during this call", true, nil)
		}
	}
	switch {
	case err == nil && r.broken: // Codex presents a provider's error as its answer.
		err = fmt.Errorf("%s reported an error: %.1200s", r.agent.Model, strings.TrimSpace(final.Text))
	case err == nil:
		r.agent.Record(&event.ModelReplied{Message: final, Stop: llm.StopEnd, ContextTokens: r.contextTokens})
	case final.Text != "":
		r.agent.Record(&event.ModelReplied{Message: final, Stop: llm.StopError})
		r.agent.Record(&event.InputAdded{Message: &llm.Message{Role: llm.User, Text: strings.TrimSpace(interruptedText)}})
	}
	return turnSummary{len(r.agent.Transcript.Messages), r.window, r.cost}, err
}

// bareReply returns the text of the turn if the program has sent no call and no reasoning, and otherwise "".
func (r *recorder) bareReply() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.calls) > 0 || r.reasoning.Len() > 0 {
		return ""
	}
	return r.redact(r.text.String())
}

// Update implements [client.Handler].
func (r *recorder) Update(u sdk.SessionUpdate) {
	r.touch()
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case u.Notice != nil:
		r.agent.Notice("%.600s", r.redact(u.Notice.Title))
	case !r.active:
	case u.AgentMessageChunk != nil && u.AgentMessageChunk.Content.Text != nil:
		r.addText(u.AgentMessageChunk.Content.Text.Text, u.AgentMessageChunk.MessageId)
	case u.AgentThoughtChunk != nil && u.AgentThoughtChunk.Content.Text != nil && r.reasoning.Len() < maxReply:
		r.reasoning.WriteString(u.AgentThoughtChunk.Content.Text.Text)
		r.agent.Stream("", u.AgentThoughtChunk.Content.Text.Text)
	case u.ToolCall != nil:
		t := u.ToolCall
		c := &recordedCall{call: call{
			id: t.ToolCallId, title: t.Title, kind: t.Kind, status: t.Status, input: t.RawInput, output: t.RawOutput, content: t.Content, locations: t.Locations,
		}}
		patch(&c.name, sdk.PatchFromPtr(t.Name))
		if old := r.calls[c.id]; old != nil && !old.done { // The program has asked about the call first.
			c.shown = old.shown
		}
		r.calls[c.id] = c
		r.advance(c)
	case u.ToolCallUpdate != nil:
		t := u.ToolCallUpdate
		r.advance(r.update(sdk.ToolCallUpdate{
			ToolCallId: t.ToolCallId, Meta: t.Meta, Name: t.Name, Title: t.Title, Kind: t.Kind, Status: t.Status,
			RawInput: t.RawInput, RawOutput: t.RawOutput, Content: t.Content, Locations: t.Locations,
		}))
	case u.SessionInfoUpdate != nil:
		meta, _ := u.SessionInfoUpdate.Meta.Value()
		if status := gjson.GetBytes(meta["codex"], "threadStatus.type").Str; status == "systemError" || status == "active" {
			r.broken = status == "systemError"
		}
	case u.Plan != nil:
		r.recordPlan(u.Plan.Entries)
	case u.UsageUpdate != nil:
		r.contextTokens, r.window = int(u.UsageUpdate.Used), int(u.UsageUpdate.Size)
		if cost := u.UsageUpdate.Cost; cost != nil && cost.Currency == "USD" {
			r.cost = cost.Amount
		}
	}
}

// asked shows a call that the program has asked about, and returns it under the ID that it has in
// the transcript. It reports whether a turn is in progress.
func (r *recorder) asked(u sdk.ToolCallUpdate) (_ call, active bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.active {
		return call{}, false
	}
	c := r.update(u)
	if !c.isCadres() {
		r.show(c)
	}
	described := c.call
	described.id = sdk.ToolCallId(c.shown.ID)
	return described, true
}

// refuse records the reason why the call with the given ID in the transcript may not run. denial may be nil.
func (r *recorder) refuse(id sdk.ToolCallId, reason string, denial *event.Denial) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.calls {
		if c.shown.ID == string(id) && !c.done {
			r.finish(c, reason, true, denial)
		}
	}
}

// The remaining methods must be called with r.mu held.

func (r *recorder) addText(text string, id *sdk.MessageId) {
	if id != nil && *id != r.messageID {
		if r.messageID = *id; r.text.Len() > 0 {
			text = "\n\n" + text
		}
	}
	if r.text.WriteString(text); r.text.Len() > maxReply {
		r.text.Reset()
		r.cancel(errReplyTooLong)
	}
	r.agent.Stream(text, "")
}

// takeText returns a reply with the text and reasoning that have not been recorded.
func (r *recorder) takeText() *llm.Message {
	m := &llm.Message{Role: llm.Assistant, Text: r.redact(r.text.String()), Reasoning: r.redact(r.reasoning.String())}
	r.text.Reset()
	r.reasoning.Reset()
	return m
}

func (r *recorder) update(u sdk.ToolCallUpdate) *recordedCall {
	c := r.calls[u.ToolCallId]
	if c == nil {
		c = &recordedCall{call: call{id: u.ToolCallId}}
		r.calls[u.ToolCallId] = c
	}
	c.apply(u)
	return c
}

// advance records whatever has become known about c.
func (r *recorder) advance(c *recordedCall) {
	if c.done || c.isCadres() && c.shown.ID == "" || !c.described() {
		return
	}
	if r.show(c); c.ended() {
		r.finish(c, c.result(), c.status == sdk.ToolCallStatusFailed, nil)
	}
}

// show records the start of c, unless that has been done. The call gets a new ID, because programs reuse theirs.
func (r *recorder) show(c *recordedCall) {
	if c.shown.ID != "" {
		return
	}
	c.shown = c.request(r.redact)
	c.shown.ID = newCallID()
	r.requests, r.running = append(r.requests, c.shown), r.running+1
	r.agent.Record(&event.ToolCalled{CallID: c.shown.ID, Tool: c.shown.Name, Summary: r.redact(c.summary()), Call: new(c.shown), Once: true})
}

func newCallID() string { return "call_" + rand.Text() }

func (r *recorder) finish(c *recordedCall, text string, failed bool, denial *event.Denial) {
	r.recordReply()
	r.agent.Record(&event.ToolReturned{
		CallID: c.shown.ID, Tool: c.shown.Name, Message: c.shown.Answer(files.Clip(r.redact(text), maxResult), failed), Denial: denial,
	})
	c.call, c.done, r.running = call{id: c.id}, true, r.running-1
	if err := r.agent.CheckTurns(); err != nil && r.running == 0 && r.active {
		r.cancel(err)
	}
}

// recordReply records the reply whose calls have been shown, together with further calls.
func (r *recorder) recordReply(more ...llm.Call) {
	if r.requests = append(r.requests, more...); len(r.requests) > 0 {
		m := r.takeText()
		m.Calls, r.requests = r.requests, nil
		r.agent.Record(&event.ModelReplied{Message: m, Stop: llm.StopCalls, ContextTokens: r.contextTokens})
	}
}

func (r *recorder) recordPlan(entries []sdk.PlanEntry) {
	todos := make([]event.Todo, len(entries))
	for i, entry := range entries {
		todos[i] = event.Todo{Text: r.redact(entry.Content), Status: event.TodoPending}
		if status := event.TodoStatus(entry.Status); status == event.TodoInProgress || status == event.TodoCompleted {
			todos[i].Status = status
		}
	}
	r.agent.Record(&event.TodosUpdated{Todos: todos})
}
