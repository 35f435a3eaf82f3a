//go:build linux

package e2e

import (
	"path"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// These tests hold the mouse still while the page changes under it.

// A spot is a point in the window.
type spot [2]float64

func (t *browser) mouse(e input.DispatchMouseEventParams) {
	t.Helper()
	_, err := chromedp.Call(t.ctx, input.DispatchMouseEvent, e)
	must(t, err)
}

func (t *browser) point(at spot) {
	t.Helper()
	t.mouse(input.DispatchMouseEventParams{Type: "mouseMoved", X: at[0], Y: at[1]})
}

// pointAt moves the mouse onto an element, and returns where that is.
func (t *browser) pointAt(selector, text string) spot {
	t.Helper()
	t.until(aim, selector, text)
	at := evaluate[spot](t, "() => (shot.guard.abort(), shot.spot)")
	t.point(at)
	return at
}

// clickAt clicks whatever is there. The second half of a double click has the count 2.
func (t *browser) clickAt(at spot, count int64) {
	t.Helper()
	t.mouse(input.DispatchMouseEventParams{Type: "mousePressed", X: at[0], Y: at[1], Button: "left", ClickCount: count})
	t.mouse(input.DispatchMouseEventParams{Type: "mouseReleased", X: at[0], Y: at[1], Button: "left", ClickCount: count})
}

// finds waits until a click at a spot would land on an element that matches selector, in a card or row that has text.
func (t *browser) finds(at spot, selector, text string) {
	t.Helper()
	t.until(`(at, selector, text) => {
		const hit = document.elementFromPoint(...at).closest(selector);
		return Boolean(hit && (hit.closest(".ask, .running > div") ?? hit).innerText.includes(text));
	}`, at, selector, text)
}

// countPosts has posts count the commands that the page sends from now on. A click sends its own before it returns.
// The refresh of the branches, which the page asks for by itself, is not a command.
func (t *browser) countPosts() {
	t.Helper()
	t.until(`() => {
		const send = fetch;
		window.posts = 0;
		window.fetch = (url, options) => ((posts += options.method === "POST" && !url.endsWith("/refresh")), send(url, options));
		return true;
	}`)
}

func (t *browser) posts() int { return evaluate[int](t, "() => posts") }

const allowOnce = ".ask button.primary"

func TestConsoleNeverAllowsACardThatTookAnothersPlace(t *testing.T) {
	early := make(chan struct{})
	l := newSoleLab(t, script{
		"Early": {all(await(early), shell("touch early")), hang},
		"One":   {shell("touch one"), hang},
		"Two":   {shell("touch two"), hang},
	})
	s := l.service()
	s.converse(args{"text": "Early"})
	one := s.converse(args{"text": "One"})
	s.converse(args{"text": "Two"})
	s.until("two cards wait", func() bool { return s.gauge("cadre_approvals_waiting") == 2 })
	page := s.console("")
	at := page.pointAt(".ask button", "Allow once")
	page.countPosts()

	// The server lists the older session's card first.
	close(early)
	page.sees(".ask", "touch early")
	page.finds(at, allowOnce, "touch one")

	s.post(one+"/stop", nil).is(200)
	page.finds(at, allowOnce, "touch two")
	page.point(spot{at[0] + 1, at[1]}) // a hand is never quite still
	page.clickAt(at, 1)
	page.sees(".refused", "nothing was done")
	equal(t, page.posts(), 0)
	page.picture("refused-click")

	// Cards can still be answered one after another without moving the mouse.
	for _, name := range []string{"two", "early"} {
		page.finds(at, allowOnce, "touch "+name)
		page.clickAt(at, 1)
		page.misses(".ask", "touch "+name)
	}
	equal(t, page.posts(), 2)
}

func TestConsoleKeepsTheCardThatIsBeingTypedIn(t *testing.T) {
	early := make(chan struct{})
	s := newSoleLab(t, script{"Early": {all(await(early), shell("touch early")), hang}, "Late": {shell("touch late"), echo}}).service()
	for range 3 {
		s.converse(args{"text": "Early"})
	}
	late := s.converse(args{"text": "Late"})
	page := s.console("")
	page.click(".ask input", "")
	page.press("Not ")
	close(early)
	page.sees(".tiles", "Need you\n4")
	page.press("there" + kb.Enter)
	s.settle(late).is(200, "Not there")
}

func TestConsoleStopsOnlyTheAgentThatWasPointedAt(t *testing.T) {
	ask := make(chan struct{})
	s := newSoleLab(t, script{"": {hang}, "Asker": {all(await(ask), shell("touch x"))}}).service()
	first := s.converse(args{"text": "First"})
	second := s.converse(args{"text": "Second"})
	s.converse(args{"text": "Third"})
	page := s.console("")
	page.sees(".running", "Third")

	at := page.pointAt(".running > :nth-child(2) button", "Stop")
	s.post(first+"/stop", nil).is(200)
	page.sees(".running > :first-child", "Ended")
	page.finds(at, "button", "Second")
	page.picture("ended-row")
	page.clickAt(at, 1)
	s.settle(second).field("status", `"canceled"`)

	// A card pushes the whole list down, and puts other controls where its buttons were.
	page.point(spot{0, 0})
	s.converse(args{"text": "Asker"})
	page.sees(".running > :nth-child(2)", "Asker")
	at = page.pointAt(".running > :nth-child(2) button", "Stop")
	page.countPosts()
	close(ask)
	page.sees(".ask", "touch x")
	page.until(`() => document.getAnimations().every((a) => a instanceof CSSAnimation)`)
	page.clickAt(at, 1)
	equal(t, page.posts(), 0)
}

func TestConsoleKeepsTheConversationsInPlaceUnderThePointer(t *testing.T) {
	s := newSoleLab(t, script{"": {hang}}).service()
	s.converse(args{"text": "Older"})
	page := s.console("")
	at := page.pointAt(".conversations a", "Older")
	s.converse(args{"text": "Newer"})
	page.sees(".conversations", "Newer")
	page.finds(at, "a", "Older")
	page.point(spot{800, 800})
	page.sees(".conversations > :first-child", "Newer")
}

func TestConsoleDoubleClickOnStopAllDoesNotResume(t *testing.T) {
	s := newSoleLab(t, script{"": {hang}}).service()
	page := s.console(s.converse(args{"text": "Work"}))
	at := page.pointAt("button", "Stop all")
	page.countPosts()
	page.clickAt(at, 1)
	page.finds(at, "button", "Resume")
	page.clickAt(at, 2)
	page.clickAt(at, 1) // nor does a second click that is too slow to count as double
	page.sees(".refused", "nothing was done")
	equal(t, page.posts(), 1)

	page.finds(at, "button", "Resume")
	page.clickAt(at, 1)
	page.sees("button", "Stop all")
}

func TestConsoleRunsAnAgentInTheConversationsWorktree(t *testing.T) {
	l := newSoleLab(t, script{"Hello": {say("Hello.")}, "Write": {write("notes.md", "Notes\n"), say("Written.")}})
	s := l.service("--mode=edit")
	session := s.converse(args{"text": "Hello", "worktree": true})
	s.settle(session)
	page := s.console(session)
	page.enter("textarea", "/worker Write")
	page.stands("worker-0", "Completed")
	equal(t, l.read("notes.md"), "")
	l.sh("git show sub-agent/lead:notes.md").exits(0).stdout.is("Notes\n")

	page.click(".tabs a", "Changes")
	page.sees(".diff .added", "Notes")
	equal(t, page.count(".evidence"), 1)
	page.click("button", "Merge")
	page.sees(".badge", "Merged")
	equal(t, l.read("notes.md"), "Notes\n")
}

func TestTheUIRunsAnAgentInTheSessionsWorktree(t *testing.T) {
	l := newLab(t, script{"Hello": {say("Greetings.")}, "one": {write("one", "1"), say("First.")}, "two": {write("two", "2"), say("Second.")}})
	w := l.ui("--worktree", "--mode=edit").says("/run worker one").rests("First.")
	w.says("Hello").rests("Greetings.").says("/run worker two").rests("Second.").quits()
	equal(t, l.read("one")+l.read("two"), "")
	l.sh("git show sub-agent/worker-0:one sub-agent/lead:two").exits(0).stdout.is("12")
}

func TestConsoleKeepsTheChoicesWithTheDraft(t *testing.T) {
	l := newSoleLab(t, script{"": {write("notes.md", "Notes\n"), say("Written.")}})
	s := l.service("--mode=edit", "--workspace=empty="+t.TempDir(), "--workspace=app=.")
	line := s.cable()
	without := l.service("--workspace=other=" + t.TempDir())
	page := s.browser()
	page.act(chromedp.Navigate(line.URL + "/#token=" + serverToken))
	page.tabTo("select[name=Workspace]", "")
	page.press(kb.ArrowDown)
	page.click("label", "Own worktree")
	page.click("textarea", "")
	page.press("Write")

	// No other workspace stands in for one that has gone.
	page.expected.Store(true)
	line.plug(without)
	page.act(chromedp.Reload())
	page.enter("textarea", "")
	page.sees("[role=alert]", `no workspace is named "app"`)

	line.plug(s)
	page.act(chromedp.Reload())
	page.enter("textarea", "")
	page.sees(".page-header .chip", "app")
	page.sees(".page-header .badge", "Completed")
	equal(t, l.read("notes.md"), "")
	l.sh("git show sub-agent/lead:notes.md").exits(0).stdout.is("Notes\n")
}

func TestConsoleKeepsNothingAfterASignOut(t *testing.T) {
	s := newSoleLab(t, script{"": {all(say("Secret reply"), shell("touch secret"))}}).service()
	session := s.converse(args{"text": "Secret title"})
	line := s.cable()
	page := s.browser()
	page.expected.Store(true)
	page.act(chromedp.Navigate(line.URL + "/#token=" + serverToken + "&session=" + path.Base(session)))
	page.sees(".ask", "touch secret")
	page.click("textarea", "")
	page.press("Secret draft")
	shown := func() string {
		return strings.ToLower(evaluate[string](page, `() => document.title + document.body.innerHTML + document.querySelector("textarea")?.value`))
	}

	// A token that the server refuses hides the draft, but does not lose it.
	page.until(`() => (localStorage.setItem("cadre-token", "wrong"), dispatchEvent(new StorageEvent("storage")))`) // as another tab would
	page.sees("[role=alert]", "did not accept")
	equal(t, strings.Contains(shown(), "secret"), false)
	page.enter("input", serverToken)
	page.until(`() => document.querySelector("textarea")?.value === "Secret draft"`)

	page.click("button", "Sign out")
	page.sees("h1", "Sign in")
	line.pull()
	page.enter("input", "anything")
	page.sees("main", "Connection lost")
	equal(t, strings.Contains(shown(), "secret"), false)
	equal(t, evaluate[string](page, "() => document.title + sessionStorage.length"), "cadre0")
}
