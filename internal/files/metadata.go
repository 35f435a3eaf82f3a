package files

import (
	"io/fs"
	"os"
)

// Metadata is a file's permissions, owner and extended attributes.
type Metadata struct {
	info       fs.FileInfo
	attributes map[string][]byte
}

// MetadataOf returns the metadata of the file at path, or nil if there is no such file.
func MetadataOf(path string) *Metadata {
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	return &Metadata{info, readAttributes(path)}
}

// applyTo gives m to f. It ignores failures: not every user may change a file's owner, and not every
// file system stores modes and attributes.
func (m *Metadata) applyTo(f *os.File) {
	copyOwner(f, m.info)
	setAttributes(f, m.attributes)
	_ = f.Chmod(m.info.Mode())
}
