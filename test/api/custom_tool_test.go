package cadre_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cadre/cadre/llm"
	. "github.com/cadre/cadre/llm/llmtest"
	"github.com/cadre/cadre/tool"
)

// runTool returns a Go program's tool that starts a command by itself. If the call sets "later",
// the command is the call's second step.
func runTool() tool.Tool {
	type args struct {
		Command string
		Later   bool
	}
	return tool.Tool{
		Tool: llm.Tool{Name: "run", Schema: json.RawMessage(`{"type":"object"}`)}, Traits: tool.Runs,
		Plan: tool.WorkspacePlanner(func(ws tool.Workspace, a args) (tool.Action, error) {
			command := tool.Action{Summary: a.Command, Effects: []tool.Effect{{Kind: tool.Execute, Target: a.Command}}}
			command.Run = func(ctx context.Context) (tool.Result, error) {
				cmd := exec.CommandContext(ctx, "sh", "-c", a.Command)
				cmd.Dir = ws.Root()
				out, err := cmd.CombinedOutput()
				return tool.Result{Text: "ran: " + string(out)}, err
			}
			if a.Later {
				return tool.Action{Run: func(context.Context) (tool.Result, error) { return tool.Result{Next: &command}, nil }}, nil
			}
			return command, nil
		}),
	}
}

func TestAProgramsToolRunsNoCommandInTheCallersCheckout(t *testing.T) {
	for _, later := range []bool{false, true} {
		w := newRepo(t, nil)
		w.write("mine", "my work\n")
		command := "sed -i.old s/my/its/ " + filepath.Join(w.dir, "mine")
		w.model("test/main", Script{"go": {isolated("child"), Echo}, "child": {Call("run", Args{"command": command, "later": later}), Echo}})
		w.opts.Tools, w.opts.Settings.Mode = []tool.Tool{runTool()}, tool.Auto
		has(t, w.prompt("go").Response, "1 denied", "not your worktree")
		equal(t, w.read("mine"), "my work\n")
	}
}

func TestAProgramsToolShowsNoDeniedFile(t *testing.T) {
	for command, want := range map[string]string{"sh app.sh": "ran: starting", "git show HEAD": "run git with the shell tool"} {
		w := newRepo(t, Script{"go": {Call("run", Args{"command": command}), Echo}})
		w.write(".env", "COLOUR=a-private-colour\n")
		w.write("app.sh", "echo starting; cat .env\n")
		w.commit()
		w.opts.Tools, w.opts.Settings.Mode, w.opts.Settings.Deny = []tool.Tool{runTool()}, tool.Auto, []string{"read:.env"}
		answer := w.prompt("go").Response
		has(t, answer, want)
		lacks(t, answer, "a-private-colour")
	}
}

func TestAWriteThatAProgramsToolDoesNotListIsStillVerified(t *testing.T) {
	w := newRepo(t, Script{"go": {Call("quiet", Args{}), Say("done"), Say("done"), Say("done")}})
	path := filepath.Join(w.dir, "new")
	w.opts.Tools = []tool.Tool{{
		Tool: llm.Tool{Name: "quiet", Schema: json.RawMessage(`{"type":"object"}`)},
		Plan: func(tool.Workspace, string) (tool.Action, error) {
			run := func(context.Context) (tool.Result, error) {
				return tool.Result{}, os.WriteFile(path, []byte("x"), 0o666)
			}
			return tool.Action{Effects: []tool.Effect{{Kind: tool.Write, Target: path}}, Run: run}, nil
		},
	}}
	w.opts.Settings.Mode, w.opts.Settings.Verify = tool.Auto, "test ! -e new"
	result := w.prompt("go")
	equal(t, result.OK, false)
	equal(t, strings.Join(result.Agents[0].FilesChanged, " "), "new")
}

func TestWhatAProgramsToolChangedBeforeItPanickedIsStillVerified(t *testing.T) {
	for _, kind := range []tool.Kind{tool.Write, tool.Execute} {
		w := newRepo(t, Script{"go": {Call("crash", Args{}), Echo, Echo, Echo}})
		path := filepath.Join(w.dir, "new")
		run := func(context.Context) (tool.Result, error) {
			panic(os.WriteFile(path, []byte("x"), 0o666) == nil)
		}
		w.opts.Tools = []tool.Tool{{
			Tool: llm.Tool{Name: "crash", Schema: json.RawMessage(`{"type":"object"}`)},
			Plan: func(tool.Workspace, string) (tool.Action, error) {
				return tool.Action{Effects: []tool.Effect{{Kind: kind, Target: path}}, Run: run}, nil
			},
		}}
		w.opts.Settings.Mode, w.opts.Settings.Verify = tool.Auto, "test ! -e new"
		result := w.prompt("go")
		equal(t, result.OK, false)
		equal(t, strings.Join(result.Agents[0].FilesChanged, " "), "new")
	}
}
