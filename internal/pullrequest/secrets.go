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
	added, err := p.git.AddedLines(ctx, "log", "--no-show-signature", plan.Proposal.Onto+".."+plan.Proposal.Commit)
	if err != nil {
		return err
	}
	redact := checks.Redactor()
	for file, lines := range added {
		if text := strings.Join(lines, ""); redact(text) != text {
			return fmt.Errorf("the work adds what looks like a secret to %s; if it is none, set scan_secrets = false in your own settings", file)
		}
	}
	return nil
}
