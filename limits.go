package cadre

import (
	"cmp"
	"errors"

	"github.com/cadre/cadre/event"
)

// RaiseLimits raises the limits that are set in to, among MaxCost, MaxTokens, MaxTurns, MaxSpawns
// and Checkpoint. It raises those of the session, and those that the latest job's root agent has
// from its definition. It never lowers a limit or adds one. [Session.Continue] then goes on with a
// job that has reached a limit.
func (s *Session) RaiseLimits(to Settings) error {
	d := &s.jobs
	return d.whileIdle(func() error {
		root := s.agent("")
		if root == nil {
			return errors.New("this session has had no job, so it has reached no limit")
		}
		d.raiseSessionLimits(to)
		spawn := d.spawnOf(root)
		raise(&spawn.MaxCost, to.MaxCost)
		raise(&spawn.MaxTurns, to.MaxTurns)
		raise(&spawn.Checkpoint, new(to.Checkpoint.Value()))
		s.runtime.Supervisor.SetMaxCost(root.Name, spawn.MaxCost)
		d.raised = raisedAgent{root.Name, spawn}

		d.announced = false
		d.announce("")
		return s.runtime.Supervisor.Sync()
	})
}

// raiseSessionLimits applies the new limits, and adds them to the settings that are saved. d.busy must be held.
func (d *dispatcher) raiseSessionLimits(to Settings) {
	runtime := d.session.runtime
	limits := runtime.Supervisor.Limits()
	d.choices.mu.Lock()
	chosen := &d.choices.settings
	chosen.MaxCost = cmp.Or(raise(&limits.Budget.USD, to.MaxCost), chosen.MaxCost)
	chosen.MaxTokens = cmp.Or(raise(&limits.Budget.Tokens, to.MaxTokens), chosen.MaxTokens)
	chosen.MaxTurns = cmp.Or(raise(&runtime.MaxTurns, to.MaxTurns), chosen.MaxTurns)
	if to.MaxSpawns != nil && *to.MaxSpawns > limits.MaxSpawns { // Zero is a limit here.
		limits.MaxSpawns, chosen.MaxSpawns = *to.MaxSpawns, new(*to.MaxSpawns)
	}
	if raise(&runtime.Checkpoint, new(to.Checkpoint.Value())) != nil {
		chosen.Checkpoint = to.Checkpoint
	}
	d.choices.mu.Unlock()
	runtime.Supervisor.SetLimits(limits.Budget, limits.MaxSpawns)
}

// raise sets a limit to a higher value, and returns that value. It returns nil if to is nil or not
// higher, or if the limit is zero, which means that there is none.
func raise[T ~int | ~int64 | ~float64](limit, to *T) *T {
	if to == nil || *limit == 0 || *to <= *limit {
		return nil
	}
	*limit = *to
	return new(*to)
}

// A raisedAgent has the raised limits of a root agent, which the journal records when the agent is resumed.
type raisedAgent struct {
	name  string
	spawn event.Spawn
}

// spawnOf returns a copy of a root agent's settings, with the limits that the user has raised.
func (d *dispatcher) spawnOf(root *event.Agent) event.Spawn {
	spawn := *root.Spawn
	if raised := d.raised.spawn; d.raised.name == root.Name {
		spawn.MaxCost, spawn.MaxTurns, spawn.Checkpoint = raised.MaxCost, raised.MaxTurns, raised.Checkpoint
	}
	return spawn
}
