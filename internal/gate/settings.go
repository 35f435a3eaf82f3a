package gate

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/gate/internal/paths"
)

// ServerFiles returns the paths, whether or not they exist, at which tools look for the MCP servers
// of the workspace and of the project.
func (g *Gate) ServerFiles() (files []string) {
	for _, root := range slices.Compact([]string{g.protection.layout.ws.Root(), g.protection.layout.project}) {
		for _, name := range serverFiles {
			files = append(files, filepath.Join(root, name))
		}
	}
	return files
}

// OtherSettings returns a function that reports whether a resolved path has a protected name, such
// as sub/.claude/settings.json, and is outside the directories that [Gate.Protected] lists. It
// leaves out git's own files, since tests often create repositories.
func (g *Gate) OtherSettings() func(path string) bool {
	root, listed := g.protection.layout.ws.Root(), g.protection.topLevelDirs(func(string) bool { return true })
	listed = slices.DeleteFunc(listed, func(path string) bool { return containsFold(serverFiles, filepath.Base(path)) })
	return func(path string) bool {
		name := filepath.ToSlash(strings.TrimPrefix(path, root))
		if !strings.Contains(name, "/.") && !containsFold(serverFiles, filepath.Base(name)) { // This settles most paths quickly.
			return false
		}
		return HasProtectedName(name) && !strings.Contains(name+"/", "/.git/") &&
			!slices.ContainsFunc(listed, func(dir string) bool { return paths.Within(dir, path) })
	}
}
