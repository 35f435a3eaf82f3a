package worktree_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cadre/cadre/internal/worktree"
)

func TestUntidyRepositories(t *testing.T) {
	t.Parallel()
	const odd = `'-rf' 'a b' 'new
line' ':(top)*' 'é"\'`
	for name, c := range map[string]struct{ setup, child, check, want string }{
		"no identity": {"rm ~/.gitconfig", "echo >c", "git log -1 --format=%an sub-agent/coder-0", "cadre"},
		"signing and hooks": {
			`printf '#!/bin/sh\ntouch ~/ran; read answer </dev/tty; exit 1\n' >~/.ask; chmod +x ~/.ask; mkdir -p .git/hooks
			for h in pre-commit commit-msg post-commit post-checkout post-merge post-index-change reference-transaction; do cp ~/.ask .git/hooks/$h; done
			for s in commit.gpgSign merge.verifySignatures merge.autoStash log.showSignature; do git config $s true; done
			git config branch.main.mergeOptions '--no-ff --squash'; git config gpg.program ~/.ask; git config core.fsmonitor ~/.ask`,
			"echo >c", "cat c; ls ~", "",
		},
		"odd names": {"for f in " + odd + `; do echo mine >"./$f"; done; git add -A; git commit -qm odd`, "for f in " + odd + `; do echo child >>"./$f"; done`, "cat ./* | grep -c child", "5"},
		"autocrlf": {
			"git config core.autocrlf true; git config core.safecrlf true; rm a b; git checkout -q a b", `grep -q "$(printf '\r')" a; printf 'x\r\n' >>a; echo y >c`,
			`grep -c "$(printf '\r')" a; git diff --shortstat sub-agent/coder-0~ sub-agent/coder-0`, "10| 2 files changed, 2 insertions(+)",
		},
		"split index": {"git config core.splitIndex true; git update-index --split-index", "echo child >a", "git diff sub-agent/coder-0 -- a", ""},
		"sparse": {
			"mkdir in out; echo >in/f; echo >out/f; echo kept >out/g; git add -A; git commit -qm more; git sparse-checkout set --sparse-index in",
			"test ! -e out; echo child >in/f; mkdir out; echo child >out/f", "cat in/f; git diff sub-agent/coder-0 -- out; git show HEAD:out/g; test ! -e out/g", "child|kept",
		},
		"nested repository":  {"git init -q inner; echo mine >inner/f", "test ! -e inner; echo >c", "cat inner/f", "mine"},
		"links and modes":    {"", "chmod +x a; rm b; ln -s a b", "test -x a; readlink b", "a"},
		"renamed and edited": {"", "mv a z; sub z 1 child", "test ! -e a; head -n1 z", "child"},
	} {
		for status, dirt := range map[string]string{"commits": ":", "edits": "echo mine >u"} {
			t.Run(name+"/"+status, func(t *testing.T) {
				r := newRepo(t, c.setup+"\n"+dirt)
				r.env = append(r.env, "GIT_DIR=/nowhere", "GIT_WORK_TREE=/", "GIT_INDEX_FILE=/nowhere", "GIT_OBJECT_DIRECTORY=/nowhere", "GIT_ICASE_PATHSPECS=1")
				r.c, r.env = r.open(r.dir), environment(r.home)
				r.merges("true", status, r.child("coder-0", c.child))
				r.prints(r.dir, c.check, c.want)
			})
		}
	}
}

func TestOperationInProgress(t *testing.T) {
	t.Parallel()
	for _, operation := range []string{"rebase", "merge", "cherry-pick"} {
		t.Run(operation, func(t *testing.T) {
			r := newRepo(t, "git switch -qc other; sub a 5 x; git commit -qam x; git switch -q main; sub a 5 y; git commit -qam y; ! git "+operation+" other")
			asBefore := r.untouched()
			tree := r.child("coder-0", "grep '<<<<<<<' a; echo >c")
			_, err := r.c.Branches().Merge(r.ctx, []worktree.Tree{tree}, worktree.MergeOptions{})
			r.mentions(err, operation+" is in progress")
			asBefore()
			r.sh("git " + operation + " --abort")
			r.merges("", "commits", tree)
			r.prints(r.dir, "git show --format= --name-only", "c")
		})
	}
}

func TestSubmodules(t *testing.T) {
	t.Parallel()
	r := newRepo(t, `git init -q ~/lib; echo lib >~/lib/f; git -C ~/lib add f; git -C ~/lib commit -qm lib
		git -c protocol.file.allow=always submodule -q add ~/lib lib; git commit -qm lib; git config submodule.recurse true; echo mine >>lib/f`)
	tree := r.spawn("coder-0")
	e := r.work(tree, "cat lib/f >c")
	r.equal("files and omissions", [][]string{e.Files, e.Omitted}, [][]string{{"c"}, nil})
	r.merges("cmp c lib/f", "commits", tree)
	r.equal("omitted", r.work(tree, "echo child >>lib/f").Omitted, []string{"lib"})
	r.mentions(r.clean(false), "no commit holds, in lib")
	r.work(tree, "rm -r lib")
	r.mentions(r.merges("", "conflict", tree)[0].Detail, "submodules")
	r.prints(r.dir, "cat lib/f", "lib|mine")
}

