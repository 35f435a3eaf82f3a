package cadre

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/background"
	"github.com/cadre/cadre/internal/briefing"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/internal/input"
	"github.com/cadre/cadre/internal/project"
	"github.com/cadre/cadre/internal/search"
	"github.com/cadre/cadre/internal/supervisor"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// A Session is one journal and the agents that work in it. It runs one job at a time, and any
// number of jobs one after another. Its methods may be called from any goroutine.
type Session struct {
	opts       Options
	project    *project.Project
	store      *store
	delegation *delegate.Service
	runtime    *executor.Runtime
	jobs       dispatcher

	// closers release the sandbox, servers and connections that agents have used.
	closers []func()
	// close runs shutDown once, and returns its error to every caller.
	close func() error
}

// ID returns the session's id.
func (s *Session) ID() string { return s.store.entry.ID() }

// Project returns the session's settings, agents and models. Closing the session closes the
// project.
func (s *Session) Project() *Project { return &Project{s.project} }

// DebugLog returns the path of the debug log, or "" if [Options.Debug] is not set.
func (s *Session) DebugLog() string {
	if s.store.log == nil {
		return ""
	}
	return s.store.log.Path()
}

func (s *Session) notice(text string) { s.runtime.Supervisor.Emit("", &event.Notice{Text: text}) }

// Result returns the current result of the session and its latest job.
func (s *Session) Result() (r *Result) {
	s.runtime.Supervisor.View(func(state *event.State) { r = resultOf(state) })
	return r
}

// State returns a copy of the session's state. To follow a job, call State before the job
// starts, and apply each event from OnEvent to the copy.
func (s *Session) State() (copied *event.State) {
	s.runtime.Supervisor.View(func(state *event.State) { copied = state.Clone() })
	return copied
}

// View calls f with the state itself, which avoids a copy. All agents wait while f runs, so f
// must be quick. It must not retain the state or call a method of s.
func (s *Session) View(f func(*event.State)) { s.runtime.Supervisor.View(f) }

// Events returns up to limit stored events whose sequence numbers are greater than after.
func (s *Session) Events(after int64, limit int) ([]event.Event, error) {
	return s.store.journal.After(after, limit)
}

// AgentEvents returns the stored events of one agent.
func (s *Session) AgentEvents(name string) ([]event.Event, error) {
	return eventsOf(s.store.journal.Reader, name)
}

// ErrEnded is wrapped by the error for a command to an agent that has ended or is about to
// end.
var ErrEnded = supervisor.ErrEnded

// Send carries out a command of the user. It stops an agent, sends it a message, or answers
// its question.
func (s *Session) Send(c event.Command) error { return s.runtime.Send(c) }

// Withdraw removes the user's unread messages from an agent's inbox, and returns them. It
// returns [ErrBusy] while a job runs.
func (s *Session) Withdraw(agent string) (texts []string, err error) {
	err = s.jobs.whileIdle(func() error {
		texts = s.runtime.Supervisor.Withdraw(agent)
		return nil
	})
	return texts, err
}

// agent returns a copy of the state of the named agent, or nil if there is none. The name ""
// refers to the root agent of the latest job.
func (s *Session) agent(name string) (copied *event.Agent) {
	s.runtime.Supervisor.View(func(state *event.State) {
		a := state.Root
		if name != "" {
			a = state.Agent(name)
		}
		if a != nil {
			copied = new(*a)
		}
	})
	return copied
}

// Attach saves r, with its secrets redacted, in a file that every agent may read. It returns
// the text to add to a prompt, which is all of the input if that is small, and otherwise its
// start. If the input is blank, it returns "".
func (s *Session) Attach(r io.Reader) (string, error) {
	return input.Attach(r, s.store.scratch, s.runtime.Sites.Redact)
}

// Files returns the relative paths of up to limit files in the working directory. It leaves
// out the files that git ignores.
func (s *Session) Files(ctx context.Context, limit int) ([]string, error) {
	ws := s.runtime.Sites.Workspace
	return search.Glob(ctx, ws, ws.Root(), "**", limit)
}

// Close ends the session. It waits until a running job has ended and OnEvent has received
// every event. To interrupt a job, cancel its context.
//
// When OnEvent calls Close, Close cannot wait for that. It returns nil at once, and the
// session closes in the background. A later call from another goroutine waits for the end,
// and returns the error.
func (s *Session) Close() error {
	s.jobs.closing.Store(true)
	if s.store.feed.CalledFromReader() {
		go s.close() //nolint:errcheck // a later Close returns the error
		return nil
	}
	return s.close()
}

