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

func (s *Server) routeSessions(rt router) {
	handle(rt, operation("GET /v1/sessions", "list_sessions", "List the sessions"), func(_ context.Context, in *sessionsQuery) (sessionList, error) {
		saved, err := s.saved(in.Limit)
		return saved.with(s.open(), in.Limit), err
	})
	create := operation("POST /v1/sessions", "create_session", "Start a session")
	create.DefaultStatus = http.StatusCreated
	handle(rt, create, func(_ context.Context, in *withBody[NewSession]) (created, error) {
		id, err := s.Start(in.Body)
		return created{true, id}, err
	})
	handle(rt, operation("GET "+sessionRoute, "get_session", "Read a session's result so far"), func(_ context.Context, in *SessionPath) (*cadre.Result, error) {
		return within(s, in.Session, (*conversation).result)
	})
	handle(rt, operation("POST "+sessionRoute+"/messages", "message_session", "Send the lead a message"), func(ctx context.Context, in *sessionMessage) (Done, error) {
		return s.command(in.Session, func(c *conversation) error { return c.tell(ctx, in.Body.Text) })
	})
	handle(rt, operation("POST "+sessionRoute+"/runs", "run_in_session", "Run an agent or a flow"), func(_ context.Context, in *sessionFlow) (Done, error) {
		if err := in.Body.check(); err != nil {
			return Done{}, err
		}
		return s.command(in.Session, func(c *conversation) error { return c.launch(runFlow(in.Body.plain())) })
	})
	handle(rt, operation("POST "+sessionRoute+"/resume", "resume_session", "Go on with the latest job"), func(_ context.Context, in *SessionPath) (Done, error) {
		return s.command(in.Session, func(c *conversation) error { return c.launch(goOn) })
	})
	handle(rt, operation("POST "+sessionRoute+"/stop", "stop_session", "Interrupt the job"), func(ctx context.Context, in *SessionPath) (Done, error) {
		return s.command(in.Session, func(c *conversation) error { return c.interrupt(ctx) })
	})
}

// within calls f with the conversation of a session.
func within[T any](s *Server, id string, f func(*conversation) (T, error)) (out T, err error) {
	c, err := s.find(id)
	if err != nil {
		return out, err
	}
	defer c.release()
	return f(c)
}

func (s *Server) command(id string, f func(*conversation) error) (Done, error) {
	return within(s, id, func(c *conversation) (Done, error) { return Done{true}, f(c) })
}

// Start begins a session whose questions wait for the person, and returns its id.
func (s *Server) Start(n NewSession) (id string, err error) {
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
	c, err := s.create(n.Terms, true, s.linger())
	if err != nil {
		return "", err
	}
	defer c.release()
	defer c.giveBack()
	return c.id, c.launch(first)
}

func goOn(ctx context.Context, s *cadre.Session) (*cadre.Result, error) { return s.Continue(ctx, "") }

// interrupt returns once the job has ended, so that the next request finds the session free.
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
		return session.Result(), nil
	}
	_, result, err := c.workspace.history.Show(c.id)
	return result, err
}
