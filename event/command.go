package event

// Action says what a [Command] asks for.
type Action string

// The actions.
const (
	Stop    Action = "stop"    // end the agent, all under it, and their processes
	Message Action = "message" // give it Text to read before its next request
	Reply   Action = "reply"   // settle its open question with Answer
)

// A Command is a person's word to a live agent.
type Command struct {
	Action Action `json:"action"`
	Agent  string `json:"agent"`
	Text   string `json:"text,omitempty"`
	Mail   bool   `json:"mail,omitempty"` // with Message: even if the agent has a question open, this is no answer
	Answer Answer `json:"answer,omitzero"`
}

// QuestionKind says who must answer a question, and how.
type QuestionKind string

// The kinds of question.
const (
	Approval  QuestionKind = "approval"   // the person allows an effect, or not
	Consent   QuestionKind = "consent"    // the person agrees to costly research, or not
	Raise     QuestionKind = "raise"      // the person raises a limit, or not
	ForPerson QuestionKind = "for_person" // the person answers in words
	ForCaller QuestionKind = "for_caller" // the agent's caller answers in words
)

// A Question holds up the agent that asked it.
type Question struct {
	Kind    QuestionKind `json:"kind"`
	Path    []string     `json:"path"` // from the top of the tree to the asker
	CallID  string       `json:"call_id"`
	Text    string       `json:"text"`
	Detail  string       `json:"detail,omitempty"` // the diff or the command
	Options []string     `json:"options,omitempty"`
	Rules   []string     `json:"rules,omitempty"` // that an approval for the session would add
}

// An Answer settles a question.
type Answer struct {
	Question int64  `json:"question"` // the Seq of the event that asked it
	Yes      bool   `json:"yes,omitempty"`
	Always   bool   `json:"always,omitempty"` // with Yes: add the question's rules for the whole session
	Text     string `json:"text,omitempty"`   // the words, or the reason for a no
}
