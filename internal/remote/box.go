package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/policy"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/tool"
)

// A Box is one agent's [tools.Box] on the host, which makes it at its first use.
type Box struct {
	w        *Workspace
	id       int64
	rights   policy.Rights
	confined atomic.Bool
}

// Box returns the tools of an agent with those rights.
func (w *Workspace) Box(rights policy.Rights) *Box {
	return &Box{w: w, id: w.boxes.Add(1), rights: rights}
}

// Workspace returns the one that b is in.
func (b *Box) Workspace() *Workspace { return b.w }

func (b *Box) call(ctx context.Context, op string, req request) (reply, error) {
	req.Box = b.id
	return b.w.link.call(ctx, exchange{op: op, request: req})
}

// Plan plans a call, given the rules that the person has granted since the
// start. The paths of its effects are those that stand for the host's here.
func (b *Box) Plan(ctx context.Context, name, args string, granted []policy.Rule) (tool.Action, error) {
	plan, err := b.call(ctx, opPlan, request{Rights: b.rights, Granted: granted, Tool: name, Args: args})
	if err != nil {
		return tool.Action{}, err
	}
	return b.action(ctx, name, plan)
}

// Read runs a call as [tools.Remote.Read] says.
func (b *Box) Read(ctx context.Context, name, args, path string, granted []policy.Rule) (tool.Result, error) {
	r, err := b.call(ctx, opRead, request{Rights: b.rights, Granted: granted, Tool: name, Args: args, Path: path})
	if err != nil || r.Action == 0 {
		return r.result(), err
	}
	next, err := b.action(ctx, name, r)
	return tool.Result{Next: &next}, err
}

func (r reply) result() tool.Result {
	return tool.Result{Text: r.Text, Images: r.Images, Failed: r.Failed, Changed: r.Changed}
}

func (b *Box) action(ctx context.Context, name string, plan reply) (tool.Action, error) {
	if plan.Confined {
		b.confined.Store(true)
	}
	action := tool.Action{Summary: plan.Summary, Run: func(ctx context.Context) (tool.Result, error) { return b.run(ctx, plan.Action) }}
	for _, found := range plan.Effects {
		e := tool.Effect{Kind: found.Kind, Target: found.Target, Confined: found.Confined}
		switch e.Kind {
		case tool.Write:
			e.Preview = func() (string, error) {
				r, err := b.call(ctx, opPreview, request{Action: plan.Action})
				return r.Text, err
			}
			fallthrough
		case tool.Read:
			e.Target = b.w.here(e.Target)
		case tool.Execute:
		default:
			return tool.Action{}, b.w.link.fail(ctx, fmt.Errorf("it planned an effect of kind %.20q", e.Kind))
		}
		switch found.Decision.Verdict {
		case policy.Allow:
		case policy.Ask:
			e.Doubt = found.Decision.Reason
		default:
			return tool.Action{}, &event.Denial{Tool: name, Target: plan.Summary, Reason: found.Decision.Reason}
		}
		action.Effects = append(action.Effects, e)
	}
	return action, nil
}

// run has the host stop an action once ctx ends, and still awaits what came of it.
func (b *Box) run(ctx context.Context, action int64) (tool.Result, error) {
	longer, cancel := outlast(ctx)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _, _ = b.call(longer, opCancel, request{Action: action}) })()
	r, err := b.call(longer, opRun, request{Action: action})
	return r.result(), err
}

// Save brings back what a call has changed, and adds to its result what the model must know of that.
func (b *Box) Save(ctx context.Context, result *tool.Result) error {
	conflicts, err := b.w.Sync(ctx)
	if _, lost := errors.AsType[*Lost](err); lost {
		return err
	}
	if err != nil {
		result.Text, result.Failed = fmt.Sprintf("%s\n[your changes cannot be saved, and will be lost unless you mend this: %v]", result.Text, err), true
		return nil
	}
	if len(conflicts) > 0 {
		result.Text += fmt.Sprintf("\n[changed by someone else at the same time, and now with conflict markers: %.600s]", strings.Join(conflicts, ", "))
	}
	b.w.mu.Lock()
	defer b.w.mu.Unlock()
	for _, name := range result.Changed {
		if _, err := os.Lstat(filepath.Join(b.w.root, name)); err != nil && filepath.IsLocal(name) {
			b.w.leave(name)
		}
	}
	return nil
}

// Check is [tools.Box.Check]. If ctx ends, the command runs on until Close.
func (b *Box) Check(ctx context.Context, command string, timeout time.Duration) (tools.Checked, error) {
	r, err := b.call(ctx, opCheck, request{Rights: b.rights, Command: command, Timeout: timeout})
	r.Checked.Tail = r.Checked.Tail[max(0, len(r.Checked.Tail)-tools.MaxTail):]
	return r.Checked, err
}

// Confined reports whether the host has said, in planning a command, that it has a sandbox for this agent.
func (b *Box) Confined() bool { return b.confined.Load() }

// Close ends every process that the agent started, and waits for that.
func (b *Box) Close(ctx context.Context) {
	ctx, cancel := outlast(ctx)
	defer cancel()
	_, _ = b.call(ctx, opRelease, request{}) // failing that, they end with the runner
}
