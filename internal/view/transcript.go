package view

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
)

// A Kind says what an [Entry] is.
type Kind string

// The kinds of entry.
const (
	KindUser     Kind = "user"     // The agent's task, or a message from the user or another agent.
	KindReply    Kind = "reply"    // The model's text, reasoning and tool calls.
	KindNote     Kind = "note"     // Something that the runtime told the agent.
	KindSummary  Kind = "summary"  // The text that replaced earlier entries in the model's context.
	KindEnd      Kind = "end"      // The reason why the agent ended without completing.
	KindNotice   Kind = "notice"   // Something that the runtime told the user.
	KindCheck    Kind = "check"    // A run of the verify command.
	KindEvidence Kind = "evidence" // What the agent left on its branch.
	KindJob      Kind = "job"      // A job without a lead, whose root is Agent.
)

// An Entry is one item of a transcript.
type Entry struct {
	Index     int             `json:"index"`
	Time      time.Time       `json:"time"`
	Kind      Kind            `json:"kind" enum:"user,reply,note,summary,end,notice,check,evidence,job"`
	Text      string          `json:"text"`
	Title     string          `json:"title,omitempty" doc:"The line to show in place of a note or summary while it is collapsed."`
	From      string          `json:"from,omitempty" doc:"For the kind user: the agent that wrote the text, unless the user did."`
	Agent     string          `json:"agent,omitempty" doc:"The agent that an end, evidence or job entry is about, or whose job a reply is the answer of."`
	Reasoning string          `json:"reasoning,omitempty"`
	Status    event.Status    `json:"status,omitempty"`
	Check     *event.Check    `json:"check,omitempty"`
	Evidence  *event.Evidence `json:"evidence,omitempty"`
	Unread    bool            `json:"unread,omitempty" doc:"The agent has not read the message yet. Such entries are last, and move down as others are added."`
	Withdrawn bool            `json:"withdrawn,omitempty" doc:"The note is about a message that the user took back."`
	Continued bool            `json:"continued,omitempty" doc:"After this end, the agent went on with the same job."`

	Calls []*Call `json:"-"`
	// Seq is the Seq of the event that added the entry, and ChangedSeq that of the latest event that changed it.
	Seq, ChangedSeq int64 `json:"-"`
}

// A Transcript is one agent's events in the form that the user reads.
type Transcript struct {
	Agent string
	// Entries is only ever appended to, although an entry may change after it was added.
	Entries []*Entry
	// Unread has the messages in the agent's inbox. Their indexes follow those of Entries.
	Unread []*Entry
	// StreamingCalls has the calls that started before their reply was complete.
	StreamingCalls []*Call
	// ReplySeq is the Seq of the latest event that ended a [Draft].
	ReplySeq int64

	inbox     []*event.MessageQueued // the messages behind Unread
	openCalls map[string]*Call       // the calls without a result, by id
	asking    *Call                  // the call that waits for an answer in text
	noticed   map[string]bool        // the texts of the notices so far
}

// Len returns the number of entries, the unread ones included.
func (t *Transcript) Len() int { return len(t.Entries) + len(t.Unread) }

// At returns the entry whose Index is i.
func (t *Transcript) At(i int) *Entry {
	if i < len(t.Entries) {
		return t.Entries[i]
	}
	return t.Unread[i-len(t.Entries)]
}

// Apply updates t with the agent's next stored event.
func (t *Transcript) Apply(e event.Event) {
	switch b := e.Body.(type) {
	case *event.AgentSpawned:
		if b.Message != nil { // a flow has none, and a child's may not have been saved
			t.add(e, &Entry{Kind: KindUser, Text: cmp.Or(b.Task, b.Message.Text), From: b.Spawn.Parent})
		}
	case *event.AgentResumed:
		if last := t.last(); last != nil && last.Kind == KindEnd && !b.NewJob {
			last.Continued, last.ChangedSeq = true, e.Seq
		}
		t.touchOpenCalls(e)
	case *event.MessageQueued:
		t.queueMessage(e, b)
	case *event.MessageWithdrawn:
		t.withdrawMessage(e, b)
	case *event.InputAdded:
		t.readInput(e, b)
	case *event.ModelReplied:
		t.addReply(e, b.Message)
	case *event.ToolCalled, *event.ToolReturned, *event.QuestionAsked, *event.QuestionAnswered:
		t.updateCall(e)
	case *event.Compacted:
		t.add(e, &Entry{Kind: KindSummary, Title: "Compacted the context", Text: textOf(b.Message)})
	case *event.Notice:
		if !t.noticed[b.Text] { // each job repeats the warnings about the settings
			put(&t.noticed, b.Text, true)
			t.add(e, &Entry{Kind: KindNotice, Text: b.Text})
		}
	case *event.Verified:
		t.add(e, &Entry{Kind: KindCheck, Check: b.Check})
	case *event.AgentEnded:
		t.ReplySeq = e.Seq
		t.touchOpenCalls(e)
		t.addEnd(e, b)
	}
}

func textOf(m *llm.Message) string {
	if m == nil {
		return ""
	}
	return m.Text
}

func (t *Transcript) last() *Entry {
	if len(t.Entries) == 0 {
		return nil
	}
	return t.Entries[len(t.Entries)-1]
}

func (t *Transcript) add(e event.Event, entry *Entry) {
	entry.Index, entry.Time, entry.Seq, entry.ChangedSeq = len(t.Entries), e.Time, e.Seq, e.Seq
	t.Entries = append(t.Entries, entry)
	for i, unread := range t.Unread {
		unread.Index, unread.ChangedSeq = len(t.Entries)+i, e.Seq
	}
}

