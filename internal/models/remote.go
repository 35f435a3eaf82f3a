package models

import (
	"fmt"
	"strings"

	"github.com/cadre/cadre/internal/extern/a2a"
	"github.com/cadre/cadre/llm"
)

// remotePrefix and a URL name a remote A2A agent as a model.
const remotePrefix = "a2a/"

// remoteWindow is never filled: a remote agent keeps its own context.
const remoteWindow = 1 << 26

// Remote reports whether m stands for a remote agent.
func (m *Model) Remote() bool { return isRemote(m.Name) }

func isRemote(name string) bool { return strings.HasPrefix(name, remotePrefix) }

// RemoteTokens returns the tokens of remote agents, which share one of the variables of [Registry.KeyNames].
func (r *Registry) RemoteTokens() []string { return r.remotes.Secrets() }

func (r *Registry) newRemote(name string) (*Model, error) {
	address := strings.TrimPrefix(name, remotePrefix)
	u, err := ParseURL(address)
	if err != nil {
		return nil, fmt.Errorf("remote: %w", err)
	}
	if u.User != nil { // a model's name is stored and shown
		return nil, fmt.Errorf("the remote %s holds a user name or password; leave that out, and give a token in %s", u.Redacted(), a2a.TokensEnv)
	}
	agent, err := r.remotes.Model(name, u)
	if err != nil {
		return nil, err
	}
	return &Model{
		Name: name, Provider: &Provider{Name: name, URL: address},
		Facts:  func() Facts { return Facts{Window: remoteWindow} },
		client: func() llm.Model { return agent },
	}, nil
}
