//go:build linux

package e2e

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/cadre/cadre/internal/view/command"
	"github.com/cadre/cadre/llm/llmtest"
)

func TestEveryFrontEndShowsAChildThatFailsItsTestsAsFailed(t *testing.T) {
	isolated := func(brief string) llmtest.Step {
		return call("task", args{"description": brief, "prompt": brief, "isolate": true})
	}
	l := newSoleLab(t, script{
		"job":  {all(isolated("good"), isolated("bad")), say("Both ended.")},
		"good": {write("good.txt", "x"), say("Done.")},
		"bad":  {write("bad.txt", "x"), say("Done.")},
	})
	l.settings("verify = 'test ! -e bad.txt'")
	run := l.cadre("-p", "job", "--mode=auto", "--output-format=json").exits(0)
	run.stderr.has("general-0 completed on", "general-1 verify failed on", "2 completed, 1 verify failed")
	l.cadre("show").exits(0).stdout.has("✓ general-0  completed", "✗ general-1  verify failed", "2 completed, 1 verify failed")
	l.ui("resume").rests("✓ general-0", "✗ general-1", "verify fails", "1 failed · 1 done").quits()

	s, session := l.service(), "/v1/sessions/"+*run.result().Session
	s.get(session+"/agents/general-0").field("[status,display.status,display.tone]", `["completed","completed","good"]`)
	s.get(session+"/agents/general-1").field("[status,display.status,display.tone]", `["completed","verify_failed","bad"]`)
	page := s.console(session)
	page.stands("general-0", "Completed")
	page.stands("general-1", "Verification failed")
}

func TestEveryFrontEndOffersEveryCommand(t *testing.T) {
	l := newSoleLab(t, nil)
	w := l.window(120, 60).sees("╭").says("/help")
	s := l.service()
	listed, description := s.get("/v1/commands"), s.get("/openapi.json")
	page := s.console("")
	page.click("#sidebar a", "New conversation")
	page.enter("textarea", "/help")
	page.sees(".output", "Help")
	page.inspector().inspect("help")
	page.click("textarea", "")
	page.press("/")
	for _, c := range command.All() {
		if w.sees(c.Usage(), c.Help); c.TerminalOnly {
			continue
		}
		listed.field(fmt.Sprintf("commands.#(name==%q).help", c.Name), fmt.Sprintf("%q", c.Help))
		description.is(200, "/commands/"+c.Name+`"`, c.Help[1:])
		page.sees(".output tr", c.Usage()+"\t"+c.Help)
		page.sees("[role=option]", "/"+c.Name+"\n"+c.Help)
	}
	w.press(esc).sees("!esc back").quits()
}

func writesAFile() script { return script{"": {write("a.txt", "alpha\n"), say("Written.")}} }

func TestTheUIDiffsUndoesAndRedoesATurn(t *testing.T) {
	l := newLab(t, writesAFile())
	w := l.ui("--mode=edit").says("job").rests("Written.").says("/diff").sees("Changes of the last turn", "1 + alpha").press(esc).sees("!esc back")
	w.says("/undo").rests("put back 1 file; `/redo` takes this back")
	equal(t, l.read("a.txt"), "")
	w.says("/redo").rests("`/undo` takes this back").quits()
	equal(t, l.read("a.txt"), "alpha\n")
}

func TestConsoleDiffsUndoesAndRedoesATurn(t *testing.T) {
	l := newSoleLab(t, writesAFile())
	page := l.service("--mode=edit").console("")
	page.enter("textarea", "job")
	page.sees(".page-header .badge", "Completed")
	page.enter("textarea", "/diff")
	page.sees(".output .added", "alpha")
	page.inspector().inspect("command-diff")
	page.click("textarea", "")
	page.press("/und")
	page.sees("[role=option][aria-selected=true]", "/undo")
	page.press(kb.Tab + kb.Enter)
	page.sees(".output", "put back 1 file")
	equal(t, l.read("a.txt"), "")
	page.inspector().inspect("command-undo")
	page.enter("textarea", "/redo")
	page.sees(".output", "/undo takes this back")
	equal(t, l.read("a.txt"), "alpha\n")

	page.press("/mode read")
	page.sees("[role=option]", "change nothing")
	page.press(kb.Enter + kb.Enter)
	page.sees(".output", "The mode is now readonly")
	page.enter("textarea", "/cost")
	page.sees(".output", "In all")
	page.inspector().inspect("command-cost")
}

func TestCommandsOverHTTP(t *testing.T) {
	finish := make(chan struct{})
	l := newLab(t, script{"": {write("a.txt", "alpha\n"), all(await(finish), say("Written.")), write("b.txt", "beta\n"), echo}})
	s := l.service("--mode=edit", "--idle=1ms")
	session := "/v1/sessions/" + s.post("/v1/input", args{"text": "job"}).field("open", `"session"`).at("session").Str
	s.post(session+"/commands/undo", args{}).is(409, "the session is running a job")
	close(finish)
	s.settle(session)

	s.post(session+"/commands/diff", args{}).is(200, "+alpha")
	s.post(session+"/commands/undo", args{"args": "all"}).is(422, "usage: /undo [--force]")
	s.post("/v1/input", args{"text": "/undo", "session": path.Base(session)}).is(200, "put back 1 file")
	equal(t, l.read("a.txt"), "")
	s.post(session+"/commands/quit", args{}).is(404)
	s.post("/v1/input", args{"text": "/quit"}).is(422, "only in the terminal UI")
	s.post("/v1/input", args{"text": "/mode readonly"}).is(422, "first message")
	s.get("/v1/sessions").field("sessions.#", "1")

	// A mode cannot be wider than the server's, and still holds after the idle session has been closed.
	s.post(session+"/commands/mode", args{"args": "auto"}).is(422, "can only narrow", "mode is edit")
	s.post(session+"/commands/mode", args{"args": "readonly"}).is(200)
	s.until("the session is closed", func() bool { return s.gauge("cadre_sessions_open") == 0 })
	s.post(session+"/messages", args{"text": "more"}).is(200)
	if response := s.settle(session).at("response").Str; l.read("b.txt") != "" {
		t.Errorf("a readonly session wrote a file, and said %q", strings.TrimSpace(response))
	}
}

func TestAModeCommandDoesNotPretendToOverrideYes(t *testing.T) {
	s := newLab(t, script{"": {say("Done.")}}).service("--mode=edit", "--yes")
	session := s.converse(args{"text": "job"})
	s.settle(session)
	s.post(session+"/commands/mode", args{"args": "ask"}).is(409, "--yes would still approve")
}

func TestConsoleListsAnUnreadableSession(t *testing.T) {
	l := newSoleLab(t, script{"": {say("Done.")}})
	l.cadre("-p", "job").exits(0)
	l.sh(`for journal in "$HOME"/.local/state/cadre/sessions/*/*/journal.db; do echo damaged >"$journal"; done`).exits(0)
	l.service().console("").sees("#sidebar .conversations a", "Unreadable")
}
