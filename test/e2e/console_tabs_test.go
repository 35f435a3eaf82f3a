//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"
)

// newTab opens url in another tab of the same browser, in front of this one.
func (t *browser) newTab(url string) *browser {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(t.ctx, chromedp.WithNewWindow(false))
	t.Cleanup(closeTab)
	must(t, chromedp.Do(ctx, chromedp.EmulateViewport(1360, 860)))
	tab := &browser{service: t.service, driver: chromium{t, ctx}, ctx: ctx}
	tab.act(chromedp.Navigate(url))
	tab.bringToFront()
	return tab
}

// bringToFront gives the tab the focus, and lets it lose the focus as a user's tab does.
func (t *browser) bringToFront() {
	t.Helper()
	_, err := chromedp.Call(t.ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{})
	must(t, err)
	_, err = chromedp.Call(t.ctx, cdppage.BringToFront, struct{}{})
	must(t, err)
	t.until(`() => document.hasFocus() && !document.hidden`)
}

func TestConsoleSurvivesOtherLinksAndLosingTheFocus(t *testing.T) {
	goOn := make(chan struct{})
	l := newSoleLab(t, script{"": {all(await(goOn), call("ask", args{"question": "Still there?"}))}})
	s := l.service()
	other := newSoleLab(t, nil).start("serve", "--listen=127.0.0.1:0", "--output-format=json")
	other.stdout.await("}\n")
	otherURL, otherToken := splitLink(other.stdout.String())
	proxy := newGateway(t, map[string]*service{"/a": s, "/b": {url: otherURL}})
	page := s.browser()
	page.act(chromedp.Navigate(proxy.URL + "/a/#token=" + serverToken))
	page.bringToFront()
	page.enter("textarea", "Wait")
	page.stands("lead", "Running")
	page.click("textarea", "")
	page.press("A dra")

	page.newTab(proxy.URL+"/a/#token=from-last-week").sees("#sidebar a", "Wait")
	page.newTab(proxy.URL+"/b/#token="+otherToken).sees("#sidebar", "None yet")
	page.until(`() => document.hidden && !document.hasFocus()`)
	close(goOn)
	page.bringToFront()
	page.sees(".ask", "Still there?")
	page.press("ft")
	page.holds("textarea", "A draft")

	page.click("#sidebar a", "Roster")
	page.sees(".member", "scout")
	page.newTab("about:blank")
	page.until(`() => !document.hasFocus()`)
	l.write(".cadre/agents/surveyor.md", "---\nname: surveyor\ndescription: Surveys\n---\nSurvey.\n")
	page.bringToFront()
	page.sees(".member", "surveyor")

	// After a restart it is the stored token that is old, and the link's that is good.
	page.expected.Store(true)
	page.until(`() => (localStorage.setItem("cadre-token/a/", "from-last-week"), true)`)
	page.newTab(proxy.URL+"/a/#token="+serverToken).sees("#sidebar a", "Wait")
}

func splitLink(started string) (url, token string) {
	url, token, _ = strings.Cut(gjson.Get(started, "link").Str, "/#token=")
	return url, token
}
