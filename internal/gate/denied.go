package gate

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/gate/internal/paths"
	"github.com/cadre/cadre/tool"
)

// These limits count directory entries, which are visited nearest first.
const (
	// maxLinkSearch limits the search for the symlinks that a deny rule's wildcards match.
	maxLinkSearch = 20_000

	// maxDeniedSearch limits the search for a denied file in a directory that a command names.
	maxDeniedSearch = 100_000
)

// deniedPaths knows which paths the deny rules of kind read and write cover.
type deniedPaths struct {
	layout *layout
	rules  *Rules

	// scopes returns the scopes of those rules. It looks at the file system on first use only.
	scopes func() []scope
}

func newDeniedPaths(l *layout, rules *Rules) *deniedPaths {
	d := &deniedPaths{layout: l, rules: rules}
	d.scopes = sync.OnceValue(d.findScopes)
	return d
}

// Hidden reports whether a deny rule forbids reading a resolved path.
func (g *Gate) Hidden(path string) bool {
	_, ok := g.denied.rule(tool.Read, path)
	return ok
}

// HiddenFiles returns [Gate.Hidden], or nil if no rule denies reading. The error is always nil.
func (g *Gate) HiddenFiles() (hidden func(path string) bool, _ error) {
	if !g.rules.hasDeny(tool.Read) {
		return nil, nil
	}
	return g.Hidden, nil
}

// ReadRules returns a string that identifies the set of files that [Gate.Hidden] hides in the
// checkout, or "" if it hides none. The string is the same in every copy of the checkout, so it
// can be used as a cache key.
func (g *Gate) ReadRules() string {
	if !g.rules.hasDeny(tool.Read) {
		return ""
	}
	lines := []string{g.layout.inOriginal(g.layout.project), g.layout.inOriginal(g.layout.ws.Root())}
	for _, r := range g.rules.Deny {
		if r.kind == tool.Read {
			lines = append(lines, r.String())
		}
	}
	return strings.Join(lines, "\n")
}

// Frozen reports whether a deny rule forbids writing a resolved path.
func (g *Gate) Frozen(path string) bool {
	_, ok := g.denied.rule(tool.Write, path)
	return ok
}

// DeniesWrites reports whether there is a deny rule for writing.
func (g *Gate) DeniesWrites() bool { return g.rules.hasDeny(tool.Write) }

// Roots returns the files and directories in which a path can be [Gate.Hidden] or
// [Gate.Frozen], whether or not they exist. A root inside another root is left
// out, unless writing it is denied: a walk of the outer root would not find it
// before it exists. A rule for any depth yields the root of the workspace,
// although the rule also applies elsewhere.
func (g *Gate) Roots() []string {
	all := g.denied.roots()
	return slices.DeleteFunc(slices.Clone(all), func(path string) bool {
		return !g.Frozen(path) && slices.ContainsFunc(all, func(dir string) bool { return len(dir) < len(path) && paths.Within(dir, path) })
	})
}

// roots returns the resolved base of every scope, sorted. It includes a base under
// another encoding of its accents, and in the copy of the checkout.
func (d *deniedPaths) roots() []string {
	l := d.layout
	var all []string
	for _, s := range d.scopes() {
		all = append(all, l.resolve(s.base))
		for _, form := range []norm.Form{norm.NFC, norm.NFD} {
			if other := form.String(s.base); other != s.base && paths.Exists(other) {
				all = append(all, l.resolve(other))
			}
		}
		if l.copy == "" || s.rule.kind != tool.Read {
			continue
		}
		if rel, ok := files.RelWithin(l.original, s.base); ok {
			all = append(all, filepath.Join(l.copy, rel))
		} else if paths.Within(s.base, l.original) {
			all = append(all, l.copy)
		}
	}
	return paths.Union(all, nil)
}

// rule returns the first deny rule of the given kind that covers a resolved path.
func (d *deniedPaths) rule(kind tool.Kind, path string) (Rule, bool) {
	if !d.rules.hasDeny(kind) {
		return Rule{}, false
	}
	path = paths.Fold(path)
	original := path
	if kind == tool.Read {
		original = paths.Fold(d.layout.inOriginal(path))
	}
	for _, s := range d.scopes() {
		if s.rule.kind != kind {
			continue
		}
		s.base, s.pattern = paths.Fold(s.base), paths.Fold(s.pattern)
		if s.covers(path) || original != path && s.covers(original) || s.rule.matchesAnyDepth() && s.pattern != "" && coversRel(s.pattern, d.relativeForAnyDepth(path)) {
			return s.rule, true
		}
	}
	return Rule{}, false
}

// relativeForAnyDepth returns the part of a folded path that a rule for any depth is matched
// against. The directories above the project are left out, so that a rule such as read:work does
// not hide a whole project that is stored in ~/work.
func (d *deniedPaths) relativeForAnyDepth(path string) string {
	for _, dir := range [...]string{d.layout.project, d.layout.ws.Root()} {
		if rel, ok := files.RelWithin(paths.Fold(dir), path); ok {
			return rel
		}
	}
	return strings.TrimPrefix(filepath.ToSlash(path), "/")
}

