package worktree

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
)

// A passage is a run of lines that is long enough to show that an agent has copied it.
const (
	passageLines = 3
	passageBytes = 80
)

// onlySnapshots are the arguments that make git log select the commits of [Checkout.Snapshot].
var onlySnapshots = []string{"--basic-regexp", "--author=^cadre <cadre@localhost>$", "--grep=^" + snapshotSubject + "$"}

// privateContent is what a branch started with that must not be published: the user's uncommitted changes, and denied files.
type privateContent struct {
	branchHistory
	uncommitted pathSet
	passages    map[string]string // the name of the file that has each uncommitted passage
}

// privateAtStart returns the private content with which the branch started. Changes that are in the
// commit named by committed do not count as uncommitted.
func (h branchHistory) privateAtStart(ctx context.Context, committed string) (privateContent, error) {
	// A branch that starts from another agent's has the snapshots further back in its history.
	log := []string{"log", "-z", "--format=", "--name-only", "--no-renames", "--no-show-signature", committed + ".." + h.Base}
	inSnapshots, err1 := h.repo.List(ctx, slices.Concat(log, onlySnapshots, []string{"--"})...)
	differing, err2 := h.repo.ChangedPaths(ctx, committed, h.Base)
	p := privateContent{h, setOf(filter(inSnapshots, setOf(differing).covers)), map[string]string{}}
	if err := errors.Join(err1, err2); err != nil || len(p.uncommitted) == 0 {
		return p, err
	}
	added, err := h.repo.AddedLines(ctx, "diff-tree", "-M", committed, h.Base)
	for name := range p.uncommitted {
		for passage := range passages(added[name]) {
			p.passages[passage] = name
		}
	}
	return p, err
}

// passages yields the passages in lines, without indentation and blank lines.
func passages(lines []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		var run []string
		for _, line := range lines {
			if line = strings.TrimSpace(line); line == "" {
				continue
			}
			run = append(run[max(len(run)-passageLines+1, 0):], line)
			if passage := strings.Join(run, "\n"); len(run) == passageLines && len(passage) >= passageBytes && !yield(passage) {
				return
			}
		}
	}
}

// copiedIn returns the private files from which one of the branch's commits has a copy.
func (p privateContent) copiedIn(ctx context.Context, commit string) ([]string, error) {
	files, err1 := p.copiedFiles(ctx, commit)
	parts, err2 := p.copiedPassages(ctx, commit)
	return outermost(append(files, parts...)), errors.Join(err1, err2)
}

// copiedFiles returns the private files of which commit has a copy, or a near copy, under another name.
func (p privateContent) copiedFiles(ctx context.Context, commit string) (names []string, err error) {
	denied, err := p.repo.denied.matcher()
	if err != nil || denied == nil && len(p.uncommitted) == 0 {
		return nil, err
	}
	// Each copy is three fields: a status, the old name and the new name.
	copies, err := p.repo.List(ctx, "diff-tree", "-r", "-z", "-C", "--find-copies-harder", "-l0", "--name-status", "--diff-filter=CR", p.Base, commit)
	for fields := range slices.Chunk(copies, 3) {
		// Git applies a rename to the committed version of a file, so a rename carries no uncommitted change.
		from, isCopy := fields[1], strings.HasPrefix(fields[0], "C")
		if private := denied != nil && denied(from) || isCopy && p.uncommitted[from]; private && !p.emptyAtStart(ctx, from) {
			names = append(names, from)
		}
	}
	return names, err
}

func (p privateContent) emptyAtStart(ctx context.Context, name string) bool {
	size, _ := p.repo.Text(ctx, "cat-file", "-s", p.Base+":"+name) // A file that cannot be read does not count as empty.
	return size == "0"
}

// copiedPassages returns the files whose uncommitted passages commit repeats, as when code has been moved.
func (p privateContent) copiedPassages(ctx context.Context, commit string) (names []string, err error) {
	if len(p.passages) == 0 {
		return nil, nil
	}
	added, err := p.repo.AddedLines(ctx, "diff-tree", "-M", p.Base, commit)
	for _, lines := range added {
		for passage := range passages(lines) {
			if name, ok := p.passages[passage]; ok {
				names = append(names, name)
			}
		}
	}
	return names, err
}
