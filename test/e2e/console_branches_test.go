//go:build linux

package e2e

import (
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/cadre/cadre/llm/llmtest"
)

func isolatedWorker(brief string) llmtest.Step {
	return call("task", args{"agent": "worker", "isolate": true, "description": brief, "prompt": brief})
}

// onBranch returns the selector of a part of the card of an agent's branch.
func onBranch(agent, part string) string {
	return fmt.Sprintf(`.evidence[aria-label="Branch of %s"] %s`, agent, part)
}

// showChanges goes to the Changes tab of a session, whose path is given.
func (t *browser) showChanges(session string) {
	t.Helper()
	t.until(`(id) => Boolean(location.hash = "session=" + id + "&view=changes")`, session[len("/v1/sessions/"):])
}

func (t *browser) regainFocus() { t.until(`() => dispatchEvent(new Event("focus"))`) }

func TestConsoleSaysWhereABranchIsNow(t *testing.T) {
	for name, idle := range map[string]string{"open session": "--idle=1h", "closed session": "--idle=0s"} {
		t.Run(name, func(t *testing.T) {
			l := newSoleLab(t, script{
				"First":  {isolatedWorker("one"), say("Done.")},
				"Second": {isolatedWorker("two"), say("Done.")},
				"Nested": {isolatedWorker("three"), call("merge", args{"agent": "worker-0"}), say("Done.")},
				"one":    {write("one.txt", "first work\n"), say("Done.")},
				"two":    {write("two.txt", "second work\n"), say("Done.")},
				"three":  {write("three.txt", "third work\n"), say("Done.")},
			})
			s := l.service("--mode=auto", idle)
			first := s.converse(args{"text": "First"})
			s.settle(first)
			page := s.console(first)
			page.showChanges(first)
			page.click(".evidence button", "Merge")
			page.sees(".evidence .badge", "Merged")

			l.cadre("undo").exits(0)
			equal(t, l.read("one.txt"), "")
			s.get("/v1/branches").field("branches.0.state", `"ready"`)
			page.regainFocus()
			page.sees(".evidence .badge", "No longer merged")
			page.sees("[role=treeitem]", "no longer merged")
			page.sees(".evidence button", "Merge")

			l.cadre("clean", "--force").exits(0)
			second := s.converse(args{"text": "Second"})
			s.settle(second)
			s.get(second+"/agents/worker-0").field("branch_card.name", `"sub-agent/worker-0"`)
			s.get(first+"/agents/worker-0/diff").is(409, "has been removed")
			s.post(first+"/agents/worker-0/merge", nil).is(409, "has been removed")
			s.post(first+"/commands/merge", args{"args": "all"}).is(200, "nothing to merge")
			equal(t, l.read("two.txt"), "")
			page.expected.Store(true) // The page may ask for the diff before it learns of the removal.
			page.regainFocus()
			page.sees(".evidence .badge", "Removed, not merged")
			page.misses(".evidence", "second work")
			page.misses(".evidence button", "Merge")

			nested := s.converse(args{"text": "Nested", "worktree": true})
			s.settle(nested)
			page.showChanges(nested)
			page.sees(onBranch("worker-0", ".badge"), "Merged into lead's worktree")
			page.sees("[role=treeitem]", "merged into lead's worktree")
			page.sees(onBranch("lead", "button"), "Merge")
		})
	}
}

// troubledBranches leaves the branch of an agent that failed, and a branch that a second agent broke.
var troubledBranches = script{
	"Go": {
		isolatedWorker("half"), isolatedWorker("whole"),
		call("task", args{"agent": "worker", "tree": "worker-1", "description": "spoil", "prompt": "spoil"}),
		say("Done."),
	},
	"half":  {write("half.txt", "x\n"), refuse(400, "no more")},
	"whole": {write("whole.txt", "x\n"), say("Done.")},
	"spoil": {write("bad.txt", "x\n"), say("Done.")},
}

func TestTheUIDoesNotVouchForUnfinishedOrBrokenWork(t *testing.T) {
	l := newLab(t, troubledBranches)
	w := l.window(100, 40, "--mode=auto", "--verify", "test ! -e bad.txt").sees("╭").says("Go").rests("Done.")
	w.says("/diff worker-0").sees("Changes by worker-0", "exit 0", "half done", "!✓ verify").press(esc)
	w.says("/diff worker-1").sees("Changes by worker-1", "✗ verify", "worker-2 worked on this branch").press(esc).quits()
}

