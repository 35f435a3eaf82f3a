package rights

import (
	"slices"
	"strings"
	"unicode"

	"github.com/cadre/cadre/internal/agentfile/dialect"
	"github.com/cadre/cadre/internal/document"
	"github.com/cadre/cadre/tool"
)

// Allow limits the agent to the tools in a list. If the file has several lists, the agent
// gets only the tools that are in all of them.
func (b *Builder) Allow(n *document.Node) *document.Error {
	entries, err := n.Names()
	if err != nil {
		return err
	}
	if n.Kind == document.Scalar && len(entries) == 1 {
		entries = splitAtSpaces(entries)
	}
	granted := []string{}
	targets, scoped := []string{}, false
	var parts toolParts
	for _, entry := range entries {
		name, scope := dialect.CutScope(entry.Text)
		tools, known := b.Names.Granted(name)
		delegates := slices.Contains(tools, "task")
		switch word := document.Normalize(name); {
		case word == "none":
		case len(entries) == 1 && (word == "all" || word == "inherit") || entry.Text == "*":
			tools = b.defaultTools()
		case !known && !b.Foreign():
			return b.UnknownTool(entry)
		case len(tools) == 0:
			b.Unsupported = append(b.Unsupported, entry.Text)
		case scope != "" && delegates:
			targets = append(targets, document.Split(strings.TrimSuffix(scope, ")"), ",")...)
			scoped = true
		case scope != "" && !parts.add(tools, scope):
			b.Notes.Add("dropped %s: no rule can express that part of the tool", entry.Text)
			tools = nil
		}
		if scope == "" {
			parts.whole = append(parts.whole, tools...)
		}
		b.MayDelegate = b.MayDelegate || delegates
		b.createsOnly = b.createsOnly || strings.HasSuffix(document.Normalize(name), "createfile")
		granted = append(granted, tools...)
	}
	if scoped {
		b.LimitDelegates(targets)
	}
	if b.listed != nil {
		// The rules of two lists would add up, so a later list gives only whole tools.
		granted, parts = tool.Keep(tool.Drop(granted, parts.tools()), b.listed), toolParts{}
	}
	b.OnlyRules = append(b.OnlyRules, parts.only()...)
	b.listed = granted
	return nil
}

// splitAtSpaces splits each entry at spaces, keeping a scope in parentheses with its tool's
// name.
func splitAtSpaces(entries []*document.Node) []*document.Node {
	var words []*document.Node
	for _, entry := range entries {
		for _, word := range document.Split(entry.Text, " \t") {
			if last := len(words) - 1; word[0] == '(' && last >= 0 {
				words[last].Text += word
			} else {
				words = append(words, &document.Node{Key: entry.Key, Line: entry.Line, Kind: document.Scalar, Text: word})
			}
		}
	}
	return words
}

// UnknownTool returns the error for an entry that names no tool.
func (b *Builder) UnknownTool(entry *document.Node) *document.Error {
	_, err := b.Names.Catalog().Expand(document.OneLine(entry.Text, 60))
	return document.Errorf(entry.Line, "%v", err)
}

// ReadDenied reads a list of tools that the agent must not use, directly or through a child.
func (b *Builder) ReadDenied(n *document.Node) *document.Error {
	tools, err := b.parseDenied(n)
	b.Denied = append(b.Denied, tools...)
	return err
}

// parseDenied returns the tools that a deny list names. An entry with a scope, such as
// Bash(rm:*), becomes a rule, or else denies the whole tool at once.
func (b *Builder) parseDenied(n *document.Node) ([]string, *document.Error) {
	entries, err := n.Names()
	var all []string
	for _, entry := range splitAtSpaces(entries) {
		name, scope := dialect.CutScope(entry.Text)
		tools, known := b.Names.Denied(name)
		switch {
		case name == "-" || document.Normalize(name) == "none":
		case !known && (!b.Foreign() || isGarbled(name)), strings.Count(entry.Text, "(") != strings.Count(entry.Text, ")"):
			return nil, b.UnknownTool(entry)
		case !known:
			b.Notes.Add("%s names %s, which cadre does not have", n.Key, name)
		case scope != "" && b.denyPart(tools, scope):
		case scope != "":
			b.Withhold(b.WithEquivalents(tools), "in place of denying only "+entry.Text)
		default:
			all = append(all, tools...)
		}
	}
	return all, err
}

// isGarbled reports whether name looks like a typing mistake, which may hide a real tool's
// name, rather than the name of a tool that cadre does not have.
func isGarbled(name string) bool {
	return strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./", r)
	})
}

// WithEquivalents adds the tools that could be used to bypass a path rule on the given
// tools. For example, grep can show a file that read may not open.
func (b *Builder) WithEquivalents(tools []string) []string {
	if len(tool.Keep(b.WritingTools(), tools)) > 0 {
		tools = slices.Concat(tools, b.WritingTools())
	}
	if slices.Contains(tools, "read") {
		tools = slices.Concat(tools, b.contentTools())
	}
	return tools
}

// contentTools returns the tools that may show what a file contains: those of the group fs-read
// other than glob, which shows only names, and any custom tool that reads.
func (b *Builder) contentTools() []string {
	group, _ := b.Names.Catalog().Expand("fs-read") // The group is built in, so it exists.
	return slices.Concat(tool.Drop(group, []string{"glob"}), b.Names.Custom.With(tool.Reads))
}

// ReadDisabled reads cadre's list of tools to remove from the agent. In another tool's file
// the list is a denial, which also applies to the agent's children.
func (b *Builder) ReadDisabled(n *document.Node) *document.Error {
	if b.Foreign() {
		return b.ReadDenied(n)
	}
	tools, err := b.parseDenied(n)
	b.Removed = append(b.Removed, tools...)
	return err
}
