package cli

import (
	"fmt"
	"strings"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
)

type chainsCmd struct{}

func (chainsCmd) Run(f *flags) error {
	p, err := f.project()
	if err != nil {
		return err
	}
	defer p.Close()
	roster := p.Agents()
	errs := errorsOf(roster, "chain")
	if f.Format != text {
		return printJSON(map[string]any{"chains": roster.Chains, "errors": errs})
	}
	var l listing
	for _, c := range roster.Chains {
		l.add(c.Name, c.Source, c.Description, []string{outline(c.Steps, " → ")}, c.Notes)
	}
	return l.print(errs)
}

// outline names the agents of steps, with those that run side by side in brackets.
func outline(steps []event.Step, between string) string {
	names := make([]string, len(steps))
	for i, step := range steps {
		if names[i] = step.Agent; step.Parallel != nil {
			names[i] = fmt.Sprintf("[%s]", outline(step.Parallel, ", "))
		}
	}
	return strings.Join(names, between)
}

type teamsCmd struct{}

func (teamsCmd) Run(f *flags) error {
	p, err := f.project()
	if err != nil {
		return err
	}
	defer p.Close()
	teams, errs := p.Teams(), errorsOf(p.Agents(), "team")
	if f.Format != text {
		return printJSON(map[string]any{"teams": teams, "errors": errs})
	}
	var l listing
	for _, t := range teams {
		facts := []string{"leader: " + t.Leader, "agents: " + strings.Join(t.Agents, ", ")}
		if t.Verification != nil {
			facts = append(facts, "verification: "+*t.Verification)
		}
		if t.Experimental {
			facts = append(facts, "experimental")
		}
		l.add(t.ID, t.Source, t.Description, facts, t.Notes)
	}
	return l.print(errs)
}

// errorsOf returns the errors in the files of chains, or of teams.
func errorsOf(roster cadre.Roster, kind string) []*cadre.FileError {
	errs := []*cadre.FileError{}
	for _, err := range roster.Errors {
		if err.Of == kind {
			errs = append(errs, err)
		}
	}
	return errs
}
