// Package queue hands items from many writers to one reader, in order and in
// groups. Writers never wait, and nothing is dropped.
package queue

import (
	"runtime"
	"sync"
	"time"
)

// burst is the most items that a queue keeps room for once its groups have become small.
const burst = 1024

// A Queue feeds a goroutine of its own, which Close waits for.
type Queue[T any] struct {
	mu      sync.Mutex
	pending []T
	closed  bool
	wake    chan struct{}
	hurry   chan struct{}
	done    chan struct{}
}

// Start returns a queue that passes take all that has been put since its last call. It lets
// items gather for up to linger, unless it is hurried. take must not keep the slice.
func Start[T any](linger time.Duration, take func([]T)) *Queue[T] {
	q := &Queue[T]{wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1), done: make(chan struct{})}
	go q.drain(linger, take)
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
	signal(q.wake)
}

// Hurry has what has been put so far taken without delay.
func (q *Queue[T]) Hurry() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.pending) > 0 {
		signal(q.hurry)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func forget(c chan struct{}) {
	select {
	case <-c:
	default:
	}
}

// Close returns once all that was put has been taken.
func (q *Queue[T]) Close() {
	q.mu.Lock()
	if !q.closed {
		q.closed = true
		close(q.wake)
		signal(q.hurry)
	}
	q.mu.Unlock()
	<-q.done
}

func (q *Queue[T]) drain(linger time.Duration, take func([]T)) {
	defer close(q.done)
	var group []T
	timer := time.NewTimer(linger)
	for range q.wake {
		if linger > 0 {
			timer.Reset(linger)
			select {
			case <-timer.C:
			case <-q.hurry:
				timer.Stop()
				runtime.Gosched() // writers that are ready to run get into this group too
			}
		}
		q.mu.Lock()
		group, q.pending = q.pending, group[:0]
		forget(q.wake) // both were meant for this group
		forget(q.hurry)
		q.mu.Unlock()
		if len(group) > 0 {
			take(group)
			clear(group)
		}
		if cap(group) > max(burst, 8*len(group)) {
			group = nil
		}
	}
}
