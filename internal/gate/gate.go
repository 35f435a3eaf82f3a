// Package gate decides whether an agent may have an effect, such as reading a
// file or running a command. It answers with allow, ask or deny, from the agent's
// [Rights] and the user's allow and deny [Rules].
//
// Rights are plain values. A [Gate] and its Rules are safe for concurrent use. A
// decision changes nothing, and is based on the file system as it is at that moment.
package gate

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/gate/internal/paths"
	"github.com/cadre/cadre/internal/gate/secret"
	"github.com/cadre/cadre/internal/gate/shell"
	"github.com/cadre/cadre/tool"
)

// A Verdict says whether an effect may happen.
type Verdict int

// The verdicts, from the most lenient to the strictest.
const (
	Allow Verdict = iota
	Ask
	Deny
)

func (v Verdict) String() string {
	return [...]string{Allow: "allow", Ask: "ask", Deny: "deny"}[v]
}

// A Decision is a verdict with its reason.
type Decision struct {
	Verdict Verdict

	// Reason is empty for Allow. For Ask, it is a short phrase that tells the user
	// why approval is needed. For Deny, it tells the model why the effect is
	// refused and what to do instead.
	Reason string
}

// A Workspace is the directory tree that agents work in. Commands start at its root.
type Workspace interface {
	Root() string

	// Resolve returns the absolute path that the operating system would reach
	// through path. It follows each symlink before it applies a later "..". The
	// path need not exist, and "~" is the home directory that commands see.
	Resolve(path string) (string, error)

	// Getenv returns the value that commands see for an environment variable,
	// which may differ from the value in this process.
	Getenv(name string) string

	// Env returns the whole environment of commands.
	Env() []string
}

// A Gate judges the effects of every tool in one workspace.
type Gate struct {
	layout     *layout
	rules      *Rules
	denied     *deniedPaths
	asked      *deniedPaths // the paths that ask rules cover
	protection *protection
	readable   []string

	scratch  string // a directory that every agent may read, or ""
	env      shell.Env
	redirect *files.Redirect
	inTemp   func(path string) bool

	allowedScopes *sync.Map // caches the scope of each allow rule for paths
}

// Options configure a gate.
type Options struct {
	Rules *Rules

	// Project is the directory that relative paths in rules start from. The
	// default is the root of the workspace.
	Project string

	// Protect lists files and directories that need approval for every write, in
	// addition to built-in ones such as .git.
	Protect []string

	// Readable lists resolved directories that agents may read although they are outside
	// the workspace, such as the folders of skills. Deny rules still apply there.
	Readable []string

	// ReadOnly lists directories that an agent cannot write, whatever its mode,
	// the rules or the user's approval. An entry here or in Protect that contains
	// the workspace does not apply to the files inside the workspace.
	ReadOnly []string

	// Copy and Original are set if the workspace is in a copy of the user's
	// checkout, such as a worktree. They are the roots of the copy and of the
	// checkout. A file that may not be read in one may not be read in the other.
	Copy, Original string

	// Redirect rewrites the checkout's paths in commands to the copy's paths.
	Redirect *files.Redirect

	// InTemp, if set, reports whether a path is in the sandbox's temp directories. Sandboxed
	// commands use those without approval, and so may the file tools.
	InTemp func(path string) bool
}

// New returns a gate for ws that has no rules. Every agent may also read the
// directory scratch, which contains the session's long outputs and reports.
func New(ws Workspace, scratch string) *Gate {
	home, _ := ws.Resolve("~") // Without a home, no command with ~ counts as read-only.
	g := &Gate{layout: &layout{ws: ws, home: home}, env: shell.NewEnv(home, ws.Getenv)}
	if scratch != "" {
		g.scratch, _ = ws.Resolve(scratch) // On failure, reading there needs approval.
	}
	return g.With(Options{})
}

// With returns a new gate for the same workspace. Its options are o alone: none
// are inherited from g.
func (g *Gate) With(o Options) *Gate {
	l := newLayout(g.layout.ws, g.layout.home, o)
	rules := cmp.Or(o.Rules, new(Rules))
	return &Gate{
		layout: l, rules: rules, denied: newDeniedPaths(l, rules), asked: newAskedPaths(l, rules), protection: newProtection(l, o.Protect),
		readable: o.Readable, scratch: g.scratch, env: g.env, redirect: o.Redirect, inTemp: o.InTemp, allowedScopes: new(sync.Map),
	}
}

// judgeByMode judges an effect by the agent's mode and the user's allow and deny rules.
func (g *Gate) judgeByMode(r Rights, e tool.Effect) Decision {
	if secret.Marked(e.Content) || e.Kind == tool.Execute && secret.Marked(e.Target) {
		return Decision{Deny, "this contains a redaction mark, which stands for a secret that you were not shown, and would overwrite that secret. " +
			"Use edit on the text around the secret, or leave that line to the user"}
	}
	switch e.Kind {
	case tool.Read:
		if rule, ok := g.denied.rule(tool.Read, e.Target); ok {
			return deniedByRule(rule, "reading this path")
		}
		return g.judgeRead(r, e.Target)
	case tool.Write:
		return g.judgeWrite(r, e.Target)
	case tool.Execute:
		return g.judgeCommand(r, e)
	case tool.Fetch:
		return g.judgeFetch(r, e)
	case tool.Net:
		return g.judgeNet(r, e)
	case tool.MCP:
		if d := g.checkMCPArguments(e); d.Verdict == Deny {
			return d
		}
		return g.judgeByName(r, e)
	case tool.Search, tool.Delegate:
		return g.judgeByName(r, e)
	}
	return Decision{Deny, fmt.Sprintf("no mode permits an effect of kind %q; use another tool", e.Kind)}
}

