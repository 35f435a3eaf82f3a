package a2a

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/cadre/cadre/llm"
)

// TokensEnv is the variable that holds bearer tokens, as ORIGIN=TOKEN with spaces between.
const TokensEnv = "CADRE_A2A_TOKENS"

const maxBody = 64 << 20

// tokens reads the value of TokensEnv, by origin.
func tokens(text string) map[string]string {
	byOrigin := map[string]string{}
	for entry := range strings.FieldsSeq(text) {
		address, token, _ := strings.Cut(entry, "=")
		if u, err := url.Parse(address); err == nil { // else the server's refusal will show the form
			byOrigin[origin(u)] = token
		}
	}
	return byOrigin
}

// Secrets returns the client's tokens.
func (c *Client) Secrets() []string { return slices.Collect(maps.Values(tokens(c.Tokens))) }

func origin(u *url.URL) string {
	usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usual)
}

// A transport keeps an agent's requests at the origin that the person named,
// wherever its card or a redirect points. Its outages are those in which the
// server has taken nothing on.
type transport struct {
	next          http.RoundTripper
	origin, token string
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if other := origin(req.URL); other != t.origin {
		return nil, &llm.Error{Message: fmt.Sprintf("it points to %s; if you trust that address, name it as the agent's remote", other)}
	}
	if t.token != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+t.token)
	}
	resp, err := t.next.RoundTrip(req)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return nil, &llm.Error{Fault: llm.Unreachable, Message: err.Error()}
	}
	if err != nil {
		return nil, err
	}
	refusal := &llm.Error{Status: resp.StatusCode}
	switch resp.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		refusal.Message = fmt.Sprintf("it needs a valid token; set %s=%s=TOKEN", TokensEnv, t.origin)
	case http.StatusTooManyRequests:
		refusal.Fault, refusal.Message = llm.RateLimited, "too many requests"
	default:
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxBody)
		return resp, nil
	}
	resp.Body.Close()
	return nil, refusal
}
