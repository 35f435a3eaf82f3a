//go:build linux

package e2e

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/cadre/cadre/llm/llmtest"
)

const (
	firstTax   = "package cart\n\nfunc Tax(cents int) int {\n\treturn cents * 20 / 100\n}\n"
	roundedTax = "package cart\n\nfunc Tax(cents int) int {\n\treturn (cents*20 + 50) / 100\n}\n"
	approach   = "[cadre] Others try this too, in other ways. Yours: "
)

// reviewLab has a worker that revises its work when it is resumed, three attempts at
// a greeting, and a turn that changes only line ends, a final newline and a mode.
func reviewLab(t *testing.T, newLab func(testing.TB, script) *lab) *lab {
	greets := func(text string) []llmtest.Step {
		return []llmtest.Step{write("greeting.txt", text+"\n"), say("I wrote " + text + ".")}
	}
	l := newLab(t, script{
		"Add tax": {
			call("task", args{"agent": "worker", "isolate": true, "description": "Add the tax", "prompt": "tax"}), say("The tax is on a branch."),
			echo,
			call("task", args{"agent": "trio", "description": "Write a greeting", "prompt": "greet"}), say("A greeting is chosen."),
			shell(`printf 'one\r\ntwo\n' > ends.txt; printf last > last.txt; chmod 755 run.sh`), say("Converted."),
		},
		"tax": {
			all(write("tax.go", firstTax), write("notes.txt", "A note\n")), say("Added."),
			call("read", args{"path": "tax.go"}), write("tax.go", roundedTax), say("It rounds now."),
		},
		approach + "take the most":   greets("Hello"),
		approach + "first establish": greets("Good morning"),
		approach + "start from":      greets("rude"),
		"Pick the best":              {say(`{"reason": "It is the shortest.", "winner": 1}`)},
	})
	l.write("ends.txt", "one\ntwo\n")
	l.write("last.txt", "last\n")
	l.write("run.sh", "true\n")
	l.write(".cadre/agents/trio.md", "---\nname: trio\ndescription: Tries three times.\ntools: read, write\nbest_of: 3\n---\nYou greet.\n")
	l.sh("chmod 644 run.sh && git add -A && git -c user.name=test -c user.email=test@example.invalid commit -qm 'Add the files'").exits(0)
	l.settings("mode = 'auto'\nverify = '! grep -s rude greeting.txt'")
	return l
}

