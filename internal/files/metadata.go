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

// Apply gives m to the file at path, as far as that is possible. A nil m changes nothing.
func (m *Metadata) Apply(path string) {
	if m == nil {
		return
	}
	if f, err := os.OpenFile(path, os.O_RDWR|OpenFlags, 0); err == nil {
		defer f.Close()
		m.applyTo(f)
	}
}

// applyTo ignores failures: not every user may change a file's owner, and not every file system
// stores modes and attributes.
func (m *Metadata) applyTo(f *os.File) {
	copyOwner(f, m.info)
	setAttributes(f, m.attributes)
	_ = f.Chmod(m.info.Mode())
}
