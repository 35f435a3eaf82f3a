package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
)

// An AgentDetail is everything that is known about an agent, except its transcript.
type AgentDetail struct {
	Node
	Path         []string    `json:"path" doc:"The names of the agent's ancestors, starting with the root agent, and then its own."`
	Spec         event.Spawn `json:"spec"`
	SystemPrompt string      `json:"system_prompt"`
}

type transcriptQuery struct {
	AgentPath
	Before int `query:"before" default:"1000000000" minimum:"0"`
	Limit  int `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

type branchDiff struct {
	Diff string `json:"diff"`
}

type mergeList struct {
	OK     bool          `json:"ok"`
	Merges []cadre.Merge `json:"merges"`
}

func routeAgents(rt router, p *pool) {
	handle(rt, operation("GET "+agentRoute, "get_agent", "Read an agent"), func(ctx context.Context, in *AgentPath) (AgentDetail, error) {
		return agentDetail(ctx, p, in)
	})
	handle(rt, operation("GET "+agentRoute+"/transcript", "get_transcript", "Read a transcript, from its end"), func(_ context.Context, in *transcriptQuery) (TranscriptPage, error) {
		return transcriptPage(p, in)
	})
	handle(rt, operation("GET "+agentRoute+"/diff", "get_diff", "Read the diff of an agent's branch"), func(ctx context.Context, in *AgentPath) (out branchDiff, err error) {
		err = readAgentsSession(p, in, func(session *cadre.Session) (err error) {
			out.Diff, err = session.Diff(ctx, in.Agent)
			return err
		})
		return out, err
	})
	handle(rt, operation("POST "+agentRoute+"/merge", "merge", "Merge an agent's branch"), func(ctx context.Context, in *AgentPath) (out mergeList, err error) {
		err = withAgentsSession(p, in, func(c *conversation, session *cadre.Session) (err error) {
			ctx, done := c.beginMerge(ctx, in.Agent)
			defer done()
			out.Merges, err = session.Merge(ctx, in.Agent, cadre.AsUser())
			return err
		})
		out.OK = !slices.ContainsFunc(out.Merges, func(m cadre.Merge) bool { return !m.OK })
		return out, err
	})
}

func agentDetail(ctx context.Context, p *pool, in *AgentPath) (detail AgentDetail, err error) {
	var ownsBranch bool
	read := func(v *sharedView) error {
		a, err := agentOf(v.State, in.Agent)
		if err == nil {
			detail = AgentDetail{v.nodeOf(a), v.State.Path(a), *a.Spawn, v.State.SystemPrompts[a.PromptSeq]}
			detail.Response, ownsBranch = a.Output(), a.Worktree != nil && a.WorktreeOf == ""
		}
		return err
	}
	_, err = p.do(in.Session, func(c *conversation) error {
		if err := c.withView(read); err != nil || !ownsBranch || detail.Status.Live() && c.job.Load() != nil {
			return err
		}
		_ = c.refreshBranches(ctx, in.Agent) // The route that refreshes branches reports a problem with git.
		return c.withView(read)
	})
	return detail, err
}

func transcriptPage(p *pool, in *transcriptQuery) (page TranscriptPage, err error) {
	_, err = p.do(in.Session, func(c *conversation) error {
		return c.withView(func(v *sharedView) error {
			t, err := c.transcript(in.Agent)
			if err == nil {
				page = v.page(t, in.Before, in.Limit, 0)
			}
			return err
		})
	})
	return page, err
}

// withAgentsSession checks that an agent exists, and calls f with its session open.
func withAgentsSession(p *pool, in *AgentPath, f func(*conversation, *cadre.Session) error) error {
	return borrowAgentsSession(p, in, (*conversation).borrow, f)
}

// readAgentsSession is like withAgentsSession, for an f that only reads. It does not keep the session open.
func readAgentsSession(p *pool, in *AgentPath, f func(*cadre.Session) error) error {
	return borrowAgentsSession(p, in, (*conversation).borrowToRead, func(_ *conversation, s *cadre.Session) error { return f(s) })
}

func borrowAgentsSession(p *pool, in *AgentPath, borrow func(*conversation) (*cadre.Session, error), f func(*conversation, *cadre.Session) error) error {
	_, err := p.do(in.Session, func(c *conversation) error {
		session, err := borrow(c)
		if err != nil {
			return err
		}
		defer c.unborrow()
		if session.View(func(state *event.State) { _, err = agentOf(state, in.Agent) }); err != nil {
			return err
		}
		return f(c, session)
	})
	return orStatus(http.StatusConflict, err)
}
