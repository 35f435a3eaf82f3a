package gate

import (
	"slices"

	"github.com/cadre/cadre/internal/gate/internal/paths"
	"github.com/cadre/cadre/internal/gate/shell"
	"github.com/cadre/cadre/tool"
)

// newAskedPaths returns the paths that ask rules cover, which are matched as those of deny rules are.
// A rule without a pattern is about a tool and not about a path, so it is left out.
func newAskedPaths(l *layout, rules *Rules) *deniedPaths {
	return newDeniedPaths(l, &Rules{Deny: slices.DeleteFunc(slices.Clone(rules.Ask), func(r Rule) bool { return r.text == "" })})
}

// AsksToRead reports whether an ask rule covers reading a resolved path.
func (g *Gate) AsksToRead(path string) bool {
	_, ok := g.asked.rule(tool.Read, path)
	return ok
}

// matchAskedPaths returns an ask rule that covers a file which the command e visibly uses.
func (g *Gate) matchAskedPaths(e tool.Effect) (Rule, bool) {
	if e.Kind != tool.Execute || !g.asked.rules.hasDeny(tool.Read, tool.Write) {
		return Rule{}, false
	}
	for _, f := range g.scan(g.parse(e.Target)).Files {
		forms := g.layout.writtenAndResolved(f.Path())
		for _, kind := range effectKinds(f.Use) {
			if rule, ok := g.asked.ruleForUse(kind, f, forms); ok {
				return rule, true
			}
			// Skip git, which counts as reading the whole checkout. Otherwise every git diff would need
			// approval.
			if dir := forms[len(forms)-1]; f.Use&(shell.Recursive|shell.ThroughGit) == shell.Recursive && paths.IsDir(dir) {
				if rule, found, _ := g.asked.findInside(kind, dir, f.Use&shell.FollowsLinks != 0); found != "" {
					return rule, true
				}
			}
		}
	}
	return Rule{}, false
}
