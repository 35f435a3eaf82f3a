package executor

import (
	"slices"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/agentfile"
	"github.com/cadre/cadre/internal/callgate"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/site"
	"github.com/cadre/cadre/internal/supervisor"
)

// factory implements [supervisor.Factory].
type factory struct{ runtime *Runtime }

func (f factory) Traits(spawn *event.Spawn) supervisor.Traits {
	return f.runtime.KindOf(spawn).Traits(spawn)
}

func (f factory) NewJob(handle *supervisor.Agent, state *event.State) supervisor.Job {
	r := f.runtime
	j := &job{Agent: Agent{Agent: handle, Runtime: r, Model: handle.Spawn.Model}}
	rights, maxTurns := gate.RootRights(r.Mode), r.MaxTurns
	var parentSite *site.Access
	if handle.Parent != nil {
		j.parent = &handle.Parent.Job().(*job).Agent
		parentSite, rights, maxTurns = j.parent.Site, j.parent.Site.Rights, j.parent.maxTurns
	}
	j.maxTurns = agentfile.StricterLimit(maxTurns, handle.Spawn.MaxTurns)
	j.Site = r.Sites.Enter(handle, parentSite, state)
	j.Gate = callgate.New(&r.gates, handle, j.Site)
	j.Site.Rights, j.Site.Gate = rights.Narrow(handle.Spawn.Mode), j.Gate
	// Like its list of tools, an agent's limit to parts of tools passes only to a child that takes over its tools.
	if handle.Spawn.Agent != "general" && handle.Spawn.Flow == nil {
		j.Site.Rights.Only = nil
	}
	j.Site.Coordinator, j.Site.HasShell = handle.Traits().Transparent, j.HasTool("shell")
	return j
}

// A job implements [supervisor.Job]. It does what is the same for every kind of
// agent before and after the executor's work.
type job struct {
	Agent
	executor Executor
}

func (j *job) Init() (err error) {
	if j.Site.Rights, err = j.Site.Rights.Own(j.Spawn.Owns); err != nil {
		return err
	}
	if j.Site.Rights, err = j.Site.Rights.Limit(j.Spawn.Only, j.Spawn.Deny); err != nil || j.StandsIn() {
		return err
	}
	j.executor, err = j.Runtime.KindOf(j.Spawn).New(&j.Agent)
	return err
}

func (j *job) Run() (supervisor.Outcome, error) {
	if err := j.prepare(); err != nil {
		return supervisor.Outcome{}, err
	}
	return j.work()
}

func (j *job) prepare() error {
	for _, spawn := range slices.Insert(j.Site.RunnerOwners(), 0, j.Spawn) {
		if err := j.Runtime.CheckTrust(spawn); err != nil {
			return err
		}
	}
	if !j.Site.Coordinator { // A coordinator has no transcript, and hooks do not see it.
		if err := j.LoadTranscript(); err != nil {
			return err
		}
		if err := j.Gate.CheckStart(); err != nil {
			return err
		}
		if err := j.Site.Verifier.Suggest(j.Context()); err != nil {
			return err
		}
	}
	return j.Site.Open(j.scriptEnv)
}

func (j *job) StopProcesses() { j.Site.StopProcesses() }

func (j *job) Finish(end *event.AgentEnded) {
	if end.Status != event.Completed && !j.Site.Coordinator {
		j.Gate.ReportFailure(end)
	}
	j.Site.Finish(end)
}

func (j *job) Close() {
	j.revokeToken()
	j.Site.Leave()
}
