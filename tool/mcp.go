package tool

import "strings"

// AllMCP stands for the tools of every MCP server. Those of one server are
// "mcp:SERVER", and one of them is "mcp:SERVER/TOOL", in any letter case.
const AllMCP = "mcp:*"

// MCPPrefix starts the name by which models and hooks know the tool of an MCP server.
const MCPPrefix = "mcp__"

// ServerOf returns the MCP server that a name of tools is about, or "".
func ServerOf(name string) string {
	rest, ok := strings.CutPrefix(name, "mcp:")
	if !ok || name == AllMCP {
		return ""
	}
	server, _, _ := strings.Cut(rest, "/")
	return server
}

func parseMCP(name string) (string, bool) {
	kind, rest, scoped := strings.Cut(name, ":")
	if !strings.EqualFold(kind, string(MCP)) {
		return "", false
	}
	if !scoped || rest == "*" {
		return AllMCP, true
	}
	rest = strings.TrimSuffix(rest, "/*")
	server, item, one := strings.Cut(rest, "/")
	return "mcp:" + rest, server != "" && one == (item != "") && !strings.ContainsAny(rest, "*?")
}

// covers reports whether the MCP tools named by wide include those named by narrow.
func covers(wide, narrow string) bool {
	server := ServerOf(narrow)
	return server != "" && (wide == AllMCP || strings.EqualFold(wide, narrow) || strings.EqualFold(wide, "mcp:"+server))
}
