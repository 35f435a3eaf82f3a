package gate

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/gate/internal/paths"
	"github.com/cadre/cadre/internal/gate/shell"
	"github.com/cadre/cadre/tool"
)

// maxSuggested is the most rules that the user can be expected to read in one approval request.
const maxSuggested = 8

// Suggest returns the allow rules to offer the user, for the rest of the session, when asking for
// approval of e. Once they are granted, e is allowed in every mode except readonly. Suggest
// returns nil if no rules would achieve that, or if none are needed.
func (g *Gate) Suggest(e tool.Effect) []Rule {
	trial := trialGate{*g}
	trial.rules = &Rules{Allow: g.rules.allowed(), Deny: g.rules.Deny}
	var rules []Rule
	for len(rules) <= maxSuggested {
		if trial.Judge(RootRights(tool.Ask), e).Verdict == Allow {
			return rules
		}
		rule, err := ParseRule(trial.missingRule(e))
		if err != nil || slices.Contains(trial.rules.allowed(), rule) {
			break
		}
		rules = append(rules, rule)
		trial.rules.Grant(rule)
	}
	return nil
}

// A trialGate is a copy of a gate, on which [Gate.Suggest] tries out rules.
type trialGate struct{ Gate }

// missingRule returns the text of the next allow rule that e needs, or "" if there is none to
// offer.
func (g *trialGate) missingRule(e tool.Effect) string {
	switch e.Kind {
	case tool.Read, tool.Write:
		return g.pathRule(e.Kind, e.Target)
	case tool.Fetch:
		if a, ok := parseAddress(e.Target); ok && !strings.Contains(a.host, "*") {
			return a.ruleText(e.Near)
		}
	case tool.Net:
		return netRuleText(parseHost(e.Target))
	case tool.Search:
		return string(e.Kind)
	case tool.MCP:
		if !strings.Contains(e.Target, "*") {
			return "mcp:" + e.Target
		}
	case tool.Execute:
		return g.missingCommandRule(e.Target)
	}
	return ""
}

func (g *trialGate) missingCommandRule(command string) string {
	effects, err := g.inspect(g.parse(command), g.rules.allowed())
	if needs, ok := errors.AsType[shell.NeedsRuleError](err); ok {
		if pattern := shell.SuggestPattern(needs.Args); pattern != "" {
			return "shell:" + pattern
		}
	}
	if err != nil {
		return ""
	}
	for _, path := range effects.Reads {
		if g.judgeRead(RootRights(tool.Ask), path).Verdict != Allow {
			return g.pathRule(tool.Read, path)
		}
	}
	for _, path := range effects.Writes {
		if g.judgeWrite(RootRights(tool.Ask), path).Verdict != Allow {
			return g.pathRule(tool.Write, path)
		}
	}
	return ""
}

// pathRule returns the text of a rule that allows path. For a path inside the workspace, the rule
// covers the whole workspace. For any other file it covers the file's directory, unless that
// directory contains the workspace or the home directory.
func (g *trialGate) pathRule(kind tool.Kind, path string) string {
	if g.layout.inWorkspace(path) {
		return string(kind) + ":**"
	}
	if dir := filepath.Dir(path); !paths.IsDir(path) && !paths.Within(dir, g.layout.ws.Root()) && !paths.Within(dir, g.layout.home) {
		path = dir
	}
	literal := strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "{", "[{]", "}", "[}]", `\`, `\\`)
	return string(kind) + ":" + literal.Replace(filepath.ToSlash(path))
}
