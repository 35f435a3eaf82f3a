package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cadre/cadre/event"
	client "github.com/cadre/cadre/internal/extern/a2a"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/llm"
)

// send sends the remote agent what is new in the transcript, and records the reply.
func (r *run) send(ctx context.Context) error {
	a := r.agent
	if err := cmp.Or(a.CheckTurns(), context.Cause(ctx)); err != nil {
		return err
	}
	if err := a.WaitAccepted(ctx); err != nil { // What a remote agent does passes no gate, and cannot be taken back.
		return err
	}
	if err := a.Slot.Acquire(); err != nil {
		return err
	}
	for retries := 0; ; retries++ {
		reply, err := r.attempt(ctx)
		switch {
		case err == nil:
			r.reached = true
			a.Record(&event.ModelReplied{Message: reply.Message, Stop: reply.Stop})
			return nil
		case errors.Is(err, errTimeUp):
			if reply.Message != nil && len(reply.Message.Calls) == 0 { // The reply has the context that a follow-up continues in.
				a.Record(&event.ModelReplied{Message: reply.Message, Stop: llm.StopMaxTokens})
			}
			return errTimeUp
		}
		// The client returns an error that can be retried only if the message cannot have arrived.
		delay, again := models.Backoff(err, retries, r.kind.MaxRetries, r.reached)
		if !again {
			return fmt.Errorf("%s: %w", a.Spawn.Model, server(a.Spawn).Explain(err))
		}
		a.Slot.Clock.Stop()
		a.Notice("%s: %v; trying again in %s", a.Spawn.Model, err, delay.Round(100*time.Millisecond))
		select {
		case <-time.After(delay):
		case <-a.Context().Done():
			return context.Cause(a.Context())
		}
	}
}

// attempt sends the message once, and records what that cost.
func (r *run) attempt(ctx context.Context) (llm.Reply, error) {
	a, began := r.agent, time.Now()
	if err := a.Supervisor().Sync(); err != nil {
		return llm.Reply{}, err
	}
	a.Slot.Clock.Start()
	reply, err := r.sendOrFollow(ctx)
	billed := new(event.Billed)
	if reply.Message != nil {
		billed.Bill = &event.Bill{Model: a.Spawn.Model, Cost: reply.Cost, Took: time.Since(began)}
	}
	if err != nil {
		billed.Error, billed.Took = a.Runtime.Sites.Redact(err.Error()), time.Since(began)
	}
	a.Record(billed)
	return reply, err
}

func (r *run) sendOrFollow(ctx context.Context) (llm.Reply, error) {
	a := r.agent
	on := client.Callbacks{
		Started: func(task string, billedUSD float64) {
			a.Record(&event.RemoteTaskStarted{Task: task, BilledUSD: billedUSD})
		},
		Delta: func(d llm.Delta) { a.Stream(d.Text, d.Reasoning) },
		Save:  a.SaveOutput,
	}
	if open := r.openTask(); open != nil {
		return r.remote.Follow(ctx, a.Transcript.Messages, open.Task, open.BilledUSD, on)
	}
	return r.remote.Send(ctx, a.Transcript.Messages, on)
}

// openTask returns the task that the remote agent was working on when cadre crashed, or nil.
func (r *run) openTask() (open *event.RemoteTaskStarted) {
	r.agent.View(func(state *event.Agent) { open = state.RemoteTask })
	return open
}
