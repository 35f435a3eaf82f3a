//go:build linux

package e2e

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
)

// A terminal is a process on a pseudo-terminal of 24 rows.
type terminal struct {
	*process
	screen   *output
	keyboard *os.File
	drained  chan struct{}
}

func (l *lab) terminal(args ...string) *terminal { return l.attach(l.command(binary, args...), 80) }

func (l *lab) attach(cmd *exec.Cmd, width uint16) *terminal {
	outer, inner, err := pty.Open()
	must(l, err)
	defer inner.Close()
	l.Cleanup(func() { outer.Close() })
	must(l, pty.Setsize(outer, &pty.Winsize{Rows: 24, Cols: width}))
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = inner, inner, inner, true
	t := &terminal{launch(l, cmd), newOutput(l), outer, make(chan struct{})}
	go func() {
		defer close(t.drained)
		_, _ = io.Copy(t.screen, outer) // it ends with an error once the process has
	}()
	return t
}

func (t *terminal) press(keys string) {
	_, err := t.keyboard.WriteString(keys)
	must(t, err)
}

// ends returns all that the process wrote.
func (t *terminal) ends(status int) *output {
	t.Helper()
	t.wait()
	<-t.drained
	t.stderr = t.screen
	return t.exits(status).stderr
}

func TestTheLiveTreeShowsWhoDoesWhat(t *testing.T) {
	l := newLab(t, script{
		"split":  {tasks("quick", "branch"), say("All done.")},
		"branch": {tasks("slow"), say("ok")},
		"quick":  {say("ok")},
		"slow":   {shell("until test -e go; do sleep 0.05; done"), say("ok")},
	})
	term := l.with("NO_COLOR=1").terminal("-p", "split", "--yes")
	term.screen.await("◌ lead", "├─✓ general-0", "└─◌ general-1", "  └─● general-2", "shell until", "1 running, 2 waiting, 1 completed")
	l.write("go", "")
	term.screen.await("✓ lead", "4 completed", "All done.")
	if colour := regexp.MustCompile("\x1b\\[[0-9;]*m").FindString(term.ends(0).String()); colour != "" {
		t.Errorf("%q was written under NO_COLOR", colour)
	}
}

func TestAWideWaveFitsASmallWindowAndShowsItsFailure(t *testing.T) {
	l := newLab(t, script{
		"split":    {wave("check {item}", 50), say("done")},
		"check":    {say("ok")},
		"check 41": {refuse(400, "no")},
	})
	screen := l.attach(l.command(binary, "-p", "split", "--max-spawns-per-turn", "50"), 40).ends(0)
	frames := strings.Split(screen.String(), ansi.EraseScreenBelow)
	last := ansi.Strip(frames[len(frames)-1])
	if strings.Count(last, "\n") > 23 || !strings.Contains(last, "✗ general-41") || !strings.Contains(last, "check 0") || !strings.Contains(last, " more") {
		t.Errorf("the last frame is:\n%s", last)
	}
	for row := range strings.Lines(last) {
		if ansi.StringWidth(row) >= 40 {
			t.Errorf("%q would wrap", row)
		}
	}
}

func TestStreamedEventsAreNotDrawnOver(t *testing.T) {
	l := newLab(t, script{"split": {tasks("look"), say("done")}, "look": {say("ok")}})
	screen := l.terminal("-p", "split", "--output-format", "stream-json").ends(0)
	screen.has("agent_spawned", "general-0 completed")
	screen.lacks("\x1b")
}

func TestAGrandchildsWriteIsPutToThePerson(t *testing.T) {
	l := newLab(t, script{
		"split":  {tasks("branch"), echo},
		"branch": {tasks("leaf"), echo},
		"leaf": {
			call("read", args{"path": "README.md"}),
			call("edit", args{"path": "README.md", "old": "Sample", "new": "Example"}),
			write("extra.txt", strings.Repeat("more\n", 30)),
			echo,
		},
	})
	// Answers come from the terminal although stdin is a pipe.
	term := l.attach(l.command("sh", "-c", "echo split | cadre"), 80)
	term.screen.await("lead › general-0 › general-1", "README.md", "-# Sample", "+# Example", "Allow")
	term.press("yes but only this\n")
	term.screen.await("Allow")
	if got := l.read("README.md"); got != "# Sample\n" {
		t.Errorf("before a yes, README.md = %q", got)
	}
	term.press("y\n")
	term.screen.await("extra.txt", "+more", "lead › general-0 › general-1", "extra.txt", "Allow") // again under a long diff
	term.press("n keep it in one file\n")
	term.ends(0).has("the person said no: keep it in one file")
	if readme, extra := l.read("README.md"), l.read("extra.txt"); readme != "# Example\n" || extra != "" {
		t.Errorf("README.md = %q, extra.txt = %q", readme, extra)
	}
}

