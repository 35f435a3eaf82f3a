//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/tidwall/gjson"

	"github.com/cadre/cadre/llm/llmtest"
)

func TestConsoleSteersARunAndMergesItsWork(t *testing.T) { steerAndMerge(t, (*service).console) }

// steerAndMerge is the console's main path, which runs in each browser.
func steerAndMerge(t *testing.T, openConsole func(s *service, session string) *browser) {
	told := make(chan struct{})
	l := newSoleLab(t, script{
		"Ship it": {
			call("ask", args{"question": "Which licence?", "options": []string{"MIT", "BSD"}}),
			all(tasks("document", "dawdle", "listen"), call("task", args{"agent": "worker", "isolate": true, "description": "code", "prompt": "code"})),
			say("**Shipped.**"),
		},
		"document": {tasks("draft"), say("Documented.")},
		"draft":    {write("guide.md", "A guide\n"), say("Drafted.")},
		"dawdle":   {hang},
		"listen":   {all(await(told), call("read", args{"path": "README.md"})), echo},
		"code":     {write("code.txt", "new code\n"), say("Coded.")},
	})
	l.settings("allow = ['write:code.txt']\nverify = 'echo all is well'")
	page := openConsole(l.service(), "")

	page.enter("textarea", "Ship it")
	page.click(".ask button", "BSD")
	page.sees(".transcript .markdown", "Which licence?")
	page.sees(".bubble", "BSD")

	page.click("[role=treeitem][aria-level='3']", "draft")
	page.sees("dialog .sheet-top", "lead › general-0 › general-")
	page.sees("dialog .ask .added", "A guide")
	equal(t, l.read("guide.md"), "")
	page.picture(t.Name() + "-approval")
	page.click("dialog button", "Allow once")
	page.sees("dialog .markdown", "Drafted.")
	equal(t, l.read("guide.md"), "A guide\n")
	page.press(kb.Escape)

	page.click("[role=treeitem]", "listen")
	page.enter("dialog textarea", "Mind the gap")
	page.sees("dialog .bubble", "Mind the gap")
	close(told)
	page.sees("dialog .markdown", "Mind the gap")
	page.click("dialog button", "Close")

	page.click("[role=treeitem]", "dawdle")
	page.click("dialog button", "Stop")
	page.sees("dialog .badge", "Stopped")
	page.sees("dialog .callout", "You stopped general-")
	page.sees("dialog:focus", "")
	page.press(kb.Escape)
	page.sees(".markdown strong", "Shipped.")

	page.click("#sidebar a", "Overview")
	page.click("a", "1 to merge")
	page.sees(".diff .added", "new code")
	page.click("summary", "Verification")
	page.sees(".code", "all is well")
	page.picture(t.Name() + "-changes")
	page.click("button", "Merge")
	page.sees(".badge", "Merged")
	equal(t, l.read("code.txt"), "new code\n")
	page.click("#sidebar a", "Overview")
	page.sees(".tiles", "Branches to merge\n0")
}

func TestConsoleWorksByKeyboardAlone(t *testing.T) {
	l := newSoleLab(t, script{
		"Look around": {write("no.txt", "x"), all(echo, wave("part {item}", 9)), say("Seen.")},
		"part":        {say("A part.")},
	})
	l.write(".cadre/agents/surveyor.md", "---\nname: surveyor\ndescription: Surveys\ntools: read, write, task\n---\nSurvey.\n")
	page := l.service().console("")

	page.tabTo("textarea", "")
	page.press("/surv")
	page.sees("[role=option][aria-selected=true]", "surveyor")
	page.press(kb.Enter + "Look around" + kb.Enter)
	page.sees(".bubble", "/agent surveyor Look around")
	page.tabTo(".ask input", "")
	page.press("Only look" + kb.Enter)
	page.sees(".markdown", "Seen.")
	page.sees(".queue:focus", "")
	equal(t, l.read("no.txt"), "")

	page.tabTo("[role=tree]", "+4 more done")
	page.press(kb.End + kb.Enter)
	page.sees("[role=treeitem]", "part 0")
	page.press(kb.Home + kb.ArrowLeft)
	page.misses("[role=treeitem]", "part")
	page.press(kb.Enter)
	page.sees("dialog .markdown", "Only look")
	page.press(kb.Escape)
	page.sees("[role=tree]:focus", "")
}

