package files

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAReplacedFileKeepsItsExtendedAttributes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := unix.Setxattr(path, "user.tag", []byte("red"), 0); err != nil {
		t.Skipf("this file system keeps no extended attributes: %v", err)
	}
	if err := new(Workspace).saveIfUnchanged(path, []byte("new"), version([]byte("old")), nil); err != nil {
		t.Fatal(err)
	}
	if tag, err := readSized(func(buf []byte) (int, error) { return unix.Getxattr(path, "user.tag", buf) }); string(tag) != "red" {
		t.Errorf("the attribute is %q (%v), want red", tag, err)
	}
}
