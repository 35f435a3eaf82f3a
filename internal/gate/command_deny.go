package gate

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/gate/internal/paths"
	"github.com/cadre/cadre/internal/gate/shell"
	"github.com/cadre/cadre/tool"
)

// checkFindings compares what is visible in a command with the deny rules and
// the read-only directories. The verdict is Ask if too little is visible to tell.
func (g *Gate) checkFindings(found shell.Findings, sandboxed bool) Decision {
	d := g.checkPrograms(found)
	if d.Verdict == Deny {
		return d
	}
	if found.Err != nil {
		d = Decision{Ask, "cannot be checked against the deny rules: " + found.Err.Error()}
	}
	if !g.layout.isolated() && !g.rules.hasDeny(tool.Read, tool.Write) {
		return d
	}
	for _, f := range found.Files {
		// Denied files inside a directory need no search if the sandbox covers
		// them, or if the git wrapper masks them.
		if sandboxed || f.Use&shell.ThroughGit != 0 && g.layout.inWorkspace(g.layout.resolve(f.Dir)) && inRepository(f.Dir) {
			f.Use &^= shell.Recursive
		}
		if forFile := g.checkFileUse(f); forFile.Verdict > d.Verdict {
			if d = forFile; d.Verdict == Deny {
				break
			}
		}
	}
	return d
}

// checkPrograms compares the programs that a command runs with the deny rules.
func (g *Gate) checkPrograms(found shell.Findings) (d Decision) {
	// This comes first because a command can act without a program, as ">file" does.
	if rule, ok := firstMatch(g.rules.Deny, tool.Execute, Rule.matchesEveryCommand); ok {
		return deniedByRule(rule, "every command")
	}
	if g.rules.hasDeny(tool.Execute) {
		for _, args := range found.Commands {
			spellings := shell.Spellings(args)
			if rule, ok := firstMatch(g.rules.Deny, tool.Execute, func(r Rule) bool { return r.command.Denies(spellings, g.env) }); ok {
				return deniedByRule(rule, fmt.Sprintf("running %.80q", strings.Join(args, " ")))
			}
		}
		if found.UnknownProgram {
			d = Decision{Ask, "runs a program whose name cannot be checked against the deny rules"}
		}
	}
	if g.rules.hasDeny(tool.Read) && slices.ContainsFunc(found.Commands, bypassesGitMask) {
		return Decision{Deny, "git that is called by a path, or with another PATH, could show files that the deny rules cover; call it as plain git"}
	}
	return d
}

// NeedsGitMask reports whether a command runs git while a rule denies reading some files.
func (g *Gate) NeedsGitMask(command string) bool {
	isGit := func(args []string) bool { return shell.ProgramName(args[0]) == "git" }
	return g.rules.hasDeny(tool.Read) && slices.ContainsFunc(g.scan(g.parse(command)).Commands, isGit)
}

// bypassesGitMask reports whether a command starts git by its absolute path, or through a program
// that drops PATH. Either would bypass the wrapper, first on PATH, that masks denied files.
func bypassesGitMask(args []string) bool {
	words := strings.Fields(strings.Join(args[1:], " "))
	git := slices.Index(words, "git")
	before := words[:max(git, 0)]
	switch shell.ProgramName(args[0]) {
	case "git":
		return filepath.IsAbs(args[0])
	case "sudo", "doas":
		return git >= 0
	case "command":
		return slices.Contains(before, "-p")
	case "exec":
		return slices.Contains(before, "-c")
	case "env":
		return slices.ContainsFunc(before, func(word string) bool {
			return slices.Contains([]string{"-", "-i", "--ignore-environment", "PATH", "-uPATH", "--unset=PATH"}, word) || strings.HasPrefix(word, "PATH=")
		})
	}
	return false
}

// checkFileUse compares one file that a command names with the deny rules and the read-only directories.
func (g *Gate) checkFileUse(f shell.FileUse) (d Decision) {
	forms := g.layout.writtenAndResolved(f.Path())
	target := forms[len(forms)-1]
	if f.Use&(shell.Write|shell.Guessed) == shell.Write && g.layout.isReadOnly(target) {
		return deniedByIsolation(target)
	}
	for _, kind := range effectKinds(f.Use) {
		if rule, ok := g.denied.ruleForUse(kind, f, forms); ok {
			return deniedByRule(rule, fmt.Sprintf("a command that may %s %.200s", kind, f.Name))
		}
		if f.Use&shell.Recursive == 0 || !paths.IsDir(target) {
			continue
		}
		rule, found, complete := g.denied.findInside(kind, target, f.Use&shell.FollowsLinks != 0)
		if found != "" {
			return Decision{Deny, fmt.Sprintf("the deny rule %q covers %s, which this command could %s through the folder %.200q. "+
				"Name files or folders that do not contain it, or search with the grep tool", rule, found, kind, f.Name)}
		}
		if !complete {
			d = Decision{Ask, "goes through too many files to check against the deny rules"}
		}
	}
	return d
}

// ruleForUse returns a rule of the given kind that covers one of the forms of f's path.
func (d *deniedPaths) ruleForUse(kind tool.Kind, f shell.FileUse, forms []string) (Rule, bool) {
	for _, path := range forms {
		// A guess that is a bare word, such as a subcommand, counts only if a file has that name.
		if rule, ok := d.rule(kind, path); ok && (f.Use&shell.Guessed == 0 || strings.ContainsAny(f.Name, "./") || paths.Exists(path)) {
			return rule, true
		}
	}
	return Rule{}, false
}

// effectKinds returns the kinds of rule that apply to a use of a file.
func effectKinds(use shell.Use) (kinds []tool.Kind) {
	if use&shell.Read != 0 {
		kinds = append(kinds, tool.Read)
	}
	if use&shell.Write != 0 {
		kinds = append(kinds, tool.Write)
	}
	return kinds
}

// inRepository reports whether dir is inside a git checkout.
func inRepository(dir string) bool {
	return paths.IsRepositoryRoot(dir) || dir != filepath.Dir(dir) && inRepository(filepath.Dir(dir))
}
