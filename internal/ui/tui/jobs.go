package tui

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/tool"
)

// A job is something that needs the session to itself: work for agents, or a command such as /undo.
type job struct {
	// typed is the user's text, which goes back into the input box if the job is withdrawn or fails.
	typed string
	// progress is shown while the job runs.
	progress string
	run      func(context.Context, *cadre.Session) error
	// done, if set, is called on the UI's goroutine with the result of run.
	done func(error)
	// internal is set for a job that the user did not ask for. It is not shown, and is never withdrawn.
	internal bool
	// mode is set if the mode key has queued the job, and is the mode that it switches to.
	mode tool.Mode

	// message is set if the job is a message for the lead. A running lead gets it at once, in place of a new job.
	message  string
	includes []event.Include // go with the message
	sending  bool            // the message is on its way to the running lead
	refused  bool            // the running lead did not take the message, so it waits for its turn
	revoked  bool            // the user stopped the running job while the message was on its way

	began    time.Time
	cancel   context.CancelFunc
	stopping bool
}

// A jobQueue runs jobs sequentially in the current session.
type jobQueue struct {
	loop     *loop
	sessions *sessions
	composer *composer

	running *job // nil while the session is idle
	queued  []*job
	// ringWhenIdle is set while the terminal does not have the focus.
	ringWhenIdle bool
}

func (q *jobQueue) add(j *job) { q.queued = append(q.queued, j) }

// advance starts the next job if the session is idle, or sends it to the running lead if it is a message.
func (q *jobQueue) advance() {
	if len(q.queued) == 0 || q.queued[0].sending {
		return
	}
	next, lead := q.queued[0], q.sessions.current.State.Agent(event.Lead)
	switch {
	case q.running == nil:
		q.queued = q.queued[1:]
		q.start(next)
	case next.message != "" && !next.refused && !q.running.stopping && lead != nil && lead.Status.Live():
		q.sendToLead(next)
	}
}

func (q *jobQueue) sendToLead(j *job) {
	s := q.sessions.current
	j.sending = true
	q.loop.background(func() update {
		err := s.core.Send(event.Command{Action: event.Message, Agent: event.Lead, Text: j.message, Includes: j.includes, InboxOnly: true})
		return func() {
			if j.sending, j.refused = false, err != nil; err == nil || j.revoked {
				q.queued = slices.DeleteFunc(q.queued, func(other *job) bool { return other == j })
			}
			if err != nil && j.revoked {
				q.composer.restore(event.Lead, j.typed)
			}
		}
	})
}

func (q *jobQueue) start(j *job) {
	s := q.sessions.current
	ctx, cancel := context.WithCancel(q.loop.ctx)
	q.running, j.began, j.cancel = j, time.Now(), cancel
	q.loop.background(func() update {
		defer cancel()
		err := j.run(ctx, s.core)
		return func() { q.finish(j, err) }
	})
}

func (q *jobQueue) finish(j *job, err error) {
	q.running = nil
	if j.done != nil {
		j.done(err)
	}
	if err != nil {
		if !j.stopping {
			q.sessions.current.chat.add(errorBlock(err))
		}
		q.withdraw(j)
	}
	if q.ringWhenIdle && len(q.queued) == 0 {
		q.loop.ringBell()
	}
	q.sessions.refreshSetup()
}

// withdraw empties the queue into the input box, after the text of any failed jobs.
func (q *jobQueue) withdraw(failed ...*job) {
	var typed []string
	for _, j := range append(failed, q.queued...) {
		if j.revoked = j.sending; !j.sending && j.typed != "" {
			typed = append(typed, j.typed)
		}
	}
	q.queued = slices.DeleteFunc(q.queued, func(j *job) bool { return !j.sending && !j.internal })
	if typed != nil {
		q.composer.restore(event.Lead, strings.Join(typed, "\n"))
	}
}

// stop interrupts the running job, and returns all queued and unread text to the input box.
func (q *jobQueue) stop() {
	q.running.stopping, q.running.progress = true, "Stopping"
	q.running.cancel()
	q.withdraw()
	q.withdrawUnread()
}

// withdrawUnread returns the messages that the lead has not read to the input box, as soon as the session is idle.
func (q *jobQueue) withdrawUnread() {
	var texts []string
	run := func(_ context.Context, s *cadre.Session) (err error) {
		texts, err = s.Withdraw(event.Lead)
		return err
	}
	q.add(&job{progress: "Stopping", internal: true, run: run, done: func(error) {
		for _, text := range slices.Backward(texts) {
			q.composer.restore(event.Lead, q.composer.label(text))
		}
	}})
}

// queuedTexts returns what the user typed for each job that waits in the queue.
func (q *jobQueue) queuedTexts() (texts []string) {
	for _, j := range q.queued {
		if !j.sending && !j.internal {
			texts = append(texts, j.typed)
		}
	}
	return texts
}
