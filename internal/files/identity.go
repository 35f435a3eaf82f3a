package files

import (
	"fmt"
	"os"
	"path/filepath"
)

// DirID returns a string that a directory keeps when it is renamed, and that a later
// directory at the same path does not have. It is "" if the system cannot tell.
func DirID(dir string) string {
	inode, _ := InodeAndChangeTime(dir)
	if inode == 0 {
		return ""
	}
	return fmt.Sprint(inode, " ", BirthTime(dir))
}

// FindRenamed returns the path of the directory that has the given [DirID] and used to be at old.
// It finds the directory if one element of old has been renamed, and otherwise returns "".
func FindRenamed(id, old string) string {
	for _, renamed := range PathAndParents(old) {
		parent := filepath.Dir(renamed)
		rest, _ := CutDir(renamed, old)
		entries, _ := os.ReadDir(parent) // The parent may be gone too.
		for _, e := range entries {
			if dir := filepath.Join(parent, e.Name(), rest); e.IsDir() && DirID(dir) == id {
				return dir
			}
		}
	}
	return ""
}
