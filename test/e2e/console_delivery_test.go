//go:build linux

package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// An interceptor handles the next POST whose path contains route. It may pass the request on to next.
type interceptor struct {
	route  string
	handle func(w http.ResponseWriter, r *http.Request, next http.Handler)
}

// A gateway is a reverse proxy that serves each server under its own path prefix.
type gateway struct {
	*httptest.Server
	waiting atomic.Pointer[interceptor]
}

func newGateway(t testing.TB, servers map[string]*service) *gateway {
	g, mux := new(gateway), http.NewServeMux()
	for prefix, s := range servers {
		target, err := url.Parse(s.url)
		must(t, err)
		mux.Handle(prefix+"/", http.StripPrefix(prefix, httputil.NewSingleHostReverseProxy(target)))
	}
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i := g.waiting.Load()
		if i != nil && r.Method == http.MethodPost && strings.Contains(r.URL.Path, i.route) && g.waiting.CompareAndSwap(i, nil) {
			i.handle(w, r, mux)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(g.Close)
	return g
}

func (g *gateway) intercept(route string, handle func(http.ResponseWriter, *http.Request, http.Handler)) {
	g.waiting.Store(&interceptor{route, handle})
}

// consoleBehindAGateway opens a session through a reverse proxy, under a path prefix.
func (s *service) consoleBehindAGateway(session string) (*browser, *gateway) {
	g := newGateway(s, map[string]*service{"/tools/cadre": s})
	page := s.browser()
	page.act(chromedp.Navigate(g.URL + "/tools/cadre/#token=" + serverToken + "&session=" + path.Base(session)))
	return page, g
}

func (t *browser) holds(selector, value string) {
	t.Helper()
	t.until(`(selector, value) => document.querySelector(selector)?.value === value`, selector, value)
}

func TestConsoleSaysWhatBecameOfAMessage(t *testing.T) {
	s := newSoleLab(t, script{"": {all(say("Working."), hang)}}).service()
	session := s.converse(args{"text": "Work"})
	page, proxy := s.consoleBehindAGateway(session)
	page.sees(".markdown", "Working.")
	page.expected.Store(true)
	stored := func(text string) int {
		return len(s.get(session + "/agents/lead/transcript").at(`entries.#(text=="` + text + `")#`).Array())
	}

	for text, loseReply := range map[string]func(http.ResponseWriter){
		"Timed out": func(w http.ResponseWriter) { w.WriteHeader(http.StatusGatewayTimeout) },
		"Cut off":   func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	} {
		proxy.intercept("/v1/input", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(httptest.NewRecorder(), r)
			loseReply(w)
		})
		page.enter("textarea", text)
		page.sees(".bubble", text)
		page.holds("textarea", "")
		equal(t, page.count("[role=alert]"), 0)
		equal(t, stored(text), 1)
	}

	proxy.intercept("/v1/input", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	page.enter("textarea", "Dropped")
	page.sees("[role=alert]", "Not sent")
	equal(t, stored("Dropped"), 0)
	page.press(kb.Enter)
	page.holds("textarea", "")
	equal(t, stored("Dropped"), 1)
}

func TestConsoleKeepsUnreadAndUnsentText(t *testing.T) {
	end := make(chan struct{})
	s := newSoleLab(t, script{"Work": {tasks("part"), all(say("Working."), hang)}, "part": {all(await(end), say("Done."))}, "": {echo}}).service()
	session := s.converse(args{"text": "Work"})
	page := s.console(session)
	page.click("[role=treeitem]", "general-0")
	page.click("dialog textarea", "")
	page.press("Half a thought")
	close(end)
	page.sees("dialog .badge", "Completed")
	page.holds("dialog textarea", "Half a thought")
	page.inspector().inspect("ended-draft")
	page.click("dialog button", "Move your text to the lead")
	page.holds("main textarea", "Half a thought")
	page.sees(".markdown", "Working.")

	page.enter("textarea", "")
	page.sees(".receipt", "Queued")
	page.click("button", "Stop all")
	page.sees(".receipt", "The agent will read it when it continues")
	page.click(".receipt button", "Take back")
	page.holds("textarea", "Half a thought")
	page.misses(".receipt", "")
	s.serve(script{"": {say("Read once.")}})
	page.enter("textarea", "")
	page.sees(".markdown", "Read once.")
	equal(t, strings.Count(s.asked()[0].Raw, "Half a thought"), 1)
}

func TestConsoleSaysWhenAnAnswerDidNotCount(t *testing.T) {
	l := newSoleLab(t, script{"": {
		write("raced.txt", "x"), call("ask", args{"question": "Edit src/__init__.py, src/**/*.py and lib/**/*.js, or **none**?"}),
		tasks("a", "b"), all(echo, hang),
	}})
	l.settings("max_spawns_per_turn = 1")
	s := l.service()
	page, proxy := s.consoleBehindAGateway(s.converse(args{"text": "Ask"}))
	answerElsewhere := func(body args) { s.post("/v1/approvals/"+s.get("/v1/approvals").at("approvals.0.id").Str, body) }
	page.expected.Store(true)

	proxy.intercept("/v1/approvals/", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		answerElsewhere(args{"yes": true})
		next.ServeHTTP(w, r)
	})
	page.click(".ask button", "Deny")
	page.sees(".ask", "Edit src/__init__.py, src/**/*.py and lib/**/*.js, or none?")
	page.sees("[role=alert]", "Your “Deny” did not count")
	page.sees("[role=alert]", "already been allowed")
	equal(t, l.read("raced.txt"), "x")
	equal(t, page.count(".ask a[href^=http]"), 0)
	page.inspector().inspect("too-late")
	page.click("button", "Dismiss")

	page.click(".ask input", "")
	page.press("A long answer")
	answerElsewhere(args{"text": "None"})
	page.sees("[role=alert]", "A long answer")
	page.click("button", "Dismiss")

	page.sees(".ask", "has reached a limit")
	page.enter(".ask input", "One is plenty")
	page.sees(".markdown", "One is plenty")
	equal(t, page.count("[role=alert]"), 0)
}

func TestARequestWithAKeyIsCarriedOutAtMostOnce(t *testing.T) {
	s := newLab(t, script{"": {say("Done.")}}).service()
	post := func(route, key string) served {
		r := s.request(t.Context(), "POST "+route, args{"text": "Work"})
		r.Header.Set("Idempotency-Key", key)
		return s.do(r)
	}
	first := post("/v1/sessions", "a").is(201)
	equal(t, post("/v1/sessions", "a").is(201).body, first.body)
	equal(t, post("/v1/outcome", "a").is(201).body, first.body)
	post("/v1/outcome", "late").is(424)
	post("/v1/sessions", "late").is(424)
	post("/v1/sessions", strings.Repeat("k", 201)).is(422)
	equal(t, s.get("/v1/sessions").at("sessions.#").Int(), 1)
}
