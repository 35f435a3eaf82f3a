// Package model is the executor for an agent that is a language model in a loop.
// Package loop decides what the agent does next. This package gives the loop its
// tools and its inbox, and makes its requests, with retries, billing and fallback.
package model

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/limit"
	"github.com/cadre/cadre/internal/loop"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/internal/supervisor"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/tool"
)

// A Kind implements [executor.Kind] for all the model agents of one session.
type Kind struct {
	Models     *models.Registry
	Delegation *delegate.Service
	// Tools has further tools that all agents share.
	Tools   []tool.Tool
	Sources []Source
	// MaxRetries is how many times a failed request is tried again.
	MaxRetries int
	// Fallback, if it is not nil, is the model that agents move to when their own is unavailable or refuses.
	Fallback *models.Model
	// PinChildren keeps children from moving to the fallback model.
	PinChildren bool
	// Flex makes requests use the flex tier of the models that have one.
	Flex bool

	prompts  promptPool
	prefixes limit.Prefixes
	// longWaits maps an agent's name to the [time.Duration] of its latest long wait for children.
	longWaits sync.Map
	// withoutFlex is the set of the models for which the user has been told that they have no flex tier.
	withoutFlex sync.Map

	mu        sync.Mutex
	endpoints map[endpointKey]*limit.Endpoint
}

// A Source gives agents tools from outside the process.
type Source interface {
	// Tools returns the tools that spawn asks for, for one run in ws. The run ends with ctx.
	Tools(ctx context.Context, spawn *event.Spawn, ws *files.Workspace) ([]tool.Tool, error)
}

// Traits implements [executor.Kind].
func (*Kind) Traits(*event.Spawn) supervisor.Traits {
	return supervisor.Traits{Noun: "agent", Size: 1, TakesSlot: true, ReadsMessages: true}
}

// Check implements [executor.Kind].
func (k *Kind) Check(spawn *event.Spawn, account *limit.Account) error {
	m, err := k.Models.Resolve(spawn.Model)
	if err != nil {
		return err
	}
	tokens, dollars := account.Caps()
	return m.CheckBudget(tokens, dollars || spawn.MaxCost > 0)
}

// New implements [executor.Kind].
func (k *Kind) New(a *executor.Agent) (executor.Executor, error) {
	m, err := k.Models.Resolve(a.Model)
	if err != nil {
		return nil, err
	}
	r := &run{client: client{kind: k, agent: a}}
	r.use(m)
	return r, nil
}

// A run is one run of a model agent. It implements [executor.Executor], [loop.Host] and [delegate.Conversation].
type run struct {
	client
	// unlistedTools names the MCP tools that the agent has and that its prompt does not define.
	unlistedTools string
	// roster is the fact about the agents that the agent may call, as they were when the run started.
	roster fact
	// readCommand is set once the agent has read a shell command of the user, and readOther once it has read another message of the user.
	readCommand, readOther bool
	// unread has the messages that Inbox has last returned.
	unread []*event.MessageQueued
}

// An agent whose time is up has as long for its report as it had for its work, within these bounds.
const (
	minWrapUp = 3 * time.Second
	maxWrapUp = 5 * time.Minute
)

func (r *run) Run(ctx context.Context) (supervisor.Outcome, error) {
	a := r.agent
	attachment, _ := a.Attachment.(*tools.Attachment)
	a.Site.Tools().Adopt(attachment)
	offered, err := r.offeredTools()
	if err != nil {
		return supervisor.Outcome{}, err
	}
	offered = r.choosePrompt(offered)
	r.roster = r.rosterFact()
	defer r.stopRenewing()
	schema := a.SchemaCheck()
	feed := r.kind.Delegation.Briefing.Feed(a)
	feed.Watch(offered)
	l := &loop.Loop{
		Host: r, History: &a.Transcript, Prompt: &r.prompt.Prompt, Tools: offered,
		Workspace: a.Site.Workspace(), Root: a.Parent == nil, Review: schema.Review, Facts: r.newFacts,
		Brief: feed.Deliver, Translate: r.translator().Translate, BeforeCompact: a.Gate.ReportCompaction,
	}
	if a.Compacting() {
		return supervisor.Outcome{}, l.Compact(ctx)
	}

	if len(a.Transcript.Messages) == 1 { // The task is the only message.
		r.noteMessage(a.Transcript.PendingIncludes.List)
	}
	timed, stop := a.WithTimeLimit(ctx, a.Checkpoint(), loop.ErrTimeUp)
	defer stop()
	answer, err := a.WorkUntilAccepted(timed, l.Run)
	switch {
	case errors.Is(err, loop.ErrTimeUp):
		timed, stop := a.WithTimeLimit(ctx, min(max(a.Checkpoint(), minWrapUp), maxWrapUp), loop.ErrTimeUp)
		defer stop()
		answer, _ = l.WrapUp(timed) // If this fails, the answer is what the agent has said so far.
		err = &supervisor.StatusError{Status: event.Checkpoint, Reason: err.Error()}
	case errors.Is(err, loop.ErrCutOff):
		err = &supervisor.StatusError{Status: event.Limit, Reason: err.Error()}
	}
	return supervisor.Outcome{Text: answer, Data: schema.Data, Plan: r.plan(answer, err)}, err
}

// plan returns the plan that waits for approval once the job has ended with this result.
// The reply to a shell command of the user is not a plan, and leaves the earlier one waiting.
func (r *run) plan(answer string, err error) (plan string) {
	switch {
	case r.readCommand && !r.readOther:
		r.agent.View(func(self *event.Agent) { plan = self.Plan })
	case r.agent.Planning() && err == nil:
		plan = answer
	}
	return plan
}

// noteMessage records what kind of message the agent has read, given the message's includes.
func (r *run) noteMessage(includes []event.Include) {
	if slices.ContainsFunc(includes, event.Include.IsCommand) {
		r.readCommand = true
	} else {
		r.readOther = true
	}
}