// findScopes returns the scope of each deny rule, and the targets of the symlinks that the rule
// matches. The targets are needed because the gate judges resolved paths, which no longer contain
// the name of the symlink.
func (d *deniedPaths) findScopes() []scope {
	var scopes []scope
	add := func(s scope) {
		if !slices.Contains(scopes, s) {
			scopes = append(scopes, s)
		}
	}
	links := map[string][]string{}
	for _, r := range d.rules.Deny {
		if r.kind != tool.Read && r.kind != tool.Write {
			continue
		}
		// An isolated child can also reach the parent's directories, so a relative rule applies
		// there too.
		var named []scope
		for _, dir := range append([]string{d.layout.project}, d.layout.readOnly...) {
			named = append(named, d.layout.scopeOf(r, dir))
		}
		if s, ok := d.layout.projectScope(r); ok {
			named = append(named, s)
		}
		for _, s := range named {
			add(s)
			s.base = d.layout.resolve(s.base)
			add(s)
			if strings.Trim(s.pattern, "*/") == "" && s.pattern != "*" {
				continue
			}
			if _, ok := links[s.base]; !ok {
				links[s.base] = findLinks(s.base)
			}
			for _, link := range links[s.base] {
				if rel, _ := files.RelWithin(s.base, link); doublestar.MatchUnvalidated(paths.Fold(s.pattern), paths.Fold(rel)) {
					add(scope{rule: r, base: d.layout.resolve(link)})
				}
			}
		}
	}
	return append(scopes, d.gitCopyScopes(scopes)...)
}

// gitCopyScopes returns the scopes of the files in which git leaves diffs and conflicts as plain
// text, as it does during a rebase. They may quote any file of the checkout, so a rule that denies
// reading a part of the checkout covers them too.
func (d *deniedPaths) gitCopyScopes(all []scope) (scopes []scope) {
	dirs := files.PathAndParents(d.layout.inOriginal(d.layout.ws.Root()))
	top := slices.IndexFunc(dirs, files.IsRepository)
	i := slices.IndexFunc(all, func(s scope) bool {
		return top >= 0 && s.rule.kind == tool.Read && paths.Within(dirs[top], d.layout.inOriginal(s.base))
	})
	if i < 0 {
		return nil
	}
	rule := all[i].rule
	rule.pattern = "" // The patterns below do not apply at any depth, even if the rule's own does.
	own, common := files.GitDirs(dirs[top])
	for _, s := range []scope{
		{base: filepath.Join(own, "rebase-merge"), pattern: "patch"},
		{base: filepath.Join(own, "rebase-apply"), pattern: "{patch,[0-9]*}"},
		{base: filepath.Join(own, "COMMIT_EDITMSG")}, // git commit -v leaves a diff in it
		{base: filepath.Join(common, "rr-cache"), pattern: "*/*"},
	} {
		scopes = append(scopes, scope{rule, filepath.Clean(s.base), s.pattern})
	}
	return scopes
}

// findLinks returns the symlinks inside dir, except for those in node_modules.
func findLinks(dir string) (links []string) {
	walkBreadthFirst(dir, maxLinkSearch, func(path string, entry fs.DirEntry) (string, bool) {
		if entry.Type()&fs.ModeSymlink != 0 {
			links = append(links, path)
		}
		if entry.IsDir() && entry.Name() != "node_modules" {
			return path, true
		}
		return "", true
	})
	return links
}

// findInside searches dir for a file that a deny rule of the given kind covers, and returns the
// rule and the file. If follow is true, it follows symlinks. Complete is false if the search
// stopped at maxDeniedSearch.
func (d *deniedPaths) findInside(kind tool.Kind, dir string, follow bool) (rule Rule, found string, complete bool) {
	if !slices.ContainsFunc(d.scopes(), func(s scope) bool {
		return s.rule.kind == kind && (follow || d.layout.copy != "" && kind == tool.Read || s.rule.matchesAnyDepth() || paths.Within(dir, s.base) || paths.Within(s.base, dir))
	}) {
		return rule, "", true
	}
	complete = walkBreadthFirst(dir, maxDeniedSearch, func(path string, entry fs.DirEntry) (next string, more bool) {
		link := follow && entry.Type()&fs.ModeSymlink != 0
		if link {
			path = d.layout.resolve(path)
		}
		if r, ok := d.rule(kind, path); ok {
			rule, found = r, path
		} else if link || entry.IsDir() {
			next = path
		}
		return next, found == ""
	})
	return rule, found, complete
}

// walkBreadthFirst calls visit for the entries inside dir, nearest first, and does not enter .git.
// Visit returns a directory to enter, or "", and whether to continue. The result is false if the
// walk was cut short after limit entries.
func walkBreadthFirst(dir string, limit int, visit func(path string, entry fs.DirEntry) (string, bool)) bool {
	seen := map[string]bool{dir: true}
	for queue := []string{dir}; len(queue) > 0; queue = queue[1:] {
		entries, _ := os.ReadDir(queue[0]) // A command could not list an unreadable directory either.
		for _, entry := range entries {
			if limit--; limit < 0 {
				return false
			}
			next, more := visit(filepath.Join(queue[0], entry.Name()), entry)
			if !more {
				return true
			}
			if next != "" && !seen[next] && entry.Name() != ".git" {
				seen[next] = true
				queue = append(queue, next)
			}
		}
	}
	return true
}
