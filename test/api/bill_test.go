package cadre_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
	. "github.com/cadre/cadre/llm/llmtest"
)

// priceFile describes openai/tiered, whose rates are four times as high above the threshold.
func priceFile(thousands int) string {
	return fmt.Sprintf(`{"tiered": {"litellm_provider": "openai", "mode": "chat", "max_input_tokens": 1000000, "max_output_tokens": 100000,
		"input_cost_per_token": 1e-6, "output_cost_per_token": 5e-6, "cache_read_input_token_cost": 1e-7,
		"input_cost_per_token_above_%[1]dk_tokens": 4e-6, "output_cost_per_token_above_%[1]dk_tokens": 2e-5}}`, thousands)
}

// refresh refreshes the catalogue from a server on loopback.
func (w *world) refresh(source http.HandlerFunc) error {
	server := httptest.NewServer(source)
	defer server.Close()
	opts := w.opts
	opts.Env = append(slices.Clone(opts.Env), "CADRE_CATALOGUE_URL="+server.URL)
	p, err := cadre.Load(opts)
	must(w.t, err)
	defer p.Close()
	_, err = p.RefreshModels(context.Background())
	return err
}

func serveText(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

// tieredWorld runs on openai/tiered over Chat Completions, with answer as the server.
func tieredWorld(t *testing.T, thousands int, answer func(chatRequest) chatReply) *world {
	server := httptest.NewServer(chatServer(answer))
	t.Cleanup(server.Close)
	w := newWorld(t, nil)
	w.opts.Models = nil
	w.opts.Env = append(w.opts.Env, "OPENAI_API_KEY=dummy", "OPENAI_BASE_URL="+server.URL)
	w.opts.Settings.Model = "openai/tiered"
	w.settings("[providers.openai]\nprotocol = 'openai-chat'\nendpoint_limit = 20\n")
	must(t, w.refresh(serveText(priceFile(thousands))))
	return w
}

// TestRandomBudgetsHoldAcrossTiers compares cadre's bill with the provider's own.
func TestRandomBudgetsHoldAcrossTiers(t *testing.T) {
	dear := 0 // requests that fell in the tier
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 1))
		thousands, children, maxCost := 5+rng.IntN(20), 1+rng.IntN(5), 0.3+rng.Float64()
		var mu sync.Mutex
		charged := 0.0
		w := tieredWorld(t, thousands, func(req chatRequest) chatReply {
			mu.Lock()
			defer mu.Unlock()
			reply := chatReply{prompt: req.textBytes, output: 1 + rng.IntN(min(req.maxTokens, 2000)), calls: []string{`read {"path":"a.txt"}`}}
			if rng.IntN(12) == 0 {
				reply.output = req.maxTokens
			}
			if req.brief == "go" && req.turn == 0 {
				reply.output, reply.calls = 50, slices.Repeat([]string{`task {"description":"child","prompt":"child"}`}, children)
			} else {
				reply.calls[0] = fmt.Sprintf(`read {"path":"a.txt","offset":%d}`, 1+req.turn)
			}
			reply.cached = rng.IntN(reply.prompt)
			cost := (float64(reply.prompt-reply.cached) + 0.1*float64(reply.cached) + 5*float64(reply.output)) / 1e6
			if reply.prompt > thousands*1000 {
				cost, dear = cost*4, dear+1
			}
			charged += cost
			return reply
		})
		w.write("a.txt", strings.Repeat("a line of text\n", 400))
		w.opts.Settings.MaxCost = &maxCost
		r := w.prompt("go")
		if r.Status != event.Limit || charged > maxCost || math.Abs(charged-*r.Usage.Cost) > 1e-9 {
			t.Errorf("seed %d: %s; charged $%f of $%f, and reported $%f", seed, r.Status, charged, maxCost, *r.Usage.Cost)
		}
	}
	equal(t, dear > 12, true)
}

