package worktree_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/cadre/cadre/internal/worktree"
)

// TestMain lets the test binary play another cadre process.
func TestMain(m *testing.M) {
	job := os.Getenv("WORKTREE_JOB")
	if job == "" {
		os.Exit(m.Run())
	}
	ctx := context.Background()
	c := must(worktree.Open(ctx, ".", environment(os.Getenv("HOME"))))
	if job == "merge" {
		verify := func(context.Context, string) (bool, string, error) {
			return exec.Command("sh", "-c", os.Args[2]).Run() == nil, "", nil
		}
		must(c.Branches().Merge(ctx, []worktree.Tree{must(c.Branches().List(ctx))[0].Tree}, worktree.MergeOptions{Verify: verify, ScratchDir: os.Args[1]}))
	} else {
		must(0, wave(ctx, c, 15, os.Args[1]))
	}
}

func (r *repo) process(job string, args ...string) *exec.Cmd {
	cmd := exec.Command(must(os.Executable()), append([]string{r.trees}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.dir, append(environment(r.home), "WORKTREE_JOB="+job, "TMPDIR="+r.home), os.Stderr
	r.ok(cmd.Start())
	return cmd
}

// wave starts n children at once.
func wave(ctx context.Context, c *worktree.Checkout, n int, parent string) error {
	s := must(c.Snapshot(ctx))
	var all errgroup.Group
	for range n {
		all.Go(func() error {
			t, release, err := c.Branches().Create(ctx, s, "coder-0", parent)
			if err != nil {
				return err
			}
			defer release()
			return c.Branches().Populate(ctx, t, nil)
		})
	}
	return all.Wait()
}

func TestThirtyAtOnceFromTwoProcesses(t *testing.T) {
	t.Parallel()
	r := newRepo(t, "echo mine >c")
	defer r.untouched()()
	one, two := r.process("wave"), r.process("wave")
	r.ok(errors.Join(one.Wait(), two.Wait()))
	branches := map[string]bool{}
	for _, l := range must(r.c.Branches().List(r.ctx)) {
		branches[l.Branch] = true
		r.prints(l.Dir, "cat c; git status --short; git branch --show-current", "mine|"+l.Branch)
	}
	r.equal("branches", len(branches), 30)
	r.equal("the last name", branches["sub-agent/coder-0-30"], true)
}

func TestChildStartsWhereItsCallerIs(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ setup, dir string }{
		"feature branch":  {"git switch -qc feature; echo new >c; git add c; git commit -qm more", "."},
		"detached HEAD":   {"git switch -q --detach; echo new >c; git add c; git commit -qm more", "."},
		"linked worktree": {"git worktree add -q ../linked; cd ../linked; echo new >c; git add c; git commit -qm more", "../linked"},
		"subfolder":       {"echo new >c; git add c; git commit -qm more; mkdir -p sub/empty", "sub/empty"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, c.setup)
			r = r.as(r.open(filepath.Join(r.dir, c.dir)))
			tree := r.spawn("coder-0")
			r.prints(filepath.Join(tree.Dir, r.c.Prefix()), "git rev-parse HEAD --show-prefix", strings.ReplaceAll(r.in(filepath.Join(r.dir, r.c.Prefix()), "git rev-parse HEAD --show-prefix"), "\n", "|"))
			r.equal("inside the checkout", strings.HasPrefix(tree.Dir+"/", r.dir+"/"), false)
			r.work(tree, "echo child >>c")
			r.merges("grep child c", "commits", tree)
			r.prints(r.dir, "git status --short; git log --format=%s; cat c", "Work of coder-0|more|first|new|child")
		})
	}
}

