package event_test

import (
	"encoding/json"
	"testing"
	"time"

	. "github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
)

// A session numbers events and applies them to its state.
type session struct {
	*State
	t *testing.T
}

// newSession returns a session in which the lead's call "c" has started the child.
func newSession(t *testing.T) (s session, lead, child *Agent) {
	s = session{new(State), t}
	s.add(Lead, &AgentSpawned{Spawn: &Spawn{}})
	s.add("child", &AgentSpawned{Spawn: &Spawn{Parent: Lead}, Origin: &Origin{CallID: "c"}})
	return s, s.Agent(Lead), s.Agent("child")
}

func (s session) add(agent string, bodies ...Body) {
	s.t.Helper()
	for _, body := range bodies {
		e := Event{Seq: s.Seq + 1, Time: time.Unix(s.Seq+1, 0), Agent: agent, Body: body}
		if !s.Accepts(e) {
			s.t.Fatalf("%T is not accepted", body)
		}
		s.Apply(e)
	}
}

func TestAReportStaysUnreadUntilItsLatestVersionIsRead(t *testing.T) {
	s, lead, child := newSession(t)
	s.add("child", &QuestionAsked{Question: &Question{Kind: ForParent}})
	asked := child.ReportSeq
	s.add("child", &AgentEnded{Status: Failed, Error: "no luck"})
	s.add(Lead, &ToolReturned{CallID: "c", Reports: map[string]int64{"child": asked}})
	equal(t, s.UnreadChildren(lead), []*Agent{child})
	s.add(Lead, &InputAdded{Reports: map[string]int64{"child": child.ReportSeq}})
	equal(t, s.UnreadChildren(lead), nil)
	equal(t, child.FailureReason(), "failed: no luck")
}

func TestOnlyTheUsersMessagesAreWithdrawnOrStartATurn(t *testing.T) {
	s, lead, _ := newSession(t)
	s.add("", new(UndoPoint))
	runtime := &MessageQueued{Sender: FromRuntime, Text: "same"}
	s.add(Lead, runtime)
	equal(t, []int{s.TurnSpawns, int(s.UndoSeq)}, []int{1, 3})
	s.add(Lead, &MessageQueued{Sender: FromUser, Text: "same"})
	equal(t, []int{s.TurnSpawns, int(s.UndoSeq)}, []int{0, 0})
	s.add(Lead, &MessageWithdrawn{Text: "same"})
	equal(t, lead.Inbox, []*MessageQueued{runtime})
}

func TestAStopByTheUserIsRememberedUntilAResume(t *testing.T) {
	s, _, child := newSession(t)
	s.add("child", &StopRequested{Reason: "the user", ByUser: true}, &StopRequested{Reason: "the lead"}, &AgentEnded{Status: Canceled})
	equal(t, child.StoppedByUser, true)
	s.add("child", &AgentResumed{NewJob: true})
	equal(t, child.StoppedByUser, false)
	equal(t, child.Status, Queued)
}

func TestACheckAppliesOnlyToTheFilesThatItSaw(t *testing.T) {
	for name, c := range map[string]struct {
		events  []Body
		applies bool
	}{
		"a read":                         {[]Body{&ToolCalled{}, &ToolReturned{}}, true},
		"a write":                        {[]Body{&ToolCalled{}, &ToolReturned{Changed: []string{"a"}}}, false},
		"a running command":              {[]Body{&ToolCalled{Untracked: true}}, false},
		"a command that changed nothing": {[]Body{&ToolCalled{Untracked: true}, &ToolReturned{Tracked: true}}, true},
		"a merge":                        {[]Body{&MergeAttempted{Status: MergedAsEdits}}, false},
		"a conflict":                     {[]Body{&MergeAttempted{Status: MergeConflict}}, true},
	} {
		t.Run(name, func(t *testing.T) {
			s, lead, _ := newSession(t)
			s.add(Lead, &Verified{Check: &Check{Exit: new(0)}})
			s.add("child", c.events...)
			equal(t, lead.FinalCheck() != nil, c.applies)
		})
	}
}

func TestOneUnpricedRequestMakesTheTotalUnknown(t *testing.T) {
	s, lead, child := newSession(t)
	s.add(Lead, &Billed{Bill: &Bill{Model: "a", Usage: &llm.Usage{Input: 10}, Cost: new(0.5)}})
	s.add("child", &BudgetReserved{Amount: Amount{Tokens: 7}}, &Billed{Bill: &Bill{Model: "b"}, Unreported: Amount{Tokens: 7}})
	equal(t, lead.Spend.Cost(), new(0.5))
	equal(t, lead.TotalSpend().Cost(), nil)
	equal(t, s.Spend.Charged(), Amount{Tokens: 17, USD: 0.5})
	equal(t, child.Reserved, Amount{})
	equal(t, s.ModelNames(), []string{"a", "b"})
}

func TestInconsistentEventsAreNotAccepted(t *testing.T) {
	s, _, _ := newSession(t)
	for _, e := range []Event{
		{},
		{Body: new(SessionOpened)},
		{Agent: "new", Body: new(AgentSpawned)},
		{Agent: "child", Body: &AgentSpawned{Spawn: &Spawn{}}},
		{Agent: "new", Body: &AgentSpawned{Spawn: &Spawn{Parent: "nobody"}}},
		{Agent: "new", Body: &AgentSpawned{Spawn: &Spawn{Flow: &Flow{Kind: Map}}}},
		{Agent: "child", Body: &AgentEnded{Choice: &Choice{}}},
		{Agent: "child", Body: &InputAdded{InboxCount: 1}},
		{Agent: "child", Body: new(QuestionAsked)},
		{Agent: "child", Body: new(QuestionAnswered)},
	} {
		if s.Accepts(e) {
			t.Errorf("%+v was accepted", e.Body)
		}
	}
}

func TestACloneIsIndependent(t *testing.T) {
	s, _, _ := newSession(t)
	work := func(s session, path string) {
		s.add("child", &Billed{Bill: &Bill{Model: "m"}}, &MessageQueued{Text: path}, &ToolReturned{Changed: []string{path}}, &AgentEnded{Status: Completed})
		s.add(path, &AgentSpawned{Spawn: &Spawn{Parent: Lead}, Origin: &Origin{CallID: "c"}})
	}
	work(s, "a")
	before, _ := json.Marshal(s.State)
	clone := session{s.Clone(), t}
	equal(t, clone.State, s.State)
	work(clone, "b")
	after, _ := json.Marshal(s.State)
	equal(t, string(after), string(before))
}

func TestARunsTimeLeavesOutThePauseBeforeIt(t *testing.T) {
	s, _, child := newSession(t) // Each event comes one second after the one before.
	s.add("child", &AgentResumed{Origin: &Origin{CallID: "while it runs"}})
	equal(t, child.RunStarted.Unix(), 2)
	s.add("child", &AgentEnded{Status: Completed}, &AgentResumed{Origin: &Origin{CallID: "after its end"}})
	equal(t, child.RunStarted.Unix(), 5)
	s.add("child", new(AgentResumed)) // after a crash
	equal(t, []int64{child.Started.Unix(), child.RunStarted.Unix()}, []int64{2, 6})
}
