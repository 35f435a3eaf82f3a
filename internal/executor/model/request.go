package model

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/loop"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/llm"
)

// A request is one request to one model, with its retries.
type request struct {
	*client
	req *loop.Request
	// startedCall is set once a call of the reply has started. The request cannot be repeated after that.
	startedCall bool
	// leftFlex is set once the request has given up on the flex tier.
	leftFlex bool
	// sent is when the latest attempt was sent, and begun is set once its reply has begun.
	sent  time.Time
	begun bool
	// releases has a function for each shared prefix that siblings are waiting for this request to cache.
	releases []func(cached bool)
}

func (r *request) send(ctx context.Context) (llm.Reply, error) {
	a := r.agent
	a.Slot.Pin()
	defer a.Slot.Unpin()
	for retries := 0; ; retries++ {
		reply, delay, err := r.attempt(ctx, retries)
		if (delay == 0 || retries >= r.kind.MaxRetries) && r.leaveFlex(err) {
			retries = -1 // The standard tier gets all the retries again.
			continue
		}
		if delay == 0 {
			return reply, err
		}
		a.Notice("%s: %v; trying again in %s", r.model.Name, err, delay.Round(100*time.Millisecond))
		a.Record(&event.DelayChanged{Delay: event.DelayRetry})
		select {
		case <-time.After(delay):
			a.Record(new(event.DelayChanged))
		case <-a.Context().Done():
			return reply, context.Cause(a.Context())
		}
	}
}

// attempt waits until the endpoint admits the request, and sends the request once. If the request
// should be sent again, attempt returns the delay before the retry. Time spent in queues and delays
// does not count against the agent's time limit.
func (r *request) attempt(ctx context.Context, retries int) (llm.Reply, time.Duration, error) {
	a := r.agent
	a.Slot.Clock.Stop()
	defer r.release(false)
	leave, err := r.queue()
	defer leave()
	if err != nil {
		return llm.Reply{}, 0, err
	}
	reply, err := r.stream(ctx)
	if err == nil {
		r.endpoint.Succeeded()
		if reply.Stop == llm.StopRefusal {
			return reply, 0, refusalError(reply)
		}
		return reply, 0, nil
	}
	delay, again := r.model.Backoff(err, retries, r.kind.MaxRetries)
	if !again || r.startedCall {
		return reply, 0, err
	}
	// A busy server that names no delay is not worth minutes of waiting while another model could answer.
	e, _ := errors.AsType[*llm.Error](err)
	if retries >= r.kind.MaxRetries && e.RetryAfter == 0 && r.hasFallback() {
		return reply, 0, err
	}
	// An error from the server affects all agents, whereas a broken stream affects only this request.
	if e.Status != 0 || models.IsBusy(err) {
		r.endpoint.Pause(delay, e.Fault == llm.RateLimited)
	}
	a.Slot.Clock.Stop()
	return reply, delay, err
}

// briefQueueing is how long a request can wait to be sent before the wait is worth two events.
const briefQueueing = 100 * time.Millisecond

// queue waits until the request may be sent. The caller must call leave, even after an error.
func (r *request) queue() (leave func(), err error) {
	a, recorded := r.agent, make(chan struct{})
	timer := time.AfterFunc(briefQueueing, func() {
		defer close(recorded)
		a.Supervisor().Emit(a.Name, &event.DelayChanged{Delay: event.DelayQueue})
	})
	r.hold()
	leave, err = r.endpoint.Enter(a.Context(), a.Parent == nil)
	if !timer.Stop() {
		<-recorded
		a.Record(new(event.DelayChanged))
	}
	return leave, err
}

// refusalError returns the error for a reply that ended as a refusal.
func refusalError(reply llm.Reply) error {
	err := &llm.Error{Fault: llm.Refused, Message: "the model refused to answer"}
	if reply.Refusal != "" {
		err.Message += " (" + reply.Refusal + ")"
	}
	return &llm.Partial{Err: err, Text: reply.Message.Text}
}

// stream reserves budget, waits for the journal, streams the reply and bills it.
func (r *request) stream(ctx context.Context) (reply llm.Reply, err error) {
	attempt, err := r.begin(r.req)
	if err != nil {
		return reply, err
	}
	attempt.CacheMiss = r.cache.miss
	defer func() { attempt.End(reply, replySize(reply.Message), err) }()
	if err := r.agent.Supervisor().Sync(); err != nil {
		return reply, err
	}
	req := r.req.Request
	req.MaxTokens, req.MaxPrice = cmp.Or(attempt.OutputCap(), req.MaxTokens), attempt.MaxPrice()
	req.Flex, req.OnBegin, r.sent, r.begun = r.flex(), r.onBegin, time.Now(), false
	if !req.Flex { // The wait for the flex tier is a queue, which does not count against the time limit.
		r.agent.Slot.Clock.Start()
	}
	reply, err = r.model.Stream(ctx, &req, r.receive)
	if reply.Message != nil && !r.begun {
		r.onBegin()
	}
	if err == nil && !r.req.Aside {
		r.measuredBy = r.model
	}
	return reply, err
}

// onBegin is called when the reply of an attempt has begun, which means that the provider has cached the prompt.
func (r *request) onBegin() {
	r.begun, r.cache.miss = true, ""
	r.release(true)
	r.agent.Slot.Clock.Start()
}

func (r *request) receive(d llm.Delta) {
	if !r.begun {
		r.onBegin()
	}
	switch {
	case r.req.Aside:
	case d.Call != nil:
		r.agent.Children.BeginReply()
		r.startedCall = r.req.OnCall(*d.Call) || r.startedCall
	default:
		r.agent.Stream(d.Text, d.Reasoning)
	}
}
