package api

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

const (
	// recentEvents is how many events stay in memory, so that a reader that keeps up does not need the journal.
	recentEvents = 512
	// eventPage is how many events are read from the journal at once.
	eventPage = 256
)

// A tail is the end of a list whose items are numbered from 1. It never modifies a slice that it has returned.
type tail[T any] struct {
	items []T
	last  int64 // the number of the last item
}

// add appends an item. The tail then has at least the last keep items, and at most twice as many.
func (t *tail[T]) add(item T, keep int) {
	if len(t.items) == 2*keep {
		t.items = slices.Clone(t.items[keep:])
	}
	t.items, t.last = append(t.items, item), t.last+1
}

// after returns the items that follow item n, and reports whether the tail still has all of them.
func (t *tail[T]) after(n int64) (items []T, complete bool) {
	have := int64(len(t.items))
	want := max(t.last-n, 0)
	return t.items[have-min(want, have):], have > 0 && want <= have
}

// A record is an event that is encoded as JSON only once, however many streams send it.
type record struct {
	event.Event
	once sync.Once
	data []byte
}

func (r *record) encoded() []byte {
	r.once.Do(func() { r.data, _ = json.Marshal(r.Event) }) // it cannot fail, because the journal has encoded the event
	return r.data
}

// An eventLog has the recent events of an open session, and the replies that are streaming.
type eventLog struct {
	stored  signal // fires for each stored event, and at the end of a job
	changed signal // fires at those times, and for each delta too

	mu      sync.Mutex
	records tail[*record]
	drafts  view.Drafts
}

func (l *eventLog) add(e event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.drafts.Apply(e); event.Is[*event.Delta](e) {
		l.changed.fire()
		return
	}
	l.records.last = e.Seq - 1 // a reopened session does not start at 1
	l.records.add(&record{Event: e}, recentEvents)
	l.wake()
}

func (l *eventLog) wake() {
	l.stored.fire()
	l.changed.fire()
}

func (l *eventLog) clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records.items = nil
}

func (l *eventLog) draft(agent string) view.Draft {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.drafts.Of(agent)
}

func (l *eventLog) after(seq int64) (records []*record, complete bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.records.after(seq)
}

// awaitEvent waits until the event seq has been added, or ctx ends.
func (l *eventLog) awaitEvent(ctx context.Context, seq int64) {
	for {
		next := l.stored.wait()
		l.mu.Lock()
		added := l.records.last >= seq
		l.mu.Unlock()
		if added || !await(ctx, next) {
			return
		}
	}
}

// put sets a key in a map, which it creates if necessary.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = make(map[K]V)
	}
	(*m)[key] = value
}