func TestStatedCostWinsAndStaysWithinTheBudget(t *testing.T) {
	charged := 0.0
	w := tieredWorld(t, 200, func(req chatRequest) chatReply {
		reply := chatReply{prompt: req.textBytes, output: min(req.maxTokens, 100+req.turn*20_000), calls: []string{fmt.Sprintf(`read {"path":"%d"}`, req.turn)}}
		cost := 3 * float64(reply.prompt+5*reply.output) / 1e6 // three times the catalogue's
		charged += cost
		reply.usage = fmt.Sprintf(`,"cost":%g`, cost)
		return reply
	})
	w.opts.Settings.MaxCost = new(1.0)
	r := w.prompt("go")
	if charged > 1 || charged < 0.9 || math.Abs(charged-*r.Usage.Cost) > 1e-9 {
		t.Errorf("charged $%f, and reported $%f", charged, *r.Usage.Cost)
	}
}

func TestAGatewaysFirstRepliesStayWithinTheBudget(t *testing.T) {
	var mu sync.Mutex
	charged := 0.0
	w := tieredWorld(t, 200, func(req chatRequest) chatReply {
		mu.Lock()
		defer mu.Unlock()
		reply := chatReply{prompt: req.textBytes / 4, output: req.maxTokens}
		cost := 4 * float64(reply.prompt+5*reply.output) / 1e6 // four times the catalogue's
		charged += cost
		reply.usage = fmt.Sprintf(`,"cost":%g`, cost)
		return reply
	})
	w.opts.Settings.MaxCost = new(0.1)
	_, err := w.try(cadre.Open, func(s *cadre.Session) (*cadre.Result, error) {
		return s.RunFlow(w.ctx, cadre.Parallel(slices.Repeat([]cadre.Step{{Agent: "scout", Task: "go"}}, 3)...))
	})
	must(t, err)
	if charged == 0 || charged > 0.1 {
		t.Errorf("charged $%f of $0.10", charged)
	}
}

func TestWhichStatedCostsCount(t *testing.T) {
	for usage, want := range map[string]float64{
		`,"cost":0.5`: 0.5,
		`,"cost":0.1,"is_byok":true,"cost_details":{"upstream_inference_cost":2}`:  2.1,
		`,"cost":0.5,"is_byok":false,"cost_details":{"upstream_inference_cost":2}`: 0.5,
		`,"cost":0.1,"is_byok":true`: 0.006,
		`,"cost":0`:                  0.006,
		`,"cost":-1`:                 0.006,
		`,"cost":1e999`:              0.006,
		`,"cost":null`:               0.006,
	} {
		w := tieredWorld(t, 200, func(chatRequest) chatReply { return chatReply{prompt: 1000, output: 1000, usage: usage} })
		if got := *w.prompt("go").Usage.Cost; math.Abs(got-want) > 1e-9 {
			t.Errorf("%s: got $%f, want $%f", usage, got, want)
		}
	}
}

func TestLongJobCompactsBeforeADearerTier(t *testing.T) {
	for name, c := range map[string]struct {
		turns, reads int
		settings     string
		compacts     bool
	}{
		"many turns":         {20, 1, "", true},
		"one large turn":     {1, 16, "", false},
		"window set by user": {20, 1, "[models.'openai/tiered']\ncontext_window = 900000\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			turns, longest := 0, 0
			w := tieredWorld(t, 100, func(req chatRequest) chatReply {
				reply := chatReply{prompt: req.textBytes / 3, output: 10}
				longest = max(longest, reply.prompt)
				if req.hasTools && turns < c.turns {
					for i := range c.reads {
						reply.calls = append(reply.calls, fmt.Sprintf(`read {"path":"a.txt","offset":%d}`, 1+turns*c.reads+i))
					}
					turns++
				}
				return reply
			})
			w.settings("[providers.openai]\nprotocol = 'openai-chat'\n" + c.settings)
			w.write("a.txt", strings.Repeat(strings.Repeat("text ", 19)+"\n", 300))
			equal(t, w.prompt("go").Status, event.Completed)
			equal(t, len(eventsOf[*event.Compacted](w)) > 0, c.compacts)
			equal(t, longest <= 100_000, c.compacts)
		})
	}
}

