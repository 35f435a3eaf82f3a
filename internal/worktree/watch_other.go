//go:build !linux

package worktree

import (
	"errors"
	"io/fs"
)

// A watch needs inotify. Elsewhere, git finds what has changed.
type watch struct{}

func newWatch() (*watch, error) { return nil, errors.ErrUnsupported }

func (*watch) cover(string, pathSet) error { return errors.ErrUnsupported }
func (*watch) drain() ([]string, bool)     { return nil, false }
func (*watch) close()                      {}

func hasOtherNames(fs.FileInfo) bool { return true }
