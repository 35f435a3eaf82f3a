package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

const maxSessionChoices = 50

// A Choice is one way to complete the word that the user is typing.
type Choice struct {
	Value string `json:"value"`
	Label string `json:"label,omitempty" doc:"The text to show and to match, if it is not the value."`
	About string `json:"about"`
	Final bool   `json:"final" doc:"The line is complete after this choice."`
}

// Text returns the text to show and to match.
func (c Choice) Text() string { return cmp.Or(c.Label, c.Value) }

// A Completer lists all choices for an argument, and the front end filters them as
// the user types. If there are none, its error says why. It may be slow.
type Completer func(context.Context, Scope) ([]Choice, error)

// Scope is what a [Completer] may read.
type Scope struct {
	Options cadre.Options
	Project *cadre.Project
	// State is a private copy of the session's state. It is empty before a session has started.
	State *event.State
}

// Names returns a choice for each command of the terminal UI, or of the other front ends.
func Names(terminal bool) (choices []Choice) {
	for _, c := range Available(terminal) {
		choices = append(choices, Choice{Value: "/" + c.Name, About: c.Help, Final: !c.NeedsArgs()})
	}
	return choices
}

// Shortcuts returns a choice "/NAME" for each agent that the user may run, unless a command has that name.
func Shortcuts(project *cadre.Project) (choices []Choice) {
	for _, c := range agentChoices(project) {
		if Lookup(c.Value) == nil {
			c.Value = "/" + c.Value
			choices = append(choices, c)
		}
	}
	return choices
}

func agentChoices(project *cadre.Project) (choices []Choice) {
	for _, agent := range ownFirst(project.Agents().Agents) {
		if agent.Callers == nil {
			choices = append(choices, Choice{Value: agent.Name, About: agent.Description})
		}
	}
	return choices
}

func runnableAgents(_ context.Context, s Scope) ([]Choice, error) {
	return agentChoices(s.Project), nil
}

func savedChains(_ context.Context, s Scope) (choices []Choice, _ error) {
	for _, chain := range s.Project.Agents().Chains {
		choices = append(choices, Choice{Value: chain.Name, About: chain.Description})
	}
	return choices, nil
}

func takesMessages(a *event.Agent) bool { return a.Flow == nil }

func hasBranch(a *event.Agent) bool {
	return a.Evidence != nil || a.Worktree != nil && a.MayHaveLeftWork()
}

// liveAgents completes the live agents other than the lead. If include is not nil, they must also satisfy it.
func liveAgents(include func(*event.Agent) bool, final bool) Completer {
	live := func(a *event.Agent) bool {
		return a.Status.Live() && a.Name != event.Lead && (include == nil || include(a))
	}
	return sessionAgents(live, final, "No agent is at work")
}

func branches(include func(*event.Agent) bool) Completer {
	return sessionAgents(include, true, "No isolated agent has a branch waiting")
}

func sessionAgents(include func(*event.Agent) bool, final bool, whyNone string) Completer {
	return func(_ context.Context, s Scope) (choices []Choice, _ error) {
		for _, a := range s.State.Agents {
			if include(a) {
				choices = append(choices, Choice{Value: a.Name, About: a.Description, Final: final})
			}
		}
		return orExplain(choices, whyNone)
	}
}

func orExplain(choices []Choice, whyNone string) ([]Choice, error) {
	if len(choices) == 0 {
		return nil, errors.New(whyNone)
	}
	return choices, nil
}

func modes(context.Context, Scope) ([]Choice, error) { return Modes(), nil }

// Modes describes the modes that a session can be in.
func Modes() []Choice {
	return []Choice{
		{Value: "readonly", About: "change nothing", Final: true},
		{Value: "plan", About: "change nothing until you approve a plan", Final: true},
		{Value: "ask", About: "ask before each write or command", Final: true},
		{Value: "edit", About: "write in this folder, and run commands in a sandbox", Final: true},
		{Value: "auto", About: "never ask", Final: true},
	}
}

func models(ctx context.Context, s Scope) (choices []Choice, _ error) {
	for _, m := range s.Project.Models(ctx) {
		about := fmt.Sprintf("%dk context", m.ContextWindow/1000)
		if m.InputPrice != nil {
			about += fmt.Sprintf(" · $%g in, $%g out per million tokens", *m.InputPrice, *m.OutputPrice)
		}
		if m.Error == nil {
			choices = append(choices, Choice{Value: m.Name, About: about, Final: true})
		}
	}
	return choices, nil
}

func savedSessions(_ context.Context, scope Scope) (choices []Choice, _ error) {
	history, err := cadre.OpenHistory(scope.Options)
	if err != nil {
		return nil, err
	}
	saved, _, err := history.Sessions(false, maxSessionChoices)
	if err != nil {
		return nil, err
	}
	for _, s := range saved {
		if s.ID != scope.State.Session.ID && s.Status != cadre.Unreadable {
			about := fmt.Sprintf("%s · %s · %s", ago(s.Updated), view.Status(s.Status).Word(), event.Count(s.Agents, "agent"))
			choices = append(choices, Choice{Value: s.ID, Label: cmp.Or(s.Title, s.ID), About: about, Final: true})
		}
	}
	return orExplain(choices, "This folder has no other session")
}

func ago(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%dm ago", int(d.Minutes()))
	case d < 24*time.Hour:
		return fmt.Sprintf("%dh ago", int(d.Hours()))
	}
	return t.Local().Format(time.DateOnly)
}

// maxFileChoices is how many files are offered as completions.
const maxFileChoices = 50_000

// Files returns a choice "@FILE" for each file in the session's directory.
func Files(ctx context.Context, s *cadre.Session) (choices []Choice, _ error) {
	paths, err := s.Files(ctx, maxFileChoices)
	for _, path := range paths {
		choices = append(choices, Choice{Value: "@" + strings.ReplaceAll(path, " ", `\ `), Label: path})
	}
	return choices, err
}
