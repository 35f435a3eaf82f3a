//go:build linux && !race

package acp

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

type object = map[string]any

// A step is one reply of the scripted model.
type step struct {
	text string
	// command is a shell command to run.
	command string
	// file is a file to create, with the text "new", through the program's own tool.
	file string
	// tool is one of cadre's tools to call with args.
	tool string
	args object
	// status, if it is not 0, is the HTTP status of an error to reply with.
	status int
}

// A script maps a word in a conversation's task to the replies in that conversation. The last reply repeats.
type script map[string][]step

// The tokens that each reply claims to have used.
const (
	inputTokens  = 1000
	outputTokens = 200
)

// A model serves a script over the protocols of Anthropic, OpenAI and Gemini.
type model struct {
	script script
	// endsAt, if it is not empty, is a text to which the model replies DONE, whatever the script says.
	endsAt string

	mu sync.Mutex
	// bodies and keys have an entry for each request for a reply, and models the model that it named.
	bodies, keys, models []string
}

// seen returns the text of all requests so far.
func (m *model) seen() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Join(m.bodies, "\n")
}

// A protocol describes a provider's API.
type protocol struct {
	// history is the field with the messages, and result a text that occurs there once for each result of a call.
	history, result string
	stream          func(id int, text string, call *toolCall) []object
}

type toolCall struct {
	name string
	args object
	// code is the input of a tool that takes text in place of args.
	code string
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	body, p := gjson.ParseBytes(data), protocol{"messages", `"type":"tool_result"`, anthropicStream}
	name := body.Get("model").Str
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/responses"):
		p = protocol{"input", `_call_output"`, responsesStream}
	case strings.HasSuffix(path, "enerateContent"):
		p = protocol{"contents", `"functionResponse":`, geminiStream}
		name = path[strings.LastIndex(path, "/")+1 : strings.LastIndex(path, ":")]
	case !strings.HasSuffix(path, "/messages"):
		http.NotFound(w, r)
		return
	}
	m.mu.Lock()
	m.bodies, m.models = append(m.bodies, string(data)), append(m.models, name)
	m.keys = append(m.keys, r.Header.Get("X-Api-Key")+r.Header.Get("X-Goog-Api-Key")+strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	id := len(m.bodies)
	m.mu.Unlock()

	s := m.next(body, p)
	if s.status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(s.status)
		fmt.Fprintf(w, `{"type":"error","error":{"type":"invalid_request_error","code":%d,"message":"SCRIPTED FAULT"}}`, s.status)
		return
	}
	events := p.stream(id, s.text, callOf(s, body))
	if strings.HasSuffix(r.URL.Path, ":generateContent") {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(events[0])
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, e := range events {
		if kind, ok := e["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", kind)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(e))
	}
}

// next returns the reply to a request. The script does not apply to a program's own requests, such as
// the one for a session's title.
func (m *model) next(body gjson.Result, p protocol) step {
	history := body.Get(p.history).Get("@ugly").Raw
	if m.endsAt != "" && strings.Contains(history, m.endsAt) {
		return step{text: "DONE"}
	}
	first, steps := len(history), []step{{text: "Untitled"}}
	own := callOf(step{command: ":"}, body) == nil || strings.Contains(history, "generate a very short title")
	for word, replies := range m.script {
		if at := strings.Index(history, word); at >= 0 && at < first && !own {
			first, steps = at, replies
		}
	}
	return steps[min(strings.Count(history, p.result), len(steps)-1)]
}

// callOf returns the call that s stands for among the request's tools, or nil.
func callOf(s step, body gjson.Result) *toolCall {
	if body.Get("input.0.type").Str == "additional_tools" { // Codex has its models call tools from JavaScript.
		const code = "// @exec: {\"yield_time_ms\": 300000}\ntext(await tools.%s(%s))"
		switch {
		case s.command != "":
			return &toolCall{name: "exec", code: fmt.Sprintf(code, "exec_command", encode(object{"cmd": s.command, "yield_time_ms": 30_000}))}
		case s.file != "":
			return &toolCall{name: "exec", code: fmt.Sprintf(code, "apply_patch", encode("*** Begin Patch\n*** Add File: "+s.file+"\n+new\n*** End Patch"))}
		case s.tool != "":
			return &toolCall{name: "exec", code: fmt.Sprintf(code, "mcp__cadre__"+s.tool, encode(s.args))}
		}
	}
	var offered []toolCall
	for _, t := range body.Get("tools").Array() {
		offered = append(offered, toolCall{name: t.Get("name").Str})
		for _, inner := range t.Get("functionDeclarations").Array() {
			offered = append(offered, toolCall{name: inner.Get("name").Str})
		}
	}
	for _, call := range offered {
		switch {
		case s.command != "" && slices.Contains([]string{"Bash", "run_shell_command", "bash", "shell"}, call.name):
			call.args = object{"command": s.command}
		case s.file != "" && call.name == "write":
			call.args = object{"filePath": s.file, "content": "new\n"}
		case s.file != "" && (call.name == "Write" || call.name == "write_file"):
			call.args = object{"file_path": s.file, "content": "new\n"}
		case s.tool != "" && strings.Contains(call.name, "cadre") && strings.HasSuffix(call.name, s.tool):
			call.args = s.args
		default:
			continue
		}
		return &call
	}
	return nil
}

func encode(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

func anthropicStream(id int, text string, call *toolCall) []object {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": text}, "end_turn"
	if call != nil {
		block = object{"type": "tool_use", "id": fmt.Sprint("toolu_", id), "name": call.name, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": encode(call.args)}, "tool_use"
	}
	return []object{
		{"type": "message_start", "message": object{
			"id": fmt.Sprint("msg_", id), "type": "message", "role": "assistant", "content": []any{}, "model": "scripted",
			"usage": object{"input_tokens": inputTokens, "output_tokens": 1},
		}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": outputTokens}},
		{"type": "message_stop"},
	}
}

func responsesStream(id int, text string, call *toolCall) []object {
	itemID := fmt.Sprint("item_", id)
	events := []object{{"type": "response.created", "response": object{"id": fmt.Sprint("resp_", id)}}}
	item := object{"type": "message", "id": itemID, "role": "assistant", "content": []object{{"type": "output_text", "text": text}}}
	if call == nil {
		events = append(events,
			object{"type": "response.output_item.added", "output_index": 0, "item": object{"type": "message", "id": itemID, "role": "assistant", "content": []any{}}},
			object{"type": "response.output_text.delta", "item_id": itemID, "output_index": 0, "content_index": 0, "delta": text})
	} else {
		item = object{"type": "custom_tool_call", "id": itemID, "call_id": fmt.Sprint("call_", id), "name": call.name, "input": call.code}
	}
	usage := object{"input_tokens": inputTokens, "output_tokens": outputTokens, "total_tokens": inputTokens + outputTokens}
	return append(events,
		object{"type": "response.output_item.done", "output_index": 0, "item": item},
		object{"type": "response.completed", "response": object{"id": fmt.Sprint("resp_", id), "status": "completed", "usage": usage}})
}

func geminiStream(_ int, text string, call *toolCall) []object {
	part := object{"text": text}
	if call != nil {
		part = object{"functionCall": object{"name": call.name, "args": call.args}}
	}
	return []object{{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": inputTokens, "candidatesTokenCount": outputTokens, "totalTokenCount": inputTokens + outputTokens},
	}}
}
