// Package queue hands items from many writers to one reader, in order and in
// groups. Writers never wait, and nothing is dropped.
package queue

import "sync"

// burst is the most items that a queue keeps room for once they have been taken.
const burst = 1024

// A Queue feeds a goroutine of its own, which Close waits for.
type Queue[T any] struct {
	mu      sync.Mutex
	pending []T
	closed  bool
	wake    chan struct{}
	done    chan struct{}
}

// Start returns a queue that passes take all that has been put since its last
// call. take must not keep the slice.
func Start[T any](take func([]T)) *Queue[T] {
	q := &Queue[T]{wake: make(chan struct{}, 1), done: make(chan struct{})}
	go q.drain(take)
	return q
}

// Put adds items, which will be taken in one group. After Close it does nothing.
func (q *Queue[T]) Put(items ...T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	q.pending = append(q.pending, items...)
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Close returns once all that was put has been taken.
func (q *Queue[T]) Close() {
	q.mu.Lock()
	if !q.closed {
		q.closed = true
		close(q.wake)
	}
	q.mu.Unlock()
	<-q.done
}

func (q *Queue[T]) drain(take func([]T)) {
	defer close(q.done)
	var group []T
	for range q.wake {
		q.mu.Lock()
		group, q.pending = q.pending, group[:0]
		q.mu.Unlock()
		if len(group) > 0 {
			take(group)
			clear(group)
		}
		if cap(group) > burst {
			group = nil
		}
	}
}
