package cadre

import (
	"cmp"
	"errors"

	"github.com/cadre/cadre/event"
)

// RaiseLimits raises MaxCost, MaxTokens, MaxTurns, MaxSpawns and Checkpoint to the values in to,
// where those are set. It raises the session's limits, and those in the definition of the latest
// job's root agent. It never lowers a limit or adds one. [Session.Continue] then goes on with a job
// that has reached a limit.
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

// raise sets *limit to *to, and returns the new value. It changes nothing and returns nil if to is
// nil or not higher, or if *limit is zero, which means unlimited.
func raise[T ~int | ~int64 | ~float64](limit, to *T) *T {
	if to == nil || *limit == 0 || *to <= *limit {
		return nil
	}
	*limit = *to
	return new(*to)
}

// A raisedAgent holds the limits that the user has raised for a root agent. They reach the journal
// only when the agent is resumed.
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
