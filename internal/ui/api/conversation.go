package api

import (
	"cmp"
	"container/list"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/tool"
)

// A conversation is the server's record of a session, which may be open or may
// only be read from its journal.
//
// A reference, from the pool's find or create until release, keeps the
// conversation in the pool. Borrowing, from borrow until unborrow, also keeps its
// session open. A session's state can be read, and its agents can be sent
// commands, without borrowing it.
type conversation struct {
	pool      *pool
	id        string
	workspace Workspace

	// These fields are guarded by the pool's lock.
	refs        int           // an open session counts as one
	idleElement *list.Element // in the pool's idle list, or nil

	log       eventLog
	view      sharedView
	journalMu sync.Mutex // makes concurrent readers open the journal one at a time
	job       atomic.Pointer[job]
	merges    atomic.Int32                  // how many merges are in progress
	session   atomic.Pointer[cadre.Session] // nil while the session is closed
	discarded atomic.Bool                   // the session was not saved, and has been closed to make room

	// stopSocket closes the session's private socket. It is nil while there is none. It is used
	// only by the running job, and when the session closes, which no job can overlap.
	stopSocket func()

	mu        sync.Mutex
	borrowers int
	working   bool          // the session counts towards maxWorking
	idleTime  time.Duration // how long the session stays open without a borrower; unlimited if negative
	idleTimer *time.Timer
	inUse     bool      // a borrower has done more than read since the session was last without borrowers
	lastUsed  time.Time // when the idle time began; zero if the session was opened only to be read
}

func (c *conversation) release() {
	p := c.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.refs--; c.refs == 0 {
		delete(p.conversations, c.id)
		p.freeMemory.Reset(freeMemoryDelay)
	}
}

func (c *conversation) options(attended bool) cadre.Options {
	opts := c.pool.config.optionsIn(c.workspace)
	opts.Attended, opts.Deltas, opts.OnEvent, opts.Socket = attended, true, c.onEvent, ServeScripts
	return opts
}

func (c *conversation) onEvent(e event.Event) {
	c.log.add(e)
	if event.Is[*event.Delta](e) {
		return
	}
	if j := c.job.Load(); j != nil {
		j.onEvent(e)
	}
	c.pool.metrics.countEvent(e)
	c.pool.changed.fire()
}

// countAsWorking counts c among the sessions that are at work, unless there are too many.
func (c *conversation) countAsWorking() error {
	if c.working {
		return nil
	}
	select {
	case c.pool.working <- struct{}{}:
		c.working = true
		return nil
	default:
		return problem(http.StatusTooManyRequests, "%d sessions are at work; wait for some to end, or send many tasks as one parallel or map", maxWorking)
	}
}

func (c *conversation) countAsIdle() {
	if c.working {
		c.working = false
		<-c.pool.working
	}
}

// borrow returns the session, and opens it if necessary. The caller must call unborrow.
func (c *conversation) borrow() (*cadre.Session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	session, err := c.borrowLocked()
	c.inUse = c.inUse || err == nil
	return session, err
}

// borrowToRead is like borrow, but the session stays open afterwards only for as long as it
// would have anyway, because no other process can resume a session that is open.
func (c *conversation) borrowToRead() (*cadre.Session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.borrowLocked()
}

func (c *conversation) borrowLocked() (*cadre.Session, error) {
	if c.discarded.Load() {
		return nil, c.pool.errDiscarded(c.id)
	}
	if err := c.countAsWorking(); err != nil {
		return nil, err
	}
	if c.session.Load() == nil {
		if err := c.reopen(); err != nil {
			c.countAsIdle()
			return nil, orStatus(http.StatusConflict, err)
		}
	}
	c.borrowers++
	c.pool.setIdle(c, false)
	return c.session.Load(), nil
}

// borrowIfOpen is like borrowToRead, but returns nil if the session is closed.
func (c *conversation) borrowIfOpen() *cadre.Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	session := c.session.Load()
	if session != nil {
		c.borrowers++
		c.pool.setIdle(c, false)
	}
	return session
}

// reopen opens the saved session with the narrower of its own settings and the server's,
// except for the limits that the user has raised.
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
	opts, chosen := c.options(true), c.pool.chosenFor(c.id)
	if _, err := narrow(&opts, cmp.Or(chosen.Mode, saved.Mode), saved.Limits); err != nil {
		return err
	}
	copyLimits(&opts.Settings, chosen)
	session, err := cadre.Resume(c.id, opts)
	if err != nil {
		return err
	}
	if chosen.Model != "" {
		err = session.SetModel(chosen.Model)
	}
	if chosen.Mode != "" && err == nil {
		err = session.SetMode(string(chosen.Mode))
	}
	if err != nil {
		_ = session.Close() // nothing has been stored
		return err
	}
	c.pool.retain(c.id, nil)
	c.idleTime = c.pool.idleTime()
	c.session.Store(session)
	return nil
}

func (c *conversation) unborrow() {
	defer c.pool.trimIdle()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.borrowers--; c.borrowers > 0 {
		return
	}
	defer c.countAsIdle()
	if c.inUse {
		c.inUse, c.lastUsed = false, time.Now()
	}
	if c.idleTime == 0 || c.lastUsed.IsZero() || c.pool.ctx.Err() != nil || c.describe().Agents == 0 {
		c.closeLocked()
		return
	}
	c.pool.setIdle(c, true)
	if left := c.idleTime - time.Since(c.lastUsed); c.idleTimer != nil {
		c.idleTimer.Reset(left)
	} else if c.idleTime > 0 {
		c.idleTimer = time.AfterFunc(left, c.closeWhenIdle)
	}
}

func (c *conversation) closeIfIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeLocked()
}

// closeLocked closes the session unless it is borrowed or closed already.
func (c *conversation) closeLocked() {
	session, p := c.session.Load(), c.pool
	if session == nil || c.borrowers > 0 {
		return
	}
	if c.idleTimer != nil {
		c.idleTimer.Stop()
	}
	p.setIdle(c, false)
	c.closeSocket()
	_ = session.Close() // the job's result has reported any failure to store events
	if last := c.describe(); last.Agents > 0 && !p.config.Options.NoSave {
		p.mu.Lock()
		p.closed.add(last, overviewSessions)
		p.mu.Unlock()
		c.log.clear() // another process may now add to the journal
	}
	c.lastUsed = time.Time{}
	c.session.Store(nil)
	c.release()
	c.log.wake()
	p.changed.fire()
}
