package api

import (
	"fmt"
	"sync"
	"time"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

const (
	// shortResponse is how many characters of an agent's answer, and of its activity, a tree includes.
	shortResponse = 200
	// maxTranscripts is how many agents' transcripts a sharedView keeps in memory.
	maxTranscripts = 16
)

// A Node is an agent as a tree shows it.
type Node struct {
	cadre.AgentResult
	Started  time.Time `json:"started"`
	Stopped  time.Time `json:"stopped,omitzero"`
	Tokens   int       `json:"context_tokens"`
	Asking   bool      `json:"asking" doc:"The agent waits for the user."`
	Unmerged bool      `json:"unmerged" doc:"The agent's branch has work that has not been merged."`
	Merge    string    `json:"merge,omitempty" doc:"The result of the last attempt to merge the branch."`

	Branch   *BranchCard `json:"branch_card,omitempty" doc:"The branch that the agent owns."`
	BranchOf string      `json:"branch_of,omitempty" doc:"The agent on whose branch this one has worked."`

	Flow  *FlowProgress `json:"flow,omitempty"`
	Todos []view.Phrase `json:"todos,omitempty" doc:"The lines of the agent's to-do list."`

	AgentDisplay
	MergeBadge view.Badge `json:"merge_badge,omitzero" doc:"How to show merge."`
	CheckBadge view.Badge `json:"check_badge,omitzero" doc:"How to show the verify result of the evidence or, without evidence, of the agent."`
}

// AgentDisplay says how to show an agent, in the same way as the terminal UI does.
type AgentDisplay struct {
	Display  view.Display `json:"display"`
	Activity string       `json:"activity" doc:"What the agent is doing, or how it ended. It is empty while the agent waits for its model."`
}

func displayOf(a *event.Agent) AgentDisplay {
	return AgentDisplay{view.StatusOf(a).Display(), fmt.Sprintf("%.*s", shortResponse, view.Activity(a))}
}

// FlowProgress counts a flow's steps.
type FlowProgress struct {
	Kind  event.FlowKind `json:"kind"`
	Ended int            `json:"ended"`
	All   int            `json:"all"`
}

// A Notice is something that the runtime told the user.
type Notice struct {
	Time  time.Time `json:"time"`
	Agent string    `json:"agent,omitempty"`
	Text  string    `json:"text"`
}

func (v *sharedView) nodeOf(a *event.Agent) Node {
	n := Node{
		AgentResult: cadre.AgentResultOf(a), Started: a.RunStarted, Stopped: a.Stopped, Tokens: a.ContextTokens,
		Asking: view.StatusOf(a) == view.Asking, Unmerged: a.Unmerged(), Merge: string(a.Merge), Todos: view.Todos(a),
		AgentDisplay: displayOf(a), MergeBadge: view.MergeBadge(a), CheckBadge: view.CheckBadge(a.FinalCheck()),
	}
	if card := view.BranchCardOf(v.State, a, v.crashed); card != nil {
		n.Branch, n.Unmerged = &BranchCard{*card, v.merging[a.Name] > 0}, n.Unmerged || card.Mergeable()
	} else if a.Evidence != nil {
		n.BranchOf = a.WorktreeOf
	}
	if a.Flow != nil {
		ended, all := a.Progress()
		n.Flow = &FlowProgress{a.Flow.Kind, ended, all}
	}
	return n
}

// A sharedView is the view of a session that all its readers share. It applies
// new events only when one of them reads it, so a session without readers costs nothing.
type sharedView struct {
	mu sync.Mutex
	*view.Session
	timeline view.Timeline
	notices  []Notice
	// changedSeq has the Seq of the latest event that may have changed each agent's Node, by the agent's index.
	changedSeq []int64

	// These fields say what no event does. Revision counts their changes, and those that git has caused in State.
	crashed  bool           // the agents that are live in State were cut off with their process
	merging  map[string]int // how many merges of each agent's branch are in progress
	revision int
}

// withView calls f with the conversation's view up to date and locked.
func (c *conversation) withView(f func(*sharedView) error) error {
	v := &c.view
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.Session == nil {
		v.Session = view.NewSession()
	}
	for {
		records, err := c.eventsAfter(v.State.Seq)
		if err != nil {
			return err
		}
		for _, r := range records {
			if !v.State.Accepts(r.Event) {
				return fmt.Errorf("%w of %s: event %d is damaged", cadre.ErrJournal, c.id, r.Seq)
			}
			v.apply(r.Event)
		}
		if len(records) < eventPage {
			return f(v)
		}
	}
}

func (v *sharedView) apply(e event.Event) {
	v.Apply(e)
	if event.Is[*event.SessionOpened](e) || event.Is[*event.AgentResumed](e) || event.Is[*event.AgentSpawned](e) {
		v.crashed = false
	}
	v.timeline.Apply(v.State, e)
	if notice, ok := e.Body.(*event.Notice); ok {
		v.notices = append(v.notices, Notice{e.Time, e.Agent, notice.Text})
	}
	if len(v.changedSeq) < len(v.State.Agents) {
		v.changedSeq = append(v.changedSeq, 0)
	}
	for _, a := range view.Affected(v.State, e) {
		v.changedSeq[a.Index] = e.Seq
	}
}

// nodesSince returns the agents that have changed since the event seq, each with only the start of its answer.
func (v *sharedView) nodesSince(seq int64) []Node {
	nodes := []Node{}
	for i, changed := range v.changedSeq {
		if changed > seq {
			n := v.nodeOf(v.State.Agents[i])
			n.Response = fmt.Sprintf("%.*s", shortResponse, n.Response)
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// transcript returns an agent's transcript, and loads it if necessary. The caller must be inside withView.
func (c *conversation) transcript(agent string) (*view.Transcript, error) {
	v := &c.view
	if t := v.Transcript(agent); t != nil {
		return t, nil
	}
	if _, err := agentOf(v.State, agent); err != nil {
		return nil, err
	}
	events, err := c.agentEvents(agent)
	if err != nil { // for example, the transcript was not saved; that must not end a stream's other views
		note := &view.Entry{Kind: view.KindNote, Time: time.Now(), Text: err.Error(), Title: err.Error(), ChangedSeq: 1}
		return &view.Transcript{Agent: agent, Entries: []*view.Entry{note}}, nil
	}
	if len(v.Transcripts) == maxTranscripts {
		clear(v.Transcripts)
	}
	v.Transcripts[agent] = v.NewTranscript(agent, events)
	return v.Transcripts[agent], nil
}
