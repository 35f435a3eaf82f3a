// Package cli is the command line. It turns flags into calls of package cadre,
// and results into output and an exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/internal/ui/screen"
)

// An exit is an exit status. A command returns it as an error after it has printed the cause.
type exit int

const (
	exitFailed      exit = 1
	exitUsage       exit = 2
	exitLimit       exit = 3
	exitDenied      exit = 4
	exitInterrupted exit = 130
)

func (e exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

// flags contains the flags that all commands share. They may come before or after the command.
type flags struct {
	Prompt   *string  `group:"Job" short:"p" placeholder:"PROMPT" help:"Give this job to the lead agent, and print its answer. Piped input is added to the prompt."`
	Agent    string   `group:"Job" placeholder:"NAME" help:"Use this agent as the lead."`
	Team     string   `group:"Job" placeholder:"ID" help:"Use the leader of this team as the lead."`
	Tools    []string `group:"Job" placeholder:"TOOL" help:"Replace the lead's tools with these."`
	Preamble string   `group:"Job" placeholder:"TEXT" help:"Replace the lead's system prompt with this text."`
	Schema   string   `group:"Job" placeholder:"FILE" help:"Require the answer to match the JSON Schema in this file."`
	BestOf   *string  `group:"Job" placeholder:"N|MODELS" help:"Attempt the job N times, or once on each model of a list with commas, and keep the best result."`
	Dir      string   `group:"General" short:"C" placeholder:"DIR" help:"Work in this folder instead of the current one."`
	Format   format   `group:"General" name:"output-format" enum:"text,json,stream-json" default:"text" help:"Print the output as text, json or stream-json."`
	NoSave   bool     `group:"General" help:"Do not save the session. It cannot be resumed."`
	Debug    bool     `group:"General" help:"Write a log of requests, retries and gate decisions, and print its path."`
	Yes      bool     `short:"y" group:"Rights" help:"Approve every action that would need your approval."`
	Trust    bool     `group:"Rights" help:"Trust the project's settings and agent files for this run only."`
	Worktree bool     `group:"Isolation" help:"Run the whole session on a new branch, in its own git worktree."`

	cadre.Settings `embed:""`
}

func (f *flags) options() cadre.Options {
	return cadre.Options{Dir: f.Dir, Settings: f.Settings, Trust: f.Trust, Yes: f.Yes, NoSave: f.NoSave, Debug: f.Debug}
}

// commands is the grammar of the command line. To add a command, add a field whose type has a
// Run method.
type commands struct {
	Flags flags `embed:""`

	Lead       promptCmd     `cmd:"" default:"1" hidden:"" name:"prompt"`
	RunAgent   runCmd        `cmd:"" name:"run" help:"Give a job to one agent, without a lead."`
	Parallel   parallelCmd   `cmd:"" help:"Run several agents at the same time."`
	Chain      chainCmd      `cmd:"" help:"Run agents in order, passing each output to the next."`
	Map        mapCmd        `cmd:"" help:"Run an agent once for each item of a list."`
	Resume     resumeCmd     `cmd:"" help:"Continue a saved session. Use -p to send it a new message."`
	Sessions   sessionsCmd   `cmd:"" help:"List saved sessions, or delete them."`
	Show       showCmd       `cmd:"" help:"Show a session's agents and cost, or one agent's transcript."`
	Stats      statsCmd      `cmd:"" help:"Compare the agents and models that have worked in this project."`
	Ps         psCmd         `cmd:"" help:"List the running agents and the background processes of all your sessions."`
	Stop       stopCmd       `cmd:"" help:"Stop a running agent and its descendants."`
	Msg        msgCmd        `cmd:"" help:"Send a message to a running agent."`
	Merge      mergeCmd      `cmd:"" help:"Merge an agent's branch into your files, unless it conflicts or fails the verify command."`
	PR         prCmd         `cmd:"" name:"pr" help:"Push an agent's work, without your uncommitted files, and open a draft pull request."`
	Clean      cleanCmd      `cmd:"" help:"Remove agents' worktrees and branches once you have committed their changes."`
	Diff       diffCmd       `cmd:"" help:"Show the file changes that undo would revert."`
	Undo       undoCmd       `cmd:"" help:"Revert the file changes of the last turn. Repeat it to go further back."`
	Redo       redoCmd       `cmd:"" help:"Restore the changes that the last undo reverted."`
	Agents     agentsCmd     `cmd:"" help:"List the available agents, and any files with errors."`
	Chains     chainsCmd     `cmd:"" help:"List the saved chains."`
	Teams      teamsCmd      `cmd:"" help:"List the available teams."`
	Models     modelsCmd     `cmd:"" help:"List the models, with their context windows and prices."`
	Doctor     doctorCmd     `cmd:"" help:"Check your settings, API keys, servers and sandbox."`
	Trust      trustCmd      `cmd:"" help:"Trust this project's settings, agents and teams until their files change."`
	MCP        mcpCmd        `cmd:"" name:"mcp" help:"Serve the agents to an MCP client, or log in to an MCP server."`
	ACP        acpCmd        `cmd:"" name:"acp" help:"Serve the agents to an editor over the Agent Client Protocol."`
	Serve      serveCmd      `cmd:"" help:"Serve the HTTP API and the web console."`
	Workspace  workspaceCmd  `cmd:"" help:"Act as a runner, which does an agent's work on another machine."`
	Demo       demoCmd       `cmd:"" help:"Run a demo with a scripted model. It needs no API key."`
	Completion completionCmd `cmd:"" help:"Print a completion script for bash, zsh or fish."`
	Complete   completeCmd   `cmd:"" hidden:"" name:"__complete"`
	CrashGuard crashGuardCmd `cmd:"" hidden:"" name:"__crashguard"`
	Version    versionCmd    `cmd:"" help:"Print the version of cadre."`
}

const description = `cadre hands work to a tree of LLM agents.

Without a command, it opens a terminal UI in which you talk to the lead agent. Use -p to run one job and print the answer instead:

  cadre -p "find why the tests fail; use three scouts"`

// Main runs the command line and returns its exit status.
func Main(args []string) int {
	// The first signal stops all agents and saves the session. A second one ends the process at once.
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // handling SIGHUP would defeat nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop)

	if slices.Equal(args, []string{"--version"}) {
		args = []string{"version"}
	}
	parsed, f, err := parse(args)
	if err != nil {
		return fail(formatIn(args), withHelpHint(err))
	}
	parsed.BindTo(ctx, (*context.Context)(nil))
	if err := parsed.Run(f); err != nil {
		return fail(f.Format, err)
	}
	return 0
}

// parse returns the command that args select, and the shared flags.
func parse(args []string) (*kong.Context, *flags, error) {
	// Building the grammar of every command is a large part of the start-up time, and a plain
	// job needs none of them. Any other command line fails here, and gets the whole grammar.
	if len(args) > 0 && args[0] == "-p" {
		var job struct {
			Flags flags     `embed:""`
			Lead  promptCmd `cmd:"" default:"1" name:"prompt"`
		}
		if parsed, err := kong.Must(&job, kong.NoDefaultHelp(), kong.WithHyphenPrefixedParameters(true)).Parse(args); err == nil {
			return parsed, &job.Flags, nil
		}
	}
	var c commands
	parser := kong.Must(&c, kong.Name("cadre"), kong.Description(description), kong.WithHyphenPrefixedParameters(true),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true}))
	parser.Model.HelpFlag.Help = "Show the help for a command."
	parsed, err := parser.Parse(args)
	return parsed, &c.Flags, err
}

