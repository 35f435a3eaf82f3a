package process

import (
	"os/exec"
	"path/filepath"
)

// FindProgram returns the absolute path of a program in the directories that searchPath lists, as PATH does.
// It skips relative directories, because they lead into the project.
func FindProgram(name, searchPath string) (path string, ok bool) {
	for _, dir := range filepath.SplitList(searchPath) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return path, true
		}
	}
	return "", false
}
