package api

import (
	"container/list"
	"context"
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cadre/cadre"
)

const (
	// maxWorking is how many sessions may be at work at once. Idle sessions do not count.
	maxWorking = 2000
	// maxIdle is how many idle sessions stay open. Beyond it, the one that has been idle for longest is closed.
	maxIdle = 2000
	// rememberedDiscards is how many discarded sessions the server can tell from sessions that never existed.
	rememberedDiscards = 10_000
	// freeMemoryDelay is how long after the last conversation was released that memory is returned to the system.
	freeMemoryDelay = 3 * time.Second
)

// A pool has the server's conversations. It opens their sessions when they are
// needed, and closes those that have been idle for too long or are too many.
type pool struct {
	config     Config
	ctx        context.Context // ends when the server shuts down, which ends jobs and streams
	stop       context.CancelFunc
	jobs       sync.WaitGroup
	working    chan struct{} // has a value for each session that is at work
	maxIdle    int
	changed    signal // fires whenever any session has changed
	metrics    metrics
	freeMemory *time.Timer

	mu            sync.Mutex
	conversations map[string]*conversation // those that are open or being read
	idle          list.List                // of the open conversations without a borrower, the longest idle first
	closed        tail[Conversation]       // the last state of the sessions that closed most recently
	discarded     tail[string]             // the ids of unsaved sessions that were closed to make room
	unmerged      map[string]unmergedCount // by session, for those whose journal git has contradicted
	// chosen has the settings that commands have changed, by session. A journal records the model and the
	// mode only when a job starts, and does not say which limits may be above the server's.
	chosen map[string]cadre.Settings
}

func newPool(c Config) *pool {
	p := &pool{config: c, working: make(chan struct{}, maxWorking), maxIdle: maxIdle, conversations: make(map[string]*conversation)}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.freeMemory = time.AfterFunc(freeMemoryDelay, func() {
		runtime.GC() // a sync.Pool releases its items only at the second collection
		debug.FreeOSMemory()
	})
	return p
}

// interruptJobs stops every job and refuses new ones. It returns when all have ended.
func (p *pool) interruptJobs() {
	p.mu.Lock()
	p.stop()
	p.mu.Unlock()
	p.jobs.Wait()
}

func (p *pool) closeAll() {
	for _, c := range p.all() {
		c.closeIfIdle()
	}
	p.freeMemory.Stop()
}

// create opens a new session. The caller must call both unborrow and release on the result.
// The session closes once it has been idle for idleTime, or never if that is negative.
func (p *pool) create(t Terms, attended bool, idleTime time.Duration) (*conversation, error) {
	w, err := p.config.workspace(t.Branch)
	if err != nil {
		return nil, err
	}
	c := &conversation{pool: p, workspace: w, refs: 2, borrowers: 1, inUse: true, idleTime: idleTime}
	opts := c.options(attended)
	if exceeded, err := narrow(&opts, t.Mode, t.Limits); err != nil {
		return nil, err
	} else if exceeded != nil {
		return nil, errExceeds(exceeded)
	}
	if err := c.countAsWorking(); err != nil {
		return nil, err
	}
	session, err := cadre.Open(opts)
	if err != nil {
		c.countAsIdle()
		return nil, err
	}
	c.id = session.ID()
	c.session.Store(session)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conversations[c.id] = c
	return c, nil
}

func errExceeds(settings []string) error {
	return fmt.Errorf("a request can only narrow the server's settings, whose %s", strings.Join(settings, " and "))
}

// idleTime returns how long an idle session stays open. An unsaved one has no such limit, because it cannot be opened again.
func (p *pool) idleTime() time.Duration {
	if p.config.Options.NoSave {
		return -1
	}
	return p.config.Idle
}

// find returns the conversation of a session that has run in one of the workspaces. The caller must release it.
func (p *pool) find(id string) (*conversation, error) {
	if err := p.checkNotDiscarded(id); err != nil {
		return nil, err
	}
	if c := p.retain(id, nil); c != nil {
		return c, nil
	}
	for _, w := range p.config.Workspaces {
		if w.hasSession(id) {
			return p.retain(id, &conversation{pool: p, id: id, workspace: w}), nil
		}
	}
	return nil, problem(http.StatusNotFound, "this server's workspaces have no session %.100q; GET /v1/sessions lists them", id)
}

// within calls f with the conversation of a session.
func within[T any](p *pool, id string, f func(*conversation) (T, error)) (out T, err error) {
	c, err := p.find(id)
	if err != nil {
		return out, err
	}
	defer c.release()
	return f(c)
}

// do is like within, for an f that returns only an error.
func (p *pool) do(id string, f func(*conversation) error) (Done, error) {
	return within(p, id, func(c *conversation) (Done, error) { return Done{true}, f(c) })
}

// retain adds a reference to the conversation with the given id, and returns it.
// If the pool has no such conversation, it adds and returns fresh, which may be nil.
func (p *pool) retain(id string, fresh *conversation) *conversation {
	p.mu.Lock()
	defer p.mu.Unlock()
	c, ok := p.conversations[id]
	if !ok {
		if c = fresh; c == nil {
			return nil
		}
		p.conversations[id] = c
	}
	c.refs++
	return c
}

func (p *pool) all() []*conversation {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.conversations))
}

// setIdle moves c to the end of the idle list, or removes it from the list.
func (p *pool) setIdle(c *conversation, idle bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.idleElement != nil {
		p.idle.Remove(c.idleElement)
	}
	if c.idleElement = nil; idle {
		c.idleElement = p.idle.PushBack(c)
	}
}

// excessIdle returns the conversation that has been idle for longest if too many are idle, and otherwise nil.
func (p *pool) excessIdle() *conversation {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle.Len() <= p.maxIdle {
		return nil
	}
	return p.idle.Front().Value.(*conversation)
}

// trimIdle closes the sessions that have been idle for longest, until no more than maxIdle are idle.
// The caller must not hold any conversation's lock.
func (p *pool) trimIdle() {
	for c := p.excessIdle(); c != nil; c = p.excessIdle() {
		c.mu.Lock()
		if p.excessIdle() == c { // it may have been borrowed or closed before its lock was free
			if p.config.Options.NoSave {
				p.mu.Lock()
				p.discarded.add(c.id, rememberedDiscards)
				p.mu.Unlock()
				c.discarded.Store(true)
			}
			c.closeLocked()
		}
		c.mu.Unlock()
	}
}

func (p *pool) checkNotDiscarded(id string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c := p.conversations[id]; c != nil && !c.discarded.Load() || !slices.Contains(p.discarded.items, id) {
		return nil
	}
	return p.errDiscarded(id)
}

func (p *pool) errDiscarded(id string) error {
	return problem(http.StatusGone, "session %s was discarded: with --no-save the server keeps only the %d idle sessions that were used most recently; start a new session, or serve without --no-save", id, p.maxIdle)
}
