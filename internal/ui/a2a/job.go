package a2a

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
)

// patience is how long a question keeps its session open. A later answer resumes it.
const patience = time.Hour

// A job is a task's run in its session. It outlives a request when it asks a question.
type job struct {
	task      a2a.TaskID
	session   *cadre.Session
	before    float64 // dollars, of the session's earlier jobs
	interrupt context.CancelFunc
	canceled  atomic.Bool // by the client
	progress  chan string
	questions chan event.Event

	done   chan struct{} // closed once the session is
	result *cadre.Result

	// Guarded by the executor's lock.
	asked  *event.Event
	expiry *time.Timer
}

// open gives j a new session, or the one with that id.
func (j *job) open(opts cadre.Options, id string) (err error) {
	opts.Attended, opts.Deltas, opts.OnEvent = true, false, j.observe
	if id == "" {
		j.session, err = cadre.Open(opts)
	} else {
		j.session, err = cadre.Resume(id, opts)
	}
	if err == nil {
		j.session.View(func(s *event.State) { j.before = s.Spend.USD })
	}
	return err
}

// run does the job, and closes the session.
func (j *job) run(ctx context.Context, agent, text string, resumed bool) {
	var err error
	if resumed {
		j.result, err = j.session.Continue(ctx, text)
	} else {
		j.result, err = j.session.Run(ctx, cadre.Job{Agent: agent, Prompt: text})
	}
	if err = errors.Join(err, j.session.Close()); err != nil {
		j.result = cadre.Failure(err)
	}
}

// observe never blocks, since no request may be listening.
func (j *job) observe(e event.Event) {
	switch {
	case e.Type == event.Called:
		offer(j.progress, fmt.Sprintf("%s: %s %.200s", e.Agent, e.Tool, e.Text))
	case !e.AsksPerson():
	case e.Question.Kind == event.ForPerson:
		offer(j.questions, e)
	default: // the other side is an agent, whose yes is not a person's
		_ = j.answer(e, "nobody can give approvals over A2A") // it may have been stopped since
	}
}

func offer[T any](c chan<- T, value T) {
	select {
	case c <- value:
	default:
	}
}

func (j *job) answer(asked event.Event, text string) error {
	return j.session.Send(event.Command{Action: event.Reply, Agent: asked.Agent, Answer: event.Answer{Question: asked.Seq, Text: text}})
}

// cost returns the job's dollars so far, or nil if they are unknown.
func (j *job) cost() (usd any) {
	j.session.View(func(s *event.State) {
		if !s.Spend.Unpriced {
			usd = s.Spend.USD - j.before
		}
	})
	return usd
}

func questionText(q *event.Question) string {
	if len(q.Options) == 0 {
		return q.Text
	}
	return q.Text + "\n- " + strings.Join(q.Options, "\n- ")
}
