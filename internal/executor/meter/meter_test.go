package meter_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/limit"
)

func forEachAPI(t *testing.T, test func(*testing.T, *world)) {
	for _, a := range apis {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, a))
		})
	}
}

func TestARequestIsForwardedAndBilledByItsOwnModel(t *testing.T) {
	forEachAPI(t, func(t *testing.T, w *world) {
		spend := w.run(func() {
			for model := range prices {
				if got := do(w.request(model, `\u00e9 <`, "")); got.status != http.StatusOK || got.body != w.answer(1000, 10) || !strings.Contains(w.sent().Raw, `"\u00e9 <"`) {
					t.Errorf("sent %s and got %+v", w.sent().Raw, got)
				}
			}
		}).Spend
		if spend.Requests != 2 || spend.Total() != 2020 || math.Abs(spend.USD-0.01111) > 1e-9 {
			t.Errorf("the bill is %+v", spend)
		}
	})
}

// The provider counts a token for each byte, writes up to the output cap, and breaks some streams.
func TestABudgetHoldsAgainstTheProvidersOwnTally(t *testing.T) {
	forEachAPI(t, func(t *testing.T, w *world) {
		for _, budget := range []event.Amount{{USD: 2}, {Tokens: 400_000}} {
			var tally event.Amount
			rng := rand.New(rand.NewPCG(1, 2))
			w.Supervisor.Budget, w.refusals = budget, nil
			w.serve = func(out http.ResponseWriter, r *http.Request, body string) {
				input, output, price := len(body), int(gjson.Get(body, w.capField).Int()), prices["cheap"]
				if strings.Contains(r.URL.Path+body, "dear") {
					price = prices["dear"]
				}
				if output == 0 {
					t.Errorf("no output cap in %.200s", body)
				}
				w.mu.Lock()
				tally = tally.Plus(event.Amount{Tokens: input + output, USD: float64(input+output) * price / 1e6})
				breaks := rng.IntN(5) == 0
				w.mu.Unlock()
				if breaks {
					panic(http.ErrAbortHandler)
				}
				fmt.Fprint(out, w.answer(input, output))
			}
			agent := w.run(func() {
				var programs sync.WaitGroup
				for _, model := range []string{"cheap", "dear", "cheap", "dear"} {
					programs.Go(func() {
						got := response{}
						for got.status != http.StatusBadRequest && got.err == nil {
							got = do(w.request(model, strings.Repeat("word ", 1000), ""))
						}
						w.wantRefusal(got, http.StatusBadRequest, "budget")
					})
				}
				programs.Wait()
			})
			used := max(tally.USD/2*min(budget.USD, 1), float64(tally.Tokens*min(budget.Tokens, 1))/400_000)
			if charged := agent.Spend.Charged(); used > 1 || used < 0.7 || charged.Tokens < tally.Tokens || agent.Reserved != (event.Amount{}) {
				t.Errorf("under %+v, the provider counted %+v and cadre %+v, with %+v reserved", budget, tally, charged, agent.Reserved)
			}
			if _, ok := errors.AsType[*limit.Exceeded](errors.Join(w.refusals...)); !ok {
				t.Errorf("the refusals were %v", w.refusals)
			}
		}
	})
}

func TestOnlyALiveTokenGetsInferenceAndTokenCounts(t *testing.T) {
	forEachAPI(t, func(t *testing.T, w *world) {
		w.run(func() {
			wrong := w.request("cheap", "hi", "")
			wrong.Header.Set(w.keyHeader, realKey)
			w.wantRefusal(do(wrong), http.StatusUnauthorized, "token")
			get := w.request("cheap", "hi", "")
			get.Method = http.MethodGet
			w.wantRefusal(do(get), http.StatusNotFound, "only inference")
			for _, path := range []string{"/v1/files", "/v1/messages/batches", "/v1/responses/compact", "/v1beta/models/m:embedContent", "/v1beta/models/a/b:generateContent"} {
				w.wantRefusal(do(w.post(path, `{"model":"cheap"}`)), http.StatusNotFound, "only inference")
			}
			for _, body := range []string{"", "[1]", "{}", `{"a":1}{}`, `{"a":`, `{"model":"cheap","mod\u0065l":"dear"}`, strings.Repeat(`{"a":`, 20_000)} {
				w.wantRefusal(do(w.post(w.path, body)), http.StatusBadRequest, "JSON")
			}
			w.meter.Close()
			w.wantRefusal(do(w.request("cheap", "hi", "")), http.StatusUnauthorized, "ended")
		})
		if len(w.bodies) > 0 || len(w.refusals) > 0 {
			t.Errorf("the provider got %q, and the refusals were %v", w.bodies, w.refusals)
		}
	})
}

func TestCountingTokensIsFree(t *testing.T) {
	for path, a := range map[string]api{"/v1/messages/count_tokens": messages, "/v1/responses/input_tokens": responses, "/v1beta/models/cheap:countTokens": gemini} {
		w := newWorld(t, a)
		w.Supervisor.Budget.Tokens = 1
		w.serve = func(out http.ResponseWriter, _ *http.Request, _ string) { fmt.Fprint(out, `{"input_tokens":7}`) }
		var got response
		if spend := w.run(func() { got = do(w.post(path, `{"model":"cheap"}`)) }).Spend; got.body != `{"input_tokens":7}` || spend.Requests > 0 {
			t.Errorf("%s: got %+v and the bill %+v", path, got, spend)
		}
	}
}

