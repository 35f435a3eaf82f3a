package supervisor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/limit"
)

func TestEachErrorGivesItsStatus(t *testing.T) {
	for status, err := range map[event.Status]error{
		event.Failed:     errors.New("why"),
		event.Limit:      &limit.Exceeded{Reason: "why"},
		event.Checkpoint: &StatusError{event.Checkpoint, "why"},
	} {
		f := newFixture(t, map[string]work{"root": func(*Agent) (string, error) { return "so far; ", err }})
		f.run()
		f.wantEnd("root-0", status, "so far; why")
	}
}

func TestAPanicFailsOnlyItsOwnAgent(t *testing.T) {
	f := newFixture(t, map[string]work{
		"root": func(a *Agent) (string, error) { return delegate(a, plan("bad"), plan("good")) },
		"bad":  func(*Agent) (string, error) { panic("oops") },
		"good": says("fine"),
	})
	f.run()
	f.wantEnd("root-0", event.Completed, "fine")
	if got := f.state.Agent("bad-0").Error; !strings.Contains(got, "oops") || !strings.Contains(got, "supervisor_test.go") {
		t.Errorf("the error lacks the panic's value or stack: %s", got)
	}
}

func TestChildrenRunInOrderAndAFlowAddsNoDepth(t *testing.T) {
	var order string
	f := newFixture(t, map[string]work{
		"root": func(a *Agent) (string, error) { return delegate(a, plan("flow")) },
		"flow": func(a *Agent) (string, error) { return delegate(a, plan("step"), plan("step"), plan("step")) },
		"step": func(a *Agent) (string, error) {
			order += fmt.Sprintf("%s@%d ", a.Name, a.Depth)
			return "", nil
		},
	})
	f.run()
	if want := "step-0@1 step-1@1 step-2@1 "; order != want {
		t.Errorf("got %q, want %q", order, want)
	}
}

func TestAParentIsFinishedOnlyAfterItsChildrenHaveBeenStopped(t *testing.T) {
	f := newFixture(t, map[string]work{
		"root":  func(a *Agent) (string, error) { _, err := start(a, plan("child")); return "done", err },
		"child": blocks,
	})
	var order []string
	f.finish = func(a *Agent, _ *event.AgentEnded) { order = append(order, a.Name) }
	f.run()
	f.wantEnd("child-0", event.Canceled, "its caller ended first")
	if got := strings.Join(order, " "); got != "child-0 root-0" {
		t.Errorf("finished in the order %s", got)
	}
}

func TestASpawnLimitStartsNoneOfTheChildren(t *testing.T) {
	for flag, adjust := range map[string]func(*Config){
		"(--max-spawns)":          func(c *Config) { c.MaxSpawns = 2 },
		"(--max-spawns-per-turn)": func(c *Config) { c.MaxSpawnsPerTurn = 2 },
	} {
		f := newFixture(t, map[string]work{"root": func(a *Agent) (string, error) { return delegate(a, plan("x"), plan("x"), plan("x")) }}, adjust)
		f.run()
		if got := f.state.Agent("root-0").Error; !strings.Contains(got, flag) || len(f.state.Agents) != 1 {
			t.Errorf("%d agents exist, and the error is %q", len(f.state.Agents), got)
		}
	}
}

func TestAMessageIsEitherReadOrRefused(t *testing.T) {
	message := func(text string) event.Command {
		return event.Command{Action: event.Message, Agent: "root-0", Text: text}
	}
	var f *fixture
	f = newFixture(t, map[string]work{"root": func(a *Agent) (string, error) {
		if err := f.Send(message("in time")); err != nil {
			return "", err
		}
		text, err := readsAll(a)
		if late := f.Send(message("too late")); !errors.Is(late, ErrEnded) {
			t.Errorf("a message to a closed inbox returned %v", late)
		}
		return text, err
	}})
	f.run()
	f.wantEnd("root-0", event.Completed, "in time")
}

func TestAParentsFollowUpAnswersAChildsQuestion(t *testing.T) {
	f := newFixture(t, map[string]work{
		"child": func(a *Agent) (string, error) { return a.Questions.Ask(inCall(a, "ask"), "which?", nil) },
		"root": func(a *Agent) (answer string, err error) {
			if _, err := delegate(a, plan("child")); err != nil { // This returns at the question.
				return "", err
			}
			if err := a.Children.FollowUp(inCall(a, "answer"), "child-0", "blue", false, nil); err != nil {
				return "", err
			}
			err = a.Children.Wait([]string{"child-0"}, func(child *event.Agent) { answer = child.Response })
			return answer, err
		},
	})
	f.run()
	f.wantEnd("root-0", event.Completed, "blue")
}