func TestConsoleKeepsAConversationInItsOwnWorktree(t *testing.T) {
	l := newSoleLab(t, script{"": {write("notes.md", "Theirs\n"), say("Written.")}})
	page := l.service("--mode=edit", "--workspace=empty="+t.TempDir(), "--workspace=app=.").console("")
	page.tabTo("select[name=Workspace]", "")
	page.press(kb.ArrowDown)
	page.click("label", "Own worktree")
	page.enter("textarea", "Write")
	page.sees(".page-header .chip", "app")
	page.sees(".page-header .badge", "Completed")
	equal(t, l.read("notes.md"), "")

	l.write("notes.md", "Mine\n")
	page.click(".tabs a", "Changes")
	page.click("button", "Merge")
	page.sees("[role=alert]", "notes.md")
	page.sees("[role=alert] .code", "Theirs")
	page.sees(".badge", "Conflict")
	equal(t, l.read("notes.md"), "Mine\n")
}

func TestConsoleOverviewPutsThoseWhoWaitFirst(t *testing.T) {
	s := newSoleLab(t, script{"Dawdle": {hang}, "Run": {shell("touch ran" + strings.Repeat("\n", 40) + "touch unseen"), hang}}).service()
	s.converse(args{"text": "Dawdle"})
	page := s.console("")
	page.sees(".running", "Dawdle")
	const hide = `(value) => { Object.defineProperty(document, "hidden", {value, configurable: true}); return dispatchEvent(new Event("visibilitychange")) }`
	page.until(hide, true)
	s.converse(args{"text": "Run"})
	page.until(`() => document.title.startsWith("(1)")`)
	page.until(hide, false)
	page.sees(".ask", "touch ran")
	page.sees(".ask", "There is more")
	page.sees(".running > :first-child", "asks you")

	s.post("/v1/approvals/"+s.get("/v1/approvals").at("approvals.0.id").Str, args{"yes": false}).is(200)
	page.misses(".ask", "")
	page.misses(".running", "touch ran")
	page.click(".running button", "Stop lead")
	page.sees(".running", "Ended") // the row keeps its place while the mouse is on the list
	page.point(spot{0, 0})
	page.until(`() => document.querySelectorAll(".running > *").length === 1`)
}

func TestConsoleShowsAMessageAsQueuedUntilItIsRead(t *testing.T) {
	goOn := make(chan struct{})
	s := newSoleLab(t, script{"": {all(say("First reply."), await(goOn), call("read", args{"path": "README.md"})), all(say("Second reply."), hang)}}).service()
	page := s.console(s.converse(args{"text": "Talk"}))
	shows := func(pattern string) {
		t.Helper()
		page.until(`(pattern) => new RegExp(pattern, "s").test(document.querySelector(".transcript")?.innerText)`, pattern)
	}
	shows("First reply")
	page.enter("textarea", "Early")
	shows(`First reply.*Early\s+Queued`)
	close(goOn)
	shows(`First reply.*Early\s+Second reply`)
	page.enter("textarea", "Late")
	shows(`Second reply.*Late\s+Queued`)
	page.click("button", "Stop all")
	shows(`The whole job was interrupted\s+Late\s+Not read yet`)
	page.inspector().inspect("unread")
}

func TestConsoleKeepsAnAnswerAndShowsIt(t *testing.T) {
	ask := func(question string) llmtest.Step { return call("ask", args{"question": question}) }
	s := newSoleLab(t, script{"": {ask("Which **name**?"), ask("Which **colour**?"), say("Noted.\n\nZ" + strings.Repeat("\u0301", 200))}}).service()
	page := s.console(s.converse(args{"text": "Ask"}))
	page.click(".ask input", "")
	page.press("Apo")
	page.act(chromedp.Reload())
	page.enter(".ask input", "llo")
	page.sees(".ask", "colour")
	page.enter("textarea", "Teal")
	page.until(`() => /Which name\?\s+Apollo\s+Which colour\?\s+Teal\s+Noted/.test(document.querySelector(".transcript").innerText)`)
	equal(t, page.count(".bubble"), 3)
	page.inspector().inspect("answers")
}

func TestConsoleAsksGitWhatIsLeftToMerge(t *testing.T) {
	l := newSoleLab(t, script{"Good": {write("good.txt", "x"), say("Done.")}, "Bad": {write("bad.txt", "x"), say("Done.")}})
	l.settings("verify = 'test ! -e bad.txt'")
	s := l.service("--mode=auto")
	good := s.converse(args{"text": "Good", "worktree": true})
	s.settle(good)
	s.settle(s.converse(args{"text": "Bad", "worktree": true}))
	page := s.console("")
	page.sees(".item", "Bad\n1 failing")
	page.sees(".tiles", "Branches to merge\n1")
	page.click(".item", "Good\n1 to merge")
	page.sees(".evidence button", "Merge")
	page.inspector().inspect("own-worktree")

	l.cadre("merge", s.get("/v1/branches").at(`branches.#(state=="ready").name`).Str, "--yes").exits(0)
	page.until(`() => dispatchEvent(new Event("focus"))`)
	page.sees(".evidence .badge", "Merged")
	page.misses(".evidence button", "Merge")
	page.click("#sidebar a", "Overview")
	page.sees(".tiles", "Branches to merge\n0")
}

