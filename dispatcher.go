package cadre

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/flow"
	"github.com/cadre/cadre/internal/models"
)

// A dispatcher starts a session's jobs one at a time, with the settings that the user has chosen.
type dispatcher struct {
	session *Session
	choices choices
	// closing is set by the first call of [Session.Close]. No job starts after that.
	closing atomic.Bool

	// busy is held while a job runs, and while something is changed between jobs.
	busy sync.Mutex
	// announced is true if the journal contains the current settings. It is guarded by busy.
	announced bool
	// renamed is set until the agents have been told that the directory has a new path. It is guarded by busy.
	renamed rename
	// raised has the limits that the user has raised for a root agent. It is guarded by busy.
	raised raisedAgent
}

// whileIdle calls f with d.busy held. It returns an error if a job is running or the session
// is closed.
func (d *dispatcher) whileIdle(f func() error) error {
	if !d.busy.TryLock() {
		return ErrBusy
	}
	defer d.busy.Unlock()
	if d.closing.Load() {
		return errors.New("the session is closed; resume it to continue")
	}
	return f()
}

// runJob calls prepare, runs the job that prepare returns, and returns the job's result. An error
// from run means that the journal could not be written, and becomes part of the result.
func (d *dispatcher) runJob(prepare func() (run func() error, err error)) (r *Result, err error) {
	err = d.whileIdle(func() error {
		run, err := prepare()
		if err != nil {
			return err
		}
		storeErr := run()
		r = d.session.Result().withError(storeErr)
		return nil
	})
	return r, err
}

// start prepares a job for a new root agent. It completes root with the fields of job.
func (d *dispatcher) start(ctx context.Context, job Job, root delegate.RootJob) (run func() error, err error) {
	s := d.session
	if strings.TrimSpace(job.Prompt) == "" {
		return nil, errors.New("the prompt is empty")
	}
	schema, err := delegate.CheckSchema(job.Schema)
	if err = cmp.Or(err, flow.CheckAttempts(job.BestOf, job.BestOfModels)); err != nil {
		return nil, err
	}
	if err := d.submit(ctx, job.Prompt); err != nil {
		return nil, err
	}
	root.Agent, root.Team, root.Brief, root.Tools, root.Preamble = job.Agent, job.Team, job.Prompt, job.Tools, job.Preamble
	root.Worktree, root.Schema, root.BestOf, root.BestOfModels = job.Worktree, schema, job.BestOf, job.BestOfModels
	plan, err := s.delegation.Plan(ctx, s.runtime, d.userChoice(ctx), root)
	if err == nil {
		plan.Includes, err = executor.IncludesFor(&plan.Spawn, job.Includes)
	}
	return func() error { return s.runtime.Supervisor.Run(ctx, plan) }, err
}

// startCommand prepares a job that names a saved command or a skill.
func (d *dispatcher) startCommand(ctx context.Context, job Job, lead bool) (run func() error, err error) {
	call := event.SkillCall{Name: job.Command, Args: strings.TrimSpace(job.Prompt)}
	found, err := d.session.delegation.Briefing.Resolve(call)
	if err != nil {
		return nil, err
	}
	call.Name = found.Name
	job.Prompt = delegate.Typed(call)
	existing := d.session.agent(event.Lead)
	switch child := found.Child; {
	case child != nil && job.Team != "":
		return nil, fmt.Errorf("%s runs in a fresh context, so it cannot be given to a team; leave the team out", found.File.Name())
	case child != nil:
		if job.Agent = cmp.Or(child.Agent, job.Agent, "general"); existing != nil {
			job = Job{Agent: cmp.Or(child.Agent, "general"), Prompt: job.Prompt}
		}
		return d.start(ctx, job, delegate.RootJob{Skill: &call, SkillChild: child})
	case !lead || existing == nil:
		return d.start(ctx, job, delegate.RootJob{Skill: &call, Lead: lead})
	}
	return d.resume(ctx, existing, job, &call)
}

