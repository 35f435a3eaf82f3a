package workspace

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

func (s *Sandbox) findJail() (jail, string) {
	b, why := s.openBubblewrap()
	if why == nil {
		return b, "bubblewrap, for readonly and edit"
	}
	l, err := s.openLandlock()
	if err != nil {
		return nil, fmt.Sprintf("none: %v; %v", why, err)
	}
	return l, fmt.Sprintf("Landlock, for readonly alone and with no loopback: %v", why)
}

func (s *Sandbox) findFence() wrapper {
	path, err := s.findBwrap()
	if err != nil || s.tryFence(path.fence) != nil {
		return nil
	}
	return path.fence
}

// findBwrap looks only in the system's folders, since others on PATH can be a
// project's own, where a confined command could put a program of that name.
func (s *Sandbox) findBwrap() (bwrap, error) {
	system := []string{"/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin"}
	for _, dir := range filepath.SplitList(Getenv(s.env, "PATH")) {
		if dir = filepath.Clean(dir); slices.Contains(system, dir) && exists(dir+"/bwrap") {
			return bwrap(dir + "/bwrap"), nil
		}
	}
	return "", errors.New("bwrap is in no system folder on PATH; install the bubblewrap package")
}
