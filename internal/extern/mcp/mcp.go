// Package mcp gives agents the tools of MCP servers, over stdio and streamable
// HTTP. A server's list of tools is kept on disk, so that it need not run before
// its first call.
//
// [Servers] are shared by a tree, and are safe for concurrent use. What goes
// wrong with a server fails the calls that it has at that moment, and the next
// call starts it again.
package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/cadre/cadre/tool"
)

// A Host is what servers run with.
type Host struct {
	Dir    string              // where commands start
	Env    []string            // what they get, under their own env
	Getenv func(string) string // for ${VAR}
	Cache  string              // the folder for lists of tools
}

// Servers are those of the settings. None starts before it is needed.
type Servers struct{ all []*server }

// New returns the servers of settings, each of which has passed [Settings.Check].
// The caller must close them.
func New(settings map[string]Settings, host Host) *Servers {
	ss := new(Servers)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		ss.all = append(ss.all, newServer(name, settings[name], host))
	}
	return ss
}

// A Want says which tools an agent is to have.
type Want struct {
	Tools, Off []string // as from tool.Expand
	ReadOnly   bool     // only those that change nothing
	Optional   bool     // it can go without, so a server that could not be listed is not tried again
}

// Tools returns the wanted tools, in an order that is always the same, and an
// error for each server that cannot be listed.
func (ss *Servers) Tools(ctx context.Context, w Want) ([]tool.Tool, []error) {
	tools, errs := make([][]tool.Tool, len(ss.all)), make([]error, len(ss.all))
	var wg sync.WaitGroup
	for i, s := range ss.all {
		if len(tool.Keep(w.Tools, []string{"mcp:" + s.name})) > 0 {
			wg.Go(func() { tools[i], errs[i] = s.offer(ctx, w) })
		}
	}
	wg.Wait()
	return slices.Concat(tools...), slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

func (s *server) offer(ctx context.Context, w Want) (tools []tool.Tool, err error) {
	list, err := s.listed(ctx, !w.Optional)
	if err != nil {
		return nil, fmt.Errorf("the MCP server %s cannot be listed (`cadre doctor` checks it): %w", s.name, err)
	}
	for _, e := range list {
		if name := "mcp:" + s.name + "/" + e.Name; tool.Has(w.Tools, name) && !tool.Has(w.Off, name) && (e.ReadOnly || !w.ReadOnly) {
			tools = append(tools, s.tool(e))
		}
	}
	return tools, nil
}

// A Health is how a server answered when it was started.
type Health struct {
	Server string
	Tools  int
	Err    error
}

// Check starts every server, which also renews its list of tools.
func (ss *Servers) Check(ctx context.Context) []Health {
	checks := make([]Health, len(ss.all))
	var wg sync.WaitGroup
	for i, s := range ss.all {
		wg.Go(func() {
			list, err := s.relist(ctx)
			checks[i] = Health{s.name, len(list), err}
		})
	}
	wg.Wait()
	return checks
}

// Close ends the servers and all that they started. No call may be running.
func (ss *Servers) Close() {
	for _, s := range ss.all {
		s.retireCurrent()
	}
	for _, s := range ss.all {
		s.links.Wait()
	}
}