func TestChildSeesUncommittedWork(t *testing.T) {
	t.Parallel()
	r := newRepo(t, "echo x >>a; git stash -q; echo staged >s; git add s; echo unstaged >>a; rm b; echo untracked >u; echo n >n; git add -N n; echo no >x.log")
	defer r.untouched()()
	tree := r.spawn("coder-0")
	r.prints(tree.Dir, "ls; cat s u; tail -n1 a; git status --short", "a|n|s|u|staged|untracked|unstaged")
	base := r.in(tree.Dir, "git rev-parse HEAD")
	r.equal("evidence before any change", r.work(tree, ":"), worktree.Evidence{Branch: "sub-agent/coder-0", Base: base, Tip: base})
	evidence := r.work(tree, "echo child >c; echo more >>u")
	r.equal("evidence", evidence, worktree.Evidence{
		Branch: "sub-agent/coder-0", Base: base, Tip: r.in(tree.Dir, "git rev-parse HEAD"),
		Commits: 1, Diff: "2 files changed, 2 insertions(+)", Files: []string{"c", "u"},
	})
	r.prints(tree.Dir, "git status --short; git log -1 --format=%an", "Pat")
	r.mentions(must(r.c.Branches().Diff(r.ctx, tree)), "+child", "+more")
}

func TestSnapshotsTellWhatChanged(t *testing.T) {
	t.Parallel()
	r := newRepo(t, "")
	clean := must(r.c.Snapshot(r.ctx))
	r.equal("a clean checkout's commit", clean.Commit, r.sh("git rev-parse HEAD"))
	r.sh("touch a x.log")
	r.equal("after no change", must(r.c.Snapshot(r.ctx)), clean)
	r.sh("sub a 1 x; rm b; mkdir b; echo >b/c")
	r.equal("changed", must(r.c.Changed(r.ctx, clean, must(r.c.Snapshot(r.ctx)))), []string{"a", "b", "b/c"})
}

func TestAnyNameMakesABranch(t *testing.T) {
	t.Parallel()
	r := newRepo(t, "git branch sub-agent/mine; git branch sub-agent/deep/mine")
	for name, want := range map[string]string{
		"--force": "force", "../a b\n@{x}.lock": "a-b-x-lock", "": "agent", "Mine": "mine-2", "deep": "deep-2",
		"審査-0": "審査-0", strings.Repeat("x", 999): strings.Repeat("x", 48),
	} {
		tree := r.spawn(name)
		r.prints(tree.Dir, "git branch --show-current", "sub-agent/"+want)
	}
}

func TestRefusals(t *testing.T) {
	r := emptyRepo(t, "echo >a")
	s := must(r.c.Snapshot(r.ctx))
	_, _, err := r.c.Branches().Create(r.ctx, s, "x", r.trees)
	r.mentions(err, "no commit yet", "do not retry")

	r.sh("git add a; git commit -qm first")
	s = must(r.c.Snapshot(r.ctx))
	_, _, err = r.c.Branches().Create(r.ctx, s, "x", r.dir+"/trees")
	r.mentions(err, "inside the checkout")
	r.sh("git branch sub-agent")
	_, _, err = r.c.Branches().Create(r.ctx, s, "x", r.trees)
	r.mentions(err, "'refs/heads/sub-agent' exists")

	for _, dir := range []string{r.home, r.dir + "/.git"} {
		_, err = worktree.Open(r.ctx, dir, r.env)
		r.equal(fmt.Sprint(err), errors.Is(err, worktree.ErrNoRepository), true)
	}

	r.in(r.home, `printf '#!/bin/sh\ncase "$*" in *" version") echo git version 2.34.1;; *) exec %s "$@";; esac' "$(command -v git)" >git; chmod +x git`)
	t.Setenv("PATH", r.home)
	_, err = worktree.Open(r.ctx, r.dir, r.env)
	r.mentions(err, "2.38 or newer", "2.34.1")
	t.Setenv("PATH", r.trees)
	_, err = worktree.Open(r.ctx, r.dir, r.env)
	r.equal(fmt.Sprint(err), errors.Is(err, worktree.ErrNoRepository), true)
}

