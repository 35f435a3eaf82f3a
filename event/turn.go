package event

import (
	"time"

	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// InputAdded adds a message in the user role to an agent's transcript. The
// message contains an instruction from the runtime, or reports from children
// followed by messages from the inbox.
type InputAdded struct {
	// AnswerPart is the text of the previous reply, if that text must remain part of the agent's answer.
	AnswerPart string `json:"text,omitempty"`
	// EndStatus is [Checkpoint] if the message tells the agent that its time is up.
	EndStatus Status       `json:"status,omitempty"`
	Message   *llm.Message `json:"message,omitempty"`
	// InboxCount is how many messages were taken from the front of the inbox.
	InboxCount int `json:"mail,omitempty"`
	// InboxOffset is the byte offset in Message.Text at which those messages start.
	InboxOffset int `json:"mail_offset,omitempty"`
	// Reports maps each child that Message reports on to the child's [Agent.ReportSeq] at the time.
	Reports map[string]int64 `json:"reports,omitempty"`
	// IsSkill is set if the message has the text of the job's [Spawn.Skill].
	IsSkill bool `json:"skill,omitempty"`
	// Includes has those of the messages from the inbox.
	Includes []Include `json:"includes,omitempty"`
	// Included is set if the message has the result of an [Include].
	Included *Included `json:"included,omitempty"`
	// Omit is the content that is left out of earlier messages from now on, because a server refused it.
	Omit llm.Optional `json:"omit,omitzero"`
}

// RuntimeText returns the part of the message that did not come from the inbox.
func (in *InputAdded) RuntimeText() string {
	if in.InboxCount == 0 {
		return in.Message.Text
	}
	return in.Message.Text[:min(in.InboxOffset, len(in.Message.Text))]
}

// BudgetReserved records the most that the next request may cost, if the agent has a budget. An
// external agent may have several requests in flight.
type BudgetReserved struct {
	Amount Amount `json:"held,omitzero"`
	// Unmetered is set in place of Amount if an external agent begins a turn whose requests do not
	// go through cadre. The agent's cost is unknown until its next bill.
	Unmetered bool `json:"unmetered,omitempty"`
}

// Billed records the end of one attempt at a model request, and releases the attempt's reservation.
type Billed struct {
	// Error says why the attempt failed, if it did.
	Error string `json:"error,omitempty"`
	// Bill is nil if the attempt cost nothing.
	Bill *Bill `json:"bill,omitempty"`
	// Unreported is the part of the reservation that still counts as spent,
	// because the provider may have used more than it reported.
	Unreported Amount `json:"held,omitzero"`
	// Released is the attempt's reservation. If it is zero, all of the agent's reservations are released.
	Released Amount `json:"released,omitzero"`
	// Took is how long a failed attempt lasted.
	Took time.Duration `json:"took_ns,omitempty"`
}

// Delta is a piece of a reply that is still streaming. It is never stored.
type Delta struct {
	Text      string `json:"text,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
}

// ModelReplied adds a complete reply of the model to an agent's transcript.
type ModelReplied struct {
	Message *llm.Message `json:"message,omitempty"`
	Stop    llm.Stop     `json:"stop,omitempty"`
	// ContextTokens is the size of the context, this reply included, or 0 if the provider did not report it.
	ContextTokens int `json:"context_tokens,omitempty"`
	// ToolSet identifies the tool definitions that the request had. It is set only on an agent's
	// first reply, and when they have changed.
	ToolSet string `json:"tool_set,omitempty"`
	// Tools has the definitions of ToolSet, if no earlier event has them.
	Tools []llm.Tool `json:"tools,omitempty"`
}

// Compacted replaces the older messages of an agent's transcript with a summary.
type Compacted struct {
	// Message contains the summary.
	Message *llm.Message `json:"message,omitempty"`
	// Kept is how many of the most recent messages remain after the summary.
	Kept int `json:"kept,omitempty"`
}

// ToolCalled records that a tool call has been allowed and is about to run.
type ToolCalled struct {
	// Summary describes the call to the user, for example by its path or command.
	Summary string `json:"text,omitempty"`
	CallID  string `json:"call_id"`
	Tool    string `json:"tool"`
	// Call is set if the call starts while its reply is still streaming, and so is not in the transcript yet.
	Call *llm.Call `json:"call,omitempty"`
	// Once is set for a write or a command, which a resume must not run again.
	Once bool `json:"once,omitempty"`
	// Untracked is set if the call may change files that its result will not list.
	Untracked bool `json:"untracked,omitempty"`
}

// ToolReturned adds the result of a tool call to an agent's transcript. A call
// that was denied or malformed has a result but no [ToolCalled] event.
type ToolReturned struct {
	Message *llm.Message `json:"message,omitempty"`
	// Reports has the same meaning as [InputAdded.Reports].
	Reports map[string]int64 `json:"reports,omitempty"`
	CallID  string           `json:"call_id"`
	Tool    string           `json:"tool"`
	// Changed lists the files that changed during the call.
	Changed []string `json:"changed,omitempty"`
	// ChangedConcurrently lists the files in Changed that another agent's command may have changed instead.
	ChangedConcurrently []string `json:"shared,omitempty"`
	// Tracked is set if the call was [ToolCalled.Untracked], but Changed turned out to be complete.
	Tracked bool `json:"tracked,omitempty"`
	// ChangedUnowned lists the files outside [Spawn.Owns] that changed during the call's command.
	ChangedUnowned []string `json:"strayed,omitempty"`
	// Command is set if the call ran a shell command that failed or that ran tests.
	Command *tool.CommandStatus `json:"command,omitempty"`
	// Denial is set if the call was not allowed to run.
	Denial *Denial `json:"denial,omitempty"`
}

// ProcessesEnded records the files that changed while the processes that an agent's
// commands had left behind were running. The lists are like those of [ToolReturned].
type ProcessesEnded struct {
	Changed             []string `json:"changed,omitempty"`
	ChangedConcurrently []string `json:"shared,omitempty"`
	ChangedUnowned      []string `json:"strayed,omitempty"`
	// TrackedCalls counts the [ToolCalled.Untracked] calls whose changes are now all known.
	TrackedCalls int `json:"tracked_calls,omitempty"`
}

// A Denial is a tool call that was not allowed to run.
type Denial struct {
	Agent  string `json:"agent"`
	Tool   string `json:"tool"`
	Target string `json:"target,omitempty"`
	Reason string `json:"reason"`
	// Unanswered is set if the call needed an approval and nobody was there to give one.
	Unanswered bool `json:"unanswered,omitempty"`
}

func (d *Denial) Error() string { return "denied: " + d.Reason }
