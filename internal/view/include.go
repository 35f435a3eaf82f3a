package view

import (
	"encoding/json"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
)

// addIncluded shows a file that the user has attached, or a command that they have run, as a call with its result.
func (t *Transcript) addIncluded(e event.Event, in *event.InputAdded) {
	name, arguments := "read", map[string]string{"path": in.Included.File}
	if in.Included.Command != "" {
		name, arguments = "shell", map[string]string{"command": in.Included.Command}
	}
	encoded, _ := json.Marshal(arguments) // Strings always encode.
	call, text := NewCall(llm.Call{ID: event.IncludeCallID, Name: name, Args: string(encoded)}), textOf(in.Message)
	call.Result, call.Status, call.ByUser = text[min(max(in.Included.Offset, 0), len(text)):], Done, true
	if in.Included.Failed {
		call.Status = Failed
	}
	call.Summary, _, _ = strings.Cut(call.Subject, "\n")
	call.entry = &Entry{Kind: KindReply, Calls: []*Call{call}}
	t.add(e, call.entry)
}
