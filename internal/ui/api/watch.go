package api

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/internal/view"
)

const (
	// watchInterval is how long changes are gathered before they are sent.
	watchInterval = 25 * time.Millisecond
	// overviewAgents is how many live agents an overview lists.
	overviewAgents = 200
	// initialEntries is how many of a transcript's last entries a stream starts with.
	initialEntries = 50
)

type watchQuery struct {
	Overview   bool     `query:"overview" doc:"Send the sessions, live agents and approvals."`
	Session    string   `query:"session"`
	Tree       bool     `query:"tree" doc:"Send the session's agents, spend, timeline and notices."`
	Transcript []string `query:"transcript" maxItems:"8" doc:"Send the transcripts of these agents of the session."`
}

// A TreeChange is a session's tree, or what has changed in it.
type TreeChange struct {
	Reset   bool               `json:"reset"`
	Session Conversation       `json:"session"`
	Usage   cadre.Usage        `json:"usage"`
	Agents  []Node             `json:"agents"`
	Spans   []view.PhaseChange `json:"spans"`
	Notices []Notice           `json:"notices"`
}

// A TranscriptChange is the end of a transcript, or what has changed in it.
type TranscriptChange struct {
	Agent string `json:"agent"`
	Reset bool   `json:"reset"`
	TranscriptPage
}

// A DraftChange is more of a reply that is streaming.
type DraftChange struct {
	Agent     string `json:"agent"`
	Reset     bool   `json:"reset"`
	Text      string `json:"text"`
	Reasoning string `json:"reasoning"`
}

// A watcher sends what has changed in one view since the watcher was last called.
type watcher func(*stream) error

func routeWatch(rt router, p *pool) {
	op := rt.streaming(operation("GET /v1/watch", "watch", "Follow views that are ready to draw"),
		rt.schemaOf(sessionList{}), rt.schemaOf(agentList{}), rt.schemaOf(approvalList{}), rt.schemaOf(TreeChange{}),
		rt.schemaOf(TranscriptChange{}), rt.schemaOf(DraftChange{}), rt.schemaOf(Problem{}))
	huma.Register(rt, op, func(_ context.Context, in *watchQuery) (*huma.StreamResponse, error) {
		reply, err := watch(p, in)
		return reply, orStatus(http.StatusUnprocessableEntity, err)
	})
}

func watch(p *pool, in *watchQuery) (*huma.StreamResponse, error) {
	var feeds []feed
	if in.Overview {
		feeds = append(feeds, feedOf(&p.changed, watchOverview(p)), checkFeed(func(ctx context.Context) error {
			_, err := p.checkBranches(ctx, overviewSessions)
			return err
		}))
	}
	if !in.Tree && len(in.Transcript) == 0 {
		if !in.Overview {
			return nil, errors.New("name a view: overview=true, or session=ID with tree=true or transcript=AGENT")
		}
		return respond(func() { p.freeMemory.Reset(freeMemoryDelay) }, feeds...), nil
	}
	c, err := p.find(in.Session)
	if err != nil {
		return nil, err
	}
	var watchers []watcher
	if in.Tree {
		watchers = append(watchers, watchTree(c))
		feeds = append(feeds, checkFeed(func(ctx context.Context) error { return c.refreshBranches(ctx) }))
	}
	for _, agent := range in.Transcript {
		watchers = append(watchers, watchTranscript(c, agent))
	}
	return respond(c.release, append(feeds, feedOf(&c.log.changed, watchers...))...), nil
}

// feedOf returns a feed that calls the watchers at once, and again whenever changed fires, at most once in each watchInterval.
// It also calls them after each pollInterval, because other processes do not fire changed.
func feedOf(changed *signal, watchers ...watcher) feed {
	return func(ctx context.Context, out *stream) error {
		for {
			next := changed.wait()
			for _, w := range watchers {
				if err := w(out); err != nil {
					return err
				}
			}
			out.flush()
			if !sleep(ctx, watchInterval) || !awaitOrPoll(ctx, next) {
				return nil
			}
		}
	}
}

