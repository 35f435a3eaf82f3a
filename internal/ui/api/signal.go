package api

import (
	"context"
	"sync"
	"time"
)

// A signal wakes every goroutine that waits for it. The zero value is ready to use.
type signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// wait returns a channel that the next fire closes. Call it before reading the state that may change, or a change could be missed.
func (s *signal) wait() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// await waits for c, and returns false if ctx ends first.
func await[T any](ctx context.Context, c <-chan T) bool {
	select {
	case <-c:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// pollInterval is how often a stream looks for what other processes have stored.
const pollInterval = 2 * time.Second

// awaitOrPoll is like await, but waits no longer than pollInterval.
func awaitOrPoll(ctx context.Context, c <-chan struct{}) bool {
	wait, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()
	await(wait, c)
	return ctx.Err() == nil
}

// sleep waits for d, and returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool { return await(ctx, time.After(d)) }
