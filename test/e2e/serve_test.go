//go:build linux

package e2e

import (
	"context"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/cadre/cadre/llm/llmtest"
)

func TestServeRefusesBadRequestsAndStartsNothing(t *testing.T) {
	l := newLab(t, script{"": {say("fine")}})
	s := l.service("--max-cost=2", "--host=cadre.test")
	job := `"agent":"scout","task":"look"`
	for _, c := range []struct {
		route, body, header string
		status              int
		cause               string
	}{
		{"POST /subagents/run", "{" + job + "}", "Authorization: ", 401, "token"},
		{"POST /subagents/run", "{" + job + "}", "Authorization: Bearer wrong", 401, "token"},
		{"GET /metrics", "", "Authorization: ", 401, "token"},
		{"GET /openapi.json", "", "Authorization: ", 401, "token"},
		{"GET /a2a/scout/.well-known/agent-card.json", "", "Authorization: ", 401, "token"},
		{"POST /subagents/run", "{" + job + "}", "Origin: http://other.test", 403, "Origin"},
		{"GET /v1/sessions", "", "Origin: http://127.0.0.1:1", 403, "Origin"},
		{"GET /healthz", "", "Host: other.test", 403, "Host"},
		{"POST /subagents/run", "{" + job + "}", "Content-Type: text/plain", 415, "application/json"},
		{"POST /subagents/run", "{" + job, "", 400, "JSON"},
		{"POST /subagents/run", "{" + job + `,"yes":true}`, "", 422, "body.yes"},
		{"POST /subagents/run", `{"agent":"scot","task":"look"}`, "", 422, "scout"},
		{"POST /subagents/run", `{"agent":"scout","task":" "}`, "", 422, "empty"},
		{"POST /subagents/run", "{" + job + `,"branch":"nowhere"}`, "", 422, "one of repo"},
		{"POST /subagents/run", "{" + job + `,"mode":"auto"}`, "", 422, "mode is ask"},
		{"POST /subagents/run", "{" + job + `,"limits":{"max_cost":3}}`, "", 422, "max_cost is 2"},
		{"POST /subagents/run", `{"agent":"scout","task":"` + strings.Repeat("a", 8<<20) + `"}`, "", 413, "too large"},
		{"POST /subagents/parallel", `{"tasks":[["scout","a"],{"agent":"scout","tsk":"b"}]}`, "", 422, "body.tasks[1]"},
		{"POST /subagents/parallel", `{"tasks":[["scout","a"],["nobody","b"]]}`, "", 422, "nobody"},
		{"POST /subagents/chain", `{"steps":["scout:{outputs.none}"]}`, "", 422, "outputs.none"},
		{"POST /subagents/chain", `{"steps":[` + strings.Repeat(`{"parallel":[`, 4000) + `"scout:a"` + strings.Repeat(`]}`, 4000) + `]}`, "", 422, "not a step"},
		{"POST /subagents/run_chain", `{"name":"none"}`, "", 422, "none"},
		{"POST /v1/sessions", `{"text":"look","agent":"nobody"}`, "", 422, "nobody"},
		{"POST /v1/sessions", `{}`, "", 422, "empty"},
		{"GET /v1/sessions/latest", "", "", 404, "no session"},
		{"GET /v1/watch?tree=true&session=none", "", "", 404, "no session"},
		{"GET /subagents?brnch=docs", "", "", 422, "brnch"},
		{"GET /subagents?branch=repo&branch=docs", "", "", 422, "twice"},
		{"GET /v1/watch", "", "", 422, "overview"},
		{"POST /v1/approvals/none", `{"yes":true}`, "", 404, "nothing waits"},
		{"GET /subagents/run", "", "", 405, "not served"},
		{"GET /v1/nothing", "", "", 404, "not served"},
	} {
		r := s.request(t.Context(), c.route, c.body)
		if name, value, _ := strings.Cut(c.header, ": "); name == "Host" {
			r.Host = value
		} else if name != "" {
			r.Header.Set(name, value)
		}
		s.do(r).is(c.status, c.cause)
	}
	equal(t, len(l.asked()), 0)
	equal(t, len(l.sessions()), 0)

	r := s.request(t.Context(), "GET /healthz", nil)
	r.Header, r.Host = http.Header{"Origin": {"https://cadre.test"}}, "cadre.test"
	s.do(r).is(200)
	s.get("/a2a/scout/.well-known/agent-card.json").is(200, "scout")
}

