package branches

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cadre/cadre/event"
)

// An AskFunc puts a question to the user about the branch of the named agent.
type AskFunc func(ctx context.Context, agent string, q event.Question) (event.Answer, error)

// SetAsk makes merges ask the user about a check that needs approval, instead of failing.
func (r *Repository) SetAsk(ask AskFunc) { r.ask = ask }

// An unapprovedError ends a merge whose check needs the user's approval.
type unapprovedError struct {
	error
	// action is what an approval adds to [Repository.approved].
	action   string
	question event.Question
}

func runAction(command string) string  { return "run " + command }
func connectAction(host string) string { return "connect to " + host }

func untrustedCommand(command string) error {
	return &unapprovedError{
		fmt.Errorf("nothing was merged: the project wants to run %q; allow that with --yes or `cadre trust`", command),
		runAction(command), event.Question{Kind: event.Approval, Text: "Run the project's command to check the merge", Detail: command},
	}
}

func unlistedHost(command, host string) error {
	return &unapprovedError{
		fmt.Errorf("nothing was merged, because %q failed after it was refused a connection; allow that with --allow net:%s", command, host),
		connectAction(host), event.Question{Kind: event.Approval, Text: "Connect to " + host + " to check the merge", Detail: command},
	}
}

// Approved returns the set of what the user has allowed checks to do. The caller may add to it.
func (r *Repository) Approved() map[string]bool { return r.approved }

// Asking calls attempt, which checks the work of an agent, and calls it again after each approval that
// it needs. It asks between attempts, so that the checkout is not locked while the user decides.
func (r *Repository) Asking(ctx context.Context, agent string, attempt func() error) error {
	for {
		err := attempt()
		needed, ok := errors.AsType[*unapprovedError](err)
		if !ok || r.ask == nil {
			return err
		}
		answer, err := r.ask(ctx, agent, needed.question)
		if err != nil {
			return err
		}
		if !answer.Yes {
			return errors.New(strings.TrimSuffix(fmt.Sprintf("nothing was merged, because its check was not allowed to %s: %s", needed.action, answer.Text), ": "))
		}
		r.approved[needed.action] = true
	}
}