func TestConsoleListsFailedAndRunningChildrenFirst(t *testing.T) {
	s := newSoleLab(t, script{
		"Split":  {wave("part {item}", 9)},
		"part":   {say("A part.")},
		"part 7": {refuse(400, "The prompt is too long")},
		"part 8": {call("read", args{"path": "README.md"}), hang},
	}).service()
	page := s.console(s.converse(args{"text": "Split"}))
	page.sees(".totals", "1 failed\n1 running\n7 completed")
	page.sees(".totals + .item", "part 7")
	page.sees(".totals + .item + .item", "part 8")
	page.inspector().inspect("children")
	page.click("#sidebar a", "Overview")
	page.sees(".running", "part 8")
	page.misses(".running", "README.md")
}

func TestConsoleSaysWhatCouldNotStart(t *testing.T) {
	l := newSoleLab(t, script{"": {call("task", args{"agent": "nobody", "description": "Audit", "prompt": "Audit"}), say("Sorry.")}})
	l.write(".cadre/agents/fixer.md", "---\ndescription: Fixes\nmode: rw\n---\nFix.\n")
	page := l.service().console("")
	page.expected.Store(true) // the server refuses the commands
	page.enter("textarea", "/zz")
	page.sees("[role=alert]", "there is no command /zz; /help lists them")
	page.enter("textarea", strings.Repeat(kb.Backspace, 3)+"Go")
	page.sees(".callout", "Could not start: Audit\nunknown agent \"nobody\"")
	page.sees(".markdown", "Sorry.")

	page.enter("textarea", "/agent fixer Fix it")
	page.sees("[role=alert]", `fixer.md:3: unknown mode "rw"`)
	page.act(chromedp.Reload())
	page.until(`() => document.querySelector("textarea")?.value === "/agent fixer Fix it"`)

	page.act(chromedp.Evaluate[chromedp.Void](`location.hash = "session=none"`))
	page.sees(".empty", "cannot be opened")
	page.click("#sidebar a", "Go")
	page.sees(".markdown", "Sorry.")
}

func TestConsoleShowsMarkupAsText(t *testing.T) {
	const markup = `<img src="/healthz" onerror="window.ran = 1"><script>window.ran = 1</script><b id="live">bold</b>`
	const markdown = "![chart](http://127.0.0.1:1/chart.png) [run](javascript:window.ran=1) [here](#token=x) <style>p{display:none}</style>"
	l := newSoleLab(t, script{
		"Read": {
			all(say(markup+"\n\n"+markdown+"\n\n"+strings.Repeat(">", 20_000)), call("read", args{"path": "page.html"}), call("task", args{"description": markup, "prompt": "copy"})),
			call("ask", args{"question": markup + markdown, "options": []string{markup}}),
		},
		"copy": {write("copy.html", markup+"\u202e"), say("Copied.")},
	})
	l.write("page.html", markup)
	s := l.service()
	page := s.console(s.converse(args{"text": "Read " + markup}))
	page.click(".call summary", "read")
	for _, place := range []string{".bubble", ".markdown", ".call .code", "[role=treeitem]", ".ask .added"} {
		page.sees(place, markup)
	}
	page.sees(".ask", "‹U+202E›")
	page.sees(".markdown a[href$='chart.png']", "Image: chart")
	page.click(".ask button", "Allow once")
	page.sees(".ask button", markup)
	equal(t, page.count("main :is(img, script, style, #live), .markdown a[href]:not([href$='chart.png'])"), 0)
	equal(t, evaluate[bool](page, `() => "ran" in window`), false)
}

func TestDemoOpensTheConsole(t *testing.T) {
	l := newSoleLab(t, nil)
	l.write(userSettings, "")
	demo := l.with("LAB_KEY=").start("demo", "--web", "--output-format=json")
	page := (&service{lab: l}).browser() // after the server, so that it is closed first
	demo.stdout.await("}\n")
	page.act(chromedp.Navigate(gjson.Get(demo.stdout.String(), "link").Str))
	page.sees(".markdown", "I resumed it, and then merged")
	equal(t, strings.Contains(evaluate[string](page, "() => location.href"), "token"), false)
	page.click(".tabs a", "Changes")
	page.sees(".badge", "Merged")
}
