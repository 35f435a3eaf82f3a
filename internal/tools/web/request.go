package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/cadre/cadre/tool"
)

// A Request is another tool's, under the address rules of fetch. It follows no redirect.
type Request struct {
	web  *Web
	req  *http.Request
	near bool
}

// Plan takes over req. It touches no network.
func (w *Web) Plan(req *http.Request) (*Request, error) {
	u, err := normalise(new(url.URL), req.URL.String())
	if err != nil {
		return nil, err
	}
	req.URL, req.Host = u, ""
	return &Request{w, req, slices.ContainsFunc(literal(u.Hostname()), isNear)}, nil
}

// Effect returns what the gate must allow before Send.
func (r *Request) Effect() tool.Effect {
	return tool.Effect{Kind: tool.Fetch, Target: r.req.URL.String(), Near: r.near}
}

// Send returns the response and its body. If the host turns out to be near, it
// sends nothing: the effect has changed, and must be judged again.
func (r *Request) Send(ctx context.Context) (*http.Response, []byte, error) {
	way, err := r.web.route(ctx, r.req.URL)
	if way.near != "" && !r.near {
		r.near = true
		err = cmp.Or(err, errors.New("the host is "+way.near))
	}
	if err != nil {
		return nil, nil, err
	}
	return r.web.send(way, r.req.WithContext(ctx))
}
