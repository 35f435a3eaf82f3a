package cadre

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
)

// A Result describes a session and its latest job. Only the responses and their data come from
// models; the runtime measures everything else.
type Result struct {
	OK       bool         `json:"ok"`
	Status   event.Status `json:"status"`
	Session  *string      `json:"session"`
	Response string       `json:"response"`
	// Data is the parsed answer, if the job had a schema.
	Data   json.RawMessage `json:"data"`
	Error  *string         `json:"error"`
	Denied []event.Denial  `json:"denied"`
	Usage  Usage           `json:"usage"`
	// Agents lists all agents, with each parent before its children.
	Agents []AgentResult `json:"agents"`

	// FlowResult is nil unless the job was a flow.
	*FlowResult
	BestOf *BestOf `json:"best_of,omitempty"`
}

// A FlowResult contains the fields that a result has only if its job was a flow.
type FlowResult struct {
	// Results is in the order of the steps or items.
	Results []StepResult `json:"results"`
	// Final is the synthesizer's answer, or the answer of a chain's last step.
	Final *string `json:"final"`
}

// Skipped is the status of a step that its flow never reached.
const Skipped event.Status = "skipped"

// A StepResult is the outcome of one step or item of a flow.
type StepResult struct {
	Agent    string          `json:"agent"`
	Name     *string         `json:"name"`
	Item     string          `json:"item,omitempty"`
	OK       bool            `json:"ok"`
	Status   event.Status    `json:"status"`
	Response string          `json:"response"`
	Data     json.RawMessage `json:"data"`
	Error    *string         `json:"error"`
	Evidence *event.Evidence `json:"evidence,omitempty"`
	BestOf   *BestOf         `json:"best_of,omitempty"`
}

// A BestOf says how the best of several attempts was chosen, and what each attempt cost.
type BestOf struct {
	Rule     event.Rule `json:"rule"`
	Winner   *string    `json:"winner"`
	Reason   string     `json:"reason,omitempty"`
	Attempts []Attempt  `json:"attempts"`
}

// An Attempt is one of the attempts of a [BestOf]. Its cost includes that of its children.
type Attempt struct {
	Name string `json:"name"`
	// Dropped says why the attempt could not win, and is nil if it could.
	Dropped *string  `json:"dropped"`
	Tokens  int      `json:"tokens"`
	Cost    *float64 `json:"cost_usd"`
	// KnownCost is the part of the cost that is known, if Cost is nil.
	KnownCost float64 `json:"known_cost_usd,omitempty"`
}

// Usage is what all agents of a session have spent.
type Usage struct {
	Spend
	Models []ModelUsage `json:"models"`
}

// ModelUsage is what was spent on one model.
type ModelUsage struct {
	Model string `json:"model"`
	Spend
}

// Spend is the sum of the usage that providers have reported.
type Spend struct {
	Requests int `json:"requests"`
	llm.Usage
	// Cost is in dollars, and is nil if it is unknown.
	Cost *float64 `json:"cost_usd"`
	// KnownCost is the part of the cost that is known. It is set only if Cost is nil.
	KnownCost float64 `json:"known_cost_usd,omitempty"`

	// CacheShare is the fraction of the input tokens that were read from the prompt cache.
	CacheShare float64 `json:"cache_read_share,omitempty"`
	// Saved is how many more dollars the requests would have cost with no prompt cache.
	Saved float64 `json:"saved_usd,omitempty"`

	// Silent counts the requests that reported no usage. The tokens and the cost leave them out.
	Silent int `json:"requests_without_usage,omitempty"`

	// Unreported is the extra amount that a budget counts as spent for requests whose
	// full usage never arrived.
	Unreported event.Amount `json:"unreported,omitzero"`
}

// An AgentResult describes one agent. Its Spend does not include that of its children.
type AgentResult struct {
	Name        string       `json:"name"`
	Agent       string       `json:"agent"`
	Parent      *string      `json:"parent"`
	Description string       `json:"description"`
	Model       string       `json:"model"`
	Status      event.Status `json:"status"`
	Doing       string       `json:"doing,omitempty"`
	Turns       int          `json:"turns"`
	ToolCalls   int          `json:"tool_calls"`
	DeniedCalls int          `json:"denied_calls"`
	// FilesChanged lists the files that its tools changed, or that changed while its commands ran.
	FilesChanged []string `json:"files_changed"`
	// FilesShared lists the changed files that another agent's command may have changed instead.
	FilesShared []string `json:"files_shared,omitempty"`
	Spend
	Response string          `json:"response"`
	Data     json.RawMessage `json:"data,omitempty"`
	Error    *string         `json:"error"`

	Worktree *event.Worktree `json:"worktree,omitempty"`
	Evidence *event.Evidence `json:"evidence"`
	Notes    []string        `json:"notes,omitempty"`
	// Verify is the result of the verify command on the files that the agent shares with its children.
	Verify *event.Check `json:"verify,omitempty"`
}

// Agent returns the agent of that name, or nil.
func (r *Result) Agent(name string) *AgentResult {
	if i := slices.IndexFunc(r.Agents, func(a AgentResult) bool { return a.Name == name }); i >= 0 {
		return &r.Agents[i]
	}
	return nil
}

// Count returns how many agents have the status.
func (r *Result) Count(status event.Status) (n int) {
	for _, a := range r.Agents {
		if a.Status == status {
			n++
		}
	}
	return n
}

// Failure returns the result for a job that could not start because of err.
func Failure(err error) *Result { return resultOf(new(event.State)).withError(err) }

