package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
)

// PlainText returns the whole transcript with nothing collapsed. Only headings start at
// the margin, so no text of a model or a tool can pass for one.
func (t *Transcript) PlainText() string {
	var b strings.Builder
	section := func(heading, body string) {
		b.WriteString(strings.Join(strings.Fields(heading), " ") + "\n")
		for line := range strings.Lines(strings.TrimRight(body, "\n")) {
			b.WriteString("  " + strings.TrimSuffix(line, "\n") + "\n")
		}
		b.WriteString("\n")
	}
	for _, entry := range slices.Concat(t.Entries, t.Unread) {
		if heading, body := t.describe(entry); entry.Kind != KindReply || body != "" {
			section("── "+heading, body)
		}
		for _, call := range entry.Calls {
			section(fmt.Sprintf("→ %s %s · %s", call.Name, call.Arguments, call.Status.Word()), call.Result)
		}
	}
	return b.String()
}

// describe returns the heading and the text of an entry, without its calls.
func (t *Transcript) describe(entry *Entry) (heading, body string) {
	switch entry.Kind {
	case KindUser:
		if heading, body = "from "+cmp.Or(entry.From, "you"), entry.Text; entry.From != "" {
			body = strings.ReplaceAll(body, event.RuntimeMark, "(quoted)") // Only the runtime writes that mark.
		}
		if entry.Unread {
			heading += ", not read"
		}
		return heading, body
	case KindReply:
		return t.Agent, entry.Text
	case KindNote:
		return "from cadre", entry.Text
	case KindEnd:
		return Status(entry.Status).Word(), EndReason(entry.Text)
	case KindCheck:
		return entry.Check.String(), entry.Check.Tail
	case KindEvidence:
		if body = entry.Evidence.Diff; entry.Evidence.Verify != nil {
			body += "\n" + entry.Evidence.Verify.String()
		}
		return "branch " + entry.Evidence.Branch, body
	}
	return string(entry.Kind), entry.Text
}
