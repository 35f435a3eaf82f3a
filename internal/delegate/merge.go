package delegate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/callgate"
	"github.com/cadre/cadre/internal/site"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/internal/worktree"
	"github.com/cadre/cadre/tool"
)

var mergeTool = tools.Definition("merge")

type mergeArgs struct {
	Agent   string `json:"agent"`
	Preview bool   `json:"preview"`
}

func (c *agentTools) merge(args mergeArgs) (tool.Action, error) {
	name := args.Agent
	if name == "all" {
		name = ""
	} else if _, err := c.agent.Children.Find(name); err != nil {
		return tool.Action{}, err
	}
	branches, err := c.agent.Site.Merger.Branches(name)
	if err != nil {
		return tool.Action{}, err
	}
	if len(branches) == 0 {
		return tool.Action{}, errors.New("no isolated child of yours has ended with changes")
	}
	if args.Preview {
		return tool.Action{Summary: "preview " + args.Agent, Effects: effects(tool.Read, branches), Run: func(context.Context) (tool.Result, error) {
			return preview(branches)
		}}, nil
	}
	return tool.Action{Summary: args.Agent, Effects: c.withHookNotice(effects(tool.Write, branches)), Run: func(ctx context.Context) (tool.Result, error) {
		merge := c.agent.Site.Merger.Merge
		if callgate.ApprovedByUser(ctx) { // A commit hook may run the child's code with the user's rights.
			merge = c.agent.Site.Merger.MergeAsUser
		}
		outcomes, err := merge(ctx, branches)
		return c.merged(outcomes, branches), err
	}}, nil
}

// withHookNotice makes a merge's approval start by saying that it runs the user's commit hooks, if they have any.
func (c *agentTools) withHookNotice(effects []tool.Effect) []tool.Effect {
	if len(effects) == 0 {
		return effects
	}
	preview := effects[0].Preview
	effects[0].Preview = func() (text string, err error) {
		if preview != nil {
			text, err = preview()
		}
		if c.agent.Site.Merger.RunsHooks() {
			text = "Your commit hooks will run on this work, outside the sandbox.\n" + text
		}
		return text, err
	}
	return effects
}

// effects returns an effect for each file of the branches, so that a merge is subject to the same
// rules and ownership as a write.
func effects(kind tool.Kind, branches []site.Branch) (effects []tool.Effect) {
	for _, b := range branches {
		for i, path := range b.Paths {
			effects = append(effects, tool.Effect{Kind: kind, Target: path})
			if i == len(b.Paths)-1 && kind == tool.Write {
				effects[len(effects)-1].Preview = b.Diff
			}
		}
	}
	return effects
}

func preview(branches []site.Branch) (result tool.Result, err error) {
	for _, b := range branches {
		diff, err := b.Diff()
		if err != nil {
			return result, err
		}
		result.Text += fmt.Sprintf("%s %s, on %s:\n%s\n", mark, b.Tree.Name, b.Tree.Branch, Sanitize(diff))
	}
	return result, nil
}

func (c *agentTools) merged(outcomes []worktree.Outcome, branches []site.Branch) (result tool.Result) {
	var lines []string
	for i, o := range outcomes {
		line := fmt.Sprintf("%s %s: %s", mark, o.Tree.Name, Describe(o, c.agent.Site.Verifier.Command() != ""))
		switch o.Status {
		case worktree.Conflict, worktree.Failed:
			result.Failed = true
			line += " Resume it to fix this: it will get your latest files.\n" + Sanitize(o.Detail)
		case worktree.OtherBranch:
			result.Failed = true
			line += " That is for the person to decide, so do not switch branches. Tell them:\n" + Sanitize(o.Detail)
		case worktree.AsCommits, worktree.AsEdits:
			for _, path := range branches[i].Paths {
				result.Changed = append(result.Changed, c.agent.Site.Workspace().Rel(path))
			}
		case worktree.Nothing:
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	result.Text = strings.Join(lines, "\n")
	return result
}

// Describe returns a sentence about the outcome of merging one branch. verified says whether a verify
// command is set.
func Describe(o worktree.Outcome, verified bool) string {
	how := ", unverified, since no verify command is set."
	if verified {
		how = ", and verify passed on the result."
	}
	for _, advice := range o.Stale {
		how += " " + Sanitize(oneLine(advice))
	}
	switch files := event.Count(len(o.Files), "file"); o.Status {
	case worktree.AsCommits:
		if o.Squashed {
			return "merged " + files + " in one commit" + how
		}
		return "merged " + files + " as commits" + how
	case worktree.AsEdits:
		return "merged " + files + " as uncommitted edits" + how
	case worktree.Conflict:
		return fmt.Sprintf("not merged, because of a conflict in %.600s. Its branch remains.", Sanitize(oneLine(strings.Join(o.Files, ", "))))
	case worktree.Failed:
		return "not merged, because verify fails with it. Its branch remains."
	case worktree.OtherBranch:
		return "not merged, because another branch has been checked out since its work began. Its branch remains."
	}
	return "nothing to merge."
}