func TestConsoleDoesNotVouchForUnfinishedOrBrokenWork(t *testing.T) {
	l := newSoleLab(t, troubledBranches)
	l.settings("verify = 'test ! -e bad.txt'")
	s := l.service("--mode=auto")
	session := s.converse(args{"text": "Go"})
	page := s.console(session)
	page.showChanges(session)
	s.settle(session)

	page.sees(onBranch("worker-0", ".badge"), "Unfinished")
	page.sees(onBranch("worker-0", ".callout"), "no more")
	page.sees(onBranch("worker-0", "summary .warn"), "passed, on unfinished work")
	page.sees(onBranch("worker-0", "button:not(.primary)"), "Merge unfinished work")

	page.sees(onBranch("worker-1", ".badge"), "Verification failed")
	page.sees(onBranch("worker-1", ".callout"), "worker-2 worked on this branch after worker-1")
	page.sees(onBranch("worker-1", "summary"), "2 files changed")
	page.sees(onBranch("worker-1", "button"), "Verify again and merge")
	page.misses(".evidence button.primary", "")
	equal(t, page.count(".evidence"), 2)
	page.inspector().inspect("troubled-branches")
}

func TestConsoleRunsATeamAndAsksBeforeItsCheck(t *testing.T) {
	l := newSoleLab(t, script{"Write": {write("new.txt", "x\n"), say("Done.")}})
	gate := l.path("../go-on")
	l.write(".cadre/teams/crew/team.json", fmt.Sprintf(`{"leader": "general", "agents": ["worker"], "isolate": true, "verification": "until test -e %s; do sleep 0.05; done"}`, gate))
	l.write("../go-on", "")
	l.settings("allow = ['write:new.txt']")
	page := l.service().console("")
	page.until(`() => {
		const team = document.querySelector("select[name=Team]");
		return Boolean(team) && (team.value = "crew", team.dispatchEvent(new Event("change")));
	}`)
	page.enter("textarea", "/worker Write")
	page.click(".ask button", "Allow")
	page.sees(".page-header .badge", "Completed")
	session := "/v1/sessions/" + page.get("/v1/sessions").at("sessions.0.id").Str
	page.get(session+"/agents/lead").field("spec.agent", `"worker"`).field("spec.team.id", `"crew"`)

	page.click(".tabs a", "Changes")
	page.expected.Store(true)
	page.click(".evidence button", "Merge")
	page.sees(".ask .code", "until test -e")
	page.inspector().inspect("merge-approval")
	page.click(".ask button", "Deny")
	page.sees(".evidence [role=alert]", "was not allowed to run")
	page.act(chromedp.Reload())
	page.sees(".evidence [role=alert]", "was not allowed to run")

	must(t, os.Remove(gate))
	page.click(".evidence button", "Merge")
	page.click(".ask button", "Allow")
	page.misses(".ask", "")
	page.act(chromedp.Reload())
	page.sees(".evidence button", "Merging…")
	l.write("../go-on", "")
	page.sees(".evidence .badge", "Merged")
	equal(t, l.read("new.txt"), "x\n")
}

// crashAndRestart sends "Go", kills the server once the model signals working, and starts another server.
func crashAndRestart(l *lab, working signal, restarted chan struct{}) (_ *service, session string) {
	l.Helper()
	s := l.service("--mode=auto")
	session = s.converse(args{"text": "Go"})
	working.await(l, 1)
	s.process.kill()
	close(restarted)
	return l.service("--mode=auto"), session
}

func TestConsoleKeepsTheWorkAndTheJobThatACrashCutOff(t *testing.T) {
	working, restarted := newSignal(), make(chan struct{})
	l := newSoleLab(t, script{
		"Go":   {isolatedWorker("half"), say("All done.")},
		"half": {write("half.txt", "half done\n"), all(working.give, await(restarted), say("Done."))},
		"Look": {say("Looked.")},
	})
	s, session := crashAndRestart(l, working, restarted)
	s.get("/v1/branches").field("branches.0.state", `"unfinished"`)
	page := s.console(session)
	page.showChanges(session)
	page.sees(".evidence .callout", "The process ended while worker-0 was working")
	page.sees(".evidence .added", "half done")
	page.sees(".evidence button", "Merge unfinished work")
	page.sees(".page-header .badge", "Interrupted")
	page.inspector().inspect("crashed-branch")
	s.get("/v1/sessions").field("sessions.0.unmerged", "1")
	s.get(session+"/agents/worker-0").field("unmerged", "true")

	page.click(".tabs a", "Chat")
	page.enter("textarea", "/general Look")
	page.sees(".markdown", "Looked.")
	s.settle(session)
	page.sees(".page-header .badge", "Interrupted")
	page.click(".page-header button", "Resume")
	page.sees(".markdown", "All done.")
	page.sees(".page-header .badge", "Completed")
	page.showChanges(session)
	page.sees(".evidence button.primary", "Merge")
}

