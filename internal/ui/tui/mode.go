package tui

import (
	"cmp"

	"github.com/cadre/cadre/internal/view/command"
	"github.com/cadre/cadre/tool"
)

func (ss *sessions) modeCycle() []tool.Mode {
	return command.ModeCycle(ss.current.core.Project().Settings().Mode)
}

// cycleMode switches to the next mode. While a job runs, the switch waits in the queue, and another
// press of the key replaces it.
func (r *commandRunner) cycleMode() {
	q := r.jobs
	mode := cmp.Or(r.sessions.setup.Mode, r.sessions.current.core.Project().Settings().Mode)
	if last := len(q.queued) - 1; last >= 0 && q.queued[last].mode != "" {
		mode, q.queued = q.queued[last].mode, q.queued[:last]
	} else if q.running != nil && q.running.mode != "" {
		mode = q.running.mode
	}
	next := command.NextMode(r.sessions.modeCycle(), mode)
	r.run(invocation{Command: command.Lookup("mode"), args: string(next), typed: "/mode " + string(next)})
	q.queued[len(q.queued)-1].mode = next
}
