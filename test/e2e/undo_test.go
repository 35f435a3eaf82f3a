//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cadre/cadre/llm/llmtest"
)

func TestUndoForceAndRedoOutsideARepository(t *testing.T) {
	l := newLab(t, script{"job": {shell("echo agent >> README.md"), say("done")}})
	l.sh("rm -rf .git").exits(0)
	l.cadre("redo").complains(2, "nothing to redo")
	l.cadre("-p", "job", "--yes").exits(0)
	l.write("README.md", "# Sample\nagent, and mine\n")
	l.cadre("undo").complains(2, "README.md (line 2)", "cadre undo --force")
	l.cadre("undo", "--force").exits(0).stdout.has("README.md (changed while a command ran)")
	equal(t, l.read("README.md"), "# Sample\n")
	l.sh("mkdir sub; cd sub; cadre redo").exits(0)
	equal(t, l.read("README.md"), "# Sample\nagent, and mine\n")

	l.cadre("clean", "--force").exits(0)
	l.cadre("undo").complains(2, "no turn has changed files")
	l.sh("find ~/.local/state/cadre/changes -type f -size +0").stdout.is("")
}

func TestUndoFinishesAKilledTurn(t *testing.T) {
	l := newLab(t, script{"job": {shell(detach + "echo agent > README.md; echo >&3; wait"), say("done")}})
	tether := l.tether()
	p := l.start("-p", "job", "--yes", "--mode", "auto")
	tether.awaitLine()
	l.cadre("undo").complains(2, "is changing files here")
	p.kill()
	l.cadre("undo").exits(0)
	equal(t, l.read("README.md"), "# Sample\n")
}

// A history is a random series of what agents and the user do in one repository.
// Each line that the user writes is unique, and no agent removes one.
type history struct {
	*lab
	*rand.Rand
	log   []string
	lines []string // that the user has written

	// doubtful holds the user's lines that an undo may take away: those written
	// so soon after a kill that they pass for the command's, and those that --force has replaced.
	doubtful map[string]bool
	killed   bool
}

var userLine = regexp.MustCompile(`user-\d+;`)

func TestRandomHistoriesLoseNothingOfTheUsers(t *testing.T) {
	for round := range uint64(*rounds+1) / 2 {
		t.Run(fmt.Sprint("seed ", *seed+round), func(t *testing.T) {
			h := &history{lab: newLab(t, script{}), Rand: rand.New(rand.NewPCG(*seed+round, 0)), doubtful: map[string]bool{}}
			defer func() { t.Log(strings.Join(h.log, "\n")) }()
			h.git("branch -M one && git branch two")
			steps := []func(){h.edit, h.edit, h.edit, h.turn, h.turn, h.turn, h.undo, h.undo, h.undo, h.redo, h.commit, h.switchBranch, h.merge, h.clean, h.killTurn, h.killUndo}
			for range 30 {
				steps[h.IntN(len(steps))]()
				if lost := slices.DeleteFunc(h.missing(h.text()), func(line string) bool { return h.doubtful[line] }); len(lost) > 0 {
					t.Fatalf("these lines of the user's are gone: %q", lost)
				}
			}
			seen := h.text()
			for h.run("redo", "--force") {
				seen += h.text()
			}
			if lost := h.missing(seen); len(lost) > 0 {
				t.Fatalf("no redo restores these lines of the user's: %q", lost)
			}
		})
	}
}

func (h *history) note(format string, args ...any) {
	h.log = append(h.log, fmt.Sprintf(format, args...))
}

func (h *history) file() string { return []string{"README.md", "a", "b", "dir/c"}[h.IntN(4)] }

func (h *history) git(line string) {
	h.note("git %s", line)
	h.sh("git -c user.name=test -c user.email=test@example.invalid " + line).exits(0)
}

// run reports whether a command of cadre's succeeded.
func (h *history) run(args ...string) bool {
	p := h.cadre(args...)
	h.note("cadre %s: %q %q", strings.Join(args, " "), p.stdout, p.stderr)
	return p.cmd.ProcessState.Success()
}

func (h *history) files() map[string]string {
	files := map[string]string{}
	must(h, filepath.WalkDir(h.repo, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case d.Name() == ".git":
			return fs.SkipDir
		case !d.IsDir():
			name, _ := filepath.Rel(h.repo, path)
			files[name] = h.read(name)
		}
		return err
	}))
	return files
}

// text returns what is in the files, and in the user's commits.
func (h *history) text() string {
	return fmt.Sprint(h.files()) + h.sh("git log -p one two").exits(0).stdout.String()
}

