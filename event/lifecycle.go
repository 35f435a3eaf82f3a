package event

import (
	"encoding/json"

	"github.com/cadre/cadre/llm"
)

// AgentSpawned records that an agent has been created and queued to run.
type AgentSpawned struct {
	// Task is the job in the words of the user, agent or flow that gave it.
	Task string `json:"text,omitempty"`
	// Spawn describes the agent.
	Spawn *Spawn `json:"spawn"`
	// Origin is nil for a root agent.
	Origin *Origin `json:"origin,omitempty"`
	// Message is what the model reads: the task, with the attached files and
	// the runtime's description of where the agent works.
	Message *llm.Message `json:"message,omitempty"`
	// Includes is set only for a task that the user has typed.
	Includes []Include `json:"includes,omitempty"`
}

// AgentResumed records that an existing agent has been told to work again.
type AgentResumed struct {
	// Spawn is set if the user has changed the agent's model or other settings.
	Spawn *Spawn `json:"spawn,omitempty"`
	// Origin is set if a tool call of the agent's parent resumed it.
	Origin *Origin `json:"origin,omitempty"`
	// NewJob is set if the agent gets a new job. Otherwise it continues its last one.
	NewJob bool `json:"fresh,omitempty"`
	// Apart is set if the user has resumed a child, whose parent does not run.
	Apart bool `json:"apart,omitempty"`
}

// StatusChanged records that a live agent is now queued, running or waiting.
type StatusChanged struct {
	Status Status `json:"status"`
}

// DelayChanged records that a running agent is now held up by something other than its model
// and its tool calls or, if Delay is empty, that it no longer is.
type DelayChanged struct {
	Delay Delay `json:"delay,omitempty"`
}

// A Delay is what holds up a running agent.
type Delay string

// The delays.
const (
	DelayCheck Delay = "check" // The verify command or the worktree's setup command is running.
	DelayRetry Delay = "retry" // The agent pauses before it sends a failed request again.
	DelayQueue Delay = "queue" // The agent's request has been waiting to be sent for more than a moment.
)

// StopRequested records that an agent must stop. It is stored before the agent
// ends, so that a resume after a crash does not set the agent to work again.
type StopRequested struct {
	// Reason is the error with which the agent will end.
	Reason string `json:"error,omitempty"`
	// ByUser is set if the user stopped the agent, and not an ancestor or the runtime.
	ByUser bool `json:"by_user,omitempty"`
}

// AgentEnded records the outcome of an agent's job.
type AgentEnded struct {
	// Response is the agent's answer. If the agent did not complete, it is what the agent had said so far.
	Response string `json:"text,omitempty"`
	Status   Status `json:"status"`
	Error    string `json:"error,omitempty"`
	// Interrupted is set if the agent ended because the whole session did. Resuming the session resumes the agent.
	Interrupted bool `json:"interrupted,omitempty"`
	// Crashed is set with Interrupted if the agent's process ended, and a later process recorded that.
	Crashed bool `json:"crashed,omitempty"`
	// Limit is set if the agent has ended at a limit that the user can raise.
	Limit ReachedLimit `json:"limit,omitzero"`
	// Plan is the plan that waits for the user's approval, if there is one.
	Plan string `json:"plan,omitempty"`
	// Evidence is set if the agent left commits on a branch.
	Evidence *Evidence `json:"evidence,omitempty"`
	// Notes are further findings of the runtime about the agent's work.
	Notes []string `json:"notes,omitempty"`
	// Data is the response as JSON, if the agent's answer has a schema.
	Data json.RawMessage `json:"data,omitempty"`
	// Choice is the result of a best of N.
	Choice *Choice `json:"choice,omitempty"`
}

// An Origin identifies the tool call, flow step or script that started or resumed an agent.
type Origin struct {
	// CallID is the id of the parent's tool call, or the flow's key for the step.
	CallID string `json:"call_id"`
	// Background is set if the call returns without waiting for the agent.
	Background bool `json:"background,omitempty"`
	// Script is set if one of the parent's shell commands started the agent. The result goes to that command.
	Script bool `json:"script,omitempty"`
}

// A ReachedLimit is the limit at which an agent has ended.
type ReachedLimit struct {
	// Setting is the limit's name in the settings, such as "max_cost".
	Setting string `json:"setting"`
	// Needed is the lowest value of a budget that would have allowed the next request.
	Needed float64 `json:"needed,omitempty"`
}
