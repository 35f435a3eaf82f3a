// Package command defines the slash commands, such as /undo, once for every
// front end. [All] is the table of commands.
//
// A command acts on a [cadre.Session] and returns a [Result], which describes
// what to show without saying how to draw it.
package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/internal/view"
	"github.com/cadre/cadre/tool"
)

// A Command is one row of the command table. Only Name, Help and Run are required.
type Command struct {
	// Name is what the user types after the slash.
	Name string `json:"name"`
	// Args describes the arguments in help. It is empty if the command takes
	// none, and is enclosed in brackets if they are all optional.
	Args string `json:"args"`
	// Help says what the command does, as a lower-case imperative phrase.
	Help string `json:"help"`
	// Run carries out the command. If it returns [ErrUsage], the user is shown Args.
	// It may return a result together with an error if it did part of its work.
	Run func(context.Context, Input) (Result, error) `json:"-"`
	// Complete lists the choices for the first argument.
	Complete Completer `json:"-"`
	// Searchable makes the whole argument, spaces included, the text that choices are matched with.
	Searchable bool `json:"-"`
	// AcceptsUnlisted says that an argument need not be one of the choices.
	AcceptsUnlisted bool `json:"-"`
	// When says when Run may be called.
	When Timing `json:"-"`
	// Progress is shown while a slow command runs, for example "Merging".
	Progress string `json:"-"`
	// DefaultsToAgent makes the agent whose transcript is open the default argument.
	DefaultsToAgent bool `json:"-"`
	// TerminalOnly leaves the command out of the HTTP API and the web console.
	TerminalOnly bool `json:"-"`
}

// A Timing says when a front end may run a command.
type Timing int

const (
	// InBackground commands may be slow, and may run while a job does.
	InBackground Timing = iota
	// Instantly commands return at once, so the terminal UI runs them before it reads the next key.
	Instantly
	// BetweenJobs commands need an idle session. The terminal UI queues them
	// behind a running job, and the HTTP API refuses them until it has ended.
	BetweenJobs
)

// Input is what a command runs with.
type Input struct {
	// Args is the text after the command's name, without surrounding space.
	Args    string
	Session *cadre.Session
	// Options are those that Session was opened with.
	Options cadre.Options
	// Terminal is set if the command was typed in the terminal UI.
	Terminal bool
	// CheckMode, if set, returns an error for a mode that the session must not switch to.
	CheckMode func(tool.Mode) error
}

// A Result is what a command asks the front end to show or do. Every field is optional.
type Result struct {
	Confirmation string      `json:"confirmation,omitempty" doc:"A short message that need not stay on the screen."`
	Title        string      `json:"title,omitempty" doc:"The heading of a result that is long enough for a page of its own."`
	Table        *Table      `json:"table,omitempty"`
	Lines        []view.Span `json:"lines,omitempty" doc:"Messages for the user. One with the tone bad reports a failure."`
	Items        []Item      `json:"items,omitempty"`
	Diff         string      `json:"diff,omitempty" doc:"A unified diff."`
	Log          string      `json:"log,omitempty" doc:"The output of a process, to show as it is."`
	Agent        string      `json:"agent,omitempty" doc:"The agent whose branch the diff is of."`
	Clipboard    string      `json:"clipboard,omitempty" doc:"Text to copy to the user's clipboard."`
	Open         Page        `json:"open,omitempty" enum:"tree,working,help,new_session,session" doc:"The part of the interface to go to."`
	Session      string      `json:"session,omitempty" doc:"The session to open."`
	Draft        string      `json:"draft,omitempty" doc:"Text to put in the message box of the session that is opened."`
	Confirm      *Confirm    `json:"confirm,omitempty" doc:"A question to show with the result. Nothing has been done yet."`

	Attempts *view.Comparison `json:"attempts,omitempty" doc:"The attempts of a best of N."`
	// Review has the diff of Agent with the comments on it. The HTTP API has a route of its own for that.
	Review *view.Review `json:"-"`

	// Job is a job for the front end to start.
	Job *Job `json:"-"`
	// Settings has the model, mode or limit that the user chose, so that the front end can apply it to sessions that it opens later.
	Settings cadre.Settings `json:"-"`
}

