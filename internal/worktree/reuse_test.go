package worktree_test

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/cadre/cadre/internal/worktree"
)

// ended runs script in a new tree, and ends it as a session would.
func (r *repo) ended(script string, extra ...string) worktree.Tree {
	r.t.Helper()
	t := r.spawn("old", extra...)
	r.work(t, script)
	must(r.c.Notes().Annotate(r.ctx, t, nil, nil))
	must(r.c.Branches().SaveOutput(r.ctx, t, r.home+"/saved/old"))
	return t
}

// after populates next with old as a spare, and reports whether it took old's files.
func (r *repo) after(old, next worktree.Tree, extra ...string) (reused bool) {
	r.t.Helper()
	var spares worktree.Spares
	spares.Add(old)
	r.ok(r.c.Branches().PopulateFrom(r.ctx, next, extra, &spares))
	_, err := os.Stat(old.Dir)
	return err != nil
}

const withDependencies = `mkdir -p d/e k node_modules/.bin node_modules/m; echo x >d/e/f; echo x >k/keep; echo '* text=auto' >.gitattributes
	git add -A; git commit -qm more; echo secret >.env; echo m >node_modules/m/index.js
	echo "#!$PWD/node" >node_modules/.bin/tool; ln -s "$PWD/d" node_modules/own`

// picture describes every file and directory of a tree, with its path taken out.
func (r *repo) picture(t worktree.Tree) string {
	return r.in(t.Dir, `{ find . | sort | while read -r f; do ls -ld "$f" | cut -c1-10; echo "$f"; readlink "$f" || test -d "$f" -o "$f" = ./.git || cat "$f"; done
		git status --short --ignored; git ls-files -v; git rev-parse HEAD^{tree}; } | sed "s|$PWD|ROOT|"`)
}

func TestAReusedTreeIsLikeANewOne(t *testing.T) {
	t.Run("from the same files", func(t *testing.T) { testReuse(t, ":") })
	t.Run("from other files", func(t *testing.T) { testReuse(t, "sub b 9 user; echo user >d/user") })
}

func testReuse(t *testing.T, parentChange string) {
	for name, script := range map[string]string{
		"nothing":         ":",
		"edits":           "sub a 1 child; rm b; echo new >d/new; mkdir -p n/m; echo new >n/m/f",
		"types":           "rm -r d a; ln -s /etc d; mkdir a; echo >a/f",
		"unseen by git":   `sleep 1; mkdir empty d/empty; chmod 600 a; chmod 700 d/e; printf 'x\r\n' >d/e/f; mkfifo d/pipe`,
		"ignored":         "echo out >d/x.log; echo other >.env; echo __pycache__ >>.gitignore; mkdir __pycache__; echo >__pycache__/x",
		"dependencies":    "echo n >node_modules/m/index.js; mkdir node_modules/added; mkdir d/node_modules; echo >d/node_modules/x",
		"own commits":     "echo 1 >c; git add c; git commit -qm c; git checkout -q --detach; git update-index --assume-unchanged b",
		"read-only cache": "mkdir -p node_modules/.cache/ro; echo >node_modules/.cache/ro/f; chmod 555 node_modules/.cache/ro",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t, withDependencies)
			old := r.ended(script, ".env")
			branch := r.sh("git rev-parse sub-agent/old")
			r.sh(parentChange)
			next := r.branch("next")
			kept := must(os.Stat(old.Dir + "/k/keep"))
			r.equal("reused", r.after(old, next, ".env"), true)
			r.equal("the same file", os.SameFile(kept, must(os.Stat(next.Dir+"/k/keep"))), true)
			r.equal("the tree", r.picture(next), r.picture(r.spawn("fresh", ".env")))
			r.equal("its changes", r.work(next, ":").Files, []string{})
			r.prints(r.dir, "git rev-parse sub-agent/old; git worktree list | grep -c .", branch+"|3")
			r.prints(r.trees, "ls | cut -d. -f1", "fresh|next")
		})
	}
}

func TestDependenciesAreCopiedAgainOnlyIfTheyHaveChanged(t *testing.T) {
	for change, want := range map[string]string{":": "m", "echo n >node_modules/m/index.js": "n"} {
		r := newRepo(t, withDependencies)
		old, next := r.ended(":"), r.branch("next")
		copied := must(os.Open(old.Dir + "/node_modules/m/index.js")) // While it is open, no new file can get its inode.
		r.sh(change)
		r.after(old, next)
		r.prints(next.Dir, "cat node_modules/m/index.js", want)
		r.equal("reused", os.SameFile(must(copied.Stat()), must(os.Stat(next.Dir+"/node_modules/m/index.js"))), want == "m")
		r.ok(copied.Close())
	}
}

