package event

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cadre/cadre/llm"
)

// A Transcript is one agent's conversation with its model, and the progress of
// its current turn. The zero value is empty.
type Transcript struct {
	Messages []*llm.Message
	// taskIndex is the position in Messages of the message that gave the agent its task.
	taskIndex int
	// LatestFromInbox is the latest message that included messages from the inbox, or the text of a [Spawn.Skill].
	LatestFromInbox *llm.Message
	// Facts has the [FactsAdded.Values] that Messages tell the model, and taskFacts those that the task's message does.
	Facts, taskFacts map[string]string
	PendingSkill     PendingSkill
	PendingIncludes  PendingIncludes

	// ToolSet is the [ModelReplied.ToolSet] that the provider has cached together with Messages.
	ToolSet string
	// Model names the model of the latest request that was billed.
	Model string

	// Reply is the model's latest reply, and Stop is why the model ended it.
	Reply *llm.Message
	Stop  llm.Stop
	// ReplyIsFinal is set if Reply called no tool and nothing has been added since.
	ReplyIsFinal bool
	// AnswerPrefix is the text of the earlier replies that remain part of the answer.
	AnswerPrefix string
	// ReplyTexts has the text of every reply in the current job.
	ReplyTexts []string
	// TimeUp is set once the agent has been told to finish the current job.
	TimeUp bool

	// EarlyCalls lists the calls that have started although their reply is not stored yet.
	EarlyCalls []llm.Call
	// OpenCalls has the id of each call in Reply that has no result. The value
	// is true for a write or command that has started.
	OpenCalls map[string]bool
	// Superseded is set if a new job has come since Reply. Open calls that have not started must then never run.
	Superseded bool

	// ContextTokens is the size of the first MeasuredMessages messages, as the provider last reported it.
	ContextTokens, MeasuredMessages int
}

// Task returns the message that gave the agent its task. Compaction never removes it.
func (t *Transcript) Task() *llm.Message { return t.Messages[t.taskIndex] }

// Inherited returns the messages before the task, which a fork has from its parent.
func (t *Transcript) Inherited() []*llm.Message { return t.Messages[:t.taskIndex] }

// AfterTask returns the messages that follow the task.
func (t *Transcript) AfterTask() []*llm.Message { return t.Messages[t.taskIndex+1:] }

// Answer returns the agent's answer as it stands after its latest reply.
func (t *Transcript) Answer() string { return strings.TrimSpace(t.AnswerPrefix + t.Reply.Text) }

// Apply updates t with the agent's next event.
//
// If t is not empty when [AgentSpawned] is applied, the new agent inherits the
// messages and their size. It shares them without copying them, and never
// modifies them, so t may be a shallow copy of another agent's transcript.
func (t *Transcript) Apply(e Event) {
	switch b := e.Body.(type) {
	case *AgentSpawned:
		*t = Transcript{
			Messages: append(slices.Clip(t.Messages), b.Message), taskIndex: len(t.Messages),
			ContextTokens: t.ContextTokens, MeasuredMessages: t.MeasuredMessages,
		}
		t.PendingSkill = pendingSkillOf(b.Spawn)
	case *AgentResumed:
		if b.NewJob {
			t.ReplyIsFinal, t.AnswerPrefix, t.ReplyTexts, t.Superseded, t.TimeUp = false, "", nil, true, false
			t.PendingSkill = pendingSkillOf(b.Spawn)
		}
	case *InputAdded:
		t.addInput(b)
	case *FactsAdded:
		t.addFacts(b)
	case *Billed:
		if b.Bill != nil {
			t.Model = b.Bill.Model
		}
	case *ModelReplied:
		t.addReply(b)
	case *ToolCalled:
		t.PendingSkill.Started = t.PendingSkill.Call != nil
		if _, open := t.OpenCalls[b.CallID]; open {
			t.OpenCalls[b.CallID] = b.Once
		} else if b.Call != nil {
			t.EarlyCalls = append(t.EarlyCalls, *b.Call)
		}
	case *ToolReturned:
		t.Messages = append(t.Messages, b.Message)
		delete(t.OpenCalls, b.CallID)
	case *Compacted:
		kept := t.Messages[max(len(t.Messages)-b.Kept, t.taskIndex+1):]
		t.Messages, t.taskIndex = append([]*llm.Message{t.Task(), b.Message}, kept...), 0
		t.ContextTokens, t.MeasuredMessages, t.Facts, t.ToolSet = 0, 0, t.taskFacts, ""
	}
	t.PendingIncludes.apply(e)
}

func (t *Transcript) addInput(b *InputAdded) {
	if b.Omit != (llm.Optional{}) {
		t.Messages = llm.Omit(t.Messages, b.Omit)
	}
	t.Messages, t.ReplyIsFinal = append(t.Messages, b.Message), false
	t.AnswerPrefix += b.AnswerPart
	t.TimeUp = t.TimeUp || b.EndStatus == Checkpoint
	if b.IsSkill {
		t.PendingSkill = PendingSkill{}
	}
	if b.InboxCount > 0 || b.IsSkill {
		t.LatestFromInbox = b.Message
	}
}

func (t *Transcript) addReply(b *ModelReplied) {
	m := b.Message
	t.Messages, t.Superseded = append(t.Messages, m), false
	t.Reply, t.Stop, t.ReplyIsFinal, t.EarlyCalls = m, b.Stop, len(m.Calls) == 0, nil
	t.ToolSet = cmp.Or(b.ToolSet, t.ToolSet)
	if m.Text != "" {
		t.ReplyTexts = append(t.ReplyTexts, m.Text)
	}
	for _, c := range m.Calls {
		put(&t.OpenCalls, c.ID, false)
	}
	if b.ContextTokens > 0 {
		t.ContextTokens, t.MeasuredMessages = b.ContextTokens, len(t.Messages)
	}
}
