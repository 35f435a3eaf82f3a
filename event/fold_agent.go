package event

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

func (s *State) spawn(e Event, b *AgentSpawned) {
	a := &Agent{
		Spawn: b.Spawn, Name: e.Agent, Index: len(s.Agents), LeafIndex: -1,
		Status: Queued, Started: e.Time, RunStarted: e.Time, JobSeq: e.Seq, LastModel: b.Spawn.Model,
	}
	if a.Name == Lead { // it is told about the jobs that the user ran before it existed
		for _, other := range s.Agents {
			if other.Parent == "" || other.Review.Apart {
				put(&a.UnreadReports, other.Name, other.ReportSeq)
			}
		}
	}
	s.Agents = append(s.Agents, a)
	put(&s.byName, a.Name, a)
	if owner := s.Agent(a.WorktreeOf); owner != nil {
		owner.Guests = append(slices.Clip(owner.Guests), a.Name) // a clone of the state shares the old array
	}
	parent := s.Agent(a.Parent)
	switch {
	case parent == nil:
		a.StartedBy, s.Root, s.Denied = ByUser, a, nil
		s.startUserTurn()
		return
	case b.Origin != nil && b.Origin.Script:
		a.StartedBy, a.Models = ByScript, make(map[string]*Spend)
	case parent.Flow != nil:
		a.StartedBy = parent.StartedBy
		parent.assignLeaf(a, b.Origin)
	}
	parent.Children = append(parent.Children, a)
	if a.Flow == nil && a.StartedBy != ByUser {
		s.Spawns++
	}
	if a.Flow == nil && a.StartedBy == ByModel {
		s.TurnSpawns++
	}
	s.addToWave(a, b.Origin)
}

// startUserTurn resets what is counted from the user's latest message.
func (s *State) startUserTurn() { s.TurnSpawns, s.UndoSeq = 0, 0 }

// assignLeaf sets child.LeafIndex if the flow a started child for one of its
// leaves. The child replaces any earlier attempt at the same leaf.
func (a *Agent) assignLeaf(child *Agent, o *Origin) {
	if o == nil {
		return
	}
	if i, err := strconv.Atoi(o.CallID); err == nil {
		if earlier := a.Leaf(i); earlier != nil {
			earlier.LeafIndex = -1
		}
		child.LeafIndex = i
	}
}

func (s *State) addToWave(a *Agent, o *Origin) {
	parent := s.Agent(a.Parent)
	if parent == nil || o == nil || o.Script {
		return
	}
	if parent.Waves[o.CallID] == nil {
		put(&parent.Waves, o.CallID, &Wave{Background: o.Background})
	}
	wave := parent.Waves[o.CallID]
	wave.Children = append(wave.Children, a)
}

// applyLifecycle applies the events about an agent's status, inbox and questions.
func (s *State) applyLifecycle(a *Agent, e Event) {
	switch b := e.Body.(type) {
	case *AgentResumed:
		s.resume(a, e, b)
	case *StatusChanged:
		a.Status = b.Status
	case *DelayChanged:
		a.Delay = b.Delay
	case *StopRequested:
		a.StopReason, a.StoppedByUser = b.Reason, a.StoppedByUser || b.ByUser
	case *AgentEnded:
		s.end(a, e, b)
	case *MessageQueued:
		a.Inbox = append(a.Inbox, b)
		if b.NewJob {
			a.FollowUp = fmt.Sprintf("%.200s", b.Text)
		}
		if a.Parent == "" && (b.Sender == FromUser || b.NewJob) {
			s.startUserTurn()
		}
	case *MessageWithdrawn:
		if i := slices.IndexFunc(a.Inbox, b.Matches); i >= 0 {
			a.Inbox = slices.Concat(a.Inbox[:i], a.Inbox[i+1:]) // a copy, since the runtime withdraws while it iterates
		}
	case *QuestionAsked:
		a.Question, a.QuestionSeq, a.Answer = b.Question, e.Seq, nil
		if b.Question.Kind == ForParent {
			s.addReport(a, e.Seq)
		}
	case *QuestionAnswered:
		a.Answer = b.Answer
		s.removeReport(a)
		if b.Answer.Yes && b.Answer.Always && a.Question != nil {
			s.GrantedRules = append(s.GrantedRules, a.Question.Rules...)
		}
	}
}

func (s *State) resume(a *Agent, e Event, b *AgentResumed) {
	s.addToWave(a, b.Origin)
	a.Crashed, a.Delay = false, ""
	if !a.Status.Live() || b.Origin == nil { // otherwise the agent is still running
		a.RunStarted = e.Time
	}
	if !a.Status.Live() {
		a.Question, a.Answer = nil, nil // it was about the work of the agent's previous run
	}
	if b.Spawn != nil {
		a.Spawn, a.LastModel = b.Spawn, b.Spawn.Model
	}
	if !a.Status.Live() {
		a.Status, a.Response, a.Error, a.Interrupted, a.Stopped = Queued, "", "", false, time.Time{}
		a.Data, a.Choice, a.StoppedByUser, a.Limit = nil, nil, false, ReachedLimit{}
		s.removeReport(a)
	} else if b.Origin == nil {
		a.Status = Queued // the agent was live when the previous process crashed
	}
	if a.Parent == "" {
		s.Root = a
	}
	if b.NewJob {
		a.JobTurns, a.JobSeq = 0, e.Seq
		if a.Parent == "" {
			s.Denied = nil
		}
	}
}

func (s *State) end(a *Agent, e Event, b *AgentEnded) {
	s.outdateMerge(a, b.Evidence)
	s.shareCheck(a, b.Evidence)
	a.Status, a.Response, a.Error, a.Interrupted = b.Status, b.Response, b.Error, b.Interrupted
	a.Evidence, a.Notes, a.Data, a.Choice = b.Evidence, b.Notes, b.Data, b.Choice
	a.Stopped, a.StopReason, a.Question, a.Answer, a.CurrentCall = e.Time, "", nil, nil, ""
	a.FollowUp, a.Delay, a.Crashed, a.RemoteTask = "", "", b.Crashed, nil
	a.Plan, a.Limit = b.Plan, b.Limit
	a.markNotChosen()
	s.updateWorktreeOwner(a)
	s.addReport(a, e.Seq)
}

// reportRecipient returns the agent that reads a's reports, or nil. This is
// usually a's parent. The lead reads the reports of the user's other jobs.
func (s *State) reportRecipient(a *Agent) *Agent {
	parent := s.Agent(a.Parent)
	switch {
	case parent == nil && a.Name != Lead, a.Review.Apart:
		return s.Agent(Lead)
	case a.StartedBy == ByScript && parent.Flow == nil && a.Status != Canceled:
		// The script gets the result. If the flow was canceled, the script may
		// have exited without one, so the parent is told after all.
		return nil
	}
	return parent
}

func (s *State) addReport(a *Agent, seq int64) {
	a.ReportSeq = seq
	if recipient := s.reportRecipient(a); recipient != nil {
		put(&recipient.UnreadReports, a.Name, seq)
	}
}

func (s *State) removeReport(a *Agent) {
	if recipient := s.reportRecipient(a); recipient != nil {
		delete(recipient.UnreadReports, a.Name)
	}
}
