package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cadre/cadre/tool"
)

// A Team is a leader and the agents that it may call.
type Team struct {
	ID           string
	Description  string
	Source       string // as in Agent
	Kind         Kind
	Leader       string
	Agents       []string
	Verification string // the command that checks its work
	Vetted       bool   // it is the user's own, built in, or trusted
	Experimental bool
	Notes        []string // for a person: what was ignored
	Roster       *Roster  // as seen inside the team
}

// Teams returns the teams that won their names, in the order of [Roster.All].
func (r *Roster) Teams() []*Team {
	var teams []*Team
	for _, e := range r.teams.sorted() {
		teams = append(teams, e.formed())
	}
	return teams
}

// Team is like [Roster.Find] for a team.
func (r *Roster) Team(id string) (*Team, error) {
	e, err := r.teams.find(id)
	if err != nil {
		return nil, err
	}
	return e.formed(), nil
}

// formTeams gives each team its agents, and each leader its team. An agent that
// leads several keeps the first when it is called by name.
func (r *Roster) formTeams(members map[string][]*entry) {
	leaders := map[string]*Agent{}
	for _, e := range r.teams.where(func(e *entry) bool { return e.team != nil }) {
		own := newIndex("agent", members[e.within])
		cast, err := e.team.cast(own, r.agents)
		if e.err == nil && err != nil && e.kind != System {
			r.errors = append(r.errors, err)
		}
		err = cmp.Or(e.err, err)
		r.teams.byName[e.name] = &entry{name: e.name, kind: e.kind, err: err, formed: sync.OnceValue(func() *Team {
			return r.inside(e.team, own, cast)
		})}
		leader := cast[0]
		if leader == nil || leaders[leader.Name] != nil {
			continue
		}
		if err != nil {
			leader.Held = err // it must not run without the team's checks
		}
		// A team does not take over a name that someone above it has defined for another agent.
		rival := r.agents.byName[leader.Name]
		if rival == nil || rival.kind.rank() >= e.kind.rank() || e.kind != System && own.byName[leader.Name] == nil {
			leaders[leader.Name] = leader
		}
	}
	for _, leader := range leaders {
		r.agents.put(leader)
	}
}

// inside completes a team with the roster that its cast sees.
func (r *Roster) inside(file *teamFile, own *index, cast []*Agent) *Team {
	inner := *r
	inner.agents = r.agents.clone()
	maps.Copy(inner.agents.byName, own.byName)
	for i, a := range slices.Backward(cast) {
		if known := inner.agents.byName[a.Name].agent; i > 0 && known.Team != "" { // it leads a team of its own
			a = file.enlist(*known, true)
		}
		inner.agents.put(a)
	}
	t := file.Team
	t.Leader, t.Agents, t.Roster = cast[0].Name, cast[0].DelegatesTo, &inner
	t.Description = cmp.Or(t.Description, cast[0].Description)
	return &t
}

// cast returns the leader and then the members, as the team changes them. One
// that is not found is nil, and the error names all that the team lacks.
func (t *teamFile) cast(own, outer *index) ([]*Agent, *Error) {
	names := append([]string{t.Leader}, t.Agents...)
	cast := make([]*Agent, len(names))
	members := []string{}
	var missing, faults []string
	for i, name := range names {
		among := own
		if len(own.lookUp(name)) == 0 {
			among = outer
		}
		if len(among.lookUp(name)) == 0 {
			missing = append(missing, name)
		} else if e, err := among.find(name); err != nil {
			faults = append(faults, fmt.Sprintf("%s does not load (%v)", name, err))
		} else if cast[i] = t.enlist(*e.agent, i > 0); i > 0 {
			members = append(members, e.name)
		}
	}
	if leader := cast[0]; leader != nil {
		leader.Team, leader.DelegatesTo = t.ID, members
		leader.Prompt = strings.TrimSpace(leader.Prompt + "\n\n" + t.playbook)
	}
	if len(missing) > 0 {
		faults = append(faults, "it lacks the agents "+strings.Join(missing, ", "))
	}
	if len(t.missing) > 0 {
		faults = append(faults, "it lacks the schemas "+strings.Join(t.missing, ", "))
	}
	if len(faults) == 0 {
		return cast, nil
	}
	err := errorAt(t.line, "%s; add what is missing, or correct the names", strings.Join(faults, "; "))
	err.File, err.Of = t.Source, "team"
	return cast, err
}

// enlist returns a copy of an agent under the team's rules.
func (t *teamFile) enlist(a Agent, member bool) *Agent {
	if schema, ok := t.handoffs[strings.ToLower(a.Name)]; ok {
		a.Schema = schema
	}
	a.MaxTurns = Lower(a.MaxTurns, t.maxTurns)
	a.Isolate = a.Isolate || member && t.isolate && a.Mode != tool.ReadOnly && len(tool.Keep(a.Tools, []string{"write", "edit", "shell"})) > 0
	return &a
}
