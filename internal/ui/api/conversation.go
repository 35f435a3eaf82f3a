package api

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/tool"
)

const maxSessions = 2000

// A conversation is a session as the server knows it, whether it is open or only
// being read. Whoever gets one from find or create must release it.
type conversation struct {
	server    *Server
	id        string
	workspace Workspace
	holders   int // guarded by the server's lock; an open session is one

	log     log
	board   board
	reading sync.Mutex // so that a crowd of readers opens the journal one at a time
	job     atomic.Pointer[job]

	// A session's state can be viewed, and its agents steered, at any time. All
	// else needs it borrowed, which keeps it from being closed.
	session   atomic.Pointer[cadre.Session]
	mu        sync.Mutex
	borrowers int
	linger    time.Duration // for which it stays open with no borrower; for ever if negative
	idle      *time.Timer
}

// create opens a new session, which the caller has borrowed.
func (s *Server) create(t Terms, attended bool, linger time.Duration) (*conversation, error) {
	w, err := s.workspace(t.Branch)
	if err != nil {
		return nil, err
	}
	if s.full() {
		return nil, problem(http.StatusTooManyRequests, "%d sessions are open; wait for some to end, or send many tasks as one parallel or map", maxSessions)
	}
	c := &conversation{server: s, workspace: w, holders: 2, borrowers: 1, linger: linger}
	opts := c.options(attended)
	if beyond, err := narrow(&opts, t.Mode, t.Limits); err != nil {
		return nil, err
	} else if beyond != nil {
		return nil, fmt.Errorf("a request can only narrow the server's settings, whose %s", strings.Join(beyond, " and "))
	}
	session, err := cadre.Open(opts)
	if err != nil {
		return nil, err
	}
	c.id = session.ID()
	c.session.Store(session)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conversations[c.id] = c
	return c, nil
}

func (c *conversation) options(attended bool) cadre.Options {
	opts := c.server.options(c.workspace)
	opts.Attended, opts.Deltas, opts.OnEvent, opts.Socket = attended, true, c.onEvent, ServeScripts
	return opts
}

func (c *conversation) onEvent(e event.Event) {
	c.log.add(e)
	if e.Type == event.Streamed {
		return
	}
	if j := c.job.Load(); j != nil {
		j.see(e)
	}
	c.server.metrics.countEvent(e)
	c.server.changed.fire()
}

// find returns the conversation of a session that has run in one of the workspaces.
func (s *Server) find(id string) (*conversation, error) {
	if c := s.hold(id, nil); c != nil {
		return c, nil
	}
	for _, w := range s.config.Workspaces {
		if w.ran(id) {
			return s.hold(id, &conversation{server: s, id: id, workspace: w}), nil
		}
	}
	return nil, problem(http.StatusNotFound, "this server's workspaces have no session %.100q; GET /v1/sessions lists them", id)
}

// hold returns the conversation that the server has for id, or else fresh, which may be nil.
func (s *Server) hold(id string, fresh *conversation) *conversation {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, ok := s.conversations[id]
	if !ok {
		if c = fresh; c == nil {
			return nil
		}
		s.conversations[id] = c
	}
	c.holders++
	return c
}

func (c *conversation) release() {
	s := c.server
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.holders--; c.holders == 0 {
		delete(s.conversations, c.id)
		s.tidy.Reset(quiet)
	}
}

func (s *Server) full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conversations) >= maxSessions
}

func (s *Server) all() []*conversation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.conversations))
}

// linger says for how long an idle conversation stays open. One that is not saved could not be opened again.
func (s *Server) linger() time.Duration {
	if s.config.Options.NoSave {
		return -1
	}
	return s.config.Idle
}

// borrow returns the session, having opened it if need be. The caller must give it back.
func (c *conversation) borrow() (*cadre.Session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session.Load() == nil {
		if err := c.reopen(); err != nil {
			return nil, orStatus(http.StatusConflict, err)
		}
	}
	c.borrowers++
	return c.session.Load(), nil
}

// reopen keeps the session within both its own settings and the server's.
func (c *conversation) reopen() error {
	var saved struct {
		Mode tool.Mode `json:"mode"`
		Limits
	}
	state, _, err := c.workspace.history.Show(c.id)
	if err == nil {
		err = json.Unmarshal(state.Session.Settings, &saved)
	}
	if err != nil {
		return err
	}
	opts := c.options(true)
	if _, err := narrow(&opts, saved.Mode, saved.Limits); err != nil {
		return err
	}
	session, err := cadre.Resume(c.id, opts)
	if err != nil {
		return err
	}
	c.server.hold(c.id, nil)
	c.linger = c.server.linger()
	c.session.Store(session)
	return nil
}

// borrowOpen is borrow for a caller that has no use for a session that is closed, and then gets nil.
func (c *conversation) borrowOpen() *cadre.Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	session := c.session.Load()
	if session != nil {
		c.borrowers++
	}
	return session
}

func (c *conversation) giveBack() {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch c.borrowers--; {
	case c.borrowers > 0:
	case c.linger == 0 || c.server.ctx.Err() != nil || c.describe().Agents == 0:
		c.closeIdle()
	case c.linger < 0:
	case c.idle == nil:
		c.idle = time.AfterFunc(c.linger, c.close)
	default:
		c.idle.Reset(c.linger)
	}
}

// close closes the session, unless it is borrowed.
func (c *conversation) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeIdle()
}

func (c *conversation) closeIdle() {
	session, s := c.session.Load(), c.server
	if session == nil || c.borrowers > 0 {
		return
	}
	if c.idle != nil {
		c.idle.Stop()
	}
	_ = session.Close() // a job's result has told of any failure to store
	if last := c.describe(); last.Agents > 0 && !s.config.Options.NoSave {
		s.mu.Lock()
		s.closed.add(last, listed)
		s.mu.Unlock()
		c.log.forget() // another process may now add to the journal
	}
	c.session.Store(nil)
	c.release()
	c.log.wake()
	s.changed.fire()
}
