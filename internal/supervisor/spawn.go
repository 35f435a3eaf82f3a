package supervisor

import (
	"context"
	"errors"
	"fmt"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// A Plan describes an agent that is about to start.
type Plan struct {
	event.Spawn
	// Name is usually empty, and the agent is then named after its definition, with a number.
	Name string
	// System is the agent's system prompt.
	System string
	// Task, Message and Includes become the fields of the same names in [event.AgentSpawned].
	Task     string
	Message  *llm.Message
	Includes []event.Include
	// Attachment is passed to the agent's job as [Agent.Attachment]. It is not stored.
	Attachment any
}

// Run runs p as a root agent. It returns once every agent has ended and that
// is stored. Canceling ctx interrupts the agents. The only errors are the journal's.
func (s *Supervisor) Run(ctx context.Context, p Plan) error {
	_, err := s.runRoot(ctx, func(ctx context.Context) *Agent {
		s.abandonLatestJob(nil)
		return s.spawn(ctx, nil, []Plan{p}, nil)[0]
	})
	return err
}

// runRoot runs the agent that start returns. start is called with the supervisor locked.
func (s *Supervisor) runRoot(ctx context.Context, start func(context.Context) *Agent) (workErr, journalErr error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s.mu.Lock()
	s.abort, s.turn = abort, turnLimit{}
	s.billLostRequests()
	s.withdrawLostQuestions()
	root := start(ctx)
	s.mu.Unlock()
	root.run()
	return root.workErr, s.Sync()
}

// Start starts either all of plans or none, and returns the children's names.
// The plans must all be for the same kind of agent. check is called with the
// supervisor locked, immediately before the children start, and may refuse them.
func (c *Children) Start(ctx context.Context, plans []Plan, background bool, check func(parent *event.Agent) error) ([]string, error) {
	origin := &event.Origin{CallID: tool.CallID(ctx), Background: background}
	for {
		names, err := c.startWithinLimits(plans, origin, check)
		over, ok := errors.AsType[*turnLimitError](err)
		if !ok {
			return names, err
		}
		if err := c.raiseTurnLimit(ctx, over.wanted); err != nil {
			return nil, err
		}
	}
}

// startWithinLimits checks the limits and starts the children under one lock,
// so that the limits hold when several agents start children at once.
func (c *Children) startWithinLimits(plans []Plan, origin *event.Origin, check func(*event.Agent) error) ([]string, error) {
	a, s := c.agent, c.agent.sup
	s.mu.Lock()
	defer s.mu.Unlock()
	by := event.ByModel
	if a.traits.Transparent {
		by = a.state.StartedBy
	}
	if err := s.checkSpawnLimits(by, plans); err != nil {
		return nil, err
	}
	if err := check(a.state); err != nil {
		return nil, err
	}
	names := make([]string, len(plans))
	for i, child := range s.spawn(a.ctx, a, plans, origin) {
		names[i] = child.Name
		go child.run()
	}
	return names, nil
}

// RunForScript runs p as a child on behalf of one of the agent's shell commands.
// It returns the child's name once the child has ended and that is stored.
// Canceling ctx stops the child. It may be called from any goroutine.
func (c *Children) RunForScript(ctx context.Context, p Plan) (string, error) {
	child, err := c.startForScript(p)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { child.cancel(errScriptGone) })()
	child.run()
	c.agent.View(func(*event.Agent) { c.agent.Slot.addScripts(-1) })
	return child.Name, c.agent.sup.Sync()
}

func (c *Children) startForScript(p Plan) (*Agent, error) {
	a, s := c.agent, c.agent.sup
	s.mu.Lock()
	defer s.mu.Unlock()
	if a.Inbox.closed || c.ctx.Err() != nil {
		return nil, fmt.Errorf("%s is ending, so its scripts can start no agent", a.Name)
	}
	plans := []Plan{p}
	if err := s.checkSpawnLimits(event.ByScript, plans); err != nil {
		return nil, err
	}
	a.Slot.addScripts(1)
	return s.spawn(a.ctx, a, plans, &event.Origin{Script: true})[0], nil
}

// spawn records plans in one commit and makes their agents live. The supervisor must be locked.
func (s *Supervisor) spawn(ctx context.Context, parent *Agent, plans []Plan, origin *event.Origin) []*Agent {
	events := make([]event.Event, len(plans))
	for i, p := range plans {
		spawn, name := p.Spawn, p.Name
		if name == "" {
			name = fmt.Sprintf("%s-%d", spawn.Agent, s.counts[spawn.Agent])
			s.counts[spawn.Agent]++
		}
		switch {
		case parent == nil:
			s.emit(event.Event{Agent: name, Body: &event.SystemPrompt{Text: p.System}})
			spawn.PromptSeq = s.state.Seq
		case spawn.Fork != nil:
			spawn.Parent, spawn.PromptSeq = parent.Name, parent.Spawn.PromptSeq
		default:
			spawn.Parent, spawn.PromptSeq = parent.Name, s.sharedPrompt(p.System)
		}
		events[i] = event.Event{Agent: name, Body: &event.AgentSpawned{Spawn: &spawn, Origin: origin, Task: p.Task, Message: p.Message, Includes: p.Includes}}
	}
	s.emit(events...)

	agents := make([]*Agent, len(plans))
	for i, e := range events {
		agents[i] = s.start(ctx, parent, s.state.Agent(e.Agent))
		agents[i].Attachment = plans[i].Attachment
		agents[i].Transcript.Apply(e)
	}
	return agents
}

// sharedPrompt returns the Seq of the event that stores a child's system prompt, which it records if necessary.
func (s *Supervisor) sharedPrompt(text string) int64 {
	if s.promptSeqs[text] == 0 {
		s.emit(event.Event{Body: &event.SystemPrompt{Text: text}})
		s.promptSeqs[text] = s.state.Seq
	}
	return s.promptSeqs[text]
}
