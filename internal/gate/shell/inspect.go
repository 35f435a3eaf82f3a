package shell

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/cadre/cadre/internal/gate/internal/paths"
)

// A command that passes one of these limits fails the inspection.
const (
	maxCommand = 16 << 10 // length in bytes
	maxNesting = 8        // depth of nested subshells
	maxDirs    = 8        // directories in which one statement may run, depending on which earlier statements fail
	maxLookups = 100_000  // paths resolved and directory entries listed
)

// A Workspace is the directory tree in which commands start.
type Workspace interface {
	Root() string

	// Resolve returns the absolute path that path leads to, with symlinks followed.
	Resolve(path string) (string, error)
}

// Effects are what a command that passed [Inspect] does. The paths are resolved,
// and a directory stands for everything in it.
type Effects struct {
	Reads  []string
	Writes []string // the targets of output redirections

	// GitDirs are the directories in which git starts to read. Its settings there may name programs.
	GitDirs []string

	// UsesRule is true if some part of the command passed because an allow rule
	// matches it. Reads and Writes do not include what such a program does.
	UsesRule bool
}

// An inspector follows one command through everything that the command could
// run. Its errors are written for the model that sent the command.
type inspector struct {
	Env
	Effects
	ws      Workspace
	allowed func(args []string) bool // nil if there are no allow rules

	// unmatched is the latest simple command, or nil if an allow rule matched that command.
	unmatched []string

	nesting int
	lookups int
}

// A NeedsRuleError is a failure of [Inspect] that an allow rule would remove.
type NeedsRuleError struct {
	error
	Args []string // the simple command that the rule would have to match
}

// Inspect returns the effects of a command in which every simple command is
// either known to be read-only or accepted by allowed, which may be nil. For any
// other command, the error says what stands in the way.
func Inspect(sc Script, ws Workspace, env Env, allowed func(args []string) bool) (Effects, error) {
	if err := sc.checkSpelling(); err != nil {
		return Effects{}, err
	}
	if env.hasUnsafeOptions {
		return Effects{}, errors.New("BASHOPTS or SHELLOPTS in the environment changes how bash reads the command")
	}
	in := &inspector{Env: env, ws: ws, allowed: allowed}
	if err := in.list(sc.file.Stmts, []string{ws.Root()}); err != nil {
		return Effects{}, err
	}
	return in.Effects, nil
}

// An outcome lists the directories that the shell may be in after a statement has succeeded, and
// after it has failed.
type outcome struct{ succeeded, failed []string }

// sameDirs returns the outcome of a statement that does not change directory.
func sameDirs(dirs []string) outcome { return outcome{dirs, dirs} }

func (in *inspector) list(stmts []*syntax.Stmt, dirs []string) error {
	for _, s := range stmts {
		out, err := in.statement(s, dirs)
		if err != nil {
			return err
		}
		dirs = paths.Union(out.succeeded, out.failed)
	}
	return nil
}

// statement inspects s once for each of the directories in which it may run.
func (in *inspector) statement(s *syntax.Stmt, dirs []string) (outcome, error) {
	if s.Background {
		return outcome{}, errors.New("the command starts a background job")
	}
	if len(dirs) == 0 {
		// The statement follows "cd x ||" where x exists, so it should never run. It is checked
		// all the same.
		_, err := in.statement(s, []string{in.ws.Root()})
		return outcome{}, err
	}
	if len(dirs) > maxDirs {
		return outcome{}, errors.New("the command changes folder too often")
	}
	out, err := in.command(s.Cmd, dirs)
	if err != nil {
		return outcome{}, err
	}
	for _, r := range s.Redirs {
		// A POSIX sh reads "a &>/dev/null b" as two commands.
		if (r.Op == syntax.RdrAll || r.Op == syntax.AppAll) && s.Cmd.End().After(r.Pos()) {
			return outcome{}, errors.New("the command has arguments after &>")
		}
		for _, dir := range dirs {
			if err := in.redirect(s.Cmd, r, dir); err != nil {
				return outcome{}, err
			}
		}
		out.failed = paths.Union(out.failed, dirs) // if a redirection fails, nothing runs
	}
	if s.Negated {
		out.succeeded, out.failed = out.failed, out.succeeded
	}
	return out, nil
}

func (in *inspector) command(cmd syntax.Command, dirs []string) (outcome, error) {
	switch cmd := cmd.(type) {
	case *syntax.CallExpr:
		return in.call(cmd, dirs)
	case *syntax.BinaryCmd:
		return in.binary(cmd, dirs)
	case *syntax.Subshell:
		if in.nesting++; in.nesting > maxNesting {
			return outcome{}, fmt.Errorf("the command nests more than %d subshells", maxNesting)
		}
		err := in.list(cmd.Stmts, dirs)
		in.nesting--
		return sameDirs(dirs), err
	}
	return outcome{}, errors.New("the command is more than programs joined by |, &&, || and ;")
}

