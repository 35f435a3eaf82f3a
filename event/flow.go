package event

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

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

	Worktree bool `json:"worktree,omitempty"` // all of it works on one branch of its own

	Tools []string `json:"tools,omitzero"` // if not nil, all that the attempts of a best of N may have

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

// Leaves returns the steps that give results, in order: each step, each member
// of a group, or one for each item.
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

// Members returns the steps of a group, or else just s.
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
	Majority     Rule = "majority"  // the judge failed
	Undecided    Rule = "undecided" // the judge failed, and there is no majority
)

// A Choice is what came of a best of N.
type Choice struct {
	Rule    Rule              `json:"rule"`
	Winner  string            `json:"winner,omitempty"`
	Reason  string            `json:"reason,omitempty"`  // the judge's
	Dropped map[string]string `json:"dropped,omitempty"` // why, by attempt
}

// Keyed returns the child that a flow started under key, or nil. A leaf's key is its index.
func (a *Agent) Keyed(key string) *Agent {
	if wave := a.Waves[key]; wave != nil {
		return wave.Children[len(wave.Children)-1]
	}
	return nil
}

// Leaf returns the child for a flow's leaf i, or nil if it has not started.
func (a *Agent) Leaf(i int) *Agent { return a.Keyed(strconv.Itoa(i)) }

// Progress counts a flow's leaves.
func (a *Agent) Progress() (ended, all int) {
	for _, child := range a.Children {
		if child.LeafIndex >= 0 && !child.Status.Live() && !child.Interrupted {
			ended++
		}
	}
	return ended, a.Flow.Size()
}

// Title names a flow's leaf i, which has started.
func (a *Agent) Title(i int) string {
	if a.Flow.Kind == Map {
		return a.Flow.Items[i]
	}
	return a.Leaf(i).Name
}

// Output returns a's answer. A flow with no final one has all of its steps', each under a heading.
func (a *Agent) Output() string {
	if a.Flow == nil || a.Response != "" {
		return a.Response
	}
	var b strings.Builder
	left := 0
	for i := range a.Flow.Size() {
		child := a.Leaf(i)
		if child == nil || child.Status != Completed && child.Output() == "" && child.Status != Failed {
			left++
			continue
		}
		fmt.Fprintf(&b, "## %s\n\n", a.Title(i))
		if trouble := child.Trouble(); trouble != "" {
			fmt.Fprintf(&b, "(%s)\n\n", trouble)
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
