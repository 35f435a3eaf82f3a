package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"sync"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/cadre/cadre/llm"
)

const (
	callTimeout = 30 * time.Second
	firstPoll   = 50 * time.Millisecond
	lastPoll    = 2 * time.Second
	maxMisses   = 8 // how many consecutive failed polls make the task count as lost
)

// A task follows the remote agent's work on one message.
type task struct {
	agent   *a2aclient.Client
	silence time.Duration
	on      Callbacks

	thread
	status    a2a.TaskStatus
	answered  *a2a.TaskStatus // the question that the message answers, until the task's status changes
	artifacts artifacts
	cost      *float64 // the cost of the whole task, if the agent reports it
	sent      bool     // the remote agent may have received the message
	announced bool     // on.Started has been called
}

// rejoin continues the task that asked a question. It does nothing if the task has been canceled,
// or the server no longer knows it.
func (t *task) rejoin(ctx context.Context, last thread) error {
	found, err := t.get(ctx, last.Task)
	if errors.Is(err, a2a.ErrTaskNotFound) || err == nil && found.Status.State == a2a.TaskStateCanceled {
		return nil
	}
	if err != nil {
		return fmt.Errorf("the task %s cannot be read: %w", last.Task, err)
	}
	t.thread, t.status, t.answered = last, found.Status, &found.Status
	t.artifacts.replace(found.Artifacts)
	return nil
}

func (t *task) get(ctx context.Context, id a2a.TaskID) (*a2a.Task, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return t.agent.GetTask(ctx, &a2a.GetTaskRequest{ID: id, HistoryLength: new(1)})
}

// run sends m once, and returns when the task has ended or asks a question.
func (t *task) run(ctx context.Context, m *a2a.Message) error {
	if t.answered != nil && t.status.State != a2a.TaskStateInputRequired {
		t.sent = true // An earlier process sent the answer and then died.
		return t.poll(ctx)
	}
	gotEvent, err := t.listen(ctx, m)
	if refusal, ok := errors.AsType[*llm.Error](err); ok && !gotEvent {
		return refusal
	}
	switch t.sent = true; {
	case t.settled():
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case isLarge(err) && !gotEvent:
		return errLarge
	case !gotEvent || t.Task == "":
		return fmt.Errorf("no task came of the message (%s). The agent may have got it, so it is not sent again", cmp.Or(err, errors.New("the stream ended")).Error())
	}
	return t.poll(ctx)
}

// listen sends m, and applies the events of the response until the task is settled or the stream
// ends. It reports whether any event arrived.
func (t *task) listen(ctx context.Context, m *a2a.Message) (gotEvent bool, err error) {
	// Canceling a task needs its id, which arrives with the first event. So when ctx ends, the
	// stream stays open until that event arrives, for at most the grace period.
	stream, end := context.WithCancelCause(context.WithoutCancel(ctx))
	named := make(chan struct{})
	name := sync.OnceFunc(func() { close(named) })
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer end(nil)
	defer name()
	watcher.Go(func() {
		select {
		case <-stream.Done():
		case <-ctx.Done():
			select {
			case <-named:
			case <-time.After(grace):
			}
			end(context.Cause(ctx))
		}
	})
	silence := cmp.Or(t.silence, math.MaxInt64)
	quiet := time.AfterFunc(silence, func() { end(fmt.Errorf("it sent nothing for %s", silence)) })
	defer quiet.Stop()

	for e, err := range t.send(stream, m) {
		if err != nil {
			return gotEvent, cmp.Or(context.Cause(stream), err)
		}
		gotEvent = true
		quiet.Reset(silence)
		name()
		if t.apply(e); t.settled() {
			break
		}
	}
	return gotEvent, nil
}

func (t *task) send(ctx context.Context, m *a2a.Message) iter.Seq2[a2a.Event, error] {
	streams := t.agent.Card().Capabilities.Streaming // Without streaming, the SDK makes a plain call.
	return t.agent.SendStreamingMessage(ctx, &a2a.SendMessageRequest{Message: m, Config: &a2a.SendMessageConfig{ReturnImmediately: !streams}})
}

// poll follows a task whose agent does not stream, or whose stream broke.
func (t *task) poll(ctx context.Context) error {
	for delay, misses := firstPoll, 0; !t.settled(); delay = min(2*delay, lastPoll) {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		found, err := t.get(ctx, t.Task)
		if err == nil {
			misses = 0
			t.apply(found)
		} else if isLarge(err) {
			return errLarge
		} else if misses++; misses == maxMisses || errors.Is(err, a2a.ErrTaskNotFound) {
			return fmt.Errorf("the task %s was lost (%s), and is not started again", t.Task, err.Error())
		}
	}
	return nil
}

// cancel asks the remote agent to cancel the task, unless the task has ended.
func (t *task) cancel(ctx context.Context) {
	if t.Task == "" || t.status.State.Terminal() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	_, _ = t.agent.CancelTask(ctx, &a2a.CancelTaskRequest{ID: t.Task}) // The local agent stops even if the remote agent refuses.
}
