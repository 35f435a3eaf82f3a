package models

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cadre/cadre/llm"
)

// A Model is one provider's model.
type Model struct {
	Name     string // provider/name
	Provider *Provider
	Facts    func() Facts // the first call may be slow

	settings          Settings
	client            func() llm.Model
	window            atomic.Int64 // the window that the server stated in an overflow error, or 0
	answered          atomic.Bool  // some request has succeeded
	rejectsHighCap    atomic.Bool  // the server has refused a cap above UsualOutput
	rejectsCacheHints atomic.Bool  // the server has refused the fields that stand for [llm.Cache]
	rejectsFlex       atomic.Bool  // the server has refused the flex tier
	markup            markup
	providerMarkup    *markup // shared by all the models of the provider
}

// newModel returns p's model. The registry must be locked.
func (r *Registry) newModel(p *Provider, id string) *Model {
	r.markups[p.Name] = cmp.Or(r.markups[p.Name], new(markup))
	m := &Model{Name: p.Name + "/" + id, Provider: p, providerMarkup: r.markups[p.Name]}
	m.settings = r.settings(m)
	endpoint := r.endpoint(p, id)
	m.Facts = sync.OnceValue(func() Facts { return m.settings.applyTo(r.lookUp(p, endpoint)) })
	m.client = sync.OnceValue(func() llm.Model {
		if custom := r.config.Custom[m.Name]; custom != nil {
			return custom
		}
		e := endpoint
		e.Extra = m.settings.Request
		if p.Protocol == "ollama" {
			e.Window = m.Facts().Window
		}
		connect := func(e llm.Endpoint) llm.Model { return rejectionConfirmer{p.connect(e, m.Facts)} }
		if p.builtin.catalogue == "" || p.isPrivate() {
			return withTemplateCheck(e, connect)
		}
		return connect(e)
	})
	return m
}

// settings returns m's [models] table. Ollama treats a name as the same with and without ":latest".
func (r *Registry) settings(m *Model) Settings {
	s, ok := r.config.Models[m.Name]
	if ok || m.Provider.Protocol != "ollama" {
		return s
	}
	if short, tagged := strings.CutSuffix(m.Name, ":latest"); tagged {
		return r.config.Models[short]
	}
	return r.config.Models[m.Name+":latest"]
}

// Window returns the size of the context window in tokens.
func (m *Model) Window() int { return cmp.Or(int(m.window.Load()), m.Facts().Window) }

// Stream implements [llm.Model]. It applies the model's settings to req, and remembers the context
// window if the server states it in an error.
func (m *Model) Stream(ctx context.Context, req *llm.Request, on func(llm.Delta)) (llm.Reply, error) {
	r := *req
	r.MaxTokens = cmp.Or(r.MaxTokens, valueOr(m.settings.MaxOutput, 0))
	if r.Effort != "" {
		r.Effort = m.nearestEffort(r.Effort)
	}
	reply, err := m.streamWithHints(ctx, r, on)
	if err == nil && reply.Message == nil {
		return reply, errors.New("it returned no message and no error")
	}
	if err == nil {
		m.answered.Store(true)
	}
	if e, ok := errors.AsType[*llm.Error](err); ok && e.Fault == llm.Overflow && e.Window > 0 {
		m.window.Store(int64(e.Window))
	}
	return reply, err
}
