package spec

import (
	"slices"
	"strings"

	"github.com/cadre/cadre/tool"
)

// A verdict is what a rule says of a tool. A greater one is stricter.
type verdict int

const (
	allow verdict = iota
	ask
	deny
)

// outside is the key of a permission map for paths outside the workspace.
const outside = "externaldirectory"

func (n *node) verdict() (verdict, *Error) {
	switch {
	case n.word() == "allow" || n.is(true):
		return allow, nil
	case n.word() == "ask":
		return ask, nil
	case n.word() == "deny" || n.is(false):
		return deny, nil
	}
	return deny, n.want("allow, ask or deny (or true or false)")
}

// strictest returns the strictest verdict of a rule, which may be a table of
// patterns, and whether the rule covers every use of its tool.
func (n *node) strictest() (v verdict, whole bool, err *Error) {
	if n.shape != table {
		v, err = n.verdict()
		return v, true, err
	}
	for _, pattern := range n.items {
		next, err := pattern.verdict()
		if err != nil {
			return deny, false, err
		}
		v, whole = max(v, next), whole || pattern.key == "*"
	}
	return v, whole, nil
}

// readToolTable reads the TOML form's [tools], or a map of switches.
func (d *draft) readToolTable(n *node) *Error {
	var settings, rules []*node
	for _, item := range n.items {
		key := fold(item.key)
		_, err := item.verdict()
		_, isTool := d.toolsDenied(item.key)
		switch {
		case slices.Contains([]string{"profile", "role", "disable", "skills"}, key):
			settings = append(settings, item)
		case isTool && d.dialect.name == "codex" && item.shape == table:
			d.withhold(expand("fetch"), "cadre cannot apply the settings of "+item.key)
		case err != nil && item.shape != table:
			return err
		default:
			rules = append(rules, item)
		}
	}
	if err := d.read(&node{items: settings}); err != nil {
		return err
	}
	grantsOnly := !slices.ContainsFunc(rules, func(rule *node) bool { return !rule.is(true) })
	if grantsOnly && len(settings) == 0 && !d.dialect.switches && (len(rules) > 0 || d.dialect.name != "chatty") {
		names := &node{key: n.key, line: n.line, shape: list}
		for _, rule := range rules {
			names.items = append(names.items, &node{line: rule.line, shape: scalar, text: rule.key})
		}
		return d.allow(names)
	}
	return d.applyRules(n.key, rules)
}

func (d *draft) readPermissions(n *node) *Error {
	if n.shape == list {
		return d.allow(n)
	}
	if n.shape != table {
		if _, err := n.verdict(); err != nil {
			return n.want("a map from tools to allow, ask or deny")
		}
		return d.applyRules(n.key, []*node{{key: "*", line: n.line, shape: scalar, text: n.text}})
	}
	var rules []*node
	for _, item := range n.items {
		var err *Error
		switch key := fold(item.key); {
		case key == "allow" && item.shape != table:
			err = d.allow(item)
		case (key == "deny" || key == "ask") && item.shape != table:
			err = d.readDenied(item)
		default:
			rules = append(rules, item)
		}
		if err != nil {
			return err
		}
	}
	return d.applyRules(n.key, rules)
}

// applyRules reads rules in order, as opencode does. A tool that none names
// stays on, and a rule for one tool overrides an earlier wildcard. Nothing
// overrides a rule that names the tool, since versions differ on that.
func (d *draft) applyRules(key string, rules []*node) *Error {
	verdicts, fixed := map[string]verdict{}, map[string]verdict{}
	for _, rule := range rules {
		v, whole, err := d.verdictOf(rule)
		if err != nil {
			return err
		}
		named, reached, err := d.reach(rule, v, fold(key) != "tools")
		if err != nil {
			return err
		}
		wildcard := strings.ContainsAny(rule.key, "*?")
		for _, name := range reached {
			if wildcard || !whole {
				verdicts[name] = max(verdicts[name], v)
			} else {
				verdicts[name] = max(fixed[name], v)
			}
			if !wildcard && slices.Contains(named, name) {
				fixed[name] = max(fixed[name], v)
			}
		}
		if v == deny && rule.shape == table && len(rule.items) > 1 || v == deny && !whole {
			d.withhold(reached, "in place of the patterns that "+rule.key+" denies")
		}
	}
	d.applyVerdicts(key, verdicts)
	return nil
}

// verdictOf also takes note of whom a rule lets the agent delegate to.
func (d *draft) verdictOf(rule *node) (v verdict, whole bool, err *Error) {
	v, whole, err = rule.strictest()
	if tools, _ := d.toolsNamed(rule.key); err != nil || !slices.Contains(tools, "task") {
		return v, whole, err
	}
	if rule.shape != table {
		d.delegates = d.delegates || v == allow
		return v, whole, nil
	}
	if v == allow && whole {
		d.limitDelegates(nil)
		return allow, true, nil
	}
	// "All but these" has no counterpart, so only agents that are allowed by name remain.
	names := []string{}
	for _, pattern := range rule.items {
		if next, _ := pattern.verdict(); next == allow {
			names = append(names, pattern.key)
		} else {
			names = slices.DeleteFunc(names, func(name string) bool {
				return matches(pattern.key, name) || strings.ContainsAny(name, "*?")
			})
		}
	}
	if len(names) == 0 {
		return deny, whole, nil
	}
	d.limitDelegates(names)
	return allow, true, nil
}

// reach returns the tools that a rule names, and those that it bears on.
// opencode has one permission for all ways of changing a file.
func (d *draft) reach(rule *node, v verdict, isPermission bool) (named, reached []string, err *Error) {
	name, scope := cutScope(rule.key)
	named, known := d.toolsDenied(name)
	switch {
	case fold(name) == outside:
		named = []string{outside}
	case name == "*" && isPermission:
		named = append(named, outside)
	case v == allow && scope != "":
		return nil, nil, nil
	case v == allow:
		if named, _ = d.toolsNamed(name); len(tool.Keep(named, tool.Core())) == 0 && name != "*" {
			d.dropped = append(d.dropped, name)
		}
	case !known && !d.Foreign:
		return nil, nil, unknownTool(&node{line: rule.line, text: name})
	}
	switch {
	case v != allow && rule.shape == table:
		return named, withKin(named), nil
	case (v != allow || isPermission) && len(tool.Keep(writing, named)) > 0:
		return named, slices.Concat(named, writing), nil
	}
	return named, named, nil
}

func (d *draft) applyVerdicts(key string, verdicts map[string]verdict) {
	var unasked []string
	askable := expand("fs-write", "shell", "fetch", "merge")
	for name, v := range verdicts {
		switch {
		case v == allow || name == "ask" && v == ask:
		case name == outside:
			d.narrow(tool.Edit, key+" limits paths outside the workspace")
		case v == deny:
			d.denied = append(d.denied, name)
		case slices.Contains(askable, name):
			d.asking = append(d.asking, name)
		default:
			unasked = append(unasked, name)
		}
	}
	d.withhold(unasked, key+" wants approval, which no mode asks for these")
}

// readFeatures reads Codex's switches for its tools.
func (d *draft) readFeatures(n *node) *Error {
	switches := n.items
	if fold(n.key) != "features" {
		switches = []*node{n}
	}
	for _, item := range switches {
		if item.is(false) || item.word() == "disabled" {
			tools, _ := d.toolsNamed(item.key)
			if slices.Contains(tools, "search") {
				tools = expand("fetch")
			}
			d.denied = append(d.denied, tools...)
		}
	}
	return nil
}
