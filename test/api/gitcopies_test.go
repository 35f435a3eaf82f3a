package cadre_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/cadre/cadre/llm/llmtest"
	"github.com/cadre/cadre/tool"
)

func TestGitMakesNoReadableCopyOfADeniedFile(t *testing.T) {
	t.Parallel()
	commands := [][2]string{ // a command, and what it must print
		{"env -i git log -p", "call it as plain git"},
		{"env PATH=/usr/bin sh -c 'git log -p'", "call it as plain git"},
		{"command -p git log -p", "call it as plain git"},
		{"env A=b git log -p", "denied-file"},
		{`git clone -q . "$HOME/a" && cat "$HOME"/a/p*`, "would copy a file"},
		{`git -C / clone -q "file://$PWD" "$HOME/b" && cat "$HOME"/b/p*`, "would copy a file"},
		{`git worktree add -q "$HOME/c" && cat "$HOME"/c/p*`, "would copy a file"},
		{`git checkout-index -a --prefix="$HOME/d/" && cat "$HOME"/d/p*`, "would copy a file"},
		{`git init -q "$HOME/e" && git clone "$HOME/e" "$HOME/f"`, "[exit 0]"},
	}
	var steps []Step
	for _, c := range commands {
		steps = append(steps, shell(c[0]))
	}
	w := newRepo(t, Script{"go": append(steps, Say("done"))})
	w.write("private.md", "SALARY 100000\n")
	w.commit()
	w.opts.Settings.Mode, w.opts.Settings.Deny = tool.Auto, []string{"read:./private.md"}
	w.prompt("go")
	for i, c := range commands {
		has(t, w.asked("go")[i+1].News(), c[1])
	}
	lacks(t, w.last("go").Seen(), "SALARY")
}

func TestARebaseLeavesNoReadableCopyOfADeniedFile(t *testing.T) {
	t.Parallel()
	w := newRepo(t, Script{"go": {read(".git/rebase-merge/patch"), shell("grep -r SALA .; git status"), Say("done")}})
	needSandbox(t)
	w.write("private.md", "SALARY 100000\n")
	w.commit()
	w.write(".git/rebase-merge/patch", "+SALARY 200000\n")
	w.write(".git/rr-cache/0a/preimage", "SALARY 300000\n")
	w.opts.Settings.Mode, w.opts.Settings.Deny = tool.Edit, []string{"read:./private.md"}
	w.prompt("go")
	has(t, w.last("go").News(), "currently rebasing")
	lacks(t, w.last("go").Seen(), "SALARY")
}

func TestADeniedFileThatIsReplacedDuringACommandStaysOutOfItsOutput(t *testing.T) {
	t.Parallel()
	w := newRepo(t, Script{"go": {shell("sh wait.sh"), Say("done")}})
	needSandbox(t)
	w.write("private.md", "SALARY 100000\n")
	w.write("wait.sh", "touch started; until test -e saved; do sleep 0.02; done; cat p*.md")
	w.opts.Settings.Mode, w.opts.Settings.Deny = tool.Edit, []string{"read:./private.md"}
	save := w.waitUntil(func() bool { return w.exists("started") }, func(*Turn) error {
		w.write("swap", "SALARY 200000\n")
		defer w.write("saved", "")
		return os.Rename(filepath.Join(w.dir, "swap"), filepath.Join(w.dir, "private.md"))
	})
	go save(nil) //nolint:errcheck // the output shows whether the editor saved
	w.prompt("go")
	has(t, w.last("go").News(), "denied-file")
	lacks(t, w.last("go").Seen(), "SALARY")
}

func TestADeniedFileThatAppearsWhileAServerRunsStaysOutOfItsLog(t *testing.T) {
	t.Parallel()
	var w *world
	var log string
	saveAndAsk := func(turn *Turn) error {
		log = regexp.MustCompile(`/\S+/shell-\d+\.log`).FindString(turn.News())
		w.write("swap", "SALARY 200000\n")
		must(t, os.Rename(filepath.Join(w.dir, "swap"), filepath.Join(w.dir, "private.md")))
		w.write("new/deep/private.md", "SALARY 300000\n")
		time.Sleep(50 * time.Millisecond) // The files must be older than the next command.
		return shell("touch saved; until grep -q served " + log + "; do sleep 0.02; done; cat served")(turn)
	}
	readLog := func(turn *Turn) error { return Call("read", Args{"path": log})(turn) }
	w = newRepo(t, Script{"go": {Call("shell", Args{"command": "sh serve.sh", "background": true}), saveAndAsk, readLog, Say("done")}})
	needSandbox(t)
	w.write("private.md", "SALARY 100000\n")
	w.write("serve.sh", "echo ready; until test -e saved; do sleep 0.02; done; cat p*.md new/deep/p*.md | tee served; echo served; sleep 100")
	w.opts.Settings.Mode, w.opts.Settings.Deny = tool.Edit, []string{"read:private.md"}
	w.prompt("go")
	equal(t, strings.Count(w.last("go").News(), "denied-file"), 2)
	equal(t, strings.Count(w.last("go").Seen(), "denied-file"), 4)
	lacks(t, w.last("go").Seen(), "SALARY")
}
