package tui

import (
	"context"
	"errors"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
)

// A setting is what the next job will run with.
type setting struct {
	cadre.Setup
	problem error // why there is no model
	banner  string
	lookUps int

	model, mode string // as the person has chosen them here
}

// refresh looks the setup up again. Look-ups may end in any order, so only the latest counts.
func (a *app) refresh() {
	a.setting.lookUps++
	s, mine := a.session, a.setting.lookUps
	a.work(func() update {
		setup, err := s.Setup(a.ctx)
		return func() {
			if mine == a.setting.lookUps {
				a.setting.Setup, a.setting.problem = setup, err
			}
		}
	})
}

// begin shows the first session, and sets it to work if it has any.
func (a *app) begin(s *session) {
	a.adopt(s)
	if a.Job.Prompt != "" {
		a.prompt(a.Job.Prompt, a.Job.Prompt)
	} else if s.crashed() {
		a.goOn()
	}
}

func (a *app) adopt(s *session) {
	a.session = s
	a.pages = []page{a.conversationOf(event.Lead)}
	a.turned()
	a.refresh()
}

// switchTo closes the session once a saved one is open, or with no id a new one.
func (a *app) switchTo(l line, id *string) error {
	var next *session
	set := &a.setting // its model and mode change only between orders
	open := func(context.Context, *cadre.Session) (err error) {
		if next, err = a.open(id); err != nil || id != nil {
			return err
		}
		if set.model != "" {
			err = next.SetModel(set.model)
		}
		if set.mode != "" {
			err = errors.Join(err, next.SetMode(set.mode))
		}
		return err
	}
	return a.adjust(l, "Opening", open, func() {
		old := a.session
		a.adopt(next)
		if err := old.close(); err != nil {
			next.chat.add(failure(err.Error()))
		}
		if next.crashed() {
			next.chat.add(note("This session's process ended in the middle of a job; /continue goes on with it."))
		}
	})
}
