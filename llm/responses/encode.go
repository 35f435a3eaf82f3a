package responses

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/llm/internal/wire"
)

type item struct {
	Type      string `json:"type,omitempty"`
	Role      string `json:"role,omitempty"`
	Phase     string `json:"phase,omitempty"`
	Content   any    `json:"content,omitempty"` // a string, or parts
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    any    `json:"output,omitempty"` // like Content
}

type part struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
	Detail   string `json:"detail,omitempty"`
}

type reasoning struct {
	Effort  llm.Effort `json:"effort,omitempty"`
	Summary string     `json:"summary,omitempty"`
}

func (m *model) body(req *llm.Request, r reasoning) *wire.Body {
	system, tools := m.Prompt(req.Prompt, m.system, tool)
	b := m.NewBody(len(req.Messages))
	b.EnforceLimit(req.MaxTokens)
	b.Set("model", m.Model)
	b.Raw("tools", tools)
	if !m.breakpoints {
		b.Raw("instructions", system)
	}
	b.List("input", func() {
		marks := wire.NewMarks(wire.Breakpoint(req), req.Messages)
		if m.breakpoints && len(system) > 0 {
			b.Item(system)
			b.Mark(marks.Mark, len("}]}"))
		}
		for i, msg := range req.Messages {
			b.StartItem()
			b.AppendSplit(m.Message(msg, m.encode), msg, marks.AtShared(i))
		}
	})
	m.AddRouting(b, req)
	b.Raw("stream", []byte("true"))
	b.Raw("store", []byte("false"))
	if !wire.ContainsAny(m.Model, "gpt-4", "gpt-3") { // These models and their fine-tunes reject the field.
		b.Raw("include", []byte(`["reasoning.encrypted_content"]`))
	}
	if req.TextOnly && len(tools) > 0 {
		b.Set("tool_choice", "none")
	}
	if req.MaxTokens > 0 {
		b.Set("max_output_tokens", req.MaxTokens)
	}
	if r != (reasoning{}) {
		b.Set("reasoning", r)
	}
	return b
}

// system returns the system prompt. The instructions field is a string, which cannot have a
// breakpoint, so a model that needs breakpoints gets a message instead.
func (m *model) system(text string) any {
	if m.breakpoints {
		return item{Role: "developer", Content: parts(text, nil)}
	}
	return text
}

func tool(t llm.Tool) any {
	return struct {
		Type        string          `json:"type"`
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Parameters  json.RawMessage `json:"parameters"`
		Strict      bool            `json:"strict"` // false, because true would make every argument required
	}{"function", t.Name, t.Description, t.Schema, false}
}

// encode returns the input items for a message, separated by commas.
func (m *model) encode(msg *llm.Message) []byte {
	switch msg.Role {
	case llm.Assistant:
		return wire.Join(m.assistant(msg))
	case llm.Result:
		return wire.JSON(item{Type: "function_call_output", CallID: wire.SafeID(msg.CallID), Output: content(msg)})
	}
	if shared, own := msg.Split(); shared != "" && m.breakpoints {
		return wire.SplitUser(`{"role":"user","content":[`, parts(shared, msg.Images), part{Type: "input_text", Text: own}, "]}")
	}
	return wire.JSON(item{Role: "user", Content: content(msg)})
}

func content(msg *llm.Message) any {
	if len(msg.Images) == 0 {
		return wire.Text(msg)
	}
	return parts(wire.Text(msg), msg.Images)
}

func parts(text string, images []llm.Image) []part {
	list := []part{{Type: "input_text", Text: text}}
	for _, image := range images {
		list = append(list, part{Type: "input_image", ImageURL: wire.DataURL(image), Detail: "auto"})
	}
	return list
}

// assistant returns the items of an assistant's message. A part's Native field has what
// the provider must be sent again: either a reasoning item, or a string with the "phase" that the
// provider gave the text that follows, such as "commentary".
func (m *model) assistant(msg *llm.Message) []any {
	var items []any
	var phase string
	for _, p := range wire.TrimTrailingNative(msg, m.Parts(msg)) {
		switch native := gjson.ParseBytes(p.Native); {
		case native.Type == gjson.String:
			phase = native.Str
		case p.Native != nil:
			if native.Get("type").Str == "reasoning" { // Any other value was saved by the Chat Completions protocol.
				items = append(items, p.Native)
			}
		case p.Call != nil:
			items = append(items, item{Type: "function_call", CallID: wire.SafeID(p.Call.ID), Name: p.Call.Name, Arguments: string(wire.Args(*p.Call))})
		default:
			items = append(items, item{Type: "message", Role: "assistant", Phase: phase, Content: p.Text}) // llama-server requires Type.
		}
	}
	return items
}