func TestATreeWithWorkThatExistsNowhereElseIsNotReused(t *testing.T) {
	for name, later := range map[string]func(*repo, worktree.Tree){
		"edited":            func(r *repo, t worktree.Tree) { r.in(t.Dir, "sub a 1 user") },
		"deleted":           func(r *repo, t worktree.Tree) { r.in(t.Dir, "rm -r d") },
		"work deleted":      func(r *repo, t worktree.Tree) { r.in(t.Dir, "rm c") },
		"new file":          func(r *repo, t worktree.Tree) { r.in(t.Dir, "echo >new") },
		"detached commit":   func(r *repo, t worktree.Tree) { r.in(t.Dir, "git checkout -q --detach; echo >a; git commit -qam a") },
		"nested repository": func(r *repo, t worktree.Tree) { r.in(t.Dir, "git init -q d") },
		"held":              func(r *repo, t worktree.Tree) { r.t.Cleanup(must(r.c.Branches().Hold(r.ctx, t))) },
		"denied output": func(r *repo, t worktree.Tree) {
			r.in(t.Dir, "echo >secret.log")
			r.c.SetDenied(func() (func(string) bool, error) {
				return func(path string) bool { return path == r.dir+"/secret.log" }, nil
			})
		},
		"nowhere to save": func(r *repo, t worktree.Tree) {
			r.in(t.Dir, "echo >x.log")
			must(r.c.Notes().Update(r.ctx, t, func(notes *worktree.Notes) { notes.Output = "" }))
		},
		"live process": func(r *repo, t worktree.Tree) {
			if runtime.GOOS != "linux" {
				r.t.Skip("only Linux shows the working directories of processes")
			}
			shell := exec.CommandContext(r.ctx, "sleep", "600")
			shell.Dir = t.Dir + "/d"
			r.ok(shell.Start())
			r.t.Cleanup(func() { _ = shell.Wait() })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t, "mkdir d; echo x >d/f; git add -A; git commit -qm d")
			old := r.ended("echo work >c")
			later(r, old)
			before, next := files(old.Dir), r.branch("next")
			r.equal("reused", r.after(old, next), false)
			r.equal("the old tree", files(old.Dir), before)
			r.prints(next.Dir, "ls", "a|b|d")
		})
	}
}

// Canceling kills git and skips the remaining steps, much as a crash does.
func TestAnInterruptedReuseLosesAndMixesNothing(t *testing.T) {
	t.Parallel()
	r := newRepo(t, withDependencies)
	fresh := r.picture(r.spawn("fresh"))
	old := r.ended("sub a 1 child; echo new >d/new; echo out >d/x.log")
	want := r.picture(old)
	for delay, done := 5*time.Millisecond, false; !done; delay += delay / 2 {
		next := r.branch("next")
		var spares worktree.Spares
		spares.Add(old)
		ctx, cancel := context.WithTimeout(r.ctx, delay)
		done = r.c.Branches().PopulateFrom(ctx, next, nil, &spares) == nil
		cancel()
		r.equal("the next child's changes", r.work(next, ":").Files, []string{})
		r.ok(r.c.Branches().Populate(r.ctx, next, nil))
		r.equal("the next tree", r.picture(next), fresh)
		r.ok(r.c.Branches().Populate(r.ctx, old, nil))
		r.equal("the resumed tree", r.picture(old), want)
	}
}

func TestATreeWithAFileInAnUnlistedSubmoduleIsNotReused(t *testing.T) {
	t.Parallel()
	r := newRepo(t, "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; git commit -qm more; mkdir module")
	old, next := r.ended("echo old >module/left"), r.branch("next")
	r.equal("reused", r.after(old, next), false)
	r.prints(old.Dir, "cat module/left", "old")
	r.prints(next.Dir, "find . -name left | wc -l | tr -d ' '", "0")
}

func TestNewFilesAreFoundInTheDirectoriesOfAReusedTree(t *testing.T) {
	t.Parallel()
	r := newRepo(t, `mkdir -p d/e/f g/h i/j k; for dir in d/e/f g/h i/j k; do echo x >$dir/x; done; echo x >k/tracked.log
		git add -Af; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),g/h/module; git commit -qm more; mkdir g/h/module`)
	old, next := r.ended("echo old >k/x"), r.branch("next")
	r.equal("reused", r.after(old, next), true)
	// No time that a program can set shows these changes.
	found := r.work(next, `cp -a d/e/f ~/f; echo new >d/e/f/new; echo out >d/e/f/out.log; touch -r ~/f d/e/f
		cp -a i/j i/copy; echo new >i/copy/new; rm -r i/j; mv i/copy i/j; git rm -q --cached k/x k/tracked.log`)
	r.equal("its changes", found.Files, []string{"d/e/f/new", "i/j/new", "k/tracked.log"})
	r.equal("its output", must(r.c.Notes().Annotate(r.ctx, next, nil, nil)).Ignored, []string{"d/e/f/out.log", "k/tracked.log"})
}

func TestTheObjectsThatAreFlushedAreAllOfTheBranchsOwn(t *testing.T) {
	t.Parallel()
	r := newRepo(t, withDependencies)
	old := r.ended(`echo 1 >d/e/f; git commit -qam 1; git checkout -qb side HEAD~; mkdir n; echo 2 >'n/a b'; git add n; git commit -qm 2
		git checkout -q -; git merge -q --no-edit side; git commit -q --allow-empty -m 3; rm -r k; echo 4 >d/e/f`)
	want := strings.Fields(r.in(r.dir, "git rev-list --objects --no-object-names HEAD..sub-agent/old | sort | xargs"))
	r.equal("the objects", must(r.c.Branches().NewObjects(r.ctx, old)), want)
}
