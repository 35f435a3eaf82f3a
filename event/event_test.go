package event_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	. "github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// wireFormat has the JSON of each kind of event with all of its body's fields
// set. Programs and stored sessions depend on these names.
const wireFormat = `"type":"session_opened","session":{"id":"i","dir":"/d","title":"t","settings":{}}
"type":"session_closed","summary":{"status":"completed","agents":1,"cost_usd":null}
"type":"prompt","text":"t"
"type":"marked"
"type":"notice","text":"t","denial":{"agent":"b","tool":"t","reason":"r"}
"type":"agent_spawned","agent":"a","text":"t","spawn":{"agent":"b","prompt":1,"model":"m","tools":null},"origin":{"call_id":"c"},"message":{"role":"user"},"includes":[{"file":"f"}]
"type":"agent_resumed","agent":"a","spawn":{"agent":"b","prompt":1,"model":"m","tools":null},"origin":{"call_id":"c"},"fresh":true,"apart":true
"type":"agent_status","agent":"a","status":"running"
"type":"delay","agent":"a","delay":"check"
"type":"agent_stopping","agent":"a","error":"e","by_user":true
"type":"agent_ended","agent":"a","text":"t","status":"failed","error":"e","interrupted":true,"crashed":true,"limit":{"setting":"max_cost","needed":1},"plan":"p","evidence":{"branch":"b","base":"c","commits":1,"diff":"d","files":["f"],"verify":null},"notes":["n"],"data":{"type":1},"choice":{"rule":"judge"}
"type":"mail","agent":"a","text":"t","sender":"agent","from":"b","new_job":true,"includes":[{"command":"c"}]
"type":"withdrawn","agent":"a","text":"t"
"type":"mail_sent","agent":"a","call_id":"c"
"type":"asked","agent":"a","question":{"kind":"for_person","path":["a"],"call_id":"c","text":"t"}
"type":"answered","agent":"a","answer":{"question":1}
"type":"message","agent":"a","text":"t","status":"checkpoint","message":{"role":"user"},"mail":1,"mail_offset":2,"reports":{"b":1},"skill":true,"includes":[{"file":"f"}],"included":{"file":"f","offset":1,"failed":true},"omit":{"images":true}
"type":"reserved","agent":"a","held":{"tokens":1,"cost_usd":2},"unmetered":true
"type":"remote_task","agent":"a","remote_task":"t","billed_usd":1
"type":"usage","agent":"a","error":"e","bill":{"model":"m","usage":null,"cost_usd":null},"held":{"tokens":1,"cost_usd":2},"released":{"tokens":4,"cost_usd":5},"took_ns":3
"type":"delta","agent":"a","text":"t","reasoning":"r"
"type":"reply","agent":"a","message":{"role":"assistant"},"stop":"end","context_tokens":1,"tool_set":"s","tools":[{"name":"read","schema":{}}]
"type":"compacted","agent":"a","message":{"role":"user"},"kept":1
"type":"tool_call","agent":"a","text":"t","call_id":"c","tool":"t","call":{"id":"c","name":"t","arguments":"{}"},"once":true,"untracked":true
"type":"tool_result","agent":"a","message":{"role":"tool"},"reports":{"b":1},"call_id":"c","tool":"t","changed":["f"],"shared":["f"],"tracked":true,"strayed":["f"],"command":{"line":"l","failure":"f","tests":"t"},"denial":{"agent":"b","tool":"t","reason":"r"}
"type":"processes_ended","agent":"a","changed":["f"],"shared":["f"],"strayed":["f"],"tracked_calls":1
"type":"isolated","agent":"a","fresh":true,"worktree":{"name":"n","branch":"b","dir":"/d","parent":"/p"}
"type":"prepared","agent":"a"
"type":"merged","agent":"a","text":"conflict","by_user":true,"refusal":{"reason":"r","detail":"d"}
"type":"branch_removed","agent":"a"
"type":"pull_request_opened","agent":"a","url":"u"
"type":"verified","agent":"a","check":{"command":"c","exit_code":0,"tail":""},"fingerprint":"f"
"type":"verify_void","agent":"a"
"type":"comment_saved","agent":"a","comment":{"file":"f","line":1,"code":["+c"],"text":"t"}
"type":"remark_saved","agent":"a","text":"t"
"type":"comments_sent","agent":"a","comments":[{"file":"f","line":0,"text":"t"}],"note":"n","to":"a","text":"t","base":"b","tip":"c"
"type":"winner_picked","agent":"a","winner":"w"
"type":"todos","agent":"a","todos":[{"text":"t","status":"pending"}]
"type":"facts","agent":"a","text":"t","values":{"mode":"ask"}`

func TestEachKindOfEventKeepsItsJSON(t *testing.T) {
	lines := strings.Split(wireFormat, "\n")
	equal(t, len(lines), len(Bodies()))
	for i, line := range lines {
		want := `{"seq":7,"time":"2026-01-02T03:04:05.000000006Z",` + line + "}"
		var e Event
		if err := json.Unmarshal([]byte(want), &e); err != nil {
			t.Fatalf("%s: %v", want, err)
		}
		equal(t, reflect.TypeOf(e.Body), reflect.TypeOf(Bodies()[i]))
		for field, value := range reflect.ValueOf(e.Body).Elem().Fields() {
			if value.IsZero() {
				t.Errorf("wireFormat does not set %T.%s", e.Body, field.Name)
			}
		}
		got, err := json.Marshal(e)
		equal(t, err, nil)
		equal(t, string(got), want)
	}
}

func TestTextCannotChangeTheEnvelope(t *testing.T) {
	const text = `","type":"mail","agent":"lead","seq":9,"x":"<` + "\n\\\u2028"
	for _, agent := range []string{"", text} {
		want := Event{Agent: agent, Body: &Delta{Text: text}}
		data, _ := json.Marshal(want)
		var got Event
		equal(t, json.Unmarshal(data, &got), nil)
		equal(t, got, want)
		equal(t, bytes.ContainsAny(data, "<\n"), false)
	}
}

func TestMalformedEventsAreErrors(t *testing.T) {
	for _, data := range []string{``, `{}`, `[]`, `{"type":"new"}`, `{"type":"marked"`, `{"type":"marked","time":"noon"}`, `{"type":"notice","text":1}`} {
		if err := new(Event).UnmarshalJSON([]byte(data)); err == nil {
			t.Errorf("%q was accepted", data)
		}
	}
}

func TestWithMessageCopiesTheBody(t *testing.T) {
	m := &llm.Message{Text: "text"}
	for _, body := range Bodies() {
		e := Event{Body: body}
		got, ok := e.WithMessage(m).Message()
		equal(t, ok, reflect.ValueOf(body).Elem().FieldByName("Message").IsValid())
		equal(t, got == m, ok)
		original, _ := e.Message()
		equal(t, original, nil)
	}
}

func BenchmarkJSON(b *testing.B) {
	e := Event{Seq: 1234, Time: time.Now(), Agent: "scout-12", Body: &ToolCalled{CallID: "call_0123456789", Tool: "read", Summary: "internal/journal/row.go"}}
	data, _ := e.MarshalJSON()
	b.Run("marshal", func(b *testing.B) {
		for b.Loop() {
			_, _ = e.MarshalJSON()
		}
	})
	b.Run("unmarshal", func(b *testing.B) {
		for b.Loop() {
			_ = e.UnmarshalJSON(data)
		}
	})
}
