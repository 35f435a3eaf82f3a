package spec

import (
	"slices"
	"strings"
	"unicode"

	"github.com/cadre/cadre/tool"
)

func (d *draft) readTools(n *node) *Error {
	if n.shape == table {
		return d.readToolTable(n)
	}
	if n.shape == null {
		d.note("no tools: %s is empty; remove the key for the usual ones", n.key)
	}
	// Some lists hold switches among their names, such as "*": false.
	names := *n
	names.items = nil
	for _, item := range n.items {
		if item.shape != table || !d.Foreign {
			names.items = append(names.items, item)
			continue
		}
		for _, toggle := range item.items {
			name := &node{key: n.key, line: toggle.line, shape: scalar, text: toggle.key}
			if on, err := toggle.bool(); err != nil {
				return err
			} else if on {
				names.items = append(names.items, name)
			} else if toggle.key != "*" {
				if err := d.readDenied(name); err != nil {
					return err
				}
			}
		}
	}
	return d.allow(&names)
}

// allow limits the agent to the tools in a list.
func (d *draft) allow(n *node) *Error {
	entries, err := n.names()
	if err != nil {
		return err
	}
	if n.shape == scalar && len(entries) == 1 {
		entries = byWords(entries)
	}
	granted := []string{}
	targets, scoped := []string{}, false
	for _, entry := range entries {
		name, scope := cutScope(entry.text)
		tools, known := d.toolsNamed(name)
		delegates := slices.Contains(tools, "task")
		switch word := fold(name); {
		case word == "none":
		case len(entries) == 1 && (word == "all" || word == "inherit") || entry.text == "*":
			tools = d.defaultTools()
		case !known && !d.Foreign:
			return unknownTool(entry)
		case len(tools) == 0:
			d.dropped = append(d.dropped, entry.text)
		case scope != "" && delegates:
			targets = append(targets, split(strings.TrimSuffix(scope, ")"), ",")...)
			scoped = true
		case scope != "":
			d.note("dropped %s: an agent has a tool whole or not at all", entry.text)
			tools = nil
		}
		d.delegates = d.delegates || delegates
		d.createsOnly = d.createsOnly || strings.HasSuffix(fold(name), "createfile")
		granted = append(granted, tools...)
	}
	if scoped {
		d.limitDelegates(targets)
	}
	if d.listed != nil {
		granted = tool.Keep(granted, d.listed)
	}
	d.listed = granted
	return nil
}

// byWords cuts entries at spaces too.
func byWords(entries []*node) []*node {
	var words []*node
	for _, entry := range entries {
		for _, word := range split(entry.text, " \t") {
			if last := len(words) - 1; word[0] == '(' && last >= 0 {
				words[last].text += word
			} else {
				words = append(words, &node{key: entry.key, line: entry.line, shape: scalar, text: word})
			}
		}
	}
	return words
}

func unknownTool(entry *node) *Error {
	_, err := tool.Expand(oneLine(entry.text, 60))
	return errorAt(entry.line, "%v", err)
}

func (d *draft) readDenied(n *node) *Error {
	tools, err := d.deniedBy(n)
	d.denied = append(d.denied, tools...)
	return err
}

// readDisable reads a list of tools to remove, or the switch for the whole agent.
func (d *draft) readDisable(n *node) *Error {
	if _, err := n.bool(); err == nil {
		return disabledIf(true)(d, n)
	}
	if d.Foreign {
		return d.readDenied(n)
	}
	tools, err := d.deniedBy(n)
	d.removed = append(d.removed, tools...)
	return err
}

func (d *draft) deniedBy(n *node) ([]string, *Error) {
	entries, err := n.names()
	var all []string
	for _, entry := range byWords(entries) {
		name, scope := cutScope(entry.text)
		tools, known := d.toolsDenied(name)
		switch {
		case name == "-" || fold(name) == "none":
		case !known && (!d.Foreign || isGarbled(name)), strings.Count(entry.text, "(") != strings.Count(entry.text, ")"):
			return nil, unknownTool(entry)
		case !known:
			d.note("%s names %s, which cadre does not have", n.key, name)
		case scope != "":
			d.withhold(withKin(tools), "in place of denying only "+entry.text)
		default:
			all = append(all, tools...)
		}
	}
	return all, err
}

// isGarbled tells a slip, which may hide a tool's name, from the name of a tool that cadre lacks.
func isGarbled(name string) bool {
	return strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./", r)
	})
}

// withKin adds the tools that could get round a rule about paths on the given ones.
func withKin(tools []string) []string {
	if len(tool.Keep(writing, tools)) > 0 {
		tools = slices.Concat(tools, writing)
	}
	if slices.Contains(tools, "read") {
		tools = slices.Concat(tools, []string{"grep"})
	}
	return tools
}

// readServers takes from MCP servers' definitions only their limits on tools.
func (d *draft) readServers(n *node) *Error {
	d.note("%s starts no server; servers come from cadre's settings", n.key)
	servers := n.items
	if n.shape == list {
		servers = nil
		for _, item := range n.items {
			servers = append(servers, item.items...)
		}
	}
	d.serverTools = map[string][]string{}
	for _, server := range servers {
		name := "mcp:" + server.key
		if len(server.get("excludetools", "disabledtools").items) > 0 || server.get("enabled").is(false) {
			d.removed = append(d.removed, name)
		}
		only := server.get("tools", "includetools", "enabledtools")
		names, err := only.names()
		if err != nil {
			return err
		}
		if tools := texts(names); only.shape != null && !slices.Contains(tools, "*") {
			for i := range tools {
				tools[i] = name + "/" + tools[i]
			}
			d.serverTools[name] = tools
		}
	}
	return nil
}
