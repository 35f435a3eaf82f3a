package changes

import "slices"

// authors returns the open recordings that may have changed e's file, whose previous entry is old
// or nil. It prefers writes that name the path. Failing those, it returns the commands that were
// running, with the background processes of the same turn's other agents. Failing those, it returns
// all background processes.
func authors(open []*Recording, old, e *entry) ([]*Recording, source) {
	var writes, commands, background []*Recording
	for _, r := range open {
		_, named := slices.BinarySearch(r.paths, e.path)
		switch {
		case !r.diedAt.IsZero() && e.ctime > r.diedAt.UnixNano(): // The file changed after r's process died.
		case named:
			writes = append(writes, r)
		case !r.isCommand() || !within(r.dir, e.path) || r.missedAtStart(old, e):
		case r.background:
			background = append(background, r)
		default:
			commands = append(commands, r)
		}
	}
	commands = append(commands, slices.DeleteFunc(background, func(b *Recording) bool {
		return slices.ContainsFunc(commands, func(c *Recording) bool { return c.agent == b.agent || c.key != b.key })
	})...)
	switch {
	case len(writes) > 0:
		return writes, byTool
	case len(commands) > 1:
		return commands, byCommands
	}
	return commands, byCommand
}

// missedAtStart reports whether a file was last written before r began, in a way that a watcher
// does not see, such as through a memory mapping or a hard link.
func (r *Recording) missedAtStart(old, e *entry) bool {
	return old != nil && e.isFile() && old.inode == e.inode && e.ctime < r.trustedAt-int64(clockTick)
}

// save adds c to its recordings and to their turns. The turns map caches each turn's id by its key.
func (c attributedChange) save(b *batch, turns map[string]int64) {
	saved := map[string]bool{}
	for _, r := range c.by {
		if c.isOfFile() {
			b.exec(`INSERT INTO findings VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET new = excluded.new, shared = shared AND excluded.shared`,
				r.id, c.path, c.old.String(), c.new.String(), c.source == byCommands, c.ignored, !c.old.exists())
		}
		if turns[r.key] == 0 && b.err == nil {
			var id int64
			b.err = b.tx.QueryRow(`INSERT INTO turns (key, session, dir, project, branch, head, stack, began, rank) VALUES (?, ?, ?, ?, ?, ?, ?, ?, `+nextRank+`)
				ON CONFLICT DO UPDATE SET rank = excluded.rank RETURNING id`, r.key, r.session, r.dir, r.project, r.branch, r.head, r.stack, r.began).Scan(&id)
			turns[r.key] = id
		}
		if !saved[r.key] {
			saved[r.key] = true
			c.insert(b, turns[r.key])
		}
	}
}
