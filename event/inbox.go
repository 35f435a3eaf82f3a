package event

// RuntimeMark starts each line that the runtime writes to a model. It is for
// the model's benefit: code learns who sent a message from [MessageQueued.Sender].
const RuntimeMark = "[cadre]"

// A Sender says who wrote a message to an agent.
type Sender string

// The senders.
const (
	FromUser    Sender = "user"
	FromAgent   Sender = "agent"
	FromRuntime Sender = "runtime"
)

// MessageQueued puts a message in an agent's inbox. The agent reads the message
// before its next request to the model, which an [InputAdded] event records.
type MessageQueued struct {
	// Text is the message as its sender wrote it.
	Text   string `json:"text,omitempty"`
	Sender Sender `json:"sender"`
	// From is the name of the sending agent. For the runtime it is "cadre" or "hook", and for the user it is empty.
	From string `json:"from,omitempty"`
	// NewJob is set if the message is the prompt with which an ended agent was resumed.
	NewJob bool `json:"new_job,omitempty"`
	// Includes is set only for a message of the user.
	Includes []Include `json:"includes,omitempty"`
}

// RuntimeMessage returns a message from the runtime to a model.
func RuntimeMessage(text string) *MessageQueued {
	return &MessageQueued{Text: RuntimeMark + " " + text, Sender: FromRuntime, From: "cadre"}
}

// Withdrawable reports whether the user may take m back while it is unread.
func (m *MessageQueued) Withdrawable() bool { return m.Sender == FromUser && !m.NewJob }

// MessageWithdrawn removes one of the user's unread messages from an agent's inbox.
type MessageWithdrawn struct {
	Text string `json:"text,omitempty"`
}

// Matches reports whether w withdraws m. Of several matching messages, w withdraws the oldest.
func (w *MessageWithdrawn) Matches(m *MessageQueued) bool {
	return m.Withdrawable() && m.Text == w.Text
}

// MessageSent records that one of an agent's tool calls has delivered a message to
// another agent. It is stored together with the delivery, so that a resume does not deliver the message again.
type MessageSent struct {
	CallID string `json:"call_id"`
}

// QuestionAsked records that an agent waits for an answer from the user or from its parent.
type QuestionAsked struct {
	Question *Question `json:"question"`
}

// QuestionAnswered records the answer to an agent's open question.
type QuestionAnswered struct {
	Answer *Answer `json:"answer"`
}
