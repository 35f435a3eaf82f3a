package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/cadre/cadre/llm"
)

// These are the starts of the names of the headers that a relay passes on.
var (
	relayedRequestHeaders = strings.Fields(`Accept-Language Anthropic- Openai-Beta Originator Session-Id Thread-Id User-Agent X-App
		X-Claude-Code- X-Client-Request-Id X-Codex- X-Goog-Api-Client X-Openai- X-Session- X-Stainless-`)
	relayedResponseHeaders = strings.Fields(`Anthropic- Content-Type Openai- Request-Id Retry-After X-Codex- X-Openai- X-Ratelimit-
		X-Reasoning- X-Request-Id X-Should-Retry`)
)

// Relay sends req and copies the response to w as it arrives, while decode fills reply. An error
// response is copied whole, without the endpoint's secrets. The client must not be used again.
func (c *Client) Relay(ctx context.Context, req *llm.EncodedRequest, w http.ResponseWriter, reply *Reply, decode Decoder) (llm.Relayed, error) {
	copyHeaders(c.header, req.Header, relayedRequestHeaders)
	// A whole reply may have been written when a connection breaks, so net/http must not send the request again.
	delete(c.header, "Idempotency-Key")
	t := &tee{transport: cmp.Or(c.http.Transport, http.DefaultTransport), w: w}
	c.http.Transport = t
	body := func() *Body {
		pieces, last := slices.Clone(req.Body), len(req.Body)-1
		pieces[last] = bytes.TrimSuffix(pieces[last], []byte("}"))
		return &Body{pieces: pieces}
	}
	result, err := c.Post(ctx, req.Path, body, reply, decode)

	if t.response != nil && t.response.StatusCode >= http.StatusBadRequest {
		t.writeHeader()
		_, _ = io.WriteString(w, c.withoutSecrets(t.errorBody.String())) // The other program may have left.
	}
	if result.Message == nil && !didNoWork(err) {
		result.Message = &llm.Message{Role: llm.Assistant}
	}
	return llm.Relayed{Reply: result, Answered: t.answered, Broken: t.broken && err != nil, Size: t.size}, err
}

// didNoWork reports whether err shows that no model worked on the request.
func didNoWork(err error) bool {
	e, ok := errors.AsType[*llm.Error](err)
	return ok && (e.Status != 0 || e.Fault == llm.Unreachable || e.Fault == llm.BadKey)
}

func (c *Client) withoutSecrets(text string) string {
	var secrets []string
	if c.Secrets != nil {
		secrets = c.Secrets()
	}
	for _, secret := range slices.Concat(secrets, []string{c.Key}) {
		if len(secret) > 3 { // A shorter key is a placeholder, and may occur in ordinary words.
			text = strings.ReplaceAll(text, secret, "[key]")
		}
	}
	return text
}

func copyHeaders(to, from http.Header, prefixes []string) {
	for name, values := range from {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			to[name] = values
		}
	}
}

// A tee is a transport that also stands in for the body of its latest response. It writes what is
// read of a successful response to w, and saves what is read of any other.
type tee struct {
	transport http.RoundTripper
	w         http.ResponseWriter

	response  *http.Response
	body      io.ReadCloser
	errorBody strings.Builder

	answered, broken bool
	size             int
}

func (t *tee) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	t.errorBody.Reset()
	t.response, t.body, resp.Body = resp, resp.Body, t
	if resp.StatusCode/100 == 2 {
		t.writeHeader()
	}
	return resp, nil
}

func (t *tee) writeHeader() {
	copyHeaders(t.w.Header(), t.response.Header, relayedResponseHeaders)
	t.w.WriteHeader(t.response.StatusCode)
	t.answered = true
}

func (t *tee) Read(p []byte) (int, error) {
	n, err := t.body.Read(p)
	if !t.answered {
		t.errorBody.Write(p[:n])
		return n, err
	}
	t.size, t.broken = t.size+n, err != nil && !errors.Is(err, io.EOF)
	// If the other program has left, the rest of the response is still read for its usage.
	_, _ = t.w.Write(p[:n])
	_ = http.NewResponseController(t.w).Flush()
	return n, err
}

func (t *tee) Close() error { return t.body.Close() }
