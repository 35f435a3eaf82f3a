package view

import (
	"strings"

	"github.com/cadre/cadre/event"
)

// A Status is the state of an agent, a session or a tool call as the user sees it.
// It is finer than [event.Status]: an agent whose work fails its tests has
// completed for the runtime, but has the status [VerifyFailed] here.
type Status string

// The statuses. To add one, give it a row in styles and a case in [StatusOf].
const (
	Queued     = Status(event.Queued)
	Running    = Status(event.Running)
	Waiting    = Status(event.Waiting)
	Completed  = Status(event.Completed)
	Failed     = Status(event.Failed)
	Canceled   = Status(event.Canceled)
	Checkpoint = Status(event.Checkpoint)
	Limit      = Status(event.Limit)

	Asking       Status = "asking"                 // The agent waits for the user's answer.
	WithDenials  Status = "completed_with_denials" // The agent completed, but some of its calls were denied.
	VerifyFailed Status = "verify_failed"          // The agent completed, but its work fails the verify command.
	MergeFailed  Status = "merge_failed"           // The agent completed, but its branch could not be merged.
	Crashed      Status = "crashed"                // The process ended while the agent or session was working.
	Unreadable   Status = "unreadable"             // The session's journal cannot be read.

	Pending Status = "pending" // The tool call has not been allowed to run yet.
	Done    Status = "done"    // The tool call succeeded.
	Denied  Status = "denied"  // The tool call was not allowed to run.
)

// A Tone says how to colour something. Each front end has its own colour for each tone.
type Tone string

// The tones.
const (
	Plain  Tone = ""
	Quiet  Tone = "quiet"
	Accent Tone = "accent"
	Good   Tone = "good"
	Warn   Tone = "warn"
	Bad    Tone = "bad"
)

// A Group is a set of statuses that are counted together.
type Group string

// The groups.
const (
	GroupRunning Group = "running"
	GroupWaiting Group = "waiting"
	GroupQueued  Group = "queued"
	GroupDone    Group = "done"
	GroupFailed  Group = "failed"
	GroupStopped Group = "stopped"
)

type style struct {
	sign  string
	tone  Tone
	group Group
	rank  int
	word  string
	label string
}

var styles = map[Status]style{
	Asking:       {"◆", Warn, GroupWaiting, 0, "needs you", "Needs you"},
	Failed:       {"✗", Bad, GroupFailed, 1, "failed", "Failed"},
	VerifyFailed: {"✗", Bad, GroupFailed, 2, "verify fails", "Verification failed"},
	MergeFailed:  {"✗", Bad, GroupFailed, 3, "not merged", "Merge failed"},
	Crashed:      {"✗", Bad, GroupFailed, 4, "crashed", "Interrupted"},
	Unreadable:   {"✗", Bad, GroupFailed, 4, "unreadable", "Unreadable"},
	Denied:       {"⊘", Warn, GroupFailed, 4, "denied", "Denied"},
	Limit:        {"!", Warn, GroupFailed, 5, "at its limit", "At its limit"},
	Checkpoint:   {"!", Warn, GroupFailed, 6, "out of time", "Out of time"},
	Running:      {"●", Accent, GroupRunning, 7, "running", "Running"},
	Waiting:      {"◌", Accent, GroupWaiting, 8, "waiting", "Waiting"},
	Queued:       {"○", Quiet, GroupQueued, 9, "queued", "Queued"},
	Pending:      {"○", Quiet, GroupQueued, 9, "pending", "Pending"},
	Canceled:     {"■", Quiet, GroupStopped, 10, "stopped", "Stopped"},
	WithDenials:  {"⊘", Warn, GroupDone, 11, "done", "Completed with denied calls"},
	Completed:    {"✓", Good, GroupDone, 12, "done", "Completed"},
	Done:         {"✓", Good, GroupDone, 12, "done", "Done"},
}

// StatusOf returns the status that every front end shows for an agent.
func StatusOf(a *event.Agent) Status {
	switch {
	case a.AsksUser() && a.Status.Live(): // A question about a merge is on a card, and leaves the status alone.
		return Asking
	case a.Crashed:
		return Crashed
	case a.Status != event.Completed:
		return Status(a.Status)
	case a.FinalCheck().Failed():
		return VerifyFailed
	case a.Evidence != nil && a.Merge.Refused():
		return MergeFailed
	case a.Denials > 0:
		return WithDenials
	}
	return Completed
}

// SessionStatus returns the status to show for a session, given its stored
// summary, whether a job is running, and how many agents wait for the user.
func SessionStatus(stored event.Summary, busy bool, asking int) Status {
	switch {
	case asking > 0:
		return Asking
	case busy:
		return Running
	case stored.Status == event.Completed && stored.VerifyFailed:
		return VerifyFailed
	}
	return Status(stored.Status)
}

// Sign returns the one-column symbol that terminals show for s.
func (s Status) Sign() string { return styles[s].sign }

// Tone returns the colour of s.
func (s Status) Tone() Tone { return styles[s].tone }

// Group returns the group in which s is counted.
func (s Status) Group() Group { return styles[s].group }

// Word returns a short lower-case description of s, for use within a line of text.
func (s Status) Word() string { return styles[s].word }

// Name returns the identifier of s with spaces between its words, for logs and listings.
func (s Status) Name() string { return strings.ReplaceAll(string(s), "_", " ") }

// Live reports whether the agent or call has not ended.
func (s Status) Live() bool {
	group := s.Group()
	return group == GroupRunning || group == GroupWaiting || group == GroupQueued
}

// NeedsAttention reports whether the agent has failed or waits for the user.
func (s Status) NeedsAttention() bool { return s == Asking || s.Group() == GroupFailed }

// A Badge is a label and its colour.
type Badge struct {
	Label string `json:"label"`
	Tone  Tone   `json:"tone" enum:"quiet,accent,good,warn,bad"`
}

// A Display describes a status to a client that cannot call this package, such as the web console.
type Display struct {
	Status Status `json:"status" doc:"The status to show. It is finer than the runtime's, and more values may be added."`
	Badge
	Group Group `json:"group" enum:"running,waiting,queued,done,failed,stopped"`
	Live  bool  `json:"live" doc:"The agent or call has not ended."`
	Rank  int   `json:"rank" doc:"A status with a lower rank needs the user's attention sooner."`
}

// Display returns the description of s.
func (s Status) Display() Display {
	st, known := styles[s]
	if !known { // a stored status that a newer version wrote
		st = style{tone: Quiet, group: GroupStopped, label: s.Name()}
	}
	return Display{s, Badge{st.label, st.tone}, st.group, s.Live(), st.rank}
}
