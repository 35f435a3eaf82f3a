package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/internal/ui/demo"
)

type promptCmd struct{}

func (promptCmd) Run(ctx context.Context, f *flags) error {
	if f.chats() {
		return f.chat(ctx, nil)
	}
	if f.Prompt == nil && term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New("give a job with -p \"…\". `cadre demo` shows one, and `cadre --help` lists the commands")
	}
	return f.runJob(ctx, nil, (*cadre.Session).Prompt)
}

type runCmd struct {
	Name string   `arg:"" name:"agent" help:"The agent's name."`
	Task []string `arg:"" optional:"" help:"Its job. Piped input is added."`
}

func (c *runCmd) Run(ctx context.Context, f *flags) error {
	f.Agent = c.Name
	return f.runJob(ctx, c.Task, (*cadre.Session).Run)
}

type resumeCmd struct {
	Session  string `arg:"" optional:"" help:"Its id, or the start or end of it. The default is this folder's latest."`
	Headless bool   `help:"Just go on: open no terminal UI, and without -p, do not wait for piped input."`
}

func (c *resumeCmd) Run(ctx context.Context, f *flags) error {
	prompt, err := f.prompt()
	if err != nil {
		return err
	}
	if f.shapesLead() || f.Worktree || f.Schema != "" || f.BestOf != nil {
		return errors.New("a session keeps its lead and its job, so --agent, --team, --preamble, --tools, --schema, --best-of and --worktree do not go with resume; --disable does")
	}
	if !c.Headless && f.chats() {
		return f.chat(ctx, &c.Session)
	}
	return f.drive(f.options(), &c.Session, func(s *cadre.Session) (*cadre.Result, error) {
		if !c.Headless || f.Prompt != nil {
			if prompt, err = withInput(ctx, s, prompt); err != nil {
				return nil, err
			}
		}
		return s.Continue(ctx, prompt)
	})
}

type demoCmd struct {
	Web bool `help:"Show it in the web console."`
}

func (c *demoCmd) Run(ctx context.Context, f *flags) error {
	scratch, err := os.MkdirTemp("", "cadre-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	pace := time.Duration(0)
	if c.Web || term.IsTerminal(int(os.Stderr.Fd())) {
		pace = 450 * time.Millisecond
	}
	opts, err := demo.Prepare(scratch, pace)
	if err != nil {
		return err
	}
	if !c.Web && f.chats() {
		return watchDemo(ctx, opts)
	}
	fmt.Fprintf(os.Stderr, "%s\n\n$ cadre -p %q\n\n", demo.Notice, demo.Prompt)
	if c.Web {
		return (&serveCmd{Listen: "127.0.0.1:0", Idle: time.Hour}).serve(ctx, f, opts, demo.Prompt)
	}
	return f.drive(opts, nil, func(s *cadre.Session) (*cadre.Result, error) {
		return s.Prompt(ctx, cadre.Job{Prompt: demo.Prompt})
	})
}

// prompt returns -p's text. It may start with a dash, but is not itself a flag.
func (f *flags) prompt() (string, error) {
	if f.Prompt == nil {
		return "", nil
	}
	if strings.HasPrefix(*f.Prompt, "--") && !strings.ContainsAny(*f.Prompt, " \n") {
		return "", fmt.Errorf("-p needs a prompt, and got %s", *f.Prompt)
	}
	return *f.Prompt, nil
}

func (f *flags) shapesLead() bool {
	return f.Agent != "" || f.Team != "" || f.Preamble != "" || f.Tools != nil
}

// job returns all that the flags say of one, which is not its prompt.
func (f *flags) job() (job cadre.Job, err error) {
	job = cadre.Job{Agent: f.Agent, Team: f.Team, Tools: f.Tools, Preamble: f.Preamble, Worktree: f.Worktree}
	if f.BestOf != nil {
		if job.BestOf = *f.BestOf; job.BestOf < 1 {
			return job, fmt.Errorf("--best-of needs 1 or more attempts, not %d", job.BestOf)
		}
	}
	if f.Schema != "" {
		job.Schema, err = cadre.LoadSchema(f.Schema)
	}
	return job, err
}

// runJob gives the job of the flags, with words, -p and piped input as its prompt, to start.
func (f *flags) runJob(ctx context.Context, words []string, start func(*cadre.Session, context.Context, cadre.Job) (*cadre.Result, error)) error {
	prompt, err := f.prompt()
	if err != nil {
		return err
	}
	job, err := f.job()
	if err != nil {
		return err
	}
	return f.drive(f.options(), nil, func(s *cadre.Session) (*cadre.Result, error) {
		if job.Prompt, err = withInput(ctx, s, strings.Join(append(words, prompt), " ")); err != nil || job.Prompt == "" {
			return nil, cmp.Or(err, errors.New(`there is no job: give one with -p "…" or on stdin`))
		}
		return start(s, ctx, job)
	})
}
