//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// newSoleLab does not run its test beside others, since a browser takes a core or two.
func newSoleLab(t testing.TB, s script) *lab { return newLabIn(t, t.TempDir(), s) }

// A driver has the few actions that differ between browsers.
type driver interface {
	// evaluateJSON returns the value of a JavaScript expression, which may be a promise.
	evaluateJSON(expression string) []byte
	clickXY(x, y float64)
	press(keys string)
	screenshot() []byte
}

// A browser is a tab of a headless browser, which reaches only the loopback. Any error in its console fails the test.
type browser struct {
	*service
	driver
	ctx      context.Context // only in Chromium
	expected atomic.Bool     // requests are meant to fail
}

func (s *service) browser() *browser {
	s.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		lacking(s.TB, "chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.NoInheritEnv, chromedp.Env("HOME="+s.home, "PATH="+os.Getenv("PATH")),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(allocator)
	var listening sync.WaitGroup
	s.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // free kills what has not closed
		free()
		listening.Wait()
	})
	t := &browser{service: s, driver: chromium{s, ctx}, ctx: ctx}
	must(s, chromedp.Do(ctx, chromedp.EmulateViewport(1360, 860)))
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return // the browser has closed
			}
			if (m.IsException() || m.Type == chromedp.ConsoleError) && (m.Source != "network" || !t.expected.Load()) {
				s.Errorf("in the browser's console: %s (%s:%d)", m, m.URL, m.Line+1)
			}
		}
	})
	return t
}

// console opens the page by a sign-in link, at a session if its path is given.
func (s *service) console(session string) *browser {
	s.Helper()
	t := s.browser()
	t.act(chromedp.Navigate(s.signInLink(session)))
	return t
}

func (s *service) signInLink(session string) string {
	return s.url + "/#token=" + serverToken + "&session=" + strings.TrimPrefix(session, "/v1/sessions/")
}

func (t *browser) act(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	must(t, chromedp.Do(ctx, steps...))
}

// evaluate returns what a JavaScript function, which may be async, returns for arguments.
func evaluate[T any](t *browser, function string, arguments ...any) T {
	t.Helper()
	list, err := json.Marshal(append([]any{}, arguments...))
	must(t, err)
	var value T
	if data := t.evaluateJSON(fmt.Sprintf("(%s)(...%s)", function, list)); len(data) > 0 { // undefined has no JSON
		must(t, json.Unmarshal(data, &value))
	}
	return value
}

// until waits for a JavaScript function to return true.
func (t *browser) until(function string, arguments ...any) {
	t.Helper()
	for deadline := time.Now().Add(patience); !evaluate[bool](t, function, arguments...); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%.80s stays false for %q on:\n%.3000s", function, arguments, evaluate[string](t, "() => document.body.innerText"))
		}
	}
}

// finder is the first visible element that matches selector and has text, in itself or its label.
const finder = `[...document.querySelectorAll(selector)].find((e) => e.checkVisibility() && (e.innerText + e.ariaLabel).includes(text))`

func (t *browser) sees(selector, text string) {
	t.Helper()
	t.until(`(selector, text) => Boolean(`+finder+`)`, selector, text)
}

func (t *browser) misses(selector, text string) {
	t.Helper()
	t.until(`(selector, text) => !`+finder, selector, text)
}

func (t *browser) count(selector string) int {
	t.Helper()
	return evaluate[int](t, `(selector) => document.querySelectorAll(selector).length`, selector)
}

// aim finds the middle of an element that has stopped moving, and that nothing covers.
// It may still move before the mouse comes, so the page gets no click that misses it.
const aim = `async (selector, text) => {
	const e = ` + finder + `;
	if (!e) return false;
	e.scrollIntoView({block: "nearest"});
	const middle = ({x, y, width, height} = e.getBoundingClientRect()) => [x + width / 2, y + height / 2];
	const spot = middle();
	await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
	if (String(spot) !== String(middle()) || !e.contains(document.elementFromPoint(...spot))) return false;

	window.shot = {spot, hit: false, guard: new AbortController()};
	for (const type of ["mousedown", "click"]) {
		addEventListener(type, (event) => {
			if (e.contains(event.target)) return void (shot.hit ||= type === "click");
			if (shot.hit) return; // a label passes its click on
			event.preventDefault();
			event.stopImmediatePropagation();
		}, {capture: true, signal: shot.guard.signal});
	}
	return true;
}`

// click uses the mouse.
func (t *browser) click(selector, text string) {
	t.Helper()
	for range 20 {
		t.until(aim, selector, text)
		spot := evaluate[[2]float64](t, "() => shot.spot")
		t.clickXY(spot[0], spot[1])
		if evaluate[bool](t, "() => (shot.guard.abort(), shot.hit)") {
			return
		}
	}
	t.Fatalf("%s %q moves away from every click", selector, text)
}

// chromium is a [driver] that speaks the DevTools protocol.
type chromium struct {
	testing.TB
	ctx context.Context
}

func (t chromium) evaluateJSON(expression string) []byte {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, 2*patience)
	defer cancel()
	text, err := chromedp.Run(ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+`).then((value) => JSON.stringify(value) ?? "")`, chromedp.EvalAwaitPromise))
	must(t, err)
	return []byte(text)
}

func (t chromium) clickXY(x, y float64) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	must(t, chromedp.Do(ctx, chromedp.MouseClickXY(x, y)))
}

func (t chromium) screenshot() []byte {
	t.Helper()
	picture, err := chromedp.Run(t.ctx, chromedp.CaptureScreenshot())
	must(t, err)
	return picture
}

// press sends a key's text with the key itself, as a keyboard does, so that the page can keep it from being typed.
func (t chromium) press(keys string) {
	t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		events[0].Text = events[1].Text
		for _, e := range []*input.DispatchKeyEventParams{events[0], events[len(events)-1]} {
			_, err := chromedp.Call(t.ctx, input.DispatchKeyEvent, *e)
			must(t, err)
		}
	}
}

// enter types a line into a field.
func (t *browser) enter(selector, line string) {
	t.Helper()
	t.click(selector, "")
	t.press(line + kb.Enter)
}

// tabTo presses Tab until the focus is on an element that matches selector and has text.
func (t *browser) tabTo(selector, text string) {
	t.Helper()
	t.sees(selector, text)
	for range 100 {
		if evaluate[bool](t, `(selector, text) => document.activeElement === `+finder, selector, text) {
			return
		}
		t.press(kb.Tab)
	}
	t.Fatalf("Tab does not reach %s %q", selector, text)
}

// stands waits for an agent's row in the tree to have a status.
func (t *browser) stands(agent, status string) {
	t.Helper()
	t.sees(fmt.Sprintf(`[role=treeitem]:has([aria-label=%q])`, status), agent)
}
