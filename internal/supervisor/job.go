package supervisor

import (
	"encoding/json"

	"github.com/cadre/cadre/event"
)

// A Factory decides what does each agent's work. Its methods are called with the supervisor locked.
type Factory interface {
	// Traits returns the traits of the agent that spawn describes.
	Traits(spawn *event.Spawn) Traits
	// NewJob returns the job for an agent that is being started or resumed.
	NewJob(a *Agent, state *event.State) Job
}

// Traits are all that the supervisor knows about the differences between kinds of agent.
type Traits struct {
	// Noun names the kind of agent in error messages.
	Noun string
	// Size is how many agents this one counts as when the spawn limits are checked.
	Size int
	// TakesSlot is set if the agent must hold a slot while it runs.
	TakesSlot bool
	// ReadsMessages is set if the agent reads messages, answers its children's
	// questions, and can be given a follow-up after it has ended.
	ReadsMessages bool
	// Transparent is set if the agent only starts children on behalf of whoever
	// started it. It then does not count towards the depth of its children.
	Transparent bool
	// CrashError, if it is not nil, is called for an agent that was running when the process
	// crashed. An error fails the agent. Otherwise a resume lets the agent continue.
	CrashError func(*event.Agent) error
	// Note, if it is not empty, is added to the notes of each of the agent's endings.
	Note string
}

// A Job is one run of an agent, from its start or resume to its end. The
// supervisor calls the methods in the order in which they are listed.
type Job interface {
	// Init is called with the supervisor locked, before the agent joins any
	// queue. If it returns an error, the agent fails without a call to Run.
	Init() error
	// Run does the agent's work. It is called once the agent holds its slots.
	// Even with an error, the outcome's text is what the agent has said so far.
	Run() (Outcome, error)
	// StopProcesses ends the processes that the agent has left running. It is
	// called before the supervisor waits for the agent's children, which those
	// processes may have started.
	StopProcesses()
	// Finish is called once all children have ended. It adds evidence and notes
	// to end, and may turn a success into a failure. It is skipped for a compaction.
	Finish(end *event.AgentEnded)
	// Close releases whatever the job still holds. The agent's context has ended by then.
	Close()
}

// An Outcome is the result of an agent's work.
type Outcome struct {
	// Text is the agent's answer.
	Text string
	// Plan becomes [event.AgentEnded.Plan].
	Plan string
	// Data is the answer as JSON, if the agent has a schema.
	Data json.RawMessage
	// Choice is the result of a best of N.
	Choice *event.Choice
}
