package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/cadre/cadre"
)

type flowFlags struct {
	Synthesize *string `placeholder:"AGENT[:TASK]" help:"The agent that merges the outputs into one answer."`
}

type parallelCmd struct {
	flowFlags
	Steps []string `arg:"" name:"agent:task" help:"Piped input is added to each task, or stands at {input}."`
}

func (c *parallelCmd) Run(ctx context.Context, f *flags) error {
	flow := cadre.Parallel()
	for _, text := range c.Steps {
		flow.Steps = append(flow.Steps, cadre.ParseStep(text))
	}
	return c.run(ctx, f, flow, nil)
}

type chainCmd struct {
	flowFlags
	Preset string   `placeholder:"NAME" help:"Run this saved chain; the arguments are its input."`
	Steps  []string `arg:"" optional:"" name:"agent[:task]" help:"NAME=AGENT:TASK names an output. A + between steps runs them side by side."`
}

func (c *chainCmd) Run(ctx context.Context, f *flags) error {
	if c.Preset != "" {
		return c.run(ctx, f, cadre.SavedChain(c.Preset, strings.Join(c.Steps, " ")), nil)
	}
	steps, err := cadre.ParseChain(c.Steps)
	if err != nil {
		return err
	}
	return c.run(ctx, f, cadre.Chain(steps...), nil)
}

type mapCmd struct {
	flowFlags
	Name  string   `arg:"" name:"agent" help:"The agent's name."`
	Task  string   `arg:"" help:"Its job, with {item} where each item goes."`
	Items []string `arg:"" optional:"" name:"item" help:"Without these, each line of stdin is one."`
}

func (c *mapCmd) Run(ctx context.Context, f *flags) error {
	return c.run(ctx, f, cadre.Map(cadre.Step{Agent: c.Name, Task: c.Task}), func() (items []string, err error) {
		switch {
		case len(c.Items) > 0:
			return c.Items, nil
		case term.IsTerminal(int(os.Stdin.Fd())):
			return nil, errors.New("there are no items; give them after the task, or pipe them in, one a line")
		}
		if items, err = fromStdin(ctx, cadre.ReadItems); err == nil && len(items) == 0 {
			warn("there are no items, so there is nothing to do")
		}
		return items, err
	})
}

// run gives flow what the flags say, and with items, those in place of piped input.
func (c *flowFlags) run(ctx context.Context, f *flags, flow cadre.Flow, items func() ([]string, error)) error {
	if f.shapesLead() {
		return errors.New("a flow has no lead, so --agent, --team, --preamble and --tools do not go with it; name a team's leader as a step")
	}
	prompt, err := f.prompt()
	if err != nil {
		return err
	}
	job, err := f.job()
	if err != nil {
		return err
	}
	flow.Schema, flow.BestOf, flow.Worktree, flow.Input = job.Schema, job.BestOf, job.Worktree, flow.Input+" "+prompt
	if c.Synthesize != nil {
		flow.Synthesize = new(cadre.ParseStep(*c.Synthesize))
	}
	return f.drive(f.options(), nil, func(s *cadre.Session) (*cadre.Result, error) {
		if items != nil {
			flow.Items, err = items()
		} else {
			flow.Input, err = withInput(ctx, s, flow.Input)
		}
		if err != nil {
			return nil, err
		}
		return s.RunFlow(ctx, flow)
	})
}
