package cadre

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/listing"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/internal/schema"
	"github.com/cadre/cadre/tool"
)

// ErrBusy is returned for something that cannot be done while a job runs.
var ErrBusy = errors.New("the session is running a job; wait for the job to end, or stop it")

// A Job is a prompt, and the agent that is to work on it.
type Job struct {
	Prompt string
	// Includes lists files to read and commands to run for the agent, as the user's @FILE and !COMMAND do.
	// A command is not put to the user for approval, so it must come from the user.
	Includes []event.Include
	// Command, if set, names a saved command or a skill to run. Prompt is then its arguments, and
	// may be empty. A command that asks for a fresh context runs as [Session.Run] would run it.
	Command string
	// Agent names the agent that does the job. For [Session.Prompt] it is optional, and
	// replaces the built-in lead.
	Agent string
	// Team names a team whose leader does the job. If Agent is set too, that agent
	// leads the team instead.
	Team string
	// Tools, if not nil, replaces the agent's tools.
	Tools []string
	// Preamble, if set, replaces the agent's system prompt.
	Preamble string
	// Worktree makes the agent work on its own branch, in its own git worktree.
	Worktree bool

	// Schema is a JSON Schema that the answer must match.
	Schema json.RawMessage
	// BestOf is the number of attempts to make. The best attempt becomes the result.
	BestOf int
	// BestOfModels is an alternative to BestOf. It makes one attempt on each of these models.
	BestOfModels []string
}

// LoadSchema reads a JSON Schema from a file and checks it.
func LoadSchema(path string) (json.RawMessage, error) { return schema.Load(path) }

// Prompt gives job to the lead, and returns when every agent has ended. A session keeps the
// lead of its first job, so for later jobs only Prompt, Includes and Command are used.
// Canceling ctx interrupts all agents.
//
// An error means that nothing was started. If a job starts and then fails, the result says so.
func (s *Session) Prompt(ctx context.Context, job Job) (*Result, error) {
	return s.jobs.runJob(func() (func() error, error) {
		if job.Command != "" {
			return s.jobs.startCommand(ctx, job, true)
		}
		if lead := s.agent(event.Lead); lead != nil && strings.TrimSpace(job.Prompt) != "" {
			return s.jobs.resume(ctx, lead, job, nil)
		}
		return s.jobs.start(ctx, job, delegate.RootJob{Lead: true})
	})
}

// Run is like Prompt, but has no lead. Instead job.Agent does the job as a child would. If the
// session gets a lead later, the lead reads the agent's report. If the lead has a worktree,
// the job runs there, unless it asks for its own.
func (s *Session) Run(ctx context.Context, job Job) (*Result, error) {
	if job.Agent == "" && job.Team == "" {
		return nil, errors.New("no agent is named; `cadre agents` lists them")
	}
	return s.jobs.runJob(func() (func() error, error) {
		if job.Command != "" {
			return s.jobs.startCommand(ctx, job, false)
		}
		return s.jobs.start(ctx, job, delegate.RootJob{})
	})
}

// Continue resumes the latest job where it stopped, without repeating finished work. It
// returns as Prompt does. If prompt is not empty, it is sent to the job's root agent, or to
// the lead if the job was a flow.
func (s *Session) Continue(ctx context.Context, prompt string) (*Result, error) {
	root, prompt := s.agent(""), strings.TrimSpace(prompt)
	if root != nil && prompt == "" {
		s.View(func(state *event.State) { root = new(*state.CurrentJob()) })
	}
	switch {
	case root == nil:
		return nil, errors.New("this session has had no job to continue")
	case prompt == "" && root.Status == event.Completed:
		_ = s.RefreshBranches(ctx) // If git cannot be asked, the branches stay as the journal has them.
		return s.Result(), nil
	case prompt != "" && root.Flow != nil:
		return s.Prompt(ctx, Job{Prompt: prompt})
	}
	return s.jobs.runJob(func() (func() error, error) { return s.jobs.resume(ctx, root, Job{Prompt: prompt}, nil) })
}

// Compact replaces the lead's conversation with a summary of it.
func (s *Session) Compact(ctx context.Context) error {
	return s.jobs.whileIdle(func() error { return s.runtime.Supervisor.Compact(ctx) })
}

// ErrNoModel means that no model is set and that no default model was found.
var ErrNoModel = models.ErrNoModel

// A Setup describes what a session's next prompt will run with.
type Setup struct {
	Dir   string
	Model string
	// Window is the size of the model's context window, in tokens.
	Window int
	Mode   tool.Mode
}

// Setup returns what the next prompt will run with. If no model is available, the error says
// how to set one up.
func (s *Session) Setup(ctx context.Context) (Setup, error) {
	set := s.jobs.choices.override(s.project.Settings.Settings)
	setup := Setup{Dir: s.project.Dir, Mode: set.Mode}
	if lead := s.agent(event.Lead); lead != nil && s.jobs.choices.get().Model == "" {
		set.Model = lead.Model
	}
	m, _, err := s.project.ModelOrDefault(ctx, set.Model)
	if err == nil {
		setup.Model, setup.Window = m.Name, m.Window()
	}
	return setup, err
}

// SetModel chooses the model of the lead and of later jobs. The query is provider/name, a
// tier, or part of a name.
func (s *Session) SetModel(query string) error {
	m, err := s.project.Models.Resolve(query)
	if err != nil {
		return err
	}
	return s.jobs.choose(func() { s.jobs.choices.settings.Model, s.delegation.TeamModel = m.Name, m.Name })
}

// SetMode chooses what later jobs may do without asking. The name is readonly, plan, ask,
// edit or auto.
func (s *Session) SetMode(name string) error {
	var mode tool.Mode
	if err := mode.UnmarshalText([]byte(name)); err != nil || mode == "" {
		return cmp.Or(err, errors.New("no mode is named (use readonly, plan, ask, edit or auto)"))
	}
	if widest := s.project.Settings.MaxMode; mode.Narrow(widest) != mode {
		return fmt.Errorf("the mode can be at most %s, because Claude Code's settings have disableBypassPermissionsMode", widest)
	}
	return s.jobs.choose(func() { s.jobs.choices.settings.Mode, s.runtime.Mode = mode, mode })
}

// A CommandInfo describes a saved command or a skill that the user can run.
type CommandInfo = listing.CommandInfo

// Commands returns the saved commands and the skills that the user can run, according to the
// files as they are now.
func (p *Project) Commands() []CommandInfo { return listing.Commands(p.project) }

// HasCommand reports whether a saved command or a skill has the given name. If the name is that
// of a file which does not load, it returns that file's error.
func (p *Project) HasCommand(name string) (bool, error) { return listing.HasCommand(p.project, name) }
