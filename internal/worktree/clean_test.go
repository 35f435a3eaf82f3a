package worktree_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/worktree"
)

func TestCleanKeepsWorkUntilItIsCommitted(t *testing.T) {
	t.Parallel()
	r := newRepo(t, "git branch sub-agent/users; git worktree add -q ../linked")
	r.as(r.open(r.dir+"/../linked")).child("elsewhere", ":")
	r.child("idle", ":")
	r.child("stopped", "echo work >stopped")
	r.in(r.spawn("crashed").Dir, "echo work >crashed")
	r.child("cloner", "git init -q inner")
	r.merges("", "commits", r.child("landed", "sub a 1 child"))
	r.sh("sub a child later; git commit -qam later; echo >u")
	r.merges("", "edits", r.child("merged", "echo work >merged"))
	release := must(r.c.Branches().Hold(r.ctx, r.spawn("running")))

	progress := map[string]worktree.Progress{}
	for _, l := range must(r.c.Branches().List(r.ctx)) {
		progress[l.Name] = l.Progress
	}
	r.equal("progress", progress, map[string]worktree.Progress{
		"elsewhere": "empty", "idle": "empty", "crashed": "empty", "cloner": "empty", "running": "empty",
		"stopped": "unmerged", "landed": "committed", "merged": "merged",
	})
	asBefore := r.untouched()
	r.equal("kept", r.clean(false), map[string]string{
		"idle": "", "landed": "",
		"stopped": "its changes are not merged",
		"crashed": "its folder has uncommitted changes",
		"cloner":  "its folder has work that no commit holds, in inner",
		"merged":  "its changes are merged, but not committed",
		"running": "a running cadre is using it",
	})
	asBefore()
	r.prints(r.dir, "git show sub-agent/stopped:stopped", "work")

	r.sh("git add merged; git commit -qm merged")
	r.equal("once committed", r.clean(false)["merged"], "")
	r.equal("forced", r.clean(true), map[string]string{"stopped": "", "crashed": "", "cloner": "", "running": "a running cadre is using it"})
	release()
	r.clean(false)
	r.prints(r.dir, "git branch --format='%(refname:short)'; git worktree list | grep -c .; git for-each-ref refs/cadre | grep -c .",
		"linked|main|sub-agent/elsewhere|sub-agent/users|3|1")
	r.prints(r.trees, "ls | cut -d. -f1", "elsewhere")
}

func TestCleanAfterTheUsersOwnTidying(t *testing.T) {
	t.Parallel()
	r := newRepo(t, "")
	gone, adopted := r.child("gone", "echo >c"), r.child("adopted", ":")
	r.sh("rm -rf '" + gone.Dir + "' '" + adopted.Dir + "'; git worktree prune; git switch -q sub-agent/adopted")
	r.equal("kept", r.clean(false)["gone"], "its changes are not merged")
	r.mentions(r.clean(true)["adopted"], r.dir)
	r.prints(r.dir, "git branch --format='%(refname:short)'", "main|sub-agent/adopted")

	r.spawn("gone")
	_, err := r.c.Branches().Seal(r.ctx, gone, "")
	r.equal("the old tree of a name in use again is known to be cleaned", errors.Is(err, worktree.ErrCleaned), true)
}

func TestCleanBelievesNoForeignRecord(t *testing.T) {
	t.Parallel()
	r := newRepo(t, `mkdir ~/precious; git update-ref refs/cadre/trees/x $(git commit-tree HEAD^{tree} -m \
		"{\"branch\":\"sub-agent/x\",\"dir\":\"$HOME/precious\",\"base\":\"$(git rev-parse HEAD)\"}")`)
	r.equal("cleaned", r.clean(true), map[string]string{})
	r.prints(r.home, "ls", "precious")
}

func TestCleanRemovesTheFilesOfAChildThatCouldHaveBeenReused(t *testing.T) {
	for name, c := range map[string]struct{ work, later, kept, left string }{
		"unmerged":        {"echo work >c", ":", "its changes are not merged", "0"},
		"saved output":    {"echo out >x.log", ":", "", "0"},
		"edited since":    {"echo work >c", "echo user >c", "its folder has uncommitted changes", "1"},
		"later output":    {":", "echo user >y.log", "its agent wrote ignored files", "1"},
		"session deleted": {"echo out >x.log", "rm -r ~/saved", "its agent wrote ignored files", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t, "")
			old := r.ended(c.work)
			r.in(old.Dir, c.later)
			kept, _, _ := strings.Cut(r.clean(false)["old"], ",")
			r.equal("kept", kept, c.kept)
			r.prints(r.trees, "ls | wc -l | tr -d ' '", c.left)
			if name == "saved output" {
				r.prints(r.home, "cat saved/old/x.log", "out")
			}
		})
	}
}
