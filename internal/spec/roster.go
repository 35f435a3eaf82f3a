package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A Roster is the agents, chains and teams that were defined at one moment.
type Roster struct {
	agents, chains, teams *index

	errors []*Error
	claims []Claim
}

// newRoster takes entries in the order of precedence.
func newRoster(entries []*entry) *Roster {
	r := &Roster{}
	var byForm [teamForm + 1][]*entry
	members := map[string][]*entry{} // by their team's folder
	for _, e := range entries {
		if e.err != nil && !e.disabled {
			r.errors = append(r.errors, e.err)
		}
		if e.claim != nil {
			r.claims = append(r.claims, *e.claim)
		}
		if e.form == agentForm && e.within != "" {
			members[e.within] = append(members[e.within], e)
		} else {
			byForm[e.form] = append(byForm[e.form], e)
		}
	}
	r.agents, r.chains, r.teams = newIndex("agent", byForm[agentForm]), newIndex("chain", byForm[chainForm]), newIndex("team", byForm[teamForm])
	r.formTeams(members)
	return r
}

// All returns the agents that won their names: the project's, the user's and
// then the built-in ones, each by name.
func (r *Roster) All() []*Agent {
	var agents []*Agent
	for _, e := range r.agents.sorted() {
		agents = append(agents, e.agent)
	}
	return agents
}

// Errors returns why definitions did not load.
func (r *Roster) Errors() []*Error { return slices.Clone(r.errors) }

// Claims returns what the project's definitions ask for that takes trust, granted or not.
func (r *Roster) Claims() []Claim { return slices.Clone(r.claims) }

// Find returns the agent with that name, or the only one that has it in another
// letter case. If its definition is broken or switched off, the error is an [*Error].
func (r *Roster) Find(name string) (*Agent, error) {
	e, err := r.agents.find(name)
	if err != nil {
		return nil, err
	}
	return e.agent, nil
}

// An index is the definitions of one form that won their names.
type index struct {
	noun   string
	byName map[string]*entry
}

func newIndex(noun string, entries []*entry) *index {
	x := &index{noun, make(map[string]*entry, len(entries))}
	blocked := map[string]bool{} // in lower case, so that no spelling reaches past a broken file
	hidden := map[string][]string{}
	for _, e := range entries {
		if lower := strings.ToLower(e.name); x.byName[e.name] == nil && !blocked[lower] {
			x.byName[e.name], blocked[lower] = e, e.err != nil
		} else if e.agent != nil {
			hidden[e.name] = append(hidden[e.name], e.agent.Source)
		}
	}
	for name, sources := range hidden {
		if e := x.byName[name]; e != nil && e.agent != nil {
			noted := *e.agent // the entry outlives this index
			noted.Notes = append(slices.Clip(noted.Notes), oneLine("hides the same name in: "+strings.Join(sources, ", "), 400))
			x.put(&noted)
		}
	}
	return x
}

func (x *index) put(a *Agent) { x.byName[a.Name] = &entry{name: a.Name, kind: a.Kind, agent: a} }

func (x *index) clone() *index { return &index{x.noun, maps.Clone(x.byName)} }

func (k Kind) rank() int { return slices.Index([]Kind{Extension, User, System}, k) }

// where returns entries by kind and then by name.
func (x *index) where(keep func(*entry) bool) []*entry {
	var found []*entry
	for _, e := range x.byName {
		if keep(e) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b *entry) int { return cmp.Or(a.kind.rank()-b.kind.rank(), strings.Compare(a.name, b.name)) })
	return found
}

// sorted returns the entries that loaded.
func (x *index) sorted() []*entry { return x.where(func(e *entry) bool { return e.err == nil }) }

func (x *index) lookUp(name string) []*entry {
	if e := x.byName[name]; e != nil {
		return []*entry{e}
	}
	found := x.where(func(e *entry) bool { return strings.EqualFold(e.name, name) })
	if len(found) == 0 && name != "" {
		found = x.where(func(e *entry) bool { return strings.EqualFold(e.alias, name) })
	}
	return found
}

func (x *index) find(name string) (*entry, error) {
	switch found := x.lookUp(name); {
	case len(found) == 0:
		return nil, x.unknown(oneLine(name, maxName))
	case found[0].err != nil:
		return nil, found[0].err
	case len(found) > 1:
		return nil, fmt.Errorf("%s %q could be %q or %q; use the exact name", x.noun, name, found[0].name, found[1].name)
	default:
		return found[0], nil
	}
}

func (x *index) unknown(name string) error {
	const shown = 20
	var names []string
	hint, best := "", len(name)/3+2
	for _, e := range x.sorted() {
		if e.agent != nil && !e.agent.Exposed {
			continue
		}
		names = append(names, e.name)
		if distance := levenshtein.ComputeDistance(fold(name), fold(e.name)); distance < best {
			hint, best = fmt.Sprintf("; did you mean %q?", e.name), distance
		}
	}
	if len(names) > shown {
		names = append(names[:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	return fmt.Errorf("unknown %s %q%s (use one of: %s)", x.noun, name, hint, strings.Join(names, ", "))
}
