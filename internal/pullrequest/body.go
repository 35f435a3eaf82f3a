package pullrequest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/branches"
	"github.com/cadre/cadre/internal/worktree"
)

// These comments enclose cadre's part of a description. An update leaves the text around them alone.
const (
	sectionStart = "<!-- cadre: start -->"
	sectionEnd   = "<!-- cadre: end -->"
)

// These limits keep a description within what forges and command lines accept.
const (
	maxLines      = 40
	maxLineLength = 160
)

// title returns the wanted title, or else one from the subject of the first commit.
func (p *Publisher) title(ctx context.Context, proposal worktree.Proposal, wanted string, checks branches.Checks) (string, error) {
	if strings.TrimSpace(wanted) == "" {
		subjects, err := p.git.Log(ctx, "%s", proposal.Onto+".."+proposal.Commit)
		if err != nil {
			return "", err
		}
		if wanted = append(subjects, "Work of "+proposal.Trees[0].Name)[0]; len(subjects) > 1 && len(proposal.Trees) > 1 {
			wanted += ", and " + event.Count(len(proposal.Trees)-1, "more change")
		}
	}
	return fmt.Sprintf("%.200s", strings.Join(strings.Fields(checks.LogRedactor()(wanted)), " ")), nil
}

// body returns the description of a pull request. It has only facts from git and from cadre's own
// check. An agent's report is left out, because it is a claim, and may quote the user's uncommitted files.
func (p *Publisher) body(ctx context.Context, plan storedPlan, checks branches.Checks) (string, error) {
	onto, commit := plan.Proposal.Onto, plan.Proposal.Commit
	subjects, err1 := p.git.Log(ctx, "%s", onto+".."+commit)
	stat, err2 := p.git.Text(ctx, "diff-tree", "-r", "-M", fmt.Sprintf("--stat=100,70,%d", maxLines-2), onto, commit)
	unpushed, err3 := p.unpushed(ctx, plan)
	parts := []string{sectionStart, "Agents made these changes with cadre. The facts below come from git and from cadre's own check, not from a model."}
	redact := checks.LogRedactor()
	add := func(heading string, lines ...string) {
		parts = append(parts, heading, codeBlock(redact(strings.Join(lines, "\n"))))
	}
	switch v := plan.Verify; {
	case v == nil:
		parts = append(parts, "**Not verified:** no verify command is set.")
	case v.Passed:
		add("**Verification passed** on the files of this branch:", v.Command)
	default:
		add("**Verification failed** on the files of this branch:", v.Command)
	}
	add("**Agents**", agentLines(plan.Agents)...)
	add("**Commits**", subjects...)
	add("**Files**", stat)
	if len(unpushed) > 0 {
		add("**Earlier commits** on which the work builds, and which the base branch lacks:", unpushed...)
	}
	return strings.Join(append(parts, sectionEnd), "\n\n"), errors.Join(err1, err2, err3)
}

// agentLines lists the agents, starting with those whose work is incomplete, so that no cut hides them.
func agentLines(agents []Agent) []string {
	var incomplete, complete []string
	for _, a := range agents {
		line := a.Name + ": completed"
		if !a.Finished() {
			line = fmt.Sprintf("%s: did not complete (%s), so its work may be unfinished", a.Name, a.Status)
		}
		if a.Partial {
			line += "; it also changed files that are not in this branch, such as ignored ones"
		}
		if a.Finished() && !a.Partial {
			complete = append(complete, line)
		} else {
			incomplete = append(incomplete, line)
		}
	}
	return append(incomplete, complete...)
}

// codeBlock returns text as a block of code, in which it cannot mention
// a user, close an issue, load an image or run one of GitLab's quick actions.
func codeBlock(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r", ""), "\n")
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], fmt.Sprintf("and %d more", len(lines)-maxLines))
	}
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.*s", maxLineLength, line)
	}
	text, fence := strings.Join(lines, "\n"), "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "\n" + text + "\n" + fence
}

// replaceSection returns description with section in place of cadre's earlier one, or after it if it has none.
func replaceSection(description, section string) string {
	start, end := strings.Index(description, sectionStart), strings.LastIndex(description, sectionEnd)
	if start < 0 || end < start {
		return strings.TrimSpace(description + "\n\n" + section)
	}
	return description[:start] + section + description[end+len(sectionEnd):]
}
