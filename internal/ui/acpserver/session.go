package acpserver

import (
	"context"
	"errors"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
	"github.com/cadre/cadre/internal/view/command"
)

// A session connects one cadre session to the client.
type session struct {
	id        acp.SessionId
	server    *server
	opts      cadre.Options
	cadre     *cadre.Session
	feed      *feed
	questions questions

	// ctx is canceled by close, which stops a running job.
	ctx   context.Context
	close func() error
	// turn is held during a prompt. A new prompt cancels the one before, and waits for it to end.
	turn sync.Mutex
}

func openSession(server *server, opts cadre.Options, id *string) (*session, error) {
	ctx, cancel := context.WithCancel(context.Background())
	s := &session{server: server, ctx: ctx, questions: questions{}}
	s.feed = newFeed(s.send, s.updateQuestions)
	opts.Attended, opts.Deltas, opts.OnEvent = true, true, s.feed.apply
	opened, closeSession, err := server.Open(opts, id)
	if err != nil {
		cancel()
		return nil, err
	}
	s.id, s.opts, s.cadre = acp.SessionId(opened.ID()), opts, opened
	s.close = func() error {
		cancel()
		return closeSession()
	}
	return s, nil
}

// send ignores errors, because they mean that the client has gone, and Serve then ends.
func (s *session) send(update acp.SessionUpdate) {
	_ = s.server.conn.SessionUpdate(s.ctx, acp.SessionNotification{SessionId: s.id, Update: update})
}

func (s *session) modes(ctx context.Context) *acp.SessionModeState {
	setup, _ := s.cadre.Setup(ctx) // the first prompt reports a missing model
	state := &acp.SessionModeState{CurrentModeId: acp.SessionModeId(setup.Mode)}
	for _, mode := range command.Modes() {
		state.AvailableModes = append(state.AvailableModes, acp.SessionMode{Id: acp.SessionModeId(mode.Value), Name: mode.Value, Description: &mode.About})
	}
	return state
}

// prompt runs a slash command or a job for the lead, and returns when it has ended.
func (s *session) prompt(ctx context.Context, text string) (acp.PromptResponse, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()

	s.feed.beginTurn()
	job, err := s.runCommand(ctx, text)
	if job == nil || err != nil {
		return acp.PromptResponse{StopReason: acp.StopReasonEndTurn}, err
	}
	before := s.spend()
	result, err := job.Run(ctx, s.cadre, s.server.Lead)
	err = errors.Join(err, s.feed.catchUp(s.cadre))
	response := acp.PromptResponse{StopReason: acp.StopReasonCancelled, Usage: usageBetween(before, s.spend())}
	if ctx.Err() != nil { // the protocol wants no error after a cancel
		return response, nil
	} else if err != nil {
		return response, err
	}
	s.reportContext(ctx)
	response.StopReason, err = s.conclude(result)
	return response, err
}

// conclude tells the user what the lead's answer may leave out, and returns the reason why the job stopped.
func (s *session) conclude(result *cadre.Result) (acp.StopReason, error) {
	if result.Status == event.Failed {
		return "", errors.New(*result.Error)
	}
	if result.Error != nil {
		s.feed.say(*result.Error)
	}
	var unmerged string
	s.cadre.View(func(state *event.State) { unmerged = view.Unmerged(state) })
	if unmerged != "" {
		s.feed.say(unmerged)
	}
	switch result.Status {
	case event.Limit, event.Checkpoint:
		return acp.StopReasonMaxTurnRequests, nil
	case event.Canceled:
		return acp.StopReasonCancelled, nil
	}
	return acp.StopReasonEndTurn, nil
}

func (s *session) spend() (spend event.Spend) {
	s.cadre.View(func(state *event.State) { spend = state.Spend })
	return spend
}

// usageBetween returns the tokens that all agents have used between two readings of a session's spend.
// It returns nil if no request in between has reported its usage.
func usageBetween(before, after event.Spend) *acp.Usage {
	if after.Total() == before.Total() && after.NoUsage > before.NoUsage {
		return nil
	}
	return &acp.Usage{
		InputTokens:       int64(after.Input - before.Input),
		OutputTokens:      int64(after.Output - before.Output),
		CachedReadTokens:  new(int64(after.CacheRead - before.CacheRead)),
		CachedWriteTokens: new(int64(after.CacheWrite - before.CacheWrite)),
		TotalTokens:       int64(after.Total() - before.Total()),
	}
}

// reportContext sends the size of the lead's context, and the session's cost if that is known.
func (s *session) reportContext(ctx context.Context) {
	setup, err := s.cadre.Setup(ctx)
	if err != nil {
		return
	}
	usage := &acp.SessionUsageUpdate{Size: int64(setup.Window)}
	s.cadre.View(func(state *event.State) {
		if lead := state.Agent(event.Lead); lead != nil {
			usage.Used = int64(lead.ContextTokens)
		}
		if cost := state.Spend.Cost(); cost != nil {
			usage.Cost = &acp.Cost{Amount: *cost, Currency: "USD"}
		}
	})
	s.send(acp.SessionUpdate{UsageUpdate: usage})
}