// withHelpHint adds the next step to an error from the parser.
func withHelpHint(err error) error {
	switch message := err.Error(); {
	case strings.HasSuffix(message, "?"):
		return fmt.Errorf("%w See `cadre --help`", err)
	case strings.HasPrefix(message, "unexpected argument"):
		return fmt.Errorf("%w; to run a job, put it in quotes as in -p \"…\", or see `cadre --help` for the commands", err)
	case strings.HasPrefix(message, `expected "<`):
		return fmt.Errorf("the command needs more arguments: %w; see `%s --help`", err, failedCommand(err))
	}
	return fmt.Errorf("%w; see `cadre --help`", err)
}

// failedCommand returns the command whose arguments could not be parsed, such as "cadre run".
func failedCommand(err error) string {
	if e, ok := errors.AsType[*kong.ParseError](err); ok && e.Context != nil && e.Context.Selected() != nil {
		return e.Context.Selected().FullPath()
	}
	return "cadre"
}

// fail prints the error of a command, and returns the exit status for it.
func fail(f format, err error) int {
	if status, ok := errors.AsType[exit](err); ok {
		return int(status)
	}
	warn(err.Error())
	if f != text {
		_ = printJSON(cadre.Failure(err)) // the error is also on stderr
	}
	switch {
	case errors.Is(err, cadre.ErrJournal):
		return int(exitFailed)
	case errors.Is(err, errInterrupted):
		return int(exitInterrupted)
	}
	return int(exitUsage)
}

func warn(message string) { fmt.Fprintln(os.Stderr, "cadre:", screen.Clean(message)) }

// formatIn finds the output format in arguments that could not be parsed, so that the error
// can be printed in that format.
func formatIn(args []string) format {
	line := strings.ReplaceAll(strings.Join(args, " "), "=", " ")
	if strings.Contains(line, "--output-format json") || strings.Contains(line, "--output-format stream-json") {
		return asJSON
	}
	return text
}
