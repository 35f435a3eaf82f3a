package event

// An Action says what a [Command] asks for.
type Action string

// The actions.
const (
	Stop    Action = "stop"    // End the agent, its descendants and their processes.
	Message Action = "message" // Give the agent Text to read before its next request.
	Reply   Action = "reply"   // Answer the agent's open question with Answer.
)

// A Command is an instruction to a live agent.
type Command struct {
	Action Action `json:"action"`
	Agent  string `json:"agent"`
	Text   string `json:"text,omitempty"`
	// InboxOnly sends a [Message] to the inbox even if the agent has an open
	// question, which the message would otherwise answer.
	InboxOnly bool   `json:"mail,omitempty"`
	Answer    Answer `json:"answer,omitzero"`
	// Includes go with a [Message]. They must come from what the user has typed, so JSON cannot set them.
	Includes []Include `json:"-"`
}

// A QuestionKind says who must answer a question, and how.
type QuestionKind string

// The kinds of question.
const (
	Approval  QuestionKind = "approval"   // The user allows or denies a tool call.
	Consent   QuestionKind = "consent"    // The user agrees to or refuses other work, such as costly research.
	Raise     QuestionKind = "raise"      // The user raises a limit or leaves it.
	ForUser   QuestionKind = "for_person" // The user answers with text.
	ForParent QuestionKind = "for_caller" // The agent's parent answers with text.
)

// A Question blocks the agent that asked it until it is answered.
type Question struct {
	Kind QuestionKind `json:"kind"`
	// Path is the asking agent's [State.Path].
	Path []string `json:"path"`
	// CallID identifies the tool call that waits for the answer.
	CallID string `json:"call_id"`
	Text   string `json:"text"`
	// Detail is the diff or the command that needs approval.
	Detail string `json:"detail,omitempty"`
	// Options lists suggested answers.
	Options []string `json:"options,omitempty"`
	// Rules lists the allow rules that an answer with Always would add.
	Rules []string `json:"rules,omitempty"`
}

// An Answer is the reply to a [Question].
type Answer struct {
	// Question is the Seq of the event that asked the question.
	Question int64 `json:"question"`
	Yes      bool  `json:"yes,omitempty"`
	// Always, together with Yes, adds the question's rules for the rest of the session.
	Always bool `json:"always,omitempty"`
	// Text is the answer to a question that takes text, or the reason for a no.
	Text string `json:"text,omitempty"`
}
