package command

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

func showHelp(_ context.Context, in Input) (Result, error) {
	table := new(Table)
	for _, c := range Available(in.Terminal) {
		table.Rows = append(table.Rows, []string{c.Usage(), c.Help})
	}
	return Result{Title: "Help", Table: table, Open: PageHelp}, nil
}

func listAgents(_ context.Context, in Input) (Result, error) {
	if in.Args == "running" {
		return Result{Open: PageWorking}, nil
	} else if in.Args != "" {
		return Result{}, ErrUsage
	}
	roster := in.Session.Project().Agents()
	r := Result{Title: event.Count(len(roster.Agents), "agent"), Lines: loadErrors(roster)}
	for _, agent := range ownFirst(roster.Agents) {
		r.Items = append(r.Items, Item{agent.Name, factsOf(agent), agent.Description})
	}
	return r, nil
}

func factsOf(agent cadre.AgentInfo) []string {
	facts := []string{map[string]string{"extension": "project", "user": "yours", "system": "built in"}[agent.Kind]}
	for _, fact := range []*string{agent.Model, agent.Mode} {
		if fact != nil {
			facts = append(facts, *fact)
		}
	}
	if agent.Callers != nil {
		facts = append(facts, "only for "+strings.Join(agent.Callers, ", "))
	}
	return facts
}

// ownFirst sorts the user's agents before the built-in ones, and the built-in ones that models never see last.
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

func listChains(_ context.Context, in Input) (Result, error) {
	roster := in.Session.Project().Agents()
	hint := view.Span{Text: "/chain NAME [INPUT] runs one. They are saved in .cadre/chains.", Tone: view.Quiet}
	r := Result{Title: event.Count(len(roster.Chains), "saved chain"), Lines: append(loadErrors(roster), hint)}
	for _, chain := range roster.Chains {
		r.Items = append(r.Items, Item{Name: chain.Name, Description: chain.Description})
	}
	return r, nil
}

func loadErrors(roster cadre.Roster) (lines []view.Span) {
	for _, err := range roster.Errors {
		lines = append(lines, view.Span{Text: err.Error(), Tone: view.Bad})
	}
	return lines
}

func showCost(_ context.Context, in Input) (r Result, _ error) {
	in.Session.View(func(s *event.State) {
		if len(s.Models) == 0 {
			r.Confirmation = "Nothing has been spent yet"
			return
		}
		r = say(view.Plain, "In all: "+view.SpendLine(s.Spend))
		if cache := view.CacheLine(s.Spend); cache != "" {
			r.Lines = append(r.Lines, view.Span{Text: "Input: " + cache, Tone: view.Plain})
		}
		r.Table = &Table{Head: []string{"Model", "Requests", "In", "Cached", "Out", "Cost"}, Numeric: true}
		for _, name := range s.ModelNames() {
			m := s.Models[name]
			r.Table.Rows = append(r.Table.Rows, []string{
				name, strconv.Itoa(m.Requests), strconv.Itoa(m.Input + m.CacheWrite), strconv.Itoa(m.CacheRead), strconv.Itoa(m.Output), view.Cost(*m),
			})
		}
	})
	return r, nil
}
