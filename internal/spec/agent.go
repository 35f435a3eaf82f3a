// Package spec reads definitions of agents, chains and teams: cadre's own files,
// other tools' files, tables in the settings and the built-ins. An [Agent] has no
// right which its definition withholds. It also checks answers against a [Schema].
//
// A [Library] is safe for concurrent use. A [Roster] and its agents never
// change, and callers must not change them.
package spec

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// Slot marks where in a prompt the brief goes.
const Slot = "{{instructions}}"

// Kind says whose an agent is.
type Kind string

// The kinds of agent.
const (
	Extension Kind = "extension" // the project's
	User      Kind = "user"
	System    Kind = "system" // built in
)

// An Agent is a definition, in cadre's terms whatever it was written for.
type Agent struct {
	Name        string
	Description string
	Prompt      string // may hold Slot
	Kind        Kind
	Source      string // the file, as in Error, or "built-in"
	Foreign     bool   // from another tool's folder, so its model may be one that the user lacks

	Model     string // a model or a tier; empty if it has none of its own
	ModelLine int
	Effort    llm.Effort

	Mode     tool.Mode
	Role     string
	Tools    []string // names from tool.Core, then custom tools and mcp:server[/tool]; never nil
	Inherits bool     // the file lists no tools, so Tools is what it left of the core set

	DelegatesTo []string // names or globs; nil is anyone and empty is nobody
	Callers     []string // likewise
	Exposed     bool     // on the roster that models see
	Background  bool
	Isolate     bool   // it works in a git worktree of its own
	Exclusive   string // something that it needs alone

	MaxTurns   int // zero sets no limit, here and below
	MaxCost    float64
	Checkpoint time.Duration

	Schema  json.RawMessage // that its answer must match
	BestOf  *BestOf
	Remote  string   // the URL of the A2A agent that does its job
	Runner  []string // the command that reaches its files and processes
	Plugins []event.Plugin
	Team    string // the one that it leads

	Held  error    // why it cannot be called, although it loads
	Notes []string // for a person: what was ignored, dropped or narrowed
}

// MayCall reports whether a's DelegatesTo admits the agent with that name.
func (a *Agent) MayCall(name string) bool { return admits(a.DelegatesTo, name) }

// CallableBy reports whether a's Callers admits the agent with that name.
func (a *Agent) CallableBy(name string) bool { return admits(a.Callers, name) }

// HasName reports whether names holds an agent's name, in any letter case.
func HasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

func admits(patterns []string, name string) bool {
	return patterns == nil || slices.ContainsFunc(patterns, func(p string) bool { return matches(p, name) })
}

// matches ignores letter case.
func matches(pattern, name string) bool {
	ok, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
	return ok || strings.EqualFold(pattern, name)
}

// An Error says why a definition did not load.
type Error struct {
	File    string `json:"file"` // a project's file is relative to the project's folder
	Line    int    `json:"line"`
	Message string `json:"message"`
	Of      string `json:"-"` // "chain" or "team" if the file is part of one
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }

// errorAt leaves File to the caller that knows it.
func errorAt(line int, format string, args ...any) *Error {
	return &Error{Line: line, Message: oneLine(fmt.Sprintf(format, args...), 400)}
}
