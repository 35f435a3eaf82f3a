// Package git runs the git program, and offers the operations on objects and
// index files that cadre builds on. It knows nothing about agents.
//
// Every command runs unattended: git starts no hook, daemon or prompt, and its
// output does not depend on the user's locale or color settings.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/process"
)

const (
	// timeout ends a command that would otherwise wait forever, as it does for a stuck filter.
	timeout   = 10 * time.Minute
	maxStderr = 2 << 10
)

// unattendedConfig turns off hooks, daemons, housekeeping and downloads of LFS
// objects, and fixes the format of git's output.
const unattendedConfig = `core.hooksPath=` + os.DevNull + ` core.fsmonitor=false core.askPass= core.safecrlf=false core.quotePath=false
	gc.auto=0 maintenance.auto=false submodule.recurse=false checkout.workers=0 merge.conflictStyle=merge
	i18n.commitEncoding=UTF-8 i18n.logOutputEncoding=UTF-8 color.ui=false color.grep=false log.showSignature=false
	lfs.url=file:///none lfs.skipDownloadErrors=true`

// ErrTooLong means that a command printed more than [Command.WithLimit] allows.
var ErrTooLong = errors.New("too much output")

// A Command describes where and how git runs. It is a value: the With methods
// return a changed copy, and one Command can run any number of times.
type Command struct {
	dir    string
	env    []string
	config []string
	input  string
	stdin  io.Reader
	stdout io.Writer
	limit  int
}

// New returns a Command that runs in dir. Git gets env, without the variables
// that would point it at another repository or index.
func New(dir string, env []string) Command {
	env = slices.DeleteFunc(slices.Clone(env), selectsRepository)
	return Command{dir: dir, env: env, config: strings.Fields(unattendedConfig)}.WithEnv(
		"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1",
		"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS=", "SSH_ASKPASS_REQUIRE=never")
}

