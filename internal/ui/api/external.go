package api

import (
	"cmp"
	"sync"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
)

// externalSessions follows the sessions of a workspace that other processes have open, since a journal gets
// its summary only when it is closed. It keeps their states, so that each listing reads only the new events.
type externalSessions struct {
	history *cadre.History

	mu     sync.Mutex
	states map[string]*event.State // by session
}

// summarize fills in the summaries of the sessions among infos that another process has open.
// It forgets all other sessions.
func (x *externalSessions) summarize(infos []cadre.SessionInfo, isOwn func(id string) bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	earlier := x.states
	x.states = make(map[string]*event.State)
	for i, info := range infos {
		if info.Status != event.Running || isOwn(info.ID) {
			continue
		}
		state := cmp.Or(earlier[info.ID], new(event.State))
		if !x.catchUp(info.ID, state) {
			continue // the cost stays unknown, and opening the session reports any error
		}
		x.states[info.ID] = state
		if infos[i].Summary = *state.Summary(); infos[i].Status.Live() {
			infos[i].Status = event.Running
		}
	}
}

// catchUp applies a session's new events to state, and reports whether state is up to date and has a job.
func (x *externalSessions) catchUp(id string, state *event.State) bool {
	for {
		events, err := x.history.Events(id, state.Seq, eventPage)
		if err != nil {
			return false
		}
		for _, e := range events {
			if !state.Accepts(e) {
				return false
			}
			state.Apply(e)
		}
		if len(events) < eventPage {
			return state.Root != nil
		}
	}
}
