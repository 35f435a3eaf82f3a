package command

import (
	"context"
	"flag"
	"fmt"
	"strings"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

// pullRequest shows what would be published, and asks. The answer comes back as "/pr --confirm PLAN".
func pullRequest(ctx context.Context, in Input) (Result, error) {
	var opts cadre.PullRequestOptions
	flags := flag.NewFlagSet("pr", flag.ContinueOnError)
	flags.StringVar(&opts.Title, "title", "", "")
	flags.StringVar(&opts.Message, "message", "", "")
	flags.StringVar(&opts.Base, "base", "", "")
	yes, planID := flags.Bool("yes", false, ""), flags.String("confirm", "", "")
	agent, err := parseAgentAndFlags(in.Args, flags)
	if err != nil {
		return Result{}, err
	} else if (agent == "") == (*planID == "") {
		return Result{}, ErrUsage
	}
	var result Result
	if agent != "" {
		plan, err := in.Session.PlanPullRequest(ctx, agent, opts)
		if err != nil {
			return Result{}, err
		} else if !*yes {
			return DescribePlan(plan), nil
		}
		*planID, result.Lines = plan.ID, PlanWarnings(plan)
	}
	repository, err := cadre.OpenRepository(ctx, in.Options)
	if err != nil {
		return result, err
	}
	pr, err := repository.OpenPullRequest(ctx, *planID)
	if err != nil {
		return result, err
	}
	_ = in.Session.RefreshBranches(ctx) // This puts the link on the branches' cards. If it fails, the next refresh does.
	result.Lines = append(result.Lines, view.Span{Text: DescribeOpened(pr), Tone: view.Good})
	return result, nil
}

// DescribePlan returns what the user is shown and asked before a pull request is published.
func DescribePlan(plan *cadre.PullRequestPlan) Result {
	names := make([]string, len(plan.Agents))
	for i, a := range plan.Agents {
		names[i] = a.Name
	}
	r := Result{Title: "Pull request: " + plan.Title, Diff: plan.Diff, Table: &Table{Rows: [][]string{
		{"Agents", fmt.Sprintf("%.300s", strings.Join(names, ", "))},
		{"Branch", plan.Branch + " on " + plan.Remote},
		{"Base", plan.Base + " of " + plan.Repository},
	}}}
	if plan.Verify != nil && plan.Verify.Passed {
		r.Lines = []view.Span{{Text: "Verify passed on exactly these files: " + plan.Verify.Command, Tone: view.Good}}
	}
	r.Lines = append(r.Lines, PlanWarnings(plan)...)
	r.Confirm = &Confirm{Label: "Open pull request", Command: "pr", Args: "--confirm " + plan.ID}
	work, then := "this work", "open a draft pull request"
	if len(plan.Unpushed) > 0 {
		work += ", with " + event.Count(len(plan.Unpushed), "commit") + " of your own,"
	}
	if plan.URL != "" {
		r.Title, r.Confirm.Label, then = "Update of a pull request", "Update pull request", "update "+plan.URL
	}
	r.Confirm.Question = fmt.Sprintf("Push %s and %s?", work, then)
	return r
}

// PlanWarnings returns what the user must be told about a pull request, even if they are not asked.
func PlanWarnings(plan *cadre.PullRequestPlan) (lines []view.Span) {
	warn := func(format string, args ...any) {
		lines = append(lines, view.Span{Text: fmt.Sprintf(format, args...), Tone: view.Warn})
	}
	if plan.Verify == nil {
		warn("Not verified: no verify command is set. The description says so.")
	} else if !plan.Verify.Passed {
		warn("Verify fails on these files, which have none of your uncommitted changes. The description says that it failed.\n%s", strings.TrimSpace(plan.Verify.Output))
	}
	for _, a := range plan.Agents {
		if !a.Finished() {
			warn("%s did not complete (%s). The description says so.", a.Name, a.Status)
		}
	}
	if len(plan.Unpushed) > 0 {
		warn("This also publishes %s of your own that the remote's %s does not have:\n%s",
			event.Count(len(plan.Unpushed), "commit"), plan.Base, strings.Join(plan.Unpushed, "\n"))
	}
	if plan.Replaces {
		warn("The work has been rebuilt, so this replaces the commits that cadre pushed before.")
	}
	for _, sentence := range plan.LeftOut {
		warn("%s", sentence)
	}
	return lines
}

// DescribeOpened says where a pull request is.
func DescribeOpened(pr cadre.PullRequest) string {
	if pr.Updated {
		return "Updated the pull request " + pr.URL
	}
	return "Opened the draft pull request " + pr.URL
}
