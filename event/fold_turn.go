package event

import (
	"cmp"
	"strings"
)

// applyTurn applies the events about an agent's model requests and tool calls.
func (s *State) applyTurn(a *Agent, e Event) {
	switch b := e.Body.(type) {
	case *BudgetReserved:
		a.Reserved = a.Reserved.Plus(b.Amount)
		if b.Unmetered {
			a.Spend.Unbilled++
			s.Spend.Unbilled++
		}
	case *RemoteTaskStarted:
		a.RemoteTask = b
	case *Billed:
		s.bill(a, b)
		a.RemoteTask = a.RemoteTask.after(b)
	case *ModelReplied:
		a.RemoteTask = nil
		a.Turns++
		a.JobTurns++
		a.ContextTokens = cmp.Or(b.ContextTokens, a.ContextTokens)
	case *Compacted:
		a.ContextTokens = 0
	case *InputAdded:
		a.Inbox = a.Inbox[b.InboxCount:]
		a.markRead(b.Reports)
		if b.IsSkill || b.Included != nil { // Their calls have no results of their own.
			a.CurrentCall, a.currentCallID, a.Question, a.Answer = "", "", nil, nil
		}
	case *ToolCalled:
		a.CurrentCall, a.currentCallID = b.Tool+" "+b.Summary, b.CallID
		if b.Untracked {
			a.UntrackedCalls++
			a.previousChangedSeq, a.ChangedSeq = a.ChangedSeq, e.Seq
		}
	case *MessageSent:
		a.SentByCall = b.CallID
	case *ToolReturned:
		a.finishCall(b)
		a.addChanges(e.Seq, b)
		a.addCommand(e.Seq, b.Command)
		s.addDenial(a, b.Denial)
	case *TodosUpdated:
		a.Todos = b.Todos
	case *ProcessesEnded:
		a.addBackgroundChanges(e.Seq, b)
	case *Notice:
		s.addDenial(a, b.Denial)
	}
}

func (s *State) addDenial(a *Agent, d *Denial) {
	if d != nil {
		a.Denials++
		s.Denied = append(s.Denied, *d)
	}
}

func (a *Agent) finishCall(b *ToolReturned) {
	a.ToolCalls++
	a.markRead(b.Reports)
	delete(a.Waves, b.CallID)
	if a.SentByCall == b.CallID {
		a.SentByCall = ""
	}
	if a.currentCallID == b.CallID {
		a.CurrentCall, a.currentCallID = "", ""
	}
	if a.Question != nil && a.Question.CallID == b.CallID {
		a.Question, a.Answer = nil, nil
	}
}

// addChanges adds the files that one call has changed to the agent's totals.
func (a *Agent) addChanges(seq int64, b *ToolReturned) {
	if b.Tracked && a.UntrackedCalls > 0 {
		a.UntrackedCalls--
		a.ChangedSeq = a.previousChangedSeq
	}
	concurrent := make(map[string]bool, len(b.ChangedConcurrently))
	for _, path := range b.ChangedConcurrently {
		concurrent[path] = true
	}
	for _, path := range b.Changed {
		if !concurrent[path] {
			delete(a.ChangedConcurrently, path)
		} else if !a.Changed[path] {
			put(&a.ChangedConcurrently, path, true)
		}
		put(&a.Changed, path, true)
		a.ChangedSeq, a.wroteSeq = seq, seq
	}
	for _, path := range b.ChangedUnowned {
		put(&a.ChangedUnowned, path, true)
		a.ChangedSeq = seq
	}
}

func (a *Agent) addBackgroundChanges(seq int64, b *ProcessesEnded) {
	a.UntrackedCalls = max(0, a.UntrackedCalls-b.TrackedCalls)
	a.addChanges(seq, &ToolReturned{Changed: b.Changed, ChangedConcurrently: b.ChangedConcurrently, ChangedUnowned: b.ChangedUnowned})
	if a.ChangedSeq == seq {
		a.previousChangedSeq = seq // a call in progress that changes nothing must not take this change back
	}
}

// markRead marks reports as read. A child that has reported again since stays unread.
func (a *Agent) markRead(reports map[string]int64) {
	for name, seq := range reports {
		if a.UnreadReports[name] == seq {
			delete(a.UnreadReports, name)
		}
	}
}

func (s *State) bill(a *Agent, b *Billed) {
	if a.Reserved = a.Reserved.Minus(b.Released); b.Released.Tokens == 0 || a.Reserved.Tokens == 0 {
		a.Reserved = Amount{} // This also discards rounding errors.
	}
	if b.Bill == nil {
		return
	}
	if !strings.HasPrefix(a.Model, "acp/") { // An external agent's requests name several models, and none stands for the agent.
		a.LastModel = b.Bill.Model
	}
	s.Spend.Unbilled, a.Spend.Unbilled = s.Spend.Unbilled-a.Spend.Unbilled, 0
	a.Spend.add(b)
	s.Spend.add(b)
	addByModel(&s.Models, b)
	for ancestor := a; ancestor != nil; ancestor = s.Agent(ancestor.Parent) {
		if ancestor.Models != nil {
			addByModel(&ancestor.Models, b)
		}
	}
}

func addByModel(models *map[string]*Spend, b *Billed) {
	if (*models)[b.Bill.Model] == nil {
		put(models, b.Bill.Model, &Spend{})
	}
	(*models)[b.Bill.Model].add(b)
}