// selectsRepository reports whether an environment entry may change what git
// works on. Git sets such variables for its hooks, from which cadre may be run.
func selectsRepository(entry string) bool {
	name, ok := strings.CutPrefix(entry, "GIT_")
	harmless := []string{"CONFIG_", "AUTHOR_", "COMMITTER_", "EXEC_PATH=", "CEILING_DIRECTORIES=", "LFS_", "SSH", "SSL_"}
	return ok && !slices.ContainsFunc(harmless, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Env returns the environment that git gets.
func (c Command) Env() []string { return c.env }

// WithEnv adds environment entries of the form NAME=value.
func (c Command) WithEnv(env ...string) Command {
	c.env = slices.Concat(c.env, env)
	return c
}

// WithConfig adds settings of the form key=value, as git -c takes them.
func (c Command) WithConfig(settings ...string) Command {
	c.config = slices.Concat(c.config, settings)
	return c
}

// WithInput makes text the standard input of each run.
func (c Command) WithInput(text string) Command {
	c.input = text
	return c
}

// WithStdin makes r the standard input.
func (c Command) WithStdin(r io.Reader) Command {
	c.stdin = r
	return c
}

// WithStdout sends the output to w instead of returning it.
func (c Command) WithStdout(w io.Writer) Command {
	c.stdout = w
	return c
}

// WithLimit ends a run with [ErrTooLong] once it has printed more than limit bytes.
func (c Command) WithLimit(limit int) Command {
	c.limit = limit
	return c
}

// WithWorkTree names the working tree and the git directory explicitly, so
// that no .git file under root can choose the repository.
func (c Command) WithWorkTree(root, gitDir string) Command {
	c.dir = root
	return c.WithEnv("GIT_DIR="+gitDir, "GIT_WORK_TREE="+root)
}

func (c Command) build(ctx context.Context, args []string) *exec.Cmd {
	var flags []string
	for _, setting := range c.config {
		flags = append(flags, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, "git", append(flags, args...)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.dir, c.env, 2*time.Second
	process.Detach(cmd)
	return cmd
}

// Output runs git and returns what it printed, even if it failed.
func (c Command) Output(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it took over %v; look for a stuck filter", timeout))
	defer cancel()
	stdout, stderr := limitedBuffer{limit: c.limit, overflowErr: ErrTooLong}, limitedBuffer{limit: maxStderr}
	cmd := c.build(ctx, args)
	cmd.Stdin = cmp.Or[io.Reader](c.stdin, strings.NewReader(c.input))
	cmd.Stdout, cmd.Stderr = cmp.Or[io.Writer](c.stdout, &stdout), &stderr
	err := cmd.Run()
	switch {
	case stdout.truncated:
		err = ErrTooLong
	case errors.Is(err, exec.ErrWaitDelay): // git succeeded, but a filter's daemon still has the pipe open
		err = nil
	case err != nil && ctx.Err() != nil:
		err = fmt.Errorf("git %s: %w", args[0], context.Cause(ctx))
	case err != nil:
		err = &commandError{args[0], stderr.text.String(), err}
	}
	return stdout.text.String(), err
}

// Text is like [Command.Output], but drops the final newline.
func (c Command) Text(ctx context.Context, args ...string) (string, error) {
	out, err := c.Output(ctx, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// List runs git and returns the NUL-terminated fields that it printed.
func (c Command) List(ctx context.Context, args ...string) ([]string, error) {
	out, err := c.Output(ctx, args...)
	return SplitNUL(out), err
}

// Run runs git and discards what it printed.
func (c Command) Run(ctx context.Context, args ...string) error {
	_, err := c.Output(ctx, args...)
	return err
}

// RunToEnd runs a command that must not stop halfway. Canceling ctx does not
// end it, and it shares no pipe with this process, so it also survives a kill.
func (c Command) RunToEnd(ctx context.Context, args ...string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	log, err := os.CreateTemp("", "cadre-git-")
	if err != nil {
		return err
	}
	defer os.Remove(log.Name())
	defer log.Close()
	cmd := c.build(ctx, args)
	cmd.Stdin, cmd.Stderr = c.stdin, log
	if err := cmd.Run(); err != nil {
		stderr := make([]byte, maxStderr)
		n, _ := log.ReadAt(stderr, 0)
		return &commandError{args[0], string(stderr[:n]), err}
	}
	return nil
}

// CheckVersion returns an error if the installed git is too old for cadre.
func (c Command) CheckVersion(ctx context.Context) error {
	version, err := c.Text(ctx, "version")
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor); err != nil || major*1000+minor < 2038 {
		return fmt.Errorf("this needs git 2.38 or newer, and found %q; upgrade git", version)
	}
	return nil
}

// A commandError is a failed command, described by what git printed to stderr.
type commandError struct {
	subcommand, stderr string
	err                error
}

func (e *commandError) Error() string {
	return "git " + e.subcommand + ": " + cmp.Or(strings.TrimSpace(withoutRefusingProgram(e.stderr)), e.err.Error())
}

func (e *commandError) Unwrap() error { return e.err }

// IsExit1 reports whether git exited with status 1. Commands that answer a
// question, such as grep and merge-base, use that status for "no".
func IsExit1(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// IgnoreExit1 returns nil if [IsExit1] is true of err, and otherwise err.
func IgnoreExit1(err error) error {
	if IsExit1(err) {
		return nil
	}
	return err
}

// SplitNUL splits the output of a command that was run with -z.
func SplitNUL(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// A limitedBuffer stores the first limit bytes that are written to it, or all of them if limit is 0.
type limitedBuffer struct {
	text        strings.Builder
	limit       int
	overflowErr error // returned by a write past the limit; may be nil
	truncated   bool
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if room := b.limit - b.text.Len(); b.limit > 0 && len(p) > room {
		b.text.Write(p[:room])
		b.truncated = true
		return len(p), b.overflowErr
	}
	return b.text.Write(p)
}
