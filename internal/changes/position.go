package changes

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/worktree"
)

// A position says in which project, and where in its history, a turn took place.
type position struct {
	project string          // the files.DirID of git's directory, or outside git of the root
	branch  worktree.Target // what was checked out at the turn's latest change
	head    string          // the commit that was checked out when the turn began
}

// readPosition returns the current position. A field that git cannot supply stays empty, and an
// empty field matches any checkout.
func (s *Store) readPosition(ctx context.Context) position {
	c := s.checkout()
	if c == nil {
		return position{project: files.DirID(s.opts.Root)}
	}
	at := position{project: files.DirID(c.CommonDir())}
	at.branch, _ = c.Target(ctx)
	at.head, _ = c.HeadCommit(ctx)
	return at
}

// A currentTurn is the cached state of the turn that most recently used the store.
type currentTurn struct {
	store *Store
	key   string
	began int64 // in Unix nanoseconds; zero before the turn's first recording
	position
	headFile string // the content of git's HEAD file when the branch was read
}

// enter makes key the current turn, and reads its position unless that has been done.
func (t *currentTurn) enter(ctx context.Context, key string) {
	if t.key != key {
		headFile := t.readHeadFile()
		*t = currentTurn{store: t.store, key: key, position: t.store.readPosition(ctx), headFile: headFile}
	}
}

func (t *currentTurn) readHeadFile() string {
	c := t.store.checkout()
	if c == nil {
		return ""
	}
	text, _ := os.ReadFile(c.Head().File()) // The text is used only to decide whether to ask git again.
	return string(text)
}

// followBranch moves the turn to the branch that is checked out, if a command has switched to another.
func (t *currentTurn) followBranch(ctx context.Context) error {
	headFile := t.readHeadFile()
	if headFile == t.headFile {
		return nil
	}
	t.headFile, t.branch = headFile, t.store.readPosition(ctx).branch
	return t.store.db.write(func(b *batch) {
		b.exec(`UPDATE turns SET branch = ? WHERE key = ?`, t.branch, t.key)
		b.exec(`UPDATE recordings SET branch = ? WHERE key = ?`, t.branch, t.key)
	})
}

// A PositionError means that nothing was reverted, because the turn belongs to another branch or project.
type PositionError struct {
	// Branch describes what was checked out during the turn. It is empty if the turn belongs to another project.
	Branch string
}

func (e *PositionError) Error() string {
	if e.Branch == "" {
		return "no file was changed, because that turn took place in another project that was at this path"
	}
	return fmt.Sprintf("no file was changed, because that turn took place on %s; switch back to it first", e.Branch)
}

// checkPosition returns a [*PositionError] unless t belongs to the branch that is checked out now.
// It also accepts a new branch at the same commit, if all of t's changes are still in the files.
func (rv *reverter) checkPosition(ctx context.Context, t *turn, now position) error {
	c := rv.store.checkout()
	sameProject := t.project == now.project || t.project == files.DirID(rv.store.opts.Root) || c != nil && t.head != "" && c.Head().Knows(ctx, t.head)
	switch {
	case !sameProject:
		return &PositionError{}
	case c == nil || c.Head().IsOn(ctx, t.branch) || t.head == now.head && rv.isAsLeftBy(t):
		return nil
	}
	return &PositionError{Branch: t.branch.String()}
}

// isAsLeftBy reports whether every file that t changed still has t's last version.
func (rv *reverter) isAsLeftBy(t *turn) bool {
	return !slices.ContainsFunc(t.paths, func(name string) bool {
		last := t.changes[name][len(t.changes[name])-1].new
		now, err := rv.store.disk.present(name)
		return err != nil || now != last && !rv.store.disk.isAt(name, last)
	})
}

// A WorktreeError means that the latest turn did its work on an agent's branch, and changed none of the user's files.
type WorktreeError struct{ Branch string }

func (e *WorktreeError) Error() string {
	return fmt.Sprintf("the latest turn changed none of your files, because it worked on the branch %s", e.Branch)
}

// RecordWorktreeTurn records that a turn has done its work on an agent's branch,
// so that an undo that is meant for it does not revert an earlier turn instead.
func (s *Store) RecordWorktreeTurn(ctx context.Context, branch string) error {
	if !s.exists() {
		return nil
	}
	return s.update(ctx, func() error {
		if t, err := s.top(done); t == nil {
			return err
		}
		return s.db.write(func(b *batch) {
			b.exec(`DELETE FROM turns WHERE worktree != ''`)
			b.exec(`INSERT INTO turns (session, dir, project, branch, head, stack, rank, worktree) VALUES ('', ?, '', '', '', ?, `+nextRank+`, ?)`, s.scope, done, branch)
		})
	})
}