func (s *Session) shutDown() error {
	s.jobs.busy.Lock()
	defer s.jobs.busy.Unlock()
	if s.runtime != nil {
		s.runtime.Sites.StopBackground()
		s.runtime.EndSession(context.Background())
	}
	for _, closer := range s.closers {
		closer()
	}
	if s.project != nil {
		defer s.project.Close()
	}
	if s.runtime == nil { // the session failed to open
		return s.store.close(false)
	}
	var last int64
	s.runtime.Supervisor.View(func(state *event.State) { last = state.Seq })
	if err := s.store.endTrace(last); err != nil {
		s.notice(err.Error()) // lost spans do not fail the session
	}
	used := s.agent("") != nil
	if used {
		s.runtime.Supervisor.Close()
	}
	return s.store.close(used)
}

// A Process is a command that an agent has started in the background. A child's processes end
// with that child. The lead's last until the session is closed.
type Process = background.Process

// A Port is a TCP port on which a [Process] listens.
type Port = background.Port

// Processes returns the background processes that are running and the latest that have ended,
// oldest first.
func (s *Session) Processes() []Process {
	sites := s.runtime.Sites
	processes := sites.Background.Processes()
	for i := range processes {
		processes[i].Command = sites.Redact(processes[i].Command)
	}
	return processes
}

// StopProcess ends the background process with the given ID, and everything that it has started.
func (s *Session) StopProcess(id string) error {
	if !s.runtime.Sites.Background.Stop(id) {
		return fmt.Errorf("the session has no background process %.100q", id)
	}
	return nil
}

type (
	// A ContextUse describes what fills the lead's context window.
	ContextUse = briefing.ContextUse
	// A ContextPart is one kind of content in a context window, with its size in tokens.
	ContextPart = briefing.ContextPart
)

// ContextUse returns what fills the lead's context window. Before the session's first prompt, it
// returns what the built-in lead would start with, apart from the tools of MCP servers.
func (s *Session) ContextUse(ctx context.Context) (ContextUse, error) {
	lead := s.agent(event.Lead)
	if lead != nil && lead.Remote != "" {
		return ContextUse{}, errors.New("the lead is a remote agent, whose context cadre cannot see")
	}
	setup, err := s.Setup(ctx)
	if err != nil {
		return ContextUse{}, err
	}
	prompt, names, history := &llm.Prompt{System: s.delegation.LeadPrompt()}, s.delegation.LeadTools, new(event.Transcript)
	if lead != nil {
		names = lead.Tools
		if err := s.store.journal.Events(event.Lead, history.Apply); err != nil {
			return ContextUse{}, err
		}
		s.View(func(state *event.State) {
			prompt.System, prompt.Tools = state.SystemPrompts[lead.PromptSeq], state.ToolSets[history.ToolSet]
		})
	}
	if prompt.Tools == nil { // The definitions are stored with the first reply.
		for _, name := range tool.Drop(names, s.runtime.Disabled) {
			if t, ok := s.runtime.Catalog.Find(name); ok {
				prompt.Tools = append(prompt.Tools, t.Tool)
			}
		}
	}
	use := s.delegation.Briefing.Measure(prompt, history)
	use.Model, use.Window = setup.Model, setup.Window
	return use, nil
}

// Fork saves a new session that starts with a copy of the lead's conversation, and returns its id
// for [Resume]. The two sessions then go on independently, in the same directory. If the lead has a
// worktree, the copy gets its own, with the same files. Children and spending are not copied.
func (s *Session) Fork(ctx context.Context) (id string, err error) {
	err = s.jobs.whileIdle(func() (err error) {
		lead := s.agent(event.Lead)
		switch {
		case s.opts.NoSave:
			return errors.New("this session is not saved, so it cannot be forked; start one without --no-save")
		case lead == nil || lead.Turns == 0:
			return errors.New("there is no conversation to fork yet")
		case lead.Status.Live():
			return errors.New("the lead's last turn was cut off; continue it before you fork")
		}
		var base *event.Base
		if lead.Base != nil {
			if base, err = s.runtime.Sites.SessionSnapshot(ctx); err != nil {
				return err
			}
		}
		entry, err := s.jobs.fork(base, nil)
		if err == nil {
			id = entry.ID()
		}
		return err
	})
	return id, err
}