func TestADollarBudgetRefusesAModelWithoutAPrice(t *testing.T) {
	w := newWorld(t, responses)
	w.Supervisor.Budget.USD = 1
	w.run(func() { w.wantRefusal(do(w.request("unknown", "hi", "")), http.StatusBadRequest, "budget") })
	if len(w.bodies) > 0 || !strings.Contains(fmt.Sprint(w.refusals), "no known price") {
		t.Errorf("the provider got %q, and the refusals were %v", w.bodies, w.refusals)
	}
}

func TestAProvidersErrorIsPassedOnWithoutTheKey(t *testing.T) {
	for status, refusals := range map[int]int{http.StatusTooManyRequests: 0, http.StatusUnauthorized: 1} {
		w := newWorld(t, messages)
		w.Supervisor.Budget.USD = 1
		w.serve = func(out http.ResponseWriter, _ *http.Request, _ string) {
			out.Header().Set("Retry-After", "7")
			out.Header().Set("X-Echo", realKey)
			http.Error(out, `{"error":{"message":"not `+realKey+`"}}`, status)
		}
		var got response
		charged := w.run(func() { got = do(w.request("cheap", "hi", "")) }).Spend.Charged()
		if got.status != status || got.body != `{"error":{"message":"not [key]"}}`+"\n" || got.header.Get("Retry-After") != "7" ||
			strings.Contains(fmt.Sprint(got, w.refusals), realKey) || charged != (event.Amount{}) || len(w.refusals) != refusals {
			t.Errorf("got %+v, the charge %+v and the refusals %v", got, charged, w.refusals)
		}
	}
}

func TestABrokenStreamBreaksForTheProgramToo(t *testing.T) {
	w := newWorld(t, chat)
	w.serve = func(out http.ResponseWriter, _ *http.Request, _ string) {
		fmt.Fprint(out, `data: {"choices":[{"delta":{"content":"h"}}]}`+"\n\n")
		out.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
	w.run(func() {
		if got := do(w.request("cheap", "hi", "")); got.err == nil {
			t.Errorf("got %+v", got)
		}
	})
}

func TestRequestsInFlightAreReservedTogetherAndBilledAtTheEnd(t *testing.T) {
	w := newWorld(t, messages)
	w.Supervisor.Budget.USD = 100
	w.serve = func(out http.ResponseWriter, r *http.Request, body string) {
		if !strings.Contains(body, "endless") {
			fmt.Fprint(out, w.answer(1000, 10))
			return
		}
		fmt.Fprint(out, "data: "+w.reply[1]+"\n\n")
		out.(http.Flusher).Flush()
		<-r.Context().Done()
	}
	var reserved event.Amount
	agent := w.run(func() {
		for _, text := range []string{"endless", "endless", "brief"} {
			resp, err := http.DefaultClient.Do(w.request("cheap", text, "")) // It returns only if the stream's start is passed on at once.
			if err != nil {
				t.Error(err)
				return
			}
			t.Cleanup(func() { resp.Body.Close() })
			if text == "brief" {
				_, _ = io.Copy(io.Discard, resp.Body)
			}
		}
		w.agent.View(func(self *event.Agent) { reserved = self.Reserved })
	})
	if reserved.Tokens < 2*64_000 || reserved.Tokens > 3*64_000 || agent.Spend.Unreported.Tokens != reserved.Tokens || agent.Reserved != (event.Amount{}) {
		t.Errorf("%+v was reserved, and in the end the bill is %+v, with %+v reserved", reserved, agent.Spend, agent.Reserved)
	}
}

func TestAProgramThatLeavesBeforeTheUsageIsBilledExactly(t *testing.T) {
	w := newWorld(t, chat)
	w.Supervisor.Budget.USD = 1
	left := make(chan struct{})
	w.serve = func(out http.ResponseWriter, _ *http.Request, body string) {
		first, rest, _ := strings.Cut(w.answer(1000, 10), "\n\n")
		fmt.Fprint(out, first+"\n\n")
		out.(http.Flusher).Flush()
		if <-left; gjson.Get(body, "stream_options.include_usage").Bool() {
			fmt.Fprint(out, rest)
		}
	}
	spend := w.run(func() {
		ctx, leave := context.WithCancel(t.Context())
		resp, err := http.DefaultClient.Do(w.request("cheap", "hi", "").WithContext(ctx))
		if leave(); err == nil {
			resp.Body.Close()
		}
		close(left)
	}).Spend
	if spend.Charged().Tokens != 1010 {
		t.Errorf("the bill is %+v", spend)
	}
}

func TestTheCostIsUnknownOnceTheProviderHasSearched(t *testing.T) {
	for block, searched := range map[string]bool{`{"type":"web_search_tool_result"}`: true, `{"type":"text","text":"\"web_search_tool_result\""}`: false} {
		w := newWorld(t, messages)
		w.serve = func(out http.ResponseWriter, _ *http.Request, _ string) {
			fmt.Fprintf(out, "data: {\"type\":\"content_block_start\",\"index\":1,\"content_block\":%s}\n\n%s", block, w.answer(1000, 10))
		}
		spend := w.run(func() { do(w.request("cheap", "Look it up.", "")) }).Spend
		if spend.Unpriced != searched || spend.Requests != 1 || math.Abs(spend.USD-0.00101) > 1e-9 {
			t.Errorf("with %s, the bill is %+v", block, spend)
		}
	}
}
