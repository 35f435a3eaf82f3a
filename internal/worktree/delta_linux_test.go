package worktree_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/cadre/cadre/internal/worktree"
)

// save runs a script in the replica and brings back its changes. It reports whether a delta was enough.
func (p *pair) save(script string) bool {
	p.t.Helper()
	p.in(p.replica.Root(), script)
	if p.mirror.Put(p.replica.Delta()) {
		return true
	}
	p.equal("conflicts after "+script, p.sync("true"), []string{})
	return false
}

const listing = `find . -name .git -prune -o -name node_modules -prune -o -name '*.log' -o ! -type d -print | sort |
	while read -r f; do echo "$f $(test -x "$f" && echo x) $(readlink "$f" || cksum <"$f")"; done`

func (p *pair) alike(after string) {
	p.t.Helper()
	p.equal("the mirror after "+after, p.in(p.tree.Dir, listing), p.in(p.replica.Root(), listing))
}

func TestWhichChangesNeedGit(t *testing.T) {
	p := newRepo(t, "mkdir d; echo >d/f; git add d; git commit -qm d").pair()
	for _, c := range []struct {
		script string
		delta  bool
	}{
		{"true", true},
		{"echo 10 >>a; echo new >d/new; chmod +x b", true},
		{"sed -i s/1/one/ a; mv b d/b; rm d/new; touch temp; rm temp", true},
		{"mkdir node_modules logs empty; echo >logs/a.log", false},
		{"mkdir node_modules/x; echo >node_modules/x/y", true},
		{"echo >logs/counts", false},
		{"echo >empty/f", false},
		{"echo 2 >>empty/f", true},
		{"mv empty moved", false},
		{"echo 3 >>moved/f", true},
		{"ln -s a link", false},
		{"ln a hard", false},
		{"echo more >>hard", false},
		{"head -c 300000 /dev/zero >large", false},
		{"for i in $(seq 100); do echo >d/$i; done", false},
		{"echo >né", false},
		{"echo more >>.gitignore", false},
	} {
		p.equal("a delta is enough for "+c.script, p.save(c.script), c.delta)
		p.alike(c.script)
	}
}

func TestRandomChangesComeBack(t *testing.T) {
	steps := []string{
		"echo %[3]d >%[1]s", "echo %[3]d >>%[1]s", "echo %[3]d >>%[1]s", "rm -rf %[1]s", "mv -T %[1]s %[2]s", "chmod +x %[1]s",
		"mkdir -p %[1]s", "ln -s nowhere %[1]s", "sed -i s/1/%[3]d/ %[1]s", "cp %[1]s %[2]s", "echo >%[1]s.log",
	}
	names := []string{"a", "b", "c", "d", "d/a", "d/b", "d/e", "d/e/a"}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			p, r := newRepo(t, "mkdir d; seq 3 >d/a; git add d; git commit -qm d").pair(), rand.New(rand.NewPCG(seed, 0))
			for i := range 60 {
				step := fmt.Sprintf(steps[r.IntN(len(steps))], names[r.IntN(len(names))], names[r.IntN(len(names))], i)
				p.save("(" + step + ") || true")
				p.alike(step)
			}
			p.equal("conflicts", p.sync("true"), []string{})
			p.alike("the last shipment")
		})
	}
}

func TestDeltasDoNotPassForChangesMadeHere(t *testing.T) {
	for _, setup := range []string{"", "git config core.autocrlf true", "git sparse-checkout set --no-cone /a"} {
		p := newRepo(t, setup).pair()
		p.equal("a delta is enough", p.save(`sub a 1 one; sub b 1 one; printf 'x\r\n' >new; echo >own.log`), true)
		p.in(p.tree.Dir, "sub a one formatted")
		p.equal("a delta overwrites a change", p.save("sub a 9 nine; sub b one uno; echo y >new"), false)
		for _, dir := range []string{p.tree.Dir, p.replica.Root()} {
			p.prints(dir, `cat a b new | tr -d '\r' | grep '[a-z]'`, "formatted|nine|uno|y")
		}
		p.prints(p.tree.Dir, "ls", "a|b|new")
	}
}

func TestDeltasOutOfTurn(t *testing.T) {
	p := newRepo(t, "").pair()
	next := func(script string) worktree.Delta { p.in(p.replica.Root(), script); return p.replica.Delta() }
	first, second := next("echo 1 >a"), next("echo 2 >b")
	p.equal("the second is taken first", p.mirror.Put(second), false)
	p.sync("echo 3 >a")
	p.equal("the first is still needed", !p.mirror.Put(first), false)
	p.prints(p.tree.Dir, "cat a b", "3|2")
}

func TestNoDeltaWritesOutsideItsTree(t *testing.T) {
	p := newRepo(t, "ln -s ~ out; git add out; git commit -qm link").pair()
	before := files(p.home)
	for _, name := range []string{".git", ".GIT/x", "git~1", "../x", p.home + "/x", "out/x", "out", "a/../b", "a.", `..\x`, "", "."} {
		p.equal(name+" is taken", p.mirror.Put(worktree.Delta{Seq: 1, Files: []worktree.File{{Name: name, Data: []byte("x")}}}), false)
	}
	p.equal("files outside", files(p.home), before)
}

func TestAnIgnoredFileThatIsChangedHereIsNoConflict(t *testing.T) {
	p := newRepo(t, "").pair()
	p.equal("a delta is enough", p.save("echo raw >own.log"), true)
	p.in(p.tree.Dir, "echo formatted >own.log")
	p.equal("conflicts", p.sync("true"), []string{})
	p.prints(p.replica.Root(), "cat own.log; git ls-files own.log", "raw")
}

func TestAFileThatIsExemptFromARuleComesBack(t *testing.T) {
	p := newRepo(t, `printf 'out/*\n!out/kept\n' >>.gitignore; git commit -qam rules`).pair()
	for _, script := range []string{"mkdir out", "echo >out/kept", "rm out/kept; echo >out/x.log; ln -s a link", "echo >out/kept"} {
		p.save(script)
		p.alike(script)
	}
}

func TestATreeWithTooManyFoldersKeepsNoWatches(t *testing.T) {
	p := newRepo(t, "").pair()
	watching := fmt.Sprintf(`cat /proc/%d/fdinfo/* 2>/dev/null | grep -c "^inotify.* ino:$(printf %%x $(stat -c %%i .)) " || true`, os.Getpid())
	p.prints(p.replica.Root(), watching, "1")
	p.replica.WatchAtMost(3)
	p.save("mkdir 1 2 3")
	p.prints(p.replica.Root(), watching, "0")
	p.equal("a delta is enough", p.save("echo more >>a"), false)
	p.prints(p.tree.Dir, "tail -1 a", "more")
}
