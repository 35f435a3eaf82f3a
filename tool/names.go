package tool

import (
	"fmt"
	"slices"
	"strings"
)

// groups is the vocabulary of agent files and flags, in the order that tools are offered.
var groups = []struct {
	name  string
	tools []string
}{
	{"fs-read", []string{"read", "glob", "grep"}},
	{"fs-write", []string{"write", "edit"}},
	{"shell", []string{"shell"}},
	{"fetch", []string{"fetch", "search"}},
	{"git", []string{"merge"}},
	{"delegate", []string{"task", "agents"}},
	{"ask", []string{"ask"}},
}

// MaxName is the length of a tool's name that every provider takes.
const MaxName = 64

// PlainName replaces what providers do not take in a tool's name.
func PlainName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}

// Core returns the tools of an agent whose file lists none.
func Core() []string {
	var names []string
	for _, g := range groups {
		names = append(names, g.tools...)
	}
	return names
}

// Expand turns names of tools and groups, in any letter case, into tools: each
// once, in the order of [Core], and then those of MCP servers. The result is never nil.
func Expand(names ...string) ([]string, error) {
	var core, served []string
	for _, name := range names {
		if tools := named(strings.ToLower(strings.TrimSpace(name))); tools != nil {
			core = append(core, tools...)
		} else if t, ok := parseMCP(strings.TrimSpace(name)); ok {
			served = append(served, t)
		} else {
			return nil, fmt.Errorf("unknown tool or group %q (use %s)", name, vocabulary())
		}
	}
	slices.Sort(served)
	return append(Keep(Core(), core), slices.Compact(served)...), nil
}

// Keep returns the tools that are also in allowed. Of an MCP server, that may
// be only some tools. The result is never nil.
func Keep(tools, allowed []string) []string {
	kept := []string{}
	for _, t := range tools {
		if Has(allowed, t) {
			kept = append(kept, t)
			continue
		}
		for _, part := range allowed {
			if covers(t, part) {
				kept = append(kept, part)
			}
		}
	}
	return kept
}

// Drop returns the tools that are not in removed. An MCP server stays if only
// some of its tools are. The result is never nil.
func Drop(tools, removed []string) []string {
	return slices.DeleteFunc(append([]string{}, tools...), func(t string) bool { return Has(removed, t) })
}

// Has reports whether tools hold all that name stands for.
func Has(tools []string, name string) bool {
	return slices.ContainsFunc(tools, func(t string) bool { return t == name || covers(t, name) })
}

func named(name string) []string {
	for _, g := range groups {
		if g.name == name {
			return g.tools
		}
		if slices.Contains(g.tools, name) {
			return []string{name}
		}
	}
	return nil
}

func vocabulary() string {
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	return strings.Join(append(names, Drop(Core(), names)...), ", ") + ", mcp, mcp:SERVER, mcp:SERVER/TOOL"
}
