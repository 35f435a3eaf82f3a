//go:build !linux

package files

// WatchOpens cannot watch files on this system, so any of them may have been opened.
func WatchOpens(paths []string) (stop func() (opened []string)) {
	return func() []string { return paths }
}
