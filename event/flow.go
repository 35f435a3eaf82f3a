package event

import "encoding/json"

// FlowKind says how a flow's steps are run.
type FlowKind string

// The kinds of flow.
const (
	Single   FlowKind = "run"      // one step
	Parallel FlowKind = "parallel" // the steps side by side
	Chain    FlowKind = "chain"    // the steps in order
	Map      FlowKind = "map"      // one step, once for each item
	BestOf   FlowKind = "best-of"  // attempts at one task, of which one is kept
)

// A Flow is work whose steps are known beforehand, so that no model need lead it.
// In the tree it stands where an agent would, and its steps are its children.
type Flow struct {
	Kind       FlowKind `json:"kind"`
	Steps      []Step   `json:"steps,omitempty"`
	Preset     string   `json:"preset,omitempty"` // a saved chain, in place of Steps
	Items      []string `json:"items,omitempty"`
	Input      string   `json:"input,omitempty"`      // what {input} stands for
	Synthesize *Step    `json:"synthesize,omitempty"` // merges the outputs; in a best of N, the judge

	// These are for the steps whose answers are the result: in a chain, the last.
	Schema json.RawMessage `json:"schema,omitempty"`
	BestOf int             `json:"best_of,omitempty"`
}

// A Step is an agent and its task, or in a chain a group of those that run side by side.
type Step struct {
	Agent    string `json:"agent,omitempty"`
	Task     string `json:"task,omitempty"`
	As       string `json:"as,omitempty"` // later steps have its output at {outputs.NAME}
	Model    string `json:"model,omitempty"`
	Parallel []Step `json:"parallel,omitempty"`

	Place string `json:"place,omitempty"` // where it was written, for errors
}
