package cadre

import "context"

// Files returns the first most files of the session's folder, by their paths
// from it. What git ignores is left out.
func (s *Session) Files(ctx context.Context, most int) ([]string, error) {
	ws := s.tree.Workspace
	return ws.Glob(ctx, ws.Root(), "**", most)
}
