package git

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
)

// An Index is a private index file. With one, cadre can turn working files
// into a tree and back without touching what the user has staged.
type Index struct {
	Git  Command // runs git on this index
	File string
}

// NewIndex returns an empty index at file, for the working tree that c runs in.
// The caller must close it.
func NewIndex(c Command, file string) Index {
	x := Index{c.WithEnv("GIT_INDEX_FILE="+file).WithConfig("core.splitIndex=false", "core.ignoreStat=false"), file}
	x.Close() // an earlier process may have left the file behind
	return x
}

// Close deletes the index file.
func (x Index) Close() { _ = os.Remove(x.File) }

// Add records the current state of working files. It avoids git add, which
// would run git in each submodule, with that submodule's configuration.
func (x Index) Add(ctx context.Context, paths []string) error {
	return x.update(ctx, paths, "--add", "--remove", "--replace")
}

// Remove removes entries, whether or not their working files exist.
func (x Index) Remove(ctx context.Context, paths []string) error {
	return x.update(ctx, paths, "--force-remove")
}

func (x Index) update(ctx context.Context, paths []string, flags ...string) error {
	if len(paths) == 0 {
		return nil
	}
	return x.Git.WithInput(strings.Join(paths, "\x00")).Run(ctx, slices.Concat([]string{"update-index", "-z"}, flags, []string{"--stdin"})...)
}

// Set writes entries in order, without looking at working files. An entry with [ModeAbsent] removes its path.
func (x Index) Set(ctx context.Context, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	var input strings.Builder
	for _, e := range entries {
		fmt.Fprintf(&input, "%s %s\t%s\x00", e.Mode, e.ID, e.Path)
	}
	return x.Git.WithInput(input.String()).Run(ctx, "update-index", "-z", "--index-info")
}

// AddedSince returns the paths that the index has and commit does not.
func (x Index) AddedSince(ctx context.Context, commit string) ([]string, error) {
	return x.Git.List(ctx, "diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", commit, "--")
}

// DeletedSince returns the paths that commit has and the index does not.
func (x Index) DeletedSince(ctx context.Context, commit string) ([]string, error) {
	return x.Git.List(ctx, "diff-index", "--cached", "-z", "--name-only", "--diff-filter=D", commit, "--")
}

// WriteTree stores the index as a tree, and returns its id.
func (x Index) WriteTree(ctx context.Context) (string, error) { return x.Git.Text(ctx, "write-tree") }

// Switch changes the working files from one tree, which the index must match,
// to another. Git writes nothing if one of the files has been edited in the meantime.
func (x Index) Switch(ctx context.Context, from, to string) error {
	if err := x.Git.RunToEnd(ctx, "read-tree", "-m", "-u", "--no-sparse-checkout", from, to); err != nil {
		return fmt.Errorf("cannot change the files (the tree %.12s has them as they were): %w", from, err)
	}
	return nil
}

// MayHaveSubmodules reports whether the index in file could have a submodule, without starting git.
// It looks for the bytes of a submodule's mode, and for the extension that puts entries in a second file.
func MayHaveSubmodules(file string) bool {
	const submoduleMode, splitIndex = 0o160000, "link\x00"
	index, err := os.ReadFile(file)
	if err != nil || bytes.Contains(index, []byte(splitIndex)) {
		return true
	}
	// Before version 4, every field is aligned. That rules out most chance matches, which a large index nearly always has.
	step := 1
	if bytes.HasPrefix(index, []byte("DIRC\x00\x00\x00\x02")) || bytes.HasPrefix(index, []byte("DIRC\x00\x00\x00\x03")) {
		step = 4
	}
	for i := 0; i+4 <= len(index); i += step {
		if binary.BigEndian.Uint32(index[i:]) == submoduleMode {
			return true
		}
	}
	return false
}
