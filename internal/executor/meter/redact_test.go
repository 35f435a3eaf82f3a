package meter_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/gate/secret"
)

// password is a secret that the scanner knows, and marker what it becomes.
const (
	password = "the-users-own-password"
	marker   = "[cadre:" + "redacted:known-key]"
)

func newScanningWorld(t testing.TB, a api) *world {
	w := newWorld(t, a)
	w.Sites.Redact = secret.New([]string{password}).Redact
	return w
}

func TestSecretsAreRemovedFromWhatTheProgramHasRead(t *testing.T) {
	// In each body, READ must be redacted, and KEPT must not.
	for name, c := range map[string]struct {
		api
		body string
	}{
		"messages": {messages, `"system":[{"type":"text","text":"READ"}],"messages":[{"role":"assistant","content":[{"type":"thinking","thinking":"KEPT"}]},
			{"role":"user","content":[{"type":"tool_result","content":[{"type":"text","text":"READ"},{"type":"image","source":{"type":"base64","data":"KEPT"}}]}]}]`},
		"responses": {responses, `"instructions":"READ","input":[{"type":"reasoning","encrypted_content":"KEPT"},
			{"type":"function_call","arguments":"KEPT"},{"type":"function_call_output","output":"READ"}]`},
		"chat": {chat, `"messages":[{"role":"assistant","content":"KEPT"},{"role":"tool","content":"READ"}]`},
		"gemini": {gemini, `"systemInstruction":{"parts":[{"text":"READ"}]},"contents":[{"role":"model","parts":[{"text":"KEPT"}]},
			{"role":"user","parts":[{"inlineData":{"data":"KEPT"}},{"functionResponse":{"response":{"role":"model","id":"READ"}}}]}]`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newScanningWorld(t, c.api)
			body := `{"model":"cheap",` + strings.NewReplacer("READ", `read\n`+password, "KEPT", "kept "+password).Replace(c.body) + "}"
			w.run(func() {
				for range 2 { // The second request is not scanned again.
					do(w.post(strings.Replace(w.path, "MODEL", "cheap", 1), body))
					sent := w.sent().Raw
					if strings.Count(sent, `read\n`+marker) != strings.Count(c.body, "READ") || strings.Count(sent, "kept "+password) != strings.Count(c.body, "KEPT") {
						t.Errorf("the provider got %s", sent)
					}
				}
			})
		})
	}
}

func TestOnlyTheNewPartOfAConversationIsScanned(t *testing.T) {
	w := newScanningWorld(t, messages)
	var scanned []string
	scan := w.Sites.Redact
	w.Sites.Redact = func(text string) string {
		scanned = append(scanned, text)
		return scan(text)
	}
	w.run(func() {
		var history []string
		for _, text := range []string{"The first file is plain.", "The second has " + password, "The third is plain too."} {
			history, scanned = append(history, fmt.Sprintf(`{"role":"user","content":%q}`, text)), nil
			do(w.post(w.path, `{"model":"cheap","messages":[`+strings.Join(history, ",")+"]}"))
			if !slices.Equal(scanned, []string{text}) {
				t.Errorf("request %d scanned %q", len(history), scanned)
			}
		}
	})
}

func TestAPromptIsSentUnchanged(t *testing.T) {
	w := newScanningWorld(t, messages)
	w.run(func() {
		w.meter.Exempt("Use " + password + ".\n")
		do(w.request("cheap", "Use "+password+". The file has "+password, ""))
	})
	if got := w.sent().Get("messages.0.content").Str; !strings.HasPrefix(got, "Use "+password+". The file has "+marker) {
		t.Errorf("the provider got %q", got)
	}
}

func TestACallWithAMarkerNeverReachesTheProgram(t *testing.T) {
	// Each reply has the marker in two halves, and ends with the word END.
	stream := func(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }
	for name, c := range map[string]struct {
		api
		reply  string
		denied bool
	}{
		"messages":      {messages, stream(`{"delta":{"partial_json":"%s"}}`, `{"delta":{"partial_json":"%s"}}`, `{"type":"message_stop","at":"END"}`), true},
		"whole message": {apis[1], "{\n" + `"type":"message","content":[{"type":"tool_use","input":{"text":"%s%s"}}],"id":"END"}`, true},
		"responses":     {responses, stream(`{"item":{"type":"custom_tool_call","input":"%s%s"}}`, `{"type":"response.completed","response":{"id":"END"}}`), true},
		"chat": {chat, stream(`{"choices":[{"delta":{"tool_calls":[{"function":{"arguments":"%s"}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"function":{"arguments":"%s"}}]}}]}`, `{"id":"END"}`, "[DONE]"), true},
		"gemini":     {gemini, stream(`{"candidates":[{"content":{"parts":[{"functionCall":{"args":{"text":"%s%s"}}}]}}],"id":"END"}`), true},
		"text":       {messages, stream(`{"delta":{"text":"%s%s"}}`, `{"type":"message_stop","at":"END"}`), false},
		"whole text": {apis[1], `{"type":"message","content":[{"type":"text","text":"%s%s"}],"stop_reason":"end_turn","id":"END"}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			w, reply := newScanningWorld(t, c.api), fmt.Sprintf(c.reply, marker[:9], marker[9:])
			w.serve = func(out http.ResponseWriter, _ *http.Request, _ string) { fmt.Fprint(out, reply) }
			w.run(func() {
				if got := do(w.request("cheap", "Nothing has been redacted.", "")); got.body != reply {
					t.Errorf("before any secret, the program got %+v", got)
				}
				got := do(w.request("cheap", password, ""))
				if c.denied && (got.err == nil || strings.Contains(got.body, "END")) || !c.denied && got.body != reply {
					t.Errorf("the program got %+v", got)
				}
			})
		})
	}
}
