//go:build linux

package e2e

import (
	"bytes"
	"image"
	pngformat "image/png"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/cadre/cadre/llm/llmtest"
)

const (
	shiftTab  = "\x1b[Z"
	planAsked = "The user wants a plan"
)

var putOrder = regexp.MustCompile(`put (\w+) in ([\w.]+)`)

// obliging is a lead that acts on its latest message, wherever in a conversation that comes.
var obliging = script{"": {func(t *llmtest.Turn) error {
	news := t.News()
	switch order := putOrder.FindStringSubmatch(news); {
	case order != nil:
		return write(order[2], order[1]+"\n")(t)
	case strings.Contains(news, "I approve the plan"):
		return write("planned.txt", "done\n")(t)
	case strings.Contains(news, planAsked):
		return say("# Add a file\n\n1. Write planned.txt.\n2. Read it back.")(t)
	case strings.Contains(news, "shorter"):
		return say("# Add it quickly\n\n1. Write planned.txt.")(t)
	}
	return say("Finished.")(t)
}}}

// lastRequest returns the body of the latest request to the model.
func (l *lab) lastRequest() string {
	asked := l.asked()
	return asked[len(asked)-1].Raw
}

// modelSaw checks the latest request for each part, or for its absence if it starts with "!".
func (l *lab) modelSaw(parts ...string) {
	l.Helper()
	request := l.lastRequest()
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(request, text) == absent {
			l.Errorf("the request does not match %q: %s", part, request[max(len(request)-3000, 0):])
		}
	}
}

// typeLine sends a line as the console does, waits for any job, and returns the reply.
func (s *service) typeLine(session, line string) served {
	s.Helper()
	reply := s.post("/v1/input", args{"session": path.Base(session), "text": line})
	s.settle(session)
	return reply
}

func (t *browser) pressModeKey() {
	const alt = 1
	t.Helper()
	_, err := chromedp.Call(t.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{
		Type: "keyDown", Modifiers: alt, Key: "m", Code: "KeyM",
	})
	must(t, err)
}

func (t *browser) shows(selector, value string) {
	t.Helper()
	t.until(`(selector, value) => document.querySelector(selector)?.value === value`, selector, value)
}

func TestTheUIRewindsWithTheFiles(t *testing.T) {
	l := newLab(t, obliging)
	w := l.window(100, 60, "--mode=edit").sees("╭")
	w.says("put one in a.txt").rests("write a.txt", "Finished.")
	w.says("put two in b.txt").rests("write b.txt")
	w.says("put three in c.txt").rests("write c.txt")
	w.says("/undo").rests("put back 1 file; `/redo`").says("/redo").rests("put back 1 file; `/undo`")

	l.write("b.txt", "mine\n") // The conflict is in the older of the two turns.
	w.says("/rewind 2").rests("no file was changed", "b.txt", "--force` replaces").press(ctrlC)
	equal(t, l.read("b.txt")+l.read("c.txt"), "mine\nthree\n")
	equal(t, len(l.sessions()), 1)

	l.write("b.txt", "two\n")
	l.write("README.md", "my edit\n")
	w.says("/rewind").sees("3. put three", "2. put two").press(down, enter)
	w.rests("before message 2", "put back 2 files from 2 turns", "│ ❯ put two in b.txt", "!put three")
	equal(t, l.read("a.txt")+l.read("b.txt")+l.read("c.txt")+l.read("README.md"), "one\nmy edit\n")
	w.press(ctrlC).says("put four in d.txt").rests("write d.txt")
	l.modelSaw("put one", "put four", "!put two")

	// The copy knows the turns of the session that it was copied from.
	w.press("/rewind 1 ").sees("▌  1. put one").press(enter) // One Enter is enough, despite the open menu and the space.
	w.rests("before message 1", "│ ❯ put one in a.txt", "!put four").quits()
	equal(t, l.read("a.txt")+l.read("d.txt"), "")
	for range 4 {
		l.cadre("redo").exits(0)
	}
	equal(t, l.read("a.txt")+l.read("b.txt")+l.read("c.txt")+l.read("d.txt"), "one\ntwo\nthree\nfour\n")
}

