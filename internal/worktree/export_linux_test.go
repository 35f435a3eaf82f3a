package worktree

// WatchAtMost lowers the limit on folders, since it takes long to make that many.
func (r *Replica) WatchAtMost(folders int) { r.watch.most = folders }
