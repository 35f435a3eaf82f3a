package limit

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"
)

// An Endpoint paces one session's requests to one server.
type Endpoint struct {
	// Each has a slot for each request that may be in flight. All the sessions
	// of the process take turns at shared, which may be nil.
	requests, shared *Slots

	// Turn, at a server that takes one request at a time, is held by a child from
	// one request to the next, so that the server's cache stays warm. Else it is nil.
	Turn *Slots

	mu      sync.Mutex
	most    int
	allowed int
	until   time.Time // of the pause; zero if there is none
	timer   *time.Timer
}

type server struct {
	address string
	most    int
}

var servers sync.Map // from a server to its shared slots

// NewEndpoint allows most requests at once; 0 is any number. Those of all
// endpoints with the same address and limit count together, unless that is "".
func NewEndpoint(address string, most int) *Endpoint {
	e := &Endpoint{most: cmp.Or(most, math.MaxInt)}
	e.requests, e.allowed = NewSlots(e.most), e.most
	if address != "" && most > 0 {
		shared, _ := servers.LoadOrStore(server{address, most}, NewSlots(most))
		e.shared = shared.(*Slots)
	}
	if most == 1 {
		e.Turn = NewSlots(1)
	}
	return e
}

// Enter waits until a request may be sent. An urgent one goes before the others
// of its session only, so that no session starves. The caller must leave, even after an error.
func (e *Endpoint) Enter(ctx context.Context, urgent bool) (leave func(), err error) {
	own := e.requests.Join(urgent)
	if err := own.Wait(ctx); err != nil || e.shared == nil {
		return own.Leave, err
	}
	shared := e.shared.Join(false)
	return func() { shared.Leave(); own.Leave() }, shared.Wait(ctx)
}

// Pause holds back every new request for at least d. If the server said that
// there were too many, half as many follow. Call it before leaving.
func (e *Endpoint) Pause(d time.Duration, tooMany bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	// The refusals of one burst count once.
	if tooMany && e.until.IsZero() {
		e.allowed = max(min(e.allowed, e.requests.Held())/2, 1)
	}
	if until := time.Now().Add(d); until.After(e.until) {
		e.until = until
		e.requests.resize(0)
		if e.timer != nil {
			e.timer.Stop()
		}
		e.timer = time.AfterFunc(d, e.reopen)
	}
}

func (e *Endpoint) reopen() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !time.Now().Before(e.until) {
		e.until = time.Time{}
		e.requests.resize(e.allowed)
	}
}

// Succeeded lets one more request be in flight, up to the most allowed.
func (e *Endpoint) Succeeded() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.allowed < e.most && e.until.IsZero() {
		e.allowed++
		e.requests.resize(e.allowed)
	}
}
