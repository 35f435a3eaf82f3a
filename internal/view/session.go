package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
)

// A Session is a session's state, its chat, and the transcripts that a front end
// has loaded. Create one with [NewSession], and pass it every stored event.
type Session struct {
	State *event.State
	// Chat is the lead's transcript. It also has the session's notices, and the jobs that ran without a lead.
	Chat *Transcript
	// Transcripts has the other transcripts that Apply keeps up to date, by agent.
	// A front end adds one when the user opens it, and deletes it to save memory.
	Transcripts map[string]*Transcript

	openCalls map[callKey]int64 // the Seq that started each call without a result
	waves     map[int64]*wave   // by that Seq
	lastWave  map[string]*wave  // by the name of a member

	childNotice  *Entry // the latest entry that stands for notices of other agents than the lead
	childNotices int    // how many notices it stands for

	reviewLine string // what the user has sent back or picked, until the job for it starts
}

// A wave is the agents that one call started or resumed. Unlike an [event.Wave], it outlasts the call.
type wave struct{ agents []*event.Agent }

type callKey struct{ agent, id string }

// NewSession returns a session that has had no events.
func NewSession() *Session {
	return &Session{State: new(event.State), Chat: &Transcript{Agent: event.Lead}, Transcripts: make(map[string]*Transcript)}
}

// Apply updates s with the session's next stored event.
func (s *Session) Apply(e event.Event) {
	if resumed, ok := e.Body.(*event.AgentResumed); ok && resumed.NewJob {
		s.freeze(s.State.Agent(e.Agent))
	}
	granted := len(s.State.GrantedRules)
	s.State.Apply(e)
	if rules := s.State.GrantedRules[granted:]; len(rules) > 0 {
		s.Chat.add(e, &Entry{Kind: KindNotice, Text: "You have allowed " + strings.Join(rules, ", ") + " for the rest of this session."})
	}
	s.trackWaves(e)
	if t := s.Transcripts[e.Agent]; t != nil {
		t.Apply(e)
	}
	if e.Agent == event.Lead || e.Agent == "" {
		s.Chat.Apply(e)
	} else if a := s.State.Agent(e.Agent); a != nil {
		s.addToChat(a, e)
	}
}

// Transcript returns the chat for the lead, and otherwise the agent's loaded transcript or nil.
func (s *Session) Transcript(agent string) *Transcript {
	if agent == event.Lead {
		return s.Chat
	}
	return s.Transcripts[agent]
}

// NewTranscript returns an agent's transcript as of the latest event that s has
// applied. The agent's stored events may go beyond that one.
func (s *Session) NewTranscript(agent string, stored []event.Event) *Transcript {
	t := &Transcript{Agent: agent}
	for _, e := range stored {
		if e.Seq <= s.State.Seq {
			t.Apply(e)
		}
	}
	return t
}

// Children returns the agents that a call started or resumed. An agent that has
// had another job since is returned as it was at the end of this call's job.
func (s *Session) Children(c *Call) []*event.Agent {
	if w := s.waves[c.seq]; w != nil {
		return w.agents
	}
	return nil
}

func (s *Session) trackWaves(e event.Event) {
	switch b := e.Body.(type) {
	case *event.ToolCalled:
		if key := (callKey{e.Agent, b.CallID}); s.openCalls[key] == 0 { // a resume may start an open call again
			put(&s.openCalls, key, e.Seq)
		}
	case *event.ToolReturned:
		delete(s.openCalls, callKey{e.Agent, b.CallID})
	}
	origin := e.Origin()
	if origin == nil || origin.Script {
		return
	}
	child := s.State.Agent(e.Agent)
	if child == nil {
		return
	}
	if seq := s.openCalls[callKey{child.Parent, origin.CallID}]; seq != 0 { // a flow's step has no call
		s.joinWave(child, seq)
	}
	if parent := s.Transcript(child.Parent); parent != nil {
		parent.touchCall(origin.CallID, e)
	}
}

func (s *Session) joinWave(a *event.Agent, callSeq int64) {
	if s.waves[callSeq] == nil {
		put(&s.waves, callSeq, new(wave))
	}
	if w := s.waves[callSeq]; s.lastWave[a.Name] != w {
		w.agents = append(w.agents, a)
		put(&s.lastWave, a.Name, w)
	}
}

// freeze replaces an agent that is about to get a new job with a copy in its
// last wave, so that the earlier call keeps showing how its own job ended.
func (s *Session) freeze(a *event.Agent) {
	if a == nil || a.Status.Live() {
		return
	}
	if w := s.lastWave[a.Name]; w != nil {
		if i := slices.Index(w.agents, a); i >= 0 {
			w.agents[i] = new(*a)
		}
	}
}

// addToChat adds what the user should know about an agent other than the lead.
func (s *Session) addToChat(a *event.Agent, e event.Event) {
	switch b := e.Body.(type) {
	case *event.Notice:
		s.addChildNotice(e, b.Text)
	case *event.CommentsSent:
		s.reviewLine = strings.Join(append([]string{"/revise " + a.Name}, sentLines(b)...), "\n")
	case *event.WinnerPicked:
		s.reviewLine = "/pick " + b.Winner
	}
	if a.Parent != "" && !a.Review.Apart {
		return
	}
	switch b := e.Body.(type) {
	case *event.AgentSpawned:
		s.Chat.add(e, &Entry{Kind: KindJob, Agent: a.Name, Text: commandLine(b)})
	case *event.AgentResumed:
		s.Chat.add(e, &Entry{Kind: KindJob, Agent: a.Name, Text: s.reviewLine})
		s.reviewLine = ""
	case *event.AgentEnded:
		if output := a.Output(); output != "" {
			s.Chat.add(e, &Entry{Kind: KindReply, Agent: a.Name, Text: output})
		}
		s.Chat.addEnd(e, b)
	}
}

// addChildNotice combines consecutive notices in one entry, because a hundred agents may meet the same problem at once.
func (s *Session) addChildNotice(e event.Event, text string) {
	text = e.Agent + ": " + text
	if entry := s.childNotice; entry != nil && entry == s.Chat.last() {
		entry.Text = fmt.Sprintf("%s (and %s, in the agents' transcripts)", text, event.Count(s.childNotices, "earlier notice"))
		entry.ChangedSeq = e.Seq
		s.childNotices++
		return
	}
	s.childNotice, s.childNotices = &Entry{Kind: KindNotice, Text: text}, 1
	s.Chat.add(e, s.childNotice)
}

// commandLine writes a job without a lead as the slash command that would start it.
func commandLine(spawned *event.AgentSpawned) string {
	flow := spawned.Spawn.Flow
	switch {
	case flow == nil:
		if spawned.Spawn.Skill != nil { // The task is the command as it was typed.
			return spawned.Task
		}
		return "/agent " + spawned.Spawn.Agent + " " + spawned.Task
	case flow.Preset != "":
		return "/chain " + flow.Preset + " " + flow.Input
	case flow.Kind == event.BestOf:
		return flow.Input
	}
	words := []string{"/" + string(flow.Kind)}
	for _, step := range flow.Steps {
		var group []string
		for _, member := range step.Members() {
			group = append(group, strings.TrimSuffix(member.Agent+`:"`+member.Task+`"`, `:""`))
		}
		words = append(words, strings.Join(group, " + "))
	}
	if flow.Synthesize != nil {
		words = append(words, "--synthesize", flow.Synthesize.Agent)
	}
	return strings.Join(words, " ")
}
