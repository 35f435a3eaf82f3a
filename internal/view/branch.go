package view

import (
	"fmt"
	"strings"

	"github.com/cadre/cadre/event"
)

var mergeStyles = map[event.MergeStatus]struct {
	Badge
	text string
}{
	event.MergedAsCommits: {Badge{"Merged", Good}, "merged and committed"},
	event.MergedAsEdits:   {Badge{"Merged as uncommitted edits", Good}, "merged, as uncommitted edits"},
	event.NothingToMerge:  {Badge{"Nothing to merge", Quiet}, "had nothing to merge"},
	event.MergeConflict:   {Badge{"Conflict", Bad}, "not merged: it conflicts"},
	event.MergeFailed:     {Badge{"Fails once merged", Bad}, "not merged: verify fails with it"},
	event.NotChosen:       {Badge{"Not chosen", Quiet}, "not chosen"},
	event.MergeUndone:     {Badge{"No longer merged", Warn}, "no longer merged"},
}

// MergeBadge returns the badge for what has become of an agent's branch, or the zero value if nothing has.
func MergeBadge(a *event.Agent) Badge {
	switch {
	case a.BranchRemoved && !a.Merge.Settled():
		return Badge{"Removed, not merged", Quiet}
	case a.Merge.Applied() && a.MergedInto != "":
		return Badge{"Merged into " + a.MergedInto + "'s worktree", Quiet}
	}
	return mergeStyles[a.Merge].Badge
}

// MergeOutcome says what has become of an agent's branch, in words that can follow the agent's name.
func MergeOutcome(a *event.Agent) Span {
	switch {
	case a.BranchRemoved && !a.Merge.Settled():
		return Span{"not merged: its branch was removed", Quiet}
	case a.Merge.Applied() && a.MergedInto != "":
		return Span{"merged into " + a.MergedInto + "'s worktree", Quiet}
	}
	return Span{mergeStyles[a.Merge].text, mergeStyles[a.Merge].Tone}
}

// CheckBadge returns the badge for a run of the verify command, or the zero value for a nil check.
func CheckBadge(c *event.Check) Badge {
	switch {
	case c == nil:
		return Badge{}
	case c.Passed():
		return Badge{"passed", Good}
	case c.Skipped:
		return Badge{c.Outcome(), Quiet}
	case c.Exit == nil:
		return Badge{c.Outcome(), Bad}
	}
	return Badge{"failed, " + c.Outcome(), Bad}
}

// DiffStat summarizes the changes on a branch, such as "2 files +10 −3".
func DiffStat(e *event.Evidence) Phrase {
	var added, removed int
	for part := range strings.SplitSeq(e.Diff, ", ") { // git's summary: "2 files changed, 10 insertions(+), 3 deletions(-)"
		if strings.HasSuffix(part, "(+)") {
			_, _ = fmt.Sscan(part, &added)
		} else if strings.HasSuffix(part, "(-)") {
			_, _ = fmt.Sscan(part, &removed)
		}
	}
	return append(Phrase{{event.Count(len(e.Files), "file"), Plain}}, LineStat(added, removed)...)
}

// LineStat returns the numbers of added and removed lines that are not zero, each after a space.
func LineStat(added, removed int) (p Phrase) {
	if added > 0 {
		p = append(p, Span{fmt.Sprint(" +", added), Good})
	}
	if removed > 0 {
		p = append(p, Span{fmt.Sprint(" −", removed), Bad})
	}
	return p
}

// Unmerged returns a line that names the branches which still have to be merged, or "" if there are none.
func Unmerged(s *event.State) string {
	var branches []string
	for _, a := range s.Agents {
		if a.Unmerged() {
			branches = append(branches, a.Evidence.Branch)
		}
	}
	if branches == nil {
		return ""
	}
	return fmt.Sprintf("not merged (see `cadre merge`): %.300s", strings.Join(branches, ", "))
}
