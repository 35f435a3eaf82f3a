package workspace

import (
	"path/filepath"
	"slices"
	"strings"
)

// maxNested is how many repositories inside a workspace are protected. Each slows every command.
const maxNested = 16

func isRepository(dir string) bool {
	git := filepath.Join(dir, ".git")
	return exists(git) && !IsPlaceholder(git)
}

// lineage returns the folders from the root of dir's repository down to dir.
// Outside a repository it starts at the workspace's root, or else at dir.
func (w *Workspace) lineage(dir string) []string {
	dirs := ancestry(dir)
	top := slices.IndexFunc(dirs, isRepository)
	if top < 0 {
		top = max(0, slices.Index(dirs, w.root))
	}
	slices.Reverse(dirs[:top+1])
	return dirs[:top+1]
}

// gitDirs returns a checkout's own git folder, and the one that it shares with other worktrees.
func gitDirs(repo string) (own, common string) {
	own = filepath.Join(repo, ".git")
	if linked, ok := strings.CutPrefix(smallText(own), "gitdir:"); ok {
		own = from(repo, linked)
		return own, from(own, smallText(filepath.Join(own, "commondir")))
	}
	return own, own
}

// repository returns what git reads for the workspace: the whole checkout, and
// its git folders, wherever they are. A repository of dot files does not count.
func (w *Workspace) repository() []string {
	top := w.lineage(w.root)[0]
	if home, _ := w.Resolve("~"); top != w.root && Within(top, home) {
		return nil
	}
	own, common := gitDirs(top)
	if !exists(own+"/HEAD") || !exists(common+"/objects") || !exists(common+"/refs") { // a .git file can name any folder
		return []string{top}
	}
	return []string{top, own, common}
}

// gitFolders returns the workspace's .git, and those of its submodules and of its own folders.
func (w *Workspace) gitFolders() []string {
	dirs := matching(w.root, "*")
	for line := range strings.Lines(smallText(filepath.Join(w.root, ".gitmodules"))) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "path" {
			dirs = append(dirs, filepath.Join(w.root, strings.TrimSpace(value)))
		}
	}
	var found []string
	for _, dir := range slices.Insert(dirs, 0, w.root) {
		if len(found) <= maxNested && isRepository(dir) {
			found = append(found, filepath.Join(dir, ".git"))
		}
	}
	return append(found, slices.DeleteFunc(w.repository(), func(dir string) bool { return Within(dir, w.root) })...)
}
