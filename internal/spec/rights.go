package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cadre/cadre/tool"
)

// rights gathers what the keys say about tools, for resolve to settle.
type rights struct {
	listed  []string // nil until the file lists its tools
	removed []string // by cadre's own keys, which mean no more than they say
	denied  []string // by other tools' keys, which must not be got round
	asking  []string // allowed only with approval
	dropped []string // names with no counterpart

	serverTools map[string][]string // the only tools that an mcp:server may offer

	createsOnly bool // write stands for a tool that cannot replace a file
	delegates   bool // the file says that it may delegate
	nested      bool // it says so with a key that adds the tools
	leaf        bool // it may delegate only if the file says so
}

var (
	writing    = []string{"write", "edit"}
	delegating = []string{"task", "agents"}
)

// withhold denies tools in place of a restriction with no counterpart, and says why.
func (d *draft) withhold(tools []string, why string) {
	d.denied = append(d.denied, tools...)
	if core := tool.Keep(tool.Core(), tools); len(core) > 0 {
		d.note("no %s: %s", strings.Join(core, ", "), why)
	}
}

// defaultTools returns the tools of a file that lists none.
func (d *draft) defaultTools() []string {
	if d.dialect.defaults == nil {
		return append(tool.Core(), d.site.from.Custom...)
	}
	return expand(d.dialect.defaults...)
}

// resolve settles the agent's tools and mode.
func (d *draft) resolve() {
	d.Tools = d.listed
	if d.listed == nil {
		d.Tools = d.defaultTools()
		d.Inherits = len(d.Tools) > 0
	}
	if d.nested {
		d.Tools = append(d.Tools, delegating...)
	}
	d.Tools = append(tool.Keep(tool.Core(), d.Tools), d.otherTools()...)
	gone := slices.Concat(d.removed, d.denied)
	slices.Sort(gone)
	for _, name := range slices.Compact(gone) {
		d.Tools = slices.DeleteFunc(d.Tools, func(t string) bool { return overlap(t, name) })
	}
	if d.Role != "" && d.listed == nil {
		d.Tools = tool.Drop(d.Tools, d.site.from.Custom)
	}
	d.resolveDelegation()
	d.resolveMode()
	d.noteAll("dropped tools with no counterpart", d.dropped)
}

// otherTools returns the MCP and custom tools among Tools, each once.
func (d *draft) otherTools() []string {
	var tools []string
	for _, name := range tool.Drop(d.Tools, tool.Core()) {
		server, _, _ := strings.Cut(name, "/")
		switch only, limited := d.serverTools[server]; {
		case !limited || slices.Contains(only, name):
			tools = append(tools, name)
		case name == server:
			tools = append(tools, only...)
		}
	}
	slices.Sort(tools)
	return slices.Compact(tools)
}

func (d *draft) has(name string) bool { return slices.Contains(d.Tools, name) }

// resolveDelegation keeps an agent from having a child do what it may not do itself.
func (d *draft) resolveDelegation() {
	switch {
	case !d.has("task"):
	case d.DelegatesTo != nil && len(d.DelegatesTo) == 0, !d.delegates && (d.leaf || !d.dialect.nests):
		d.Tools = tool.Drop(d.Tools, delegating)
	case !d.delegates && len(d.denied) > 0:
		d.Tools = tool.Drop(d.Tools, delegating)
		d.note("no task: another agent could use the tools that this one is denied")
	}
	if d.Foreign && !d.has("task") {
		d.DelegatesTo = []string{}
	}
	if d.Foreign && !d.has("task") || len(tool.Keep(writing, d.denied)) > 0 {
		d.Tools = tool.Drop(d.Tools, []string{"merge"})
	}
}

func (d *draft) resolveMode() {
	d.Mode = cmp.Or(d.Mode, d.dialect.mode)
	if d.has("shell") && !d.has("write") && !d.has("edit") && len(tool.Keep(writing, d.denied)) > 0 {
		mode := tool.ReadOnly
		if d.has("task") {
			mode = tool.Ask // under readonly, the agents that it is meant to lead could not write either
		}
		d.narrow(mode, "writing is denied, and commands could write")
	}
	if d.createsOnly && d.has("write") && !d.has("edit") {
		d.narrow(tool.Ask, "it may only create files, and write can replace them")
	}
	if asking := tool.Keep(d.Tools, d.asking); len(asking) > 0 {
		d.narrow(tool.Ask, "approval is needed for "+strings.Join(asking, ", "))
		if web := tool.Keep(asking, expand("fetch")); len(web) > 0 && d.Mode == tool.ReadOnly {
			d.Tools = tool.Drop(d.Tools, web)
			d.note("no %s: approval is needed, and readonly might not ask", strings.Join(web, ", "))
		}
	}
}
