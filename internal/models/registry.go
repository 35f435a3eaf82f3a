// Package models turns a model's name into something that can be asked: it owns
// the providers, prices and context windows, and when to try a request again.
// Everything in it is safe for concurrent use.
package models

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cadre/cadre/internal/extern/a2a"
	"github.com/cadre/cadre/llm"
)

// Tiers are the names that stand for a model of the user's choice, cheapest first.
var Tiers = []string{"cost", "balance", "intelligence"}

// ErrTierUnset means that the settings give no model for a tier.
var ErrTierUnset = errors.New("is not set")

const probeTimeout = 3 * time.Second

// Config is all that decides what a name means.
type Config struct {
	Getenv        func(string) string
	Providers     map[string]ProviderSettings
	Models        map[string]Settings
	Tiers         map[string]string
	Named         []string             // other models that the settings name
	Custom        map[string]llm.Model // by provider/name; they need no provider
	EndpointLimit int                  // for a provider that has none of its own; 0 goes by its address
	EndpointCap   int                  // bounds every provider's; 0 does not
	Silence       time.Duration
}

// A Registry knows the models of one session.
type Registry struct {
	config    Config
	providers []*Provider
	client    *http.Client
	remotes   *a2a.Client
	installed func() []string // in a running Ollama

	mu     sync.Mutex
	models map[string]*Model
}

// New returns a registry. It does no I/O.
func New(c Config) *Registry {
	r := &Registry{config: c, providers: providers(c), client: newClient(), models: map[string]*Model{}}
	r.remotes = &a2a.Client{Transport: r.client.Transport, Tokens: c.Getenv(a2a.TokensEnv), Silence: c.Silence}
	r.installed = sync.OnceValue(func() []string {
		names, _ := r.List(context.Background(), r.provider("ollama")) // if it is not running, it has none
		return names
	})
	return r
}

// Close waits for remote agents to hear of stops, and drops idle connections.
func (r *Registry) Close() {
	r.remotes.Close()
	r.client.CloseIdleConnections()
}

// Providers returns the built-in providers, then those of the settings.
func (r *Registry) Providers() []*Provider { return r.providers }

// KeyNames returns the variables that may hold a provider's key.
func (r *Registry) KeyNames() []string {
	names := []string{"ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY", "OLLAMA_API_KEY", a2a.TokensEnv}
	for _, p := range r.providers {
		names = append(names, p.KeyEnv, p.builtin.keyEnv)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (r *Registry) provider(name string) *Provider {
	if i := slices.IndexFunc(r.providers, func(p *Provider) bool { return strings.EqualFold(p.Name, name) }); i >= 0 {
		return r.providers[i]
	}
	return nil
}

// List asks a provider which models it has, as provider/name.
func (r *Registry) List(ctx context.Context, p *Provider) ([]string, error) {
	if p.Problem != nil {
		return nil, p.Problem
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, &llm.Error{Fault: llm.Unreachable, Message: "no answer in " + probeTimeout.String()})
	defer cancel()
	names, err := protocols[p.Protocol].list(ctx, r.endpoint(p, ""))
	if e, ok := errors.AsType[*llm.Error](err); ok && e.Fault == llm.NoSuchModel { // no model was named, so it is the route
		e.Fault = llm.NotAModel
	}
	for i := range names {
		names[i] = p.Name + "/" + names[i]
	}
	return names, p.Explain(err)
}

func (r *Registry) endpoint(p *Provider, model string) llm.Endpoint {
	return llm.Endpoint{Provider: p.Name, Model: model, BaseURL: p.URL, Key: p.key, Client: r.client, Silence: r.config.Silence}
}

// Default chooses a model for a user who has set none, and says why.
func (r *Registry) Default(ctx context.Context) (name, why string, err error) {
	for _, p := range r.providers[:len(builtins)] {
		switch {
		case p.Problem != nil:
		case p.builtin.defaultModel != "":
			return p.Name + "/" + p.builtin.defaultModel, p.KeyEnv + " is set", nil
		default:
			names, err := r.List(ctx, p)
			names = slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, "embed") })
			if i := r.firstWithTools(ctx, p, names); i > 0 {
				return names[i], "it is the first with tools at " + p.Address(), nil
			}
			if len(names) > 0 {
				return names[0], "it is the first at " + p.Address(), nil
			}
			if err != nil && p.Name != "ollama" {
				return "", "", fmt.Errorf("no model is set, and the server names none: %w; or pass --model %s/NAME", err, p.Name)
			}
		}
	}
	return "", "", ErrNoModel
}

