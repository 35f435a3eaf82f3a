package cadre

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/flow"
	"github.com/cadre/cadre/internal/tree"
)

// ErrToken refuses a token that is no live agent's.
var ErrToken = errors.New("the token is not that of a live agent")

// A Script is one of an agent's commands, acting as that agent. It is safe for concurrent use.
type Script struct {
	session *Session
	script  *tree.Script
}

// Script returns the script that has CADRE_TOKEN set to token.
func (s *Session) Script(token string) (*Script, error) {
	if script := s.tree.Script(token); script != nil {
		return &Script{s, script}, nil
	}
	return nil, ErrToken
}

// Agents returns those that the script may start.
func (c *Script) Agents() Roster {
	roster, names := c.session.project.Agents(), c.session.desk.Callable(c.script)
	roster.Agents = slices.DeleteFunc(roster.Agents, func(a AgentInfo) bool { return !slices.Contains(names, a.Name) })
	return roster
}

// RunFlow runs f under the script's agent, within its rights, depth and budget.
// The result covers f alone. Canceling ctx stops it.
func (c *Script) RunFlow(ctx context.Context, f Flow) (r *Result, err error) {
	s, spawn := c.session, &event.Spawn{Flow: &f}
	if s.project.settings.Subagents == config.Off {
		return nil, errors.New("subagents are switched off, for scripts too")
	}
	plan, err := flow.Plan(ctx, s.desk.ForScript(c.script, spawn), spawn)
	if err != nil {
		return nil, err
	}
	name, err := c.script.Run(ctx, plan)
	if name == "" {
		return nil, err
	}
	s.tree.View(func(state *event.State) { r = scriptResult(state, state.Agent(name)) })
	return r.unless(err), nil
}

// socket returns the folder in which scripts will find s, and what opens the socket there at first need.
func (s *Session) socket() (dirs []string, open func() (string, error)) {
	if s.opts.Socket == nil {
		return nil, nil
	}
	temp := "/tmp" // a socket's whole path has about 100 bytes, which $TMPDIR may use up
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
