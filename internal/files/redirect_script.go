package files

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxScripts is how many files [Redirect.CheckScripts] reads at most.
const maxScripts = 100

// taskFiles maps each program that runs a project's tasks to the files that define them.
var taskFiles = map[string][]string{
	"make": {"GNUmakefile", "makefile", "Makefile"}, "just": {"justfile", "Justfile"}, "rake": {"Rakefile"},
	"npm": {"package.json"}, "pnpm": {"package.json"}, "yarn": {"package.json"}, "bun": {"package.json"},
}

// scriptExtensions are the extensions of scripts that need not start with #!.
var scriptExtensions = []string{".sh", ".bash", ".mk", ".py", ".js", ".mjs", ".rb", ".ps1", ".bat", ".cmd"}

// CheckScripts returns an error if command, which runs in dir, names a script that refers to one of
// the worktree's files by its path in the user's checkout. Unless a mount redirects or hides the
// checkout, such a script would test the user's files. Scripts that a script names are checked too.
func (r *Redirect) CheckScripts(command, dir string) error {
	if len(r.Checkouts()) == 0 {
		return nil
	}
	return r.checkScripts(command, dir, anyPath)
}

// checkScripts is like CheckScripts, but ignores a path if counts returns false for its counterpart
// in the worktree.
func (r *Redirect) checkScripts(command, dir string, counts func(inCopy string) bool) error {
	scripts := r.appendScripts(nil, command, dir)
	for i := 0; i < min(len(scripts), maxScripts); i++ {
		code := withoutComments(ReadSmall(scripts[i]))
		if path := r.firstCopiedPath(code, counts); path != "" {
			name, _ := filepath.Rel(r.tree, scripts[i])
			return fmt.Errorf("%s names %s, which is in your checkout, and so would not test the worktree; write it with relative paths", name, path)
		}
		scripts = r.appendScripts(scripts, code, dir, filepath.Dir(scripts[i]))
	}
	return nil
}

// appendScripts appends the scripts in the copy that text names, unless they are listed already.
// A relative path may start in any of dirs, or in a directory that text names before it, as cd does.
func (r *Redirect) appendScripts(scripts []string, text string, dirs ...string) []string {
	for _, word := range r.words().FindAllString(text, -1) {
		if strings.HasPrefix(word, "$") || strings.HasPrefix(word, "/") && !Within(r.tree, word) { // as in $DIR/run.sh and "$DIR"/run.sh
			_, word, _ = strings.Cut(word, "/")
		}
		for _, dir := range dirs {
			for _, name := range append(slices.Clip(taskFiles[word]), word) {
				path := JoinStored(dir, name)
				info, err := os.Lstat(path)
				switch {
				case err != nil, !Within(r.tree, path), slices.Contains(scripts, path), slices.Contains(dirs, path):
				case info.IsDir() && len(dirs) < maxScripts:
					dirs = append(dirs, path)
				case info.Mode().IsRegular() && (name != word || isScript(path)):
					scripts = append(scripts, path)
				}
			}
		}
	}
	return scripts
}

func isScript(path string) bool {
	return slices.Contains(scriptExtensions, filepath.Ext(path)) || strings.HasPrefix(ReadSmall(path), "#!")
}

// withoutComments returns code without the lines that are only a comment.
func withoutComments(code string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(code, "\n"), func(line string) bool {
		line = strings.TrimSpace(line)
		return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//")
	}), "\n")
}
