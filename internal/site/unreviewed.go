package site

import (
	"slices"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/tool"
)

// toolsForChecks returns the tools with which a's agent runs the commands that set up, install and
// verify the files in d. In ask mode those commands normally run outside the sandbox, because the
// user has approved each change. Nobody has approved an external agent's changes, so those are
// checked in the sandbox.
func (d *directory) toolsForChecks(a *Access) *tools.Box {
	if a.Rights.Mode == tool.Ask && d.hasUnreviewedWork(a) {
		return d.toolsInMode(a, tool.Edit)
	}
	return d.newTools(a)
}

// toolsForVerify is like toolsForChecks, for the agent's own site, which may be on a runner.
func (a *Access) toolsForVerify() *tools.Box {
	if d := a.site.dir(); d.runner == nil {
		return d.toolsForChecks(a)
	}
	return a.site.newTools(a)
}

// hasUnreviewedWork reports whether an external agent may have changed the files in d, or those
// that d was created from, or those that a's agent merges.
func (d *directory) hasUnreviewedWork(a *Access) (found bool) {
	a.agent.View(func(self *event.Agent) {
		found = writesUnasked(self)
		for ; !found; d = d.parent.dir() {
			if found = d.unreviewed.Load() || d.owner != nil && writesUnasked(d.owner); d.parent == nil {
				return
			}
		}
	})
	return found
}

// writesUnasked reports whether a is an external agent that may write, or a flow with such a step.
// The supervisor must be locked.
func writesUnasked(a *event.Agent) bool {
	if a.Flow != nil {
		return slices.ContainsFunc(a.Children, writesUnasked)
	}
	return models.IsExternal(a.Model) && a.Mode != tool.ReadOnly
}
