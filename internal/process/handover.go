package process

// TakeLauncher returns the launcher of the sandboxed commands, or nil if none has run. The caller
// then owns the launcher, and [Shell.Close] does not close it. All commands must have ended.
func (s *Shell) TakeLauncher() (l *Launcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, s.inside = s.inside, nil
	return l
}
