package cadre_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/cadre/cadre/llm/llmtest"
	"github.com/cadre/cadre/tool"
)

func TestChildrenInTurnShareOneWorktreeAndEachKeepsItsWork(t *testing.T) {
	t.Parallel()
	w := newRepo(t, Script{
		"go": {
			isolated("first"), isolated("second"),
			task("review", Args{"tree": "general-0", "agent": "reviewer"}),
			isolated("second"),
			Call("task", Args{"resume": "general-0", "prompt": "Look again."}),
			merge("all"), Say("done"),
		},
		"first":  {shell("echo 1 > one; mkdir out; echo result > out/r.csv; pwd"), Say("ok"), shell("pwd; cat one out/r.csv node_modules/set-up; ls"), Echo},
		"second": {shell("echo 2 > two; ls"), Echo},
		"review": {read("node_modules/set-up"), Echo},
	})
	w.write(".gitignore", "out\nnode_modules\n")
	w.commit()
	w.opts.Settings.IsolateSetup = "mkdir node_modules && echo installed > node_modules/set-up"
	result := w.prompt("go")

	turns := w.asked("go")
	saved := regexp.MustCompile(`they are in (/\S+)`).FindStringSubmatch(turns[1].News())
	if saved == nil {
		t.Fatalf("the report names no folder:\n%s", turns[1].News())
	}
	has(t, saved[1], "/sessions/")
	output, _ := os.ReadFile(saved[1] + "/out/r.csv")
	equal(t, string(output), "result\n")
	has(t, turns[2].News(), "node_modules\nshared\ntwo\n")
	has(t, w.last("review").News(), "installed")
	path, _, _ := strings.Cut(w.asked("first")[1].News(), "\n")
	has(t, w.last("first").News(), path+"\n1\nresult\ninstalled\nnode_modules\none\nout\nshared\n")
	has(t, w.last("first").Seen(), "checked out again from your branch")
	equal(t, fmt.Sprint(result.Agent("general-1").Evidence.Files), "[two]")
	equal(t, w.read("one")+w.read("two"), "1\n2\n")
	trees, _ := filepath.Glob(w.home + "/.local/state/cadre/worktrees/*/.git")
	equal(t, len(trees), 1)
}

func TestAFileThatAChildWroteAmongDependenciesOutlivesItsWorktree(t *testing.T) {
	t.Parallel()
	w := newRepo(t, Script{
		"go":     {isolated("first"), isolated("second"), Say("done")},
		"first":  {write("node_modules/lib/patch.js", "fixed\n"), Say("ok")},
		"second": {shell("ls node_modules/lib"), Echo},
	})
	w.write(".gitignore", "node_modules\n")
	w.write("node_modules/lib/index.js", "")
	w.commit()
	w.prompt("go")
	lacks(t, w.last("second").News(), "patch.js")
	saved := regexp.MustCompile(`they are in (/\S+)`).FindStringSubmatch(w.asked("go")[1].News())
	patch, err := os.ReadFile(saved[1] + "/node_modules/lib/patch.js")
	must(t, err)
	equal(t, string(patch), "fixed\n")
}

func TestAnUnsavedSessionKeepsAWorktreeThatHasOutput(t *testing.T) {
	t.Parallel()
	w := newRepo(t, Script{"go": {isolated("first"), isolated("second"), Say("done")}, "first": {shell("echo result > r.log"), Say("ok")}, "second": {shell("ls"), Say("ok")}})
	w.write(".gitignore", "*.log\n")
	w.commit()
	w.opts.NoSave = true
	w.prompt("go")
	outputs, _ := filepath.Glob(w.home + "/.local/state/cadre/worktrees/*/r.log")
	equal(t, len(outputs), 1)
	has(t, w.asked("go")[1].News(), filepath.Dir(strings.Join(outputs, "")))
}

func TestAChildsBuildCachePassesToTheNextChild(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	const build = `mkdir -p "$CARGO_BUILD_BUILD_DIR" && echo built >> "$CARGO_BUILD_BUILD_DIR/log" && cat "$CARGO_BUILD_BUILD_DIR/log" && git status --short --ignored`
	w := newRepo(t, Script{"go": {isolated("build"), isolated("build"), Say("done")}, "build": {shell(build), Say("ok")}})
	w.opts.Settings.Mode = tool.Edit
	w.prompt("go")
	has(t, w.last("build").News(), "built\nbuilt\n[exit 0]")
}
