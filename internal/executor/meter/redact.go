package meter

import (
	_ "embed" // for the prompt
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
)

// markersNote follows each text from which a secret has been removed.
//
//go:embed prompts/markers.txt
var markersNote string

// minSecretText is the length of the shortest JSON string that is scanned.
const minSecretText = 12

// opaqueFields contain identifiers, signatures and encoded files, which a marker would break.
var opaqueFields = strings.Fields(`id call_id tool_use_id tool_call_id signature thoughtSignature thought_signature encrypted_content
	inlineData inline_data image_url input_audio file_data`)

// A redactor removes the secrets from the requests of one program.
type redactor struct {
	scan func(string) string
	// used is set once a request has had a secret.
	used atomic.Bool

	mu sync.Mutex
	// prompts lists the texts with secrets that the program has been given on purpose.
	prompts []string
	// replacements maps the hash of each string that has been scanned to its new text, or to nil if it
	// had no secret. Each request repeats the conversation, so only its end has to be scanned.
	replacements map[uint64][]byte
}

// exempt leaves the secrets in prompt as they are, wherever a request contains the whole prompt.
func (r *redactor) exempt(prompt string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if prompt = strings.TrimSpace(prompt); !slices.Contains(r.prompts, prompt) && r.scan(prompt) != prompt {
		r.prompts = append(r.prompts, prompt)
	}
}

// redact replaces the secrets in a request's system prompt and conversation with markers.
func (r *redactor) redact(body *node, api *protocol) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, field := range body.children {
		// The last two are the wrappers in which Gemini counts tokens.
		if field.name == api.history || slices.Contains([]string{"system", "instructions", "systemInstruction", "system_instruction", "generateContentRequest", "generate_content_request"}, field.name) {
			r.redactContent(field, false)
		}
	}
}

// redactContent redacts n and everything in it. If isData is set, n is part of a tool's output, so
// no field is skipped because of its name.
func (r *redactor) redactContent(n *node, isData bool) {
	if n.text[0] == '"' {
		r.redactString(n)
		return
	}
	if n.children == nil || !isData && isOpaque(n) {
		return
	}
	for _, child := range n.children {
		if len(child.text) >= minSecretText && (isData || !slices.Contains(opaqueFields, child.name)) {
			r.redactContent(child, isData || child.name == "response")
		}
	}
}

// isOpaque reports whether n must not be redacted, because it is an encoded file or the model's own
// output. The provider has seen that output already, and rejects it if its signatures no longer
// match.
func isOpaque(n *node) bool {
	for _, field := range n.children {
		switch value := field.text; field.name {
		case "role":
			if string(value) == `"assistant"` || string(value) == `"model"` {
				return true
			}
		case "type":
			if string(value) == `"base64"` || string(value) == `"reasoning"` || strings.HasSuffix(string(value), `_call"`) {
				return true
			}
		}
	}
	return false
}

func (r *redactor) redactString(n *node) {
	key := maphash.Bytes(seed, n.text)
	replacement, scanned := r.replacements[key]
	if !scanned {
		text := n.string()
		if safe := r.scanAround(text, r.prompts); safe != text {
			replacement, _ = jsontext.AppendQuote(nil, safe+"\n\n"+markersNote) // The text is valid UTF-8.
			r.used.Store(true)
		}
		r.replacements[key] = replacement
	}
	if replacement != nil {
		n.text, n.parsed = replacement, false
	}
}

// scanAround returns text with its secrets replaced, except where it contains one of prompts.
func (r *redactor) scanAround(text string, prompts []string) string {
	if len(prompts) == 0 {
		return r.scan(text)
	}
	parts := strings.Split(text, prompts[0])
	for i, part := range parts {
		parts[i] = r.scanAround(part, prompts[1:])
	}
	return strings.Join(parts, prompts[0])
}
