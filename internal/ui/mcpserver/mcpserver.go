// Package mcpserver offers cadre's agents to an MCP client.
//
// Each call is a session of its own, and any number run at once. A session ends
// when its call is canceled, and all have ended when [Serve] returns.
package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cadre/cadre"
)

// A job is what a call does with its session.
type job func(context.Context, *cadre.Session) (*cadre.Result, error)

// Config is what calls run with. No call can change it.
type Config struct {
	Version string
	Options cadre.Options
	// Drive opens a session, does work in it and closes it.
	Drive func(opts cadre.Options, work func(*cadre.Session) (*cadre.Result, error)) (*cadre.Result, error)
}

type server struct {
	Config
	ctx    context.Context
	runs   sync.WaitGroup
	parked sync.Map // from a request's state to the parking that waits for its answers
}

// Serve talks over stdin and stdout until the client leaves or ctx ends.
func Serve(ctx context.Context, c Config) error {
	s := &server{Config: c}
	defer s.runs.Wait()
	var stop context.CancelFunc
	s.ctx, stop = context.WithCancel(ctx)
	defer stop()

	m := mcp.NewServer(&mcp.Implementation{Name: "cadre", Version: c.Version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	m.AddReceivingMiddleware(preferHandshake)
	s.addTools(m)
	if err := m.Run(ctx, &mcp.StdioTransport{}); ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// stateless is the first version of the protocol with no handshake. From it on, a
// server asks a question by ending the call, which the client repeats with the answer.
const stateless = "2026-07-28"

// preferHandshake has a client that probes for versions, and can answer
// questions, take an earlier one. Clients repeat a call about ten times at most,
// and a job may well need more approvals than that.
func preferHandshake(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if probe, ok := req.(*mcp.ServerRequest[*mcp.DiscoverParams]); ok && showsForms(probe.ClientCapabilities()) {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "use initialize"}
		}
		return next(ctx, method, req)
	}
}

// reply gives v as the command line prints it, both as text and as structure.
func reply(v any, failed bool) (*mcp.CallToolResult, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text.String()}}, StructuredContent: json.RawMessage(text.String()), IsError: failed}, nil
}
