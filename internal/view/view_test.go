package view_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
	"github.com/cadre/cadre/llm"
)

// A session numbers the events that it is given, and passes them to each fold of the package.
type session struct {
	*view.Session
	timeline view.Timeline
	drafts   view.Drafts
	cards    view.Cards
	events   []event.Event
}

func newSession() *session {
	s := &session{Session: view.NewSession()}
	s.spawn(event.Lead, "", "")
	return s
}

func (s *session) emit(agent string, bodies ...event.Body) {
	for _, body := range bodies {
		e := event.Event{Agent: agent, Body: body}
		if !event.Is[*event.Delta](e) {
			e.Seq = s.State.Seq + 1
			e.Time = time.UnixMilli(e.Seq)
			s.events = append(s.events, e)
			s.Apply(e)
			s.timeline.Apply(s.State, e)
		}
		s.drafts.Apply(e)
		s.cards.Apply(e)
	}
}

func (s *session) spawn(name, parent, call string) *event.Agent {
	spawned := &event.AgentSpawned{Task: "task", Message: &llm.Message{Text: "context, and the task"}, Spawn: &event.Spawn{Agent: "worker", Parent: parent}}
	if call != "" {
		spawned.Origin = &event.Origin{CallID: call}
	}
	s.emit(name, spawned)
	return s.State.Agent(name)
}

func reply(text string, calls ...llm.Call) *event.ModelReplied {
	return &event.ModelReplied{Message: &llm.Message{Text: text, Calls: calls}}
}

func ended(status event.Status) *event.AgentEnded { return &event.AgentEnded{Status: status} }

func verified(exit int) *event.AgentEnded {
	return &event.AgentEnded{Status: event.Completed, Evidence: &event.Evidence{
		Branch: "b", Files: []string{"a"}, Diff: "1 file changed, 3 insertions(+), 1 deletion(-)", Verify: &event.Check{Command: "test", Exit: &exit},
	}}
}

