package worktree

import (
	"context"
	"io/fs"
	"iter"
	"path"
	"path/filepath"
	"strings"
)

// cacheNames are what compilers, test runners and linters leave behind, and create again when it is missing.
const cacheNames = `__pycache__ *.pyc .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .eggs .coverage
	.cache .parcel-cache .turbo .next .nuxt .svelte-kit .vite .angular .eslintcache .stylelintcache *.tsbuildinfo
	.gradle *.class *.o *.obj CMakeFiles .ccache .zig-cache .build _build .stack-work dist-newstyle .terraform .DS_Store`

// HasCacheName reports whether a relative path ends in the name of a dependency or a build cache.
func HasCacheName(name string) bool {
	name = "/" + name
	for pattern := range strings.FieldsSeq(dependencyNames + " " + cacheNames) {
		prefix, suffix, wild := strings.Cut(pattern, "*")
		if wild && strings.HasSuffix(name, suffix) && strings.HasPrefix(path.Base(name), prefix) || !wild && strings.HasSuffix(name, "/"+pattern) {
			return true
		}
	}
	return false
}

// IsMarkedAsCache reports whether dir contains a file that marks it as a cache or a Python virtual environment.
func IsMarkedAsCache(dir string) bool {
	return exists(filepath.Join(dir, "CACHEDIR.TAG")) || exists(filepath.Join(dir, "pyvenv.cfg"))
}

// ignoredOutput returns the ignored files and directories that contain something which
// was created in this worktree, other than dependencies and build caches. No commit has them.
func (w linkedTree) ignoredOutput(ctx context.Context) ([]string, error) {
	ignored, err := w.checkout.listOthers(ctx, w.checkout.git.Command, "--ignored", "--directory")
	if err != nil {
		return nil, err
	}
	return w.outputAmong(ignored)
}

// outputAmong is like ignoredOutput, given the paths that git ignores.
func (w linkedTree) outputAmong(ignored []string) ([]string, error) {
	created, err := w.createdAt()
	if err != nil {
		return nil, err
	}
	copied := setOf(w.checkout.copied())
	return filter(outermost(ignored), func(top string) bool {
		for name, info := range filesOutsideCaches(w.checkout.root, top) {
			// What cannot be read may be output. A copy has the modification time of its original.
			if info == nil || !copied.covers(name) || info.ModTime().After(created) {
				return true
			}
		}
		return false
	}), nil
}

// filesOutsideCaches yields the files and symlinks at or under top that are not dependencies or
// build caches. Paths are relative to root. The FileInfo is nil for a path that cannot be read.
func filesOutsideCaches(root, top string) iter.Seq2[string, fs.FileInfo] {
	return func(yield func(string, fs.FileInfo) bool) {
		_ = filepath.WalkDir(filepath.Join(root, top), func(file string, d fs.DirEntry, err error) error {
			name := path.Clean(filepath.ToSlash(strings.TrimPrefix(file, root+string(filepath.Separator))))
			more := true
			switch isCache := HasCacheName(name); {
			case err != nil:
				more = yield(name, nil)
			case d.IsDir() && (isCache || IsMarkedAsCache(file)):
				return fs.SkipDir
			case !d.IsDir() && !isCache:
				info, _ := d.Info()
				more = yield(name, info)
			}
			if !more {
				return fs.SkipAll
			}
			return nil
		})
	}
}