func TestRewindLeavesOtherSessionsAndFollowsAWorktree(t *testing.T) {
	s := newLab(t, obliging).service("--mode=edit")
	first := s.converse(args{"text": "put one in a.txt"})
	s.settle(first)
	s.settle(s.converse(args{"text": "put other in b.txt"}))
	s.typeLine(first, "/rewind 2").is(422, "there is no message 2")
	s.typeLine(first, "/rewind 1").is(200, "from other sessions").field("draft", `"put one in a.txt"`)
	equal(t, s.read("a.txt")+s.read("b.txt"), "other\n")

	isolated := s.converse(args{"text": "put early in c.txt", "worktree": true})
	s.settle(isolated)
	s.typeLine(isolated, "put late in d.txt")
	copied := "/v1/sessions/" + s.typeLine(isolated, "/rewind 2").is(200, "new worktree").at("session").Str
	s.typeLine(copied, "!ls").is(200)
	s.modelSaw(`b.txt\nc.txt`, "!d.txt")
}

func TestTheUIPlansFirst(t *testing.T) {
	l := newLab(t, obliging)
	w := l.window(100, 40).sees("ask mode").press(shiftTab).sees("edit mode").press(shiftTab, shiftTab, shiftTab, shiftTab).rests("now plan", "plan mode")
	w.says("add a file").rests("The lead has a plan", "│ Add a file", "/approve edit", "!/approve auto")
	w.says("shorter").rests("│ Add it quickly")
	w.says("!rev README.md").rests("elpmaS", "Finished.", "│ Add it quickly") // The reply to a command is not a plan.
	planning := l.asked()[2]
	w.press(tab, down, enter).rests("write planned.txt", "edit mode", "!The lead has a plan").quits()
	equal(t, l.read("planned.txt"), "done\n")

	// The provider's cache is kept: the tools are the same, and messages are only added.
	working := l.asked()[3]
	equal(t, working.Get("tools").Raw, planning.Get("tools").Raw)
	equal(t, strings.HasPrefix(working.Get("messages").Raw, strings.TrimSuffix(planning.Get("messages").Raw, "]")), true)
}

func TestAPlanWithNobodyThereIsPrintedAndChangesNothing(t *testing.T) {
	l := newLab(t, script{"job": {write("early.txt", "x"), say("The plan."), write("late.txt", "y"), say("Done.")}})
	equal(t, l.cadre("-p", "job", "--mode=plan", "--yes").exits(0).stdout.String(), "The plan.\n")
	l.modelSaw(planAsked)
	l.cadre("resume", "--mode=edit", "-p", "go on").exits(0)
	equal(t, l.read("early.txt")+l.read("late.txt"), "y")
}

func TestNoModeRisesAboveTheServers(t *testing.T) {
	l := newLab(t, obliging)
	s := l.service()
	id := s.converse(args{"text": "add a file", "mode": "plan"})
	s.settle(id)
	s.get("/v1/controls?session="+path.Base(id)).field("modes", `["plan","ask"]`).field("offer.actions.#.value", `["/approve ask"]`)
	s.typeLine(id, "/approve edit").is(422, "mode is ask")
	s.typeLine(id, "!touch made").is(200)
	equal(t, l.sh("ls").exits(0).stdout.String(), "README.md\n")

	unplanned := s.post("/v1/input", args{"text": "!ls", "mode": "plan"}).is(200).at("session").Str
	s.settle("/v1/sessions/" + unplanned)
	s.typeLine("/v1/sessions/"+unplanned, "/approve").is(422, "no plan waits")

	l.write("../.claude/settings.json", `{"permissions": {"disableBypassPermissionsMode": "disable"}}`)
	l.ui().says("/mode auto").rests("at most edit", "ask mode").quits()
}

func TestARaisedLimitHoldsForOneSessionOfTheServer(t *testing.T) {
	s := newLab(t, obliging).service("--max-cost=0.001", "--idle=0")
	id := s.converse(args{"text": "hello"})
	s.settle(id)
	s.typeLine(id, "/raise cost 0.0005").is(422, "is $0.0010 already")
	s.typeLine(id, "/raise turns 1.5").is(422, "a whole number")
	s.typeLine(id, "/raise turns 5").is(422, "has no max_turns")
	s.typeLine(id, "/raise cost 5").is(200)
	s.typeLine(id, "again").is(200) // The session has been closed, and is opened again.
	equal(t, len(s.asked()), 2)

	other := s.converse(args{"text": "/raise cost 5"}) // Only /v1/input runs commands.
	s.settle(other)
	s.get("/v1/controls?session="+path.Base(other)).is(200, "A limit was reached")
	s.post("/v1/sessions", args{"text": "hello", "limits": args{"max_cost": 5}}).is(422, "max_cost is 0.001")
	equal(t, len(s.asked()), 2)
}

