package worktree_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cadre/cadre/internal/worktree"
)

// A repo is a user's repository, with a home of its own.
type repo struct {
	t                testing.TB
	ctx              context.Context
	dir, home, trees string
	env              []string
	c                *worktree.Checkout
}

// newRepo has one commit, of a, b and .gitignore, and then runs script.
func newRepo(t testing.TB, script string) *repo {
	t.Helper()
	return emptyRepo(t, `seq 9 >a; seq 9 >b; printf '*.log\nnode_modules\n.env\n' >.gitignore; git add -A; git commit -qm first; `+script)
}

func emptyRepo(t testing.TB, script string) *repo {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the situations are set up with sh")
	}
	top := must(filepath.EvalSymlinks(t.TempDir()))
	r := &repo{t: t, ctx: t.Context(), dir: top + "/my repo", home: top + "/home", trees: top + "/their trees"}
	r.env = environment(r.home)
	r.in(top, `mkdir home "my repo"; git config --global user.name Pat; git config --global user.email pat@example.com`)
	r.sh("git init -qb main; " + script)
	r.c = r.open(r.dir)
	return r
}

func environment(home string) []string {
	return []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(home)}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (r *repo) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *repo) open(dir string) *worktree.Checkout { return must(worktree.Open(r.ctx, dir, r.env)) }

// as returns r with c as the caller.
func (r *repo) as(c *worktree.Checkout) *repo {
	other := *r
	other.c, other.dir = c, c.Root()
	return &other
}

func (r *repo) try(dir, script string) (string, error) {
	// The function stands in for sed -i, which differs among systems.
	cmd := exec.Command("sh", "-ec", `sub() { sed "s/^$2\$/$3/" "$1" >"$HOME/sub.$$"; cat "$HOME/sub.$$" >"$1"; }; `+script)
	cmd.Dir, cmd.Env = dir, append([]string{"GIT_OPTIONAL_LOCKS=0"}, r.env...)
	out, err := cmd.CombinedOutput()
	return strings.TrimRight(string(out), "\n"), err
}

func (r *repo) in(dir, script string) string {
	r.t.Helper()
	out, err := r.try(dir, script)
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func (r *repo) sh(script string) string {
	r.t.Helper()
	return r.in(r.dir, script)
}

// prints checks what a script prints in dir, with its lines joined by |.
func (r *repo) prints(dir, script, want string) {
	r.t.Helper()
	if got := strings.ReplaceAll(r.in(dir, script), "\n", "|"); got != want {
		r.t.Errorf("%s = %q, want %q", script, got, want)
	}
}

func (r *repo) equal(what string, got, want any) {
	r.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		r.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (r *repo) mentions(got any, wants ...string) {
	r.t.Helper()
	for _, want := range wants {
		if !strings.Contains(fmt.Sprint(got), want) {
			r.t.Errorf("got %v, want a mention of %q", got, want)
		}
	}
}

func (r *repo) branch(name string) worktree.Tree {
	r.t.Helper()
	t, release, err := r.c.Branches().Create(r.ctx, must(r.c.Snapshot(r.ctx)), name, r.trees)
	r.ok(err)
	release()
	return t
}

func (r *repo) spawn(name string, extra ...string) worktree.Tree {
	r.t.Helper()
	t := r.branch(name)
	r.ok(r.c.Branches().Populate(r.ctx, t, extra))
	return t
}

// work runs script in a tree, and seals it.
func (r *repo) work(t worktree.Tree, script string) worktree.Evidence {
	r.t.Helper()
	r.in(t.Dir, script)
	e, err := r.c.Branches().Seal(r.ctx, t, "Work of "+t.Name)
	r.ok(err)
	return e
}

func (r *repo) child(name, script string) worktree.Tree {
	r.t.Helper()
	t := r.spawn(name)
	r.work(t, script)
	return t
}

// verifying has script as Verify, unless it is empty.
func (r *repo) verifying(script string) worktree.MergeOptions {
	o := worktree.MergeOptions{ScratchDir: r.trees}
	if script != "" {
		o.Verify = func(_ context.Context, dir string) (bool, string, error) {
			out, err := r.try(dir, script)
			return err == nil, out, nil
		}
	}
	return o
}

// merges checks the statuses, joined by spaces, that come of merging trees.
func (r *repo) merges(verify, want string, trees ...worktree.Tree) []worktree.Outcome {
	r.t.Helper()
	outcomes, err := r.c.Branches().Merge(r.ctx, trees, r.verifying(verify))
	r.ok(err)
	var got []string
	for _, o := range outcomes {
		got = append(got, string(o.Status))
	}
	if strings.Join(got, " ") != want {
		r.t.Fatalf("merge = %+v, want %s", outcomes, want)
	}
	return outcomes
}

// clean returns why each tree was kept, by name.
func (r *repo) clean(force bool) map[string]string {
	kept := map[string]string{}
	for _, c := range must(r.c.Branches().Clean(r.ctx, force)) {
		kept[c.Name] = c.Kept
	}
	return kept
}

// files returns the mode and bytes of all that is under dir, apart from .git.
func files(dir string) map[string]string {
	all := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, _ error) error {
		if d.IsDir() && d.Name() == ".git" {
			return fs.SkipDir
		}
		if !d.IsDir() && d.Name() != ".git" {
			data, _ := os.ReadFile(path)
			if target, err := os.Readlink(path); err == nil {
				data = []byte(target)
			}
			all[path[len(dir)+1:]] = must(d.Info()).Mode().String() + " " + string(data)
		}
		return nil
	})
	return all
}

// own returns all that is the user's: files, index, stash, HEAD and branches.
func (r *repo) own() map[string]string {
	all := files(r.dir)
	all[".git"] = r.sh(`cksum <"$(git rev-parse --git-path index)"; git stash list; git rev-parse HEAD --symbolic-full-name HEAD
		git for-each-ref refs/heads refs/tags | grep -v sub-agent/`)
	return all
}

// untouched returns a check that what is the user's is as it is now.
func (r *repo) untouched() func() {
	before := r.own()
	return func() {
		r.t.Helper()
		r.equal("the user's checkout", r.own(), before)
	}
}

// needs skips the test unless a script succeeds, or in CI fails it.
func needs(t testing.TB, what, script string) {
	t.Helper()
	if exec.Command("sh", "-c", script).Run() == nil {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s", what)
}