func (in *inspector) binary(cmd *syntax.BinaryCmd, dirs []string) (outcome, error) {
	x, err := in.statement(cmd.X, dirs)
	if err != nil {
		return outcome{}, err
	}
	switch cmd.Op {
	case syntax.AndStmt:
		y, err := in.statement(cmd.Y, x.succeeded)
		return outcome{y.succeeded, paths.Union(x.failed, y.failed)}, err
	case syntax.OrStmt:
		y, err := in.statement(cmd.Y, x.failed)
		return outcome{paths.Union(x.succeeded, y.succeeded), y.failed}, err
	}
	_, err = in.statement(cmd.Y, dirs)
	return sameDirs(dirs), err // each side of a pipe is a subshell
}

// call inspects a simple command: a program or builtin with its arguments.
func (in *inspector) call(cmd *syntax.CallExpr, dirs []string) (out outcome, err error) {
	if len(cmd.Assigns) > 0 {
		return out, errors.New("the command sets a variable")
	}
	in.unmatched = nil
	for _, dir := range dirs {
		args, err := in.expand(dir, cmd.Args...)
		if err != nil {
			return out, err
		}
		next := sameDirs([]string{dir})
		switch {
		case args[0] == "cd":
			in.unmatched = args
			next, err = in.cd(dir, args[1:])
		case in.matchesRule(args):
			if in.UsesRule = true; args[0] == "git" {
				err = in.checkRepository(dir, args[1:])
			}
		default:
			in.unmatched = args
			if err = in.run(dir, args[0], args[1:]); err != nil {
				err = NeedsRuleError{err, args}
			}
		}
		if err != nil {
			return out, err
		}
		out = outcome{paths.Union(out.succeeded, next.succeeded), paths.Union(out.failed, next.failed)}
	}
	return out, nil
}

// matchesRule reports whether an allow rule matches a simple command. A program
// whose name comes from a glob never matches.
func (in *inspector) matchesRule(args []string) bool {
	return in.allowed != nil && in.allowed(args) && !strings.HasPrefix(args[0], globMark)
}

// cd records the new directory as read. That covers later programs, such as ls, that read the
// current directory when they are given no path.
func (in *inspector) cd(dir string, args []string) (outcome, error) {
	if len(args) == 0 {
		args = []string{in.home}
	}
	if len(args) > 1 || args[0] == "" || args[0][0] == '-' {
		return outcome{}, errors.New("cd takes one folder and no options")
	}
	if len(in.cdpath) > 0 && !filepath.IsAbs(args[0]) && !strings.HasPrefix(args[0], "./") {
		return outcome{}, errors.New("CDPATH is set, so cd needs a folder that starts with ./")
	}
	// The shell first applies ".." to the path as written, and uses the path with symlinks
	// resolved only if that fails. Both must lead to the same directory.
	next := filepath.Clean(join(dir, args[0]))
	logical, err := in.resolve(dir, next)
	if err != nil {
		return outcome{}, err
	}
	if physical, err := in.resolve(dir, args[0]); err != nil || physical != logical {
		return outcome{}, errors.New("cd goes up from a symlink")
	}
	in.Reads = append(in.Reads, logical)
	out := outcome{succeeded: []string{next}}
	if _, err := os.Stat(join(dir, args[0]) + "/."); err != nil {
		out.failed = []string{dir}
	}
	return out, nil
}

func (in *inspector) redirect(cmd syntax.Command, r *syntax.Redirect, dir string) error {
	if r.N != nil && !standardStream(r.N.Value) {
		return errors.New("the command redirects something other than a standard stream")
	}
	words, err := in.expand(dir, r.Word)
	if err != nil {
		return err
	}
	target := words[0]
	switch r.Op {
	case syntax.RdrIn:
		if strings.HasPrefix(target, "/dev/tcp/") || strings.HasPrefix(target, "/dev/udp/") {
			return errors.New("the command opens a network connection")
		}
		return in.readFiles(dir, target)
	case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll:
		if r.Word.Lit() == devNull {
			return nil
		}
		if _, simple := cmd.(*syntax.CallExpr); simple {
			return in.output(dir, r, target)
		}
	case syntax.DplOut, syntax.DplIn:
		if standardStream(target) {
			return nil
		}
	}
	return redirectionError(r, target)
}

// output records that a simple command's output is redirected to target. Only a command that
// matches an allow rule may do that.
func (in *inspector) output(dir string, r *syntax.Redirect, target string) error {
	if in.unmatched != nil {
		return NeedsRuleError{redirectionError(r, target), in.unmatched}
	}
	path, err := in.resolve(dir, target)
	in.Writes = append(in.Writes, path)
	return err
}

func redirectionError(r *syntax.Redirect, target string) error {
	return fmt.Errorf("the command has the redirection %s%.40s (only <FILE, >/dev/null and 2>&1 are read-only)", r.Op, target)
}

func standardStream(fd string) bool { return fd == "0" || fd == "1" || fd == "2" }
