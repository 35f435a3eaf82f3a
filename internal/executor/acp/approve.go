package acp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
	client "github.com/cadre/cadre/internal/extern/acp"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/hook"
	"github.com/cadre/cadre/tool"
)

// A concern is a reason why the user must approve a program's start.
type concern struct {
	// label names the concern in a card's title, and detail explains it.
	label, detail string
	// remedy tells a user who is not there how to avoid the question.
	remedy string
}

// approve returns nil if the program may start. All that the user must agree to is on one card.
func (r *run) approve(ctx context.Context) error {
	a, p, name := r.agent, r.program, r.model.Name
	concerns := r.unenforceable()
	if len(concerns) > 0 && a.Site.Rights.Mode == tool.ReadOnly {
		return fmt.Errorf("%s cannot start under readonly. %s To run it, %s", name, concerns[0].detail, concerns[0].remedy)
	}
	if a.Site.Rights.Mode == tool.Ask {
		// One card covers all its work, unless a rule or a hook needs to see as many of its calls as possible.
		p.launch.Silent = len(concerns) == 0
		if p.writes {
			concerns = append(concerns, r.writerConcern())
		}
	}
	login := r.needsConsent()
	if login {
		concerns = append(concerns, concern{
			"on your own login", "The commands that it runs can read that login, and cadre cannot remove secrets from what it sends to its model. " +
				"Your consent is remembered if you give it when asked, but not if you pass --yes.",
			fmt.Sprintf(`set auth = "login" under [acp.%s] in your settings`, r.external.Name),
		})
	}
	r.warnOfBudget()
	if err := r.ask(ctx, concerns); err != nil {
		return err
	}
	if login && a.Questions.ReachesUser() { // A --yes holds for one run only.
		if err := errors.Join(os.MkdirAll(filepath.Dir(r.consentFile()), 0o700), os.WriteFile(r.consentFile(), nil, 0o600)); err != nil {
			a.Notice("your consent could not be saved, so you will be asked again: %v", err)
		}
	}
	return a.Slot.Acquire()
}

// unenforceable returns the restrictions that would hold for a model, and do not for the program.
func (r *run) unenforceable() (concerns []concern) {
	rt := r.agent.Runtime
	if !r.program.launch.Confined {
		concerns = append(concerns, concern{
			"without a sandbox", fmt.Sprintf("This system cannot confine it, so it would have all your rights (sandbox: %s).", rt.Sites.Sandbox),
			"use Linux with bubblewrap",
		})
	}
	if rules := r.agent.Site.CallRules(); len(rules) > 0 {
		concerns = append(concerns, concern{
			"past your rules", fmt.Sprintf("It can run commands without asking, so %.300q cannot be enforced on it.", rules),
			"remove those rules, or use a provider's model",
		})
	}
	if tool.Has(rt.Disabled, "shell") {
		concerns = append(concerns, concern{
			"with a shell", "It has a shell of its own, although you have turned off the shell tool.", "turn that tool on, or use a provider's model",
		})
	}
	if rt.Sites.Hooks.Has(hook.PreToolUse) || rt.Sites.Hooks.Has(hook.PostToolUse) {
		concerns = append(concerns, concern{
			"past your hooks", "It can make calls without asking, so your hooks for tool calls cannot be enforced on it.",
			"remove those hooks, or use a provider's model",
		})
	}
	return concerns
}

func (r *run) writerConcern() concern {
	c := concern{"in a worktree", "It changes files and runs commands there without asking. Merging its work needs your approval.", "pass --mode edit"}
	if !r.agent.Site.InWorktree() {
		c.label = "in your own files"
		c.detail = fmt.Sprintf("It has no worktree, so it changes the files in %s and runs commands without asking.", r.agent.Site.Workspace().Root())
	}
	return c
}

// needsConsent reports whether the program's commands could read a login, and the user has not yet agreed to that.
func (r *run) needsConsent() bool {
	return r.external.Auth != client.Login && r.external.ExposesLogin(r.program.launch.Meter) && !files.Exists(r.consentFile())
}

func (r *run) consentFile() string {
	return filepath.Join(r.agent.Runtime.Sites.State, "consent", "acp-"+r.external.Name)
}

func (r *run) warnOfBudget() {
	if r.program.launch.Meter != nil {
		return
	}
	switch tokens, dollars := r.agent.Account.Caps(); {
	case dollars:
		r.agent.Notice("max_cost cannot bind %s, because its requests do not go through cadre; its usage is shown as it reports it", r.model.Name)
	case tokens:
		r.agent.Notice("max_tokens cannot bind %s, because its requests do not go through cadre; its usage is shown as it reports it", r.model.Name)
	}
}

// ask returns nil once the user has approved all the concerns for this agent.
func (r *run) ask(ctx context.Context, concerns []concern) error {
	a, name := r.agent, r.model.Name
	type key struct{ agent, model, label string }
	concerns = slices.DeleteFunc(concerns, func(c concern) bool {
		_, approved := r.kind.approved.Load(key{a.Name, name, c.label})
		return approved
	})
	if len(concerns) == 0 {
		return nil
	}
	var labels, details, remedies []string
	for _, c := range concerns {
		labels, details, remedies = append(labels, c.label), append(details, c.detail), append(remedies, c.remedy)
	}
	question := event.Question{Kind: event.Approval, Text: fmt.Sprintf("starting %s (%s)", name, strings.Join(labels, ", ")), Detail: strings.Join(details, "\n")}
	denial := &event.Denial{Tool: name, Target: strings.Join(labels, ", ")}
	if err := a.Questions.Approve(ctx, question, denial, nil); err != nil {
		if !errors.Is(err, denial) {
			return err
		}
		if denial.Unanswered {
			denial.Reason = fmt.Sprintf("%s needs approval, and nobody is there to give it. %s Pass --yes, or %s",
				question.Text, strings.Join(details, " "), strings.Join(remedies, ", and "))
		}
		a.Record(&event.Notice{Denial: denial, Text: name + " was not allowed to start"})
		return fmt.Errorf("%s was not started: %s", name, denial.Reason)
	}
	for _, label := range labels {
		r.kind.approved.Store(key{a.Name, name, label}, true)
	}
	return nil
}
