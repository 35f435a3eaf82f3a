package models

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/llm/ollama"
)

// Sizes in tokens.
const (
	defaultWindow = 128_000
	ollamaWindow  = 32_768 // Ollama sets memory aside for the whole window
	budgetOutput  = 16_384
)

// Settings is a [models."provider/name"] table. Prices are dollars a million tokens.
type Settings struct {
	ContextWindow   *int           `toml:"context_window" json:"context_window,omitempty" min:"1"`
	MaxOutput       *int           `toml:"max_output" json:"max_output,omitempty" min:"1"`
	InputPrice      *float64       `toml:"input_price" json:"input_price,omitempty" min:"0"`
	OutputPrice     *float64       `toml:"output_price" json:"output_price,omitempty" min:"0"`
	CacheReadPrice  *float64       `toml:"cache_read_price" json:"cache_read_price,omitempty" min:"0"`
	CacheWritePrice *float64       `toml:"cache_write_price" json:"cache_write_price,omitempty" min:"0"`
	Request         map[string]any `toml:"request" json:"-"` // more fields for each request
}

// Facts are what is known of a model without asking it.
type Facts struct {
	Window    int
	MaxOutput int      // 0 if unknown
	Price     *Price   // nil if unknown
	NoEffort  bool     // it is known not to reason
	Efforts   []string // the levels that it takes; nil if unknown
}

// effort returns the level nearest to want that the model takes, the higher first.
func (f Facts) effort(want llm.Effort) llm.Effort {
	if f.NoEffort {
		return ""
	}
	for _, level := range []llm.Effort{want, llm.Medium, llm.High, llm.Low} {
		if slices.Contains(f.Efforts, string(level)) {
			return level
		}
	}
	return want
}

// A Model is one provider's model.
type Model struct {
	Name     string // provider/name
	Provider *Provider
	Facts    func() Facts // the first call may be slow

	settings Settings
	client   func() llm.Model
	window   atomic.Int64 // as the server has named it
	answered atomic.Bool
}

func (r *Registry) newModel(p *Provider, id string) *Model {
	m := &Model{Name: p.Name + "/" + id, Provider: p}
	m.settings = r.settings(m)
	endpoint := r.endpoint(p, id)
	m.Facts = sync.OnceValue(func() Facts { return m.settings.over(m.lookUp(endpoint)) })
	m.client = sync.OnceValue(func() llm.Model {
		if custom := r.config.Custom[m.Name]; custom != nil {
			return custom
		}
		e := endpoint
		e.Extra = m.settings.Request
		if p.Protocol == "ollama" {
			e.Window = m.Facts().Window
		}
		return protocols[p.Protocol].connect(e)
	})
	return m
}

// settings finds m's table. To Ollama, a name is the same with and without ":latest".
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

func (m *Model) lookUp(e llm.Endpoint) Facts {
	if m.Provider.Protocol != "ollama" {
		return lookUp(m.Provider.builtin.catalogue, e.Model)
	}
	trained := show(context.Background(), e).Window
	facts := Facts{Window: min(cmp.Or(trained, ollamaWindow), ollamaWindow)}
	if !isCloud(e) {
		facts.Price = &Price{}
	}
	return facts
}

func show(ctx context.Context, e llm.Endpoint) ollama.Details {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	details, _ := ollama.Show(ctx, e) // if this fails, so will the request, and say why
	return details
}

// over returns f with all that s sets.
func (s Settings) over(f Facts) Facts {
	f.Window = cmp.Or(valueOr(s.ContextWindow, f.Window), defaultWindow)
	f.MaxOutput = valueOr(s.MaxOutput, f.MaxOutput)
	if f.Price == nil && (s.InputPrice == nil || s.OutputPrice == nil) {
		return f
	}
	p := valueOr(f.Price, Price{})
	if s.InputPrice != nil {
		p.Input, p.CacheRead, p.CacheWrite = *s.InputPrice, *s.InputPrice, *s.InputPrice
	}
	p.Output = valueOr(s.OutputPrice, p.Output)
	p.CacheRead = valueOr(s.CacheReadPrice, p.CacheRead)
	p.CacheWrite = valueOr(s.CacheWritePrice, p.CacheWrite)
	f.Price = &p
	return f
}

func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

// Window returns the size of the context in tokens.
func (m *Model) Window() int { return cmp.Or(int(m.window.Load()), m.Facts().Window) }

// OutputCap returns the cap for a request that must have one.
func (m *Model) OutputCap() int {
	return valueOr(m.settings.MaxOutput, min(cmp.Or(m.Facts().MaxOutput, budgetOutput), budgetOutput, m.Window()/5))
}

// Stream implements [llm.Model], and learns from what the server says.
func (m *Model) Stream(ctx context.Context, req *llm.Request, on func(llm.Delta)) (llm.Reply, error) {
	r := *req
	r.MaxTokens = cmp.Or(r.MaxTokens, valueOr(m.settings.MaxOutput, 0))
	if r.Effort != "" {
		r.Effort = m.Facts().effort(r.Effort)
	}
	reply, err := m.client().Stream(ctx, &r, on)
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
