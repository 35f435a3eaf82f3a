package tools

import (
	"context"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/process"
)

// MaxTail is the maximum length of [Checked.Tail] in bytes.
const MaxTail = 4 << 10

const lastLines = 20

// Checked is the result of a command that cadre itself ran, such as the verify command.
type Checked struct {
	Exit     int // the exit status, or -1 if the command timed out
	TimedOut bool
	Tail     string // the last 20 lines of its output, 4 KB at most, redacted
}

// Check runs a command with the same restrictions as the agent's shell tool, but without asking
// the gate. It returns an error only if ctx is done or the command could not start.
func (b *Box) Check(ctx context.Context, command string, timeout time.Duration) (Checked, error) {
	if b.remote != nil {
		return b.remote.Check(ctx, command, timeout)
	}
	run := process.Command{Script: command, Wait: timeout, Sandboxed: b.Sandboxed()}
	if err := b.redirect(&run); err != nil {
		return Checked{}, err
	}
	o, err := redactingShell{b.shell, b.ws}.runUnapproved(ctx, run)
	if err != nil {
		return Checked{}, err
	}
	if o.End == process.Canceled {
		return Checked{}, ctx.Err()
	}
	text := o.Head
	if o.Omitted > 0 {
		text = o.Tail
	}
	for _, refusal := range b.connections.takeRefusals() {
		text = note(text, "%s", refusal)
	}
	text = strings.TrimRight(text, "\r\n")
	lines := strings.Split(strings.ToValidUTF8(text[max(0, len(text)-MaxTail):], ""), "\n")
	c := Checked{Exit: o.Exit, Tail: strings.Join(lines[max(0, len(lines)-lastLines):], "\n")}
	if o.End == process.TimedOut {
		c.Exit, c.TimedOut = -1, true
	}
	return c, nil
}

// redirect replaces the paths of the parents' checkouts in c's script with those of the worktree. It
// does so even if the worktree is mounted at those paths, because the script may hand a path to a
// daemon such as Docker's, which does not see the mount.
func (b *Box) redirect(c *process.Command) error {
	redirect := b.ws.Limits().Redirect
	if err := redirect.CheckUnredirected(c.Script, b.ws.Root()); err != nil {
		return err
	}
	script, _, err := redirect.Command(c.Script)
	if err == nil {
		c.Script = script
	} else if !b.policy.MountsCopy(*c) {
		return err
	}
	if c.Sandboxed || b.policy.EnforcesReadOnly() { // The checkouts are replaced or hidden.
		return nil
	}
	return redirect.CheckScripts(c.Script, b.ws.Root())
}
