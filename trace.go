package cadre

import (
	"time"

	"github.com/cadre/cadre/event"
)

// endTrace follows the last event. Lost spans are worth a notice, and fail nothing.
func (s *Session) endTrace() {
	if err := s.tracer.Close(); err != nil && s.opts.OnEvent != nil {
		s.opts.OnEvent(event.Event{Type: event.Noticed, Time: time.Now(), Text: err.Error()})
	}
}
