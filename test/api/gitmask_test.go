package cadre_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	. "github.com/cadre/cadre/llm/llmtest"
	"github.com/cadre/cadre/tool"
)

// secretHistory gives a denied file versions under an earlier name, in a merge,
// in a stash, in the index and in the working tree. Some are packed and some are not.
func secretHistory(w *world) {
	version := func(n int) string { return fmt.Sprintf("SALARY a\nSALARY b\nSALARY c\nSALARY d\nSALARY %d\n", n) }
	w.write("notes.md", version(1))
	w.write("vault/pin é", "SALARY pin\n")
	w.write(".env", "PORT=80\n")
	w.write(".env.example", "PORT=80\n")
	w.commit()
	w.git("mv notes.md private.md")
	w.write("private.md", version(2))
	w.commit()
	w.git("switch -qc side")
	w.write("side", "side\n")
	w.commit()
	w.git("switch -q main")
	w.git("merge -q --no-ff --no-commit side")
	w.write("private.md", version(3))
	w.commit()
	w.git("gc -q")
	w.write("private.md", version(4))
	w.write("shared", "stashed\n")
	w.git("stash -q")
	w.write("private.md", version(5))
	w.git("add private.md")
	w.write("private.md", version(6))
	w.write("vault/pin é", "SALARY new pin\n")
	w.write("shared", "two\n")
	w.write(".env.example", "PORT=81\n")
	w.git("config alias.past log")
	w.opts.Settings.Deny = []string{"read:private.md", "read:vault", "read:.env"}
}

func TestGitShowsNoDeniedContent(t *testing.T) {
	plain := [][2]string{ // a command, and what it must still show
		{"git log -p --all", "+one"},
		{"git log -p -m -a", "redacted:denied-file]"},
		{"git show HEAD~1", "private.md"},
		{"git show HEAD~2:notes.md", "denied-file"},
		{"git blame HEAD~2 -- notes.md", "denied-file"},
		{"git diff", "-PORT=80\n+PORT=81"},
		{"git diff .", "+two"},
		{"git diff HEAD", "+two"},
		{"git diff --cached", "denied-file"},
		{"git grep -e A -e two", "shared:two"},
		{"git grep -e A -e one HEAD~2", "shared:one"},
		{"git stash show -p", "+stashed"},
		{"git status -v", "modified:   shared"},
		{"git status --short", " M shared"},
	}
	others := [][2]string{
		{"git cat-file -p $(git ls-tree HEAD | grep priv | cut -c13-52)", "denied-file"},
		{"git cat-file --batch-all-objects --batch | grep -a -e SAL -e stashed", "stashed"},
		{"git archive HEAD | tar -xO", "one"},
		{"git -C . past -p", "+one"},
		{"git format-patch --stdout --root", "+one"},
		{"bash -c 'PATH=/usr/bin:/bin; git log -p'", "+one"},
		{"sh review", "+two"},
	}
	for _, mode := range []tool.Mode{tool.ReadOnly, tool.Ask, tool.Edit, tool.Auto} {
		t.Run(string(mode), func(t *testing.T) {
			commands := plain
			if mode == tool.Auto {
				commands = append(commands, others...)
			}
			var steps []Step
			for _, c := range commands {
				steps = append(steps, shell(c[0]))
			}
			w := newRepo(t, Script{"go": append(steps, Say("done"))})
			w.write("review", "git diff HEAD~2\n")
			secretHistory(w)
			w.opts.Settings.Mode = mode
			index := w.read(".git/index")
			w.prompt("go")

			turns := w.asked("go")
			for i, c := range commands {
				output := turns[i+1].News()
				if !strings.Contains(output, c[1]) || strings.Contains(output, "SALARY") {
					t.Errorf("%s: want %q and no denied content in:\n%s", c[0], c[1], output)
				}
			}
			equal(t, w.read(".git/index"), index)
		})
	}
}

func TestGitStoresTheRealContentOfDeniedFiles(t *testing.T) {
	w := newRepo(t, Script{"go": {shell("git add -A && git -c user.name=a -c user.email=a@b commit -qm all && git show"), Echo}})
	secretHistory(w)
	w.write("vault/new", "SALARY staged\n")
	w.git("add vault/new")
	shown := w.prompt("go").Response
	has(t, shown, "+two", "vault/new")
	lacks(t, shown, "SALARY")
	has(t, w.git("show HEAD:private.md HEAD:vault/new"), "SALARY 6", "SALARY staged")
	w.git("fsck --strict")
}

