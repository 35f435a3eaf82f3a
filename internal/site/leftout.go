package site

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/worktree"
)

// This file tells the user and the children which untracked paths worktrees do not get.

// leftOutKinds lists the kinds of paths that a snapshot leaves out.
var leftOutKinds = []struct {
	name  string // completes the phrase "untracked ..."
	paths func(worktree.Snapshot) []string
}{
	{fmt.Sprintf("files over %d MB", worktree.MaxUntrackedMB), func(s worktree.Snapshot) []string { return s.Large }},
	{"nested repositories", func(s worktree.Snapshot) []string { return s.Omitted }},
}

// setLeftOut saves what a snapshot of d has left out. The user is told
// about those of their own paths that the previous snapshot did not leave out.
func (d *directory) setLeftOut(snapshot worktree.Snapshot) {
	d.pool.mu.Lock()
	previous := d.lastSnapshot
	d.lastSnapshot = snapshot
	d.pool.mu.Unlock()
	for _, kind := range leftOutKinds {
		added := slices.DeleteFunc(slices.Clone(kind.paths(snapshot)), func(name string) bool { return slices.Contains(kind.paths(previous), name) })
		if len(added) > 0 && d.parent == nil {
			d.pool.sup.Notice(fmt.Sprintf("worktrees leave out untracked %s: %.300s", kind.name, strings.Join(added, ", ")))
		}
	}
}

// leftOutMessages returns the messages that tell an agent what its worktree d lacks.
func (d *directory) leftOutMessages() (messages []string) {
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	for _, kind := range leftOutKinds {
		var missing []string
		for s := d.parent; s != nil; s = s.dir().parent {
			missing = append(missing, kind.paths(s.dir().lastSnapshot)...)
		}
		if len(missing) > 0 {
			messages = append(messages, fmt.Sprintf("Untracked %s are not in your worktree: %.300q", kind.name, strings.Join(missing, ", ")))
		}
	}
	return messages
}
