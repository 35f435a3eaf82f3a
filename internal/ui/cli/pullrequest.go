package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/internal/ui/screen"
	"github.com/cadre/cadre/internal/view/command"
)

type prCmd struct {
	Name    string `arg:"" name:"agent" help:"Name an agent or a branch, or write \"all\" for one pull request with all the completed work of the latest session."`
	Title   string `placeholder:"TEXT" help:"Give a new pull request this title, instead of the subject of its first commit."`
	Message string `placeholder:"TEXT" help:"Publish the new work as one commit with this message."`
	Base    string `placeholder:"BRANCH" help:"Open the pull request against this branch, instead of the one on which the work began."`
	Preview bool   `help:"Show the description and the diff, and publish nothing."`
}

func (c *prCmd) Run(ctx context.Context, f *flags) error {
	canAsk := term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
	if !f.Yes && !c.Preview && !canAsk {
		return errors.New("there is no terminal on which to ask before publishing; pass --yes to publish, or --preview to see what would be published")
	}
	repo, err := cadre.OpenRepository(ctx, f.options())
	if err != nil {
		return err
	}
	plan, err := c.plan(ctx, repo)
	if err != nil {
		return failedIf(err, f, errors.Is(err, cadre.ErrNothingToPublish))
	}
	description := command.DescribePlan(plan)
	printPlan(description)
	if c.Preview && f.Format != text {
		return printJSON(map[string]any{"ok": true, "plan": plan})
	} else if c.Preview {
		return f.printDiff(plan.Body + "\n\n" + plan.Diff)
	}
	if !f.Yes {
		if yes, err := screen.Confirm(ctx, description.Confirm.Question); err != nil {
			return errInterrupted
		} else if !yes {
			return failedIf(errors.New("nothing was published"), f, true)
		}
	}
	pr, err := repo.OpenPullRequest(ctx, plan.ID)
	if err != nil {
		return failedIf(err, f, isCommitError(err))
	} else if f.Format != text {
		return printJSON(map[string]any{"ok": true, "plan": plan, "pull_request": pr})
	}
	_, err = fmt.Println(screen.Line(command.DescribeOpened(pr)))
	return err
}

func (c *prCmd) plan(ctx context.Context, repo *cadre.Repository) (_ *cadre.PullRequestPlan, err error) {
	var chosen cadre.Selection
	switch c.Name {
	case "":
		return nil, errors.New(`name an agent, or write "all"`)
	case "all":
		chosen, err = repo.Select(ctx, false)
	default:
		chosen.Ready, err = repo.Branches(ctx, c.Name)
	}
	if err != nil {
		return nil, err
	}
	for _, b := range chosen.Unfinished {
		warn(fmt.Sprintf("left out %s (%s), which did not complete; to publish its work anyway, run `cadre pr %s`", b.Name, b.Status, b.Branch))
	}
	return repo.PlanPullRequest(ctx, chosen.Ready, cadre.PullRequestOptions{Title: c.Title, Message: c.Message, Base: c.Base, All: c.Name == "all"})
}

func printPlan(r command.Result) {
	lines := append([]string{r.Title}, screen.Columns(r.Table.Rows)...)
	for _, line := range r.Lines {
		lines = append(lines, "", line.Text)
	}
	fmt.Fprint(os.Stderr, screen.Clean(strings.Join(lines, "\n")), "\n\n")
}

func isCommitError(err error) bool {
	_, ok := errors.AsType[*cadre.CommitError](err)
	return ok
}

// failedIf returns err. If the work has failed, as opposed to the command being
// unusable, it prints err instead, and returns the exit status for failed work.
func failedIf(err error, f *flags, workFailed bool) error {
	if !workFailed {
		return err
	}
	fail(f.Format, err)
	return exitFailed
}
