//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/llm/llmtest"
)

// using is a step whose reply reports the given usage.
func using(usage llm.Usage, step llmtest.Step) llmtest.Step {
	return func(t *llmtest.Turn) error {
		t.Reply.Usage = &usage
		return step(t)
	}
}

// withTieredModel makes openai/big a model whose prices double above 200,000 tokens.
func (l *lab) withTieredModel() *lab {
	prices := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"big": {"litellm_provider": "openai", "mode": "chat", "max_input_tokens": 2000000, "max_output_tokens": 100000,
			"supports_function_calling": true,
			"input_cost_per_token": 2e-6, "cache_read_input_token_cost": 5e-7, "output_cost_per_token": 1e-5,
			"input_cost_per_token_above_200k_tokens": 4e-6, "cache_read_input_token_cost_above_200k_tokens": 1e-6,
			"output_cost_per_token_above_200k_tokens": 2e-5}}`)
	}))
	defer prices.Close()
	l.write(userSettings, l.read(userSettings)+fmt.Sprintf("[providers.openai]\nbase_url = %q\napi_key_env = 'LAB_KEY'\n", l.URL+"/v1"))
	l.with("CADRE_CATALOGUE_URL="+prices.URL).cadre("models", "--refresh").exits(0)
	return l
}

func TestConsoleKeepsTheKnownCost(t *testing.T) {
	delegate := func(model string) llmtest.Step {
		return call("task", args{"description": model, "prompt": model, "model": model})
	}
	l := newSoleLab(t, script{
		"Spend": {
			using(llm.Usage{Input: 10_000, Output: 1000}, all(delegate("openai/big"), delegate("chat/small"))), // $0.03
			using(llm.Usage{Input: 5000, CacheRead: 60_000, Output: 6000}, say("Spent.")),                      // $0.10
		},
		"openai/big": {using(llm.Usage{Input: 1_000_000, CacheRead: 600_000, Output: 20_000}, say("Expensive."))}, // $5.00
		"chat/small": {say("No price.")},
		"Quiet": {
			using(llm.Usage{Input: 45_000, Output: 1000}, call("read", args{"path": "README.md"})), // $0.10
			using(llm.Usage{}, say("No usage.")),
		},
	})
	l.settings("[models.'openai/big']\n[models.'chat/small']")
	l.withTieredModel()
	s := l.service()
	page := s.console(s.converse(args{"text": "Spend"}))
	page.sees(".markdown", "Spent.")
	page.sees(".page-header .figure", "≥ $5.13")
	page.sees("#sidebar a", "≥ $5.13")
	page.sees("[role=treeitem]", "unknown")
	page.enter("textarea", "/cost ")
	page.sees(".output", "≥ $5.13")
	page.click(".tabs a", "Timeline")
	page.sees(".models tr", "chat/big\t\n\t2\t15K\t60K\t7K\t$0.130")
	page.sees(".models tr", "600K\t20K\t$5.00")
	page.sees(".models .quiet", "≥ $5.13")
	page.inspector().inspect("known-cost")

	page.click("#sidebar a", "Overview")
	page.sees(".tiles", "≥ $5.13")
	l.cadre("-p", "Quiet").exits(0).stderr.has("≥ $0.1000")
	page.sees("#sidebar a", "Quiet")
	page.sees(".tiles", "≥ $5.23")
	l.cadre("sessions").exits(0).stdout.has("≥ $0.1000")
}

func TestConsoleFollowsARunInATerminal(t *testing.T) {
	goOn := make(chan struct{})
	l := newSoleLab(t, script{"Elsewhere": {using(llm.Usage{Input: 10_000, Output: 1000}, all(await(goOn), say("Halfway."), tasks("work")))}, "work": {hang}})
	page := l.service().console("")
	page.sees("#sidebar", "None yet")
	run := l.start("-p", "Elsewhere")
	page.click("#sidebar a", "Elsewhere")
	page.sees(".callout", "Another cadre process")
	close(goOn)
	page.sees(".markdown", "Halfway.")
	page.stands("general-0", "Running")
	page.sees("#sidebar a:has([aria-label=Running])", "$0.030")
	run.kill()
	page.stands("general-0", "Interrupted")
	page.sees("#sidebar a:has([aria-label=Interrupted])", "Elsewhere")
	page.sees("button", "Resume")

	l.serve(script{"": {say("Finished.")}})
	l.cadre("resume", "--headless").exits(0)
	page.stands("general-0", "Completed")
	page.sees("#sidebar a:has([aria-label=Completed])", "Elsewhere")
	page.misses("button", "Resume")
	l.serve(script{"": {echo}})
	l.cadre("resume", "-p", "One more turn").exits(0)
	page.sees(".markdown", "One more turn")
}

func TestConsoleCountsATerminalUIThatStaysOpen(t *testing.T) {
	l := newSoleLab(t, script{"": {
		using(llm.Usage{Input: 45_000, Output: 1000}, say("First.")),  // $0.10
		using(llm.Usage{Input: 95_000, Output: 1000}, say("Second.")), // $0.20
	}})
	page := l.service().console("")
	page.click("#sidebar a", "Overview")
	terminal := l.ui().says("Chat").rests("First.")
	page.sees("#sidebar a:has([aria-label=Completed])", "$0.100")
	terminal.says("More").rests("Second.")
	page.sees(".tiles", "Total cost\n$0.300")
}

func TestReportsAndStatsKeepTheKnownCost(t *testing.T) {
	l := newLab(t, script{"Lead": {tasks("quiet"), echo}, "quiet": {
		using(llm.Usage{Input: 45_000, Output: 1000}, call("read", args{"path": "README.md"})), // $0.10
		using(llm.Usage{}, say("No usage.")),
	}})
	l.cadre("-p", "Lead").exits(0).stdout.has("general-0 completed", "≥ $0.1000")
	l.cadre("stats").exits(0).stdout.has("≥ $0.1000")
	l.cadre("run", "scout", "quiet", "--best-of", "2", "--output-format", "json").field("best_of.attempts.0.[cost_usd,known_cost_usd]", "[null,0.1]")
}
