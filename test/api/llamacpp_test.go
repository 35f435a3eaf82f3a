package cadre_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAnAnswerFromALlamaServerThatDropsToolsIsRefused(t *testing.T) {
	for _, c := range []struct {
		server, props string
		ok            bool
	}{
		{"llama.cpp", `{"chat_template_caps": {"supports_tools": false}}`, false},
		{"llama.cpp", `{"chat_template_caps": {"supports_tools": true}}`, true},
		{"llama.cpp", `{}`, true},
		{"another", `{"chat_template_caps": {"supports_tools": false}}`, true},
	} {
		mux := http.NewServeMux()
		mux.HandleFunc("GET /props", func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("team") == "a" { // A proxy in front of the server may need the address's query.
				serveText(c.props)(w, r)
			}
		})
		mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Server", c.server)
			chatServer(func(chatRequest) chatReply { return chatReply{prompt: 10, output: 10} })(w, r)
		})
		server := httptest.NewServer(mux)
		t.Cleanup(server.Close)
		w := newWorld(t, nil)
		w.opts.Env = append(w.opts.Env, "OPENAI_COMPATIBLE_BASE_URL="+server.URL+"/v1?team=a")
		w.opts.Settings.Model = "openai-compatible/smol"
		r := w.prompt("go")
		equal(t, fmt.Sprint(c, r.OK), fmt.Sprint(c, c.ok))
		if !r.OK {
			has(t, *r.Error, "--chat-template-file")
			equal(t, r.Response, "")
		}
	}
}