func TestTUIReviewsMergesAndOpensAPullRequest(t *testing.T) {
	const right = "\x1b[C"
	l := reviewLab(t, newLab)
	f := l.forge("github.com")
	w := l.window(120, 40).sees("╭").says("Add tax").rests("The tax is on a branch.")
	w.says("/diff worker-0").sees("▸   1 + A note").press("]", "j", "j", "j", "v", "j").sees("┃   3 + func Tax", "▸   4 +")
	w.press("c").sees("Comment on tax.go:4").press("Round to ").paste("the nearest cent").press(enter).sees("Not sent yet · 2 lines", "1 comment to send")
	w.press("j", "c", "Never mind", enter).sees("2 comments to send").press("x").sees("1 comment to send", "!Never mind")
	w.press("s", "Thank", "\x03").sees("1 comment and a remark to send")
	w.press("q").sees("!to send").quits()

	w = l.window(120, 40, "resume").sees("The tax is on a branch.")
	w.says("/diff worker-0").sees("Round to the nearest cent").press("s").sees("Send 1 comment to worker-0", "❯ Thank").press("s", "\x03")
	w.sees("!Send 1 comment").press("s").sees("❯ Thanks").press("\x03", "q").sees("!to send").says("/revise worker-0")
	w.rests("❯ /revise worker-0", "Thanks", "tax.go:4: Round to the nearest cent", "It rounds now.").says("/diff worker-0")
	w.sees("since your comments", "tax.go:4: Round to the nearest cent", "-     return cents * 20", "+     return (cents*20", "!A note", "!to send")
	w.press("a").sees("A note", "!return cents * 20")
	w.press("p").sees("open a draft pull request?").press(right, enter).rests("https://forge.invalid/pull/1")
	f.git("show " + f.request().Head + ":tax.go").has("(cents*20 + 50)")
	w.says("/diff worker-0").sees("since your comments", "Pull request: https://forge.invalid/pull/1").press("m", right, enter).rests("merged")
	equal(t, l.read("tax.go"), roundedTax)
	w.says("What happened?").rests("The person reviewed its diff") // The lead repeats what it has read.
	l.modelSaw("The person reviewed its diff", "Round to the nearest cent")

	w.says("Now greet").rests("A greeting is chosen.")
	w.says("/pr all --yes").rests("forge.invalid/pull/2").says("/attempts")
	w.sees("The judge chose trio-1. Reason: It is the shortest.", "▸ trio-1 winner", "+ Hello", "+ Good morning", "failed, exit 1")
	w.press(right, "w").rests("❯ /pick trio-2", "I wrote Good morning.", "/attempts trio-0").says("/attempts").sees("You picked trio-2.", "▸ trio-2 winner")
	w.press("q").says("/pr all").sees("+ Good morning", "▸ no").press(right, enter).rests("Updated")
	f.git("show " + f.requests()[1].Head + ":greeting.txt").is("Good morning\n")
	w.says("/merge all").until("the pick is merged", func(string) bool { return l.read("greeting.txt") == "Good morning\n" })

	w.says("Convert").rests("Converted.").says("/diff")
	w.sees("- one [LF]", "+ one [CRLF]", "No newline at end of file", "old mode 100644", "new mode 100755")
	w.press("q").quits()
	l.terminal("diff").ends(0).has("+one␍")
	l.cadre("diff").exits(0).stdout.has("+one\r\n")
}

func TestTUIFollowsAttemptsAndKeepsARemarkThatCannotBeSent(t *testing.T) {
	started, finish := newSignal(), make(chan struct{})
	l := newLab(t, script{
		approach + "take the most":   {write("a", "Quick\n"), say("Done.")},
		approach + "first establish": {all(started.give, await(finish), write("a", "Slow\n")), say("Done.")},
		"Pick the best":              {say(`{"reason": "It is short.", "winner": 1}`)},
		"Go":                         {call("task", args{"agent": "duo", "description": "Try twice", "prompt": "try"}), say("Chosen.")},
	})
	l.write(".cadre/agents/duo.md", "---\nname: duo\ndescription: Tries twice.\ntools: read, write\nbest_of: 2\n---\nYou try.\n")
	l.settings("mode = 'auto'\nsave_subagents = false")
	w := l.window(120, 40).sees("╭").says("Go")
	started.await(t, 1)
	w.says("/attempts").sees("No attempt has won yet.", "+ Quick", "!Slow")
	close(finish)
	w.sees("The judge chose duo-1.", "+ Slow").press("q").rests("Chosen.").quits()

	w = l.window(120, 40, "resume").sees("Chosen.").says("/diff duo-0").sees("+ Quick")
	w.press("s").sees("Send a remark to duo-1").press("Be slower", enter)
	w.rests("cannot be resumed", "│ ❯ /revise duo-0 Be slower").press("\x03").sees("!Be slower").quits()
}

