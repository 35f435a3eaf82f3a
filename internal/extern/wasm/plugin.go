package wasm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tetratelabs/wazero"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// A plugin is one agent's use of a module.
type plugin struct {
	event.Plugin
	host     *Host
	compiled wazero.CompiledModule
	grants   grants

	mu   sync.Mutex
	in   *instance // nil until the first call, and after a failed one
	busy bool      // a call has begun and not ended, as when the gate has denied a step
}

// A request is a line to a module.
type request struct {
	Method    string          `json:"method"`
	Config    json.RawMessage `json:"config,omitempty"`
	Tool      string          `json:"tool,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`

	Status  int               `json:"status,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
	Error   string            `json:"error,omitempty"`
}

// An answer is a line from a module.
type answer struct {
	Tools []llm.Tool
	Text  *string
	Error string
	Fetch *fetch
}

type fetch struct {
	URL, Method, Body string
	Headers           map[string]string
}

func (in *instance) put(r request) {
	line, _ := json.Marshal(r) // its raw parts have been checked
	in.stdin.Reset(append(line, '\n'))
}

func decode(line []byte) (a answer, err error) {
	if err := json.Unmarshal(line, &a); err != nil {
		return a, fmt.Errorf("it printed %.100q, not one JSON object as docs/plugins.md has it (%w); logs belong on standard error", line, err)
	}
	return a, nil
}

// describe asks an instance that has no grants for the module's tools.
func (p *plugin) describe(ctx context.Context) ([]llm.Tool, error) {
	in := newInstance(p.host.runtime, p.compiled, grants{ws: p.grants.ws})
	defer in.kill()
	in.begin()
	in.put(request{Method: "describe", Config: p.Config})
	_, line, err := in.resume(ctx)
	if err != nil {
		return nil, err
	}
	a, err := decode(line)
	if err != nil || len(a.Tools) == 0 {
		return nil, cmp.Or(err, errors.New(cmp.Or(a.Error, "it describes no tools")))
	}
	for i, t := range a.Tools {
		var schema bytes.Buffer
		if t.Name == "" || t.Name != tool.PlainName(t.Name) || len(p.stem()+separator+t.Name) > tool.MaxName {
			return nil, fmt.Errorf("the tool %q needs a name of letters, digits, _ and -, at most %d with its file's", t.Name, tool.MaxName)
		}
		if json.Compact(&schema, t.Schema) != nil || schema.Bytes()[0] != '{' {
			return nil, fmt.Errorf(`the tool %q needs a JSON Schema as its "schema"`, t.Name)
		}
		a.Tools[i].Schema = schema.Bytes()
	}
	return a.Tools, nil
}

const separator = "__"

func (p *plugin) stem() string {
	return tool.PlainName(strings.TrimSuffix(filepath.Base(p.Module), filepath.Ext(p.Module)))
}

func (p *plugin) tool(described llm.Tool) tool.Tool {
	t := tool.Tool{Tool: described}
	t.Name = p.stem() + separator + described.Name
	t.Plan = func(args string) (tool.Action, error) {
		return tool.Planner(func(map[string]json.RawMessage) (tool.Action, error) {
			c := &call{p, args}
			return tool.Action{Summary: c.summary(), Effects: p.grants.reads(), Run: func(ctx context.Context) (tool.Result, error) {
				p.begin()
				return c.step(ctx, &request{Method: "call", Config: p.Config, Tool: described.Name, Arguments: []byte(args)})
			}}, nil
		})(args)
	}
	return t
}

func (p *plugin) begin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.in != nil && (p.busy || p.in.ended) {
		p.discard()
	}
	if p.in == nil {
		p.in = newInstance(p.host.runtime, p.compiled, p.grants)
	}
	p.busy = true
	p.in.begin()
}

func (p *plugin) discard() {
	if p.in != nil {
		p.in.kill()
		p.in = nil
	}
}

func (p *plugin) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.discard()
}
