package pullrequest

import (
	"context"
	"fmt"
	"strings"

	"github.com/cadre/cadre/internal/branches"
)

// checkPublishable returns an error if the plan's commits have something that must not leave this machine.
func (p *Publisher) checkPublishable(ctx context.Context, plan storedPlan, checks branches.Checks) error {
	if err := p.checkout.Branches().CheckPublishable(ctx, plan.Proposal, plan.BaseCommit); err != nil {
		return err
	}
	// Each commit is searched, because the history keeps a secret that a later commit removes.
	patches, err := p.git.Output(ctx, "log", "--patch", "--unified=0", "--format=", "--no-show-signature", "--no-ext-diff", "--no-textconv",
		"--src-prefix=a/", "--dst-prefix=b/", "--output-indicator-new=>", plan.Proposal.Onto+".."+plan.Proposal.Commit, "--")
	if err != nil {
		return err
	}
	redact := checks.Redactor()
	for file, added := range addedLines(patches) {
		if redact(added) != added {
			return fmt.Errorf("the work adds what looks like a secret to %s; if it is none, set scan_secrets = false in your own settings", file)
		}
	}
	return nil
}

// addedLines returns the text that patches add to each file. The patches must mark added lines with ">".
func addedLines(patches string) map[string]string {
	lines, file := map[string][]string{}, ""
	for line := range strings.Lines(patches) {
		if name, ok := strings.CutPrefix(line, "+++ "); ok {
			file = strings.TrimPrefix(strings.TrimSpace(name), "b/")
		} else if text, ok := strings.CutPrefix(line, ">"); ok {
			lines[file] = append(lines[file], text)
		}
	}
	added := make(map[string]string, len(lines))
	for file := range lines {
		added[file] = strings.Join(lines[file], "")
	}
	return added
}
