package api

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/cadre/cadre/event"
)

// eventPace lets a burst of events go out in one write.
const eventPace = 5 * time.Millisecond

type eventsRequest struct {
	SessionPath
	After  int64 `header:"Last-Event-ID" minimum:"0" doc:"The seq of the last event that the reader has."`
	Follow bool  `query:"follow" default:"true" doc:"With false, the stream ends once the session is idle."`
}

func (s *Server) routeEvents(rt router) {
	op := rt.streaming(operation("GET /v1/sessions/{session}/events", "events", "Follow a session's events"), event.Event{})
	huma.Register(rt, op, func(_ context.Context, in *eventsRequest) (*huma.StreamResponse, error) {
		c, err := s.find(in.Session)
		if err != nil {
			return nil, err
		}
		return respond(c.release, func(ctx context.Context, out *stream) error { return c.sendEvents(ctx, out, in.After, in.Follow) }), nil
	})
}

func (c *conversation) sendEvents(ctx context.Context, out *stream, after int64, follow bool) error {
	for ctx.Err() == nil {
		more, idle := c.log.stored.wait(), c.idleAt(after)
		records, err := c.after(after)
		if err != nil {
			return err
		}
		for _, r := range records {
			out.printf("id: %d\ndata: %s\n\n", r.Seq, r.encoded())
			after = r.Seq
		}
		if len(records) > 0 {
			continue
		}
		out.flush()
		if idle && !follow || !await(ctx, more) || !sleep(ctx, eventPace) {
			break
		}
	}
	return nil
}

// idleAt reports whether no job is running, and no event after seq is on its way to the log.
func (c *conversation) idleAt(seq int64) bool {
	idle := c.job.Load() == nil
	if session := c.session.Load(); idle && session != nil {
		session.View(func(state *event.State) { idle = state.Seq <= seq })
	}
	return idle
}