func TestAGrantedRuleAnswersOtherOpenApprovals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		granted := false
		f := newFixture(t, map[string]work{
			"root": func(a *Agent) (string, error) { return delegate(a, plan("asks"), plan("asks")) },
			"asks": func(a *Agent) (string, error) {
				question := event.Question{Kind: event.Approval, Rules: []string{"rule"}}
				return "ok", a.Questions.Approve(a.Context(), question, new(event.Denial), func() bool { return granted })
			},
		}, func(c *Config) { c.Attended, c.Grant = true, func([]string) { granted = true } })
		go func() {
			synctest.Wait() // Both ask although there is one slot, because a waiting agent releases it.
			answer := event.Answer{Question: f.state.Agent("asks-1").QuestionSeq, Yes: true, Always: true}
			if err := f.Send(event.Command{Action: event.Reply, Agent: "asks-1", Answer: answer}); err != nil {
				t.Error(err)
			}
		}()
		f.run()
		f.wantEnd("root-0", event.Completed, "okok")
	})
}

func TestARefusedReplyStopsItsChildrenBeforeTheyAct(t *testing.T) {
	f := newFixture(t, map[string]work{
		"child": func(a *Agent) (string, error) { return "", a.WaitAccepted(a.Context()) },
		"root": func(a *Agent) (string, error) {
			for _, refused := range []bool{true, false} {
				a.Children.BeginReply()
				if _, err := start(a, plan("child")); err != nil {
					return "", err
				}
				a.Children.EndReply(refused)
			}
			return "", a.Children.WaitForFewer(1)
		},
	})
	f.run()
	f.wantEnd("child-0", event.Canceled, "the reply that started it ended as a refusal")
	f.wantEnd("child-1", event.Completed, "")
}

func TestAJournalFailureStopsEveryAgentResumably(t *testing.T) {
	f := newFixture(t, map[string]work{
		"root":  func(a *Agent) (string, error) { return delegate(a, plan("child")) },
		"child": func(a *Agent) (string, error) { return "", a.Supervisor().Sync() },
	})
	f.journal.err = errors.New("disk full")
	if err := f.Run(t.Context(), plan("root")); err == nil {
		t.Error("Run hid the journal's error")
	}
	for _, a := range f.state.Agents {
		if f.wantEnd(a.Name, event.Failed, "disk full"); !a.Interrupted {
			t.Errorf("a resume would not continue %s", a.Name)
		}
	}
}

// waitsForAll starts plans unless an earlier run has, and waits for them.
func waitsForAll(plans ...Plan) work {
	return func(a *Agent) (string, error) {
		if names, _ := a.Children.StartedBy("start"); names == nil {
			if _, err := start(a, plans...); err != nil {
				return "", err
			}
		}
		return "", a.Children.WaitForFewer(1)
	}
}

func TestAResumeContinuesInterruptedChildrenButNotStoppedOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, map[string]work{"root": waitsForAll(plan("child"), plan("child")), "child": blocks})
		ctx, interrupt := context.WithCancel(t.Context())
		go func() {
			synctest.Wait()
			_ = f.Send(event.Command{Action: event.Stop, Agent: "child-0"})
			synctest.Wait()
			interrupt()
		}()
		_ = f.Run(ctx, plan("root"))
		f.wantEnd("child-1", event.Canceled, "interrupted")

		f.work["child"] = says("resumed")
		_ = f.Continue(t.Context(), "root-0", "", nil, nil)
		f.wantEnd("child-0", event.Canceled, "cancelled_by_user (the person stopped child-0)")
		f.wantEnd("child-1", event.Completed, "resumed")
	})
}

func TestACrashFailsOnlyARunningAgentThatCannotSurviveOne(t *testing.T) {
	f := newFixture(t, map[string]work{"root": waitsForAll(plan("fragile"), plan("fragile")), "fragile": says("done")})
	f.run()
	crashAfter[*event.StatusChanged](f, "fragile-0")
	_ = f.Continue(t.Context(), "root-0", "", nil, nil)
	f.wantEnd("fragile-0", event.Failed, errLostInCrash.Error())
	f.wantEnd("fragile-1", event.Completed, "done")
}

func TestACallThatRunsAgainAfterACrashDeliversItsMessageOnce(t *testing.T) {
	sent := make(chan struct{}, 2)
	f := newFixture(t, map[string]work{
		"child": func(a *Agent) (string, error) { <-sent; return readsAll(a) },
		"root": func(a *Agent) (string, error) {
			if len(a.state.Children) == 0 {
				_, _ = start(a, plan("child"))
			}
			err := a.Children.Send(inCall(a, "send"), event.Command{Action: event.Message, Agent: "child-0", Text: "hello"})
			sent <- struct{}{}
			return "", errors.Join(err, a.Children.WaitForFewer(1))
		},
	})
	f.run()
	crashAfter[*event.MessageQueued](f, "child-0")
	_ = f.Continue(t.Context(), "root-0", "", nil, nil)
	f.wantEnd("root-0", event.Completed, "")
	f.wantEnd("child-0", event.Completed, "hello")
}
