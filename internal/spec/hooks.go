package spec

import (
	"regexp"
	"slices"
	"strings"
)

// readHooks withholds each tool that a hook could block, since an agent file's hooks are not run.
func (d *draft) readHooks(n *node) *Error {
	if n.shape != table && (n.text != "" || len(n.items) > 0) {
		return n.want("a map from events to hooks")
	}
	d.note("the file's hooks are not run")
	for _, event := range n.items {
		if !slices.Contains([]string{"pretooluse", "permissionrequest", "beforetool"}, fold(event.key)) {
			continue
		}
		groups := event.items
		if event.shape == scalar || event.shape == table {
			groups = []*node{event}
		}
		for _, group := range groups {
			hooks := group.get("hooks").items
			if len(hooks) > 0 && !slices.ContainsFunc(hooks, func(h *node) bool { return !h.get("async").is(true) }) {
				continue // nothing waits for these
			}
			tools, err := d.guardedBy(group.get("matcher"))
			if err != nil {
				return err
			}
			d.withhold(tools, "guarded by a "+event.key+" hook")
		}
	}
	return nil
}

// guardedBy reads a matcher: names, a regular expression, or nothing for every tool.
func (d *draft) guardedBy(matcher *node) ([]string, *Error) {
	text := strings.TrimSpace(matcher.text)
	if text == "" || text == "*" || text == ".*" {
		tools, _ := d.toolsDenied("*")
		return tools, nil
	}
	var tools []string
	for _, part := range split(text, "|,") {
		name, _ := cutScope(part)
		named, _ := d.toolsDenied(name)
		tools = append(tools, named...)
	}
	if !strings.ContainsAny(text, `.*+?^$([\`) {
		return tools, nil
	}
	pattern, err := regexp.Compile("(?i)" + text)
	if err != nil {
		return nil, matcher.want("names of tools or a regular expression")
	}
	return slices.Concat(tools, d.toolsMatching(pattern.MatchString), []string{allMCP}), nil
}
