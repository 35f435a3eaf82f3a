package cadre

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/branches"
	"github.com/cadre/cadre/internal/journal"
	"github.com/cadre/cadre/internal/stats"
	"github.com/cadre/cadre/internal/worktree"
	"github.com/cadre/cadre/llm"
)

// History gives access to the user's saved sessions. It reads no settings, so it works even
// when they are broken. A method that takes a session's id also accepts the start or the end
// of the id, and "" for the latest session of the working directory.
type History struct {
	dir   string
	state string
	store journal.Store
	// described caches a stampedInfo for each journal.Entry, so that a later listing
	// reads only the journals that have changed.
	described sync.Map
}

// A stampedInfo describes a journal as it was when it had the stamp.
type stampedInfo struct {
	stamp journal.Stamp
	info  SessionInfo
}

// ErrNoSession is wrapped by the error for a saved session that does not exist.
var ErrNoSession = journal.ErrNoSession

// OpenHistory returns the history, with opts.Dir as its working directory.
func OpenHistory(opts Options) (*History, error) {
	dir, dirs, err := opts.forProject().Locate()
	if err != nil {
		return nil, err
	}
	return &History{dir: dir, state: dirs.State, store: sessionsIn(dirs)}, nil
}

// RunDir returns the private directory in which each running cadre process registers itself.
func (h *History) RunDir() string { return filepath.Join(h.state, "run") }

// A session's status is that of its root agent, or one of these.
const (
	// Crashed means that the session's process ended while a job was running.
	Crashed = branches.Crashed
	// Unreadable means that the journal cannot be read. [SessionInfo.Error] says why.
	Unreadable event.Status = "unreadable"
)

// A SessionInfo describes a saved session. Agents and Cost are not set while the session runs.
type SessionInfo struct {
	ID      string    `json:"id"`
	Dir     string    `json:"dir"`
	Title   string    `json:"title"`
	Started time.Time `json:"started,omitzero"`
	Updated time.Time `json:"updated,omitzero"`
	event.Summary
	Error string `json:"error,omitempty"`
}

// Sessions returns the sessions of the working directory, or of all directories if everywhere
// is true, newest first. If limit is positive, it returns at most that many, and more is the
// number that it left out. A session that has had no job yet is not listed.
func (h *History) Sessions(everywhere bool, limit int) (sessions []SessionInfo, more int, err error) {
	entries, err := h.list(everywhere)
	for len(entries) > 0 && (limit <= 0 || len(sessions) < limit) {
		n := len(entries)
		if limit > 0 {
			n = min(n, limit-len(sessions))
		}
		for i, info := range h.describeAll(entries[:n]) {
			if info.Status != Unreadable || !entries[i].Unused() {
				sessions = append(sessions, info)
			}
		}
		entries = entries[n:]
	}
	return append([]SessionInfo{}, sessions...), len(entries), err
}

// Has reports whether id is the full id of a session of the working directory.
func (h *History) Has(id string) bool {
	entries, _ := h.store.List(h.dir) // Sessions reports the error.
	return slices.ContainsFunc(entries, func(e journal.Entry) bool { return e.ID() == id })
}

// InUse reports whether a live process has the session open.
func (h *History) InUse(id string) bool {
	entry, err := h.store.Find(id, h.dir)
	return err == nil && entry.Owned()
}

func (h *History) list(everywhere bool) ([]journal.Entry, error) {
	if everywhere {
		return h.store.List("")
	}
	return h.store.List(h.dir)
}

func (h *History) describeAll(entries []journal.Entry) []SessionInfo {
	infos := make([]SessionInfo, len(entries))
	var wg sync.WaitGroup
	workers := min(runtime.GOMAXPROCS(0), len(entries))
	for w := range workers {
		wg.Go(func() {
			for i := w; i < len(entries); i += workers {
				infos[i] = h.describeIfChanged(entries[i])
			}
		})
	}
	wg.Wait()
	return infos
}

func (h *History) describeIfChanged(entry journal.Entry) SessionInfo {
	stamp := entry.Stamp() // first, so that a write during the read is noticed next time
	if earlier, ok := h.described.Load(entry); ok && earlier.(stampedInfo).stamp == stamp {
		return earlier.(stampedInfo).info
	}
	info := describe(entry)
	if info.Status != event.Running && info.Status != Unreadable { // these statuses can change without a write
		h.described.Store(entry, stampedInfo{stamp, info})
	}
	return info
}

func describe(entry journal.Entry) SessionInfo {
	info := SessionInfo{ID: entry.ID()}
	first, last, err := entry.Ends()
	if err != nil {
		info.Status, info.Error = Unreadable, err.Error()
		return info
	}
	session := first.Body.(*event.SessionOpened).Session
	info.Dir, info.Title, info.Started, info.Updated = session.Dir, session.Title, first.Time, last.Time
	switch closed, _ := last.Body.(*event.SessionClosed); {
	case closed != nil && closed.Summary != nil:
		if info.Summary = *closed.Summary; info.Status.Live() { // It was opened after a crash, but not continued.
			info.Status = Crashed
		}
	case entry.Owned():
		info.Status = event.Running
	default:
		info.Summary = summarizeUnclosed(entry)
	}
	return info
}

// summarizeUnclosed returns the summary of a session that was never closed. Such a session
// counts as crashed only if a job was running.
func summarizeUnclosed(entry journal.Entry) event.Summary {
	summary := event.Summary{Status: Crashed}
	if state, err := stateOf(entry); err == nil { // otherwise resuming the session reports the error
		if summary = *state.Summary(); summary.Status.Live() {
			summary.Status = Crashed
		}
	}
	return summary
}

