package event

import "encoding/json"

// SessionOpened records the settings of a process that is about to run agents
// in the session. It is the first event, and occurs again after each resume.
type SessionOpened struct {
	Session *Session `json:"session"`
}

// SessionClosed records that a process has closed the session.
type SessionClosed struct {
	Summary *Summary `json:"summary"`
}

// SystemPrompt stores a system prompt once for all the agents that use it. They
// refer to it by the event's Seq. The event names an agent only if the prompt
// is a root agent's.
type SystemPrompt struct {
	Text string `json:"text,omitempty"`
}

// UndoPoint records that the first file change since the user's latest message
// is about to happen. Undo reverts the files to this point.
type UndoPoint struct{}

// Notice tells the user something, such as that a request is being retried.
type Notice struct {
	Text string `json:"text,omitempty"`
	// Denial is set if the notice is about an action that was not allowed.
	Denial *Denial `json:"denial,omitempty"`
}

// A Session says where a session runs and with which settings.
type Session struct {
	ID       string          `json:"id"`
	Dir      string          `json:"dir"`
	Title    string          `json:"title"`
	Settings json.RawMessage `json:"settings"`
	// DirID identifies the directory even after it has been renamed. It is empty if the system cannot tell.
	DirID string `json:"dir_id,omitempty"`
	// ForkedFrom lists the sessions that the lead's conversation was copied from, oldest first.
	ForkedFrom []ForkSource `json:"forked_from,omitempty"`
}

// A Summary is the state of a session in brief.
type Summary struct {
	// Status is the status of the latest job's root agent.
	Status Status `json:"status"`
	Agents int    `json:"agents"`
	// Cost is in dollars, and is nil if it is unknown.
	Cost *float64 `json:"cost_usd"`
	// KnownCost is the part of the cost that is known. It is set only if Cost is nil.
	KnownCost float64 `json:"known_cost_usd,omitempty"`
	// Unmerged counts the agents whose branch has work that has not been merged.
	Unmerged int `json:"unmerged,omitempty"`
	// VerifyFailed is true if the work of the latest job's root agent fails the verify command.
	VerifyFailed bool `json:"verify_failed,omitempty"`
}
