package files

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Remove deletes the file at path. It fails with [ErrChanged] unless the file still has the version want.
func (w *Workspace) Remove(path string, want Version) error {
	defer lockForSaving(path)()
	if err := w.CheckResolved(path); err != nil {
		return err
	}
	data, _, err := readWritable(path)
	switch {
	case err != nil:
	case version(data) != want:
		err = ErrChanged
	default:
		err = os.Remove(path)
	}
	if err != nil {
		return w.Explain(path, err)
	}
	return nil
}

// IsLink reports whether the last element of a path that has not been resolved is a symlink.
func (w *Workspace) IsLink(path string) bool {
	parent, name := filepath.Split(path)
	dir, err := w.Resolve(parent)
	if err != nil {
		return false
	}
	info, err := os.Lstat(filepath.Join(dir, name))
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}