func watchOverview(p *pool) watcher {
	var (
		closed     sessionList // the sessions that are not open, as far as this watcher knows
		closedSeen int64       // how many items of p.closed that includes
		listed     time.Time   // when closed was last read from the disk
		sent       = make(map[string]any)
	)
	return func(out *stream) (err error) {
		open := p.openSessions() // first, so that a session that closes meanwhile is in at least one list
		p.mu.Lock()
		newlyClosed, _ := p.closed.after(closedSeen)
		closedSeen = p.closed.last
		p.mu.Unlock()
		if time.Since(listed) >= pollInterval {
			closed, err = p.savedSessions(overviewSessions)
			listed = time.Now()
		} else {
			closed = closed.with(newlyClosed, overviewSessions)
		}
		sendIfChanged := func(name string, value any) {
			if !reflect.DeepEqual(sent[name], value) {
				out.send(name, value)
				sent[name] = value
			}
		}
		sendIfChanged("approvals", approvalList{approvals(p.askingSessions())})
		agents := liveAgents(p.workingSessions(), "")
		shown := min(len(agents), overviewAgents)
		sendIfChanged("agents", agentList{agents[:shown], len(agents) - shown})
		sendIfChanged("sessions", closed.with(open, overviewSessions))
		return err
	}
}

func watchTree(c *conversation) watcher {
	var (
		seq            int64
		busy, external bool
		elsewhere      bool // another process was running the session
		spans, notices int  // how many have been sent
		revision       int
	)
	return func(out *stream) error {
		var change *TreeChange
		abandoned := elsewhere && !c.workspace.history.InUse(c.id) // a crash stores no event
		err := c.withView(func(v *sharedView) error {
			if v.State.Seq == seq && busy == (c.job.Load() != nil) && revision == v.revision && !abandoned {
				return nil
			}
			change = &TreeChange{
				Reset: seq == 0, Session: c.describeState(v.State), Usage: cadre.UsageOf(v.State),
				Spans: orEmpty(v.timeline.Changes[spans:]), Notices: orEmpty(v.notices[notices:]),
			}
			wasExternal := external
			if external = !change.Session.Busy && change.Session.Status.Live(); external || wasExternal || revision != v.revision {
				seq, revision = 0, v.revision // any agent may have changed
			}
			change.Agents = v.nodesSince(seq)
			seq, busy, spans, notices = v.State.Seq, change.Session.Busy, len(v.timeline.Changes), len(v.notices)
			return nil
		})
		if change == nil {
			return err
		}
		if external {
			markExternal(c, change)
		}
		elsewhere = external && change.Session.Status.Live()
		out.send("tree", change)
		return nil
	}
}

// markExternal corrects the tree of a session that is unfinished although this
// server runs no job in it. Either another process runs it, or its process has crashed.
func markExternal(c *conversation, change *TreeChange) {
	if result, err := c.result(); err == nil {
		change.Session.Status = result.Status
		change.Session = change.Session.withDisplay()
	}
	for i := range change.Agents {
		n := &change.Agents[i]
		if n.Status.Live() && change.Session.Status == cadre.Crashed {
			n.Display = view.Crashed.Display()
			n.Activity = n.Display.Label
		} else if n.Asking { // the question cannot be answered here
			n.Display = view.Status(n.Status).Display()
		}
		n.Asking = false
	}
}

func watchTranscript(c *conversation, agent string) watcher {
	var (
		seq  int64
		sent view.Draft
	)
	return func(out *stream) error {
		draft := c.log.draft(agent) // first, so that the reply is in the transcript by the time its draft is gone
		change := TranscriptChange{Agent: agent, Reset: seq == 0, TranscriptPage: TranscriptPage{Entries: []Entry{}}}
		err := c.withView(func(v *sharedView) error {
			defer func() { seq = v.State.Seq }()
			if v.State.Agent(agent) == nil && v.Transcript(agent) == nil { // the agent may start later
				return nil
			}
			t, err := c.transcript(agent)
			if err != nil {
				return err
			}
			limit := t.Len()
			if change.Reset {
				limit = initialEntries
			}
			if change.TranscriptPage = v.page(t, t.Len(), limit, seq); t.ReplySeq > draft.AfterSeq {
				draft = view.Draft{}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if change.Reset || len(change.Entries) > 0 {
			out.send("transcript", change)
		}
		if draft.ID != sent.ID {
			out.send("draft", DraftChange{agent, true, draft.Text, draft.Reasoning})
		} else if len(draft.Text)+len(draft.Reasoning) > len(sent.Text)+len(sent.Reasoning) {
			out.send("draft", DraftChange{agent, false, draft.Text[len(sent.Text):], draft.Reasoning[len(sent.Reasoning):]})
		}
		sent = draft
		return nil
	}
}
