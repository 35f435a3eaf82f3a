package acp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/cadre/cadre/internal/extern/envref"
)

// A Launch describes one start of an agent's program.
type Launch struct {
	// Dir is the directory in which the agent works.
	Dir string
	// Model is the agent's own name for the model to use, or "" for its default.
	Model string
	// Effort is the reasoning effort, which is set only if the agent offers that value.
	Effort string
	// Confined is set if the program runs in cadre's sandbox.
	Confined bool
	// Silent tells a confined agent not to ask for permission.
	Silent bool
	// Untrusted tells a built-in agent to ignore its settings in the project.
	Untrusted bool
	// Meter is nil unless the agent's requests go through cadre.
	Meter *Meter
	// Tools is nil unless the agent is offered cadre's tools.
	Tools *Endpoint

	home Home
}

// An Endpoint is an HTTP server of cadre's, and the token that it accepts.
type Endpoint struct{ URL, Token string }

// A Meter is the endpoint that stands in for a provider.
type Meter struct {
	Endpoint
	// Provider is cadre's name for the provider, and Protocol the provider's protocol.
	Provider, Protocol string
	// KeyEnv and URLEnv are the variables from which programs usually read the provider's key and address.
	KeyEnv, URLEnv string
	// DefaultModel is for an agent that has no default model of its own.
	DefaultModel string
}

// baseURL returns the address in the form that the official client of the provider's protocol expects.
func (m *Meter) baseURL() string {
	if m.Protocol == "anthropic" || m.Protocol == "gemini" {
		return m.URL
	}
	return m.URL + "/v1"
}

// ServerName is the name under which an agent knows cadre's MCP server.
const ServerName = "cadre"

// Environ returns the variables to add to the environment of the agent's program, and the names of
// the variables to remove from it. The agent inherits no other agent's login, and under a meter it
// does not inherit its own. A reference to the metered provider's key becomes the meter's token.
func (p *Program) Environ(l Launch) (add, remove []string, err error) {
	own, err := p.ownEnv(l.Meter, cmp.Or(l.Meter, new(Meter)).Token)
	if err != nil {
		return nil, nil, err
	}
	vars := map[string]string{}
	if l.home = p.Home(l.Meter != nil); p.configure != nil {
		vars = p.configure(l)
	}
	maps.Copy(vars, own)
	if m := l.Meter; m != nil && m.URLEnv != "" {
		vars[m.URLEnv] = m.baseURL()
	}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if vars[name] != "" {
			add = append(add, name+"="+vars[name])
		}
	}
	for _, other := range builtins() {
		if other.Name != p.Name || l.Meter != nil {
			remove = append(remove, other.loginEnv...)
		}
	}
	return add, remove, nil
}

// CheckEnv returns an error if the agent's settings refer to a variable that is not set. m is the
// agent's meter, or nil.
func (p *Program) CheckEnv(m *Meter) error {
	_, err := p.ownEnv(m, "token")
	return err
}

// ownEnv returns the variables of the agent's settings, with token in place of the key of m's provider.
func (p *Program) ownEnv(m *Meter, token string) (map[string]string, error) {
	own, err := envref.Expand(p.Env, func(name string) string {
		if m != nil && name == m.KeyEnv {
			return token
		}
		return p.getenv(name)
	})
	if err != nil {
		return nil, fmt.Errorf("[acp.%s]: %w", p.Name, err)
	}
	return own, nil
}

// mode returns the agent's own permission mode for l, or "" to leave the mode as it is.
func (p *Program) mode(l Launch) string {
	if l.Confined && (l.Silent || p.modes.ownSandbox) && (!l.Untrusted || !p.modes.needsTrust) {
		return cmp.Or(p.modes.silent, p.modes.asks)
	}
	return p.modes.asks
}
