package view

import (
	"slices"

	"github.com/cadre/cadre/event"
)

// FailureRows returns the rows of the agents that have failed, under their ancestors.
func FailureRows(agents []*event.Agent, depth int) (rows []Row) {
	for _, a := range agents {
		below := FailureRows(a.Children, depth+1)
		if len(below) > 0 || StatusOf(a).Group() == GroupFailed {
			rows = append(append(rows, Row{Agent: a, Parent: a.Parent, Depth: depth}), below...)
		}
	}
	return rows
}

// NextNeedingAttention returns the first agent after the named one, in the order of the
// whole tree, that has failed or waits for the user. It wraps around, and returns nil if there is none.
func NextNeedingAttention(s *event.State, after string) *event.Agent {
	rows := Outline{All: true}.Rows(s.Roots(), 0)
	start := slices.IndexFunc(rows, func(r Row) bool { return r.ID() == after }) + 1
	for _, r := range slices.Concat(rows[start:], rows[:start]) {
		if StatusOf(r.Agent).NeedsAttention() {
			return r.Agent
		}
	}
	return nil
}