// ErrNoModel says that there is no default.
var ErrNoModel = errors.New("no model is set and no key was found: set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or " +
	"OPENROUTER_API_KEY, or start Ollama with a model. `cadre demo` needs none")

// firstWithTools returns an index in names, or -1. Only Ollama says which models
// take tools, and it refuses a request that offers them to another.
func (r *Registry) firstWithTools(ctx context.Context, p *Provider, names []string) int {
	return slices.IndexFunc(names, func(name string) bool {
		return p.Protocol == "ollama" && show(ctx, r.endpoint(p, strings.TrimPrefix(name, p.Name+"/"))).Tools
	})
}

// Named returns the full names of the models that the settings name, sorted.
func (r *Registry) Named() []string {
	c := r.config
	names := slices.Concat(c.Named, slices.Collect(maps.Keys(c.Models)), slices.Collect(maps.Values(c.Tiers)), slices.Collect(maps.Keys(c.Custom)))
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, "/") || isRemote(name) })
	slices.Sort(names)
	return slices.Compact(names)
}

// Resolve returns the model for provider/name, a tier, or a unique part of the
// name of a model in the settings or a running Ollama.
func (r *Registry) Resolve(name string) (*Model, error) {
	name = strings.TrimSpace(name)
	if tier := strings.ToLower(name); slices.Contains(Tiers, tier) {
		if name = r.config.Tiers[tier]; name == "" {
			return nil, fmt.Errorf("the tier %q %w; give it a model under [tiers] in your settings", tier, ErrTierUnset)
		}
	}
	if !strings.Contains(name, "/") {
		found := matches(r.Named(), name)
		if len(found) == 0 {
			found = matches(r.installed(), name)
		}
		switch len(found) {
		case 0:
			return nil, fmt.Errorf("unknown model %q: write provider/name, such as anthropic/claude-sonnet-5; `cadre models` lists yours", name)
		case 1:
			name = found[0]
		default:
			return nil, fmt.Errorf("the model %q could be %s; say which", name, strings.Join(found, " or "))
		}
	}
	return r.model(name)
}

// Pick is Resolve for a name that a model chose, which may only be a tier or a
// model that the settings name.
func (r *Registry) Pick(name string) (*Model, error) {
	if slices.Contains(Tiers, strings.ToLower(name)) {
		return r.Resolve(name)
	}
	named := r.Named()
	for _, short := range r.config.Named {
		if m, err := r.Resolve(short); err == nil && !m.Remote() && !slices.Contains(named, m.Name) {
			named = append(named, m.Name)
		}
	}
	if found := matches(named, name); len(found) == 1 {
		return r.model(found[0])
	}
	return nil, fmt.Errorf("you may not pick the model %q; leave it out, or use one of %s", name, strings.Join(slices.Concat(Tiers, named), ", "))
}

// matches returns the names that equal part, with or without their provider, or else those that contain it.
func matches(names []string, part string) []string {
	var exact, partial []string
	part = strings.ToLower(part)
	for _, name := range names {
		lower := strings.ToLower(name)
		if _, model, _ := strings.Cut(lower, "/"); lower == part || model == part || model == part+":latest" {
			exact = append(exact, name)
		} else if strings.Contains(lower, part) {
			partial = append(partial, name)
		}
	}
	if exact != nil {
		return exact
	}
	return partial
}

func (r *Registry) model(name string) (*Model, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	providerName, id, _ := strings.Cut(name, "/")
	p := r.provider(providerName)
	if p != nil {
		name = p.Name + "/" + id
	}
	if m := r.models[name]; m != nil {
		return m, nil
	}
	switch {
	case isRemote(name):
		m, err := r.newRemote(name)
		r.models[name] = m
		return m, err
	case r.config.Custom[name] != nil:
		p = &Provider{Name: providerName, URL: providerName, Limit: r.config.EndpointLimit}
	case p == nil:
		return nil, fmt.Errorf("the model %q names the unknown provider %q (use %s)", name, providerName, r.providerNames())
	case id == "":
		return nil, fmt.Errorf("the model %q has no name after its provider", name)
	case p.Problem != nil:
		return nil, p.Problem
	}
	r.models[name] = r.newModel(p, id)
	return r.models[name], nil
}

func (r *Registry) providerNames() string {
	names := make([]string, len(r.providers))
	for i, p := range r.providers {
		names[i] = p.Name
	}
	return strings.Join(names, ", ")
}
