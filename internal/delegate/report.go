package delegate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/tool"
)

const mark = event.RuntimeMark

const reportFollows = "You will be told when it ends, even if you have ended your turn; do not poll."

// Report describes a child's state to its parent. The supervisor must be locked.
func Report(a *event.Agent) tool.Report {
	r := tool.Report{Agent: a.Name, Seq: a.ReportSeq, Head: mark + " " + summaryLine(a)}
	switch {
	case !a.Status.Live():
		r.Body = Sanitize(a.Output())
		if a.Error != "" {
			r.Head += fmt.Sprintf("\n%s %.600s", mark, Sanitize(oneLine(a.Error)))
		}
		r.Head += findings(a)
	case a.Asking() && a.Question.Kind == event.ForParent:
		r.Head += fmt.Sprintf("\n%s It asks the following. Answer with task{resume: %q, prompt}.", mark, a.Name)
		r.Body = Sanitize(strings.Join(append([]string{a.Question.Text}, a.Question.Options...), "\n- "))
	default:
		r.Seq = 0
		r.Head += "\n" + mark + " It goes on in the background. " + reportFollows
	}
	return r
}

// findings returns the runtime's lines about where an ended agent worked and what it left there.
func findings(a *event.Agent) (lines string) {
	if a.Parent == "" {
		lines += fmt.Sprintf("\n%s The person ran it, apart from you: %s", mark, Sanitize(a.Description))
	}
	if c := a.Choice; c != nil {
		lines += fmt.Sprintf("\n%s Best of %d, by the rule %s: %s", mark, len(a.Flow.Steps), c.Rule, cmp.Or(c.Winner, "no winner"))
	}
	lines += describeReview(a)
	if a.Remote == "" && !models.IsExternal(a.Model) && len(a.Tools) == 0 && a.Flow == nil {
		lines += "\n" + mark + " It had no tools, so it saw nothing but its brief."
	}
	if a.SerialWriter {
		lines += "\n" + mark + " There is no git repository to isolate it in, so it changed your own files, one writer at a time."
	}
	if strayed := slices.Sorted(maps.Keys(a.ChangedUnowned)); len(strayed) > 0 {
		lines += fmt.Sprintf("\n%s Changed during its commands, outside what it owns: %.600s", mark, Sanitize(oneLine(strings.Join(strayed, ", "))))
	}
	lines += describeCommands(a)
	if len(a.Notes) > 0 {
		lines += fmt.Sprintf("\n%s Note: %.1500s", mark, sanitizeCode(oneLine(strings.Join(a.Notes, ". Note: "))))
	}
	if e := a.Evidence; e != nil {
		lines += fmt.Sprintf("\n```evidence\nbranch: %s\nbase: %.12s\ncommits: %d\ndiff: %s\n", e.Branch, e.Base, e.Commits, e.Diff)
		if e.Verify != nil {
			lines += describeCheck(e.Verify) + "\n"
		}
		lines += "```"
	}
	return lines
}

// describeCheck describes a run of the verify command. The output comes from code that a child wrote,
// so it is indented to keep any line of it from passing for a field of the evidence.
func describeCheck(c *event.Check) string {
	var text strings.Builder
	fmt.Fprintf(&text, "verify: %s → %s", oneLine(c.Command), oneLine(c.Outcome()))
	for line := range strings.Lines(strings.TrimRight(c.Tail, "\n")) {
		text.WriteString("\n  " + strings.TrimRight(line, "\r\n"))
	}
	return sanitizeCode(text.String())
}

// sanitizeCode is like [Sanitize], and also keeps text from ending the code block that it is in.
func sanitizeCode(text string) string { return Sanitize(strings.ReplaceAll(text, "```", "'''")) }

// ReportCheck describes a check of the files that an agent shares with its children.
func ReportCheck(c *event.Check) tool.Report {
	return tool.Report{Head: mark + " The files that your children share with you, " + describeCheck(c)}
}

// summaryLine returns the status and counts of an agent, as the runtime itself has observed them.
func summaryLine(a *event.Agent) string {
	if a.Flow != nil {
		return fmt.Sprintf("%s %s · %s · %s", a.Name, a.Status, event.Count(len(a.Subtree())-1, "agent"), cost(a.TotalSpend()))
	}
	changed := event.Count(len(a.Files()), "file") + " changed"
	if shared := len(a.ConcurrentFiles()); shared > 0 {
		changed += fmt.Sprintf(" (%d while other agents' commands ran too)", shared)
	}
	if a.UntrackedCalls > 0 && (a.Base == nil || a.Status.Live()) {
		changed += fmt.Sprintf(" (and %s that could change more)", event.Count(a.UntrackedCalls, "command"))
	}
	return fmt.Sprintf("%s %s · %s · %s · %d denied · %s · %s", a.Name, a.Status,
		event.Count(a.Turns, "turn"), event.Count(a.ToolCalls, "tool call"), a.Denials, changed, cost(a.Spend))
}

func cost(s event.Spend) string { return event.PartialDollars(s.Cost(), s.KnownCost()) }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
