package gate

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cadre/cadre/internal/gate/internal/paths"
)

// The files in these directories later run as hooks or decide what an agent may
// do, so every write to them needs the user's approval.
var (
	// protectedDirs are protected with everything in them.
	protectedDirs = []string{".git", ".cadre", ".claude", ".codex", ".opencode", ".gemini", ".pi", ".cetas", ".chatty"}

	// Each of agentDirs is protected inside each of toolDirs. They are listed
	// separately because they may be symlinks to elsewhere, and because the rest of
	// .github is ordinary work.
	toolDirs  = []string{".claude", ".codex", ".github", ".opencode", ".gemini", ".pi", ".cetas", ".chatty"}
	agentDirs = []string{"agents", "agent", "chains", "teams"}
)

// serverFiles list a project's MCP servers, which are commands. The sandbox protects such a file
// only if it exists, because a placeholder in its place would break the tools that read it.
// One that a sandboxed command creates is moved away afterwards.
var serverFiles = []string{".mcp.json", "opencode.json", "opencode.jsonc"}

// Protected returns the paths that a sandbox must keep read-only, whether or not
// they exist: the protected directories of the workspace and the project, the
// targets of those that are symlinks, and [Options.Protect]. A path that contains
// the workspace is left out.
func (g *Gate) Protected() []string { return g.protection.list() }

// A protection knows which paths need approval for a write in every mode.
type protection struct {
	layout *layout
	extra  []string // [Options.Protect], resolved

	// linkTargets returns the targets of the protected directories that are
	// reached through a symlink. It looks at the file system on first use only.
	linkTargets func() []string
}

func newProtection(l *layout, extra []string) *protection {
	p := &protection{layout: l, extra: l.resolveAll(extra)}
	p.linkTargets = sync.OnceValue(p.findLinkTargets)
	return p
}

// covers reports whether a resolved path is protected.
func (p *protection) covers(path string) bool {
	if slices.ContainsFunc(p.linkTargets(), func(dir string) bool { return paths.Within(dir, path) }) || p.layout.inAny(p.extra, path) {
		return true
	}
	if p.layout.inWorkspace(path) {
		// The workspace itself may be inside a directory with a protected name.
		path = strings.TrimPrefix(path, p.layout.ws.Root())
	}
	return HasProtectedName(path)
}

// HasProtectedName reports whether an element of path is the name of a protected file or directory.
func HasProtectedName(path string) bool {
	parent := ""
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		name = strings.TrimRight(name, ". ") // Windows ignores these at the end of a name.
		if containsFold(protectedDirs, name) || containsFold(serverFiles, name) || containsFold(toolDirs, parent) && containsFold(agentDirs, name) {
			return true
		}
		parent = name
	}
	return false
}

// list implements [Gate.Protected].
func (p *protection) list() []string {
	all := paths.Union(p.topLevelDirs(func(string) bool { return true }), slices.Concat(p.linkTargets(), p.extra))
	return slices.DeleteFunc(all, func(path string) bool { return paths.Within(path, p.layout.ws.Root()) })
}

// anyInside reports whether removing dir would remove something that is protected.
func (p *protection) anyInside(dir string) bool {
	return slices.ContainsFunc(p.list(), func(path string) bool { return paths.Within(dir, path) && paths.Exists(path) })
}

// topLevelDirs returns the paths of the protected directories at the root of the
// workspace and of the project. Agent directories are listed only for the tool
// directories that include accepts.
func (p *protection) topLevelDirs(include func(toolDir string) bool) (dirs []string) {
	for _, root := range slices.Compact([]string{p.layout.ws.Root(), p.layout.project}) {
		for _, name := range protectedDirs {
			dirs = append(dirs, filepath.Join(root, name))
		}
		for _, name := range serverFiles {
			if file := filepath.Join(root, name); paths.Exists(file) {
				dirs = append(dirs, file)
			}
		}
		for _, toolDir := range toolDirs {
			if toolDir = filepath.Join(root, toolDir); !include(toolDir) {
				continue
			}
			for _, name := range agentDirs {
				dirs = append(dirs, filepath.Join(toolDir, name))
			}
		}
	}
	return dirs
}

// findLinkTargets computes linkTargets. The targets must be known because the
// gate judges resolved paths, which no longer contain the name of the symlink.
func (p *protection) findLinkTargets() (targets []string) {
	for _, dir := range p.topLevelDirs(paths.Exists) {
		if target := p.layout.resolve(dir); target != dir {
			targets = append(targets, target)
		}
	}
	return targets
}

// containsFold reports whether names contains name, in any letter case.
func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}
