package tools

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/process"
)

// A redactingShell runs commands, and keeps the content of denied files out of their output.
type redactingShell struct {
	shell *process.Shell
	ws    *files.Workspace
}

// run runs a command, and removes the content of denied files from its output.
func (s redactingShell) run(ctx context.Context, c process.Command) (process.Outcome, error) {
	hidden := s.ws.HiddenFiles()
	switch {
	case hidden == nil, !c.Sandboxed && s.ws.Limits().Guard.ReadsOnly(c.Script):
		return s.shell.Run(ctx, c)
	case c.Sandboxed:
		// The sandbox hides the denied files that exist when a command starts, so a running
		// command can open one that an editor has replaced or created since.
		since := s.oldestSandbox()
		return s.runRedacted(ctx, c, func(text string) string { return hidden.Redact(text, since) })
	case c.Background:
		return s.runRedacted(ctx, c, func(text string) string { return files.RedactFiles(text, hidden.Nearest()) })
	}
	// Other files can have the same lines as a denied one, so only those that the command has opened count.
	stopWatching := func() []string { return nil }
	c.Starting = func() { stopWatching = files.WatchOpens(hidden.Nearest()) }
	opened := sync.OnceValue(func() []string { return stopWatching() })
	defer opened()
	return s.runRedacted(ctx, c, func(text string) string { return files.RedactFiles(text, opened()) })
}

// runRedacted runs a command and applies redact to its output. Unless the command runs in the
// background, redact is called only after it has ended.
func (s redactingShell) runRedacted(ctx context.Context, c process.Command, redact func(string) string) (process.Outcome, error) {
	if c.Background { // Agents can read the log at any time, so each piece is redacted before it is stored.
		c.Redact = redact
		return s.shell.Run(ctx, c)
	}
	o, err := s.shell.Run(ctx, c)
	if err != nil {
		return o, err
	}
	o.Head, o.Tail = redact(o.Head), redact(o.Tail)
	if log, err := os.ReadFile(o.Log); err == nil {
		if redacted := redact(string(log)); redacted != string(log) {
			return o, os.WriteFile(o.Log, []byte(redacted), 0o600)
		}
	}
	return o, nil
}

// oldestSandbox returns the start time of the oldest sandboxed command that is still running, or
// the current time if there is none. That command may be a server, through which a new command
// could read the denied files that have been created or replaced since.
func (s redactingShell) oldestSandbox() time.Time {
	for _, j := range s.shell.BackgroundJobs() {
		if j.Command.Sandboxed && j.Running() {
			return j.Started
		}
	}
	return time.Now()
}

// runUnapproved runs a command that has not passed the gate, and that may run an agent's code.
// Outside the sandbox it can open denied files, which a project's tests may need. It could print
// them in any form, so if it has opened one, its output is replaced by a remark.
func (s redactingShell) runUnapproved(ctx context.Context, c process.Command) (process.Outcome, error) {
	hidden := s.ws.HiddenFiles()
	if hidden == nil || c.Sandboxed {
		return s.run(ctx, c)
	}
	stopWatching := func() []string { return nil }
	c.Starting = func() { stopWatching = files.WatchOpens(hidden.Paths()) } // Preparing the git mask opens them too.
	o, err := s.shell.Run(ctx, c)
	opened := stopWatching()
	if o.Log != "" {
		_ = os.Remove(o.Log) // Agents can read its directory.
	}
	o.Output = process.Output{Head: hidden.Redact(o.Head, time.Time{}), Omitted: o.Omitted, Tail: hidden.Redact(o.Tail, time.Time{})}
	if len(opened) > 0 && o.Head != "" {
		remark := fmt.Sprintf("the output is not shown, because the command may have opened %s, which a rule denies", s.ws.Rel(opened[0]))
		if o.Exit != 0 || o.End == process.TimedOut {
			remark += "; " + s.saveForUser(o.Output)
		}
		o.Output = process.Output{Head: note("", "%s", remark)}
	}
	return o, err
}

// saveForUser saves output outside the workspace, where an agent needs approval to read it, and says where it is.
func (s redactingShell) saveForUser(o process.Output) string {
	text := o.Head
	if o.Omitted > 0 {
		text = note(text, "%d bytes left out", o.Omitted) + "\n" + o.Tail
	}
	f, err := os.CreateTemp(s.ws.Getenv("TMPDIR"), "cadre-check-*.log")
	if err == nil {
		defer f.Close()
		_, err = f.WriteString(text)
	}
	if err != nil {
		return "it could not be saved: " + err.Error()
	}
	return "it is saved for the user in " + f.Name()
}
