//go:build linux

package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/tidwall/gjson"
	"golang.org/x/net/websocket"

	"github.com/cadre/cadre/test/netns"
)

// TestConsoleInFirefox runs itself again, with its servers and Firefox, where there is no network but the loopback.
func TestConsoleInFirefox(t *testing.T) {
	if netns.Inside() {
		must(t, netns.RaiseLoopback())
		steerAndMerge(t, (*service).consoleInFirefox)
		return
	}
	firefoxPath(t)
	must(t, watchSources())
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), binaryEnv + "=" + binary}
	out, err := netns.Command(env, "-test.run=^"+t.Name()+"$", "-screenshots="+*screenshots).CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		t.Fatalf("%v\n%s", err, out)
	} else if err != nil {
		lacking(t, fmt.Sprintf("a kernel that allows network namespaces (%v)", err))
	}
}

func firefoxPath(t testing.TB) string {
	for _, name := range []string{"firefox-esr", "firefox"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	lacking(t, "firefox-esr")
	return ""
}

// firefoxPreferences turns off the services that Firefox calls by itself, and its name look-ups.
const firefoxPreferences = `
user_pref("app.normandy.enabled", false);
user_pref("app.update.disabledForTesting", true);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.region.network.url", "");
user_pref("browser.safebrowsing.malware.enabled", false);
user_pref("browser.safebrowsing.phishing.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("datareporting.healthreport.uploadEnabled", false);
user_pref("dom.push.connection.enabled", false);
user_pref("extensions.update.enabled", false);
user_pref("media.gmp-manager.updateEnabled", false);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("services.settings.server", "data:,#remote-settings-dummy/v1");
`

// A firefox is a [driver] that speaks WebDriver BiDi. Any error in the page's console fails the test.
type firefox struct {
	testing.TB
	conn    *websocket.Conn
	lastID  int64
	context string // the tab
}

func (s *service) consoleInFirefox(session string) *browser {
	const origin = "http://127.0.0.1"
	profile := s.TempDir()
	must(s, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxPreferences), 0o600))
	cmd := s.command(firefoxPath(s), "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0", "--remote-allow-origins="+origin, "about:blank")
	cmd.Env = []string{"HOME=" + profile, "PATH=" + os.Getenv("PATH"), "MOZ_REMOTE_SETTINGS_DEVTOOLS=1", "MOZ_CRASHREPORTER_DISABLE=1"}
	p := launch(s, cmd)
	s.Cleanup(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }) // the whole group, which may have ended
	p.stderr.await("WebDriver BiDi listening on ws://")
	_, address, _ := strings.Cut(p.stderr.String(), "listening on ")
	conn, err := websocket.Dial(strings.Fields(address)[0]+"/session", "", origin)
	must(s, err)
	s.Cleanup(func() { conn.Close() })

	f := &firefox{TB: s, conn: conn}
	f.call("session.new", args{"capabilities": args{}})
	f.context = f.call("browsingContext.create", args{"type": "tab"}).Get("context").Str
	f.call("session.subscribe", args{"events": []string{"log.entryAdded"}, "contexts": []string{f.context}})
	f.call("browsingContext.setViewport", args{"context": f.context, "viewport": args{"width": 1360, "height": 860}})
	f.call("browsingContext.navigate", args{"context": f.context, "url": s.signInLink(session), "wait": "complete"})
	return &browser{service: s, driver: f}
}

// call sends a command and returns its result. It handles the events that arrive meanwhile.
func (f *firefox) call(method string, params args) gjson.Result {
	f.Helper()
	f.lastID++
	must(f, f.conn.SetDeadline(time.Now().Add(2*patience)))
	must(f, websocket.JSON.Send(f.conn, args{"id": f.lastID, "method": method, "params": params}))
	for {
		var text string
		must(f, websocket.Message.Receive(f.conn, &text))
		switch message := gjson.Parse(text); {
		case message.Get("type").Str == "error":
			f.Fatalf("%s: %s", method, message.Get("message"))
		case message.Get("id").Int() == f.lastID:
			return message.Get("result")
		case message.Get("params.level").Str == "error":
			f.Errorf("in Firefox's console: %s", message.Get("params"))
		}
	}
}

func (f *firefox) evaluateJSON(expression string) []byte {
	f.Helper()
	result := f.call("script.evaluate", args{
		"expression": "Promise.resolve(" + expression + ").then(JSON.stringify)", "target": args{"context": f.context}, "awaitPromise": true,
	})
	if result.Get("type").Str != "success" {
		f.Fatalf("%.80s: %s", expression, result.Get("exceptionDetails.text"))
	}
	return []byte(result.Get("result.value").Str)
}

func (f *firefox) perform(device string, actions ...args) {
	f.Helper()
	f.call("input.performActions", args{"context": f.context, "actions": []args{{"type": device, "id": device, "actions": actions}}})
}

func (f *firefox) clickXY(x, y float64) {
	f.Helper()
	f.perform("pointer", args{"type": "pointerMove", "x": int(x), "y": int(y)}, args{"type": "pointerDown", "button": 0}, args{"type": "pointerUp", "button": 0})
}

var webDriverKeys = strings.NewReplacer(kb.Enter, "\ue006", kb.Escape, "\ue00c")

func (f *firefox) press(keys string) {
	f.Helper()
	for _, key := range webDriverKeys.Replace(keys) {
		f.perform("key", args{"type": "keyDown", "value": string(key)}, args{"type": "keyUp", "value": string(key)})
	}
}

func (f *firefox) screenshot() []byte {
	f.Helper()
	picture, err := base64.StdEncoding.DecodeString(f.call("browsingContext.captureScreenshot", args{"context": f.context}).Get("data").Str)
	must(f, err)
	return picture
}
