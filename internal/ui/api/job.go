package api

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
)

// A Work is a function that needs a session to itself, usually to run agents.
type Work func(context.Context, *cadre.Session) (*cadre.Result, error)

// A job is a Work in progress.
type job struct {
	began    time.Time
	afterSeq int64             // the Seq of the session's last event before the job
	observe  func(event.Event) // may be nil
	cancel   context.CancelFunc

	started     chan struct{} // closed once an agent is at work, or the job has ended
	markStarted func()
	done        chan struct{} // closed once result and err are set
	result      *cadre.Result
	err         error
}

func (j *job) onEvent(e event.Event) {
	if e.Seq <= j.afterSeq {
		return
	}
	if event.Is[*event.AgentSpawned](e) || event.Is[*event.AgentResumed](e) {
		j.markStarted()
	}
	if j.observe != nil {
		j.observe(e)
	}
}

// Drive runs w as one of the server's jobs, in the session with the given id, or
// in a new session if id is empty. The job's questions wait for an answer.
// Drive calls observe with each of the job's events, and observe must not block.
func (s *Server) Drive(ctx context.Context, id string, observe func(event.Event), w Work) (*cadre.Result, error) {
	if id == "" {
		return s.pool.runOnce(ctx, Terms{}, true, observe, w)
	}
	return within(s.pool, id, func(c *conversation) (*cadre.Result, error) { return resultOf(c.begin(ctx, observe, w)) })
}

// runOnce runs w in a new session, which is closed by the time it returns.
func (p *pool) runOnce(ctx context.Context, t Terms, attended bool, observe func(event.Event), w Work) (*cadre.Result, error) {
	c, err := p.create(t, attended, 0)
	if err != nil {
		return nil, err
	}
	defer c.release()
	j, err := c.begin(ctx, observe, w)
	c.unborrow()
	return resultOf(j, err)
}

// resultOf takes the results of begin, and waits for the job.
func resultOf(j *job, err error) (*cadre.Result, error) {
	if err != nil {
		return nil, err
	}
	<-j.done
	return j.result, j.err
}

// begin runs w in the background, until ctx or the server ends.
func (c *conversation) begin(ctx context.Context, observe func(event.Event), w Work) (*job, error) {
	session, err := c.borrow()
	if err != nil {
		return nil, err
	}
	j := &job{began: time.Now(), observe: observe, started: make(chan struct{}), done: make(chan struct{})}
	j.markStarted = sync.OnceFunc(func() { close(j.started) })
	session.View(func(state *event.State) { j.afterSeq = state.Seq })
	ctx, j.cancel = context.WithCancel(ctx)
	if err := c.admit(j); err != nil {
		j.cancel()
		c.unborrow()
		return nil, err
	}
	go c.run(ctx, j, session, w)
	return j, nil
}

// admit makes j the running job, unless the session has one or the server is shutting down.
func (c *conversation) admit(j *job) error {
	p := c.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return problem(http.StatusServiceUnavailable, "the server is shutting down")
	}
	if !c.job.CompareAndSwap(nil, j) {
		return cadre.ErrBusy
	}
	p.jobs.Add(1)
	return nil
}

func (c *conversation) run(ctx context.Context, j *job, session *cadre.Session, w Work) {
	defer c.pool.jobs.Done()
	defer context.AfterFunc(c.pool.ctx, j.cancel)()
	c.openSocket(session)
	j.result, j.err = w(ctx, session)
	if !hasRunningProcess(session) {
		c.closeSocket()
	}
	j.cancel()
	c.job.Store(nil)
	c.unborrow()
	close(j.done)
	j.markStarted()
	c.log.wake()
	c.pool.changed.fire()
}

// launch begins w, and returns once an agent is at work or with the reason why none could start.
func (c *conversation) launch(w Work) error {
	j, err := c.begin(c.pool.ctx, nil, w)
	if err != nil {
		return err
	}
	<-j.started
	select {
	case <-j.done:
		return j.err
	default:
		return nil
	}
}

func prompt(lead cadre.Job) Work {
	return func(ctx context.Context, s *cadre.Session) (*cadre.Result, error) { return s.Prompt(ctx, lead) }
}

// messageLead starts the lead's next turn with lead.Prompt, or sends that text to the lead if it is running.
func (c *conversation) messageLead(ctx context.Context, lead cadre.Job) error {
	for {
		err := c.launch(prompt(lead))
		if !errors.Is(err, cadre.ErrBusy) {
			return err
		}
		j, session := c.job.Load(), c.session.Load()
		if j == nil || session == nil {
			continue
		}
		<-j.started
		hasLead := false
		session.View(func(state *event.State) { hasLead = state.Root != nil && state.Root.Name == event.Lead })
		if !hasLead {
			return problem(http.StatusConflict, "the session is running a job that has no lead; wait for it, or stop it")
		}
		if err := session.Send(event.Command{Action: event.Message, Agent: event.Lead, Text: lead.Prompt, Includes: lead.Includes}); !errors.Is(err, cadre.ErrEnded) {
			return err
		}
		if err := j.wait(ctx); err != nil {
			return err
		}
	}
}

func (j *job) wait(ctx context.Context) error {
	select {
	case <-j.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
