package cadre_test

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	. "github.com/cadre/cadre/llm/llmtest"
	"github.com/cadre/cadre/tool"
)

func TestAFileThatAPatchMovesKeepsItsMetadata(t *testing.T) {
	const patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-one\n+two\n*** Update File: b\n*** Move to: c\n@@\n-two\n+three\n*** End Patch"
	w := newWorld(t, Script{"go": {Call("apply_patch", Args{"input": patch}), Echo}})
	w.write("a", "one\n")
	must(t, os.Chmod(filepath.Join(w.dir, "a"), 0o750))
	if err := unix.Setxattr(filepath.Join(w.dir, "a"), "user.tag", []byte("red"), 0); err != nil {
		t.Skipf("this file system keeps no extended attributes: %v", err)
	}
	w.opts.Settings.Mode = tool.Auto
	has(t, w.prompt("go").Response, "wrote c")

	info, err := os.Stat(filepath.Join(w.dir, "c"))
	must(t, err)
	equal(t, info.Mode().Perm(), 0o750)
	tag := make([]byte, len("red"))
	_, err = unix.Getxattr(filepath.Join(w.dir, "c"), "user.tag", tag)
	must(t, err)
	equal(t, string(tag), "red")
}
