// Package stats compares agents and models by what the runtime recorded about their runs.
package stats

import (
	"cmp"
	"slices"

	"github.com/cadre/cadre/event"
)

// A Row sums up the runs of one agent definition on one model. Each count of successes
// comes with the count of runs that it is out of.
type Row struct {
	Agent string `json:"agent"`
	Model string `json:"model"`

	// Runs counts the agents that have ended, and Completed those that gave an answer.
	Runs      int `json:"runs"`
	Completed int `json:"completed"`
	// Checked counts the runs on whose final files the verify command ran, and Verified those that passed.
	Checked  int `json:"checked"`
	Verified int `json:"verified"`
	// Branches counts the runs that left changes on a branch, and Merged those whose changes reached the user's files.
	Branches int `json:"branches"`
	Merged   int `json:"merged"`
	// BestOfAttempts counts the runs that were attempts in a best of N, and BestOfWins those that were chosen.
	BestOfAttempts int `json:"best_of_attempts"`
	BestOfWins     int `json:"best_of_wins"`

	// MedianSeconds is the median time from the start of a run to its end.
	MedianSeconds float64 `json:"median_seconds"`
	// Cost is what the runs and their descendants spent, in dollars. It is nil if any of it is unknown.
	Cost *float64 `json:"cost_usd"`
	// KnownCost is the part of the cost that is known, if Cost is nil.
	KnownCost float64 `json:"known_cost_usd,omitempty"`
	// CostPerMerge is Cost divided by Merged. It is nil if Cost is, or if nothing was merged.
	CostPerMerge *float64 `json:"cost_per_merge_usd"`
}

// A Table collects runs. The zero value is an empty table.
type Table struct{ groups map[key]*group }

type key struct{ agent, model string }

// A group is a row under construction.
type group struct {
	row     Row
	seconds []float64
	spend   event.Spend
}

// Add adds the agents of a session that have ended. For each agent whose branch git has a
// record of, merged says whether the branch is merged. That overrides the journal, which
// does not know of a later cadre merge or undo.
func (t *Table) Add(s *event.State, merged map[string]bool) {
	for _, a := range s.Agents {
		if a.Flow != nil || a.Status.Live() || a.Interrupted {
			continue
		}
		g := t.group(key{a.Agent, cmp.Or(a.LastModel, a.Model)})
		holder := holderOfWork(s, a)
		g.addRun(a)
		g.addCheck(cmp.Or(a.FinalCheck(), holder.FinalCheck()))
		g.addBranch(holder, merged)
		g.addAttempt(a, s.Agent(a.Parent))
	}
}

// holderOfWork returns the agent whose check and branch cover a's changes. That is a itself, unless
// a is a step that changed its flow's files. A flow has no row, so such steps share its result.
func holderOfWork(s *event.State, a *event.Agent) *event.Agent {
	if !changedFiles(a) {
		return a
	}
	for !a.InWorktree() {
		parent := s.Agent(a.Parent)
		if parent == nil || parent.Flow == nil {
			break
		}
		a = parent
	}
	return a
}

// changedFiles reports whether a may have changed the files where it works, itself or through its children.
func changedFiles(a *event.Agent) bool {
	return a.ChangedSeq > 0 || slices.ContainsFunc(a.Children, func(child *event.Agent) bool {
		return child.Merge.Applied() || !child.InWorktree() && changedFiles(child)
	})
}

func (t *Table) group(k key) *group {
	if t.groups == nil {
		t.groups = make(map[key]*group)
	}
	if t.groups[k] == nil {
		t.groups[k] = &group{row: Row{Agent: k.agent, Model: k.model}}
	}
	return t.groups[k]
}

func (g *group) addRun(a *event.Agent) {
	g.row.Runs++
	if a.Status == event.Completed {
		g.row.Completed++
	}
	g.seconds = append(g.seconds, a.Stopped.Sub(a.RunStarted).Seconds())
	g.spend.Merge(a.TotalSpend())
}

func (g *group) addCheck(check *event.Check) {
	if !check.HasVerdict() {
		return
	}
	g.row.Checked++
	if check.Passed() {
		g.row.Verified++
	}
}

func (g *group) addBranch(a *event.Agent, merged map[string]bool) {
	if a.Evidence == nil || a.WorktreeOf != "" {
		return
	}
	g.row.Branches++
	isMerged, known := merged[a.Name]
	if !known {
		isMerged = a.Merge.Applied()
	}
	// An attempt that lost looks merged to git if it made the same changes as the winner.
	if isMerged && a.Merge != event.NotChosen {
		g.row.Merged++
	}
}

func (g *group) addAttempt(a, parent *event.Agent) {
	if parent == nil || parent.Choice == nil || a.LeafIndex < 0 {
		return
	}
	g.row.BestOfAttempts++
	if parent.Choice.Winner == a.Name {
		g.row.BestOfWins++
	}
}

// Rows returns a row for each agent and model, sorted by their names.
func (t *Table) Rows() []Row {
	rows := make([]Row, 0, len(t.groups))
	for _, g := range t.groups {
		row := g.row
		row.MedianSeconds, row.Cost, row.KnownCost = median(g.seconds), g.spend.Cost(), g.spend.KnownCost()
		if row.Cost != nil && row.Merged > 0 {
			row.CostPerMerge = new(*row.Cost / float64(row.Merged))
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b Row) int { return cmp.Or(cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Model, b.Model)) })
	return rows
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
