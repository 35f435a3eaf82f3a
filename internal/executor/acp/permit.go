package acp

import (
	"context"
	"errors"
	"fmt"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/tool"
)

// A permission is a program's request to make a call.
type permission struct {
	call    call
	allowed chan bool
}

// A handler receives what the program sends. It implements [client.Handler].
type handler struct {
	*recorder
	permissions chan<- *permission
}

func (h handler) Permit(ctx context.Context, update sdk.ToolCallUpdate) bool {
	c, active := h.asked(update)
	if !active || c.isCadres() { // Cadre's tools pass the gate when they are called.
		return active
	}
	p := &permission{call: c, allowed: make(chan bool, 1)}
	select {
	case h.permissions <- p:
		return <-p.allowed
	case <-ctx.Done():
		return false
	}
}

// permit takes a call that the program has asked about through the gate, and records a refusal.
func (r *run) permit(ctx context.Context, c call) bool {
	a := r.agent
	request := c.request(func(text string) string { return text })
	effects, err := r.effects(c)
	if err == nil {
		err = a.Gate.Permit(tool.WithCall(ctx, request.ID), request, tool.Action{Summary: a.Runtime.Sites.Redact(c.summary()), Effects: effects})
	}
	if err == nil {
		a.Site.NoteAllowed(effects)
		err = a.Supervisor().Flush()
	}
	if err != nil {
		denial, _ := errors.AsType[*event.Denial](err)
		r.recorder.refuse(c.id, err.Error(), denial)
	}
	return a.Slot.Acquire() == nil && err == nil
}

// effects returns what a call would do, as far as the program has described it.
func (r *run) effects(c call) (effects []tool.Effect, err error) {
	a := r.agent
	switch c.kind {
	case sdk.ToolKindExecute:
		return []tool.Effect{{Kind: tool.Execute, Target: c.command(), Confined: r.program.launch.Confined}}, r.checkOffered(c, "shell", a.HasTool("shell"))
	case sdk.ToolKindEdit, sdk.ToolKindDelete, sdk.ToolKindMove:
		if effects, err = r.fileEffects(c, tool.Write); err == nil && len(effects) == 0 {
			err = &event.Denial{Tool: c.toolName(), Target: c.summary(), Reason: "the request does not say which files the call would change"}
		}
		return effects, errors.Join(err, r.checkOffered(c, "write", a.HasTool("write") || a.HasTool("edit")))
	case sdk.ToolKindRead, sdk.ToolKindSearch:
		return r.fileEffects(c, tool.Read)
	case sdk.ToolKindFetch:
		if url := gjson.GetBytes(c.input, "url").Str; url != "" {
			return []tool.Effect{{Kind: tool.Fetch, Target: url}}, nil
		}
		return []tool.Effect{{Kind: tool.Search, Target: c.title}}, nil
	case sdk.ToolKindThink, sdk.ToolKindSwitchMode:
		return nil, nil
	default: // Any other call is judged like a tool of an MCP server, whose effects are not known either.
		return []tool.Effect{{Kind: tool.MCP, Target: r.external.Name + "/" + c.toolName(), Content: string(c.input)}}, nil
	}
}

func (r *run) checkOffered(c call, name string, offered bool) error {
	if offered {
		return nil
	}
	return &event.Denial{Tool: c.toolName(), Target: c.summary(), Reason: fmt.Sprintf("%s does not have the %s tool", r.agent.Spawn.Agent, name)}
}

func (r *run) fileEffects(c call, kind tool.Kind) (effects []tool.Effect, err error) {
	for _, name := range c.paths() {
		e := tool.Effect{Kind: kind}
		if e.Target, err = r.agent.Site.Workspace().Resolve(name); err != nil {
			return nil, err
		}
		if diff := c.diff(); diff != nil && diff.Path == name {
			e.Content, e.Preview = diff.NewText, func() (string, error) { return unified(diff), nil }
		}
		effects = append(effects, e)
	}
	return effects, nil
}
