package cadre_test

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
	. "github.com/cadre/cadre/llm/llmtest"
)

// A stranger is an agent on the SDK's server, which does what its message says.
type stranger struct {
	*httptest.Server
	card    a2a.AgentCard
	before  func(w http.ResponseWriter, r *http.Request) (handled bool)
	working chan struct{}
	resume  chan struct{}

	mu  sync.Mutex
	log []string
	ids map[string]int
}

// hire gives w the agent "far".
func hire(w *world) *stranger {
	s := &stranger{working: make(chan struct{}, 9), resume: make(chan struct{}), ids: map[string]int{}}
	rpc := a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(s, a2asrv.WithLogger(slog.New(slog.DiscardHandler))))
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.before != nil && s.before(w, r):
		case r.Method == http.MethodGet:
			a2asrv.NewStaticAgentCardHandler(&s.card).ServeHTTP(w, r)
		default:
			rpc.ServeHTTP(w, r)
		}
	}))
	w.t.Cleanup(s.Close)
	s.card.Capabilities.Streaming = true
	s.card.SupportedInterfaces = []*a2a.AgentInterface{a2a.NewAgentInterface(s.URL, a2a.TransportProtocolJSONRPC)}
	w.opts.Trust = true
	w.write("AGENTS.md", "The project's own instructions.")
	w.agent("far", "remote: "+s.URL)
	return s
}

// note logs text after the numbers of its context and task.
func (s *stranger) note(c *a2asrv.ExecutorContext, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range []string{c.ContextID, string(c.TaskID)} {
		if s.ids[id] == 0 {
			s.ids[id] = len(s.ids) + 1
		}
	}
	s.log = append(s.log, fmt.Sprintf("%d/%d %s", s.ids[c.ContextID], s.ids[string(c.TaskID)], text))
}

func (s *stranger) heard() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.log, "; ")
}

func (s *stranger) Execute(ctx context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		text := c.Message.Parts[0].Text()
		s.note(c, text)
		move := func(state a2a.TaskState, said string, usd any) {
			e := a2a.NewStatusUpdateEvent(c, state, a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(said)))
			e.SetMeta(llm.CostKey, usd)
			yield(e, nil)
		}
		if text == "chat" {
			yield(a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("just a message")), nil)
			return
		}
		if c.StoredTask == nil {
			yield(a2a.NewSubmittedTask(c, c.Message), nil)
		}
		move(a2a.TaskStateWorking, "thinking", nil)
		var usd any
		switch text {
		case "ask":
			move(a2a.TaskStateInputRequired, "Which one?", 0.25)
			return
		case "fail":
			yield(a2a.NewArtifactEvent(c, a2a.NewTextPart("half a page")), nil)
			move(a2a.TaskStateFailed, "out of paper", nil)
			return
		case "wait":
			s.working <- struct{}{}
			select {
			case <-s.resume:
			case <-ctx.Done():
				return
			}
		case "draw":
			chart := a2a.NewArtifactEvent(c, &a2a.Part{Content: a2a.Raw{0, 1}, Filename: "../../chart.png", MediaType: "image/png"})
			yield(chart, nil)
			yield(a2a.NewArtifactUpdateEvent(c, chart.Artifact.ID, &a2a.Part{Content: a2a.Raw{2, 3}}), nil)
		case "blue":
			usd = 1.0
		}
		first := a2a.NewArtifactEvent(c, a2a.NewTextPart("did "))
		yield(first, nil)
		yield(a2a.NewArtifactUpdateEvent(c, first.Artifact.ID, a2a.NewTextPart(text)), nil)
		move(a2a.TaskStateCompleted, "bye", usd)
	}
}

func (s *stranger) Cancel(_ context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	s.note(c, "cancel")
	return func(yield func(a2a.Event, error) bool) {
		yield(a2a.NewStatusUpdateEvent(c, a2a.TaskStateCanceled, nil), nil)
	}
}

func (w *world) far(prompt string) *cadre.Result {
	w.t.Helper()
	r, err := w.try(cadre.Open, func(s *cadre.Session) (*cadre.Result, error) {
		return s.Run(w.ctx, cadre.Job{Agent: "far", Prompt: prompt})
	})
	must(w.t, err)
	return r
}