func TestPopulateRepairs(t *testing.T) {
	t.Parallel()
	const admin = `"$(git rev-parse --git-dir)"`
	for name, c := range map[string]struct{ harm, want string }{
		"intact":             {":", "a|b|done|draft"},
		"deleted":            {`rm -rf "$PWD"`, "a|b|done"},
		"emptied":            {`rm -rf ./* .git*; mkdir sub`, "a|b|done|sub"},
		"deleted and pruned": {`rm -rf ` + admin + ` "$PWD"`, "a|b|done"},
		"pruned":             {`rm -rf ` + admin, "a|b|done|draft"},
		"half made":          {`touch ` + admin + `/cadre-filling ` + admin + `/index.lock; rm b; : >a`, "a|b|done|draft"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			tree := r.child("coder-0", "echo >done")
			r.in(tree.Dir, "echo >draft; "+c.harm)
			if name != "pruned" && name != "intact" {
				r.equal("files sealed in a broken tree", must(r.c.Branches().Seal(r.ctx, tree, "")).Files, []string{"done"})
			}
			r.ok(r.c.Branches().Populate(r.ctx, tree, nil))
			r.prints(tree.Dir, "ls; git diff HEAD --stat; git log --format=%s", c.want+"|Work of coder-0|first")
		})
	}
}

func TestSealTakesTheFilesWhateverTheChildDidWithGit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script  string
		commits int
	}{
		"committed":         {"git add c; git commit -qm own; echo more >>c", 2},
		"switched branch":   {"git switch -qc other; git add c; git commit -qm own", 1},
		"detached":          {"git switch -q --detach", 1},
		"deleted branch":    {"git switch -q --detach; git branch -qD sub-agent/coder-0", 1},
		"amended its base":  {"git add c; git commit -q --amend -m own", 1},
		"left a lock":       {`touch "$(git rev-parse --git-dir)/index.lock"`, 1},
		"removed .git":      {"rm .git", 1},
		"made a repository": {"rm .git; git init -q", 1},
		"forced a copy in":  {"git add -f c node_modules; git commit -qm own", 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "echo mine >u; mkdir node_modules; echo >node_modules/x")
			tree := r.spawn("coder-0")
			e := r.work(tree, "echo child >c; "+c.script)
			r.equal("files and commits", []any{e.Files, e.Commits}, []any{[]string{"c"}, c.commits})
			r.prints(tree.Dir, "git status --short --branch", "## sub-agent/coder-0")
		})
	}
}

func TestChildsFilesChooseNoProgram(t *testing.T) {
	t.Parallel()
	r := newRepo(t, `printf '#!/bin/sh\ntr a-z A-Z\n' >shout; chmod +x shout; echo '*.txt filter=shout' >.gitattributes; git add -A; git commit -qm filter
		git config filter.shout.clean ./shout; git config filter.shout.smudge ./shout; git config filter.unused.clean 'touch "$HOME/ran"; cat'`)
	tree := r.spawn("coder-0")
	e := r.work(tree, `trap='touch "$HOME/ran"; cat'; printf '#!/bin/sh\n%s\n' "$trap" >shout
		echo 'a filter=unused' >>.gitattributes; echo more >>a; echo quiet >c.txt
		git init -q inner; git -C inner commit -q --allow-empty -m x; git add inner; git -C inner config core.fsmonitor "$trap"
		git init -q "$HOME/other"; git -C "$HOME/other" config core.fsmonitor "$trap"; echo "gitdir: $HOME/other/.git" >.git; rm -f "$HOME/ran"`)
	r.mentions(e.Files, "c.txt")
	r.prints(r.dir, "git show sub-agent/coder-0:c.txt", "QUIET")

	r.in(tree.Dir, `echo "gitdir: $HOME/other/.git" >.git; touch a c.txt`)
	r.as(must(r.c.Branches().Open(r.ctx, tree))).child("helper-0", "echo more >>c.txt")
	must(r.c.Branches().Refresh(r.ctx, tree))
	r.clean(false)
	r.prints(r.home, "ls; git -C other for-each-ref", "other")
}

func TestDiffIsBounded(t *testing.T) {
	t.Parallel()
	r := newRepo(t, "")
	diff := must(r.c.Branches().Diff(r.ctx, r.child("coder-0", "seq 200000 >big")))
	r.equal("small", len(diff) < 65<<10, true)
	r.mentions(diff[len(diff)-200:], "[cut here")
}
