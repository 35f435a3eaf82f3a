package api

import (
	"context"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
	"github.com/cadre/cadre/internal/view/command"
)

type commentRequest struct {
	AgentPath
	Body event.Comment
}

// routeReviews adds the routes that a page needs for a review. The commands /revise and /pick do the rest.
func routeReviews(rt router, p *pool) {
	handle(rt, operation("GET "+agentRoute+"/review", "get_review", "Read an agent's diff with the comments on it"), func(ctx context.Context, in *AgentPath) (out *view.Review, err error) {
		err = readAgentsSession(p, in, func(session *cadre.Session) (err error) {
			out, err = command.ReadReview(ctx, session, in.Agent)
			return err
		})
		return out, err
	})
	handle(rt, operation("POST "+agentRoute+"/comments", "comment", "Store, replace or remove a comment on an agent's diff"), func(_ context.Context, in *commentRequest) (Done, error) {
		return Done{true}, withAgentsSession(p, &in.AgentPath, func(_ *conversation, session *cadre.Session) error {
			review, err := cadre.OpenReview(session, in.Agent)
			if err != nil {
				return err
			}
			return review.Comment(in.Body)
		})
	})
	handle(rt, operation("GET "+agentRoute+"/attempts", "get_attempts", "Compare the attempts of a best of N"), func(ctx context.Context, in *AgentPath) (out *view.Comparison, err error) {
		err = readAgentsSession(p, in, func(session *cadre.Session) (err error) {
			out, err = command.ReadAttempts(ctx, session, in.Agent)
			return err
		})
		return out, err
	})
}