// withError marks r as failed if err is not nil, and returns r.
func (r *Result) withError(err error) *Result {
	if err != nil {
		r.OK, r.Status, r.Error = false, event.Failed, orNil(err.Error())
	}
	return r
}

func resultOf(s *event.State) *Result {
	return summarize(s.Session.ID, s.Root, s.Agents, s.Spend, s.Models, s.Denied)
}

// scriptResult returns a result that covers only a flow that a script has started. If the flow
// is a single step, the result is that of the step itself.
func scriptResult(s *event.State, flow *event.Agent) *Result {
	root := flow
	if flow.Flow.Kind == event.Single && flow.Base == nil && flow.Leaf(0) != nil {
		root = flow.Leaf(0)
	}
	denied := slices.DeleteFunc(slices.Clone(s.Denied), func(d event.Denial) bool {
		return !slices.Contains(s.Path(s.Agent(d.Agent)), flow.Name)
	})
	return summarize(s.Session.ID, root, root.Subtree(), flow.TotalSpend(), flow.Models, denied)
}

func summarize(id string, root *event.Agent, agents []*event.Agent, spend event.Spend, models map[string]*event.Spend, denied []event.Denial) *Result {
	r := &Result{
		Session: orNil(id),
		Denied:  append([]event.Denial{}, denied...),
		Usage:   usageOf(spend, models),
		Agents:  make([]AgentResult, len(agents)),
	}
	for i, a := range agents {
		r.Agents[i] = AgentResultOf(a)
	}
	if root == nil {
		return r
	}
	own := stepResultOf(root)
	r.OK, r.Status, r.Response, r.Data, r.Error, r.BestOf = own.OK, own.Status, own.Response, own.Data, own.Error, own.BestOf
	if root.Flow != nil {
		r.FlowResult = &FlowResult{Results: []StepResult{}, Final: orNil(root.Response)}
		for i := range root.Flow.Size() {
			r.Results = append(r.Results, StepResultOf(root, i))
		}
	}
	return r
}

// UsageOf returns what the session with the given state has spent.
func UsageOf(s *event.State) Usage { return usageOf(s.Spend, s.Models) }

func usageOf(spend event.Spend, models map[string]*event.Spend) Usage {
	usage := Usage{Spend: spendOf(spend), Models: []ModelUsage{}}
	for _, name := range slices.Sorted(maps.Keys(models)) {
		usage.Models = append(usage.Models, ModelUsage{name, spendOf(*models[name])})
	}
	return usage
}

// StepResultOf returns the result of the step or item of a flow that has index i.
func StepResultOf(flow *event.Agent, i int) StepResult {
	result := StepResult{Status: Skipped}
	if a := flow.Leaf(i); a != nil {
		result = stepResultOf(a)
	}
	if f := flow.Flow; f.Kind == event.Map {
		result.Agent, result.Item = f.Steps[0].Agent, f.Items[i]
	} else {
		result.Agent = f.Leaves()[i].Agent
	}
	return result
}

func stepResultOf(a *event.Agent) StepResult {
	r := StepResult{
		Name: orNil(a.Name), OK: a.FailureReason() == "", Status: a.Status, Response: a.Output(), Data: a.Data,
		Error: orNil(a.Error), Evidence: a.Evidence, BestOf: bestOf(a),
	}
	if a.Status == event.Completed {
		r.Error = orNil(a.FailureReason())
	}
	return r
}

func bestOf(a *event.Agent) *BestOf {
	c := a.Choice
	if c == nil {
		return nil
	}
	best := &BestOf{Rule: c.Rule, Winner: orNil(c.Winner), Reason: c.Reason}
	for i := range a.Flow.Steps {
		attempt := a.Leaf(i)
		bill := attempt.TotalSpend()
		best.Attempts = append(best.Attempts, Attempt{attempt.Name, orNil(c.Dropped[attempt.Name]), bill.Total(), bill.Cost(), bill.KnownCost()})
	}
	return best
}

// AgentResultOf returns the current result of the agent a.
func AgentResultOf(a *event.Agent) AgentResult {
	return AgentResult{
		Name: a.Name, Agent: a.Agent, Parent: orNil(a.Parent), Description: a.Description, Model: a.LastModel,
		Status: a.Status, Doing: doing(a), Turns: a.Turns, ToolCalls: a.ToolCalls, DeniedCalls: a.Denials,
		FilesChanged: append([]string{}, a.Files()...), FilesShared: a.ConcurrentFiles(),
		Spend: spendOf(a.Spend), Response: a.Response, Data: a.Data, Error: orNil(a.Error),
		Worktree: a.Worktree, Evidence: a.Evidence, Notes: a.Notes, Verify: a.CurrentCheck(),
	}
}

// doing describes what the agent is doing or waiting for.
func doing(a *event.Agent) string {
	switch {
	case !a.Asking():
		return a.CurrentCall
	case a.Question.Kind == event.ForParent:
		return "asks " + a.Parent + ": " + a.Question.Text
	}
	return "asks you: " + a.Question.Text
}

func spendOf(s event.Spend) Spend {
	return Spend{
		Requests: s.Requests, Usage: s.Usage, Cost: s.Cost(), KnownCost: s.KnownCost(), CacheShare: s.CacheShare(), Saved: s.Saved,
		Silent: s.NoUsage, Unreported: s.Unreported,
	}
}

// orNil turns an empty string into nil, which JSON shows as null.
func orNil(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
