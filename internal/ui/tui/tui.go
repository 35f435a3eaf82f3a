// Package tui is the terminal UI: a chat with the lead, and the tree under it.
// It draws from events, and acts only by calling a [cadre.Session].
//
// All its state belongs to Bubble Tea's one goroutine. Events and the outcomes of
// slow calls reach that as functions, through an inbox that is emptied once a frame.
package tui

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
)

// Config says what the UI shows, and how it opens sessions.
type Config struct {
	Options cadre.Options
	Job     cadre.Job // makes each session's lead; its Prompt, if any, is sent at once
	Resume  *string   // the id of a session to continue; "" is the latest
	Banner  string    // shown under the greeting

	// Open opens a new session or, given an id, a saved one. It also returns what closes it.
	Open func(opts cadre.Options, id *string) (*cadre.Session, func() error, error)
}

// Run shows the UI until the person quits or ctx ends. It stops what is still
// at work, and returns how the latest session stands once it is closed.
func Run(ctx context.Context, c Config) (*event.State, error) {
	a := newApp(ctx, c)
	s, err := a.open(c.Resume)
	if err != nil {
		return nil, err
	}
	a.begin(s)

	program := tea.NewProgram(a, tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithFPS(120))
	a.workers.Go(func() { a.inbox.pump(a.ctx, program.Send) })
	if _, err = program.Run(); ctx.Err() != nil {
		err = nil
	}
	return a.end(err)
}

// end returns once all work has stopped and the session is closed.
func (a *app) end(err error) (*event.State, error) {
	a.cancel()
	a.workers.Wait()
	for s := range a.opened.Range {
		err = errors.Join(err, s.(*session).close())
	}
	return a.session.State(), err
}

// An update changes the UI's state, on the UI's goroutine.
type update func()

// work runs slow in the background, and then the update that it returns.
func (a *app) work(slow func() update) {
	a.workers.Go(func() {
		defer func() {
			if p := recover(); p != nil { // only the UI's goroutine can restore the terminal
				report := fmt.Sprintf("%v\n%s", p, debug.Stack())
				a.inbox.put(func() { panic(report) })
			}
		}()
		a.inbox.put(slow())
	})
}

const (
	frameTime = 25 * time.Millisecond
	maxBatch  = 4000 // updates, so that a key never waits long behind them
)

// An inbox holds updates until the UI is ready for them. It never blocks a sender.
type inbox struct {
	mu      sync.Mutex
	updates []update
	filled  chan struct{}
}

func (b *inbox) put(u update) {
	b.mu.Lock()
	b.updates = append(b.updates, u)
	b.mu.Unlock()
	select {
	case b.filled <- struct{}{}:
	default:
	}
}

func (b *inbox) take() (updates []update) {
	b.mu.Lock()
	defer b.mu.Unlock()
	updates, b.updates = b.updates, nil
	return updates
}

// pump sends what has gathered at most once a frame, and sleeps while nothing does.
func (b *inbox) pump(ctx context.Context, send func(tea.Msg)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-b.filled:
		}
		for batch := range slices.Chunk(b.take(), maxBatch) {
			send(batch)
		}
		time.Sleep(frameTime)
	}
}