func TestServeGivesUpOnASlowBody(t *testing.T) {
	s := newLab(t, nil).service()
	var conns []net.Conn
	for _, path := range []string{"/subagents/run", "/a2a/scout"} {
		conns = append(conns, s.promise(path, 99))
	}
	for _, conn := range conns {
		equal(t, s.statusOn(conn), 408)
	}
}

func TestServeMakesATokenAndExplainsMistakes(t *testing.T) {
	l := newLab(t, nil)
	p := l.start("serve", "--listen", "127.0.0.1:0")
	p.stdout.await("/#token=", "\n")
	url, token, _ := strings.Cut(strings.Fields(p.stdout.String())[4], "/#token=")
	s := &service{l, p, url, http.DefaultClient}
	s.get("/").is(200, "<html")
	r := s.request(t.Context(), "GET /v1/workspaces", nil)
	s.do(r).is(401)
	r.Header.Set("Authorization", "bearer "+token)
	s.do(r).is(200).field("workspaces.#.[name,default,model,mode]", `[["repo",true,"chat/big","ask"]]`)

	l.cadre("serve", "--listen", strings.TrimPrefix(url, "http://")).complains(2, "in use", "--listen")
	l.cadre("serve", "--worktree").complains(2, "serve cannot be used with")
	l.cadre("serve", "--workspace", "docs").complains(2, "NAME=DIR")
	l.cadre("serve", "--workspace", "a=.", "--workspace", "a=..").complains(2, "a different name for each folder")
	l.cadre("serve", "--workspace", "a=nowhere").complains(2, "nowhere")
	p.interrupt().exits(0)
}

func TestARequestPicksAWorkspaceAndNarrows(t *testing.T) {
	l := newLab(t, script{"edit": {write("made", "text"), say("tried")}, "loop": {shell("ls")}, "env": {shell("env"), echo}})
	l.write("../other/README.md", "# Other\n")
	s := l.service("--yes", "--mode=edit", "--workspace=main=.", "--workspace=other=../other")
	s.post("/subagents/run", args{"agent": "worker", "task": "edit", "mode": "ask"}).is(200).field("denied.#.unanswered", "[true]")
	s.post("/subagents/run", args{"agent": "worker", "task": "edit", "branch": "other"}).is(200).field("denied", "[]")
	equal(t, l.read("made")+","+l.read("../other/made"), ",text")
	s.post("/subagents/run", args{"agent": "scout", "task": "loop", "limits": args{"max_turns": 2}}).is(200).field("[ok,status,agents.0.turns]", `[false,"limit",2]`)
	s.get("/v1/sessions").field("sessions.#.branch", `["main","other","main"]`)
	s.get("/v1/sessions?limit=1").field("[sessions.#,more]", "[1,2]")
	equal(t, s.gauge(`cadre_agents_ended_total{status="completed"}`), 2)
	equal(t, s.gauge(`cadre_http_requests_total{operation="run",code="200"}`), 3)

	s.post("/subagents/run", args{"agent": "worker", "task": "env"}).is(200, "CADRE_URL=unix://")
	if paths := l.holding(serverToken); paths != nil {
		t.Errorf("the server's token is in %v", paths)
	}
}

func TestABlockingCallEndsWithItsClient(t *testing.T) {
	l := newLab(t, script{"build": {shell(detach + "echo >&3; sleep 120")}})
	tether, s := l.tether(), l.service("--yes", "--mode=auto")
	overview := s.follow("/v1/watch?overview=true", 0)
	ctx, leave := context.WithCancel(t.Context())
	go s.do(s.request(ctx, "POST /subagents/run", args{"agent": "worker", "task": "build"}))
	tether.awaitLine()
	l.cadre("ps").stdout.has("worker-0")
	leave()
	tether.awaitEnd()
	overview.next("sessions", `sessions.#(status=="canceled")`)
}

