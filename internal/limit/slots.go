// Package limit decides when an agent may go on: slots for running agents,
// places at an endpoint, each agent's clock, and the ledger of tokens and
// dollars. Everything but a Clock is safe for concurrent use.
package limit

import (
	"container/list"
	"context"
	"sync"
)

// Slots admits a bounded number of holders, in the order that they joined.
type Slots struct {
	mu    sync.Mutex
	size  int
	held  int
	queue list.List // of *Ticket
}

// NewSlots returns size slots, all free.
func NewSlots(size int) *Slots { return &Slots{size: size} }

// A Ticket is a place in the queue, and then a slot.
type Ticket struct {
	slots    *Slots
	admitted chan struct{}
	queued   *list.Element
	holds    bool
}

// Join takes a place at the back of the queue, or if urgent at its front.
// The caller must Leave in the end.
func (s *Slots) Join(urgent bool) *Ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &Ticket{slots: s, admitted: make(chan struct{})}
	if urgent {
		t.queued = s.queue.PushFront(t)
	} else {
		t.queued = s.queue.PushBack(t)
	}
	s.admit()
	return t
}

// Wait returns once t holds a slot.
func (t *Ticket) Wait(ctx context.Context) error {
	select {
	case <-t.admitted:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Leave gives up the slot or the place in the queue. Leaving again, or with no
// ticket, does nothing.
func (t *Ticket) Leave() {
	if t == nil {
		return
	}
	s := t.slots
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue.Remove(t.queued)
	if t.holds {
		t.holds = false
		s.held--
		s.admit()
	}
}

// In reports whether t, which may be nil, is for s.
func (t *Ticket) In(s *Slots) bool { return t != nil && t.slots == s }

// Held returns how many slots are taken.
func (s *Slots) Held() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held
}

// resize takes no slot from a holder.
func (s *Slots) resize(size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size = size
	s.admit()
}

func (s *Slots) admit() {
	for s.held < s.size && s.queue.Len() > 0 {
		t := s.queue.Remove(s.queue.Front()).(*Ticket)
		t.holds = true
		s.held++
		close(t.admitted)
	}
}
