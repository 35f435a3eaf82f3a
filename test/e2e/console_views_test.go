//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/cadre/cadre/llm/llmtest"
)

var screenshots = flag.String("screenshots", "", "a folder in which to keep a picture of each view of the console")

// An inspector checks views in both themes, on a desktop and on a phone.
type inspector struct{ *browser }

func (t *browser) inspector() inspector {
	axe, err := os.ReadFile(os.Getenv("AXE_CORE"))
	if err != nil {
		lacking(t.TB, "axe-core, with its axe.min.js in $AXE_CORE")
	}
	t.sees("h1", "")
	t.act(chromedp.Evaluate[chromedp.Void](string(axe)))
	return inspector{t}
}

// faults lists axe-core's serious findings, and what is wider than its place.
const faults = `async (theme) => {
	document.documentElement.style.colorScheme = theme;
	await Promise.all(document.querySelector("dialog")?.getAnimations().map((a) => a.finished) ?? []);
	const {violations} = await axe.run({resultTypes: ["violations"], preload: false});
	const wide = [...document.querySelectorAll("body, main, dialog, .page, .scroller, .rows")].filter((e) => e.scrollWidth > e.clientWidth);
	return [
		...violations.filter((v) => ["serious", "critical"].includes(v.impact)).map((v) => v.id + ": " + v.nodes[0].html + v.nodes[0].failureSummary),
		...wide.map((e) => "too wide: " + e.tagName + "." + e.className),
	];
}`

func (i inspector) inspect(view string) {
	i.Helper()
	for n, size := range [][2]int64{{390, 780}, {1360, 860}} {
		i.act(chromedp.EmulateViewport(size[0], size[1]))
		themes := []string{"dark", "light"}
		if *screenshots == "" {
			themes = themes[n : n+1] // colours do not depend on the width
		}
		for _, theme := range themes {
			name := fmt.Sprintf("%s-%d-%s", view, size[0], theme)
			for _, fault := range evaluate[[]string](i.browser, faults, theme) {
				i.Errorf("%s: %s", name, fault)
			}
			i.picture(name)
		}
	}
}

// picture saves the window as it is, if screenshots are wanted.
func (t *browser) picture(name string) {
	t.Helper()
	if *screenshots != "" {
		must(t, os.WriteFile(filepath.Join(*screenshots, name+".png"), t.screenshot(), 0o600))
	}
}

func TestConsoleEmptyViewsAreAccessible(t *testing.T) {
	s := newSoleLab(t, script{"": {say("Hello. What shall we work on?")}}).service()
	page := s.console("").inspector()
	page.sees("textarea", "")
	page.inspect("new")
	page.click("#sidebar a", "Overview")
	page.sees("main", "No agent is running")
	page.inspect("empty-overview")
	page.click("main a", "Start a conversation")
	page.enter("textarea", "Hello")
	page.stands("lead", "Completed")
	page.inspect("empty-chat")
	page.click(".tabs a", "Changes")
	page.sees("main", "No branches yet")
	page.inspect("empty-changes")
	page.click("button", "Sign out")
	page.sees("h1", "Sign in")
	page.inspect("sign-in")
}

const plan = "The checkout has **three** gaps, and I will give each to a worker:\n\n" +
	"| part | file | risk |\n| --- | --- | --: |\n| tax | `cart/tax.go` | rounding |\n| coupons | `cart/coupon.go` | stacking |\n\n" +
	"```go\ntotal := cart.Subtotal().Minus(coupon).Plus(tax)\n```\n"

