package supervisor

import (
	"cmp"
	"context"
	"errors"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/limit"
	"github.com/cadre/cadre/llm"
)

// A stopError is the reason why an agent was stopped while the session continued.
type stopError struct{ reason string }

func (e *stopError) Error() string { return e.reason }

// Is lets an executor tell a stop from an interruption of the whole session.
func (*stopError) Is(target error) bool { return target == llm.ErrStopped }

var (
	errParentEnded = &stopError{"its caller ended first"}
	errScriptGone  = &stopError{"the script that started it has gone"}
)

// A StatusError ends an agent with a particular status. Any other error from
// [Job.Run] ends it as failed, or as at its limit if the error is a [*limit.Exceeded].
type StatusError struct {
	Status event.Status
	Reason string
}

func (e *StatusError) Error() string { return e.Reason }

// A failure is a cause of cancellation that ends agents as failed, and not as interrupted.
type failure struct{ error }

func (f *failure) Unwrap() error { return f.error }

// Fail stops the agent and its descendants, which then end as failed with err.
func (a *Agent) Fail(err error) { a.cancel(&failure{err}) }

// stop records why the agent must end, and cancels it. The supervisor must be locked.
func (a *Agent) stop(reason string, byUser bool) {
	a.emit(&event.StopRequested{Reason: reason, ByUser: byUser})
	a.cancel(&stopError{reason})
}

// ending returns the event that ends an agent whose work had this result.
func (a *Agent) ending(outcome Outcome, err error) *event.AgentEnded {
	end := &event.AgentEnded{Status: event.Completed, Response: outcome.Text, Plan: outcome.Plan, Choice: outcome.Choice}
	if note := a.traits.Note; note != "" {
		end.Notes = []string{note}
	}
	if err == nil {
		end.Data = outcome.Data
	} else {
		a.setError(end, err)
	}
	return end
}

// MarkStopped changes a successful ending into the ending that the agent would
// have had if it had been stopped earlier. The agent's context must have ended.
func (a *Agent) MarkStopped(end *event.AgentEnded) {
	a.setError(end, a.ctx.Err())
	end.Data, end.Choice = nil, nil
}

// setError sets the status and error of end. If the agent has been stopped, the cause takes the place of err.
func (a *Agent) setError(end *event.AgentEnded, err error) {
	cause := context.Cause(a.ctx)
	err = cmp.Or(cause, err)
	end.Error = err.Error()
	exceeded, _ := errors.AsType[*limit.Exceeded](err)
	switch withStatus, _ := errors.AsType[*StatusError](err); {
	case withStatus != nil:
		end.Status = withStatus.Status
	case is[*stopError](err):
		end.Status = event.Canceled
	case exceeded != nil:
		end.Status, end.Limit = event.Limit, exceeded.Limit
	case cause != nil && !is[*failure](err):
		end.Status, end.Error, end.Interrupted = event.Canceled, "interrupted", true
	default:
		end.Status, end.Interrupted = event.Failed, is[storageError](err) // A resume continues once the disk has room.
	}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
