package changes

import (
	"database/sql"
	"slices"
)

// A stack names one of the two stacks of turns, done and undone. Reverting the top turn of either
// stack pushes a new turn, with the replaced versions, on the other stack. Undo and redo are
// therefore the same operation.
type stack string

const (
	done   stack = "done"
	undone stack = "undone"
)

func (s stack) other() stack {
	if s == done {
		return undone
	}
	return done
}

const nextRank = `(SELECT coalesce(max(rank), 0) + 1 FROM turns)`

type turn struct {
	id           int64
	session, dir string
	position
	worktree string // the agent's branch, if the turn worked there and not in the workspace
	origin   int64  // the id of the turn that was first recorded, before any undo or redo
	began    int64  // when that turn began, in Unix nanoseconds
	stack    stack
	skipped  bool
	reverts  sql.NullInt64

	paths   []string             // sorted
	changes map[string][]*change // by path, oldest first
}

const turnColumns = `id, session, dir, project, branch, head, worktree, coalesce(origin, id), stack, skipped, reverts, began`

func (t *turn) fields() []any {
	return []any{&t.id, &t.session, &t.dir, &t.project, &t.branch, &t.head, &t.worktree, &t.origin, &t.stack, &t.skipped, &t.reverts, &t.began}
}

// A source says how a change was detected, and so how certain it is that an agent made the change.
// Lower values are more certain.
type source int

const (
	byTool     source = iota // a file tool or a merge wrote it
	byCommand                // it changed while a command ran
	byCommands               // it changed while several ran
)

type change struct {
	path     string
	old, new version
	source   source
	hidden   bool // a rule denies reading the path
	ignored  bool // git ignores the path
	movedIn  bool // the new file was moved here from a place that is not recorded
}

func (c *change) reversed() *change {
	back := *c
	back.old, back.new, back.movedIn = c.new, c.old, false
	return &back
}

func (c *change) isOfFile() bool { return c.old.isFile() || c.new.isFile() }

const changeColumns = `path, old_mode, old_content, new_mode, new_content, source, hidden, ignored, moved_in`

func (c *change) fields() []any {
	return []any{&c.path, &c.old.mode, &c.old.content, &c.new.mode, &c.new.content, &c.source, &c.hidden, &c.ignored, &c.movedIn}
}

func (c *change) insert(b *batch, turn int64) {
	b.exec(`INSERT INTO changes (`+changeColumns+`, turn) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, append(c.fields(), turn)...)
}

// load reads t's changes. It joins consecutive changes to a path, so a path has several changes
// only if the user edited the file between them.
func (t *turn) load(db *database) error {
	all, err := selectAll(db, (*change).fields, `SELECT `+changeColumns+` FROM changes WHERE turn = ? ORDER BY id`, t.id)
	t.changes = map[string][]*change{}
	for _, c := range all {
		list := t.changes[c.path]
		if last := len(list) - 1; last >= 0 && list[last].new == c.old {
			c.old, c.source, c.hidden = list[last].old, max(c.source, list[last].source), c.hidden || list[last].hidden
			c.movedIn, list = list[last].movedIn, list[:last]
		}
		if c.old != c.new {
			list = append(list, c)
		}
		t.changes[c.path] = list
	}
	for name, list := range t.changes {
		if len(list) > 0 {
			t.paths = append(t.paths, name)
		}
	}
	slices.Sort(t.paths)
	return err
}

// changesFiles reports whether a loaded turn changed anything other than folders.
func (t *turn) changesFiles() bool {
	return slices.ContainsFunc(t.paths, func(name string) bool { return slices.ContainsFunc(t.changes[name], (*change).isOfFile) })
}

// top returns the latest turn on a stack that changed a file, or nil. It skips the turns of
// unrelated workspaces in the same checkout.
func (s *Store) top(on stack) (*turn, error) {
	turns, err := selectAll(s.db, (*turn).fields, `SELECT `+turnColumns+` FROM turns WHERE stack = ? AND reverts IS NULL ORDER BY rank DESC`, on)
	for _, t := range turns {
		if !within(t.dir, s.scope) && !within(s.scope, t.dir) {
			continue
		}
		if err := t.load(s.db); err != nil {
			return nil, err
		}
		if t.worktree != "" || t.changesFiles() {
			return t, nil
		}
	}
	return nil, err
}