func TestARepositoryAddedWithoutGitmodulesIsASubmodule(t *testing.T) {
	t.Parallel()
	for _, index := range []string{"--index-version 2", "--index-version 4", "--split-index"} {
		r := newRepo(t, `git init -q lib; echo lib >lib/f; git -C lib add f; git -C lib commit -qm lib
			git add lib 2>/dev/null; git commit -qm lib; git update-index `+index)
		tree := r.spawn("coder-0")
		r.equal("omitted", r.work(tree, "cat lib/f >c; sleep 0.02; echo child >lib/new").Omitted, []string{"lib"})
		r.equal("conflicts", r.merges("", "conflict", tree)[0].Files, []string{"lib/new"})
		r.mentions(r.clean(false), "no commit holds, in lib")
	}
}

func TestAMergeAddsNoFileInsideANestedRepository(t *testing.T) {
	t.Parallel()
	r := newRepo(t, "git init -q inner; echo mine >inner/f")
	tree := r.child("coder-0", "mkdir inner; echo child >inner/new; echo >inner.txt")
	refused := r.merges("", "conflict", tree)[0]
	r.equal("files", refused.Files, []string{"inner/new"})
	r.mentions(refused.Detail, "inside another repository")

	r.work(tree, "rm -r inner")
	r.merges("", "commits", tree)
	r.prints(r.dir, "git ls-files 'inner*'; ls inner", "inner.txt|f")
}

func TestLFS(t *testing.T) {
	t.Parallel()
	needs(t, "git-lfs", "git lfs version")
	r := newRepo(t, `git lfs install --local; git lfs track '*.bin'; echo small >x.bin
		printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 5\n' 1 >absent.bin; git add -A; git commit -qm lfs`)
	r.merges("grep -x 9999 x.bin", "commits", r.child("coder-0", "grep small x.bin; grep oid absent.bin; seq 9999 >x.bin"))
	r.prints(r.dir, "git status --short; tail -n1 x.bin; git show HEAD:x.bin | tail -n1", "9999|size 48888")
}

func TestStuckFilterEndsWithItsContext(t *testing.T) {
	t.Parallel()
	r := newRepo(t, "mkfifo ~/reached ~/never; git config filter.stuck.clean 'echo >~/reached; cat ~/never'; echo 'c filter=stuck' >.gitattributes; echo >c")
	ctx, cancel := context.WithCancel(r.ctx)
	go func() {
		_, _ = os.ReadFile(r.home + "/reached")
		cancel()
	}()
	_, err := r.c.Snapshot(ctx)
	r.equal(fmt.Sprint(err), errors.Is(err, context.Canceled), true)
}

// edits draws a script that makes a mess of a checkout.
func edits(t *rapid.T, who string, verbs ...string) string {
	name := rapid.SampledFrom([]string{"a", "b", "c", "d", "d/e", "-n", "s p", "l\nf", "x.log", "d/y.log", ".gitignore"})
	verb := rapid.SampledFrom(append(verbs,
		`echo `+who+` >>"$f"`, `sub "$f" 2 `+who, `rm -rf "$f"`, `chmod +x "$f"`, `mv "$f" "$g"`, `rm -rf "$f"; ln -s nowhere.log "$f"`, `rm -f d; mkdir -p d; echo `+who+` >d/e`))
	step := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf("(f='./%s' g='./%s'; %s) || true", name.Draw(t, "f"), name.Draw(t, "g"), verb.Draw(t, "verb"))
	})
	return strings.Join(rapid.SliceOfN(step, 2, 8).Draw(t, who), "\n")
}

func TestUsersWorkSurvives(t *testing.T) {
	t.Parallel()
	type situation struct{ user, child string }
	situations := rapid.Custom(func(t *rapid.T) situation {
		return situation{
			edits(t, "user", `git add -A`, `git add -f "$f"`, `git add -N "$f"`, `git rm -r --cached "$f"`, `git stash`),
			edits(t, "child", `git add -A; git commit -m own`),
		}
	})
	for seed := range 25 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := situations.Example(seed)
			t.Logf("user:\n%s\nchild:\n%s", s.user, s.child)
			r := newRepo(t, s.user)
			asBefore, before := r.untouched(), files(r.dir)
			tree := r.spawn("coder-0")
			asBefore()
			changed := r.work(tree, s.child).Files
			must(r.c.Branches().Merge(r.ctx, []worktree.Tree{tree}, r.verifying("rm -rf ./*; false")))
			asBefore()
			r.clean(false)
			asBefore()
			if len(changed) == 0 {
				return
			}

			// A merge that goes through changes just the child's files, to the child's bytes.
			want, theirs := maps.Clone(before), files(tree.Dir)
			if r.merged(tree) {
				for _, name := range changed {
					if want[filepath.FromSlash(name)] = theirs[name]; theirs[name] == "" {
						delete(want, name)
					}
				}
			}
			r.clean(true)
			r.equal("files", files(r.dir), want)
		})
	}
}

func (r *repo) merged(tree worktree.Tree) bool {
	return must(r.c.Branches().Merge(r.ctx, []worktree.Tree{tree}, worktree.MergeOptions{}))[0].Status != worktree.Conflict
}
