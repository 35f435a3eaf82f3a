// Package mcp gives agents the tools of MCP servers.
package mcp

// Settings is an [mcp.NAME] table. It has either a command or a URL.
type Settings struct {
	Command []string          `toml:"command"`
	Env     map[string]string `toml:"env"`
	URL     string            `toml:"url"`
	Headers map[string]string `toml:"headers"`
	Timeout string            `toml:"timeout"` // of one call
}
