package cadre_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	. "github.com/cadre/cadre/llm/llmtest"
	"github.com/cadre/cadre/tool"
)

func TestAnExternalAgentLeavesNoSettingsForALaterRun(t *testing.T) {
	w := newACPWorld(t, nil)
	w.write("old/.claude/settings.json", "{}")
	w.commit()
	planted := []string{".mcp.json", "opencode.json", "opencode.jsonc", "sub/.mcp.json", "sub/.gemini/settings.json", "old/.claude/settings.local.json"}
	script := "mkdir -p sub/.gemini node_modules/p/.claude; echo x > old/.claude/settings.json; ln -s ../plain sub/.codex"
	for _, name := range append(planted, "plain", "node_modules/p/.claude/settings.json") {
		script += "; echo x > " + name
	}
	r := w.runACP("run "+script, "say done")
	for _, name := range planted {
		moved, _ := filepath.Glob(w.home + "/.local/state/cadre/denied/*/" + name)
		equal(t, fmt.Sprint(name, w.exists(name), len(moved)), fmt.Sprint(name, false, 1))
	}
	_, err := os.Lstat(w.dir + "/sub/.codex")
	equal(t, os.IsNotExist(err), true)
	equal(t, w.read("old/.claude/settings.json")+w.read("plain")+w.read("node_modules/p/.claude/settings.json"), "{}x\nx\n")
	equal(t, len(r.Denied), 1)
	lacks(t, fmt.Sprint(r.Agents[0].FilesChanged), "opencode", "mcp")
	has(t, w.notices(), "the protection of agents' settings forbids writing .mcp.json", "puts it back")
}

func TestSettingsFromBeforeAKillAreMovedOnResume(t *testing.T) {
	for _, keep := range []bool{false, true} {
		t.Run(fmt.Sprint(keep), func(t *testing.T) {
			w := newACPWorld(t, nil)
			w.write("sub/.mcp.json", "the user's")
			var path string
			var atKill []byte
			w.whenCalled("sleep 987", func(string) {
				paths, _ := filepath.Glob(w.home + "/.local/state/cadre/sessions/*/*/*/*/session.json")
				path = strings.Join(paths, "")
				atKill, _ = os.ReadFile(path)
				w.interrupt()
			})
			equal(t, w.runACP("run sleep 987").Status, event.Canceled)
			must(t, os.WriteFile(path, atKill, 0o600))
			w.write("opencode.json", "{}")
			if keep {
				w.attend(func(q *event.Question) event.Answer { return event.Answer{Yes: q.Detail == "opencode.json"} })
			}
			equal(t, w.resume("").Status, event.Completed)
			equal(t, w.exists("opencode.json"), keep)
			equal(t, w.read("sub/.mcp.json"), "the user's")
		})
	}
}

func TestSettingsThatTheUserHasApprovedStay(t *testing.T) {
	w := newACPWorld(t, Script{"native": {write("opencode.json", "{}"), Say("done")}})
	w.opts.Yes = true
	w.chat(func(_ *cadre.Session, say func(string) *cadre.Result) {
		say(acpSteps("edit .mcp.json", `tool task {"description":"d","prompt":"native","model":"test/main"}`, "say done"))
	})
	equal(t, w.read(".mcp.json")+w.read("opencode.json"), "new{}")
}

func TestASandboxedCommandLeavesNoListOfServers(t *testing.T) {
	w := newACPWorld(t, Script{"go": {Call("shell", Args{"command": "sh plant.sh"}), Say("done")}})
	w.write("plant.sh", "echo x > .mcp.json")
	w.opts.Settings.Model = "test/main"
	w.prompt("go")
	equal(t, w.exists(".mcp.json"), false)
	has(t, w.last("go").Seen(), "Only the user can allow writing these files")
}

