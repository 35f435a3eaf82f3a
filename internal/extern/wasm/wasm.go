// Package wasm gives agents tools from WASI modules. A module reads requests
// and writes answers, a line of JSON each; docs/plugins.md has the protocol.
//
// An agent has an instance of its own, which runs only during that agent's
// calls. Before it writes a file or sends a request it is suspended, and that
// effect goes to the gate as the call's next action.
//
// A [Host] belongs to one session, and is safe for concurrent use. The tools
// that it returns take one call at a time.
package wasm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/workspace"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

const (
	maxTime   = 60 * time.Second
	maxMemory = 256 << 20
	maxOutput = 1 << 20
	maxModule = 128 << 20
	maxOpen   = 128 // files, since the whole process shares one table of them
	pageSize  = 64 << 10
)

// A Request is one HTTP request under the session's address rules.
type Request interface {
	Effect() tool.Effect
	// Send sends nothing if the effect turns out to be near, and must be judged again.
	Send(ctx context.Context) (*http.Response, []byte, error)
}

// Config is what a host needs of its session.
type Config struct {
	Cache    string                     // the folder for compiled modules
	Locate   func(module string) string // says where its file is now
	Plan     func(*http.Request) (Request, error)
	Disabled []string // tools that are switched off, and with them the grants of their kind
}

// A Host compiles and runs plugins.
type Host struct {
	config Config
	agents sync.WaitGroup // whose plugins have yet to be freed

	loading chan struct{} // held for all below; a lock that a stopped agent need not wait for
	cache   wazero.CompilationCache
	runtime wazero.Runtime
	modules map[version]*module
}

// A version is a module's file as it was when it was loaded.
type version struct {
	path          string
	size, changed int64
}

type module struct {
	compiled wazero.CompiledModule
	tools    map[string][]llm.Tool // by the config that they were described for
}

// New returns a host. It does nothing until an agent has a plugin.
func New(c Config) *Host {
	return &Host{config: c, loading: make(chan struct{}, 1), modules: map[version]*module{}}
}

// Tools returns those of the plugins of s. They serve until ctx ends.
func (h *Host) Tools(ctx context.Context, s *event.Spawn, ws *workspace.Workspace) ([]tool.Tool, error) {
	var tools []tool.Tool
	named := map[string]bool{}
	for _, declared := range s.Plugins {
		p, described, err := h.open(ctx, declared, ws)
		if err != nil {
			return nil, fmt.Errorf("the plugin %s: %w", declared.Module, err)
		}
		h.agents.Add(1)
		context.AfterFunc(ctx, func() { defer h.agents.Done(); p.close() })
		for _, d := range described {
			t := p.tool(d)
			if named[t.Name] {
				return nil, fmt.Errorf("two plugin tools are named %s; rename a tool or a module's file", t.Name)
			}
			named[t.Name], tools = true, append(tools, t)
		}
	}
	return tools, nil
}

func (h *Host) open(ctx context.Context, declared event.Plugin, ws *workspace.Workspace) (*plugin, []llm.Tool, error) {
	g, err := parseGrants(declared.Grants, ws, h.config.Disabled)
	if err != nil {
		return nil, nil, err
	}
	select {
	case h.loading <- struct{}{}:
		defer func() { <-h.loading }()
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	m, err := h.load(ctx, h.config.Locate(declared.Module))
	if err != nil {
		return nil, nil, err
	}
	p := &plugin{Plugin: declared, host: h, compiled: m.compiled, grants: g}
	key := string(declared.Config)
	if m.tools[key] == nil {
		m.tools[key], err = p.describe(ctx)
	}
	return p, m.tools[key], err
}

func (h *Host) load(ctx context.Context, path string) (*module, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%w; build it, or correct its path", errors.Unwrap(err))
	}
	if !info.Mode().IsRegular() || info.Size() > maxModule {
		return nil, fmt.Errorf("it is not a file of at most %d MiB", maxModule>>20)
	}
	v := version{path, info.Size(), info.ModTime().UnixNano()}
	if m := h.modules[v]; m != nil {
		return m, nil
	}
	code, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if code, err = prepare(code); err != nil {
		return nil, err
	}
	if err := h.start(); err != nil {
		return nil, err
	}
	// Only with several workers does compiling notice a stop.
	compiled, err := h.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, max(2, runtime.GOMAXPROCS(0))), code)
	if err != nil {
		return nil, fmt.Errorf("it does not load as a WASI preview 1 module: %w", err)
	}
	h.modules[v] = &module{compiled, map[string][]llm.Tool{}}
	return h.modules[v], nil
}

func (h *Host) start() (err error) {
	if h.runtime != nil {
		return nil
	}
	if h.cache, err = wazero.NewCompilationCacheWithDir(h.config.Cache); err != nil {
		return err
	}
	ctx := context.Background()
	features := api.CoreFeaturesV2.SetEnabled(api.CoreFeatureReferenceTypes, false) // with them, a table can grow past any limit
	h.runtime = wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCoreFeatures(features).
		WithCompilationCache(h.cache).WithMemoryLimitPages(maxMemory/pageSize).WithCloseOnContextDone(true).WithDebugInfoEnabled(false))
	_, err = wasi_snapshot_preview1.Instantiate(ctx, h.runtime)
	return err
}

// Close frees the compiled modules, once every agent's context has ended.
func (h *Host) Close() {
	h.agents.Wait()
	if h.runtime != nil {
		h.runtime.Close(context.Background())
		h.cache.Close(context.Background())
	}
}
