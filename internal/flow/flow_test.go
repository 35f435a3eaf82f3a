package flow

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/agentfile"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/internal/executor/executortest"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/llm/llmtest"
)

// runFlow runs f with steps whose work is answer, which is given each step's task.
func runFlow(t *testing.T, f event.Flow, answer func(task string) (string, error)) (*executor.Runtime, *event.Agent) {
	t.Helper()
	steps := executortest.Func(func(_ context.Context, a *executor.Agent) (string, error) {
		_, task, _ := strings.Cut(a.Transcript.Task().Text, "\n\n")
		return answer(task)
	})
	registry := models.New(models.Config{Getenv: func(string) string { return "" }, Custom: map[string]llm.Model{"test/unused": llmtest.Script{}}})
	service := &delegate.Service{Library: agentfile.NewLibrary(agentfile.Sources{Project: t.TempDir(), Home: t.TempDir(), ConfigHome: t.TempDir()}), Models: registry}
	setup := executortest.New(t, steps)
	setup.Executor.KindOf = func(spawn *event.Spawn) executor.Kind {
		if spawn.Flow != nil {
			return Kind{service}
		}
		return steps
	}
	r, spawn := setup.Start(t), &event.Spawn{Flow: &f}
	choices := delegate.UserChoices{Model: func() (*models.Model, error) { return registry.Resolve("test/unused") }}
	plan, err := Plan(t.Context(), service.ForUser(r, spawn, choices), spawn)
	if err != nil {
		t.Fatal(err)
	}
	return r, executortest.Run(t, r, plan)
}

func step(task string) event.Step { return event.Step{Agent: "general", Task: task} }

func TestAChainPassesEachOutputOn(t *testing.T) {
	first := step("a {input}")
	first.As = "first"
	chain := event.Flow{Kind: event.Chain, Input: "in", Steps: []event.Step{first, step("b {previous}"), step("c {previous} {outputs.first}")}}
	_, flow := runFlow(t, chain, func(task string) (string, error) { return "(" + task + ")", nil })
	if want := "(c (b (a in)) (a in))"; flow.Response != want {
		t.Errorf("got %q with the error %q, want %q", flow.Response, flow.Error, want)
	}
}

func TestAResumedMapRunsOnlyTheItemsThatFailed(t *testing.T) {
	var mu sync.Mutex
	runs := map[string]int{}
	r, flow := runFlow(t, event.Flow{Kind: event.Map, Steps: []event.Step{step("{item}")}, Items: []string{"good", "flaky"}}, func(item string) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		if runs[item]++; item == "flaky" && runs[item] == 1 {
			return "", errors.New("broken")
		}
		return item, nil
	})
	if flow.Status != event.Failed || !strings.Contains(flow.Error, "1 of 2 steps did not succeed") {
		t.Errorf("the first run is %s: %s", flow.Status, flow.Error)
	}
	if err := r.Supervisor.Continue(t.Context(), flow.Name, "", nil, nil); err != nil {
		t.Fatal(err)
	}
	r.Supervisor.View(func(s *event.State) {
		if s.Root.Status != event.Completed || runs["good"] != 1 || runs["flaky"] != 2 {
			t.Errorf("the second run is %s, and the items ran %v times", s.Root.Status, runs)
		}
	})
}

func TestPlaceholdersAreFilledOnceAndCanBeEscaped(t *testing.T) {
	v := values{input: "{item}", item: "x"}
	if got, _, err := v.fill("{input} {item} {{item}} {code}"); got != "{item} x {item} {code}" || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
	for _, task := range []string{"{previous}", "{previus}", "{outputs.none}"} {
		if _, _, err := v.fill(task); err == nil {
			t.Errorf("%s was accepted", task)
		}
	}
}

func TestAVoteComparesFinalAnswers(t *testing.T) {
	var survivors []survivor
	for _, response := range []string{"Answer: 41", "I think so.\n**Answer:** 42.", "answer: 42"} {
		survivors = append(survivors, survivor{Agent: &event.Agent{Response: response}})
	}
	if favourite, votes, tied := vote(survivors); favourite != survivors[1] || votes != 2 || tied {
		t.Errorf("%q has %d votes, and tied is %t", favourite.Response, votes, tied)
	}
	if _, _, tied := vote(survivors[:2]); !tied {
		t.Error("two different answers are not a tie")
	}
}

func TestPackingLosesNoOutput(t *testing.T) {
	parts := pack([]entry{{"one", strings.Repeat("§", 300)}, {"two", "§"}, {"three", strings.Repeat("§", 40)}}, 100)
	if got := strings.Count(strings.Join(parts, ""), "§"); got != 341 || len(parts) < 7 {
		t.Errorf("%d parts have %d of 341 characters", len(parts), got)
	}
}
