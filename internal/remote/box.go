package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/policy"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/tool"
)

// An Agent is what a box needs to know of its user.
type Agent struct {
	Rights  policy.Rights
	Granted func() []policy.Rule   // by the person, since the start
	Changes func(tool.Effect) bool // if so, the call has not ended until its changes are in the mirror
}

// A Box is one agent's [tools.Box] on the host, which makes it at its first use.
type Box struct {
	w                  *Workspace
	id                 int64
	agent              Agent
	surveyed, confined atomic.Bool // it has planned a command, and has a sandbox
}

// Box returns an agent's tools.
func (w *Workspace) Box(a Agent) *Box { return &Box{w: w, id: w.ids.Add(1), agent: a} }

// Workspace returns the one that b is in.
func (b *Box) Workspace() *Workspace { return b.w }

func (b *Box) call(ctx context.Context, op string, req request) (reply, error) {
	req.Box, req.Rights = b.id, b.agent.Rights
	return b.w.link.call(ctx, exchange{op: op, request: req})
}

func (b *Box) request(name, args string) request {
	return request{Action: b.w.ids.Add(1), Granted: b.agent.Granted(), Tool: name, Args: args}
}

// Plan plans a call. The paths of its effects are those that stand for the host's here.
func (b *Box) Plan(ctx context.Context, name, args string) (tool.Action, error) {
	req := b.request(name, args)
	plan, err := b.call(ctx, opPlan, req)
	if err != nil {
		return tool.Action{}, err
	}
	return b.action(ctx, req, plan)
}

// Try runs a call that has been planned here, and allowed, as the effect e on path, which is from
// the root. If it would do anything else there, or a rule objects, that is its [tool.Result.Next].
func (b *Box) Try(ctx context.Context, name, args string, e tool.Effect, path string) (tool.Result, error) {
	req := b.request(name, args)
	req.Path, req.Confined, req.Save = path, e.Confined, b.agent.Changes(e)
	r, err := b.run(ctx, opTry, req)
	if err != nil || len(r.Effects) == 0 {
		return r.result(), err
	}
	next, err := b.action(ctx, req, r)
	return tool.Result{Next: &next}, err
}

func (r reply) result() tool.Result {
	return tool.Result{Text: r.Text, Images: r.Images, Failed: r.Failed, Changed: r.Changed}
}

func (b *Box) action(ctx context.Context, req request, plan reply) (tool.Action, error) {
	action := tool.Action{Summary: plan.Summary}
	for _, found := range plan.Effects {
		e := tool.Effect{Kind: found.Kind, Target: found.Target, Confined: found.Confined}
		switch e.Kind {
		case tool.Write:
			e.Preview = func() (string, error) {
				r, err := b.call(ctx, opPreview, request{Action: req.Action})
				return r.Text, err
			}
			fallthrough
		case tool.Read:
			e.Target = b.w.here(e.Target)
		case tool.Execute:
			b.confined.Store(plan.Confined)
			b.surveyed.Store(true)
		default:
			return tool.Action{}, b.w.link.fail(ctx, fmt.Errorf("it planned an effect of kind %.20q", e.Kind))
		}
		switch found.Decision.Verdict {
		case policy.Allow:
		case policy.Ask:
			e.Doubt = found.Decision.Reason
		default:
			return tool.Action{}, &event.Denial{Tool: req.Tool, Target: plan.Summary, Reason: found.Decision.Reason}
		}
		action.Effects = append(action.Effects, e)
	}
	save := slices.ContainsFunc(action.Effects, b.agent.Changes)
	action.Run = func(ctx context.Context) (tool.Result, error) {
		r, err := b.run(ctx, opRun, request{Action: req.Action, Save: save})
		return r.result(), err
	}
	return action, nil
}

// run has the host stop an action once ctx ends, and still awaits what came of it.
func (b *Box) run(ctx context.Context, op string, req request) (reply, error) {
	longer, cancel := outlast(ctx)
	defer cancel()
	undo := context.AfterFunc(ctx, func() { _, _ = b.call(longer, opCancel, request{Action: req.Action}) })
	r, err := b.call(longer, op, req)
	if undo(); err != nil || !req.Save || len(r.Effects) > 0 {
		return r, err
	}
	return b.save(ctx, r)
}

// save brings back what a call has changed, and adds to its reply what the model must know of that.
func (b *Box) save(ctx context.Context, r reply) (reply, error) {
	conflicts, err := b.w.absorb(ctx, r.Delta)
	switch _, lost := errors.AsType[*Lost](err); {
	case lost:
		return reply{}, err
	case err != nil:
		r.Text, r.Failed = fmt.Sprintf("%s\n[your changes cannot be saved, and will be lost unless you mend this: %v]", r.Text, err), true
	case len(conflicts) > 0:
		r.Text += fmt.Sprintf("\n[changed by someone else at the same time, and now with conflict markers: %.600s]", strings.Join(conflicts, ", "))
	}
	return r, nil
}

// Check is [tools.Box.Check]. If ctx ends, the command runs on until Close.
func (b *Box) Check(ctx context.Context, command string, timeout time.Duration) (tools.Checked, error) {
	r, err := b.call(ctx, opCheck, request{Command: command, Timeout: timeout})
	r.Checked.Tail = r.Checked.Tail[max(0, len(r.Checked.Tail)-tools.MaxTail):]
	return r.Checked, err
}

// Confined reports whether the host has said, in planning a command, that it has a sandbox for this agent.
func (b *Box) Confined() bool { return b.confined.Load() }

// Surveyed reports whether [Box.Confined] is known yet.
func (b *Box) Surveyed() bool { return b.surveyed.Load() }

// Close ends every process that the agent started, and waits for that.
func (b *Box) Close(ctx context.Context) {
	ctx, cancel := outlast(ctx)
	defer cancel()
	_, _ = b.call(ctx, opRelease, request{}) // failing that, they end with the runner
}
