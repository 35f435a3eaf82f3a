package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A setting is one entry of git's configuration. Git prints a key's section and name in lower case.
type setting struct {
	local            bool // it is in the repository's own files, and not in the user's or the system's
	file, key, value string
}

type settings []setting

// mayHaveKeys reports whether the settings files, or files that they include, may have a key that matches
// one of patterns. It only looks for the last part of each key, which saves starting git in most repositories.
func mayHaveKeys(patterns string, files ...string) bool {
	words := []string{"include"}
	for pattern := range strings.FieldsSeq(patterns) {
		words = append(words, strings.TrimSuffix(pattern[strings.LastIndexByte(pattern, '.')+1:], "*"))
	}
	return slices.ContainsFunc(files, func(file string) bool {
		data, err := os.ReadFile(file)
		if err != nil {
			return !errors.Is(err, fs.ErrNotExist)
		}
		text := strings.ToLower(string(data))
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	})
}

// readSettings returns the configuration that applies with gitDir, which must be absolute. It also
// reads every file that the repository names in an includeIf section, because a condition that is
// false here may be true in another worktree or on another branch.
func (c Command) readSettings(ctx context.Context, gitDir string) (settings, error) {
	c = Command{dir: c.dir, env: c.env}.WithEnv("GIT_DIR=" + gitDir) // so that git names files by absolute paths
	all, err := c.listSettings(ctx)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for i := 0; i < len(all); i++ {
		if !all[i].local || !all[i].matches("includeif.*.path") {
			continue
		}
		path, err := c.includedPath(ctx, all[i])
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(path); err != nil || seen[path] {
			continue
		}
		seen[path] = true
		included, err := c.listSettings(ctx, "--includes", "--file="+path)
		if err != nil {
			return nil, err
		}
		for _, s := range included {
			s.local = true
			all = append(all, s)
		}
	}
	return all, nil
}

func (c Command) listSettings(ctx context.Context, flags ...string) (all settings, err error) {
	fields, err := c.List(ctx, append([]string{"config", "--list", "-z", "--show-scope", "--show-origin"}, flags...)...)
	for ; len(fields) >= 3; fields = fields[3:] {
		key, value, _ := strings.Cut(fields[2], "\n")
		all = append(all, setting{fields[0] == "local" || fields[0] == "worktree", strings.TrimPrefix(fields[1], "file:"), key, value})
	}
	return all, err
}

// includedPath returns the absolute path of the file that an include setting names.
// It does not clean the path, in which ".." may follow a symlink.
func (c Command) includedPath(ctx context.Context, include setting) (string, error) {
	path, err := c.Config(ctx, "include.path", "--file="+os.DevNull, "--type=path", "--default="+include.value) // expands ~
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	dir, _ := filepath.Split(include.file)
	return dir + path, nil
}

// find returns the first setting whose key matches one of the patterns.
func (all settings) find(patterns string) (setting, bool) {
	for _, s := range all {
		if s.matches(patterns) {
			return s, true
		}
	}
	return setting{}, false
}

// matches reports whether s's key matches one of the space-separated patterns, in which * stands for any text.
func (s setting) matches(patterns string) bool {
	key := strings.ToLower(s.key) // LFS ignores the case of a subsection too.
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		before, after, wild := strings.Cut(pattern, "*")
		return key == pattern || wild && strings.HasPrefix(key, before) && strings.HasSuffix(key, after)
	})
}