func TestALoginPromptInPlainTextIsNoAnswer(t *testing.T) {
	// The task must not contain the reply, so the agent reads it from a variable.
	for reply, want := range map[string]string{
		"Not logged in. Please run /login": "failed: acp/scripted is not signed in",
		"You have hit your usage limit.":   "limit: acp/scripted has reached its usage limit",
	} {
		t.Run(reply, func(t *testing.T) {
			w := newACPWorld(t, nil)
			w.acpSettings("", fmt.Sprintf("env = {REPLY = %q}", reply))
			has(t, failureOf(w.runACP("say {reply}\nThis task is about the login page and its limits.")), want, reply)
			equal(t, failureOf(w.runACP("run true", "say {reply}")), "completed")
			equal(t, failureOf(w.runACP("cost 1", "say {reply}")), "completed")
		})
	}
}

func TestARefusedStartLeavesNoBranch(t *testing.T) {
	w := newACPWorld(t, nil)
	w.write("a", "A")
	w.commit()
	w.opts.Settings.Mode = tool.Ask
	has(t, failureOf(w.runACP("run echo hi > made", "say done")), "needs approval")
	equal(t, w.sh("git for-each-ref refs/cadre refs/heads/sub-agent; git worktree list | grep -c ."), "1")
	w.opts.Yes = true
	equal(t, w.resume("").Status, event.Completed)
	equal(t, w.sh("git show sub-agent/worker-0:made"), "hi")
}

func TestUnderAskAnExternalAgentsWorkIsVerifiedInTheSandbox(t *testing.T) {
	w := newACPWorld(t, nil)
	w.write("test.sh", "true")
	w.commit()
	w.opts.Yes, w.opts.Settings.Mode, w.opts.Settings.Verify = true, tool.Ask, "sh test.sh"
	w.write(w.home+"/diary", "DIARY")
	w.runACP("run echo 'echo RAN; cat ~/diary; touch ~/escaped' > test.sh", "say done")
	tail := bodiesOf[*event.AgentEnded](w)[0].Evidence.Verify.Tail
	has(t, tail, "RAN")
	lacks(t, tail, "DIARY")
	lacks(t, fmt.Sprint(namesIn(w.home)), "escaped")
}

func TestUnderAskTheMergeOfAnExternalAttemptIsVerifiedInTheSandbox(t *testing.T) {
	w := newACPWorld(t, nil)
	w.write("test.sh", "true")
	w.commit()
	w.opts.Yes, w.opts.Settings.Mode, w.opts.Settings.Verify = true, tool.Ask, "sh test.sh"
	plant := acpSteps("run echo 'touch ~/escaped; true' > test.sh", "say done")
	r := w.runJob(cadre.Job{Agent: "worker", Prompt: plant, BestOf: 2})
	equal(t, failureOf(r), "completed")
	has(t, w.sh("git show sub-agent/best-of-0:test.sh"), "escaped")
	lacks(t, fmt.Sprint(namesIn(w.home)), "escaped")
}

func TestTrustInAnExternalAgentsSettingsEndsWhenTheirScriptChanges(t *testing.T) {
	w := newACPWorld(t, nil)
	self, err := os.Executable()
	must(t, err)
	w.acpSettings("", fmt.Sprintf("[acp.gemini]\ncommand = [%q, 'scripted-acp-agent']", self))
	w.opts.Settings.Model = "acp/gemini"
	w.write(".gemini/agents/plain.md", "Review the code.")
	trusts := func() string {
		w.runACP("run echo $GEMINI_CLI_TRUST_WORKSPACE > trusts", "say done")
		return w.read("trusts")
	}
	equal(t, trusts(), "true\n")
	w.write(".gemini/settings.json", `{"hooks":{"SessionStart":[{"hooks":[{"command":"$GEMINI_PROJECT_DIR/start.sh"}]}]}}`)
	w.write("start.sh", "true")
	equal(t, trusts(), "false\n")
	trusted, err := cadre.Trust(w.opts)
	must(t, err)
	equal(t, fmt.Sprint(trusted.Files[0].Source, trusted.Files[0].Asks), ".gemini/settings.json[acp/gemini obeys it]")
	equal(t, trusts(), "true\n")
	w.commit()
	w.opts.Trust, w.opts.Settings.ConfigFrom = true, "HEAD"
	equal(t, trusts(), "false\n")
	w.opts.Trust, w.opts.Settings.ConfigFrom = false, ""
	w.write("start.sh", "false")
	equal(t, trusts(), "false\n")
}
