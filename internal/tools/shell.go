package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/process"
	"github.com/cadre/cadre/internal/tools/exitstatus"
	"github.com/cadre/cadre/tool"
)

const (
	defaultTimeout = 120 // seconds
	testTimeout    = 600 // the default for tests, which may need a cold build first
	maxTimeout     = 1800
	maxCommand     = 120 << 10 // Linux rejects an argument of 128 KB or more

	// backgroundWait is how long a background command is watched. It is long enough to see a
	// server fail at once, for example because its port is in use.
	backgroundWait = 500 * time.Millisecond
)

var shellTool = boxTool((*Box).planShell, tool.Tool{
	Tool:    Definition("shell"),
	Group:   "shell",
	Traits:  tool.Runs,
	Display: tool.Display{Style: tool.StyleCommand, Subject: "command"},
	Order:   tool.Sequential,
})

type shellArgs struct {
	Command     string  `json:"command"`
	Timeout     float64 `json:"timeout"`
	Background  bool    `json:"background"`
	Unsandboxed bool    `json:"unsandboxed"`
}

// seconds returns the command's time limit.
func (args shellArgs) seconds() float64 {
	if args.Timeout == 0 && exitstatus.Watch(args.Command).RunsTests() {
		return testTimeout
	}
	return cmp.Or(args.Timeout, defaultTimeout)
}

func (b *Box) planShell(args shellArgs) (tool.Action, error) {
	switch {
	case strings.TrimSpace(args.Command) == "":
		return tool.Action{}, missing("command")
	case strings.ContainsRune(args.Command, 0):
		return tool.Action{}, errors.New(`a command cannot hold a NUL; use printf '\0'`)
	case len(args.Command) > maxCommand:
		return tool.Action{}, fmt.Errorf("the command is over %d KB; write it to a file and run that", maxCommand>>10)
	case args.Timeout < 0 || args.Timeout > maxTimeout:
		return tool.Action{}, fmt.Errorf("timeout is in seconds, up to %d; for a longer job set background", maxTimeout)
	}
	c := process.Command{Script: args.Command, Wait: backgroundWait, Background: args.Background, Sandboxed: !args.Unsandboxed && b.Sandboxed()}
	if !c.Background {
		c.Wait = time.Duration(args.seconds() * float64(time.Second))
	}
	run := func(ctx context.Context) (tool.Result, error) { return b.runShell(ctx, c) }
	effect := tool.Effect{Kind: tool.Execute, Target: args.Command, Confined: c.Sandboxed}
	return tool.Action{Summary: firstLine(args.Command), Effects: []tool.Effect{effect}, Run: run}, nil
}

func (b *Box) runShell(ctx context.Context, c process.Command) (tool.Result, error) {
	if err := b.checkPaths(c); err != nil {
		return tool.Result{}, err
	}
	if b.env != nil {
		c.Env = b.env()
	}
	watcher := exitstatus.Watch(c.Script)
	c.Watcher = watcher
	o, err := redactingShell{b.shell, b.ws}.run(ctx, c)
	if err != nil {
		return tool.Result{}, err
	}
	failed := o.Exit != 0 || o.End == process.TimedOut || o.End == process.Canceled
	text, refusals := showOutput(o.Output), b.connections.takeRefusals()
	for _, refusal := range refusals {
		text = note(text, "%s", refusal)
	}
	if failed && len(refusals) == 0 {
		if hint := b.sandboxHint(c, text); hint != "" {
			text = note(text, "%s", hint)
		}
	}
	for _, port := range b.track(c) {
		text = note(text, "%s", port)
	}
	status, remark := commandStatus(c.Script, watcher, o)
	if remark != "" {
		text = note(text, "%s", remark)
	}
	return tool.Result{Text: note(text, "%s", showEnd(c, o, b.background)), Failed: failed, Command: status, Lingers: o.LeftRunning || o.End == process.Running}, nil
}

// checkPaths rejects a command that names an ancestor's checkout, and so would work there instead
// of in the agent's worktree. It does not rewrite the path, because the command may only be
// writing that text to a file.
func (b *Box) checkPaths(c process.Command) error {
	if b.policy.MountsCopy(c) {
		return nil
	}
	if _, path, _ := b.ws.Limits().Redirect.Command(c.Script); path != "" {
		return fmt.Errorf("the command did not run, because %s is your caller's checkout and not your worktree; "+
			"send it again with relative paths", path)
	}
	return nil
}

func showOutput(o process.Output) string {
	if o.Omitted == 0 {
		return o.Head
	}
	return note(o.Head, "%d bytes left out; %s", o.Omitted, showLog(o)) + "\n" + o.Tail
}

func showLog(o process.Output) string {
	switch {
	case o.LogErr != "":
		return "the output could not be saved: " + o.LogErr
	case o.LogFull:
		return fmt.Sprintf("the first %d MB of output are in %s", process.MaxLog>>20, o.Log)
	}
	return "all output is in " + o.Log
}

func showEnd(c process.Command, o process.Outcome, background Background) string {
	switch {
	case o.End == process.TimedOut:
		return fmt.Sprintf("killed after %g s; give it a longer timeout (up to %d), or set background if it is a server", c.Wait.Seconds(), maxTimeout)
	case o.End == process.Canceled:
		return "canceled and killed; check what it had done before you run it again"
	case o.End == process.Running:
		return fmt.Sprintf("running as pid %d until %s, or run kill -- -%[1]d; %[3]s", o.PID, background.end(), showLog(o.Output))
	case o.LeftRunning && c.Background:
		return fmt.Sprintf("exit %d; what it started is still running, in process group %d; %s", o.Exit, o.PID, showLog(o.Output))
	case o.LeftRunning:
		return fmt.Sprintf("exit %d; what it started is still running, and its output is dropped (background keeps it)", o.Exit)
	}
	return fmt.Sprintf("exit %d", o.Exit)
}
