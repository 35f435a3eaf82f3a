package view

import (
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
)

// A Row is one line of the tree of agents. It shows either an agent, or a count
// of the children of Parent that have no rows of their own.
type Row struct {
	// Agent is nil in a row that only counts hidden agents.
	Agent  *event.Agent
	Parent string
	// Hidden counts the agents that the row stands for besides Agent.
	Hidden Tally
	Depth  int
	// Guide is the lines that connect the row to its ancestors, two columns for each level.
	Guide string
}

// ID identifies the row for as long as it exists. An agent's row has the agent's name.
func (r Row) ID() string {
	if r.Agent == nil {
		return "+" + r.Parent
	}
	return r.Agent.Name
}

// Spend includes the hidden agents, so that the rows of a tree add up to its total.
func (r Row) Spend() event.Spend {
	if r.Agent != nil {
		r.Hidden.Spend.Merge(r.Agent.Spend)
	}
	return r.Hidden.Spend
}

// An Outline decides which agents get a row. It hides agents that are done,
// stopped or queued, and always shows those that are working or have failed.
type Outline struct {
	// Few is the largest number of siblings that are shown whatever their status.
	Few int
	// All hides only what Expanded says to hide.
	All bool
	// Expanded has the user's own choices to expand or collapse a row, by the row's ID.
	Expanded map[string]bool
	// Keep names an agent that must not be hidden.
	Keep string
}

// Rows returns the rows for the given agents and their descendants. The given
// agents are at the given depth. Call [SetGuides] once the rows are final.
func (o Outline) Rows(agents []*event.Agent, depth int) []Row {
	return o.appendSiblings(nil, agents, "", depth)
}

func (o Outline) appendSiblings(rows []Row, agents []*event.Agent, parent string, depth int) []Row {
	rest := Row{Parent: parent, Depth: depth}
	showAll := o.All || len(agents) <= o.Few || o.Expanded[rest.ID()]
	for _, a := range agents {
		if !showAll && a.Parent != "" && !o.mustShow(a) {
			rest.Hidden.AddTrees(a)
			continue
		}
		row := Row{Agent: a, Parent: parent, Depth: depth}
		expanded, chosen := o.Expanded[a.Name]
		if !chosen {
			expanded = o.All || a.Parent == "" || a.Status.Live() || slices.ContainsFunc(a.Children, o.mustShow)
		}
		if !expanded {
			row.Hidden.AddTrees(a.Children...)
		}
		if rows = append(rows, row); expanded && len(a.Children) > 0 {
			rows = o.appendSiblings(rows, a.Children, a.Name, depth+1)
		}
	}
	if rest.Hidden.Total() > 0 {
		rows = append(rows, rest)
	}
	return rows
}

func (o Outline) mustShow(a *event.Agent) bool {
	return o.importance(a) > 0 || slices.ContainsFunc(a.Children, o.mustShow)
}

// importance ranks an agent from 0, the first to be hidden, to 3.
func (o Outline) importance(a *event.Agent) int {
	switch {
	case a == nil: // a row that counts hidden agents
		return 2
	case a.Name == o.Keep:
		return 3
	case a.Status == event.Running, a.Status == event.Waiting && !a.AsksUser():
		return 1
	case StatusOf(a).NeedsAttention():
		return 2
	}
	return 0
}

// Shorten removes the least important rows until at most limit remain, and
// returns how many agents that hides. A parent stays as long as any of its
// descendants does.
func (o Outline) Shorten(rows []Row, limit int) (kept []Row, hidden int) {
	for level := 0; level < 3 && len(rows) > limit; level++ {
		excess, nextDepth := len(rows)-limit, 0
		kept = nil
		for _, r := range slices.Backward(rows) {
			if isLeaf := nextDepth <= r.Depth; excess > 0 && isLeaf && o.importance(r.Agent) <= level {
				if excess, hidden = excess-1, hidden+r.Hidden.Total(); r.Agent != nil {
					hidden++
				}
				continue
			}
			kept, nextDepth = append(kept, r), r.Depth
		}
		slices.Reverse(kept)
		rows = kept
	}
	return rows, hidden
}

// SetGuides sets the Guide of each row. It works from the last row upwards,
// because a row's guide depends on whether more siblings follow.
func SetGuides(rows []Row) {
	var continues []bool // by depth
	for i, r := range slices.Backward(rows) {
		for len(continues) <= r.Depth {
			continues = append(continues, false)
		}
		continues = continues[:r.Depth+1]
		var guide strings.Builder
		for depth := 1; depth <= r.Depth; depth++ {
			switch own := depth == r.Depth; {
			case own && continues[depth]:
				guide.WriteString("├ ")
			case own:
				guide.WriteString("└ ")
			case continues[depth]:
				guide.WriteString("│ ")
			default:
				guide.WriteString("  ")
			}
		}
		rows[i].Guide, continues[r.Depth] = guide.String(), true
	}
}

// WorkingRows returns a flat list of the agents that are running or waiting.
func WorkingRows(s *event.State) (rows []Row) {
	for _, a := range s.Agents {
		if a.Status == event.Running || a.Status == event.Waiting {
			rows = append(rows, Row{Agent: a})
		}
	}
	return rows
}

// Affected returns the agents whose status, activity or evidence may have been
// changed by e, which has already been applied to s.
func Affected(s *event.State, e event.Event) []*event.Agent {
	a := s.Agent(e.Agent)
	if a == nil {
		return nil
	}
	agents := []*event.Agent{a}
	ended := event.Is[*event.AgentEnded](e)
	parent := s.Agent(a.Parent)
	if parent != nil && (ended || e.Origin() != nil || event.Is[*event.AgentResumed](e) || event.Is[*event.MergeAttempted](e)) {
		agents = append(agents, parent) // it counts its live children, and a merge outdates its check
	}
	if owner := s.Agent(a.WorktreeOf); owner != nil && (ended || event.Is[*event.AgentSpawned](e) || event.Is[*event.AgentResumed](e)) {
		agents = append(agents, owner) // they share a branch
		for _, guest := range owner.Guests {
			agents = append(agents, s.Agent(guest))
		}
	}
	if ended && a.Choice != nil {
		agents = append(agents, a.Children...) // all but one are now not chosen
	}
	return agents
}