func runtimeNote(text string) *Entry {
	return &Entry{Kind: KindNote, Text: text, Title: title(strings.TrimPrefix(text, event.RuntimeMark+" "))}
}

// title returns as much of the start of text as a line can show.
func title(text string) string {
	const longest = 500 // bytes
	return strings.ToValidUTF8(text[:min(len(text), longest)], "")
}

// queueMessage shows a message as soon as it is sent, which may be long before the agent reads it.
func (t *Transcript) queueMessage(e event.Event, m *event.MessageQueued) {
	entry := &Entry{Kind: KindUser, Text: m.Text, From: m.From}
	if m.Sender == event.FromRuntime {
		entry = runtimeNote(m.Text)
	}
	entry.Index, entry.Time, entry.ChangedSeq, entry.Unread = t.Len(), e.Time, e.Seq, true
	t.Unread, t.inbox = append(t.Unread, entry), append(t.inbox, m)
}

// withdrawMessage replaces a message with a note, so that the transcript never gets shorter.
func (t *Transcript) withdrawMessage(e event.Event, w *event.MessageWithdrawn) {
	if i := slices.IndexFunc(t.inbox, w.Matches); i >= 0 {
		t.Unread, t.inbox = slices.Delete(t.Unread, i, i+1), slices.Delete(t.inbox, i, i+1)
	}
	note := runtimeNote("Withdrawn unread: " + w.Text)
	note.Withdrawn = true
	t.add(e, note)
}

func (t *Transcript) readInput(e event.Event, in *event.InputAdded) {
	if in.Included != nil {
		t.addIncluded(e, in)
		return
	}
	if in.Message != nil && strings.TrimSpace(in.RuntimeText()) != "" {
		note := runtimeNote(strings.TrimSpace(in.RuntimeText()))
		if len(in.Reports) > 0 {
			note.Title = title("Read the report of " + strings.Join(slices.Sorted(maps.Keys(in.Reports)), ", "))
		}
		t.add(e, note)
	}
	n := min(in.InboxCount, len(t.Unread))
	for _, entry := range t.Unread[:n] { // these already have the indexes that follow Entries
		entry.Unread, entry.Time, entry.Seq, entry.ChangedSeq = false, e.Time, e.Seq, e.Seq
		t.Entries = append(t.Entries, entry)
	}
	t.Unread, t.inbox = t.Unread[n:], t.inbox[n:]
}

func (t *Transcript) addReply(e event.Event, m *llm.Message) {
	if t.ReplySeq = e.Seq; m == nil {
		return
	}
	entry := &Entry{Kind: KindReply, Text: m.Text, Reasoning: m.Reasoning}
	for _, request := range m.Calls {
		call := t.openCalls[request.ID]
		if call == nil || call.entry != nil { // it did not start early; a model may reuse an id
			call = NewCall(request)
			put(&t.openCalls, call.ID, call)
		}
		call.entry, entry.Calls = entry, append(entry.Calls, call)
	}
	t.StreamingCalls = nil
	t.add(e, entry)
}

func (t *Transcript) updateCall(e event.Event) {
	switch b := e.Body.(type) {
	case *event.ToolCalled:
		if b.Call != nil && t.openCalls[b.CallID] == nil { // an early call's event may still come after its reply's
			call := NewCall(*b.Call)
			put(&t.openCalls, call.ID, call)
			t.StreamingCalls = append(t.StreamingCalls, call)
		}
		if call := t.touchCall(b.CallID, e); call != nil {
			call.Summary, call.Status, call.seq = b.Summary, Running, cmp.Or(call.seq, e.Seq)
		}
	case *event.QuestionAsked:
		t.asking = t.touchCall(b.Question.CallID, e)
		if b.Question.Kind != event.ForUser && b.Question.Kind != event.ForParent {
			t.asking = nil
		} else if t.asking != nil {
			t.asking.Layout = ShowQuestion
		}
	case *event.QuestionAnswered:
		if t.touchOpenCalls(e); t.asking != nil {
			t.asking.Answer = b.Answer.Text
		}
	case *event.ToolReturned:
		if call := t.touchCall(b.CallID, e); call != nil {
			call.Result, call.Status = textOf(b.Message), ResultStatus(b)
			delete(t.openCalls, b.CallID)
		}
	}
}

// touchCall returns the open call with the given id, or nil, and marks its reply as changed by e.
func (t *Transcript) touchCall(id string, e event.Event) *Call {
	call := t.openCalls[id]
	if call != nil && call.entry != nil {
		call.entry.ChangedSeq = e.Seq
	}
	return call
}

// touchOpenCalls is for events that change what [Call.StatusIn] returns.
func (t *Transcript) touchOpenCalls(e event.Event) {
	for id := range t.openCalls {
		t.touchCall(id, e)
	}
}

func (t *Transcript) addEnd(e event.Event, end *event.AgentEnded) {
	if end.Status != event.Completed {
		t.add(e, &Entry{Kind: KindEnd, Agent: e.Agent, Status: end.Status, Text: end.Error})
	}
	for _, note := range end.Notes {
		t.add(e, &Entry{Kind: KindNotice, Text: note})
	}
	if end.Evidence != nil {
		t.add(e, &Entry{Kind: KindEvidence, Agent: e.Agent, Evidence: end.Evidence})
	}
}