func (h *history) missing(text string) []string {
	found := userLine.FindAllString(text, -1)
	return slices.DeleteFunc(slices.Clone(h.lines), func(line string) bool { return slices.Contains(found, line) })
}

// edit inserts a line of the user's, or adds their words to a line.
func (h *history) edit() {
	name, line := h.file(), fmt.Sprintf("user-%d;", len(h.lines))
	h.lines, h.doubtful[line] = append(h.lines, line), h.killed
	data, _ := os.ReadFile(h.path(name))
	lines := strings.SplitAfter(string(data), "\n")
	h.write(name, strings.Join(slices.Insert(lines, h.IntN(len(lines)), line+[]string{"\n", "\n", " "}[h.IntN(3)]), ""))
	h.note("edit %s: %q", name, h.read(name))
}

// command returns one that changes files in one step, so that a kill cannot make it lose a line.
func (h *history) command() string {
	name, id := h.file(), len(h.log)
	return "mkdir -p dir; " + []string{
		fmt.Sprintf("echo agent-%d >> %s", id, name),
		fmt.Sprintf("echo agent-%d | tee -a a b dir/c", id),
		fmt.Sprintf("mv %s moved-%d", name, id),
		fmt.Sprintf("sed -i '/^agent-[0-9]*$/d' %s", name),
		fmt.Sprintf("grep -q user %[1]s || rm -f %[1]s", name),
	}[h.IntN(5)]
}

func (h *history) job() {
	command := h.command()
	h.note("the agent will run: %s", command)
	h.serve(script{"job": {shell(command), write(fmt.Sprint("written-", len(h.log)), "agent\n"), say("done")}})
}

func (h *history) turn() {
	h.job()
	equal(h, h.run("-p", "job", "--mode", "auto"), true)
	h.killed = false
}

// undo also checks, at times, that redo is its exact opposite.
func (h *history) undo() {
	h.run("diff") // finishes what a kill has left
	before, args := h.files(), []string{"undo"}
	force := h.IntN(3) == 0
	if force {
		args = append(args, "--force")
	}
	if !h.run(args...) {
		return
	}
	if force {
		for _, line := range h.missing(h.text()) {
			h.doubtful[line] = true
		}
	}
	if !h.killed && h.IntN(2) == 0 && (!h.run("redo") || !maps.Equal(h.files(), before)) {
		h.Fatalf("redo gave %q, want %q", h.files(), before)
	}
}

func (h *history) redo()  { h.run("redo") }
func (h *history) clean() { h.run("clean") }

func (h *history) commit() {
	h.git("add -A")
	h.git("commit -q --allow-empty -m work")
}

func (h *history) switchBranch() {
	h.commit()
	h.git("checkout -q " + []string{"one", "two"}[h.IntN(2)])
}

func (h *history) merge() {
	h.job()
	h.run("run", "worker", "job", "--mode", "auto", "--isolate")
	h.edit()
	h.run("merge", "all")
}

// killTurn kills cadre at some moment after the model has asked for a command.
func (h *history) killTurn() {
	asked, tether := newSignal(), h.tether()
	h.serve(script{"job": []llmtest.Step{all(shell(fmt.Sprintf("exec 3>../tether; echo agent-%d >> b", len(h.log))), asked.give), hang}})
	p := h.start("-p", "job", "--mode", "auto")
	asked.await(h, 1)
	h.killSoon(p)
	tether.awaitEnd() // The command is killed a moment after cadre, and git fails if a file changes under it.
}

func (h *history) killUndo() { h.killSoon(h.start([]string{"undo", "redo"}[h.IntN(2)])) }

func (h *history) killSoon(p *process) {
	delay := time.Duration(h.IntN(60_000)) * time.Microsecond
	h.note("kill %q after %v", p.cmd.Args[1:], delay)
	select {
	case <-p.done:
	case <-time.After(delay):
		p.kill()
	}
	h.killed = true
}

func TestASavedResultKeepsItsCheckUntilTheNextTurn(t *testing.T) {
	l := newLab(t, script{"Go": {write("bad", "x"), say("Done."), say("Yes.")}})
	l.cadre("-p", "Go", "--mode=edit", "--verify", "! test -e bad").exits(1)
	l.cadre("undo").exits(0)
	l.cadre("show", "--output-format=json").field("agents.0.verify.exit_code", "1")
	l.cadre("resume", "--headless").exits(1)
	l.cadre("resume", "-p", "Is it well now?", "--output-format=json").exits(0).field("agents.0.verify.exit_code", "0")
}
