-- Paths are relative to the store's root. A mode and a content together are a version.

-- The index: each file as it was last seen.
CREATE TABLE files (
	path     TEXT PRIMARY KEY,
	mode     INTEGER NOT NULL,
	content  TEXT NOT NULL,
	size     INTEGER NOT NULL,
	mtime    INTEGER NOT NULL,
	ctime    INTEGER NOT NULL,
	inode    INTEGER NOT NULL,
	racy     INTEGER NOT NULL,
	in_git   INTEGER NOT NULL,
	pinned   INTEGER NOT NULL,         -- a file tool has written it, so it is watched even if ignored
	ignored  INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE turns (
	id       INTEGER PRIMARY KEY AUTOINCREMENT,
	key      TEXT UNIQUE,              -- set while the turn can gain changes
	session  TEXT NOT NULL,
	dir      TEXT NOT NULL,            -- the workspace
	project  TEXT NOT NULL,            -- this column and the next two are a position
	branch   TEXT NOT NULL,
	head     TEXT NOT NULL,
	stack    TEXT NOT NULL,            -- 'done' or 'undone'
	rank     INTEGER NOT NULL,         -- the highest is the top of its stack
	skipped  INTEGER NOT NULL DEFAULT 0, -- it changed stacks with no file to revert
	reverts  INTEGER,                  -- the turn that it reverts, until its files are written
	origin   INTEGER,                  -- the recorded turn that it comes from by undo and redo
	began    INTEGER NOT NULL DEFAULT 0, -- when that turn began, in Unix nanoseconds
	worktree TEXT NOT NULL DEFAULT ''  -- the agent's branch, if the turn worked there and not in the workspace
);

CREATE TABLE changes (
	id          INTEGER PRIMARY KEY,
	turn        INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
	path        TEXT NOT NULL,
	old_mode    INTEGER NOT NULL,
	old_content TEXT NOT NULL,
	new_mode    INTEGER NOT NULL,
	new_content TEXT NOT NULL,
	source      INTEGER NOT NULL,
	hidden      INTEGER NOT NULL,
	ignored     INTEGER NOT NULL,
	moved_in    INTEGER NOT NULL
);
CREATE INDEX changes_by_turn ON changes (turn, path);

-- The writes and commands that are in progress.
CREATE TABLE recordings (
	id       TEXT PRIMARY KEY,
	key      TEXT NOT NULL,
	session  TEXT NOT NULL,
	dir      TEXT NOT NULL,
	project  TEXT NOT NULL,
	branch   TEXT NOT NULL,
	head     TEXT NOT NULL,
	stack    TEXT NOT NULL,
	began    INTEGER NOT NULL,         -- when the turn began, in Unix nanoseconds
	background INTEGER NOT NULL,
	paths    TEXT NOT NULL,            -- separated by NUL; empty for a command
	agent    TEXT NOT NULL,
	trusted_at INTEGER NOT NULL        -- when it began, if its first scan relied on a watcher
);

-- The files that each recording has changed so far.
CREATE TABLE findings (
	recording TEXT NOT NULL REFERENCES recordings ON DELETE CASCADE,
	path      TEXT NOT NULL,
	old       TEXT NOT NULL,
	new       TEXT NOT NULL,
	shared    INTEGER NOT NULL,
	ignored   INTEGER NOT NULL,
	created   INTEGER NOT NULL,
	PRIMARY KEY (recording, path)
) WITHOUT ROWID;

PRAGMA user_version = 2;
