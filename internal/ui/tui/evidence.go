package tui

import (
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
)

// checkTailLines is how many lines of a failed verify command's output are shown.
const checkTailLines = 20

// An evidenceBlock shows what the runtime found on an agent's branch.
type evidenceBlock struct {
	*event.Evidence
	state *event.State
	agent *event.Agent
	// seq is the Seq of the event that had the evidence. The agent may have run again since.
	seq int64
	// aboveDiff is set on the page that shows the diff, where the hints would be of no use.
	aboveDiff bool
}

func (e *evidenceBlock) draw(c canvas) []string {
	a, width := e.agent, c.textWidth()
	card := &view.BranchCard{Evidence: e.Evidence, Check: view.CheckBadge(e.Verify)}
	latest, footer := a.ReportSeq == e.seq, ""
	if latest {
		if now := view.BranchCardFor(e.state, a, !c.busy); now != nil && now.Evidence != nil {
			card = now // another agent may have worked on the branch since
		}
	}
	found := card.Evidence
	body := paint.Wrap(join(paint.Line(found.Branch), event.Count(found.Commits, "commit"), c.phrase(view.DiffStat(found)...)), width-4)
	if found.Verify != nil {
		body = append(body, drawCheck(c.format, found.Verify, card.Check.Tone, width-4)...)
	}
	if card.Warning != "" && !e.aboveDiff { // the diff's page has the warning as a line of its own
		body = append(body, paint.Wrap(c.phrase(view.Span{Text: card.Warning, Tone: view.Warn}), width-4)...)
	}
	if latest && (a.Merge != "" || a.BranchRemoved) {
		body = append(body, c.phrase(view.MergeOutcome(a)))
	}
	if card.PullRequest != "" {
		body = append(body, paint.Break("Pull request: "+paint.Line(card.PullRequest), width-4)...)
	}
	if latest && a.Unmerged() && !e.aboveDiff {
		next := []string{"/diff " + paint.Line(a.Name), "", "/merge " + paint.Line(a.Name), ""}
		if a.IsBestOf() {
			next = append(next, "/attempts "+paint.Line(a.Name), "")
		}
		footer = hints(width-6, next...)
	}
	return withGap(paint.Box(paint.Faint, paint.Bold.Of("Evidence"), body, footer, width))
}

// drawCheck draws a run of the verify command, with the end of its output if it failed.
func drawCheck(f format, c *event.Check, tone view.Tone, width int) []string {
	lines := remark(f.style(tone), remarkSigns[tone], c.String(), width)
	if tail := strings.TrimSpace(c.Tail); c.Failed() && tail != "" {
		shown := paint.Break(paint.Faint.Of(paint.Text(tail)), width-2)
		lines = append(lines, paint.Indent("  ", shown[max(len(shown)-checkTailLines, 0):])...)
	}
	return lines
}
