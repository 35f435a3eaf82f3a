package event

import (
	"encoding/json"
	"time"

	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// A Spawn holds the settings that an agent was started with. The agent's real
// rights and limits are these, narrowed by its ancestors' and the session's.
type Spawn struct {
	// Agent is the name of the agent's definition, such as "scout".
	Agent string `json:"agent"`
	// Parent names the agent that started this one. It is empty for a root agent.
	Parent      string `json:"parent,omitempty"`
	Description string `json:"description,omitempty"`
	// Purpose is the start of the task of an agent in a worktree, for the messages of its
	// commits. It is empty if Description serves for those, as it does for a parent's task call.
	Purpose string `json:"purpose,omitempty"`
	// PromptSeq is the Seq of the agent's [SystemPrompt] event.
	PromptSeq int64      `json:"prompt"`
	Model     string     `json:"model"`
	Effort    llm.Effort `json:"effort,omitempty"`
	Mode      tool.Mode  `json:"mode,omitempty"`
	Tools     []string   `json:"tools"`
	// Only has rules for the parts of tools that the agent is limited to. Deny has rules that
	// apply to the agent and its descendants, in addition to the session's.
	Only []string `json:"only,omitempty"`
	Deny []string `json:"deny,omitempty"`
	// DelegatesTo lists the definitions that the agent may start children from. Nil allows all.
	DelegatesTo []string      `json:"delegates_to,omitzero"`
	MaxTurns    int           `json:"max_turns,omitempty"`
	MaxCost     float64       `json:"max_cost,omitempty"`
	Checkpoint  time.Duration `json:"checkpoint_ns,omitempty"`

	// Fork is set if the agent starts from another agent's conversation. If the agent is a best of
	// N, its attempts do.
	Fork *Fork `json:"fork,omitempty"`
	// Skill is the skill or saved command that the agent loads before the first request of its job.
	Skill *SkillCall `json:"skill,omitempty"`
	// Flow is set if the agent runs a flow in place of a model.
	Flow *Flow `json:"flow,omitempty"`
	// Schema is the JSON Schema that the agent's answer must match.
	Schema json.RawMessage `json:"schema,omitempty"`
	Team   *Team           `json:"team,omitempty"`

	// Remote is the URL of the A2A agent that does the job.
	Remote string `json:"remote,omitempty"`
	// Runner is the command that connects to the machine where the agent's files and processes are.
	Runner  []string `json:"runner,omitempty"`
	Plugins []Plugin `json:"plugins,omitempty"`

	// Owns lists globs of the only files that the agent may change. An empty list sets no limit.
	Owns []string `json:"owns,omitempty"`
	// Exclusive names a lock that only one agent can hold at a time.
	Exclusive string `json:"exclusive,omitempty"`
	// Consented is set if the user has agreed to the agent's web searches and public fetches.
	Consented bool `json:"consented,omitempty"`

	// At most one of the last three fields is set. If none is, the agent works in its parent's directory.

	// Base is the commit from which the agent's own worktree starts.
	Base *Base `json:"base,omitempty"`
	// WorktreeOf names the sibling in whose worktree the agent works.
	WorktreeOf string `json:"guest,omitempty"`
	// SerialWriter is set if the agent should be isolated but there is no git
	// repository. Only one such agent runs at a time.
	SerialWriter bool `json:"takes_turns,omitempty"`
}

// InWorktree reports whether the agent was placed in a worktree, either its own or a sibling's.
func (s *Spawn) InWorktree() bool { return s.Base != nil || s.WorktreeOf != "" }

// A Team holds the settings that a team's leader passes to all its descendants.
type Team struct {
	ID string `json:"id"`
	// Model is the model of every member.
	Model string `json:"model,omitempty"`
	// Verify replaces the session's verify command.
	Verify string `json:"verify,omitempty"`
	// Trusted is set if the user had written or trusted Verify when the team started.
	Trusted bool `json:"vetted,omitempty"`
}

// A Plugin is a WASI module that provides tools to an agent.
type Plugin struct {
	// Module is the absolute path of the module's file.
	Module string          `json:"module"`
	Grants []string        `json:"grants,omitempty"`
	Config json.RawMessage `json:"config,omitempty"`
}