func TestRefusedOutputCapFallsBackOnce(t *testing.T) {
	var caps []int
	w := tieredWorld(t, 200, func(req chatRequest) chatReply {
		if caps = append(caps, req.maxTokens); req.maxTokens > 16_384 {
			return chatReply{refusal: "max_tokens is too large: this model supports at most 16384 completion tokens"}
		}
		return chatReply{prompt: 10, calls: []string{`read {"path":"."}`}[min(req.turn, 1):]}
	})
	w.opts.Settings.MaxCost = new(100.0)
	equal(t, w.prompt("go").Status, event.Completed)
	equal(t, fmt.Sprint(caps), "[100000 16384 16384]")
}

// wordy can write 128,000 tokens, at a dollar for 100,000.
const wordy = "[models.'test/main']\ninput_price = 0.01\noutput_price = 10\nmax_output = 128000\n"

func TestBudgetLeavesTheOutputCapWhole(t *testing.T) {
	w := newWorld(t, Script{"go": {Say("done")}})
	w.settings(wordy)
	w.opts.Settings.MaxCost = new(5.0)
	w.prompt("go")
	equal(t, w.last("go").Request.MaxTokens, 128_000)
}

func TestChildrenShareABudgetAndACutReplyWaitsForTheRest(t *testing.T) {
	timed(t, func(t *testing.T) {
		var g gauge
		w := newWorld(t, Script{
			"go":    {All(many("brief", 8), Tasks("long")), Say("done")},
			"brief": {g.around(All(Sleep(time.Minute), Say("ok")))},
			"long":  {g.around(greedy(All(Sleep(time.Second), Say("half"), Stop(llm.StopMaxTokens)))), Say("the rest")},
		})
		w.settings(wordy)
		w.opts.Settings.MaxCost = new(5.0)
		equal(t, w.prompt("go").Count(event.Completed), 10)
		equal(t, g.peak >= 8, true)
		equal(t, w.last("long").Request.MaxTokens, 128_000)
	})
}

func TestBrokenStreamsLeaveMoneyToGoOn(t *testing.T) {
	timed(t, func(t *testing.T) {
		cut := All(Say("half"), broken)
		w := newWorld(t, Script{"go": {read("."), first(cut, first(cut, first(cut, Say("done"))))}})
		w.settings(wordy)
		w.opts.Settings.MaxCost = new(2.0)
		r := w.prompt("go")
		equal(t, r.Response, "done")
		equal(t, r.Usage.Unreported.USD < 1.4, true)
	})
}

func TestBadRefreshLosesNothing(t *testing.T) {
	w := tieredWorld(t, 200, func(chatRequest) chatReply { return chatReply{prompt: 1000, output: 1000} })
	for want, source := range map[string]http.HandlerFunc{
		"HTTP 404":          http.NotFound,
		"not complete JSON": serveText(priceFile(1)[:150]),
		"not a price file":  serveText("<html>Sign in</html>"),
		"no chat model":     serveText(`{"message": "rate limited"}`),
		"EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100000")
			fmt.Fprint(w, priceFile(1))
		},
	} {
		refused(t, w.refresh(source), want, "is unchanged")
	}
	// A good file that no longer lists the model keeps it too.
	must(t, w.refresh(serveText(strings.Replace(priceFile(1), "tiered", "other", 1))))
	equal(t, event.Dollars(w.prompt("go").Usage.Cost), "$0.0060")
}

func TestDoctorSaysTheCataloguesAge(t *testing.T) {
	w := newWorld(t, nil)
	catalogue := func() cadre.Check {
		p, err := cadre.Load(w.opts)
		must(t, err)
		defer p.Close()
		checks := p.Doctor(t.Context())
		return checks[slices.IndexFunc(checks, func(c cadre.Check) bool { return c.Name == "catalogue" })]
	}
	w.write(filepath.Join(w.home, ".local/state/cadre/models.txt"), "damaged")
	has(t, catalogue().Detail, "built-in prices of 20", "is not a model table", "cadre models --refresh")
	must(t, w.refresh(serveText(priceFile(200))))
	equal(t, catalogue().Verdict, cadre.Fine)
	has(t, catalogue().Detail, "0 days old")
}
