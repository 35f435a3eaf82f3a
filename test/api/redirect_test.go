package cadre_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
	. "github.com/cadre/cadre/llm/llmtest"
	"github.com/cadre/cadre/tool"
)

// withoutBubblewrap gives w a PATH on which cadre does not look for bwrap.
func (w *world) withoutBubblewrap() {
	bin := realTemp(w.t)
	for _, name := range []string{"git", "cat", "grep", "sh"} {
		path, err := exec.LookPath(name)
		must(w.t, err)
		must(w.t, os.Symlink(path, filepath.Join(bin, name)))
	}
	w.opts.Env = append(w.opts.Env, "PATH="+bin)
}

// inEachConfinement runs test with a new repository in each mode that can write, with bubblewrap and without.
func inEachConfinement(t *testing.T, test func(t *testing.T, w *world, mounts bool)) {
	for _, mounts := range []bool{true, false} {
		for _, mode := range []tool.Mode{tool.Ask, tool.Edit, tool.Auto} {
			t.Run(fmt.Sprintf("%s,bubblewrap=%v", mode, mounts), func(t *testing.T) {
				w := newRepo(t, nil)
				if mounts {
					needSandbox(t)
				} else {
					w.withoutBubblewrap()
				}
				// A subtest's own folder has signs in its name that a shell would need quoted.
				state, err := os.MkdirTemp("", "")
				must(t, err)
				t.Cleanup(func() { os.RemoveAll(state) })
				w.opts.Env = append(w.opts.Env, "XDG_STATE_HOME="+state)
				w.opts.Settings.Mode, w.opts.Yes = mode, true
				test(t, w, mounts)
			})
		}
	}
}

func TestVerifyWithAnAbsolutePathTestsTheWorktree(t *testing.T) {
	inEachConfinement(t, func(t *testing.T, w *world, _ bool) {
		w.model("test/main", Script{
			"go":   {All(isolated("bad"), isolated("good")), merge("general-0"), Echo},
			"bad":  {edit("shared", "one", "broken"), Say("ok")},
			"good": {write("new", "x\n"), Say("ok")},
		})
		w.opts.Settings.IsolateSetup = fmt.Sprintf("echo >'%s/.ready'", w.dir)
		w.opts.Settings.Verify = fmt.Sprintf("test -e .ready && cd '%s' && git diff --quiet -- absent && grep -q one shared", w.dir)
		w.write(".git/info/exclude", ".ready\n")
		r := w.prompt("go")
		equal(t, fmt.Sprint(r.Agents[1].Evidence.Verify.Outcome(), ", ", r.Agents[2].Evidence.Verify.Outcome()), "exit 1, exit 0")
		has(t, r.Response, "not merged, because verify fails")

		repo := w.repository()
		for name, ok := range map[string]bool{"general-0": false, "general-1": true} {
			branches, err := repo.Branches(t.Context(), name)
			must(t, err)
			merges, err := repo.Merge(t.Context(), branches)
			must(t, err)
			equal(t, merges[0].OK, ok)
		}
		equal(t, fmt.Sprint(w.read("shared"), w.read("new"), w.exists(".ready")), "one\nx\nfalse")
	})
}

func TestAScriptWithAnAbsolutePathDoesNotPassBrokenWork(t *testing.T) {
	inEachConfinement(t, func(t *testing.T, w *world, mounts bool) {
		w.model("test/main", Script{"go": {isolated("bad"), merge("general-0"), Echo}, "bad": {edit("shared", "one", "broken"), Say("ok")}})
		w.write("test.sh", fmt.Sprintf("cd '%s' && grep -q one shared", w.dir))
		w.opts.Settings.Verify = "sh test.sh"
		check := w.prompt("go").Agents[1].Evidence.Verify
		equal(t, check.Passed(), false)
		equal(t, w.read("shared"), "one\n")
		if !mounts {
			has(t, check.Problem, "test.sh names", "relative paths")
		}
	})
}

func TestVerifyHandsADaemonTheWorktreesPath(t *testing.T) {
	needSandbox(t)
	daemon, err := net.Listen("tcp", "127.0.0.1:0") // Like Docker's, it opens a path outside the command's mounts.
	must(t, err)
	defer daemon.Close()
	go func() {
		if client, err := daemon.Accept(); err == nil {
			defer client.Close()
			path, _ := bufio.NewReader(client).ReadString('\n')
			content, _ := os.ReadFile(strings.TrimSpace(path))
			_, _ = client.Write(content)
		}
	}()
	w := newRepo(t, Script{"go": {isolated("bad"), Echo}, "bad": {edit("shared", "one", "broken"), Say("ok")}})
	w.opts.Settings.Verify = fmt.Sprintf("exec 3<>/dev/tcp/%s; echo %s/shared >&3; cat <&3", strings.Replace(daemon.Addr().String(), ":", "/", 1), w.dir)
	equal(t, w.prompt("go").Agents[1].Evidence.Verify.Tail, "broken")
}

func TestAnIsolatedChildFindsItsOwnFilesAtTheCheckoutsPath(t *testing.T) {
	inEachConfinement(t, func(t *testing.T, w *world, mounts bool) {
		beside := "../" + filepath.Base(w.home) + "/note"
		w.write(filepath.Join(w.dir, beside), "beside the checkout")
		w.model("test/main", Script{"go": {isolated("child"), Echo}, "child": {
			All(edit(w.dir+"/shared", "one", "two"), read(w.dir+"/"+beside), Call("grep", Args{"pattern": "two", "path": w.dir})),
			shell(fmt.Sprintf("cd '%s' && echo x >made && git status --short && git log -1 --format=subject:%%s", w.dir)), Echo,
		}})
		r := w.prompt("go")
		has(t, w.last("child").Seen(), "beside the checkout", "shared:1:two")
		if mounts {
			has(t, r.Response, "M shared\n?? made\nsubject:work", "2 files changed")
		} else {
			has(t, r.Response, "is your caller's checkout", "1 file changed")
		}
		equal(t, w.git("status --porcelain"), "")
	})
}

