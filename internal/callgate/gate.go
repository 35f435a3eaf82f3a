// Package callgate takes every tool call of every agent through the same steps:
// the rules judge it, hooks may block it, the user approves it if necessary, and
// its start is stored. Only then does it run, with its changes recorded and its
// result redacted. The package also runs the hooks for an agent's start and end.
package callgate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/hook"
	"github.com/cadre/cadre/internal/site"
	"github.com/cadre/cadre/internal/supervisor"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// Config has what all the gates of a session share.
type Config struct {
	Supervisor *supervisor.Supervisor
	Sites      *site.Pool
	// Scripts is set if agents' shell commands can start flows.
	Scripts bool
	// Events calls apply with each stored event of an agent.
	Events func(agent string, apply func(event.Event)) error

	// started is set once the session has had a prompt or a root agent in this process.
	started atomic.Bool
	// startNote and promptNote are what hooks have added to the session's start and to the user's
	// latest prompt, until the root agent gets them.
	startNote, promptNote atomic.Pointer[string]
}

// A Gate admits the calls of one agent. It is safe for concurrent use.
type Gate struct {
	config *Config
	agent  *supervisor.Agent
	site   *site.Access
	// deciding is held while a call is judged, because an agent can have only one open question.
	deciding chan struct{}
	// refusals counts how often hooks have refused the agent's answer.
	refusals int
	// plans maps the name of each wrapped tool to its own [tool.PlanFunc].
	plans sync.Map
	// amendments maps the ID of an admitted call to its [amendment], if it has one, until the call runs.
	amendments sync.Map
	// approved has the IDs of the admitted calls that the user has approved in person, until they run.
	approved sync.Map
}

// New returns the gate of an agent that works at access.
func New(c *Config, agent *supervisor.Agent, access *site.Access) *Gate {
	return &Gate{config: c, agent: agent, site: access, deciding: make(chan struct{}, 1)}
}

// Admit returns nil once a call is allowed and its start is recorded. early is
// set if the call starts while its reply is still streaming.
func (g *Gate) Admit(ctx context.Context, call llm.Call, action tool.Action, early bool) error {
	if !onlyReads(action) {
		if err := g.agent.WaitAccepted(ctx); err != nil {
			return err
		}
	}
	if err := g.site.CheckCall(call, action); err != nil {
		return err
	}
	var change amendment
	if err := g.permit(tool.WithCall(ctx, call.ID), call, action, &change); err != nil {
		return err
	}
	if change.action != nil {
		action = *change.action
	}
	if _, wrapped := g.plans.Load(call.Name); wrapped && change.note != "" {
		g.amendments.Store(call.ID, change)
	}
	called := &event.ToolCalled{CallID: call.ID, Tool: call.Name, Summary: action.Summary}
	called.Untracked = slices.ContainsFunc(action.Effects, g.site.Untracked)
	called.Once = called.Untracked || hasEffect(action, tool.Write, tool.Execute)
	if early {
		called.Call = &call
	}
	if called.Untracked || hasEffect(action, tool.Write) {
		g.site.ForgetSnapshot()
	}
	g.agent.Record(called)

	switch {
	case early && !needsSlot(action): // The call only starts children, and each of them waits for the journal itself.
		return nil
	case called.Once: // What cannot be repeated must be remembered even after a power failure.
		return g.config.Supervisor.Flush()
	case onlyReads(action): // A read has no consequence before the next request, which waits for the journal.
		return nil
	}
	return g.config.Supervisor.Sync()
}

type approvedKey struct{}

// Approved returns the context with which to admit a call that the user has typed. The user is not
// asked about it again, unless a hook rewrites it. Whatever the mode, a rule or a hook denies stays denied.
func Approved(ctx context.Context) context.Context {
	return context.WithValue(ctx, approvedKey{}, true)
}

func hasEffect(action tool.Action, kinds ...tool.Kind) bool {
	return slices.ContainsFunc(action.Effects, func(e tool.Effect) bool { return slices.Contains(kinds, e.Kind) })
}

func onlyReads(action tool.Action) bool {
	return len(action.Effects) == 1 && action.Effects[0].Kind == tool.Read
}

// needsSlot reports whether action is work that the agent does itself, as opposed to delegating.
func needsSlot(action tool.Action) bool {
	return slices.ContainsFunc(action.Effects, func(e tool.Effect) bool { return e.Kind != tool.Delegate })
}

// Permit returns nil if the rules, the hooks and, where necessary, the user
// allow action. A refusal is an [*event.Denial]. Unlike Admit, it records no call.
func (g *Gate) Permit(ctx context.Context, call llm.Call, action tool.Action) error {
	return g.permit(ctx, call, action, nil)
}

