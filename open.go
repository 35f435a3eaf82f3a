package cadre

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/internal/executor/a2a"
	"github.com/cadre/cadre/internal/executor/acp"
	"github.com/cadre/cadre/internal/executor/model"
	"github.com/cadre/cadre/internal/extern/trace"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/flow"
	"github.com/cadre/cadre/internal/journal"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/internal/project"
	"github.com/cadre/cadre/internal/site"
	"github.com/cadre/cadre/internal/supervisor"
	"github.com/cadre/cadre/internal/tools/web"
)

// Open starts a new session. The caller must close it.
func Open(opts Options) (*Session, error) {
	dir, dirs, err := opts.forProject().Locate()
	if err != nil {
		return nil, err
	}
	s := newSession(opts, sessionsIn(dirs).New(dir))

	// Creating the database takes about as long as reading the settings and the agent files,
	// so both happen concurrently.
	created := make(chan error)
	go func() { created <- s.store.create(opts.NoSave) }()
	if s.project, err = project.Load(opts.forProject(), nil); err == nil {
		s.project.Library.Roster()
		s.project.Prompts.Skills()
	}
	if err = cmp.Or(err, <-created); err == nil {
		err = s.wire(new(event.State))
	}
	return closeOnError(s, err)
}

// Resume opens a saved session, which [Session.Continue] then continues. If id is empty, it
// opens the latest session of opts.Dir. The session runs in its original directory, even if
// that has been renamed, and with its saved settings, which opts.Settings override. Whether
// the project is trusted is decided again. The caller must close the session.
func Resume(id string, opts Options) (*Session, error) {
	if opts.NoSave {
		return nil, errors.New("a saved session cannot be resumed without saving")
	}
	history, err := OpenHistory(opts)
	if err != nil {
		return nil, err
	}
	entry, err := history.store.Find(id, history.dir)
	if err != nil {
		return nil, err
	}
	s := newSession(opts, entry)
	return closeOnError(s, s.reopen(history.dir, id == "" || id == "latest"))
}

func newSession(opts Options, entry journal.Entry) *Session {
	s := &Session{opts: opts, store: newStore(entry, opts.OnEvent)}
	s.jobs.session = s
	s.jobs.choices.settings.Model = opts.Settings.Model
	s.close = sync.OnceValue(s.shutDown)
	return s
}

