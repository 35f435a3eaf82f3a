// Package acp is the executor for an agent whose work an external coding agent does, such as Claude
// Code or Codex.
//
// Such a program runs commands without asking, and reports its usage loosely, so no promise rests on
// the protocol. The whole program runs in the sandbox, its requests with an API key pass through a
// meter, and its changes are found by looking at the files. What the program reports is stored as a
// transcript, so that it can be shown and resumed like a model's.
package acp

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/executor"
	client "github.com/cadre/cadre/internal/extern/acp"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/limit"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/internal/supervisor"
)

// A Kind implements [executor.Kind] for the external agents of one session. The caller must close it.
type Kind struct {
	Models     *models.Registry
	Delegation *delegate.Service
	// Project is the directory from which a relative command starts.
	Project string
	// Untrusted returns the files that a program would obey in a directory, and that the user has not trusted.
	Untrusted func(program *client.Program, dir string) []string
	// SessionDir is the directory of cadre's session, in which the programs' own sessions are
	// kept. It is empty if the session is not saved.
	SessionDir string
	// SaveChildren is set if the sessions of children may be kept there too.
	SaveChildren bool
	// Silence is how long a program may do nothing before it counts as hung.
	Silence time.Duration
	// Fallback, if it is not nil, is the model that takes over when an agent reaches its plan's limit.
	Fallback *models.Model
	// PinChildren keeps children from moving to the fallback model.
	PinChildren bool

	// approved is the set of approvals that the user has given in this session.
	approved sync.Map

	mu sync.Mutex
	// temp contains the programs' sessions that must not be saved. It is created when first needed.
	temp string
}

// Traits implements [executor.Kind].
func (*Kind) Traits(*event.Spawn) supervisor.Traits {
	return supervisor.Traits{Noun: "external agent", Size: 1, TakesSlot: true, ReadsMessages: true}
}

var errRunner = errors.New("an external agent runs only on this machine; take away the runner, or use a provider's model")

// Check implements [executor.Kind].
func (k *Kind) Check(spawn *event.Spawn, _ *limit.Account) error {
	external, err := k.Models.External(spawn.Model)
	switch {
	case err != nil:
		return err
	case spawn.Runner != nil:
		return errRunner
	case spawn.Fork != nil:
		return fmt.Errorf("%s keeps its own conversation, which cannot be forked; start a new agent with a whole brief", spawn.Model)
	case len(spawn.Plugins) > 0:
		return fmt.Errorf("%s has plugins, which %s cannot use; give it a provider's model", spawn.Agent, spawn.Model)
	}
	if _, err := external.Executable(k.Project); err != nil {
		return err
	}
	meter, err := external.Meter()
	if err != nil {
		return err
	}
	return external.CheckEnv(meter)
}

// New implements [executor.Kind].
func (k *Kind) New(a *executor.Agent) (executor.Executor, error) {
	if a.OnRunner() {
		return nil, errRunner
	}
	model, err := k.Models.Resolve(a.Model)
	if err != nil {
		return nil, err
	}
	external, err := k.Models.External(a.Model)
	return &run{kind: k, agent: a, model: model, external: external, schema: a.SchemaCheck()}, err
}

// stateDir creates and returns the directory for the saved session of an agent's program.
func (k *Kind) stateDir(a *executor.Agent) (dir string, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if dir = k.SessionDir; dir == "" || a.Parent != nil && !k.SaveChildren {
		if k.temp == "" {
			if k.temp, err = os.MkdirTemp("", "cadre-acp-"); err != nil {
				return "", err
			}
		}
		dir = k.temp
	}
	dir = filepath.Join(dir, "acp", a.Name)
	return dir, os.MkdirAll(dir, 0o700)
}

// Close removes the programs' sessions that must not be saved. All agents must have ended.
func (k *Kind) Close() {
	if k.temp != "" {
		_ = files.RemoveAll(k.temp) // The caller could do nothing about a failure.
	}
}
