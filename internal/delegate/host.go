package delegate

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/internal/spec"
	"github.com/cadre/cadre/internal/tree"
)

// A Host is a flow as the patron of its steps.
type Host struct {
	Patron
	admit func(*spec.Agent) error             // nil if the steps have been checked
	named func(string) (*models.Model, error) // finds a step's model
}

// Host returns the host for a flow whose steps run under n.
func (d *Desk) Host(t *tree.Tree, n *tree.Node, flow *event.Spawn) *Host {
	model := func() (*models.Model, error) { return d.Models.Resolve(flow.Model) }
	return &Host{Patron: Patron{d, t, n, flow, d.look().inside(flow.Team), model}, named: d.Models.Resolve}
}

// ForPerson returns the host that checks a person's flow, and fills in what the flow hands down.
func (d *Desk) ForPerson(t *tree.Tree, flow *event.Spawn, person Person) *Host {
	flow.Effort, flow.Tools = person.Effort, d.LeadTools
	h := d.Host(t, nil, flow)
	h.view.warn(t)
	h.admit = entryPoint
	h.model = func() (*models.Model, error) {
		m, err := person.Model()
		if err == nil {
			flow.Model = m.Name
		}
		return m, err
	}
	return h
}

// ForScript does the same for a script's flow, which may do only what its agent may.
func (d *Desk) ForScript(script *tree.Script, flow *event.Spawn) *Host {
	n := script.Caller()
	flow.Model, flow.Effort, flow.Tools, flow.Team = n.Spawn.Model, n.Spawn.Effort, n.Spawn.Tools, n.Spawn.Team
	h := d.Host(n.Tree(), n, flow)
	h.named = d.Models.Pick
	h.admit = func(a *spec.Agent) error {
		if _, err := h.view.find(selfOf(n), a.Name); err != nil {
			return err
		}
		return script.MayCall(a.Name)
	}
	return h
}

// Callable returns the names of the agents that a script may start.
func (d *Desk) Callable(script *tree.Script) (names []string) {
	n := script.Caller()
	for _, a := range d.look().inside(n.Spawn.Team).callable(selfOf(n)) {
		if script.MayCall(a.Name) == nil {
			names = append(names, a.Name)
		}
	}
	return names
}

// Chain returns the steps of a saved chain.
func (h *Host) Chain(name string) ([]event.Step, error) {
	chain, err := h.view.Chain(name)
	if err != nil {
		return nil, err
	}
	return slices.Clone(chain.Steps), nil
}

// Cast returns the agent for a step, as the best of so many attempts; 0 leaves that to its file.
func (h *Host) Cast(step event.Step, schema json.RawMessage, bestOf int) (*Role, error) {
	a, err := h.view.Find(step.Agent)
	if err == nil && h.admit != nil {
		err = h.admit(a)
	}
	if err != nil {
		return nil, err
	}
	w := wish{schema: schema, bestOf: bestOf}
	if h.own.Flow.Kind == event.BestOf {
		w.tools, w.mode = h.own.Tools, h.own.Mode
		if !slices.ContainsFunc(h.own.Flow.Steps, func(s event.Step) bool { return s.Agent != step.Agent }) {
			step.Model = h.own.Model // it was chosen for this very agent
		}
	}
	if step.Model != "" {
		if w.model, err = h.named(step.Model); err != nil && !errors.Is(err, models.ErrTierUnset) {
			return nil, err
		}
	}
	return h.cast(a, w)
}

func entryPoint(a *spec.Agent) error {
	if a.Callers != nil {
		return fmt.Errorf("%s works only for its callers; run one of them instead: [%s]", a.Name, strings.Join(a.Callers, ", "))
	}
	return nil
}
