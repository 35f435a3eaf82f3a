package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/cadre/cadre/event"
)

// eventInterval is how long a stream waits for more events, so that a burst goes out in one write.
const eventInterval = 5 * time.Millisecond

type eventsRequest struct {
	SessionPath
	After  int64 `header:"Last-Event-ID" minimum:"0" doc:"The seq of the last event that the reader has."`
	Follow bool  `query:"follow" default:"true" doc:"With false, the stream ends once the session is idle."`
}

func routeEvents(rt router, p *pool) {
	op := rt.streaming(operation("GET "+sessionRoute+"/events", "events", "Follow a session's events"), rt.eventSchema())
	huma.Register(rt, op, func(_ context.Context, in *eventsRequest) (*huma.StreamResponse, error) {
		c, err := p.find(in.Session)
		if err != nil {
			return nil, err
		}
		if err := c.checkSeq(in.After); err != nil {
			c.release()
			return nil, orStatus(http.StatusUnprocessableEntity, err)
		}
		return respond(c.release, func(ctx context.Context, out *stream) error { return c.sendEvents(ctx, out, in.After, in.Follow) }), nil
	})
}

// checkSeq returns an error if the event seq has not happened. It looks in both the log and the journal, because either may be ahead.
func (c *conversation) checkSeq(seq int64) error {
	if records, _ := c.log.after(seq - 1); seq == 0 || len(records) > 0 {
		return nil
	}
	if events, err := c.storedEvents(seq - 1); err != nil || len(events) > 0 {
		return err
	}
	return fmt.Errorf("the session has no event %d; leave out Last-Event-ID to start from its first", seq)
}

func (c *conversation) sendEvents(ctx context.Context, out *stream, after int64, follow bool) error {
	for ctx.Err() == nil {
		more, idle := c.log.stored.wait(), c.idleAt(after)
		records, err := c.eventsAfter(after)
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
		if idle && !follow || !awaitOrPoll(ctx, more) || !sleep(ctx, eventInterval) {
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

// eventsAfter returns up to a page of the events that follow seq.
func (c *conversation) eventsAfter(seq int64) ([]*record, error) {
	if c.discarded.Load() {
		return nil, c.pool.errDiscarded(c.id)
	}
	if records, complete := c.log.after(seq); complete {
		return records[:min(len(records), eventPage)], nil
	}
	events, err := c.storedEvents(seq)
	records := make([]*record, len(events))
	for i, e := range events {
		records[i] = &record{Event: e}
	}
	return records, err
}

// storedEvents reads a page of the journal. It uses its own connection if the
// session is saved, so that the session's writer does not have to wait for it.
func (c *conversation) storedEvents(after int64) ([]event.Event, error) {
	c.journalMu.Lock()
	defer c.journalMu.Unlock()
	if c.pool.config.Options.NoSave {
		if session := c.borrowIfOpen(); session != nil {
			defer c.unborrow()
			return session.Events(after, eventPage)
		}
	}
	return c.workspace.history.Events(c.id, after, eventPage)
}

// agentEvents returns an agent's events. It prefers the open session, which also has the transcripts that are not saved.
func (c *conversation) agentEvents(agent string) ([]event.Event, error) {
	if session := c.borrowIfOpen(); session != nil {
		defer c.unborrow()
		return session.AgentEvents(agent)
	}
	return c.workspace.history.AgentEvents(c.id, agent)
}