func TestApprovalsAndQuestionsWaitForThePerson(t *testing.T) {
	l := newLab(t, script{
		"split": {tasks("edit"), call("ask", args{"question": "Which colour?"}), echo},
		"edit":  {write("one", "1"), write("two", "2"), echo},
	})
	s := l.service()
	overview := s.follow("/v1/watch?overview=true", 0)
	session := s.converse(args{"text": "split"})
	card := overview.next("approvals", "approvals.0").field("approvals.0.[kind,path,title]", `["approval",["lead","general-0"],"split"]`)
	s.get("/v1/agents").field("agents.#.[name,asking]", `[["general-0",true],["lead",false]]`)
	first := "/v1/approvals/" + card.at("approvals.0.id").Str

	socket := filepath.Join(l.home, ".local/state/cadre/run", filepath.Base(session)+".sock")
	private := &service{l, nil, "http://localhost", unixClient(socket)}
	private.get("/v1/agents").is(200, "general-0")
	private.post(first, args{"yes": true}).is(404)
	private.post("/subagents/run", args{"agent": "scout", "task": "edit"}).is(404)

	s.post(first, args{"yes": true}).is(200)
	s.post(first, args{"yes": true}).is(404)
	second := overview.next("approvals", `approvals.#(detail%"*+2*")`).at("approvals.0.id").Str
	s.post("/v1/approvals/"+second, args{"text": "one will do"}).is(200)
	question := "/v1/approvals/" + overview.next("approvals", `approvals.#(kind=="for_person")`).at("approvals.0.id").Str
	s.post(question, args{"yes": true}).is(422, "text")
	s.post(question, args{"text": "green"}).is(200)
	s.settle(session).is(200, "green", "one will do").field("ok", "true")
	equal(t, l.read("one")+l.read("two"), "1")

	done := make(chan served)
	go func() { done <- s.post("/subagents/run", args{"agent": "worker", "task": "edit", "attended": true}) }()
	s.post("/v1/approvals/"+overview.next("approvals", `approvals.#(agent=="worker-0")`).at("approvals.0.id").Str, args{"yes": true, "always": true}).is(200)
	(<-done).is(200).field("denied", "[]")
}

// unixClient sends every request to a socket, which may be a link to one.
func unixClient(path string) *http.Client {
	return &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			return nil, err
		}
		return net.Dial("unix", target)
	}}}
}

func TestAConversationIsSteeredAndOutlivesTheServer(t *testing.T) {
	asked, release := newSignal(), make(chan struct{})
	l := newLab(t, script{
		"chat": {say("hello"), all(asked.give, await(release), tasks("stall")), echo, echo, write("late", "text"), echo},
		"look": {say("seen")}, "stall": {all(asked.give, hang)},
	})
	s := l.service("--mode=edit", "--idle=1ms")
	session := s.converse(args{"text": "chat", "mode": "readonly"})
	s.settle(session).field("response", `"hello"`)
	s.until("the idle session to close", func() bool { return s.gauge("cadre_sessions_open") == 0 })
	s.post(session+"/stop", nil).is(409)

	s.post(session+"/messages", args{"text": "go on"}).is(200)
	asked.await(t, 1)
	s.post(session+"/messages", args{"text": "and hurry"}).is(200)
	s.post(session+"/runs", args{"kind": "run", "steps": []string{"scout:look"}}).is(409)
	close(release)
	asked.await(t, 1)
	s.post(session+"/agents/nobody/stop", nil).is(404)
	s.post(session+"/agents/general-0/stop", nil).is(200)
	s.settle(session).is(200, "and hurry", "cancelled_by_user")
	s.post(session+"/agents/general-0/message", args{"text": "late"}).is(409)
	s.post(session+"/runs", args{"kind": "parallel", "steps": []string{"scout:look", "scout:stall"}}).is(200)
	asked.await(t, 1)
	s.post(session+"/messages", args{"text": "anyone?"}).is(409, "no lead")

	s.process.kill()
	l.serve(script{"chat": {say(""), say(""), say(""), write("late", "text"), echo}, "": {say("recovered")}})
	s = l.service("--mode=auto", "--yes")
	s.get("/v1/sessions").field("sessions.#.[title,status,busy]", `[["chat","crashed",false]]`)
	s.follow("/v1/watch?tree=true&session="+filepath.Base(session), 0).next("tree", "reset").field("session.status", `"crashed"`)
	s.post(session+"/resume", nil).is(200)
	s.settle(session).field("[ok,results.1.response]", `[true,"recovered"]`)
	s.post(session+"/messages", args{"text": "write it"}).is(200)
	s.settle(session).field("denied.#", "1")
	equal(t, l.read("late"), "")
	s.get(session+"/agents/lead/transcript").field(`entries.#(kind=="user")#.text`, `["chat","go on","and hurry","write it"]`)
}

