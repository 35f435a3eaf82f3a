package rights

import (
	"github.com/cadre/cadre/internal/agentfile/dialect"
	"github.com/cadre/cadre/internal/document"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/tool"
)

// Narrow lowers the agent's mode to at most mode, and adds a note that says why.
func (b *Builder) Narrow(mode tool.Mode, why string) {
	if b.Mode.Narrow(mode) != b.Mode {
		b.Mode = mode
		b.Notes.Add("mode %s: %s", mode, why)
	}
}

// ReadMode reads the mode key. opencode and Copilot use the same key with other values.
func (b *Builder) ReadMode(n *document.Node) *document.Error {
	text, err := n.AsString()
	if err != nil {
		return err
	}
	switch word := n.Word(); {
	case word == "all" || word == "agent":
	case word == "subagent":
		b.subagentOnly = true
	case word == "primary":
		b.Hidden = true
		b.Notes.Add("off the roster: a primary agent is one that the user starts")
	case word == "ask" && b.Names.Dialect.Name == "copilot":
		b.Narrow(tool.ReadOnly, "Copilot's ask mode changes nothing")
	default:
		return b.setMode(text, n.Line)
	}
	return nil
}

func (b *Builder) setMode(text string, line int) *document.Error {
	mode := dialect.TranslateMode(document.Normalize(text))
	if mode == "" {
		if err := mode.UnmarshalText([]byte(text)); err != nil && b.Names.Dialect.HasModeKey {
			return document.Errorf(line, "%v", err)
		} else if err != nil {
			b.Narrow(tool.Ask, "in place of "+text)
		}
	}
	b.Mode = b.Mode.Narrow(mode.Rights())
	return nil
}

// ReadRole reads the role key, which limits the agent to a fixed group of tools.
func (b *Builder) ReadRole(n *document.Node) *document.Error {
	var groups []string
	switch n.Word() {
	case "coordinator":
		groups = []string{"fs-read", "delegate", "merge"}
	case "coder":
		groups = []string{"fs-read", "fs-write", "shell"}
	case "reviewer":
		groups = []string{"fs-read", "shell"}
		b.Mode = tool.ReadOnly
	default:
		if n.Kind != document.Null && (!b.Foreign() || b.Names.Dialect.Name == "chatty") {
			return n.MustBe("coordinator, coder or reviewer")
		}
		// Other tools use the key for a job title.
		b.Notes.IgnoreKey(n)
		return nil
	}
	b.Role = n.Word()
	b.Removed = append(b.Removed, tool.Drop(tools.Builtin().Names(), dialect.Expand(groups...))...)
	return nil
}
