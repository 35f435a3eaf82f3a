package delegate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/agentfile"
	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/internal/promptfile/skill"
	"github.com/cadre/cadre/internal/supervisor"
	"github.com/cadre/cadre/llm"
)

// UserChoices are the user's settings for all the jobs of a session.
type UserChoices struct {
	Effort llm.Effort
	// Model returns the session's model. Finding it may require a request.
	Model func() (*models.Model, error)
	// ModelChosen is set if the user named the model for this run. It then takes precedence over the model
	// in the lead's definition.
	ModelChosen bool
}

// A RootJob is a job that the user gives to a root agent.
type RootJob struct {
	// Agent names the definition. If it is empty, the job goes to the team's leader or the built-in lead.
	Agent string
	Team  string
	// Lead is set if the agent converses with the user. Otherwise it does one job, as a child would.
	Lead  bool
	Brief string
	// Tools, if it is not nil, replaces the definition's tools.
	Tools []string
	// Preamble, if it is set, replaces the definition's prompt.
	Preamble string
	// Worktree gives the agent a worktree of its own.
	Worktree bool
	Schema   json.RawMessage
	BestOf   int
	// BestOfModels is an alternative to BestOf, and names a model for each attempt.
	BestOfModels []string
	// Skill, if it is set, is the skill or saved command that the agent starts with. SkillChild is
	// set if that skill asks for a fresh context.
	Skill      *event.SkillCall
	SkillChild *skill.Child
}

// Plan returns the plan of the root agent for job.
func (s *Service) Plan(ctx context.Context, rt *executor.Runtime, choices UserChoices, job RootJob) (supervisor.Plan, error) {
	spec, err := s.resolveRoot(rt, choices, job)
	if err != nil {
		return supervisor.Plan{}, err
	}
	if spec.Flow != nil && job.Preamble != "" {
		return supervisor.Plan{}, errors.New("--preamble does not go with a best of N; put the prompt in an agent file")
	}
	if job.Skill != nil {
		if err := spec.setSkill(job.Skill); err != nil {
			return supervisor.Plan{}, err
		}
	}
	spec.caller.view.warn(rt)
	spec.Effort = cmp.Or(choices.Effort, spec.Effort)
	lead := job.Lead && spec.Flow == nil
	if !job.Worktree {
		spec.caller.continuesSession = true
		spec.useSessionWorktree()
	}
	tmpl, err := spec.newTemplate(ctx, lead)
	if err != nil {
		return supervisor.Plan{}, err
	}
	if job.Worktree && tmpl.spawn.Base == nil {
		return supervisor.Plan{}, errors.New("--worktree needs a git repository")
	}
	p := tmpl.Plan(job.Brief, nil)
	SetPurpose(&p.Spawn, job.Brief)
	if lead {
		p.Name = event.Lead
	} else {
		p.Description = Abbreviate(job.Brief)
	}
	return p, nil
}

// useSessionWorktree puts the agent in the lead's worktree, if there is one. A best of N that writes
// and an agent on a runner keep the branch of their own that they need.
func (spec *Spec) useSessionWorktree() {
	if spec.Remote != "" || spec.Isolate && (spec.Flow != nil || spec.Runner != nil) {
		return
	}
	if spec.caller.runtime.Supervisor.View(func(s *event.State) { spec.WorktreeOf = s.WorktreeOwner() }); spec.WorktreeOf != "" {
		spec.Isolate = false
	}
}

func (s *Service) resolveRoot(rt *executor.Runtime, choices UserChoices, job RootJob) (*Spec, error) {
	c := &Caller{service: s, runtime: rt, inherited: &event.Spawn{Tools: s.LeadTools}, view: s.loadRoster(), model: choices.Model}
	a, err := c.rootDefinition(job)
	if err != nil {
		return nil, err
	}
	o, err := s.overridesOf(cmp.Or(job.SkillChild, new(skill.Child)))
	if err != nil {
		return nil, err
	}
	o.schema, o.bestOf, o.isolate, o.lead = job.Schema, job.BestOf, job.Worktree, job.Lead
	if job.Lead && choices.ModelChosen {
		if o.model, err = choices.Model(); err != nil {
			return nil, err
		}
	}
	if err := o.setAttempts(job.BestOfModels, s.Models.Resolve); err != nil {
		return nil, err
	}
	if o.attempts != nil && !choices.ModelChosen { // The user may have no other model, or may not want to pay for one.
		c.model = func() (*models.Model, error) { return o.attempts[0], nil }
	}
	if job.Tools != nil {
		c.inherited.Tools = a.Tools
	}
	return c.resolve(a, o)
}

// rootDefinition returns the definition that the user has named, with the user's changes applied.
func (c *Caller) rootDefinition(job RootJob) (_ *agentfile.Agent, err error) {
	roster, name := c.view.Roster, job.Agent
	var team *agentfile.Team
	if job.Team != "" {
		if team, err = roster.Team(job.Team); err != nil {
			return nil, err
		}
		roster, name = team.Roster, cmp.Or(name, team.Leader)
	}
	if name == "" && max(job.BestOf, len(job.BestOfModels)) > 1 {
		name = general
	}
	a := agentfile.Agent{Name: event.Lead, Prompt: leadText, Tools: c.service.LeadTools}
	if name != "" {
		found, err := roster.Find(name)
		if err != nil {
			return nil, err
		}
		a = *found
	}
	if team != nil && a.Team != team.ID { // The named agent takes the leader's place.
		a.Team, a.DelegatesTo = team.ID, team.Agents
	}
	a.Prompt = cmp.Or(job.Preamble, a.Prompt)
	if job.Tools != nil {
		if a.Tools, err = c.runtime.Catalog.Expand(job.Tools...); err != nil {
			return nil, fmt.Errorf("--tools: %w", err)
		}
	}
	return &a, checkEntryPoint(&a)
}
