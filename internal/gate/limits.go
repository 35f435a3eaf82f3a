package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/gate/shell"
	"github.com/cadre/cadre/tool"
)

// askRulePrefix starts the reason for an approval that an ask rule demands.
const askRulePrefix = "matches the ask rule "

// Waivable reports whether a hook may give the approval that d asks for. Only the user can
// approve a write to a protected path, or a call that matches an ask rule.
func (d Decision) Waivable() bool {
	return d.Reason != changesProtected && !strings.HasPrefix(d.Reason, askRulePrefix)
}

// Judge decides whether an agent with the rights r may have the effect e.
func (g *Gate) Judge(r Rights, e tool.Effect) Decision {
	d := g.judgeByMode(r, e)
	if d.Verdict == Deny {
		return d
	}
	if rule, ok := g.Match(r.Deny, e); ok {
		return deniedByRule(rule, "this call, or a call that cannot be told apart from it")
	}
	for _, rules := range r.Only {
		if rules = ofKind(rules, e.Kind); len(rules) > 0 && !g.covers(rules, e) {
			return Decision{Deny, fmt.Sprintf("this agent's definition limits it to %q. Use those with literal arguments and no redirection, "+
				"and if the job needs more, say so in your answer", rules)}
		}
	}
	if rule, ok := g.Match(g.rules.Ask, e); ok {
		return askedByRule(rule)
	}
	if rule, ok := g.matchAskedPaths(e); ok {
		return askedByRule(rule)
	}
	return d
}

func askedByRule(rule Rule) Decision { return Decision{Ask, fmt.Sprintf("%s%q", askRulePrefix, rule)} }

func ofKind(rules []Rule, kind tool.Kind) []Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r.kind != kind })
}

// Match returns the first of rules that may apply to e. Rules are matched as loosely as deny
// rules are, and a command whose programs are not all known matches every shell rule.
func (g *Gate) Match(rules []Rule, e tool.Effect) (Rule, bool) {
	if rules = ofKind(rules, e.Kind); len(rules) == 0 {
		return Rule{}, false
	}
	switch e.Kind {
	case tool.Read, tool.Write:
		return newDeniedPaths(g.layout, &Rules{Deny: rules}).rule(e.Kind, e.Target)
	case tool.Execute:
		found := g.scan(g.parse(e.Target))
		return firstMatch(rules, e.Kind, func(r Rule) bool {
			return r.matchesEveryCommand() || found.Err != nil || found.UnknownProgram ||
				slices.ContainsFunc(found.Commands, func(args []string) bool { return r.command.Denies(shell.Spellings(args), g.env) })
		})
	case tool.Net:
		return firstMatch(rules, e.Kind, func(r Rule) bool { return r.coversHost(parseHost(e.Target)) })
	case tool.Fetch:
		a, _ := parseAddress(e.Target)
		return firstMatch(rules, e.Kind, func(r Rule) bool { return r.address.covers(a) })
	}
	return firstMatch(rules, e.Kind, func(r Rule) bool { return r.matchesName(e.Target) })
}

// covers reports whether rules, which have the kind of e, certainly cover all of e. They are
// matched as strictly as allow rules are.
func (g *Gate) covers(rules []Rule, e tool.Effect) bool {
	switch e.Kind {
	case tool.Read, tool.Write:
		root := g.layout.ws.Root()
		return e.Kind == tool.Read && g.scratch != "" && files.Within(g.scratch, e.Target) ||
			slices.ContainsFunc(rules, func(r Rule) bool { return g.layout.scopeOf(r, root).covers(e.Target) })
	case tool.Execute:
		all := true
		effects, err := shell.Inspect(g.parse(e.Target), g.layout.ws, g.env, func(args []string) bool {
			all = all && slices.ContainsFunc(rules, func(r Rule) bool { return r.command.Allows(args, g.env) })
			return all
		})
		return err == nil && all && len(effects.Writes) == 0
	}
	_, ok := g.Match(rules, e)
	return ok
}

// Limit returns r with the rules of an agent's definition added. See [Rights.Only] and [Rights.Deny].
func (r Rights) Limit(only, deny []string) (Rights, error) {
	onlyRules, err := ParseRules(only)
	if err != nil {
		return r, err
	}
	if len(onlyRules) > 0 {
		r.Only = append(slices.Clone(r.Only), onlyRules)
	}
	denyRules, err := ParseRules(deny)
	r.Deny = slices.Concat(r.Deny, denyRules)
	return r, err
}

// ParseRules parses each of texts with [ParseRule].
func ParseRules(texts []string) (rules []Rule, err error) {
	rules = make([]Rule, len(texts))
	for i, text := range texts {
		if rules[i], err = ParseRule(text); err != nil {
			return nil, err
		}
	}
	return rules, nil
}