// These reasons for asking the user are given in more than one place.
const (
	outsideWorkspace = "outside the workspace"
	usesNetwork      = "uses the network"
	changesProtected = "changes git's own files, a hook or the settings of an agent"
)

// deniedByRule returns the denial for an action, such as "reading this path", that a rule forbids.
func deniedByRule(rule Rule, action string) Decision {
	return Decision{Deny, fmt.Sprintf("the deny rule %q forbids %s. Do not try it another way; go on without it, and say so in your answer", rule, action)}
}

// deniedByIsolation returns the denial for a write to one of [Options.ReadOnly].
func deniedByIsolation(path string) Decision {
	return Decision{Deny, fmt.Sprintf("this agent is isolated, and %s belongs to its parent; make the change in your own workspace", path)}
}

// judgeRead judges a read that has already passed the deny rules.
func (g *Gate) judgeRead(r Rights, path string) Decision {
	if r.Outside || g.layout.inWorkspace(path) || g.isTemp(path) || g.scratch != "" && files.Within(g.scratch, path) || g.allowsPath(tool.Read, path) {
		return Decision{Verdict: Allow}
	}
	if slices.ContainsFunc(g.readable, func(dir string) bool { return files.Within(dir, path) || files.Within(dir, g.layout.inOriginal(path)) }) {
		return Decision{Verdict: Allow}
	}
	return Decision{Ask, outsideWorkspace}
}

func (g *Gate) judgeWrite(r Rights, path string) Decision {
	rule, denied := g.denied.rule(tool.Write, path)
	rel, inside := files.RelWithin(g.layout.ws.Root(), path)
	switch {
	case r.readOnly():
		return Decision{Deny, "this agent is readonly and cannot write files; describe the change in your answer instead"}
	case denied:
		return deniedByRule(rule, "writing this path")
	case g.isTemp(path) && r.Mode != tool.Ask:
		return Decision{Verdict: Allow}
	case g.layout.isReadOnly(path):
		return deniedByIsolation(path)
	case len(r.Owns) > 0 && (!inside || !r.OwnsPath(rel)):
		return Decision{Deny, fmt.Sprintf("this agent may write only %s; describe any other change in your answer", r.describeClaims())}
	case g.protection.covers(path):
		return Decision{Ask, changesProtected}
	case r.Mode == tool.Auto || r.Mode == tool.Edit && inside || g.allowsPath(tool.Write, path):
		return Decision{Verdict: Allow}
	case !inside:
		return Decision{Ask, outsideWorkspace}
	}
	return Decision{Ask, "changes a file"}
}

func (g *Gate) isTemp(path string) bool { return g.inTemp != nil && g.inTemp(path) }

// allowsPath reports whether an allow rule of the given kind covers a resolved path.
func (g *Gate) allowsPath(kind tool.Kind, path string) bool {
	l := g.layout
	return g.rules.allows(kind, func(r Rule) bool {
		if s, ok := g.allowedScopes.Load(r); ok {
			return s.(scope).covers(path)
		}
		s := l.scopeOf(r, l.project)
		// Symlinks in the project are not followed, because a cloned repository
		// could point them anywhere and so widen the rule.
		if !paths.Within(l.project, s.base) && !l.inWorkspace(s.base) {
			s.base = l.resolve(s.base)
		}
		g.allowedScopes.Store(r, s)
		return s.covers(path)
	})
}

// judgeByName judges the effects whose rules match a name: a search by its query,
// a delegation by its agent, and an MCP call by its server and tool.
func (g *Gate) judgeByName(r Rights, e tool.Effect) Decision {
	matches := func(rule Rule) bool { return rule.matchesName(e.Target) }
	if rule, ok := firstMatch(g.rules.Deny, e.Kind, matches); ok {
		return deniedByRule(rule, "this "+string(e.Kind)+" call")
	}
	switch {
	case e.Kind == tool.Delegate:
		return Decision{Verdict: Allow}
	case e.Kind == tool.Search:
		return g.judgeExternal(r, e.Kind, matches, usesNetwork)
	case e.ReadOnly:
		return g.judgeExternal(r, e.Kind, matches, "reads through an MCP server")
	case r.readOnly():
		return Decision{Deny, "this agent is readonly, and that tool may change things; describe the change in your answer instead"}
	case g.layout.isolated() && !g.rules.allows(e.Kind, matches):
		// An MCP server runs outside the sandbox, so it can write the read-only paths.
		return Decision{Ask, "may change things outside its worktree, through an MCP server"}
	}
	return g.judgeExternal(r, e.Kind, matches, "may change things through an MCP server")
}

// judgeExternal judges a use of the network or of an MCP server that has already
// passed the deny rules. If approval is needed, the user is given reason.
func (g *Gate) judgeExternal(r Rights, kind tool.Kind, matches func(Rule) bool, reason string) Decision {
	if r.Outside || r.Mode == tool.Auto || g.rules.allows(kind, matches) {
		return Decision{Verdict: Allow}
	}
	return Decision{Ask, reason}
}
