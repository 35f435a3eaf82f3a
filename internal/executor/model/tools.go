package model

import (
	"errors"
	"slices"

	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/internal/tools/ondemand"
	"github.com/cadre/cadre/tool"
)

// offeredTools returns the tools that the agent has and can use, each wrapped by the gate.
func (r *run) offeredTools() ([]tool.Tool, error) {
	a, k := r.agent, r.kind
	spawn := *a.Spawn
	spawn.Tools, spawn.Mode = a.ToolNames(r.model), a.Site.Rights.Mode
	if a.OnRunner() && (executor.HasPluginGrant(&spawn, "read") || executor.HasPluginGrant(&spawn, "write")) {
		return nil, errors.New("plugins run on this machine, and cannot reach a runner's files; take away their folder grants, or the runner")
	}
	all := r.ownTools(spawn.Tools)
	for _, source := range k.Sources {
		more, err := source.Tools(a.Context(), &spawn, a.Site.Workspace())
		if err != nil {
			return nil, a.Runtime.Sites.RedactError(err)
		}
		all = append(all, more...)
	}
	for i, t := range all {
		if !tools.IsBuiltin(t.Name) {
			t.Plan = r.planOutsideTool(t.Name, t.Plan)
		}
		all[i] = a.Gate.Wrap(t)
	}
	return ondemand.Offer(all), nil
}

// planOutsideTool wraps the plan function of a tool from outside, such as an MCP server's or a Go
// program's. Such a tool does not see the sandbox's view of the paths.
func (r *run) planOutsideTool(name string, plan tool.PlanFunc) tool.PlanFunc {
	return func(ws tool.Workspace, args string) (tool.Action, error) {
		site := r.agent.Site
		action, err := plan(ws, site.RedirectArguments(args))
		if err != nil {
			return action, err
		}
		return site.GuardCommands(name, action)
	}
}

// ownTools returns the tools with the given names that need no server or plugin.
func (r *run) ownTools(names []string) []tool.Tool {
	a, k := r.agent, r.kind
	all := slices.Concat(a.Site.Tools().Tools(), k.Tools, k.Delegation.Tools(a, r), []tool.Tool{todoTool(a)})
	all = slices.DeleteFunc(all, func(t tool.Tool) bool { return !slices.Contains(names, t.Name) })
	return slices.Concat(all, r.patchTools(names)) // append would double the capacity, and the agent keeps this list
}
