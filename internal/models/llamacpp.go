package models

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cadre/cadre/llm"
)

var errToolsDropped = errors.New("llama-server did not show the model its tools, because the chat template has no place for them, " +
	"so the answer cannot be trusted; start the server with a --chat-template-file that supports tools")

// A templateCheck rejects the answer of a llama.cpp server that has dropped the request's tools. The
// server does that silently, and the model then invents what the tools would have returned.
type templateCheck struct {
	model     llm.Model
	endpoint  llm.Endpoint
	transport http.RoundTripper
	isLlama   atomic.Bool
}

// withTemplateCheck returns the model that connect makes for e, with the check. Other servers get no extra request.
func withTemplateCheck(e llm.Endpoint, connect func(llm.Endpoint) llm.Model) llm.Model {
	c := &templateCheck{endpoint: e, transport: cmp.Or(e.Client.Transport, http.DefaultTransport)}
	e.Client = &http.Client{Transport: c, CheckRedirect: e.Client.CheckRedirect}
	c.model = connect(e)
	return c
}

// RoundTrip notes whether the server is llama.cpp's.
func (c *templateCheck) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := c.transport.RoundTrip(req)
	if err == nil && resp.Header.Get("Server") == "llama.cpp" {
		c.isLlama.Store(true)
	}
	return resp, err
}

func (c *templateCheck) Stream(ctx context.Context, req *llm.Request, on func(llm.Delta)) (llm.Reply, error) {
	reply, err := c.model.Stream(ctx, req, on)
	if err != nil || !c.isLlama.Load() || !ignoresTools(req, reply) || !c.dropsTools(ctx) {
		return reply, err
	}
	return llm.Reply{Usage: reply.Usage, Stop: llm.StopError}, errToolsDropped
}

// ignoresTools reports whether req offers tools, and the model has not called one in the whole conversation.
func ignoresTools(req *llm.Request, reply llm.Reply) bool {
	hasCalls := func(m *llm.Message) bool { return m != nil && len(m.Calls) > 0 }
	return req.Prompt != nil && len(req.Prompt.Tools) > 0 && !hasCalls(reply.Message) && !slices.ContainsFunc(req.Messages, hasCalls)
}

// dropsTools reports whether the server says that its template does not support tools.
func (c *templateCheck) dropsTools(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := propsRequest(ctx, c.endpoint)
	if err != nil {
		return false
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	var props struct {
		Template struct {
			Tools *bool `json:"supports_tools"`
		} `json:"chat_template_caps"`
	}
	return json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&props) == nil && !valueOr(props.Template.Tools, true)
}

// propsRequest returns the request for the properties of the server at e, which are beside /v1.
func propsRequest(ctx context.Context, e llm.Endpoint) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, e.BaseURL, nil)
	if err != nil {
		return nil, err
	}
	query := req.URL.Query()
	query.Set("model", e.Model)
	req.URL.Path, req.URL.RawQuery = strings.TrimSuffix(strings.TrimRight(req.URL.Path, "/"), "/v1")+"/props", query.Encode()
	if e.Key != "" {
		req.Header.Set("Authorization", "Bearer "+e.Key)
	}
	maps.Copy(req.Header, e.Header)
	return req, nil
}
