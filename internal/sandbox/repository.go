package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cadre/cadre/internal/files"
)

// maxSearched is how many directories [searchRepositories] reads at most.
const maxSearched = 5000

// buildDirs are the names of directories in which package managers and builds keep clones that they must be able to change.
var buildDirs = []string{"node_modules", "vendor", "deps", "_deps", "build", "_build", "target", "dist", "out", "tmp", "venv"}

// repository returns the directories that git reads when it runs in the workspace: the whole
// checkout, and its git directories wherever they are. A checkout that contains the home
// directory, such as a dotfiles repository, is left out unless it is the workspace itself.
func repository(w *files.Workspace) []string {
	top := w.DirsFromRepoRoot(w.Root())[0]
	if home, _ := w.Resolve("~"); top != w.Root() && files.Within(top, home) {
		return nil
	}
	own, common := files.GitDirs(top)
	if !files.Exists(own+"/HEAD") || !files.Exists(common+"/objects") || !files.Exists(common+"/refs") { // a .git file can name any directory
		return []string{top}
	}
	return []string{top, own, common}
}

// searchRepositories returns the repositories at any depth in the workspace, apart from those in hidden
// and build directories. A worktree gets no copy of such a repository, so it is not searched.
func searchRepositories(w *files.Workspace) (tops []string) {
	if w.Limits().Redirect != nil {
		return nil
	}
	dirs := []string{w.Root()}
	for i := 0; i < min(len(dirs), maxSearched); i++ {
		entries, _ := os.ReadDir(dirs[i]) // A command cannot enter what cannot be read.
		for _, entry := range entries {
			if name := entry.Name(); name == ".git" {
				tops = append(tops, dirs[i])
			} else if entry.IsDir() && name[0] != '.' && !slices.Contains(buildDirs, name) {
				dirs = append(dirs, filepath.Join(dirs[i], name))
			}
		}
	}
	return tops
}

// repositoriesIn returns what searchRepositories found when the first command ran in w. The clones
// that commands make later are theirs to change.
func (s *Sandbox) repositoriesIn(w *files.Workspace) []string {
	search, _ := s.searches.LoadOrStore(w.Root(), sync.OnceValue(func() []string { return searchRepositories(w) }))
	return search.(func() []string)()
}

// innerCheckouts returns the top directories of the repositories in the workspace: its own, those in
// its immediate subdirectories, those of known that still exist, and the submodules of all these.
func innerCheckouts(w *files.Workspace, known []string) (tops []string) {
	dirs := slices.Concat([]string{w.Root()}, globDir(w.Root(), "*"), known)
	for i := 0; i < len(dirs); i++ {
		dir := dirs[i]
		if slices.Contains(tops, dir) || !files.IsRepository(dir) {
			continue
		}
		tops = append(tops, dir)
		if info, err := os.Lstat(dir); err == nil && info.IsDir() { // A symlink could lead in a circle.
			dirs = append(dirs, submodules(dir)...)
		}
	}
	return tops
}

// submodules returns the directories that the .gitmodules file in top lists.
func submodules(top string) (dirs []string) {
	for line := range strings.Lines(files.ReadSmall(filepath.Join(top, ".gitmodules"))) {
		key, value, _ := strings.Cut(line, "=")
		if value = strings.TrimSpace(value); strings.TrimSpace(key) == "path" && filepath.IsLocal(value) {
			dirs = append(dirs, filepath.Join(top, value))
		}
	}
	return dirs
}

// gitDirs returns the git directories that commands must not change: those of the workspace's
// repository and of [innerCheckouts].
func gitDirs(w *files.Workspace, known []string) (dirs []string) {
	for _, top := range innerCheckouts(w, known) {
		dirs = append(dirs, filepath.Join(top, ".git"))
	}
	return append(dirs, slices.DeleteFunc(repository(w), func(dir string) bool { return files.Within(dir, w.Root()) })...)
}

// checkouts returns the top directories of the workspace's repository and of [innerCheckouts].
func checkouts(w *files.Workspace, known []string) []string {
	tops := innerCheckouts(w, known)
	if top := w.DirsFromRepoRoot(w.Root())[0]; top != w.Root() {
		return slices.Insert(tops, 0, top)
	}
	return tops
}