// Show returns a session's state and result. It also works while another process runs the
// session.
func (h *History) Show(id string) (state *event.State, result *Result, err error) {
	err = h.read(id, func(entry journal.Entry, r *journal.Reader) error {
		if state, err = r.State(); err != nil {
			return err
		}
		if result = resultOf(state); result.Status.Live() && !entry.Owned() {
			result.Status, result.Error = Crashed, orNil("the session's process ended during a job, so the agents are shown as they were then; resume it to continue")
		}
		return nil
	})
	return state, result, err
}

// Transcript returns every message of one agent, including those that compaction has replaced.
// If the journal is damaged, it returns the error with the messages that it could read, which may not be all.
func (h *History) Transcript(id, agent string) (messages []*llm.Message, err error) {
	err = h.read(id, func(entry journal.Entry, r *journal.Reader) error {
		err := r.Events(agent, func(e event.Event) {
			if m, _ := e.Message(); m != nil {
				messages = append(messages, m)
			}
		})
		if err == nil && messages == nil {
			return fmt.Errorf("session %s has no agent named %q; `cadre show %[1]s` lists them", entry.ID(), agent)
		}
		if err == nil {
			_, err = r.State() // Only a reading of all the events can show that one is missing.
		}
		return err
	})
	return messages, err
}

// Events is like [Session.Events], but the session does not have to be open.
func (h *History) Events(id string, after int64, limit int) (events []event.Event, err error) {
	err = h.read(id, func(_ journal.Entry, r *journal.Reader) error {
		events, err = r.After(after, limit)
		return err
	})
	return events, err
}

// AgentEvents is like [Session.AgentEvents], but the session does not have to be open.
func (h *History) AgentEvents(id, agent string) (events []event.Event, err error) {
	err = h.read(id, func(_ journal.Entry, r *journal.Reader) error {
		events, err = eventsOf(r, agent)
		return err
	})
	return events, err
}

func eventsOf(r *journal.Reader, agent string) (events []event.Event, err error) {
	err = r.Events(agent, func(e event.Event) { events = append(events, e) })
	return events, err
}

func (h *History) read(id string, f func(journal.Entry, *journal.Reader) error) error {
	entry, err := h.store.Find(id, h.dir)
	if err != nil {
		return err
	}
	r, err := entry.Read()
	if err != nil {
		return err
	}
	defer r.Close()
	return f(entry, r)
}

// Delete removes a session that is not running, and returns its full id.
func (h *History) Delete(id string) (string, error) {
	if id == "" { // this is more likely an unset shell variable than a request to delete the latest session
		return "", errors.New("the session's id is empty")
	}
	entry, err := h.store.Find(id, h.dir)
	if err != nil {
		return "", err
	}
	return entry.ID(), entry.Delete()
}

// Prune removes the sessions that Sessions would list and that were last updated before the
// given time, and returns their ids. It skips sessions that are running or unreadable.
func (h *History) Prune(everywhere bool, before time.Time) (ids []string, err error) {
	entries, err := h.list(everywhere)
	for _, entry := range entries {
		if info := describe(entry); info.Status == Unreadable || !info.Updated.Before(before) || entry.Owned() {
			continue
		}
		if err := entry.Delete(); err != nil {
			return ids, err
		}
		ids = append(ids, entry.ID())
	}
	return ids, err
}

// A StatsRow sums up the runs of one agent definition on one model.
type StatsRow = stats.Row

// Stats compares the agents and models that have worked in a project.
type Stats struct {
	// Sessions is the number of sessions that the rows come from.
	Sessions int        `json:"sessions"`
	Rows     []StatsRow `json:"rows"`
	// Unreadable has an error for each of the project's sessions that is missing from the rows.
	Unreadable []string `json:"unreadable,omitempty"`
}

// ReadStats reads the saved sessions of the project that contains opts.Dir. The project
// is the whole git checkout or, outside git, the directory with its subdirectories.
func ReadStats(ctx context.Context, opts Options) (result Stats, err error) {
	history, err := OpenHistory(opts)
	if err != nil {
		return result, err
	}
	root, merged := history.dir, worktree.MergeLog{}
	repository, err := branches.Open(ctx, opts.forProject())
	if err == nil {
		root = repository.Checkout().Root()
		merged, err = repository.MergeLog(ctx)
	}
	if err != nil && !errors.Is(err, ErrNoRepository) {
		return result, err
	}
	entries, err := history.within(root)
	var table stats.Table
	for _, entry := range entries {
		state, err := stateOf(entry)
		if err != nil {
			result.Unreadable = append(result.Unreadable, fmt.Sprintf("session %s: %v", entry.ID(), err))
			continue
		}
		result.Sessions++
		table.Add(state, merged[entry.ID()])
	}
	result.Rows = table.Rows()
	return result, err
}

// within returns the sessions that worked in root or in one of its subdirectories.
func (h *History) within(root string) (entries []journal.Entry, err error) {
	all, err := h.store.List("")
	for _, entry := range all {
		inside := entry.WorkedIn(root) || entry.WorkedIn(h.dir) // this also finds a damaged journal
		if !inside {
			first, _, err := entry.Ends()
			if err != nil {
				continue
			}
			rel, _ := filepath.Rel(root, first.Body.(*event.SessionOpened).Session.Dir)
			inside = filepath.IsLocal(rel)
		}
		if inside {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

func stateOf(entry journal.Entry) (*event.State, error) {
	r, err := entry.Read()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.State()
}