func TestGitWritesNeitherShowNorTrackADeniedFile(t *testing.T) {
	commands := [][2]string{ // a command, and what it must print
		{"git add -A", "start to track (git would add 'vault/new é')"},
		{"git -C . add -N -f . && git diff", "'sub/.env'"},
		{"yes n | git add -p", "is refused"},
		{"yes n | git checkout -p", "is refused"},
		{"yes n | git reset -p HEAD~2", "is refused"},
		{"git commit -av --dry-run", "is refused"},
		{"git rebase --show-current-patch", "git show REBASE_HEAD"},
		{"git mv conf config", "denied"},
		{"git add shared && git status --short", "M  shared"},
	}
	var steps []Step
	for _, c := range commands {
		steps = append(steps, shell(c[0]))
	}
	w := newRepo(t, Script{"go": append(steps, Say("done"))})
	w.write(".gitignore", "sub/.env\nprod.yml\n")
	w.write("conf/dev.yml", "dev\n")
	w.write("sub/main.go", "package main\n")
	secretHistory(w)
	for _, name := range []string{"vault/new é", "sub/.env", "conf/prod.yml"} {
		w.write(name, "SALARY untracked\n")
	}
	w.opts.Settings.Deny = append(w.opts.Settings.Deny, "read:conf/prod.yml")
	w.prompt("go")

	for i, c := range commands {
		if output := w.asked("go")[i+1].News(); !strings.Contains(output, c[1]) || strings.Contains(output, "SALARY") {
			t.Errorf("%s: want %q and no denied content in:\n%s", c[0], c[1], output)
		}
	}
	lacks(t, w.git("ls-files"), "vault/new", "sub/.env", "config/")
}

func TestVerifyOutsideTheSandboxShowsNoDeniedContent(t *testing.T) {
	verify := func(script string) (w *world, shown string) {
		w = newRepo(t, Script{"go": {task("child", nil), Echo}, "child": {write("check.sh", script), Say("done")}})
		w.write(".env", "PIN=1234\r\nURL='db.internal/payroll'\n")
		w.opts.Env = append(w.opts.Env, "TMPDIR="+t.TempDir(), "URL=db.internal/payroll")
		w.opts.Settings.Deny, w.opts.Settings.Verify = []string{"read:.env"}, "sh check.sh"
		return w, w.prompt("go").Response
	}

	// Neither a short value nor a changed one can be recognised in the output.
	w, shown := verify(`seq 20000; cat .env; . ./.env; echo "pin is $PIN"; tr a-z A-Z <.env; exit 1`)
	has(t, shown, "exit 1", "may have opened .env")
	lacks(t, shown, "pin is", "PAYROLL")
	saved, err := os.ReadFile(regexp.MustCompile(`/\S+/cadre-check-\d+\.log`).FindString(shown))
	must(t, err)
	has(t, string(saved), "pin is 1234")
	lacks(t, string(saved), "payroll")
	must(t, filepath.WalkDir(filepath.Dir(w.dir), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasPrefix(filepath.Base(path), "shell-") {
			t.Errorf("agents can read the whole output in %s", path)
		}
		return err
	}))

	_, shown = verify("grep PIN .env")
	has(t, shown, "exit 0")
	lacks(t, shown, "1234")

	if runtime.GOOS == "linux" { // Other systems do not tell which files were opened.
		_, shown = verify(`ls -l .env; echo "url is $URL"; exit 1`)
		has(t, shown, "exit 1", "url is [cadre:"+"redacted:denied-file]")
	}
}

func TestGitHidesAConflictInADeniedFile(t *testing.T) {
	w := newRepo(t, Script{"go": {shell("git cherry-pick -n side >/dev/null"), shell("git diff"), Echo}})
	for _, step := range []string{"branch side", "switch -q side", "switch -q main"} {
		w.write("private.md", "SALARY "+step+"\n")
		w.write("shared", step+"\n")
		w.commit()
		w.git(step)
	}
	w.write("private.md", "SALARY last\n")
	w.commit()
	w.opts.Settings.Deny = []string{"read:private.md"}
	shown := w.prompt("go").Response
	has(t, w.read("private.md"), "<<<<<<<")
	has(t, shown, "<<<<<<<", "shared")
	lacks(t, shown, "SALARY")
}

func TestGitHidesDeniedFilesOfANestedRepository(t *testing.T) {
	w := newRepo(t, Script{"go": {shell("cd inner && git log -p"), Echo}})
	inner := &world{t: t, dir: filepath.Join(w.dir, "inner"), opts: w.opts}
	must(t, os.Mkdir(inner.dir, 0o755))
	inner.git("init -qb main --object-format=sha256")
	inner.write("private.md", "SALARY\n")
	inner.write("public.md", "hello\n")
	inner.commit()
	w.opts.Settings.Deny = []string{"read:private.md"}
	shown := w.prompt("go").Response
	has(t, shown, "+hello")
	lacks(t, shown, "SALARY")
}

func TestGitIsMaskedInAWorktree(t *testing.T) {
	for _, mode := range []tool.Mode{tool.Edit, tool.Auto} {
		w := newRepo(t, Script{"go": {isolated("child"), Echo}, "child": {write("new", "x\n"), shell("git log -p --all && git status --short"), Echo}})
		secretHistory(w)
		w.opts.Settings.Mode = mode
		w.prompt("go")
		shown := w.last("child").News()
		has(t, shown, "+two", "?? new", "[exit 0]")
		lacks(t, shown, "SALARY", " M private.md")
	}
}