func TestConsoleTimelineTellsChecksAndRetriesFromTheModel(t *testing.T) {
	var tries atomic.Int32
	flaky := func(turn *llmtest.Turn) error {
		if tries.Add(1) == 1 {
			return refuse(503, "busy")(turn)
		}
		return write("new.txt", "x\n")(turn)
	}
	l := newSoleLab(t, script{"Go": {isolatedWorker("work"), say("Done.")}, "work": {flaky, say("Done.")}})
	l.settings("verify = 'sleep 0.5'")
	s := l.service("--mode=auto")
	session := s.converse(args{"text": "Go"})
	s.settle(session)
	page := s.console(session)
	page.click(".tabs a", "Timeline")
	page.until(`() => {
		const bar = [...document.querySelectorAll("[role=option]")].find((row) => row.innerText.includes("worker-0"));
		return ["Model: ", "Retry pause: ", "Checks: "].every((title) => bar?.textContent.includes(title));
	}`)
	page.inspector().inspect("timeline-phases")
}

func TestConsoleTimelineShowsARequestAsQueuedWhileItWaits(t *testing.T) {
	busy := newSignal()
	s := newSoleLab(t, script{"First": {all(busy.give, hang)}}).service("--endpoint-limit=1")
	s.converse(args{"text": "First"})
	busy.await(t, 1)
	page := s.console(s.converse(args{"text": "Second"}))
	page.click(".tabs a", "Timeline")
	page.until(`() => [...document.querySelectorAll("[role=option]")].some(({ textContent }) =>
		/Queued: [\d.]+s/.test(textContent) && textContent.includes("Model: 0ms"))`)
	page.inspector().inspect("timeline-queue")
}

func TestConsoleKeepsSayingWhatAMergeRefusedOrLeftBehind(t *testing.T) {
	l := newSoleLab(t, script{
		"Go":   {isolatedWorker("edit"), say("Done.")},
		"edit": {write("new.txt", "theirs\n"), write(".env", "PORT=1\n"), say("Done.")},
	})
	l.write(".gitignore", ".env\n")
	s := l.service("--mode=auto")
	session := s.converse(args{"text": "Go"})
	s.settle(session)
	page := s.console(session)
	page.showChanges(session)
	page.sees(".evidence .callout", "no merge will bring its changes in .env")

	l.write("new.txt", "mine\n")
	page.click(".evidence button", "Merge")
	page.sees(".evidence [role=alert]", "new.txt")
	page.click(".tabs a", "Chat")
	page.click(".tabs a", "Changes")
	page.sees(".evidence [role=alert]", "new.txt")
	page.misses(".evidence [role=alert]", ".env")
	page.inspector().inspect("refused-merge")

	must(t, os.Remove(l.path("new.txt")))
	page.click(".evidence button", "Merge")
	page.sees(".evidence .badge", "Merged")
	page.act(chromedp.Reload())
	page.sees(".evidence .callout", "no merge will bring its changes in .env")
	page.misses(".evidence [role=alert]", "")
	equal(t, l.read("new.txt")+l.read(".env"), "theirs\n")
}

func TestAMergeOfWorkThatACrashCutOffLeavesTheJobToResume(t *testing.T) {
	working, restarted := newSignal(), make(chan struct{})
	l := newLab(t, script{
		"Go":   {isolatedWorker("half"), say("All done.")},
		"half": {write("half.txt", "half\n"), all(working.give, await(restarted), write("rest.txt", "rest\n")), say("Done.")},
	})
	s, session := crashAndRestart(l, working, restarted)
	s.post(session+"/agents/worker-0/merge", nil).field("ok", "true")
	equal(t, l.read("half.txt"), "half\n")
	s.get("/v1/sessions").field("sessions.0.status", `"crashed"`)
	s.get("/v1/branches").field("branches.#", "0")

	s.post(session+"/resume", nil).field("ok", "true")
	s.settle(session)
	s.get(session+"/agents/worker-0").field("branch_card.state", `"ready"`).field("unmerged", "true")
	s.post(session+"/agents/worker-0/merge", nil).field("ok", "true")
	equal(t, l.read("rest.txt"), "rest\n")
}

func TestTheUIFollowsABranchThroughApprovalMergeAndUndo(t *testing.T) {
	l := newLab(t, script{"Write": {write("new.txt", "x\n"), refuse(400, "no more")}})
	l.write(".cadre/config.toml", "verify = 'true'\n")
	l.settings("allow = ['write:new.txt']")
	w := l.window(100, 40, "--worktree").sees("╭").says("Write")
	w.rests("lead did not complete", "half done")
	w.says("/merge lead").asks("check the merge").press("y", enter).rests("│ merged, as")
	equal(t, l.read("new.txt"), "x\n")
	w.says("/undo").rests("no longer merged", "/merge lead")
	w.says("/redo").rests("│ merged, as")
	l.cadre("undo").exits(0)
	w.press("\x1b[I").sees("no longer merged").quits() // The terminal reports that it has the focus again.
}
