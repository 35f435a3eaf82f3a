package event

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A FlowKind says how a flow's steps are run.
type FlowKind string

// The kinds of flow.
const (
	Single   FlowKind = "run"      // Run one step.
	Parallel FlowKind = "parallel" // Run the steps concurrently.
	Chain    FlowKind = "chain"    // Run the steps sequentially.
	Map      FlowKind = "map"      // Run one step once for each item.
	BestOf   FlowKind = "best-of"  // Run several attempts at one task, and choose one.
)

// A Flow is work whose steps are known in advance, so that no model has to lead it.
// In a [State] it is an [Agent] whose children are its steps.
type Flow struct {
	Kind  FlowKind `json:"kind"`
	Steps []Step   `json:"steps,omitempty"`
	// Preset names a saved chain to run in place of Steps.
	Preset string `json:"preset,omitempty"`
	// Items lists the inputs of a map.
	Items []string `json:"items,omitempty"`
	// Input replaces the placeholder {input} in the steps' tasks.
	Input string `json:"input,omitempty"`
	// Synthesize is the step that combines the other steps' outputs. In a best of N it is the judge.
	Synthesize *Step `json:"synthesize,omitempty"`
	// Worktree is set if the whole flow works on one new branch.
	Worktree bool `json:"worktree,omitempty"`
	// Tools, if not nil, limits the tools of the attempts in a best of N.
	Tools []string `json:"tools,omitzero"`

	// Schema and BestOf apply to the steps whose answers are the flow's result. In a chain that is the last step.
	Schema json.RawMessage `json:"schema,omitempty"`
	BestOf int             `json:"best_of,omitempty"`
	// BestOfModels is an alternative to BestOf. It makes one attempt on each of these models.
	BestOfModels []string `json:"best_of_models,omitempty"`
}

// A Step is an agent and its task. In a chain it can instead be a group of steps that run concurrently.
type Step struct {
	Agent string `json:"agent,omitempty"`
	Task  string `json:"task,omitempty"`
	// As is the name by which later steps refer to this step's output, as in {outputs.NAME}.
	As       string `json:"as,omitempty"`
	Model    string `json:"model,omitempty"`
	Parallel []Step `json:"parallel,omitempty"`

	// Place says where the step is defined, for error messages.
	Place string `json:"place,omitempty"`
}

// Leaves returns, in order, the steps that each run one agent: every plain step,
// every member of a group, and in a map one copy of the step for each item.
func (f *Flow) Leaves() (leaves []Step) {
	if f.Kind == Map {
		return slices.Repeat(f.Steps, len(f.Items))
	}
	for _, step := range f.Steps {
		leaves = append(leaves, step.Members()...)
	}
	return leaves
}

// Size returns how many leaves f has.
func (f *Flow) Size() int {
	if f.Kind == Map {
		return len(f.Items)
	}
	return len(f.Leaves())
}

// Members returns the steps of a group, or s alone if s is not a group.
func (s Step) Members() []Step {
	if s.Parallel != nil {
		return s.Parallel
	}
	return []Step{s}
}

// A Rule is how a best of N was decided.
type Rule string

// The rules, in the order that they are tried.
const (
	NonePassed   Rule = "none_passed"
	LoneSurvivor Rule = "lone_survivor"
	Unanimous    Rule = "unanimous"
	Judged       Rule = "judge"
	Majority     Rule = "majority"  // The judge failed, and most attempts agree.
	Undecided    Rule = "undecided" // The judge failed, and there is no majority.
	Picked       Rule = "picked"    // The user has picked the winner afterwards.
)

// A Choice is the result of a best of N.
type Choice struct {
	Rule   Rule   `json:"rule"`
	Winner string `json:"winner,omitempty"`
	// Reason is the judge's explanation.
	Reason string `json:"reason,omitempty"`
	// Dropped maps the name of each attempt that was disqualified to the reason.
	Dropped map[string]string `json:"dropped,omitempty"`
}

// ChildByKey returns the latest child that the flow a started with the given key,
// or nil. The key of a leaf is its index in decimal.
func (a *Agent) ChildByKey(key string) *Agent {
	if wave := a.Waves[key]; wave != nil {
		return wave.Children[len(wave.Children)-1]
	}
	return nil
}

// Leaf returns the child that runs leaf i of the flow a, or nil if that leaf has not started.
func (a *Agent) Leaf(i int) *Agent { return a.ChildByKey(strconv.Itoa(i)) }

// Progress returns how many leaves of the flow a have ended, and how many it has in all.
func (a *Agent) Progress() (ended, all int) {
	for _, child := range a.Children {
		if child.LeafIndex >= 0 && !child.Status.Live() && !child.Interrupted {
			ended++
		}
	}
	return ended, a.Flow.Size()
}

// LeafTitle returns the item or the agent's name for leaf i of the flow a. The leaf must have started.
func (a *Agent) LeafTitle(i int) string {
	if a.Flow.Kind == Map {
		return a.Flow.Items[i]
	}
	return a.Leaf(i).Name
}

// Output returns the agent's answer. For a flow that has no single final answer,
// it returns the answers of all the steps, each under a heading.
func (a *Agent) Output() string {
	if a.Flow == nil || a.Response != "" {
		return a.Response
	}
	var b strings.Builder
	left := 0
	for i := range a.Flow.Size() {
		child := a.Leaf(i)
		if child == nil || (child.Status == Canceled || child.Status.Live()) && child.Output() == "" {
			left++
			continue
		}
		fmt.Fprintf(&b, "## %s\n\n", a.LeafTitle(i))
		if reason := child.FailureReason(); reason != "" {
			fmt.Fprintf(&b, "(%s)\n\n", reason)
		}
		if text := child.Output(); text != "" {
			b.WriteString(text + "\n\n")
		}
	}
	if left > 0 && b.Len() > 0 {
		fmt.Fprintf(&b, "(%d of %d gave no answer, since they were stopped or never run)", left, a.Flow.Size())
	}
	return strings.TrimSpace(b.String())
}
