package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A remote is the wire to a server at a URL.
type remote struct {
	Settings
	transport *http.Transport
	flooded   atomic.Bool // the library does not say so
}

func dial(s Settings) *remote {
	return &remote{Settings: s, transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}}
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
		resp.Body = watched{http.MaxBytesReader(nil, resp.Body, maxMessage), &r.flooded}
	}
	return resp, err
}

// A watched body tells when it has passed its limit.
type watched struct {
	io.ReadCloser
	over *atomic.Bool
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	if errors.As(err, new(*http.MaxBytesError)) {
		w.over.Store(true)
	}
	return n, err
}

func (r *remote) explain(err error) error {
	if r.flooded.Load() {
		return fmt.Errorf("its answer is too large, at over %d MiB; ask it for less", maxMessage>>20)
	}
	return err
}

func (*remote) expect() {}
func (r *remote) cut()  { r.transport.CloseIdleConnections() }
