package changes_test

import (
	"path/filepath"
	"testing"

	"github.com/cadre/cadre/internal/files"
)

// countingGuard has a rule for any file named .env under root, and counts the paths that it is asked about.
type countingGuard struct {
	files.Guard
	root         string
	deniesWrites bool
	asked        int
}

func (g *countingGuard) Roots() []string    { return []string{g.root} }
func (g *countingGuard) DeniesWrites() bool { return g.deniesWrites }

func (g *countingGuard) Frozen(path string) bool {
	g.asked++
	return g.deniesWrites && filepath.Base(path) == ".env"
}

func TestOnlyARuleForWritingMakesAWatchSearchTheWorkspace(t *testing.T) {
	f := newFolder(t, "echo >a")
	reads, writes := &countingGuard{root: f.opts.Dir}, &countingGuard{root: f.opts.Dir, deniesWrites: true}
	forReads, forWrites := f.WatchDenied(reads), f.WatchDenied(writes)
	f.sh("echo >.env")
	f.equal(forWrites.New(), []string{".env"})
	f.equal(len(forReads.New()), 0)
	f.equal(reads.asked, 0)
}
