// Package executor connects the parts that a live agent needs. For each agent
// that the supervisor starts, it provides a site, a gate for calls, and the
// [Executor] that does the agent's work.
//
// To add a kind of agent, implement [Kind] in a package of its own, and return
// it from [Config.KindOf].
package executor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/callgate"
	"github.com/cadre/cadre/internal/limit"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/internal/site"
	"github.com/cadre/cadre/internal/supervisor"
	"github.com/cadre/cadre/tool"
)

// An Executor does the work of one run of an agent.
type Executor interface {
	// Run returns the agent's answer. It is called once the agent holds its slot
	// and its site is open, and ctx ends when the agent is stopped. A resumed
	// agent gets a new Executor, which must find its progress in the stored events.
	Run(ctx context.Context) (supervisor.Outcome, error)
}

// A Kind is a kind of agent, such as a model in a loop or a flow.
type Kind interface {
	// Traits tells the supervisor how to treat the agent that spawn describes.
	Traits(spawn *event.Spawn) supervisor.Traits
	// Check returns the reason why the agent could not run on the budget of its
	// parent's account, if there is one. It is called before anything is recorded.
	Check(spawn *event.Spawn, account *limit.Account) error
	// New returns the executor for a run of a. It is called with the supervisor
	// locked, so it must not call the supervisor.
	New(a *Agent) (Executor, error)
}

// Config configures a [Runtime].
type Config struct {
	// KindOf returns the kind of the agent that a spawn describes.
	KindOf func(*event.Spawn) Kind

	// Mode is the widest mode that any agent may have.
	Mode tool.Mode
	// Catalog describes the built-in tools and those that a Go program has added.
	Catalog tool.Catalog
	// Disabled lists the tools that no agent may have.
	Disabled []string
	// MayDelegate reports whether agents on a model are offered the task tool.
	MayDelegate func(*models.Model) bool
	// MaxDepth is the depth at which agents can no longer start children.
	MaxDepth int
	// MaxTurns and Checkpoint limit each agent's turns and running time. Zero sets no limit.
	MaxTurns   int
	Checkpoint time.Duration

	// CheckTrust returns an error if a spawn has a remote, a runner or a plugin that
	// the user no longer trusts. A journal outlives the trust under which it was written.
	CheckTrust func(*event.Spawn) error
	// Socket returns the path at which agents' scripts reach the session. It is nil if they cannot.
	Socket func() (string, error)
}

// A Runtime runs the agents of one session.
type Runtime struct {
	Config
	Supervisor *supervisor.Supervisor
	Sites      *site.Pool

	gates callgate.Config
	// scripts maps the token of each live agent that has run a command to the [*Agent].
	scripts sync.Map
	// schemas maps the text of a JSON Schema to a function that compiles it once.
	schemas sync.Map
}

// New returns a runtime for state, which is either empty or was read from the
// journal. It sets the Factory and Grant of sup itself. It does not start any agent.
func New(c Config, sup supervisor.Config, sites site.Config, state *event.State) *Runtime {
	r := &Runtime{Config: c}
	sup.Factory, sup.Grant = factory{r}, func(rules []string) { r.Sites.Grant(rules) }
	r.Supervisor = supervisor.New(sup, state)
	r.Sites = site.NewPool(sites, r.Supervisor)
	r.Sites.Grant(state.GrantedRules)
	r.gates = callgate.Config{Supervisor: r.Supervisor, Sites: r.Sites, Scripts: c.Socket != nil}
	r.gates.Events = func(agent string, apply func(event.Event)) error { return sup.Journal.Events(agent, apply) }
	return r
}

// Check returns the reason why spawn could not run as a child of parent, if
// there is one. For a root agent, parent is nil.
func (r *Runtime) Check(parent *Agent, spawn *event.Spawn) error {
	account := r.Supervisor.Budget()
	if parent != nil {
		account = parent.Account
	}
	return r.KindOf(spawn).Check(spawn, account)
}

// CheckResume returns the reason why the session could not continue with root
// as its root agent, such as a missing key that an unfinished child needs.
func (r *Runtime) CheckResume(root event.Spawn) error {
	if err := r.CheckTrust(&root); err != nil {
		return err
	}
	byModel := map[string]event.Spawn{root.Model: root}
	r.Supervisor.View(func(s *event.State) {
		for _, a := range s.Agents {
			if a.Parent != "" && (a.Status.Live() || a.Interrupted) && !r.KindOf(a.Spawn).Traits(a.Spawn).Transparent {
				byModel[a.Model] = *a.Spawn
			}
		}
	})
	for _, spawn := range byModel {
		if err := r.Check(nil, &spawn); err != nil {
			return err
		}
	}
	return nil
}

// CheckPrompt returns an error if a hook blocks the user's prompt.
func (r *Runtime) CheckPrompt(ctx context.Context, prompt string) error {
	return r.gates.CheckPrompt(ctx, prompt)
}

// EndSession runs the hooks for the end of the session.
func (r *Runtime) EndSession(ctx context.Context) { r.gates.EndSession(ctx) }

// Send carries out a command from the user. A message must pass the hooks, like a prompt.
func (r *Runtime) Send(c event.Command) (err error) {
	if c.Action == event.Message {
		r.Supervisor.View(func(s *event.State) {
			if a := s.Agent(c.Agent); a != nil {
				c.Includes, err = IncludesFor(a.Spawn, c.Includes)
			}
		})
		if err != nil {
			return err
		}
		if c.Text, err = r.gates.CheckMessage(context.Background(), c.Text); err != nil {
			return err
		}
	}
	return r.Supervisor.Send(c)
}

// IncludesFor returns the includes that the agent can load. An agent without cadre's tools loads none,
// and reads a file's name as it was typed. A command for such an agent is an error.
func IncludesFor(spawn *event.Spawn, includes []event.Include) ([]event.Include, error) {
	if spawn.Flow == nil && spawn.Remote == "" && !models.IsExternal(spawn.Model) {
		return includes, nil
	}
	if slices.ContainsFunc(includes, event.Include.IsCommand) {
		return nil, errors.New("the command did not run, because a best of N, a remote agent or an external agent does not have cadre's shell")
	}
	return nil, nil
}
