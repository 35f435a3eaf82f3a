package api

import (
	"cmp"
	"slices"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

// overviewSessions is how many sessions an overview lists.
const overviewSessions = 100

// A Conversation is a summary of a session.
type Conversation struct {
	cadre.SessionInfo
	Branch string `json:"branch"`
	Busy   bool   `json:"busy" doc:"This server is running a job in the session."`
	Live   int    `json:"live" doc:"How many agents have not ended."`
	Asking int    `json:"asking" doc:"How many agents wait for the user."`

	Display view.Display `json:"display"`
}

// withDisplay returns c with Display set from the other fields.
func (c Conversation) withDisplay() Conversation {
	c.Display = view.SessionStatus(c.Summary, c.Busy, c.Asking).Display()
	return c
}

type sessionList struct {
	Sessions []Conversation `json:"sessions"`
	More     int            `json:"more" doc:"How many were left out."`
}

// savedSessions returns the newest sessions of each workspace, in no particular order.
func (p *pool) savedSessions(limit int) (list sessionList, err error) {
	for _, w := range p.config.Workspaces {
		infos, more, err := w.history.Sessions(false, limit)
		if err != nil {
			return list, err
		}
		w.external.summarize(infos, p.isOpen)
		for _, info := range infos {
			info.Unmerged = p.unmergedIn(info)
			list.Sessions = append(list.Sessions, Conversation{SessionInfo: info, Branch: w.Name}.withDisplay())
		}
		list.More += more
	}
	return list, nil
}

// isOpen reports whether this server has the session open.
func (p *pool) isOpen(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.conversations[id]
	return c != nil && c.session.Load() != nil
}

// with returns the list with newer rows in place of their old versions, the newest first.
// It cuts the list to limit rows, but keeps every busy session.
func (l sessionList) with(newer []Conversation, limit int) sessionList {
	rows, seen := []Conversation{}, make(map[string]bool)
	for _, row := range slices.Backward(slices.Concat(l.Sessions, newer)) {
		if !seen[row.ID] {
			rows, seen[row.ID] = append(rows, row), true
		}
	}
	slices.SortFunc(rows, func(a, b Conversation) int { return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(b.ID, a.ID)) })
	limit = min(limit, len(rows))
	kept := rows[:limit+len(slices.DeleteFunc(rows[limit:], func(c Conversation) bool { return !c.Busy }))]
	return sessionList{kept, l.More + len(rows) - len(kept)}
}

// openSessions describes the open sessions that have had a job.
func (p *pool) openSessions() (rows []Conversation) {
	for _, c := range p.all() {
		if row := c.describe(); row.Agents > 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

// describe returns a summary of the session if it is open, and otherwise the zero value.
func (c *conversation) describe() (row Conversation) {
	session := c.session.Load()
	if session == nil {
		return row
	}
	session.View(func(state *event.State) {
		if row = c.describeState(state); !row.Busy && row.Status.Live() { // It was opened after a crash, but not continued.
			row.Status = cadre.Crashed
		}
		if row.Status == cadre.Crashed {
			row.Unmerged = view.CountMergeable(state, true)
			row = row.withDisplay()
		}
	})
	return row
}

// describeState returns a summary of state. Updated changes only when a job starts or ends, so that busy sessions keep their order in a list.
func (c *conversation) describeState(state *event.State) Conversation {
	j := c.job.Load()
	row := Conversation{Branch: c.workspace.Name, Busy: j != nil}
	row.ID, row.Dir, row.Title = c.id, state.Session.Dir, state.Session.Title
	if state.Root == nil {
		return row.withDisplay()
	}
	row.Started, row.Updated = state.Agents[0].Started, state.Root.Stopped
	row.Summary = *state.Summary()
	if j == nil {
		return row.withDisplay()
	}
	row.Updated = j.began
	for _, a := range state.Agents {
		if a.Status.Live() {
			row.Live++
		}
		if a.AsksUser() {
			row.Asking++
		}
	}
	return row.withDisplay()
}
