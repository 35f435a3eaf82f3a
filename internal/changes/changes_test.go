package changes_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cadre/cadre/internal/changes"
	"github.com/cadre/cadre/internal/worktree"
)

// A folder is a workspace with its store.
type folder struct {
	testing.TB
	*changes.Store
	opts  changes.Options
	ctx   context.Context
	turns int
}

// newFolder runs setup in a new workspace.
func newFolder(t testing.TB, setup string) *folder {
	home, err := filepath.EvalSymlinks(t.TempDir())
	f := &folder{TB: t, ctx: t.Context()}
	f.must(err)
	dir := filepath.Join(home, "work")
	f.must(os.Mkdir(dir, 0o755))
	env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	f.opts = changes.Options{
		State: filepath.Join(home, "state"), Root: dir, Dir: dir, Env: env,
		Checkout: sync.OnceValues(func() (*worktree.Checkout, error) { return worktree.Open(t.Context(), dir, env) }),
	}
	f.sh(setup)
	f.reopen()
	return f
}

// reopen gives f a store of its own, as another process would have.
func (f *folder) reopen() {
	f.Store = changes.New(f.opts)
	f.Cleanup(f.Close)
}

const helpers = `set -e; commit() { git init -qb main; git add -A; git -c gc.auto=0 -c maintenance.auto=false -c user.name=t -c user.email=t@example.invalid commit -qm c; }
grow() { dd if=/dev/null of="$1" bs=1 seek=104857601 2>/dev/null; }
sub() { sed "$1" "$2" >../edited; cat ../edited >"$2"; }
`

func (f *folder) sh(script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-c", helpers+script)
	cmd.Dir, cmd.Env = f.opts.Dir, f.opts.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

func (f *folder) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *folder) equal(got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("-want +got:\n%s", diff)
	}
}

func (f *folder) begin() *changes.Recording {
	f.Helper()
	r, err := f.BeginCommand(f.ctx, changes.Turn{Session: "s", ID: fmt.Sprint(f.turns)}, "agent")
	f.must(err)
	return r
}

