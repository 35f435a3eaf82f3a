//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestConsoleFindsOneFailureAmongMany(t *testing.T) {
	l := newSoleLab(t, script{
		"Split":    {wave("group {item}", 2)},
		"group 0":  {wave("slow {item}", 150)},
		"group 1":  {wave("part {item}", 150)},
		"slow":     {hang},
		"part":     {hang},
		"part 137": {refuse(400, "The prompt is too long")},
	})
	l.settings(roomy)
	s := l.service()
	page := s.console(s.converse(args{"text": "Split"}))
	page.click(".agents button", "1 failed")
	page.sees("[role=treeitem]", "part 137")
	equal(t, page.count("[role=treeitem]"), 3)
	page.inspector().inspect("failures")
	page.click(".agents button", "1 failed")
	page.sees("[role=treeitem]", "slow")

	page.tabTo("[role=tree]", "")
	page.press(kb.Home + kb.ArrowLeft + "f")
	page.sees("[role=treeitem][aria-selected=true]", "part 137")
	page.until(inSight, "[role=treeitem][aria-selected=true]", "part 137")
	page.press(kb.Enter)
	page.sees("dialog", "The prompt is too long")
}

// inSight reports whether the last character of text, in an element that matches selector, is on the screen and not cut off or covered.
const inSight = `(selector, text) => {
	const e = ` + finder + `;
	if (!e) return false;
	for (const nodes = document.createTreeWalker(e, NodeFilter.SHOW_TEXT); nodes.nextNode(); ) {
		const node = nodes.currentNode, start = node.data.lastIndexOf(text);
		if (start < 0) continue;
		const range = new Range();
		range.setStart(node, start + text.length - 1);
		range.setEnd(node, start + text.length);
		const {x, y, width, height} = range.getBoundingClientRect();
		return document.elementFromPoint(x + width / 2, y + height / 2) === node.parentElement;
	}
	return false;
}`

func TestConsoleOnAPhoneShowsWhatMatters(t *testing.T) {
	const dir = "services/checkout/internal/payments/providers/cards/"
	l := newSoleLab(t, script{
		"Pay":   {write(dir+"refund.go", "package cards\n"), say("Written."), tasks("deep")},
		"Again": {tasks("deep")},
		"deep":  {shell("touch " + dir + "refunds.md" + strings.Repeat("\n", 60) + "touch last")},
	})
	l.settings("allow = ['write:services/**']")
	s := l.service("--workspace=shop=.")
	session := s.converse(args{"text": "Pay", "worktree": true})
	branch := s.settle(session).at("agents.0.worktree.branch").Str
	page := s.console(session)
	page.act(chromedp.EmulateViewport(390, 664))
	page.until(inSight, ".call summary", "refund.go")
	page.click(".tabs a", "Changes")
	page.until(inSight, ".file summary", "refund.go")
	page.picture("phone-paths")

	page.click(".tabs a", "Chat")
	s.post(session+"/messages", args{"text": "Again"}).is(200)
	page.sees(".ask", "shop")
	page.sees(".ask", branch)
	page.until(inSight, ".ask button", "Allow for this session")
	page.until(inSight, ".ask .hint code", s.get("/v1/approvals").at("approvals.0.rules.0").Str)
	page.until(inSight, ".ask button", "Deny")
	page.picture("phone-card")
}
