package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/cadre/cadre"
)

var errIdle = &Problem{status: http.StatusConflict, Message: "this server is running nothing in that session"}

// NewSession is a session's first job, and its terms.
type NewSession struct {
	Terms
	Text  string `json:"text,omitempty" doc:"The first message to the lead."`
	Agent string `json:"agent,omitempty" doc:"The agent that leads."`
	Team  string `json:"team,omitempty"`
	Flow  *Flow  `json:"flow,omitempty" doc:"Work with no lead, in place of text."`
}

type created struct {
	OK      bool   `json:"ok"`
	Session string `json:"session"`
}

type sessionsQuery struct {
	Limit int `query:"limit" default:"100" minimum:"1" maximum:"10000"`
}

type sessionMessage struct {
	SessionPath
	Body message
}

type sessionFlow struct {
	SessionPath
	Body Flow
}

const sessionRoute = "/v1/sessions/{session}"

func routeSessions(rt router, p *pool) {
	handle(rt, operation("GET /v1/sessions", "list_sessions", "List the sessions"), func(ctx context.Context, in *sessionsQuery) (sessionList, error) {
		_, _ = p.checkBranches(ctx, in.Limit) // GET /v1/branches reports a problem with git.
		saved, err := p.savedSessions(in.Limit)
		return saved.with(p.openSessions(), in.Limit), err
	})
	create := operation("POST /v1/sessions", "create_session", "Start a session")
	create.DefaultStatus = http.StatusCreated
	handle(rt, create, func(_ context.Context, in *withBody[NewSession]) (created, error) {
		id, err := p.start(in.Body)
		return created{true, id}, err
	})
	handle(rt, operation("GET "+sessionRoute, "get_session", "Read a session's result so far"), func(_ context.Context, in *SessionPath) (*cadre.Result, error) {
		return within(p, in.Session, (*conversation).result)
	})
	handle(rt, operation("POST "+sessionRoute+"/messages", "message_session", "Send the lead a message"), func(ctx context.Context, in *sessionMessage) (Done, error) {
		return p.do(in.Session, func(c *conversation) error { return c.messageLead(ctx, cadre.Job{Prompt: in.Body.Text}) })
	})
	handle(rt, operation("POST "+sessionRoute+"/runs", "run_in_session", "Run an agent or a flow"), func(_ context.Context, in *sessionFlow) (Done, error) {
		if err := in.Body.check(); err != nil {
			return Done{}, err
		}
		return p.do(in.Session, func(c *conversation) error { return c.launch(runFlow(in.Body.plain())) })
	})
	handle(rt, operation("POST "+sessionRoute+"/resume", "resume_session", "Go on with the latest job"), func(_ context.Context, in *SessionPath) (Done, error) {
		return p.do(in.Session, func(c *conversation) error { return c.launch(continueJob) })
	})
	handle(rt, operation("POST "+sessionRoute+"/stop", "stop_session", "Interrupt the job"), func(ctx context.Context, in *SessionPath) (Done, error) {
		return p.do(in.Session, func(c *conversation) error { return c.interrupt(ctx) })
	})
}

// Start begins a session whose questions wait for the user, and returns its id.
func (s *Server) Start(n NewSession) (id string, err error) { return s.pool.start(n) }

func (p *pool) start(n NewSession) (id string, err error) {
	first := prompt(cadre.Job{Prompt: n.Text, Agent: n.Agent, Team: n.Team, Worktree: n.Worktree})
	if n.Flow != nil {
		if n.Text != "" || n.Agent != "" || n.Team != "" {
			return "", errors.New("a flow has no lead, so text, agent and team do not go with it")
		}
		if err := n.Flow.check(); err != nil {
			return "", err
		}
		f := n.Flow.plain()
		f.Worktree = n.Worktree
		first = runFlow(f)
	}
	c, err := p.create(n.Terms, true, p.idleTime())
	if err != nil {
		return "", err
	}
	defer c.release()
	defer c.unborrow()
	return c.id, c.launch(first)
}

func continueJob(ctx context.Context, s *cadre.Session) (*cadre.Result, error) {
	return s.Continue(ctx, "")
}

// interrupt stops the job and waits for it to end, so that the next request finds the session idle.
func (c *conversation) interrupt(ctx context.Context) error {
	j := c.job.Load()
	if j == nil {
		return errIdle
	}
	j.cancel()
	return j.wait(ctx)
}

func (c *conversation) result() (*cadre.Result, error) {
	if session := c.session.Load(); session != nil {
		idle := c.job.Load() == nil
		result := session.Result()
		if idle && c.job.Load() == nil && result.Status.Live() { // It was opened after a crash, but not continued.
			result.Status = cadre.Crashed
		}
		return result, nil
	}
	_, result, err := c.workspace.history.Show(c.id)
	return result, err
}
