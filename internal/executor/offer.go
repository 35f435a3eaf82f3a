package executor

import (
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/tool"
)

// HasTool reports whether the agent's definition lists the named tool and the session has not disabled it.
func (a *Agent) HasTool(name string) bool {
	return slices.Contains(a.Spawn.Tools, name) && !tool.Has(a.Runtime.Disabled, name)
}

// Planning reports whether the agent is the lead of a session in plan mode.
func (a *Agent) Planning() bool { return a.Name == event.Lead && a.Runtime.Mode == tool.Plan }

// ToolNames returns the names of the tools that the agent is offered when it runs on m.
func (a *Agent) ToolNames(m *models.Model) []string {
	names := a.Runtime.usableTools(a.Spawn, m, a.Depth)
	if a.Site.Rights.Mode == tool.ReadOnly {
		names = tool.Drop(names, a.Runtime.Catalog.With(tool.Writes|tool.Merges))
	}
	return names
}

// WithheldTools returns the names of the tools that a root agent on m would also be offered, if the
// user chose another mode for the session.
func (a *Agent) WithheldTools(m *models.Model) []string {
	if a.Spawn.Mode == tool.ReadOnly {
		return nil
	}
	return tool.Drop(a.Runtime.usableTools(a.Spawn, m, a.Depth), a.ToolNames(m))
}

func (r *Runtime) usableTools(spawn *event.Spawn, m *models.Model, depth int) []string {
	names := tool.Drop(spawn.Tools, r.Disabled)
	nobody := spawn.DelegatesTo != nil && len(spawn.DelegatesTo) == 0
	if depth >= r.MaxDepth || r.Supervisor.Limits().MaxSpawns == 0 || nobody || !slices.Contains(names, "task") || !r.MayDelegate(m) {
		names = tool.Drop(names, []string{"task", "agents", "merge"})
	}
	if r.Sites.Repository == "" {
		names = tool.Drop(names, r.Catalog.With(tool.Merges))
	}
	return names
}

// Delegates reports whether a child of parent would be offered the task tool on m. For a root agent, parent is nil.
func (r *Runtime) Delegates(parent *Agent, spawn *event.Spawn, m *models.Model) bool {
	depth := 0
	if parent != nil {
		depth = parent.Depth + 1
	}
	return slices.Contains(r.usableTools(spawn, m, depth), "task")
}

// ModeOf returns the mode that a child of parent would have. For a root agent, parent is nil.
func (r *Runtime) ModeOf(parent *Agent, spawn *event.Spawn) tool.Mode {
	if parent != nil {
		return parent.Site.Rights.Mode.Narrow(spawn.Mode)
	}
	return r.Mode.Rights().Narrow(spawn.Mode)
}

// Writes reports whether a child of parent could change files. For a root agent, parent is nil.
func (r *Runtime) Writes(parent *Agent, spawn *event.Spawn) bool {
	writes := len(tool.Keep(tool.Drop(spawn.Tools, r.Disabled), r.Catalog.With(tool.Writes|tool.Runs))) > 0
	return (writes || HasPluginGrant(spawn, "write")) && r.ModeOf(parent, spawn) != tool.ReadOnly
}

// HasPluginGrant reports whether any of the agent's plugins has a grant of the given kind, such as "read".
func HasPluginGrant(spawn *event.Spawn, kind string) bool {
	return slices.ContainsFunc(spawn.Plugins, func(p event.Plugin) bool {
		return slices.ContainsFunc(p.Grants, func(grant string) bool { return strings.HasPrefix(strings.ToLower(grant), kind+":") })
	})
}