func TestKeysTypedAheadAnswerNothing(t *testing.T) {
	typed := make(chan struct{})
	l := newLab(t, script{"job": {all(await(typed), write("a.txt", "a"), write("b.txt", "b")), say("done")}})
	term := l.terminal("-p", "job")
	term.press("y\nyes")
	term.screen.await("yes") // its echo, so the terminal has it
	close(typed)
	term.screen.await("a.txt", "Allow")
	term.press("\n")
	term.screen.await("Allow")
	term.press("n\ny\n")
	term.screen.await("b.txt", "Allow")
	term.press("n\n")
	term.ends(0)
	l.sh("git status --short").stdout.is("")
}

func TestTheLeadAsksThePerson(t *testing.T) {
	ask := call("ask", args{"question": "Which colour?", "options": []string{"red", "blue"}})
	l := newLab(t, script{"paint": {ask, all(echo, ask), echo}})
	term := l.terminal("-p", "paint", "--yes")
	term.screen.await("Which colour?", "2. blue", "Your answer:")
	term.press("2\n")
	term.screen.await("Which colour?", "Your answer:")
	term.press("a dark green\n")
	term.ends(0)
	l.cadre("show", "latest", "lead", "--output-format", "json").field(`messages.#(role="tool")#.text`, `["blue","a dark green"]`)
}

func TestOnlyThePersonRaisesTheSpawnLimit(t *testing.T) {
	for answer, agents := range map[string]string{"y": "4 completed", "n": "no child was started"} {
		t.Run(answer, func(t *testing.T) {
			l := newLab(t, script{"split": {wave("check {item}", 3), echo}, "check": {say("ok")}})
			term := l.terminal("-p", "split", "--max-spawns-per-turn", "2", "--yes")
			term.screen.await("Raise the limit of 2 children", "[y, n, or n and a reason]")
			term.press(answer + "\n")
			term.ends(0).has(agents)
		})
	}
}

func TestCtrlCStopsEverythingAndResumeFinishes(t *testing.T) {
	asked := newSignal()
	l := newLab(t, script{
		"split":  {tasks("quick", "branch"), echo},
		"quick":  {say("quick result")},
		"branch": {tasks("build", "edit"), say("branch result")},
		"build":  {shell(detach + "echo ran >> log; echo >&3; sleep 120"), say("built")},
		"edit":   {all(asked.give, hang)},
	})
	tether := l.tether()
	term := l.with("NO_COLOR=1").terminal("-p", "split", "--mode", "auto")
	tether.awaitLine()
	asked.await(t, 1)
	term.screen.await("✓ general-0")
	term.press("\x03")
	term.ends(130).has("4 canceled", "cadre resume")
	tether.awaitEnd()

	l.serve(script{"split": {echo}, "branch": {say("branch result")}, "build": {say("built")}, "edit": {say("edited")}})
	l.cadre("resume", "--output-format", "json").exits(0).
		field(`agents.#(status="completed")#|#`, "5").stdout.has("quick result", "branch result")
	if got := l.read("log"); got != "ran\n" {
		t.Errorf("log = %q, want one run", got)
	}
}

func TestAStoppedAgentsQuestionIsWithdrawn(t *testing.T) {
	l := newLab(t, script{"split": {tasks("edit"), say("done")}, "edit": {write("a.txt", "a")}})
	term := l.terminal("-p", "split")
	term.screen.await("Allow")
	l.cadre("stop", "general-0").exits(0)
	term.ends(0).has("(withdrawn)", "done")
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	const noisy = "a\x1b]0;title\x07\x1b[31;47m\u009b2J\x08\x7fz"
	l := newLab(t, script{
		"job":  {call("task", args{"description": noisy, "prompt": "edit"}), tasks("fail"), call("ask", args{"question": noisy, "options": []string{noisy}}), say(noisy)},
		"edit": {write(noisy, noisy), say(noisy)},
		"fail": {refuse(400, noisy)},
	})
	l.write(".cadre/agents/loud.md", "---\nname: loud\ndescription: \"a\\e]0;title\\a\"\n---\n")
	check := func(screen *output) {
		t.Helper()
		screen.has("0;title")
		screen.lacks("\x1b]", "\x07", "\x1b[31;47m", "\u009b", "\x08", "\x7f")
	}
	term := l.terminal("-p", "job "+noisy)
	term.screen.await("Allow")
	l.terminal("ps").ends(0).has("asks you")
	check(l.terminal("ps", "--output-format", "json").ends(0))
	term.press("y\n")
	term.screen.await("Your answer:")
	term.press("1\n")
	check(term.ends(0))
	for _, line := range []string{"show", "show latest general-0", "show --output-format json", "sessions", "agents", "-p job -y --output-format stream-json </dev/null 2>&1 | cat"} {
		check(l.attach(l.command("sh", "-c", "cadre "+line), 200).ends(0))
	}
}