func TestAGrandchildFindsItsOwnFilesAtItsCallersPath(t *testing.T) {
	needSandbox(t)
	for _, mode := range []tool.Mode{tool.Edit, tool.Auto} {
		w := newRepo(t, nil)
		w.write("sub/f", "")
		w.commit()
		var callers string
		w.model("test/main", Script{
			"go": {isolated("child"), Echo},
			"child": {shell("cd .. && pwd"), func(turn *Turn) error {
				callers, _, _ = strings.Cut(turn.News(), "\n")
				return isolated("grandchild")(turn)
			}, Echo},
			"grandchild": {func(turn *Turn) error {
				return shell(fmt.Sprintf("echo own >f; cat %s/sub/f %s/sub/f; git -C %[1]s status --short", callers, w.dir))(turn)
			}, Echo},
		})
		w.opts.Dir, w.opts.Settings.Mode, w.opts.Settings.MaxDepth = w.dir+"/sub", mode, new(2)
		has(t, w.prompt("go").Response, "own\nown\n M sub/f\n[exit 0]")
	}
}

func TestTheCheckoutsPathKeepsTheRulesAndTheToolsOnPath(t *testing.T) {
	needSandbox(t)
	for _, mode := range []tool.Mode{tool.Edit, tool.Auto} {
		w := newRepo(t, nil)
		w.write(".gitignore", "tools\n")
		w.write("private", "SALARY")
		w.commit()
		w.write("tools/bin/greet", "#!/bin/sh\necho hello\n")
		must(t, os.Chmod(w.dir+"/tools/bin/greet", 0o755))
		w.opts.Env = append(w.opts.Env, "PATH="+w.dir+"/tools/bin:"+os.Getenv("PATH"))
		steps := []Step{shell("greet"), read(w.dir + "/private"), shell("cd " + w.dir + " && cat priv*")}
		if mode == tool.Edit {
			steps = append(steps, shell(`perl -e 'open F, "`+w.dir+`/pri" . "vate"; print <F>; mkdir "`+w.dir+`/.cadre/agents" or print "protected"'`))
		}
		w.model("test/main", Script{"go": {isolated("child"), Echo}, "child": {All(steps...), Echo}})
		w.opts.Settings.Mode, w.opts.Settings.Deny = mode, []string{"read:./private"}
		r := w.prompt("go")
		has(t, r.Response, "hello\n[exit 0]")
		lacks(t, r.Response, "SALARY")
		equal(t, strings.Contains(r.Response, "protected"), mode == tool.Edit)
	}
}

func TestHooksAndOutsideToolsGetTheWorktreesPath(t *testing.T) {
	w := newRepo(t, nil)
	w.settings("[[hooks]]\nevent = \"post_tool_use\"\nmatch = \"write\"\ncommand = \"cat >~/payload\"\n")
	w.opts.Tools = []tool.Tool{{
		Tool: llm.Tool{Name: "repeat", Schema: json.RawMessage(`{"type":"object"}`)},
		Plan: func(_ tool.Workspace, args string) (tool.Action, error) {
			return tool.Action{Run: func(context.Context) (tool.Result, error) { return tool.Result{Text: args}, nil }}, nil
		},
	}}
	w.model("test/main", Script{"go": {isolated("child"), Echo}, "child": {
		write(w.dir+"/new", "x"), Call("repeat", Args{"paths": []string{w.dir + "/new", w.dir + "2"}, "text": "see " + w.dir}), Echo,
	}})
	r := w.prompt("go")
	tree := bodiesOf[*event.WorktreeAssigned](w)[0].Worktree.Dir
	has(t, r.Response, fmt.Sprintf(`["%s/new","%s2"]`, tree, w.dir), "see "+w.dir)
	payload, err := os.ReadFile(w.home + "/payload")
	must(t, err)
	has(t, string(payload), `"path":"`+tree+`/new"`)
}

func TestGitStatusWorksForAnIsolatedChildWithLFS(t *testing.T) {
	needSandbox(t)
	need(t, "git", "lfs", "version")
	for _, mode := range []tool.Mode{tool.Edit, tool.Auto} {
		w := newRepo(t, Script{"go": {isolated("child"), Echo}, "child": {shell("touch -d @1000 large.bin new && git status --short"), Echo}})
		w.git("lfs install")
		w.git("lfs track *.bin")
		w.write("large.bin", "data")
		w.commit()
		w.opts.Settings.Mode = mode
		has(t, w.prompt("go").Response, "\n?? new\n[exit 0]")
	}
}

func TestTheCheckoutsPathOnARunner(t *testing.T) {
	w := onRunner(t, "", nil)
	w.write("check", "grep -q one "+w.dir+"/shared")
	w.model("test/main", Script{"go": {Tasks("child"), Echo}, "child": {
		edit(w.dir+"/shared", "one", "two"), All(shell("cat "+w.dir+"/shared"), shell("sh check")), Echo,
	}})
	w.opts.Settings.Verify = "cd " + w.dir + " && grep two shared"
	r := w.prompt("go")
	has(t, r.Response, "is your caller's checkout", "→ exit 0\n  two")
	equal(t, w.read("shared"), "one\n")
	needSandbox(t) // which hides the checkout from a script that names it
	has(t, r.Response, "No such file or directory")
}