func TestASessionOfAnotherProcessIsReadAndNotTaken(t *testing.T) {
	asked := newSignal()
	l := newLab(t, script{"job": {all(asked.give, hang)}})
	l.write("../elsewhere/README.md", "")
	owner, stranger := l.start("-p", "job", "--mode=auto"), l.start("-p", "job", "-C", "../elsewhere")
	asked.await(t, 2)
	s := l.service()
	mine := s.get("/v1/sessions").field("sessions.#.[status,busy]", `[["running",false]]`).at("sessions.0.id").Str
	s.post("/v1/sessions/"+mine+"/messages", args{"text": "hello"}).is(409, "another cadre process")
	for _, dir := range l.sessions() {
		if id := filepath.Base(dir); id != mine {
			s.get("/v1/sessions/" + id).is(404)
		}
	}
	stranger.kill()
	owner.interrupt().exits(130)

	l.serve(script{"job": {write("x", "y")}})
	s.post("/v1/sessions/"+mine+"/resume", nil).is(200)
	s.follow("/v1/watch?overview=true", 0).next("approvals", "approvals.0") // the server's mode holds, not the saved one
	s.process.interrupt().exits(0)
	equal(t, gjson.Get(l.cadre("sessions", "--output-format=json").stdout.String(), "sessions.0.status").Str, "canceled")
}

func TestABranchIsShownAndMerged(t *testing.T) {
	l := newLab(t, script{"edit": {write("made", "text\n"), say("done")}})
	s := l.service("--mode=edit", "--isolate")
	session := "/v1/sessions/" + s.post("/subagents/parallel", args{"tasks": []string{"worker:edit"}}).is(200).at("session").Str
	tree := s.follow("/v1/watch?tree=true&session="+filepath.Base(session), 0)
	tree.next("tree", "reset").field("agents.#.[unmerged,flow]", `[[false,{"kind":"parallel","ended":1,"all":1}],[true]]`)
	s.get("/v1/sessions").field("sessions.0.unmerged", "1")
	s.get(session+"/agents/worker-0/diff").is(200, "+text")
	s.get(session + "/agents/parallel-0/diff").is(409)
	s.post(session+"/agents/worker-0/merge", nil).is(200).field("ok", "true")
	equal(t, l.read("made"), "text\n")
	tree.next("tree", "agents.#(branch_card.state==gone)").field("[reset,agents.#(name==worker-0).unmerged]", "[false,false]")
}

func TestSessionsShareALocalModelsQueue(t *testing.T) {
	asked, release := newSignal(), make(chan struct{})
	var inFlight atomic.Int32
	alone := func(turn *llmtest.Turn) error {
		defer inFlight.Add(-1)
		if inFlight.Add(1) > 1 {
			t.Error("the model has two requests at once")
		}
		return all(asked.give, await(release))(turn)
	}
	l := newLab(t, script{"look": {all(alone, say("seen"))}})
	s := l.with("OPENAI_COMPATIBLE_BASE_URL="+l.URL+"/v1", "OPENAI_COMPATIBLE_API_KEY="+key).service("--model=openai-compatible/big")
	var calls sync.WaitGroup
	for range 3 {
		calls.Go(func() { s.post("/subagents/run", args{"agent": "scout", "task": "look"}).is(200, "seen") })
		calls.Go(func() { s.post("/a2a/scout", a2aMessage("look")).is(200, "seen") })
	}
	asked.await(t, 1)
	s.until("all to have started", func() bool { return s.gauge("cadre_agents_live") == 6 })
	close(release)
	calls.Wait()
}