func asked(kind event.QuestionKind, call, text string) *event.QuestionAsked {
	return &event.QuestionAsked{Question: &event.Question{Kind: kind, CallID: call, Text: text}}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func texts(t *view.Transcript) string {
	var parts []string
	for i := range t.Len() {
		e := t.At(i)
		parts = append(parts, fmt.Sprintf("%d %s:%s", e.Index, e.Kind, e.Text))
	}
	return strings.Join(parts, " | ")
}

func TestStatusAndActivity(t *testing.T) {
	running := &event.StatusChanged{Status: event.Running}
	denied := &event.ToolReturned{CallID: "c", Denial: &event.Denial{}}
	for _, c := range []struct {
		events   []event.Body
		status   view.Status
		sign     string
		activity string
	}{
		{nil, view.Queued, "○", "queued"},
		{[]event.Body{running}, view.Running, "●", ""},
		{[]event.Body{running, &event.ToolCalled{Tool: "read", Summary: "a.go"}}, view.Running, "●", "read a.go"},
		{[]event.Body{running, asked(event.ForUser, "c", "Why?")}, view.Asking, "◆", "asks you: Why?"},
		{[]event.Body{running, asked(event.ForParent, "c", "Why?")}, view.Running, "●", "asks lead: Why?"},
		{[]event.Body{ended(event.Completed)}, view.Completed, "✓", "done"},
		{[]event.Body{denied, ended(event.Completed)}, view.WithDenials, "⊘", "done · 1 call denied"},
		{[]event.Body{verified(0)}, view.Completed, "✓", "verified · 1 file +3 −1"},
		{[]event.Body{verified(1)}, view.VerifyFailed, "✗", "verify fails"},
		{[]event.Body{verified(0), &event.MergeAttempted{Status: event.MergeConflict}}, view.MergeFailed, "✗", "not merged: it conflicts"},
		{[]event.Body{verified(0), &event.MergeAttempted{Status: event.MergedAsCommits}}, view.Completed, "✓", "merged and committed"},
		{[]event.Body{&event.AgentEnded{Status: event.Failed, Error: "no key"}}, view.Failed, "✗", "failed: no key"},
		{[]event.Body{ended(event.Canceled)}, view.Canceled, "■", "stopped"},
	} {
		s := newSession()
		a := s.spawn("child", event.Lead, "")
		s.emit("child", c.events...)
		status := view.StatusOf(a)
		equal(t, fmt.Sprint(status, status.Sign(), view.Activity(a)), fmt.Sprint(c.status, c.sign, c.activity))
	}
}

func TestFailedVerificationIsNeverCountedAsCompleted(t *testing.T) {
	s := newSession()
	for i, end := range []*event.AgentEnded{verified(0), verified(1), ended(event.Failed)} {
		s.emit(s.spawn(fmt.Sprint(i), event.Lead, "").Name, end)
	}
	var tally view.Tally
	tally.AddTrees(s.State.Root.Children...)
	equal(t, tally, view.Tally{Done: 1, Failed: 2})
	equal(t, view.Totals(s.State), "1 queued, 1 completed, 1 failed, 1 verify failed · 0 tokens · $0.00")
	equal(t, view.BranchCardOf(s.State, s.State.Agent("1"), false).State, view.BranchFailing)
}

func TestEndReason(t *testing.T) {
	for in, want := range map[string]string{
		"interrupted": "The whole job was interrupted",
		"cancelled_by_user (the person stopped scout-1)": "You stopped scout-1",
		"cancelled_by_user (lead stopped scout-1)":       "lead stopped scout-1",
		"out of turns (20)":                              "out of turns (20)",
	} {
		equal(t, view.EndReason(in), want)
	}
}

func TestUnreadMessagesStayLastUntilTheyAreRead(t *testing.T) {
	s := newSession()
	message := func(text string) event.Body { return &event.MessageQueued{Text: text, Sender: event.FromUser} }
	s.emit(event.Lead, message("one"), message("two"), reply("busy"))
	equal(t, texts(s.Chat), "0 user:task | 1 reply:busy | 2 user:one | 3 user:two")
	s.emit(event.Lead, &event.InputAdded{Message: &llm.Message{Text: "report\n\none"}, InboxCount: 1, InboxOffset: 8})
	equal(t, texts(s.Chat), "0 user:task | 1 reply:busy | 2 note:report | 3 user:one | 4 user:two")
	equal(t, [2]bool{s.Chat.At(3).Unread, s.Chat.At(4).Unread}, [2]bool{false, true})
	s.emit(event.Lead, &event.MessageWithdrawn{Text: "two"})
	equal(t, texts(s.Chat), "0 user:task | 1 reply:busy | 2 note:report | 3 user:one | 4 note:Withdrawn unread: two")
}

func TestACallFromRequestToResult(t *testing.T) {
	s := newSession()
	lead := s.State.Root
	s.emit(event.Lead, reply("", llm.Call{ID: "w", Name: "write", Args: `{"content": "x", "path": "a.go"}`}, llm.Call{ID: "m", Name: "mcp_find", Args: `{"query": "q"}`}))
	entry := s.Chat.At(1)
	write, other := entry.Calls[0], entry.Calls[1]
	equal(t, fmt.Sprint(write.Subject, " ", write.Layout, " ", other.Subject, " ", other.Layout), "a.go diff q output")
	equal(t, write.StatusIn(lead), view.Pending)

	s.emit(event.Lead, asked(event.Approval, "w", "write (changes a file)"))
	equal(t, write.StatusIn(lead), view.Asking)
	equal(t, s.cards.First().DetailIsDiff, true)
	s.emit(event.Lead, &event.QuestionAnswered{Answer: &event.Answer{Text: "no"}}, &event.ToolReturned{CallID: "w", Denial: &event.Denial{}, Message: &llm.Message{Text: "denied"}})
	equal(t, fmt.Sprint(write.StatusIn(lead), " ", write.Result, " ", write.Answer, len(s.cards)), "denied denied 0")

	s.emit(event.Lead, &event.ToolCalled{CallID: "m"}, ended(event.Canceled))
	equal(t, [2]view.Status{other.Status, other.StatusIn(lead)}, [2]view.Status{view.Running, view.Canceled})
	equal(t, entry.ChangedSeq, s.State.Seq)
}

func TestACallKeepsItsAgentsAsTheyEndedThere(t *testing.T) {
	s := newSession()
	first, second := llm.Call{ID: "c", Name: "task"}, llm.Call{ID: "c", Name: "task"}
	s.emit(event.Lead, &event.ToolCalled{CallID: "c", Call: &first}) // while its reply still streams
	s.spawn("child", event.Lead, "c")
	equal(t, len(s.Children(s.Chat.StreamingCalls[0])), 1)
	s.emit("child", ended(event.Failed))
	s.emit(event.Lead, reply("", first), &event.ToolReturned{CallID: "c"}, reply("", second), &event.ToolCalled{CallID: "c"})
	s.emit("child", &event.AgentResumed{NewJob: true, Origin: &event.Origin{CallID: "c"}}, ended(event.Completed))

	equal(t, len(s.Chat.StreamingCalls), 0)
	equal(t, view.StatusOf(s.Children(s.Chat.At(1).Calls[0])[0]), view.Failed)
	equal(t, view.StatusOf(s.Children(s.Chat.At(2).Calls[0])[0]), view.Completed)
}

func TestTheChatHasNoticesAndJobsWithoutALead(t *testing.T) {
	s := newSession()
	s.emit("", &event.Notice{Text: "bad setting"}, &event.Notice{Text: "bad setting"})
	s.spawn("worker-0", "", "")
	s.emit("worker-0", &event.Notice{Text: "retry 1"}, &event.Notice{Text: "retry 2"}, &event.AgentEnded{Status: event.Completed, Response: "answer"})
	equal(t, texts(s.Chat), "0 user:task | 1 notice:bad setting | 2 job:/agent worker task | "+
		"3 notice:worker-0: retry 2 (and 1 earlier notice, in the agents' transcripts) | 4 reply:answer")

	own := slices.DeleteFunc(slices.Clone(s.events), func(e event.Event) bool { return e.Agent != "worker-0" })
	future := event.Event{Seq: s.State.Seq + 1, Agent: "worker-0", Body: reply("not applied yet")}
	equal(t, texts(s.NewTranscript("worker-0", append(own, future))), "0 user:task | 1 notice:retry 1 | 2 notice:retry 2")
}

func TestARetryStartsANewDraft(t *testing.T) {
	s := newSession()
	s.emit(event.Lead, &event.Delta{Text: "A false "}, &event.Delta{Text: "start"}, &event.Billed{})
	broken := s.drafts.Of(event.Lead)
	s.emit(event.Lead, &event.Delta{Text: "Again"})
	retry := s.drafts.Of(event.Lead)
	equal(t, fmt.Sprint(broken.Text, "/", retry.Text, " ", broken.ID == retry.ID), "A false start/Again false")
	s.emit(event.Lead, reply("Again"))
	equal(t, s.drafts.Of(event.Lead), view.Draft{})
}

func TestCardsQueueInTheOrderOfTheirQuestions(t *testing.T) {
	s := newSession()
	for _, name := range []string{"a", "b", "c", "d"} {
		s.spawn(name, event.Lead, "")
	}
	s.emit("c", asked(event.Raise, "", "Raise?"))
	s.emit("b", asked(event.ForParent, "", "Not for the user"))
	s.emit("d", asked(event.Consent, "", "research"))
	s.emit("a", asked(event.ForUser, "", "Why?"))
	s.emit("d", ended(event.Canceled))
	for _, cards := range []view.Cards{s.cards, view.CardsOf(s.State)} {
		equal(t, len(cards), 2)
		equal(t, fmt.Sprint(cards[0].Agent, cards[0].TakesReason, cards[1].Agent, cards[1].TakesText), "ctrueatrue")
		equal(t, cards[1].Reply(event.Answer{}).Answer.Question, s.State.Agent("a").QuestionSeq)
	}
}

func TestTheTimelineLeavesOutTheTimeAfterACrash(t *testing.T) {
	s := newSession()
	s.emit(event.Lead, &event.StatusChanged{Status: event.Running}, reply("", llm.Call{ID: "c"}))
	s.emit("", &event.SessionOpened{Session: new(event.Session)})
	s.emit(event.Lead, &event.Billed{}, &event.AgentResumed{})
	equal(t, fmt.Sprint(s.timeline.Changes), "[{lead 1 queued} {lead 2 model} {lead 3 tools} {lead 3 ended} {lead 6 queued}]")
}

func TestAnOutlineAccountsForEveryAgentAndKeepsFailuresInView(t *testing.T) {
	for seed := range uint64(200) {
		random, s := rand.New(rand.NewPCG(seed, 0)), newSession()
		for i := range random.IntN(60) {
			name := s.spawn(fmt.Sprint(i), s.State.Agents[random.IntN(i/3+1)].Name, "").Name
			s.emit(name, []event.Body{verified(0), ended(event.Completed), ended(event.Canceled), verified(1), &event.StatusChanged{Status: event.Running}}[random.IntN(5)])
		}
		outline := view.Outline{Few: random.IntN(6), Keep: event.Lead}
		rows := outline.Rows(s.State.Roots(), 0)
		for _, a := range s.State.Agents {
			if view.StatusOf(a).NeedsAttention() && !slices.ContainsFunc(rows, func(r view.Row) bool { return r.Agent == a }) {
				t.Fatalf("seed %d: %s has failed but has no row", seed, a.Name)
			}
		}
		limit := 1 + random.IntN(20)
		rows, count := outline.Shorten(rows, limit)
		shown := map[string]bool{"": true}
		for _, r := range rows {
			if count += r.Hidden.Total(); r.Agent != nil {
				count++
			}
			if shown[r.ID()] = true; !shown[r.Parent] {
				t.Fatalf("seed %d: %s is shown without its parent", seed, r.ID())
			}
		}
		if len(rows) > limit || count != len(s.State.Agents) {
			t.Fatalf("seed %d: %d rows for a limit of %d stand for %d of %d agents", seed, len(rows), limit, count, len(s.State.Agents))
		}
	}
}

func TestAnEarlyCallMayBeRecordedAfterItsReply(t *testing.T) {
	s, request := newSession(), llm.Call{ID: "c", Name: "task"}
	s.emit(event.Lead, reply("", request), &event.ToolCalled{CallID: "c", Call: &request})
	s.spawn("child", event.Lead, "c")
	call := s.Chat.At(1).Calls[0]
	equal(t, fmt.Sprint(call.Status, len(s.Children(call)), len(s.Chat.StreamingCalls)), "running1 0")
}
