package gate

import (
	"context"
	"fmt"
	"time"

	"github.com/cadre/cadre/internal/gate/shell"
	"github.com/cadre/cadre/internal/git"
	"github.com/cadre/cadre/tool"
)

// gitCheckTimeout ends the check of git's settings, which can include a file that never ends.
const gitCheckTimeout = 20 * time.Second

// ReadsOnly reports whether a command is known to be read-only. Rules play no part in the answer.
func (g *Gate) ReadsOnly(command string) bool {
	_, err := g.inspect(g.parse(command), nil)
	return err == nil
}

// parse parses a command as it will run, after [Options.Redirect] has rewritten
// its paths. If the rewrite fails, the command is judged with the paths of the
// parent's files, which is stricter.
func (g *Gate) parse(command string) shell.Script {
	command, _, _ = g.redirect.Command(command)
	return shell.Parse(command)
}

// inspect runs [shell.Inspect] with the given allow rules.
func (g *Gate) inspect(sc shell.Script, allow []Rule) (shell.Effects, error) {
	return shell.Inspect(sc, g.layout.ws, g.env, func(args []string) bool {
		_, ok := firstMatch(allow, tool.Execute, func(r Rule) bool { return r.command.Allows(args, g.env) })
		return ok
	})
}

func (g *Gate) scan(sc shell.Script) shell.Findings {
	return shell.Scan(sc, g.layout.ws.Root(), g.env)
}

func (g *Gate) judgeCommand(r Rights, e tool.Effect) Decision {
	hasDenyRules := g.rules.hasDeny(tool.Execute, tool.Read, tool.Write)
	needsScan := hasDenyRules || g.layout.isolated()
	if r.Mode == tool.Auto && !needsScan {
		return Decision{Verdict: Allow}
	}
	sc := g.parse(e.Target)
	var byScan Decision
	if needsScan {
		if byScan = g.checkFindings(g.scan(sc), e.Confined); byScan.Verdict == Deny {
			return byScan
		}
		if !hasDenyRules {
			// Isolation alone denies the writes that are visible. It does not ask
			// about a command merely because part of it cannot be seen.
			byScan = Decision{}
		}
	}
	switch {
	case r.Mode == tool.Auto:
		return byScan
	case e.Confined && sc.Err() != nil:
		return Decision{Ask, "cannot be parsed"}
	case e.Confined && r.Mode != tool.Ask:
		return byScan
	}
	if byMode := g.judgeUnsandboxed(r, sc); byMode.Verdict >= byScan.Verdict {
		return byMode
	}
	if r.readOnly() {
		return Decision{Deny, "this agent is readonly, and the command " + byScan.Reason + "; use the read, glob and grep tools"}
	}
	return byScan
}

// judgeUnsandboxed judges a command as if it ran with all of the user's own
// access to the machine. The command passes only if each part of it is known to
// be read-only or matches an allow rule.
func (g *Gate) judgeUnsandboxed(r Rights, sc shell.Script) Decision {
	var allow []Rule
	if !r.readOnly() {
		allow = g.rules.allowed()
	}
	if _, ok := firstMatch(allow, tool.Execute, Rule.matchesEveryCommand); ok && sc.Err() == nil {
		return g.checkProtectedWrites(sc)
	}
	effects, err := g.inspect(sc, allow)
	if err != nil && r.readOnly() {
		return Decision{Deny, fmt.Sprintf("this agent is readonly and runs only commands that are known to be read-only: %v. "+
			"Use the read, glob and grep tools, or ls, cat, grep, find, sed -n, git diff, git log and the like "+
			"with their common options and literal arguments. If the job needs more, say so in your answer", err)}
	}
	if err != nil {
		return Decision{Ask, "is not known to be read-only"}
	}
	for _, path := range effects.Reads {
		if d := g.judgeRead(r, path); d.Verdict != Allow {
			return d
		}
	}
	r.Owns = nil // Claims limit only the file tools.
	for _, path := range effects.Writes {
		if d := g.judgeWrite(r, path); d.Verdict != Allow {
			return d
		}
	}
	if err := g.checkGitSettings(effects.GitDirs); err != nil && r.readOnly() {
		return Decision{Deny, fmt.Sprintf("this agent is readonly, and %v. Use the read, glob and grep tools", err)}
	} else if err != nil {
		return Decision{Ask, "runs git, and " + err.Error()}
	}
	if effects.UsesRule {
		return g.checkProtectedWrites(sc)
	}
	return Decision{Verdict: Allow}
}

// checkGitSettings returns an error if git could run an untrusted program when it reads in one of dirs.
func (g *Gate) checkGitSettings(dirs []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), gitCheckTimeout)
	defer cancel()
	for _, dir := range dirs {
		if err := git.CheckReading(ctx, dir, g.layout.ws.Env()); err != nil {
			return err
		}
	}
	return nil
}

// checkProtectedWrites asks about a command that may write a protected path,
// even though allow rules match the command.
func (g *Gate) checkProtectedWrites(sc shell.Script) Decision {
	for _, f := range g.scan(sc).Files {
		if f.Use&shell.Write == 0 {
			continue
		}
		for _, path := range g.layout.writtenAndResolved(f.Path()) {
			if g.protection.covers(path) || f.Use&shell.Recursive != 0 && g.protection.anyInside(path) {
				return Decision{Ask, changesProtected}
			}
		}
	}
	return Decision{Verdict: Allow}
}