// end returns the files that changed, with a * after each shared one.
func (f *folder) end(r *changes.Recording) string {
	f.Helper()
	files, err := r.End(f.ctx)
	f.must(err)
	var names []string
	for _, file := range files {
		name := strings.TrimPrefix(file.Path, f.opts.Root+"/")
		if file.Shared {
			name += "*"
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

// command runs an agent's command in the present turn.
func (f *folder) command(script string) string {
	f.Helper()
	r := f.begin()
	f.sh(script)
	return f.end(r)
}

// turn runs an agent's command in a new turn.
func (f *folder) turn(script string) string {
	f.Helper()
	f.turns++
	return f.command(script)
}

func (f *folder) undo() changes.Reverted {
	f.Helper()
	r, err := f.Undo(f.ctx, false)
	f.must(err)
	return r
}

func (f *folder) redo() {
	f.Helper()
	_, err := f.Redo(f.ctx, false)
	f.must(err)
}

// files returns the mode and content of all that is in the workspace, apart from .git.
func (f *folder) files() map[string]string {
	all := map[string]string{}
	f.must(filepath.WalkDir(f.opts.Root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.Name() == ".git" {
			return errOr(err, fs.SkipDir)
		}
		info, err := d.Info()
		content, notLink := os.Readlink(path)
		if notLink != nil {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		all[strings.TrimPrefix(path, f.opts.Root)] = info.Mode().String() + " " + content
		return err
	}))
	return all
}

func errOr(err, other error) error {
	if err != nil {
		return err
	}
	return other
}

func TestUndoAndRedoAreExact(t *testing.T) {
	const files = `printf 'one\r\n' >crlf; chmod 600 crlf; printf '\0\1' >binary; : >empty; ln -s crlf link
		mkdir -p dir/sub hollow; echo x >dir/sub/f; chmod 700 dir; echo '* text=auto' >.gitattributes; echo plain >plain; `
	for name, script := range map[string]string{
		"content":        `echo more >>crlf; printf '\0\2' >binary; echo >empty; echo >>plain`,
		"same size":      `echo PLAIN >plain`,
		"time put back":  `touch -r plain ../time; echo PLAIN >plain; touch -r ../time plain`,
		"modes":          `chmod 755 crlf dir`,
		"removal":        `rm -r crlf dir link hollow empty plain`,
		"creation":       `mkdir -p new/deep; echo >new/deep/f; ln -s nowhere new/link`,
		"rename":         `mv dir moved`,
		"file to folder": `rm plain; mkdir plain; echo >plain/f`,
		"folder to file": `rm -r dir; echo >dir`,
		"folder to link": `mv dir real; ln -s real dir`,
		"link to file":   `rm link; echo >link`,
		"odd names":      `echo >'a b"c'; echo >"$(printf 'line\nbreak')"; echo >'-x[1]'`,
		"newly ignored":  `echo more >>plain; echo y >dir/sub/f; printf 'plain\ndir\n' >.gitignore`,
	} {
		for _, git := range []string{"", "commit"} {
			t.Run(name+" "+git, func(t *testing.T) {
				t.Parallel()
				f := newFolder(t, files+git)
				before := f.files()
				f.turn(script)
				after := f.files()
				f.reopen()
				f.undo()
				f.equal(f.files(), before)
				f.redo()
				f.equal(f.files(), after)
				f.undo()
				f.equal(f.files(), before)
			})
		}
	}
}

// A scan trusts a folder's old listing and a file's stamp only once they are older than a clock tick.
func TestChangesAreSeenHoweverSoonOrLateTheyCome(t *testing.T) {
	f := newFolder(t, "mkdir -p a/b; echo 0 >a/b/f")
	for i := range 40 {
		if i%10 == 0 {
			f.turn("sleep 0.05")
			f.turn("true")
		}
		r := f.begin()
		f.must(os.WriteFile(f.opts.Dir+"/a/b/f", fmt.Append(nil, (i+1)%2), 0o644))
		f.must(os.WriteFile(fmt.Sprint(f.opts.Dir, "/a/new", i), nil, 0o644))
		f.equal(f.end(r), fmt.Sprint("a/b/f a/new", i))
	}
}

func TestUndoWalksBackThroughTheTurnsThatChangedSomething(t *testing.T) {
	f := newFolder(t, "echo 0 >a; echo '*.pyc' >.gitignore")
	f.turn("echo 1 >a")
	f.turn("echo 2 >a")
	f.command("echo 3 >a")
	f.equal(f.turn("touch a; mkdir logs; echo >logs/x.pyc; echo >temp"), "temp")
	f.command("rm temp")
	for _, want := range []string{"1", "0"} {
		f.undo()
		f.equal(f.sh("cat a"), want)
	}
	_, err := f.Undo(f.ctx, false)
	f.equal(errors.Is(err, changes.ErrNothingToUndo), true)
	for _, want := range []string{"1", "3"} {
		f.redo()
		f.equal(f.sh("cat a"), want)
	}
	_, err = f.Redo(f.ctx, false)
	f.equal(errors.Is(err, changes.ErrNothingToRedo), true)
}

func TestTheUsersEditsStay(t *testing.T) {
	f := newFolder(t, "seq 6 >a")
	f.turn("sub s/1/agent/ a; mkdir new; echo >new/f")
	f.sh("sub s/3/between/ a")
	f.command("sub s/5/agent/ a")
	f.sh("sub s/6/after/ a; chmod 700 a; echo mine >new/mine")
	f.undo()
	f.equal(f.sh("cat a; ls new; test -x a"), "1 2 between 4 5 after mine")
	f.redo()
	f.equal(f.sh("cat a; ls new"), "agent 2 between 4 agent after f mine")
}

func TestConflictsAreNamedAndForceCanBeRedone(t *testing.T) {
	f := newFolder(t, "seq 9 >a; echo old >b; echo old >c")
	f.turn("sub s/5/agent/ a; echo >made; rm b; echo new >c")
	f.sh("sub 's/agent/mine/; s/6/too/' a; sub s/9/apart/ a; { echo top; cat a; } >../a; cat ../a >a; echo mine >>made; echo mine >b")
	mine := f.files()
	_, err := f.Undo(f.ctx, false)
	conflict, _ := errors.AsType[*changes.ConflictError](err)
	f.equal(fmt.Sprint(conflict.Conflicts), "[a (lines 6-7) b made]")
	f.equal(f.files(), mine)

	_, err = f.Undo(f.ctx, true)
	f.must(err)
	f.equal(f.sh("cat a b c; ls"), "top 1 2 3 4 5 6 7 8 apart old old a b c")
	f.turn("echo >later") // a new turn does not discard what undo saved
	f.Close()
	f.redo()
	f.sh("rm later")
	f.equal(f.files(), mine)
}

func TestUndoNeverRemovesWhatIsInTheWay(t *testing.T) {
	f := newFolder(t, "echo >a; mkdir d ../elsewhere; echo >d/f")
	f.turn("rm -r a d; mkdir a")
	f.sh("echo mine >a/mine; ln -s ../elsewhere d")
	mine := f.files()
	_, err := f.Undo(f.ctx, true)
	f.equal(strings.Contains(fmt.Sprint(err), "in the way of a, d/f"), true)
	f.equal(f.files(), mine)
	f.equal(f.sh("ls ../elsewhere"), "")
}

func TestIgnoredFiles(t *testing.T) {
	f := newFolder(t, `mkdir out; echo old >out/tracked; echo old >skipped; commit; git update-index --skip-worktree skipped
		printf 'out\n.env\nkeys\n' >.gitignore; mkdir keys; echo mine | tee .env keys/k out/written >/dev/null; echo skipped >.ignore`)
	before := f.files()
	r, err := f.BeginWrite(f.ctx, changes.Turn{Session: "s", ID: "0"}, []string{f.opts.Dir + "/out/written"})
	f.must(err)
	f.sh("echo tool >out/written")
	f.equal(f.end(r), "out/written")
	// The files that a command stops ignoring are not its own.
	f.equal(f.command("echo new | tee out/tracked out/written skipped; echo out >.gitignore"), ".gitignore out/tracked out/written skipped")
	f.undo()
	f.equal(f.files(), before)
}

func TestAWriteThatNamesItsFilesOneByOne(t *testing.T) {
	f := newFolder(t, "echo old >from")
	before := f.files()
	r, err := f.BeginWrite(f.ctx, changes.Turn{}, []string{f.opts.Dir + "/from"})
	f.must(err)
	f.must(r.Add(f.ctx, []string{f.opts.Dir + "/new/to", f.opts.State}))
	f.sh("mkdir new; mv from new/to")
	f.equal(f.end(r), "from new/to")
	f.undo()
	f.equal(f.files(), before)
}

func TestAWorkspaceThatItsRepositoryIgnoresIsRecorded(t *testing.T) {
	f := newFolder(t, "mkdir scratch other; echo >.bashrc; commit; echo '*' >.gitignore")
	f.opts.Dir += "/scratch"
	f.reopen()
	f.equal(f.turn("echo >made; echo >../other/outside"), "scratch/made")

	f.opts.Dir = f.opts.Root + "/other"
	f.reopen()
	_, err := f.Undo(f.ctx, false)
	f.equal(errors.Is(err, changes.ErrNothingToUndo), true)
}

func TestLargeFilesAreNamedAndLeft(t *testing.T) {
	f := newFolder(t, "grow big; echo small >grows; mkfifo pipe")
	r := f.begin()
	f.equal(r.NotCopied, []string{"big"})
	f.sh("echo >>big; grow grows; grow new; echo >a")
	f.equal(f.end(r), "a big grows new")
	f.equal(f.undo(), changes.Reverted{Files: []string{"a"}, DuringCommands: []string{"a"}, Large: []string{"big", "grows", "new"}})
	f.equal(f.sh("find . ../state -size +200000 | sort"), "./big ./grows ./new")
}

func TestUnreadableFilesAreNamedAndLeft(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root can read every file")
	}
	f := newFolder(t, "echo >log; mkdir closed; echo >closed/f; chmod 0 log closed")
	r := f.begin()
	f.equal(r.NotCopied, []string{"log"})
	f.sh("echo >a; chmod 700 closed")
	f.equal(f.end(r), "a")
	f.undo()
	f.equal(f.sh("ls . closed"), ".: closed log closed: f")
}

func TestOnlyNewContentIsCopied(t *testing.T) {
	f := newFolder(t, "seq 100000 >tracked; commit; seq 200000 >data")
	large := func() string { f.Close(); return f.sh("find ../state -path '*objects*' -size +100 | wc -l") }
	f.turn("echo 1 >a")
	f.equal(large(), "1")
	f.sh("echo mine >>data")
	f.turn("echo 2 >a")
	f.equal(large(), "1")
	f.must(f.Clear(f.ctx))
	f.equal(large(), "0")
}

func TestAFileThatLeavesGitIsCopied(t *testing.T) {
	f := newFolder(t, "echo >a; commit; echo staged >b; git add b")
	f.turn("true")
	f.sh("git rm -q --cached b; git prune")
	f.turn("rm b")
	f.undo()
	f.equal(f.sh("cat b"), "staged")
}

func TestOverlappingRecordings(t *testing.T) {
	f := newFolder(t, "")
	other := *f
	other.reopen()
	first := f.begin()
	f.sh("echo >first")
	second := other.begin()
	f.sh("echo >either")
	write, err := f.BeginWrite(f.ctx, changes.Turn{Session: "s", ID: "0"}, []string{f.opts.Dir + "/written"})
	f.must(err)
	f.sh("echo >written")
	f.equal(f.end(first), "either* first")
	f.equal(f.end(write), "written")
	_, err = f.Undo(f.ctx, false)
	f.equal(strings.Contains(fmt.Sprint(err, f.Clear(f.ctx)), "is changing files here"), true)
	f.sh("echo >second")
	f.equal(other.end(second), "either* second")
	f.equal(f.undo(), changes.Reverted{
		Files: []string{"either", "first", "second", "written"}, DuringCommands: []string{"either", "first", "second"}, Shared: []string{"either"},
	})
}

func TestAKilledCommandCanBeUndone(t *testing.T) {
	f := newFolder(t, "echo old >a")
	r := f.begin()
	f.sh("echo agent >a")
	r.Abandon()
	f.reopen()
	f.undo()
	f.equal(f.sh("cat a"), "old")

	// What changes well after the process's last sign of life is the user's.
	r = f.begin()
	r.Abandon()
	f.sh("touch -t 200001010000 ../state/changes/*/leases/*; echo mine >a")
	_, err := f.Undo(f.ctx, false)
	f.equal(errors.Is(err, changes.ErrNothingToUndo), true)
}

func TestAKilledUndoIsFinishedAndNotRepeated(t *testing.T) {
	f := newFolder(t, "echo old | tee a b c d")
	f.turn("echo >earlier")
	f.turn("echo new | tee a b c; rm d; mkdir d")
	f.must(f.StoreUndoPlan())
	f.sh("echo old >a; echo half >.cadre-undo.tmp; echo mine >>c; rmdir d") // the kill, and then the user
	f.reopen()
	r, err := f.Undo(f.ctx, false)
	f.equal(r.Files, []string{"a", "b", "d"})
	f.equal(strings.Contains(fmt.Sprint(err), "c (it has just been changed)"), true)
	f.undo()
	f.equal(f.sh("cat a b c d; ls -A"), "old old old mine old a b c d earlier")
	f.redo() // The two parts of the undo have become one.
	f.equal(f.sh("cat a b c; test -d d"), "new new new mine")
}

func TestDiffAppliesAndHidesDeniedFiles(t *testing.T) {
	f := newFolder(t, "seq 3 >a; echo gone >b; echo >run; commit; echo SALARY 1 >private")
	f.turn(`echo 4 >>a; rm b; chmod +x run; printf new >'c "d"'`)
	diff, err := f.Diff(f.ctx)
	f.must(err)
	after := f.files()
	f.undo()
	f.must(os.WriteFile(f.opts.Dir+"/../patch", []byte(diff), 0o600))
	f.sh("git apply ../patch")
	f.equal(f.files(), after)

	f.turn("echo SALARY 2 >private")
	f.opts.Hidden = func(path string) bool { return filepath.Base(path) == "private" }
	f.reopen()
	f.turn("true") // a session with the rule, which the earlier one lacked
	f.opts.Hidden = nil
	f.reopen()
	diff, err = f.Diff(f.ctx)
	f.must(err)
	f.equal(diff, "diff --git a/private b/private\n[not shown, because a rule denies reading it]\n")
	f.equal(f.sh("grep -rl SALARY ../state || true"), "")
	f.undo()
	f.equal(f.sh("cat private"), "SALARY 1")
}

// BenchmarkCommand measures what recording adds to a command that writes one of 10,000 files.
func BenchmarkCommand(b *testing.B) {
	f := newFolder(b, `printf '*.o\n*.log\n/dist\nbuild/\n.env*\n' >.gitignore`)
	for i := range 10_000 {
		file := filepath.Join(f.opts.Dir, fmt.Sprintf("pkg%d/sub%d/file%d.go", i/500, i/20, i))
		f.must(os.MkdirAll(filepath.Dir(file), 0o755))
		f.must(os.WriteFile(file, []byte(strings.Repeat(fmt.Sprintln("line of file", i), 200)), 0o644))
	}
	f.sh("commit")
	command := func(i int) {
		r := f.begin()
		f.must(os.WriteFile(f.opts.Dir+"/pkg0/sub0/file0.go", fmt.Append(nil, i, f.turns), 0o644))
		f.equal(f.end(r), "pkg0/sub0/file0.go")
	}
	prepare := func() {
		f.Prepare(f.ctx, changes.Turn{Session: "s", ID: fmt.Sprint(f.turns)}, false)
		f.WaitPrepared()
	}
	clearStore := func() { f.must(f.Clear(f.ctx)) }
	// A job always calls Prepare before its first model request. The cases that end in "unprepared"
	// give the worst case, in which the model answers at once.
	for _, c := range []struct {
		name   string
		before func()
	}{
		{"first-ever", func() { clearStore(); prepare() }},
		{"first-of-job", func() { f.Close(); prepare() }},
		{"later", sync.OnceFunc(func() { prepare(); command(-1) })},
		{"first-ever-unprepared", clearStore},
		{"first-of-job-unprepared", f.Close},
	} {
		b.Run(c.name, func(b *testing.B) {
			f.turns++
			for i := 0; b.Loop(); i++ {
				b.StopTimer()
				c.before()
				b.StartTimer()
				command(i)
			}
		})
	}
}

func TestRedoCoversAFileThatWasEditedAfterAKilledUndoWroteIt(t *testing.T) {
	f := newFolder(t, "printf 'old\\nx\\nx\\n' | tee a b")
	f.turn("sub s/old/new/ a; sub s/old/new/ b")
	f.must(f.StoreUndoPlan())
	f.sh("sub s/new/old/ a; echo mine >>a")
	f.equal(f.undo().Files, []string{"a", "b"})
	f.redo()
	f.equal(f.sh("cat a b"), "new x x mine new x x")
}