func closeOnError(s *Session, err error) (*Session, error) {
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// reopen loads a saved session's state and settings from its journal. The user
// is in the directory here, and latest is set if they did not name the session.
func (s *Session) reopen(here string, latest bool) error {
	state, err := s.store.open()
	if err != nil {
		return err
	}
	if s.opts.Dir, err = locate(state.Session, here, latest); err != nil {
		return err
	}
	s.jobs.renamed = renameOf(state.Session.Dir, s.opts.Dir)
	var saved config.Saved
	if err := json.Unmarshal(s.jobs.renamed.inSettings(state.Session.Settings), &saved); err != nil {
		return fmt.Errorf("%w of %s: its settings are damaged: %w", ErrJournal, s.ID(), err)
	}
	if s.project, err = project.Load(s.opts.forProject(), &saved); err != nil {
		return err
	}
	return s.wire(state)
}

// wire creates the runtime and everything that it needs, starting from the given state.
func (s *Session) wire(state *event.State) error {
	p, set := s.project, s.project.Settings
	sites := site.Config{Isolation: p.Isolation(), TrustsCommand: p.Trust().Command, Advisor: set}
	agents := &model.Kind{Models: p.Models, MaxRetries: *set.MaxRetries, PinChildren: set.AllSubagentsOn != "", Flex: set.ServiceTier == config.Flex}
	var err error
	if sites.Workspace, err = files.Open(p.Dir, sites.Env); err != nil {
		return err
	}
	if agents.Fallback, err = p.CheckModels(); err != nil {
		return err
	}
	briefing, err := p.Prompts.Briefing(p.Redactor())
	if err != nil {
		return err
	}
	if err := errors.Join(p.CheckScripts(), s.store.chooseScratch(state, s.opts.NoSave, !*set.SaveSubagents)); err != nil {
		return err
	}
	if s.opts.Debug {
		if err := s.store.openLog(s.opts.NoSave, p.LogRedactor()); err != nil {
			return err
		}
	}
	sockets, openSocket := s.socket()
	sites.Scratch, sites.Guards = s.store.scratch, p.Guards(sites.Env, s.store.scratch, sockets...)
	if !s.opts.NoSave {
		sites.Sandbox.KeepTempIn(string(s.store.entry))
	}
	fetcher := web.New(p.Options.Getenv)
	servers := p.MCPSource(sites.Env, func(text string) { s.notice(sites.Redact(text)) })
	plugins := p.Plugins(fetcher)
	s.closers = append(s.closers, sites.Sandbox.Close, fetcher.Close, servers.Close, plugins.Close)
	s.delegation = &delegate.Service{
		Library: p.Library, Models: p.Models, Briefing: briefing,
		Roster: set.Roster, SubagentModel: set.SubagentModel, ChildModel: set.AllSubagentsOn, Isolate: *set.Isolate, Runner: set.Runner,
		LeadTools: p.LeadTools(), TeamModel: s.jobs.choices.get().Model, OwnVerify: s.opts.Settings.Verify != "",
	}
	agents.Delegation, agents.Tools, agents.Sources = s.delegation, append(fetcher.Tools(), s.opts.Tools...), []model.Source{servers, plugins}
	s.store.tracer = trace.New(p.Options.Getenv, state)

	externals := externalAgents(p, agents)
	if !s.opts.NoSave {
		externals.SessionDir = string(s.store.entry)
	}
	s.closers = append(s.closers, externals.Close)

	c := p.RuntimeConfig()
	c.KindOf, c.Socket = kindOf(agents, externals), openSocket
	s.runtime = executor.New(c, supervisor.Config{
		Journal: s.store.journal, Limits: p.Limits(), Yes: s.opts.Yes, Attended: s.opts.Attended, Deltas: s.opts.Deltas,
	}, sites, state)
	return nil
}

// externalAgents returns the kind for external coding agents, which delegate and fall back as agents does.
func externalAgents(p *project.Project, agents *model.Kind) *acp.Kind {
	set := p.Settings
	return &acp.Kind{
		Models: agents.Models, Delegation: agents.Delegation, Fallback: agents.Fallback, PinChildren: agents.PinChildren,
		Untrusted: p.Trust().Untrusted, Project: p.Dirs.Project, SaveChildren: *set.SaveSubagents, Silence: set.StreamTimeout.Value(),
	}
}

// kindOf returns the function that picks the executor for each agent. A new kind of agent is added here.
func kindOf(agents *model.Kind, externals *acp.Kind) func(*event.Spawn) executor.Kind {
	flows := flow.Kind{Delegation: agents.Delegation}
	remotes := &a2a.Kind{Models: agents.Models, MaxRetries: agents.MaxRetries}
	return func(spawn *event.Spawn) executor.Kind {
		switch {
		case spawn.Flow != nil:
			return flows
		case spawn.Remote != "":
			return remotes
		case models.IsExternal(spawn.Model):
			return externals
		}
		return agents
	}
}

// locate returns the directory in which a saved session continues. The user is in the directory
// here, and latest is set if they did not name the session.
func locate(session event.Session, here string, latest bool) (string, error) {
	switch session.DirID {
	case "", files.DirID(session.Dir):
		return session.Dir, nil
	case files.DirID(here):
		return here, nil
	}
	dir := files.FindRenamed(session.DirID, session.Dir)
	switch {
	case dir != "" && latest:
		return "", fmt.Errorf("the latest session here, %s, belongs to the folder that is now %s; resume it there, or by its id", session.ID, dir)
	case dir != "":
		return dir, nil
	case here == session.Dir: // The user has chosen this directory, which may be a restored copy.
		return here, nil
	}
	return "", fmt.Errorf("the folder of session %s has been moved from %s or replaced; resume the session from within its folder", session.ID, session.Dir)
}

// A rename is the old and the new path of a directory. The zero value means that nothing was renamed.
type rename struct{ from, to string }

// renameOf returns the rename that has moved a directory, or that of its repository if
// the directory has moved with the repository.
func renameOf(from, to string) rename {
	if from == to {
		return rename{}
	}
	for f, t := from, to; filepath.Base(f) == filepath.Base(t) && filepath.Dir(t) != t && !files.IsRepository(t); {
		if f, t = filepath.Dir(f), filepath.Dir(t); files.IsRepository(t) {
			return rename{f, t}
		}
	}
	return rename{from, to}
}

// inSettings replaces the old path in saved settings. Otherwise a verify command would test
// whatever is at the old path now, and a deny rule would no longer cover its file.
func (r rename) inSettings(settings json.RawMessage) json.RawMessage {
	if r.from == "" {
		return settings
	}
	inJSON := func(path string) string {
		quoted, _ := json.Marshal(path) // A string always encodes.
		return string(quoted[1 : len(quoted)-1])
	}
	old := regexp.MustCompile(`([^\w./-])` + regexp.QuoteMeta(inJSON(r.from)) + `([^\w.-])`)
	return old.ReplaceAll(settings, []byte("${1}"+strings.ReplaceAll(inJSON(r.to), "$", "$$")+"${2}"))
}

// announce tells the agents that may continue that the paths in their transcripts have changed.
func (r rename) announce(agents *supervisor.Supervisor) {
	if r.from == "" {
		return
	}
	var names []string
	agents.View(func(state *event.State) {
		for _, a := range state.Agents {
			if a.Flow == nil && (a.Name == event.Lead || a == state.Root || a.Interrupted || a.Status.Live()) {
				names = append(names, a.Name)
			}
		}
	})
	for _, name := range names {
		agents.Emit(name, event.RuntimeMessage(fmt.Sprintf("The folder %q has been renamed to %q. Use the new path from now on.", r.from, r.to)))
	}
}
