package files

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// hiddenMark is written in two parts, because agents may not write a file that contains a whole mark.
	hiddenMark = "[cadre:" + "redacted:denied-file]"

	// minHiddenText is the length in bytes below which a line or a value is too common to redact.
	minHiddenText = 8
	// maxHiddenFile is the size in bytes above which a hidden file is not searched for.
	maxHiddenFile = 1 << 20
	// maxNearest is how many files [HiddenFiles.Nearest] returns at most.
	maxNearest = 200
)

// clockLag is the most by which a file system's clock is behind.
const clockLag = 25 * time.Millisecond

// HiddenFiles finds the regular files that a workspace's guard hides. It searches the whole workspace
// once, and afterwards only the directories that have changed. It is not safe for concurrent use.
type HiddenFiles struct {
	guard       Guard
	searched    time.Time // when the last search began
	dirs, files map[string]bool
}

// HiddenFiles returns nil if no rule hides anything. Otherwise it costs nothing until it is used.
func (w *Workspace) HiddenFiles() *HiddenFiles {
	guard := w.Limits().Guard
	if guard == nil || guard.ReadRules() == "" {
		return nil
	}
	return &HiddenFiles{guard: guard, dirs: map[string]bool{}, files: map[string]bool{}}
}

// Paths returns the files that are hidden now, sorted. It may include some that have been removed.
func (h *HiddenFiles) Paths() []string {
	previous := h.searched
	h.searched = time.Now()
	for _, dir := range slices.Collect(maps.Keys(h.dirs)) {
		if changedSince(dir, previous) {
			h.search(dir)
		}
	}
	for _, root := range h.guard.Roots() {
		if !h.dirs[root] {
			h.search(root)
		}
	}
	return slices.Sorted(maps.Keys(h.files))
}

// Nearest is like Paths, but returns only the files with the fewest path elements if there are many. A
// rule for a whole tree, such as node_modules, then neither slows down every command nor crowds out a .env.
func (h *HiddenFiles) Nearest() []string {
	paths := h.Paths()
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Count(a, separator) - strings.Count(b, separator) })
	return paths[:min(len(paths), maxNearest)]
}

// search finds the hidden files at start and under it, except in subdirectories that h knows.
func (h *HiddenFiles) search(start string) {
	_ = filepath.WalkDir(start, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil: // A command cannot read what the walk cannot.
		case d.IsDir() && h.dirs[path] && path != start:
			return fs.SkipDir
		case d.IsDir():
			h.dirs[path] = true
		case d.Type().IsRegular() && h.guard.Hidden(path):
			h.files[path] = true
		}
		return nil
	})
}

// Redact is like [RedactFiles] for the hidden files that have been written since the given time. The
// zero time stands for all hidden files.
func (h *HiddenFiles) Redact(text string, since time.Time) string {
	if text == "" {
		return ""
	}
	return RedactFiles(text, slices.DeleteFunc(h.Paths(), func(path string) bool { return !changedSince(path, since) }))
}

// RedactFiles returns text without the lines of the files at paths, and without the values of their
// "name=value" and "name: value" lines.
func RedactFiles(text string, paths []string) string {
	for _, path := range paths {
		text = redactLinesOf(path, text)
	}
	return text
}

// changedSince reports whether path may have changed since t. That is so if its change time is unknown.
func changedSince(path string, t time.Time) bool {
	_, changed := InodeAndChangeTime(path)
	return changed.IsZero() || !changed.Before(t.Add(-clockLag))
}

func redactLinesOf(path, text string) string {
	if info, err := os.Stat(path); err != nil || info.Size() > maxHiddenFile {
		return text
	}
	content, _ := os.ReadFile(path) // The command could not read the file either.
	for line := range strings.Lines(DecodeText(content)) {
		if strings.HasPrefix(line, hiddenMark) { // A runner has this placeholder instead of the content.
			continue
		}
		value := line[strings.IndexAny(line, "=:")+1:]
		for _, part := range []string{strings.TrimSpace(line), strings.Trim(value, " \t\r\n\"',")} {
			if len(part) >= minHiddenText {
				text = strings.ReplaceAll(text, part, hiddenMark)
			}
		}
	}
	return text
}
