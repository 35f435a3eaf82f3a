package mcp

import (
	"context"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A remote is the wire to a server at a URL.
type remote struct {
	Settings
	transport *http.Transport
}

func dial(s Settings) *remote {
	return &remote{s, &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}}
}

// Connect leaves redirects to the library, which follows none to another origin.
func (r *remote) Connect(ctx context.Context) (sdk.Connection, error) {
	t := &sdk.StreamableClientTransport{Endpoint: r.URL, HTTPClient: &http.Client{Transport: r}, DisableStandaloneSSE: true, MaxRetries: 1}
	return t.Connect(ctx)
}

func (r *remote) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for key, value := range r.Headers {
		req.Header.Set(key, strings.TrimSpace(value))
	}
	resp, err := r.transport.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessage)
	}
	return resp, err
}

func (*remote) expect()           {}
func (*remote) lastWords() string { return "" }
func (r *remote) cut()            { r.transport.CloseIdleConnections() }
