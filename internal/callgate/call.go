package callgate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/hook"
	"github.com/cadre/cadre/internal/loop"
	"github.com/cadre/cadre/internal/site"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// Wrap returns t with everything that the runtime does before and after a call:
// waiting for the site, recording changes, redacting, and the post_tool_use
// hooks. The caller must still pass each planned action to Admit before it runs the action.
func (g *Gate) Wrap(t tool.Tool) tool.Tool {
	name, plan := t.Name, t.Plan
	if g.config.Sites.Hooks.Has(hook.PreToolUse) {
		g.plans.Store(name, plan)
	}
	t.Plan = func(ws tool.Workspace, args string) (tool.Action, error) {
		if err := g.site.WaitReady(); err != nil {
			return tool.Action{}, err
		}
		g.site.WaitSaved(g.agent.Context())
		action, err := plan(ws, args)
		if err != nil {
			return action, g.config.Sites.RedactError(err)
		}
		wrapped := action
		wrapped.Run = func(ctx context.Context) (tool.Result, error) {
			return g.run(ctx, llm.Call{ID: tool.CallID(ctx), Name: name, Args: args}, action)
		}
		return wrapped, nil
	}
	return t
}

type userApprovalKey struct{}

// ApprovedByUser reports whether the user has seen and approved the call that runs with
// ctx. That is not so for a call that a mode, a rule, a hook or --yes has allowed.
func ApprovedByUser(ctx context.Context) bool { return ctx.Value(userApprovalKey{}) != nil }

func (g *Gate) run(ctx context.Context, call llm.Call, action tool.Action) (tool.Result, error) {
	stored, _ := g.amendments.LoadAndDelete(call.ID)
	change, _ := stored.(amendment)
	if change.action != nil {
		call.Args, action = change.args, *change.action
	}
	if _, ok := g.approved.LoadAndDelete(call.ID); ok {
		ctx = context.WithValue(ctx, userApprovalKey{}, true)
	}
	sites, record := g.config.Sites, g.site.RecordCall(call.Name)
	g.site.WaitSaved(ctx)
	result, err := g.runActions(ctx, call, action, record)
	result.Text, err = sites.Redact(withNote(result.Text, change.note)), sites.RedactError(err)
	if sites.Hooks.Has(hook.PostToolUse) {
		g.site.WaitSaved(ctx)
		record.RunHooks(ctx, result.Changed, func() {
			result, err = g.review(ctx, g.toolPayload(hook.PostToolUse, call, action), action.Parts, result, err)
		})
	}
	return result, err
}

// runActions runs a call's first action, and then each further action that the gate allows.
func (g *Gate) runActions(ctx context.Context, call llm.Call, action tool.Action, record *site.CallRecord) (tool.Result, error) {
	defer record.Close(ctx)
	if run := action.Run; g.config.Scripts && hasEffect(action, tool.Execute) {
		action.Run = func(ctx context.Context) (result tool.Result, err error) {
			g.agent.Slot.LendToScripts(func() { result, err = run(ctx) })
			return result, err
		}
	}
	result, err := record.Run(ctx, recovering(action))
	changed, wrote := result.Changed, hasEffect(action, tool.Write)
	for err == nil && result.Next != nil {
		next := *result.Next
		if result = (tool.Result{}); !wrote && hasEffect(next, tool.Write) {
			wrote, err = true, g.Admit(ctx, call, next, false) // This records that the call must not run again.
		} else {
			err = g.Permit(ctx, call, next)
		}
		if err == nil {
			result, err = record.Run(ctx, recovering(next))
			changed = append(changed, result.Changed...)
		}
	}
	if !tools.Has(call.Name) && (wrote || slices.ContainsFunc(action.Effects, g.site.Untracked)) {
		g.site.ChangedLocally()
	}
	for _, name := range record.Close(ctx) { // A Go program's tool may not list what it has written.
		if !slices.Contains(changed, name) {
			changed = append(changed, name)
		}
	}
	result.Changed = changed
	return result, err
}

// recovering makes a panic in action an ordinary error, so that the files which it has changed
// until then are still reported and verified.
func recovering(action tool.Action) tool.Action {
	run := action.Run
	action.Run = func(ctx context.Context) (_ tool.Result, err error) {
		defer loop.RecoverPanic(&err)
		return run(ctx)
	}
	return action
}

// review shows the outcome of a call to the post_tool_use hooks, which may add to it or withhold
// it from the model.
func (g *Gate) review(ctx context.Context, p hook.Payload, parts []llm.Call, result tool.Result, err error) (tool.Result, error) {
	p.Failed = err != nil || result.Failed
	// reviewed returns what the model reads in place of text. The hooks see shown.
	reviewed := func(shown, text string) (_ string, withheld bool) {
		p.Result = shown
		out := g.runToolHooks(ctx, p, parts)
		if out.Blocked {
			return "The call ran, and a hook has withheld its result: " + out.Reason, true
		}
		return withNote(text, out.Context), false
	}
	switch await := result.Await; {
	case err != nil:
		if text, _ := reviewed(err.Error(), err.Error()); text != err.Error() {
			err = errors.New(text)
		}
	case await == nil:
		var withheld bool
		if result.Text, withheld = reviewed(result.Text, result.Text); withheld {
			result.Images, result.Failed = nil, true
		}
	default:
		result.Await = func() ([]tool.Report, error) {
			reports, err := await()
			for i, r := range reports {
				if text, _ := reviewed(strings.TrimSpace(r.Head+"\n"+r.Body), r.Body); err == nil {
					reports[i].Body = text
				}
			}
			return reports, err
		}
	}
	return result, err
}
