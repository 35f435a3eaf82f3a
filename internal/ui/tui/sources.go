package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
)

const (
	maxFiles    = 50_000
	maxSessions = 50
)

// known returns choices that need no finding, or if there are none, why.
func known(choices []choice, none string) func() ([]choice, error) {
	return func() ([]choice, error) {
		if len(choices) == 0 {
			return nil, errors.New(none)
		}
		return choices, nil
	}
}

func commandChoices(*app) func() ([]choice, error) {
	var choices []choice
	for _, c := range commands() {
		choices = append(choices, choice{value: c.name, about: c.about, final: !c.needsArgument()})
	}
	return known(choices, "")
}

func files(a *app) func() ([]choice, error) {
	s := a.session
	return func() (choices []choice, _ error) {
		paths, err := s.Files(a.ctx, maxFiles)
		for _, path := range paths {
			choices = append(choices, choice{value: "@" + path, label: path})
		}
		return choices, err
	}
}

// entryPoints are the agents that a person may run.
func entryPoints(a *app) func() ([]choice, error) {
	project := a.session.Project()
	return func() (choices []choice, _ error) {
		for _, agent := range ownFirst(project.Agents().Agents) {
			if agent.Callers == nil {
				choices = append(choices, choice{value: agent.Name, about: agent.Description})
			}
		}
		return choices, nil
	}
}

// ownFirst puts the person's agents before the built-in ones, and those that models never see last.
func ownFirst(agents []cadre.AgentInfo) []cadre.AgentInfo {
	rank := func(a cadre.AgentInfo) int {
		switch {
		case a.Kind != "system":
			return 0
		case a.Exposed:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(agents, func(a, b cadre.AgentInfo) int { return rank(a) - rank(b) })
	return agents
}

func chains(a *app) func() ([]choice, error) {
	project := a.session.Project()
	return func() (choices []choice, _ error) {
		for _, chain := range project.Agents().Chains {
			choices = append(choices, choice{value: chain.Name, about: chain.Description})
		}
		return choices, nil
	}
}

// agentsThat returns a source of the session's agents.
func agentsThat(qualify func(*event.Agent) bool, final bool, none string) source {
	return func(a *app) func() ([]choice, error) {
		var choices []choice
		for _, agent := range a.session.state.Agents {
			if qualify(agent) {
				choices = append(choices, choice{value: agent.Name, about: agent.Description, final: final})
			}
		}
		return known(choices, none)
	}
}

func modes(*app) func() ([]choice, error) {
	return known([]choice{
		{value: "readonly", about: "change nothing", final: true},
		{value: "ask", about: "ask before each write or command", final: true},
		{value: "edit", about: "write here, and run commands in a sandbox", final: true},
		{value: "auto", about: "never ask", final: true},
	}, "")
}

func models(a *app) func() ([]choice, error) {
	project := a.session.Project()
	return func() ([]choice, error) {
		var choices []choice
		for _, m := range project.Models(a.ctx) {
			about := fmt.Sprintf("%dk context", m.ContextWindow/1000)
			if m.InputPrice != nil {
				about += fmt.Sprintf(" · $%g in, $%g out a million", *m.InputPrice, *m.OutputPrice)
			}
			if m.Error == nil {
				choices = append(choices, choice{value: m.Name, about: about, final: true})
			}
		}
		return choices, nil
	}
}

func sessions(a *app) func() ([]choice, error) {
	current := a.session.ID()
	return func() ([]choice, error) {
		history, err := cadre.OpenHistory(a.Options)
		if err != nil {
			return nil, err
		}
		saved, _, err := history.Sessions(false, maxSessions)
		if err != nil {
			return nil, err
		}
		var choices []choice
		for _, s := range saved {
			if s.ID != current && s.Status != cadre.Unreadable {
				about := fmt.Sprintf("%s · %s · %s", ago(s.Updated), word(s.Status), event.Count(s.Agents, "agent"))
				choices = append(choices, choice{value: s.ID, label: cmp.Or(s.Title, s.ID), about: about, final: true})
			}
		}
		return known(choices, "This folder has no other session")()
	}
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
