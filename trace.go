package cadre

import "github.com/cadre/cadre/event"

// publish takes events as they are stored. The tracer has them first, so that it waits for no front end.
func (s *Session) publish(events ...event.Event) {
	for _, e := range events {
		s.tracer.Apply(e)
	}
	s.feed.Put(events...)
}

// endTrace sends the last spans. Lost ones are worth a notice, and fail nothing.
func (s *Session) endTrace() {
	if s.tracer == nil {
		return
	}
	var last int64
	s.tree.View(func(state *event.State) { last = state.Seq })
	_ = s.journal.Sync(last) // Close reports a failed journal
	if err := s.tracer.Close(); err != nil {
		s.notice(err.Error())
	}
}