// resume prepares a job for a root agent that has run before, with the model and the effort
// that the user has chosen since. If call is not nil, the job starts with that skill.
func (d *dispatcher) resume(ctx context.Context, root *event.Agent, job Job, call *event.SkillCall) (run func() error, err error) {
	s := d.session
	spawn, choice := d.spawnOf(root), d.userChoice(ctx)
	spawn.Effort, spawn.Skill = cmp.Or(s.opts.Settings.Effort, spawn.Effort), call
	if choice.ModelChosen && spawn.Remote == "" {
		m, err := choice.Model()
		if err != nil {
			return nil, err
		}
		spawn.Model = m.Name
	}
	includes, err := executor.IncludesFor(&spawn, job.Includes)
	if err := cmp.Or(err, delegate.CheckSkill(&spawn), s.runtime.CheckResume(spawn)); err != nil {
		return nil, err
	}
	return func() error { return s.runtime.Supervisor.Continue(ctx, root.Name, job.Prompt, includes, &spawn) }, d.submit(ctx, job.Prompt)
}

// submit records the session's settings, and shows the prompt to the user's hooks, which may
// reject it.
func (d *dispatcher) submit(ctx context.Context, prompt string) error {
	first := !d.announced // A merge may have been undone while the session was closed.
	d.announce(prompt)
	d.session.runtime.Sites.RecordUserMerges(ctx, first)
	if prompt == "" {
		return nil
	}
	return d.session.runtime.CheckPrompt(ctx, prompt)
}

// announce records the current settings and their warnings in the journal, unless they are
// there already. The first prompt becomes the title of the session.
func (d *dispatcher) announce(prompt string) {
	s := d.session
	if d.announced {
		return
	}
	d.announced = true
	info := event.Session{ID: s.ID(), Dir: s.project.Dir, DirID: files.DirID(s.project.Dir)}
	info.Settings, _ = json.Marshal(s.project.Settings.Save().With(d.choices.get())) // cannot fail, since the settings were checked
	title, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
	s.runtime.Supervisor.View(func(state *event.State) {
		info.Title, info.ForkedFrom = cmp.Or(state.Session.Title, fmt.Sprintf("%.100s", title)), state.Session.ForkedFrom
	})
	s.runtime.Supervisor.Emit("", &event.SessionOpened{Session: &info})
	if !s.opts.NoSave { // If this fails, the session needs its id to be resumed after a rename.
		_ = sessionsIn(s.project.Dirs).Remember(s.store.entry, info.DirID)
	}
	d.renamed.announce(s.runtime.Supervisor)
	d.renamed = rename{}
	for _, text := range s.project.Settings.Warnings {
		s.notice(text)
	}
	if broken := s.project.Prompts.Broken(); len(broken) > 0 {
		s.notice(fmt.Sprintf("%s did not load (see `cadre doctor`): %s: %s", event.Count(len(broken), "file"), broken[0].Path, broken[0].Unused))
	}
	if path := s.DebugLog(); path != "" {
		s.notice("the debug log is " + path)
	}
}

// choose applies a change to d.choices, and arranges for the next job to record the new
// settings.
func (d *dispatcher) choose(change func()) error {
	return d.whileIdle(func() error {
		d.choices.mu.Lock()
		defer d.choices.mu.Unlock()
		change()
		d.announced = false
		return nil
	})
}

// userChoice returns the model and the effort for a root agent. The model is looked up only if
// it is needed.
func (d *dispatcher) userChoice(ctx context.Context) delegate.UserChoices {
	s := d.session
	set := d.choices.override(s.project.Settings.Settings)
	return delegate.UserChoices{Effort: set.Effort, ModelChosen: d.choices.get().Model != "", Model: sync.OnceValues(func() (*models.Model, error) {
		m, why, err := s.project.ModelOrDefault(ctx, set.Model)
		if why != "" {
			s.notice(fmt.Sprintf("no model is set; using %s, because %s", m.Name, why))
		}
		return m, err
	})}
}

// choices contains the model, the mode and the limits that the user has chosen for this session.
type choices struct {
	mu       sync.Mutex
	settings Settings
}

func (c *choices) get() Settings {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.settings
}

// override returns base with the chosen model and mode.
func (c *choices) override(base Settings) Settings {
	chosen := c.get()
	base.Model, base.Mode = cmp.Or(chosen.Model, base.Model), cmp.Or(chosen.Mode, base.Mode)
	return base
}
