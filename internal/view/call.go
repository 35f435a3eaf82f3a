package view

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/internal/tools/alias"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// A Layout says which parts of a tool call matter to the user.
type Layout string

// The layouts.
const (
	ShowOutput   Layout = "output"   // Show the result.
	ShowSummary  Layout = "summary"  // Show only the summary, because the result is meant for the model.
	ShowCommand  Layout = "command"  // Show the command and its output.
	ShowDiff     Layout = "diff"     // Show the change to a file.
	ShowAgents   Layout = "agents"   // Show the agents that the call started.
	ShowQuestion Layout = "question" // Show the question that the call asked, and its answer.
)

var layouts = map[tool.Style]Layout{
	tool.StylePlain:   ShowOutput,
	tool.StyleQuiet:   ShowSummary,
	tool.StyleCommand: ShowCommand,
	tool.StyleDiff:    ShowDiff,
	tool.StyleTask:    ShowAgents,
}

// displayOf returns how the named tool asks for its calls to be shown. It is the zero value for a tool that is not built in.
func displayOf(name string) tool.Display {
	if name == tools.PatchName {
		return tools.PatchTool().Display
	}
	t, _ := tools.Builtin().Find(name)
	return t.Display
}

// A Call is a tool call, from the model's request to its result.
type Call struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Summary   string `json:"summary"`
	Status    Status `json:"status" enum:"pending,running,done,failed,denied"`
	Result    string `json:"result"`
	Answer    string `json:"answer,omitempty" doc:"The answer to the question that the call asked."`
	Subject   string `json:"subject" doc:"The main argument, to show while the call has no summary."`
	ByUser    bool   `json:"by_user,omitempty" doc:"The user asked for the call, with @FILE or !COMMAND."`
	Layout    Layout `json:"layout" enum:"output,summary,command,diff,agents,question"`

	// seq is the Seq of the event that first allowed the call to run, or 0.
	seq int64
	// entry is the reply that contains the call, or nil while that reply is streaming.
	entry *Entry
}

// NewCall returns a model's request as a pending call.
func NewCall(request llm.Call) *Call {
	request = alias.Builtin(request)
	display := displayOf(request.Name)
	c := &Call{ID: request.ID, Name: request.Name, Arguments: request.Args, Status: Pending, Layout: layouts[display.Style]}
	if display.Subject != "" {
		c.Subject = c.argument(display.Subject)
	} else if parts := tools.Parts(request); parts != nil {
		c.Subject = gjson.Get(parts[0].Args, "path").Str
	} else {
		c.Subject = gjson.Get(c.Arguments, "@values.0").Str // the first argument, if that is a string
	}
	return c
}

func (c *Call) argument(name string) string { return gjson.Get(c.Arguments, name).String() }

// Change returns the text that a call with the layout [ShowDiff] replaces, and
// its replacement. If wholeFile is set, after is the file's new content.
func (c *Call) Change() (before, after string, wholeFile bool) {
	if parts := tools.Parts(llm.Call{Name: c.Name, Args: c.Arguments}); parts != nil {
		for _, part := range parts {
			old, updated, _ := (&Call{Name: part.Name, Arguments: part.Args}).Change()
			before, after = before+asLines(old), after+asLines(updated)
		}
		return before, after, false
	}
	display := displayOf(c.Name)
	if display.Old == "" {
		return "", c.argument(display.New), true
	}
	return c.argument(display.Old), c.argument(display.New), false
}

// Parts returns one call for each file that a call with the layout [ShowDiff] changes.
func (c *Call) Parts() (calls []*Call) {
	parts := tools.Parts(llm.Call{Name: c.Name, Args: c.Arguments})
	if parts == nil {
		return []*Call{c}
	}
	for _, part := range parts {
		calls = append(calls, NewCall(part))
	}
	return calls
}

// asLines adds a line ending to text that is not empty and lacks one.
func asLines(text string) string {
	if text == "" {
		return ""
	}
	return strings.TrimSuffix(text, "\n") + "\n"
}

// SameReply reports whether c and other are calls of one reply.
func (c *Call) SameReply(other *Call) bool { return c.entry == other.entry }

// Ended reports whether the call has a result.
func (c *Call) Ended() bool { return !c.Status.Live() }

// Failed reports whether the call failed or was denied.
func (c *Call) Failed() bool { return c.Status == Failed || c.Status == Denied }

// StatusIn returns the status to show for the call, given the agent that made it.
// It differs from c.Status if the call waits for the user, or will never get a result.
func (c *Call) StatusIn(a *event.Agent) Status {
	switch {
	case c.Ended():
		return c.Status
	case !a.Status.Live():
		return Canceled
	case a.AsksUser() && a.Question.CallID == c.ID:
		return Asking
	}
	return c.Status
}

// ResultStatus returns [Done], [Failed] or [Denied] for the result of a call.
func ResultStatus(r *event.ToolReturned) Status {
	switch {
	case r.Denial != nil:
		return Denied
	case r.Message != nil && r.Message.Failed:
		return Failed
	}
	return Done
}
