// Package cadre hands work to a tree of LLM agents and brings back results that
// can be trusted.
//
// [Open] starts a session, and [Session.Prompt] gives its lead a job. Commands go
// in through [Session.Send], and events come out through [Options.OnEvent]. Every
// front end is built on this package and package event alone.
package cadre

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/journal"
	"github.com/cadre/cadre/internal/workspace"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// Settings has a field for each key of config.toml. A zero field is not set.
type Settings = config.Settings

// Duration is a length of time in [Settings].
type Duration = config.Duration

// ErrJournal is in every error from a journal that cannot be read or written.
var ErrJournal = journal.ErrJournal

// Options say where and how agents run. The zero value is this process's folder,
// environment and user, with nobody to approve anything.
type Options struct {
	Dir      string
	Env      []string // as from os.Environ, which nil stands for
	Settings Settings // win over every file and variable

	Trust  bool // let the project's settings choose models, run hooks and widen rights
	Yes    bool // approve all that would be asked
	NoSave bool // keep the session in memory only

	// Models adds models of the caller's own, by provider/name.
	Models map[string]llm.Model

	// Tools adds tools of the caller's own. The lead has them, and so has each agent
	// whose file names them or lists no tools. Their effects pass the gate like any other.
	Tools []tool.Tool

	// Socket, if set, lets agents' scripts start agents. Before the first command it is
	// asked to serve [Session.Script] on a Unix socket at path, until stop is called.
	Socket func(s *Session, path string) (stop func(), err error)

	// OnEvent gets each event once it is stored, in order and from one goroutine.
	// However slow it is, it misses nothing and holds up no agent.
	OnEvent func(event.Event)
	// Deltas has OnEvent get replies as they stream, too.
	Deltas bool
	// Attended promises that each question for the person will be answered, with Send.
	Attended bool
}

func (o Options) environ() []string {
	if o.Env == nil {
		return os.Environ()
	}
	return o.Env
}

func (o Options) getenv(name string) string {
	if o.Env == nil {
		return os.Getenv(name)
	}
	return workspace.Getenv(o.Env, name)
}

// locate returns the working folder, without symlinks, and cadre's folders for it.
func (o Options) locate() (dir string, dirs config.Dirs, err error) {
	if dir, err = filepath.Abs(o.Dir); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", dirs, fmt.Errorf("cannot work in %s: %w", cmp.Or(o.Dir, "this folder"), err)
	}
	dirs, err = config.FindDirs(dir, o.getenv)
	return dir, dirs, err
}

// checkTools refuses tools that a provider would, or that cannot be told apart or run.
func checkTools(tools []tool.Tool) error {
	taken := tool.Core()
	for _, t := range tools {
		switch {
		case t.Name == "" || len(t.Name) > tool.MaxName || t.Name != tool.PlainName(t.Name):
			return fmt.Errorf("tool %q: a name is 1 to 64 letters, digits, dashes and underscores", t.Name)
		case slices.Contains(taken, t.Name):
			return fmt.Errorf("tool %q: another tool has that name", t.Name)
		case t.Plan == nil || !json.Valid(t.Schema):
			return fmt.Errorf("tool %q: it needs a Plan, and a Schema in JSON", t.Name)
		}
		taken = append(taken, t.Name)
	}
	return nil
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func orNil(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
