//go:build linux || darwin

package files

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// readAttributes returns the extended attributes of the file at path that a copy of it should have.
// On Linux they include the access control list.
func readAttributes(path string) map[string][]byte {
	attributes := map[string][]byte{}
	names, _ := readSized(func(buf []byte) (int, error) { return unix.Llistxattr(path, buf) })
	for name := range strings.SplitSeq(string(names), "\x00") {
		// Capabilities were granted to the old content. The kernel also drops them when a file is written.
		if name == "" || name == "security.capability" {
			continue
		}
		if value, err := readSized(func(buf []byte) (int, error) { return unix.Lgetxattr(path, name, buf) }); err == nil {
			attributes[name] = value
		}
	}
	return attributes
}

// setAttributes sets extended attributes of f, as far as the user may.
func setAttributes(f *os.File, attributes map[string][]byte) {
	for name, value := range attributes {
		_ = unix.Fsetxattr(int(f.Fd()), name, value, 0)
	}
}

// readSized calls read twice: with no buffer to learn the size, and then to get the bytes.
func readSized(read func([]byte) (int, error)) ([]byte, error) {
	size, err := read(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	buf := make([]byte, size)
	if size, err = read(buf); err != nil {
		return nil, err
	}
	return buf[:size], nil
}
