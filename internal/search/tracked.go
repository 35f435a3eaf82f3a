package search

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/git"
)

// maxCachedIndexes is how many repositories' lists of tracked files stay in memory.
const maxCachedIndexes = 16

// trackedFiles answers which paths git tracks in one repository. Git's ignore
// rules do not apply to tracked files, so a search must not skip them.
//
// The list is loaded when a search first meets an ignored path. A nil
// *trackedFiles stands for a directory that is in no repository.
type trackedFiles struct {
	repo  string
	paths func() []string // sorted, with slashes, and relative to repo
}

func newTrackedFiles(ctx context.Context, w *files.Workspace, repo string) *trackedFiles {
	return &trackedFiles{repo, sync.OnceValue(func() []string { return indexCache.list(ctx, w, repo) })}
}

// lookUp reports whether git tracks path itself, as a file or a submodule, and
// whether git tracks anything inside path.
func (t *trackedFiles) lookUp(path string) (itself, inside bool) {
	if t == nil {
		return false, false
	}
	rel, _ := files.RelWithin(t.repo, path)
	paths := t.paths()
	_, itself = slices.BinarySearch(paths, rel)
	i, _ := slices.BinarySearch(paths, rel+"/")
	return itself, i < len(paths) && strings.HasPrefix(paths[i], rel+"/")
}

var indexCache = listCache{lists: map[string]cachedList{}}

// A listCache remembers the output of git ls-files for as long as the index file is unchanged.
type listCache struct {
	mu    sync.Mutex
	lists map[string]cachedList // by the path of the index file
}

type cachedList struct {
	index fs.FileInfo
	paths []string
}

// list returns the files that git tracks in repo. It returns nil if git cannot
// list them, and the search then goes by the ignore rules alone.
func (c *listCache) list(ctx context.Context, w *files.Workspace, repo string) []string {
	gitDir, _ := files.GitDirs(repo)
	path := filepath.Join(gitDir, "index")
	index, err := os.Stat(path)
	if err != nil {
		return nil
	}
	c.mu.Lock()
	cached, ok := c.lists[path]
	c.mu.Unlock()
	if ok && os.SameFile(index, cached.index) && index.ModTime().Equal(cached.index.ModTime()) && index.Size() == cached.index.Size() {
		return cached.paths
	}
	paths, err := git.New(repo, w.Env()).WithoutFetching().List(ctx, "ls-files", "-z")
	if err != nil {
		return nil
	}
	slices.Sort(paths)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.lists) >= maxCachedIndexes {
		clear(c.lists)
	}
	c.lists[path] = cachedList{index, paths}
	return paths
}
