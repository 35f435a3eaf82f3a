//go:build linux

package e2e

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/journal"
)

// restoreHome replaces the repository and cadre's state with an archive of
// sampleHome, and rewrites the absolute paths that git and cadre have stored.
func (l *lab) restoreHome(name string) {
	archive, err := zip.OpenReader("testdata/" + name)
	must(l, err)
	defer archive.Close()
	must(l, os.RemoveAll(l.repo))
	must(l, os.CopyFS(l.home, archive))
	for _, pattern := range []string{"repo/.git/worktrees/*/gitdir", ".local/state/cadre/worktrees/*/.git"} {
		paths, _ := filepath.Glob(filepath.Join(l.home, pattern))
		for _, path := range paths {
			data, err := os.ReadFile(path)
			must(l, err)
			must(l, os.WriteFile(path, []byte(strings.ReplaceAll(string(data), sampleHome, l.home)), 0o600))
		}
	}
	l.with("OLD=" + sampleHome).sh(`for ref in $(git for-each-ref --format='%(refname)' refs/cadre/trees); do
		git update-ref $ref $(git cat-file commit $ref | sed "s|$OLD|$HOME|g" | git hash-object -w -t commit --stdin)
	done`).exits(0)
	byRepo := filepath.Dir(l.sessions()[0])
	must(l, os.Rename(byRepo, filepath.Join(filepath.Dir(byRepo), fmt.Sprintf("%.8x", sha256.Sum256([]byte(l.repo))))))
	l.alter(`UPDATE events SET event = replace(event, ?, ?)`, sampleHome, l.home)
}

// The first release made this sample. In one session it ran a map with one isolated
// step, and then a lead with two isolated children. It was killed while the
// second child had an uncommitted file and an unread message from the user.
func TestTheFirstReleasesKilledSessionKeepsItsBranchesAndNotes(t *testing.T) {
	l := newLab(t, script{"split": {echo}, "stall": {nil, echo}})
	l.restoreHome("home-v1.zip")
	l.cadre("sessions").exits(0).stdout.has("crashed")
	l.cadre("merge").exits(0).stdout.has("sub-agent/worker-0", "sub-agent/general-0", "completed", "crashed")
	equal(t, l.count("PRAGMA user_version"), 1)

	l.cadre("resume", "--output-format", "json").exits(0).
		field(`agents.#(status!="completed")#`, "[]").
		field("agents.#.evidence.files", `[["old"],["finished"],["half"]]`).
		field("agents.#.evidence.verify.exit_code", "[0,0,0]")
	equal(t, l.count("PRAGMA user_version"), journal.Version)
	l.cadre("show", "latest", "general-1").exits(0).stdout.has("── from you\n  use tabs")

	l.cadre("merge", "all").exits(0).stdout.has("verify passed")
	l.sh("cat old finished half; git status --short").stdout.is("old\nfinished\nhalf\n")
}
