// Package ondemand keeps a large set of MCP tools out of the prompt. In their place an agent
// gets two tools that never change: one finds definitions, and the other makes a call. The
// definitions arrive as tool results, so finding one does not disturb the prompt cache.
package ondemand

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// MCP tools are sent on demand once an agent has more than maxTools of them, or once their
// definitions have more than maxBytes. Some providers accept only 128 tools in a request.
const (
	maxTools = 40
	maxBytes = 40 << 10
)

// A search returns up to maxDefinitions tools in full, and the names of up to maxNames more.
const (
	maxDefinitions = 5
	maxNames       = 100
)

const findName, callName = "find_tools", "call_tool"

// Offer returns the tools to show a model. If all has few MCP tools, that is all itself.
func Offer(all []tool.Tool) []tool.Tool {
	isMCP := func(t tool.Tool) bool { return strings.HasPrefix(t.Name, tool.MCPPrefix) }
	var hidden catalog
	size := 0
	for _, t := range all {
		if isMCP(t) {
			hidden, size = append(hidden, t), size+len(t.Description)+len(t.Schema)
		}
	}
	if len(hidden) <= maxTools && size <= maxBytes {
		return all
	}
	others := slices.DeleteFunc(slices.Clone(all), isMCP)
	for _, t := range hidden {
		t.Hidden = true // A model that has found a tool may well call it by its own name.
		others = append(others, t)
	}
	return append(others, Tools(hidden)...)
}

// Tools returns the two tools through which an agent reaches hidden. Their definitions do not
// depend on hidden.
func Tools(hidden []tool.Tool) []tool.Tool {
	return []tool.Tool{catalog(hidden).findTool(), catalog(hidden).callTool()}
}

// Add returns all with the two tools through which an agent reaches the MCP tools among them,
// unless all has those two already.
func Add(all []tool.Tool) []tool.Tool {
	if slices.ContainsFunc(all, func(t tool.Tool) bool { return Is(t.Name) }) {
		return all
	}
	served := slices.DeleteFunc(slices.Clone(all), func(t tool.Tool) bool { return !strings.HasPrefix(t.Name, tool.MCPPrefix) })
	return append(all, Tools(served)...)
}

// Is reports whether name is that of one of the two tools.
func Is(name string) bool { return name == findName || name == callName }

// Unwrap returns the call that call stands for, so that hooks, approvals and the journal name
// the MCP tool itself. Any other call is returned unchanged.
func Unwrap(call llm.Call) llm.Call {
	var args callArgs
	if call.Name == callName && json.Unmarshal([]byte(call.Args), &args) == nil && strings.HasPrefix(args.Name, tool.MCPPrefix) {
		call.Name, call.Args = args.Name, args.object()
	}
	return call
}

// A catalog is the tools whose definitions are not in the prompt.
type catalog []tool.Tool

// overview names the servers.
func (c catalog) overview() string {
	var servers []string
	for _, t := range c {
		server, _, _ := strings.Cut(strings.TrimPrefix(t.Name, tool.MCPPrefix), "__")
		servers = append(servers, server)
	}
	return "The servers are " + strings.Join(slices.Compact(servers), ", ") + ". Search for a server's name to list its tools."
}

func (c catalog) findTool() tool.Tool {
	return tool.Tool{
		Tool: llm.Tool{
			Name:        findName,
			Description: "Search the many tools of the user's MCP servers, and get their definitions for " + callName + ". Look here before you decide that you cannot reach an outside system.",
			Schema:      json.RawMessage(`{"type":"object","properties":{"query":{"type":"string","description":"Keywords, a server's name or a tool's exact name. An empty query lists the servers."}},"required":["query"]}`),
		},
		Traits: tool.Reads, Order: tool.Concurrent,
		Plan: tool.Planner(func(args struct{ Query string }) (tool.Action, error) {
			return tool.Action{Summary: args.Query, Run: func(context.Context) (tool.Result, error) {
				if found := c.search(args.Query); len(found) > 0 {
					return tool.Result{Text: describe(found)}, nil
				}
				return tool.Result{Text: "No tool matches. " + c.overview()}, nil
			}}, nil
		}),
	}
}

// search returns the tools that match query, best first. A word counts for more if few tools
// have it, and for more in a name than in a description.
func (c catalog) search(query string) catalog {
	query = strings.ToLower(strings.TrimSpace(query))
	if i := slices.IndexFunc(c, func(t tool.Tool) bool { return strings.ToLower(t.Name) == query }); i >= 0 {
		return c[i : i+1]
	}
	words := strings.FieldsFunc(query, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	scores := map[string]float64{}
	for _, word := range words[:min(len(words), 32)] {
		hits := map[string]float64{}
		for _, t := range c {
			if strings.Contains(strings.ToLower(t.Name), word) {
				hits[t.Name] = 3
			} else if strings.Contains(strings.ToLower(t.Description), word) {
				hits[t.Name] = 1
			}
		}
		for name, weight := range hits {
			scores[name] += weight / float64(len(hits))
		}
	}
	found := slices.DeleteFunc(slices.Clone(c), func(t tool.Tool) bool { return scores[t.Name] == 0 })
	slices.SortStableFunc(found, func(a, b tool.Tool) int {
		return cmp.Or(cmp.Compare(scores[b.Name], scores[a.Name]), cmp.Compare(len(a.Name), len(b.Name)))
	})
	return found
}

func describe(found catalog) string {
	var b strings.Builder
	for i, t := range found[:min(len(found), maxDefinitions+maxNames)] {
		switch {
		case i < maxDefinitions:
			fmt.Fprintf(&b, "%s: %s\nArguments: %s\n\n", t.Name, t.Description, t.Schema)
		case i == maxDefinitions:
			fmt.Fprintf(&b, "%d more match. Search for a name to get its definition: %s", len(found)-i, t.Name)
		default:
			b.WriteString(", " + t.Name)
		}
	}
	return strings.TrimSpace(b.String())
}

type callArgs struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// object returns the arguments as a JSON object. The schema asks for a string, because some
// providers fill in only the properties that a schema lists, but an object is accepted too.
func (a callArgs) object() string {
	text := string(a.Arguments)
	_ = json.Unmarshal(a.Arguments, &text) // If it is not a string, text keeps the JSON.
	return cmp.Or(strings.TrimSpace(text), "{}")
}

func (c catalog) callTool() tool.Tool {
	return tool.Tool{
		Tool: llm.Tool{
			Name:        callName,
			Description: "Call a tool that " + findName + " has described.",
			Schema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},` +
				`"arguments":{"type":"string","description":"The tool's arguments, as a JSON object"}},"required":["name","arguments"]}`),
		},
		Plan: tool.WorkspacePlanner(func(ws tool.Workspace, args callArgs) (tool.Action, error) {
			i := slices.IndexFunc(c, func(t tool.Tool) bool { return t.Name == args.Name })
			if i < 0 {
				return tool.Action{}, errors.New("you have no MCP tool with that name; get the exact name from " + findName)
			}
			return c[i].Plan(ws, args.object())
		}),
	}
}