func TestARemoteAgentGetsOnlyItsBrief(t *testing.T) {
	w := newWorld(t, Script{"lead": {task("sum", Args{"agent": "far"}), Echo}})
	s := hire(w)
	w.opts.Deltas = true
	r := w.prompt("lead")
	equal(t, s.heard(), "1/2 sum")
	has(t, r.Response, "did sum", "unverified", "cost unknown")
	var streamed string
	for _, e := range eventsOf[*event.Delta](w) {
		if d := e.Body.(*event.Delta); e.Agent == "far-0" {
			streamed += d.Reasoning + d.Text + "|"
		}
	}
	equal(t, streamed, "thinking\n|did |sum|")
}

func TestARemoteQuestionIsAnsweredInItsTask(t *testing.T) {
	for _, streams := range []bool{true, false} {
		w := newWorld(t, nil)
		s := hire(w)
		s.card.Capabilities.Streaming = streams
		w.attend(func(q *event.Question) event.Answer {
			equal(t, q.Text, "Which one?")
			return event.Answer{Text: "blue"}
		})
		r := w.far("ask")
		equal(t, r.Response, "did blue")
		equal(t, event.Dollars(r.Usage.Cost), "$1.00")
		equal(t, w.resume("more").Response, "did more")
		equal(t, s.heard(), "1/2 ask; 1/2 blue; 1/3 more")
	}
}

func TestARemoteQuestionOutlivesAnInterruptionButNotAStop(t *testing.T) {
	w := newWorld(t, nil)
	s := hire(w)
	asked := func(then func()) {
		w.opts.Attended, w.on = true, func(e event.Event) {
			if event.Is[*event.QuestionAsked](e) {
				then()
			}
		}
	}
	asked(func() { w.interrupt() })
	equal(t, w.far("ask").Status, event.Canceled)
	w.attend(func(*event.Question) event.Answer { return event.Answer{Text: "blue"} })
	equal(t, w.resume("").Response, "did blue")
	asked(func() { w.send(event.Stop, "far-0", "") })
	equal(t, w.resume("ask").Status, event.Canceled)
	equal(t, s.heard(), "1/2 ask; 1/2 blue; 1/3 ask; 1/3 cancel")
}

func TestAStopCancelsTheRemoteTask(t *testing.T) {
	w := newWorld(t, nil)
	s := hire(w)
	go func() { <-s.working; w.interrupt() }()
	equal(t, w.far("wait").Status, event.Canceled)
	equal(t, s.heard(), "1/2 wait; 1/2 cancel")
}

func TestABrokenRemoteStreamIsFollowedAndNotSentAgain(t *testing.T) {
	w := newWorld(t, nil)
	s := hire(w)
	w.opts.Deltas, w.on = true, func(e event.Event) {
		if d, ok := e.Body.(*event.Delta); ok && d.Reasoning != "" {
			s.CloseClientConnections()
			close(s.resume)
		}
	}
	equal(t, w.far("wait").Response, "did wait")
	equal(t, s.heard(), "1/2 wait")
}

func TestRemoteOutcomes(t *testing.T) {
	refuse := func(statuses ...int) func(*stranger) {
		return func(s *stranger) {
			s.before = func(w http.ResponseWriter, r *http.Request) bool {
				if r.Method != http.MethodPost || len(statuses) == 0 {
					return false
				}
				w.WriteHeader(statuses[0])
				statuses = statuses[1:]
				return true
			}
		}
	}
	for _, c := range []struct {
		prompt      string
		setup       func(*stranger)
		want, heard string
	}{
		{"chat", refuse(), "just a message", "1/2 chat"},
		{"fail", refuse(), "its task failed: out of paper", "1/2 fail"},
		{"busy", refuse(429), "did busy", "1/2 busy"},
		{"gateway", refuse(502), "not sent again", ""},
		{"locked", refuse(401), "set CADRE_A2A_TOKENS=http://127.0.0.1:", ""},
		{"gone", func(s *stranger) { s.Close() }, "check that a server is running", ""},
		{"old", func(s *stranger) { s.card.SupportedInterfaces = nil }, "must speak A2A 1.0", ""},
	} {
		t.Run(c.prompt, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, Script{c.prompt: {Say("the fallback")}})
			w.opts.Settings.FallbackModel = "test/main"
			s := hire(w)
			c.setup(s)
			r := w.far(c.prompt)
			if r.Error != nil {
				r.Response += "|" + *r.Error
			}
			has(t, r.Response, c.want)
			equal(t, strings.HasPrefix(r.Response, "half a page|"), c.prompt == "fail")
			equal(t, s.heard(), c.heard)
		})
	}
}