func TestConsoleReviewsMergesAndOpensAPullRequest(t *testing.T) {
	l := reviewLab(t, newSoleLab)
	f := l.forge("github.com")
	page := l.service().console("").inspector()
	page.enter("textarea", "Add tax")
	page.sees(".markdown", "The tax is on a branch.")
	page.click(".tabs a", "Changes")
	page.sees(".gutter", "line 1 of notes.txt")
	for _, width := range []int64{390, 1360} { // The button that starts a comment covers no code.
		page.act(chromedp.EmulateViewport(width, 860))
		page.until(`() => [...document.querySelectorAll(".gutter")].every((button) =>
			button.getBoundingClientRect().right <= button.parentNode.querySelector("span").getBoundingClientRect().left + 1)`)
	}
	page.click(".gutter", "line 1 of notes.txt")
	page.press("Never mind" + kb.Enter)
	page.click("button", "Delete the comment on notes.txt:1")
	page.misses(".comment", "")
	page.click(".gutter", "line 3 of tax.go")
	page.press("Round to the nearest cent")
	page.until(`() => document.querySelector("[aria-label='Comment on line 4 of tax.go']").dispatchEvent(new MouseEvent("click", {shiftKey: true}))`)
	page.sees(".comment.editing", "2 lines")
	page.inspect("review-editing")
	page.press(", please")
	page.act(chromedp.Reload()) // while the comment is still being typed
	page = page.inspector()
	page.until(`() => (dispatchEvent(new Event("focus")), document.querySelector(".comment p")?.innerText.endsWith("cent, please"))`)
	page.inspect("review-commented")
	page.click("button", "Send 1 comment to worker-0")

	page.sees(".round", "It rounds now.")
	page.sees(".diff .removed", "cents * 20")
	page.misses(".diff", "A note")
	page.misses(".comment", "")
	l.modelSaw(`tax.go:4\n`, "+func Tax(cents int) int {", "Round to the nearest cent, please")
	page.inspect("review-since")
	page.click("button", "Whole diff")
	page.sees(".diff .added", "A note")
	page.click(".evidence button", "Pull request")
	page.sees(".output button", "Open pull request")
	page.inspect("pull-request")
	page.click(".output button", "Open pull request")
	page.sees(".output a", "forge.invalid/pull/1")
	page.sees(".meta a", "Pull request #1")
	page.act(chromedp.Reload())
	page = page.inspector()
	page.sees(".meta a[href='https://forge.invalid/pull/1']", "Pull request #1")
	f.git("show " + f.request().Head + ":tax.go").has("(cents*20 + 50)")
	page.click(".evidence button", "Merge")
	page.sees(".badge", "Merged")
	equal(t, l.read("tax.go"), roundedTax)

	page.click(".tabs a", "Chat")
	page.sees(".entry.user", "tax.go:4: Round to the nearest cent, please")
	page.enter("textarea", "What happened?")
	page.sees(".markdown", "What happened?")
	page.stands("lead", "Completed")
	page.enter("textarea", "Now greet")
	page.sees(".markdown", "A greeting is chosen.")
	page.click(".tabs a", "Changes")
	page.sees(".attempt.winner", "Hello")
	page.sees(".attempt", "failed, exit 1")
	page.until(`() => (document.querySelector(".attempts").scrollIntoView({block: "center"}), true)`)
	page.inspect("attempts")
	page.until(`() => new Set([...document.querySelectorAll(".attempt")].map((one) => one.offsetTop)).size === 1`)
	page.click("button", "Pick trio-2")
	page.sees(".attempt.winner", "Good morning")
	page.click(".evidence:has(.attempts) button.primary", "Merge")
	page.sees(".evidence:has(.attempts) .badge", "Merged")
	equal(t, l.read("greeting.txt"), "Good morning\n")

	page.click(".tabs a", "Chat")
	page.enter("textarea", "Convert")
	page.sees(".markdown", "Converted.")
	page.stands("lead", "Completed")
	page.enter("textarea", "/diff ")
	page.sees(".output .removed", "oneLF")
	page.sees(".output .added", "oneCRLF")
	page.sees(".output .about", "No newline at end of file")
	page.sees(".output summary", "mode 644 → 755")
	page.inspect("line-ends")
}

func TestTUISaysThatACheckWasInterrupted(t *testing.T) {
	asked := newSignal()
	l := newLab(t, script{"job": {write("a", "x"), all(asked.give, hang)}})
	w := l.ui("--isolate", "--mode", "auto", "--verify", "true").says("/run worker job")
	asked.await(t, 1)
	w.press(ctrlC).rests("not run to its end: it was interrupted", "!context canceled").quits()
}
