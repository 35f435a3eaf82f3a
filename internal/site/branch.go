package site

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/cadre/cadre/internal/files"
)

// Branch returns the name of the branch that the agent works on, or "" if none is known.
// It starts no git process, because it is called before every request.
func (a *Access) Branch() string {
	if d := a.site.dir(); d.parent != nil {
		return d.tree.Branch
	}
	if a.pool.Repository == "" {
		return ""
	}
	return a.pool.home.head.branch(a.pool.Repository)
}

// A headCache lets all agents share one reading of the user's HEAD until git replaces that file.
type headCache struct{ last atomic.Pointer[headFile] }

type headFile struct {
	path, branch string
	info         fs.FileInfo
}

func (c *headCache) branch(repository string) string {
	if last := c.last.Load(); last != nil && last.unchanged() {
		return last.branch
	}
	gitDir, _ := files.GitDirs(repository)
	head := &headFile{path: filepath.Join(gitDir, "HEAD")}
	var err error
	if head.info, err = os.Lstat(head.path); err != nil {
		return ""
	}
	line, _, _ := strings.Cut(files.ReadSmall(head.path), "\n")
	if branch, ok := strings.CutPrefix(line, "ref: refs/heads/"); ok && branch != ".invalid" { // A reftable keeps HEAD elsewhere.
		head.branch = branch
	}
	c.last.Store(head)
	return head.branch
}

func (h *headFile) unchanged() bool {
	now, err := os.Lstat(h.path)
	return err == nil && os.SameFile(now, h.info) && now.ModTime().Equal(h.info.ModTime())
}
