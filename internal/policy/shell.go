package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/tool"
)

// ReadsOnly reports whether a command is plainly read-only, whatever the rules say of it.
func (g *Gate) ReadsOnly(command string) bool {
	_, err := g.inspect(parseScript(command), nil)
	return err == nil
}

func (g *Gate) execute(r Rights, e tool.Effect) Decision {
	restricted := g.rules.restrict(tool.Execute, tool.Read, tool.Write)
	guarded := restricted || len(g.fence) > 0
	if r.Mode == tool.Auto && !guarded {
		return Decision{Verdict: Allow}
	}
	sc := parseScript(e.Target)
	var d Decision
	if guarded {
		if d = g.screen(surveyOf(sc, g.ws.Root(), g.home), e.Confined); d.Verdict == Deny {
			return d
		}
		if !restricted {
			d = Decision{} // a fence holds only where it is seen to be crossed
		}
	}
	switch {
	case r.Mode == tool.Auto:
		return d
	case e.Confined && sc.err != nil:
		return Decision{Ask, "cannot be parsed"}
	case e.Confined && r.Mode != tool.Ask:
		return d
	}
	if own := g.unconfined(r, sc); own.Verdict >= d.Verdict {
		return own
	}
	if r.readOnly() {
		return Decision{Deny, "this agent is readonly, and the command " + d.Reason + "; use the read, glob and grep tools"}
	}
	return d
}

// unconfined judges a command that runs with all of the person's own rights.
func (g *Gate) unconfined(r Rights, sc script) Decision {
	var allow []Rule
	if !r.readOnly() {
		allow = g.rules.allowed()
	}
	if _, ok := first(allow, tool.Execute, Rule.everyCommand); ok && sc.err == nil {
		return g.keepProtected(sc)
	}
	in, err := g.inspect(sc, allow)
	if err != nil && r.readOnly() {
		return Decision{Deny, fmt.Sprintf("this agent is readonly and runs only plainly read-only commands: %v. "+
			"Use the read, glob and grep tools, or ls, cat, grep, find, sed -n, git diff, git log and the like "+
			"with their common options and literal arguments. If the job needs more, say so in your answer", err)}
	}
	if err != nil {
		return Decision{Ask, "not plainly read-only"}
	}
	for _, path := range in.reads {
		if d := g.reach(r, path); d.Verdict != Allow {
			return d
		}
	}
	r.Owns = nil // a claim confines only file tools
	for _, path := range in.writes {
		if d := g.write(r, path); d.Verdict != Allow {
			return d
		}
	}
	if in.ruled {
		return g.keepProtected(sc)
	}
	return Decision{Verdict: Allow}
}

// keepProtected judges a command that allow rules match.
func (g *Gate) keepProtected(sc script) Decision {
	for _, m := range surveyOf(sc, g.ws.Root(), g.home).mentions {
		if m.use&writing == 0 {
			continue
		}
		for _, path := range g.places(m) {
			if g.protected(path) || m.use&deeply != 0 && g.holdsProtected(path) {
				return Decision{Ask, changesSettings}
			}
		}
	}
	return Decision{Verdict: Allow}
}

// screen holds a command against the deny rules and the fence. Ask means that
// too little of it can be seen.
func (g *Gate) screen(s *survey, confined bool) (d Decision) {
	// A command may run no program and still act, as a lone redirection does.
	if rule, ok := first(g.rules.Deny, tool.Execute, Rule.everyCommand); ok {
		return forbidden(rule, "every command")
	}
	if g.rules.restrict(tool.Execute) {
		for _, args := range s.calls {
			lines := spellings(args)
			if rule, ok := first(g.rules.Deny, tool.Execute, func(r Rule) bool { return r.forbids(lines, g.home) }); ok {
				return forbidden(rule, fmt.Sprintf("running %.80q", strings.Join(args, " ")))
			}
		}
		if s.masked {
			d = Decision{Ask, "runs a program that the deny rules cannot see"}
		}
	}
	if s.err != nil {
		d = Decision{Ask, "cannot be checked against the deny rules: " + s.err.Error()}
	}
	if len(g.fence) == 0 && !g.rules.restrict(tool.Read, tool.Write) {
		return d
	}
	for _, m := range s.mentions {
		if confined {
			m.use &^= deeply // the sandbox hides and freezes what is in a folder
		}
		if found := g.screenFile(m); found.Verdict > d.Verdict {
			if d = found; d.Verdict == Deny {
				break
			}
		}
	}
	return d
}

func (g *Gate) screenFile(m mention) (d Decision) {
	places := g.places(m)
	target := places[len(places)-1]
	if m.use&(writing|perhaps) == writing && g.fenced(target) {
		return crossesFence(target)
	}
	for _, kind := range m.kinds() {
		for _, path := range places {
			// A bare word, such as a subcommand, is no file unless there is one of that name.
			if rule, ok := g.denies(kind, path); ok && (m.use&perhaps == 0 || strings.ContainsAny(m.name, "./") || exists(path)) {
				return forbidden(rule, fmt.Sprintf("a command that may %s %.200s", kind, m.name))
			}
		}
		if m.use&deeply == 0 || !isDir(target) {
			continue
		}
		rule, found, sure := g.deniedUnder(kind, target, m.use&following != 0)
		if found != "" {
			return Decision{Deny, fmt.Sprintf("the deny rule %q covers %s, which this command could %s by way of %.200s. "+
				"Name files or folders that do not hold it, or search with the grep tool", rule, found, kind, m.name)}
		}
		if !sure {
			d = Decision{Ask, "goes through too many files to check against the deny rules"}
		}
	}
	return d
}

func (u use) kinds() []tool.Kind {
	kinds := []tool.Kind{tool.Read, tool.Write}
	if u&reading == 0 {
		kinds = kinds[1:]
	}
	if u&writing == 0 {
		kinds = kinds[:len(kinds)-1]
	}
	return kinds
}

// places returns the path of m as written, and last where it leads.
func (g *Gate) places(m mention) []string {
	path := join(m.dir, m.name)
	return slices.Compact([]string{filepath.Clean(path), g.real(path)})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