func busyTeam() script {
	task := func(brief string, more args) llmtest.Step {
		more["description"], more["prompt"] = brief, brief
		return call("task", more)
	}
	pause := func(tenths time.Duration) llmtest.Step { return llmtest.Sleep(tenths * time.Second / 10) }
	read := call("read", args{"path": "README.md"})
	return script{
		"Finish the checkout": {all(say(plan), read), all(
			task("Add sales tax", args{"agent": "worker", "isolate": true}),
			task("Add coupons", args{"agent": "worker", "isolate": true}),
			task("Update the guide", args{}),
			task("Audit the payment flow", args{"agent": "auditor"}),
			task("Load-test the cart", args{"model": "messages/big"}))},
		"Add sales tax": {all(pause(3), read), all(
			write("cart/tax.go", "package cart\n\n// Tax rounds half up.\nfunc Tax(cents, percent int) int {\n\treturn (cents*percent + 50) / 100\n}\n"),
			call("edit", args{"path": "README.md", "old": "Sample", "new": "Cart\n\nPrices include tax."})), all(pause(4), say("Tax is added."))},
		"Add coupons":        {all(pause(5), write("cart/coupon.go", "package cart // unfinished\n")), say("Done.")},
		"Update the guide":   {all(pause(2), wave("Check page {item}", 40)), tasks("Draft the pricing page")},
		"Check page":         {all(pause(1), read), say("It is current.")},
		"Check page 13":      {refuse(400, "The prompt is too long")},
		"Draft the pricing":  {all(say("The page is missing, so I will write it."), write("docs/pricing.md", "# Pricing\n\nTax is added after coupons.\n")), hang},
		"Load-test the cart": {read, all(say("I am reading the results of the first"), hang)},
		"Pick a database":    {call("ask", args{"question": "Which database should the orders go in?", "options": []string{"PostgreSQL", "SQLite"}})},
		"":                   {say("Done.")},
	}
}

func TestConsoleCrowdedViewsAreAccessible(t *testing.T) {
	l := newSoleLab(t, busyTeam())
	l.settings(roomy + "\nallow = ['write:cart/**', 'write:README.md']\nverify = 'if grep -r unfinished cart; then echo FAIL; exit 1; fi; echo ok'")
	l.write(".cadre/agents/fixer.md", "---\ndescription: Fixes things\nmode: rw\n---\nFix it.\n")
	l.write(".cadre/agents/migrator.md", "---\nname: migrator\ndescription: Writes database migrations, and checks that each one can be rolled back.\nmode: edit\ntools: read, mcp:db\n---\nMigrate.\n")
	s := l.service("--workspace=shop=.", "--workspace=docs="+t.TempDir())
	for _, title := range []string{"Why is the nightly build red?", "Rename " + strings.Repeat("AVeryLongIdentifier", 9), "Review the release notes"} {
		s.settle(s.converse(args{"text": title}))
	}
	s.converse(args{"text": "Pick a database for the orders"})
	page := s.console(s.converse(args{"text": "Finish the checkout: tax, coupons and the guide"})).inspector()
	page.sees(".ask", "docs/pricing.md")
	page.stands("worker-0", "Completed")
	page.stands("worker-1", "Verification failed")
	page.inspect("chat")
	page.click("[role=treeitem]", "Draft the pricing")
	page.sees("dialog", "The page is missing")
	page.inspect("sheet")
	page.click("dialog button", "Details")
	page.sees("dialog", "System prompt")
	page.inspect("sheet-details")
	page.press(kb.Escape)
	page.click(".ask button", "Deny")
	page.click(".tabs a", "Timeline")
	page.sees(".models", "messages/big")
	page.inspect("timeline")
	page.click(".tabs a", "Changes")
	page.sees(".diff", "rounds half up")
	page.inspect("changes")
	page.act(chromedp.EmulateViewport(390, 780))
	page.click(".tabs a", "Agents")
	page.inspect("agents")
	page.act(chromedp.EmulateViewport(390, 780))
	page.click("button", "Menu")
	page.inspect("menu")
	page.click("#sidebar a", "Overview")
	page.sees("main", "Ready to review")
	page.inspect("overview")
	page.click("#sidebar a", "Roster")
	page.sees(".callout", "fixer.md:3")
	page.click("summary", ".cadre/agents/migrator.md")
	page.inspect("roster")
	page.click("#sidebar a", "New conversation")
	page.click("textarea", "")
	page.press("/")
	page.sees("[role=option]", "migrator")
	page.inspect("picker")
}
