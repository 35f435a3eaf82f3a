package cadre

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/internal/flow"
	"github.com/cadre/cadre/internal/input"
	"github.com/cadre/cadre/internal/listing"
)

type (
	// A Flow is a job whose steps are known in advance, so it needs no lead.
	Flow = event.Flow
	// A Step is an agent and its task. In a chain, it can instead be a group of steps that
	// run concurrently.
	Step = event.Step
)

// Parallel returns a flow that runs the steps concurrently.
func Parallel(steps ...Step) Flow { return Flow{Kind: event.Parallel, Steps: steps} }

// Chain returns a flow that runs the steps in order, and gives each the output of the previous
// one.
func Chain(steps ...Step) Flow { return Flow{Kind: event.Chain, Steps: steps} }

// SavedChain returns the flow of the chain file or built-in chain with the given name.
func SavedChain(name, input string) Flow { return Flow{Kind: event.Chain, Preset: name, Input: input} }

// Map returns a flow that runs step once for each item. The item replaces {item} in the step's
// task.
func Map(step Step, items ...string) Flow {
	return Flow{Kind: event.Map, Steps: []Step{step}, Items: items}
}

// ReadItems returns the lines of r that are not blank, for use as the items of a map.
// File names that git has quoted are unquoted.
func ReadItems(r io.Reader) ([]string, error) { return input.Items(r) }

// RunFlow is like [Session.Run], but runs a flow. Every agent name and placeholder is checked
// before anything is spent.
func (s *Session) RunFlow(ctx context.Context, f Flow) (*Result, error) {
	if f.Kind == event.Single && len(f.Steps) == 1 && f.Steps[0].Model == "" && f.Synthesize == nil {
		return s.Run(ctx, Job{
			Agent: f.Steps[0].Agent, Prompt: f.Steps[0].Task, Schema: f.Schema, BestOf: f.BestOf, BestOfModels: f.BestOfModels, Worktree: f.Worktree,
		})
	}
	return s.jobs.runJob(func() (func() error, error) {
		if err := s.jobs.submit(ctx, userText(f)); err != nil {
			return nil, err
		}
		spawn := &event.Spawn{Flow: &f}
		if !f.Worktree {
			s.runtime.Supervisor.View(func(state *event.State) { spawn.WorktreeOf = state.WorktreeOwner() })
		}
		plan, err := flow.Plan(ctx, s.delegation.ForUser(s.runtime, spawn, s.jobs.userChoice(ctx)), spawn)
		return func() error { return s.runtime.Supervisor.Run(ctx, plan) }, err
	})
}

// userText returns all the text that the user has written in f. Its first line serves as the
// title of the session.
func userText(f Flow) string {
	title, lines := []string{string(f.Kind) + " " + f.Preset}, []string{}
	for _, stage := range f.Steps {
		for _, step := range stage.Members() {
			title, lines = append(title, step.Agent+" "), append(lines, step.Task)
		}
	}
	if f.Synthesize != nil {
		lines = append(lines, f.Synthesize.Task)
	}
	return strings.Join(title, "") + " " + strings.Join(append(append(lines, f.Input), f.Items...), "\n")
}

var stepName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([^:=\s]+)=`) })

// ParseStep parses a step in the form that the command line uses, [NAME=]AGENT[:TASK].
func ParseStep(text string) (step Step) {
	if named := stepName().FindStringSubmatch(text); named != nil {
		step.As, text = named[1], text[len(named[0]):]
	}
	agent, task, _ := strings.Cut(text, ":")
	step.Agent, step.Task = strings.TrimSpace(agent), strings.TrimSpace(task)
	return step
}

// ParseChain parses the steps of a chain. Steps that are joined by a + argument form a group
// that runs concurrently, and the NAME of the first one names the whole group's output.
func ParseChain(args []string) (steps []Step, err error) {
	for i := 0; i < len(args); i++ {
		if args[i] != "+" {
			steps = append(steps, ParseStep(args[i]))
			continue
		}
		if i++; len(steps) == 0 || i == len(args) || args[i] == "+" {
			return nil, errors.New("a + must have a step on each side; it joins steps that run at the same time")
		}
		group := &steps[len(steps)-1]
		if group.Parallel == nil {
			*group = Step{As: group.As, Parallel: []Step{{Agent: group.Agent, Task: group.Task}}}
		}
		group.Parallel = append(group.Parallel, ParseStep(args[i]))
	}
	return steps, nil
}

// ErrToken means that a token does not belong to a running agent.
var ErrToken = errors.New("the token does not belong to a running agent")

// A Script is a command that an agent runs, and that starts more agents on behalf of that
// agent. It is safe for concurrent use.
type Script struct {
	session *Session
	script  *executor.Script
}

// Script returns the script whose CADRE_TOKEN variable has the given value.
func (s *Session) Script(token string) (*Script, error) {
	if script := s.runtime.Script(token); script != nil {
		return &Script{s, script}, nil
	}
	return nil, ErrToken
}

// Agents returns the roster, limited to the agents that the script may start.
func (c *Script) Agents() Roster {
	roster, names := listing.Agents(c.session.project), c.session.delegation.Callable(c.script)
	roster.Agents = slices.DeleteFunc(roster.Agents, func(a AgentInfo) bool { return !slices.Contains(names, a.Name) })
	return roster
}

// RunFlow runs f as a child of the script's agent, within that agent's rights, depth and
// budget. The result covers only f. Canceling ctx stops the flow.
func (c *Script) RunFlow(ctx context.Context, f Flow) (r *Result, err error) {
	s, spawn := c.session, &event.Spawn{Flow: new(delegate.FlowWithoutMarks(f))}
	if s.project.Settings.Subagents == config.Off {
		return nil, errors.New("scripts cannot start agents, because the subagents setting is off")
	}
	plan, err := flow.Plan(ctx, s.delegation.ForScript(c.script, spawn), spawn)
	if err != nil {
		return nil, err
	}
	name, err := c.script.Run(ctx, plan)
	if name == "" {
		return nil, err
	}
	s.runtime.Supervisor.View(func(state *event.State) { r = scriptResult(state, state.Agent(name)) })
	return r.withError(err), nil
}

// socket returns the directory of the socket through which scripts reach s, and a function
// that creates the socket when it is first called and returns its path.
func (s *Session) socket() (dirs []string, open func() (string, error)) {
	if s.opts.Socket == nil {
		return nil, nil
	}
	temp := "/tmp" // a socket's path is limited to about 100 bytes, and $TMPDIR may be too long
	if runtime.GOOS == "windows" {
		temp = os.TempDir()
	}
	dir := filepath.Join(temp, "cadre-"+rand.Text())
	stop := func() {}
	s.closers = append(s.closers, func() { stop() })
	return []string{dir}, sync.OnceValues(func() (path string, err error) {
		var stopServing func()
		path = filepath.Join(dir, "agents.sock")
		if err = os.Mkdir(dir, 0o700); err == nil {
			stopServing, err = s.opts.Socket(s, path)
		}
		if err != nil {
			os.Remove(dir)
			s.notice("agents' scripts cannot reach cadre: " + err.Error())
			return "", err
		}
		stop = func() { stopServing(); os.RemoveAll(dir) }
		return path, nil
	})
}