// permit implements [Gate.Permit]. Unless change is nil, hooks may amend the call.
func (g *Gate) permit(ctx context.Context, call llm.Call, action tool.Action, change *amendment) error {
	g.deciding <- struct{}{}
	defer func() { <-g.deciding }()

	denial := &event.Denial{Tool: call.Name, Target: action.Summary}
	decision, toApprove := g.Judge(action.Effects...)
	if decision.Verdict == gate.Deny {
		denial.Reason = decision.Reason
		return denial
	}
	payload := g.toolPayload(hook.PreToolUse, call, action)
	payload.NeedsApproval = decision.Verdict == gate.Ask
	out := g.runToolHooks(ctx, payload, action.Parts)
	if denial.Reason = out.Reason; out.Blocked {
		return denial
	}
	if change != nil {
		change.note = out.Context
	}
	if out.Arguments != nil {
		if err := g.replan(call, string(out.Arguments), change); err != nil {
			denial.Reason = g.config.Sites.Redact(err.Error())
			return denial
		}
		action, denial.Target = *change.action, change.action.Summary
	}
	if out.Arguments != nil || out.Approved || out.Ask != "" {
		if decision, toApprove = g.applyAnswer(out, action.Effects); decision.Verdict == gate.Deny {
			denial.Reason = decision.Reason
			return denial
		}
	}
	if decision.Verdict == gate.Ask && (out.Arguments != nil || ctx.Value(approvedKey{}) == nil) {
		if err := g.askUser(ctx, decision.Reason, toApprove, denial); err != nil {
			return err
		}
	}
	if needsSlot(action) {
		return g.agent.Slot.Acquire()
	}
	return nil
}

// Judge returns the rules' strictest decision on effects, and the effects that need the user's approval.
func (g *Gate) Judge(effects ...tool.Effect) (strictest gate.Decision, toApprove []tool.Effect) {
	for _, e := range effects {
		d := g.site.Judge(e)
		if d.Verdict == gate.Allow && e.Doubt != "" {
			d = gate.Decision{Verdict: gate.Ask, Reason: e.Doubt}
		}
		if d.Verdict == gate.Ask {
			if g.agent.Spawn.Consented && (e.Kind == tool.Search || e.Kind == tool.Fetch && !e.Near) {
				continue
			}
			toApprove = append(toApprove, e)
		}
		if d.Verdict > strictest.Verdict {
			strictest = d
		}
	}
	return strictest, toApprove
}

// Allows reports whether the rules allow all of effects without anybody being asked.
func (g *Gate) Allows(effects ...tool.Effect) bool {
	d, _ := g.Judge(effects...)
	return d.Verdict == gate.Allow
}

// askUser returns nil once the user has approved effects, or has granted rules that cover them.
func (g *Gate) askUser(ctx context.Context, reason string, effects []tool.Effect, denial *event.Denial) error {
	if len(effects) > 0 && effects[0].Kind == tool.Execute && !effects[0].Confined && g.site.Tools().Sandboxed() {
		reason = "outside the sandbox, with all your rights"
	}
	question := event.Question{Kind: event.Approval, Text: fmt.Sprintf("%s (%s)", denial.Tool, reason)}
	if g.agent.Questions.ReachesUser() {
		detail, err := preview(effects)
		if err != nil { // The action would fail anyway.
			return g.config.Sites.RedactError(err)
		}
		question.Detail, question.Rules = g.config.Sites.Redact(detail), g.suggestRules(effects)
	}
	var byRule atomic.Bool
	err := g.agent.Questions.Approve(ctx, question, denial, func() bool {
		byRule.Store(g.Allows(effects...))
		return byRule.Load()
	})
	if err == nil && g.agent.Questions.ReachesUser() && !byRule.Load() {
		g.approved.Store(tool.CallID(ctx), true)
	}
	return err
}

// preview returns what the user needs to see in order to decide on effects.
func preview(effects []tool.Effect) (string, error) {
	var parts []string
	for _, e := range effects {
		parts = append(parts, e.Target)
		if e.Preview != nil {
			text, err := e.Preview()
			if err != nil {
				return "", err
			}
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, "\n"), nil
}

// suggestRules returns allow rules that cover all of effects, or nil if there are none.
func (g *Gate) suggestRules(effects []tool.Effect) (texts []string) {
	if g.site.Rights.Mode == tool.ReadOnly {
		return nil
	}
	for _, e := range effects {
		rules := g.site.SuggestRules(e)
		if len(rules) == 0 {
			return nil
		}
		for _, rule := range rules {
			texts = append(texts, rule.String())
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}