// A Confirm asks the user whether to run a command.
type Confirm struct {
	Question string `json:"question"`
	Label    string `json:"label" doc:"The name of the answer yes, for a button."`
	Command  string `json:"command" doc:"The command to run if the user says yes."`
	Args     string `json:"args"`
}

// A Table is rows of text cells.
type Table struct {
	Head    []string   `json:"head,omitempty"`
	Rows    [][]string `json:"rows"`
	Numeric bool       `json:"numeric,omitempty" doc:"Every column but the first has numbers."`
}

// An Item is one member of a list, such as an agent's definition.
type Item struct {
	Name        string   `json:"name"`
	Facts       []string `json:"facts,omitempty"`
	Description string   `json:"description"`
}

// A Page is a part of a front end's own interface.
type Page string

// The pages.
const (
	PageTree       Page = "tree"        // The tree of the session's agents.
	PageWorking    Page = "working"     // The agents that are at work.
	PageHelp       Page = "help"        // The front end's own help, to show with the result.
	PageNewSession Page = "new_session" // A new session.
	PageSession    Page = "session"     // The saved session that Result.Session names.
	PageExit       Page = "exit"        // No page: the program ends.
)

// ErrUsage means that a command's arguments are missing or malformed.
var ErrUsage = errors.New("usage")

// NeedsArgs reports whether the command cannot run without arguments.
func (c *Command) NeedsArgs() bool {
	optional := strings.HasPrefix(c.Args, "[") && strings.HasSuffix(c.Args, "]")
	return c.Args != "" && !optional
}

// Usage returns the command as help shows it, such as "/stop AGENT".
func (c *Command) Usage() string { return strings.TrimSpace("/" + c.Name + " " + c.Args) }

// Execute checks that the command has arguments if and only if it should, and runs it.
func (c *Command) Execute(ctx context.Context, in Input) (r Result, err error) {
	if in.Args == "" && c.NeedsArgs() || in.Args != "" && c.Args == "" {
		err = ErrUsage
	} else {
		r, err = c.Run(ctx, in)
	}
	if errors.Is(err, ErrUsage) {
		err = fmt.Errorf("%w: %s", err, c.Usage())
	}
	return r, err
}

// Available returns the commands of the terminal UI, or those of the other front ends.
func Available(terminal bool) []Command {
	return slices.DeleteFunc(All(), func(c Command) bool { return c.TerminalOnly && !terminal })
}

// Lookup returns the command with the given name, in any letter case, or nil.
func Lookup(name string) *Command {
	all := All()
	if i := slices.IndexFunc(all, func(c Command) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return &all[i]
	}
	return nil
}

// Parse splits a line that the user typed into a command and its arguments.
// "/NAME ARGS" is short for "/skill NAME ARGS" if there is such a saved command or skill,
// and otherwise for "/run NAME ARGS" if the project has such an agent.
// The command is nil for an ordinary message, which may start with a path.
func Parse(line string, project *cadre.Project) (c *Command, args string, err error) {
	word, args := firstWord(strings.TrimSpace(line))
	name, slash := strings.CutPrefix(word, "/")
	if !slash {
		return nil, "", nil
	}
	if c := Lookup(name); c != nil {
		return c, args, nil
	}
	if saved, args, err := ParseSaved(line, project); saved != "" || err != nil {
		return Lookup("skill"), strings.TrimSpace(saved + " " + args), err
	}
	// "/etc/hosts" is a path, but "/new/model" is two commands that have run together.
	if first, _, _ := strings.Cut(name, "/"); strings.ContainsAny(name, "/.") && Lookup(first) == nil {
		return nil, "", nil
	}
	if found, err := hasAgent(project, name); found || err != nil {
		return Lookup("run"), strings.TrimSpace(name + " " + args), err
	}
	return nil, "", fmt.Errorf("there is no command %.100s; /help lists them", word)
}

func firstWord(text string) (word, rest string) {
	if i := strings.IndexAny(text, " \t\r\n"); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// say returns a result with one line.
func say(tone view.Tone, text string) Result {
	return Result{Lines: []view.Span{{Text: text, Tone: tone}}}
}
