package cadre

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/extern/mcp"
	"github.com/cadre/cadre/internal/workspace"
	"github.com/cadre/cadre/tool"
)

// servers returns the MCP servers of the settings, which the caller must close.
func (p *Project) servers(env []string) *mcp.Servers {
	return mcp.New(p.settings.MCP, mcp.Host{Dir: p.dirs.Project, Env: env, Getenv: p.opts.getenv, Cache: filepath.Join(p.dirs.State, "mcp")})
}

// served returns the MCP servers, or with --only some of their tools, that agents can have.
func (p *Project) served() []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(p.settings.MCP)) {
		names = append(names, "mcp:"+name)
	}
	if p.settings.OnlyMCP != nil {
		names = tool.Keep(names, p.settings.OnlyMCP)
	}
	return tool.Drop(names, p.settings.Disable)
}

// An mcpSource is the tree's source of tools for a session's MCP servers.
type mcpSource struct {
	*mcp.Servers
	session *Session
	told    sync.Map // what the person has had a notice of
}

// Tools fails only an agent whose file names a broken server. The lead and
// general have every server unasked, and can do without one.
func (m *mcpSource) Tools(ctx context.Context, s *event.Spawn, _ *workspace.Workspace) ([]tool.Tool, error) {
	p, t := m.session.project, m.session.tree
	want := mcp.Want{
		Tools: tool.Keep(s.Tools, p.served()), Off: p.settings.Disable,
		ReadOnly: s.Mode == tool.ReadOnly, Optional: s.Agent == event.Lead || s.Agent == "general",
	}
	tools, errs := m.Servers.Tools(ctx, want)
	if len(errs) > 0 && (!want.Optional || ctx.Err() != nil) {
		return nil, errors.Join(errs...)
	}
	for _, err := range errs {
		if _, told := m.told.LoadOrStore(err.Error(), true); !told {
			m.session.notice(t.Redact(err.Error()))
		}
	}
	return tools, nil
}

func (p *Project) checkServers(ctx context.Context) (checks []Check) {
	servers, redact := p.servers(p.commandEnv()), p.redactor()
	defer servers.Close()
	for _, health := range servers.Check(ctx) {
		c := check("mcp:"+health.Server, event.Count(health.Tools, "tool"), health.Err)
		c.Detail = redact(c.Detail)
		checks = append(checks, c)
	}
	return checks
}