func TestOnlyATypedLineAttachesFilesAndRunsCommands(t *testing.T) {
	l := newLab(t, script{"": {say("Seen. !touch from-model @notes.txt")}})
	var picture bytes.Buffer
	must(t, pngformat.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	l.write("dot.png", picture.String())
	l.write("notes.txt", "remember the milk\n"+key+"\n")
	l.write("private.txt", "the combination\n")
	l.write("long.txt", strings.Repeat("line\n", 3000)+"the very end\n")
	l.settings("deny = ['read:private.txt', 'shell:rm *']")

	l.cadre("-p", "!touch from-flag @notes.txt", "--mode=auto").exits(0)
	l.piped("!touch from-pipe @notes.txt", "--mode=auto").exits(0)
	s := l.service()
	id := s.converse(args{"text": "!touch from-program"})
	s.settle(id)
	s.post(id+"/messages", args{"text": "see @notes.txt"}).is(200)
	s.settle(id)
	l.modelSaw("!the milk")

	s.typeLine(id, "mail me@notes.txt about @decorator and `@notes.txt`").is(200)
	l.modelSaw("!has attached")
	s.typeLine(id, "see @notes.txt, @private.txt, @long.txt and @dot.png").is(200)
	l.modelSaw("remember the milk", "!"+key, "!the combination", "denied", "!the very end", "data:image/png;base64")
	s.typeLine(id, "!rm notes.txt").is(200)
	s.typeLine(id, "!echo $((6*7))th >typed; cat typed").is(200) // In ask mode, too, nobody is asked.
	l.modelSaw("42th")
	equal(t, l.sh("ls | xargs").exits(0).stdout.String(), "README.md dot.png long.txt notes.txt private.txt typed\n")
}

func TestTheUIAttachesFilesAndRunsCommands(t *testing.T) {
	goOn := make(chan struct{})
	l := newLab(t, script{"": {all(await(goOn), say("First.")), say("Next.")}})
	l.write("my notes.txt", "remember the milk\n")
	l.write("private.txt", "the combination\n")
	l.settings("deny = ['read:private.txt']")
	w := l.window(100, 40).sees("╭").press("see @my").sees("my notes.txt").press(tab, enter).sees("read my notes.txt")
	w.says("!seq 101 108").sees("queued: !seq")
	close(goOn)
	w.rests("shell seq 101 108", "│ 107", "Next.")
	l.modelSaw("remember the milk", `104\n105`)
	w.says("and @private.txt").rests("✗ read private.txt", "denied")
	w.paste("!touch pasted @README.md\n"+strings.Repeat("more\n", 10)).press(enter).rests("touch pasted", "!paste 1").quits()
	l.modelSaw("touch pasted", "!# Sample", "!the combination")
	l.sh("test ! -e pasted").exits(0)
}

func TestATypedCommandDoesNotRunAgainAfterACrash(t *testing.T) {
	l := newLab(t, obliging)
	s := l.service()
	s.post("/v1/input", args{"text": "!echo ran >>log; sleep 600"}).is(200)
	s.until("the command runs", func() bool { return l.read("log") != "" })
	s.process.kill()
	l.cadre("resume", "--headless").exits(0)
	l.modelSaw("its result is not known")
	equal(t, l.read("log"), "ran\n")
}

func TestTheUIRaisesALimitThatWasReached(t *testing.T) {
	l := newLab(t, script{"job": {say("Afforded.")}, "split": {tasks("part"), say("Split.")}, "part": {say("ok")}})
	w := l.window(100, 40, "--max-cost=0.001").sees("╭").says("job").rests("A limit was reached", "/raise max_cost 0.0")
	w.press(tab, enter).rests("Afforded.", "!A limit was reached").quits() // Twice the limit would not have been enough.
	l.cadre("resume", "-p", "job").exits(0)                                // The session keeps the new limit.

	l.write(".cadre/agents/thrifty.md", "---\nname: thrifty\ndescription: Saves\nmax_cost: 0.001\n---\nSave.\n")
	l.window(100, 40).sees("╭").says("/run thrifty job").rests("thrifty-0 has spent", "/raise max_cost").says("/raise cost 5").rests("Afforded.").quits()

	w = l.window(100, 40, "--max-cost=0.001").sees("╭").says(`/parallel scout:"job" scout:"job"`).rests("/raise max_cost")
	w.press(tab, enter).rests("Afforded.", "!A limit was reached").quits()

	w = l.window(100, 40, "--max-spawns=1").sees("╭").says("split").rests("Split.", "/raise max_spawns 2")
	w.press(tab, enter).rests("max_spawns is now 2", "!A limit was reached").quits()
}

func TestRaisedTokensTurnsAndTimeLetTheJobFinish(t *testing.T) {
	look := call("glob", args{"pattern": "*.md"})
	l := newLab(t, script{"turns": {look, look, look, say("Three looks.")}, "tokens": {say("Counted.")}, "time": {hang}})
	l.window(100, 40, "--max-turns=1").sees("╭").says("turns").rests("/raise max_turns 2").says("/raise turns 9").rests("Three looks.").quits()
	l.window(100, 40, "--max-tokens=100").sees("╭").says("tokens").rests("/raise max_tokens").says("/raise").rests("Counted.").quits()
	w := l.window(100, 40, "--checkpoint=50ms", "--mode=auto").sees("╭").says("/run general time").rests("/raise checkpoint 100ms")
	l.serve(script{"time": {shell("sleep 0.2"), say("In time.")}})
	w.says("/raise time 1h").rests("In time.", "!A limit was reached").quits()
}

func TestConsolePlansAttachesAndRewinds(t *testing.T) {
	s := newSoleLab(t, obliging).service("--mode=edit")
	page := s.console("").inspector()
	page.shows("select[name=Mode]", "edit")
	page.pressModeKey()
	page.shows("select[name=Mode]", "plan")
	page.click("textarea", "")
	page.press("add a file, like @READ")
	page.sees("[role=option]", "README.md")
	page.press(kb.Tab + kb.Enter)
	page.sees(".offer", "Add a file")
	s.modelSaw("# Sample", planAsked)
	page.inspect("plan")
	page.enter("textarea", "shorter")
	page.sees(".offer", "Add it quickly")
	page.click(".offer button", "Approve in edit mode")
	page.sees(".markdown", "Finished.")
	page.shows("select[name=Mode]:enabled", "edit")
	equal(t, page.count(".offer"), 0)
	equal(t, s.read("planned.txt"), "done\n")

	page.enter("textarea", "/undo ")
	page.sees(".output code", "/redo")
	equal(t, s.read("planned.txt"), "")
	page.enter("textarea", "/redo ")
	page.sees(".output code", "/undo")
	page.enter("textarea", "!rev planned.txt")
	page.sees(".call .code", "enod")
	page.shows("select[name=Mode]:enabled", "edit")
	page.pressModeKey()
	page.shows("select[name=Mode]", "plan")

	page.click("textarea", "")
	page.press("/rewind")
	page.sees("[role=option]", "go back to an earlier message")
	page.press(kb.Enter)
	page.click("[role=option]", "3. I approve")
	page.press(kb.Enter)
	page.sees(".output", "before message 3")
	page.shows("textarea", "I approve the plan. Carry it out.")
	page.sees(".offer", "Add it quickly")
	page.misses(".call", "rev")
	equal(t, s.read("planned.txt"), "")
	page.inspect("rewound")
}

func TestConsoleRaisesTheServersLimit(t *testing.T) {
	page := newSoleLab(t, obliging).service("--max-tokens=100").console("").inspector()
	page.enter("textarea", "hello")
	page.sees(".offer", "0 of 100 tokens")
	page.misses(".page-header button", "Resume")
	page.inspect("limit")
	page.click(".offer button", "Raise max_tokens to")
	page.sees(".page-header .badge", "Completed")
}

func TestConsoleSaysThatADeniedFileWasNotAttached(t *testing.T) {
	l := newSoleLab(t, obliging)
	l.write("private.txt", "the combination\n")
	l.settings("deny = ['read:private.txt']")
	page := l.service().console("").inspector()
	page.sees("select[name=Mode]", "")
	page.inspect("start")
	page.enter("textarea", "look at @private.txt please")
	page.sees(".call .code", "denied")
	page.sees(".markdown", "Finished.")
	l.modelSaw("!the combination")
	page.enter("textarea", "!ls; ls missing")
	page.sees(".call .code", "No such file")
	page.inspect("includes")
}

func TestConsoleDoesNotCoverAnErrorWithThePicker(t *testing.T) {
	page := newSoleLab(t, obliging).service("--mode=edit").console("")
	page.enter("textarea", "put one in a.txt")
	page.stands("lead", "Completed")
	page.click("textarea", "")
	page.press("/redo")
	page.sees("[role=option]", "/redo")
	page.expected.Store(true)
	page.press(kb.Enter)
	page.sees("[role=alert]", "nothing to redo")
	page.misses("[role=option]", "")
}