func TestARemoteTokenGoesOnlyToItsOrigin(t *testing.T) {
	w := newWorld(t, Script{"lead": {shell("env"), Echo}})
	other, s := hire(w), hire(w)
	var got []string
	s.before = func(_ http.ResponseWriter, r *http.Request) bool {
		got = append(got, r.Header.Get("Authorization"))
		return false
	}
	w.opts.Env = append(w.opts.Env, "CADRE_A2A_TOKENS="+other.URL+"=dummy-other "+s.URL+"/=dummy-token==")
	equal(t, w.far("go").Response, "did go")
	equal(t, strings.Join(slices.Compact(got), ","), "Bearer dummy-token==")

	s.card.SupportedInterfaces = other.card.SupportedInterfaces
	has(t, *w.far("go").Error, "it points to "+other.URL)
	equal(t, other.heard(), "")

	w.opts.Yes = true
	r := w.prompt("lead")
	has(t, r.Response, "HOME=")
	lacks(t, r.Response, "A2A")
}

func TestMalformedRemoteTokensAreNamedAndNeverShownOrSent(t *testing.T) {
	for _, form := range []string{"dummy-token", "dummy-token==", "URL=", "URL=Bearer dummy-token", "localhost:1=dummy-token", "URL=a,URL=dummy-token"} {
		w := newWorld(t, nil)
		s := hire(w)
		w.opts.Env = append(w.opts.Env, "CADRE_A2A_TOKENS="+strings.ReplaceAll(form, "URL", s.URL))
		_, err := w.tryRun("far")
		refused(t, err, " of CADRE_A2A_TOKENS is not ORIGIN=TOKEN")
		lacks(t, err.Error(), "dummy-token")
		equal(t, s.heard(), "")
	}
}

func TestOnlyAnAgentsRemoteReachesOne(t *testing.T) {
	w := newWorld(t, nil)
	s := hire(w)
	w.model("test/main", Script{"lead": {task("go", Args{"model": "a2a/" + s.URL}), Echo}})
	w.settings(fmt.Sprintf("[models.%q]", "a2a/"+s.URL))
	has(t, w.prompt("lead").Response, "may not pick")

	w.agent("far", "model: a2a/"+s.URL)
	_, err := w.tryRun("far")
	refused(t, err, "is not a model")

	w.agent("far", "remote: "+s.URL)
	w.opts.Settings.MaxCost = new(1.0)
	_, err = w.tryRun("far")
	refused(t, err, "nothing bounds what the remote agent")
	equal(t, s.heard(), "")
}

func TestACrashNeverSendsARemoteJobTwiceUnasked(t *testing.T) {
	w := newWorld(t, nil)
	far := hire(w)
	_, err := w.tryRun("far")
	must(t, err)
	w.crashBefore(eventOf[*event.RemoteTaskStarted](w, "far-0"))
	sent := len(far.log)
	has(t, *w.resume("").Error, "outcome unknown")
	equal(t, len(far.log), sent)
	equal(t, w.resume("").OK, true)
}

func TestAResumeAfterACrashGetsTheRemoteTasksResult(t *testing.T) {
	for _, billed := range []bool{false, true} {
		w := newWorld(t, nil)
		far := hire(w)
		w.far("blue")
		if billed {
			w.crashBefore(eventOf[*event.ModelReplied](w, "far-0"))
		} else {
			w.crashBefore(eventOf[*event.Billed](w, "far-0"))
		}
		r := w.resume("")
		equal(t, r.Response, "did blue")
		equal(t, *r.Usage.Cost, 1.0)
		equal(t, far.heard(), "1/2 blue")
	}
}

func TestARemoteAgentsFilesAreSavedWhole(t *testing.T) {
	w := newWorld(t, nil)
	hire(w)
	report := w.far("draw").Response
	has(t, report, `[file "../../chart.png", 4 bytes of image/png, saved as `, "did draw")
	_, path, _ := strings.Cut(report, "saved as ")
	path, _, _ = strings.Cut(path, "]")
	has(t, path, "/sessions/", "/out/chart-", ".png")
	data, err := os.ReadFile(path)
	must(t, err)
	equal(t, string(data), "\x00\x01\x02\x03")
}

func TestReadonlyReachesOnlyARemoteAgentThatIsSaidToRead(t *testing.T) {
	w := newWorld(t, nil)
	s := hire(w)
	w.opts.Settings.Mode = "readonly"
	_, err := w.tryRun("far")
	refused(t, err, "cannot be kept from writing")
	equal(t, s.heard(), "")

	w.agent("far", "mode: readonly\nremote: "+s.URL)
	r := w.far("sum")
	equal(t, r.OK, true)
	has(t, r.Agents[0].Notes[0], "unverified")
}
