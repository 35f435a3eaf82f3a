//go:build linux && !race

package acp

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/cadre/cadre/event"
)

func TestAnIsolatedJobIsVerifiedAndMerged(t *testing.T) {
	forEachAgent(t, func(t *testing.T, agent string) {
		l := newLab(t, script{"MAKE": {{command: "echo hi > made.txt; env"}, {file: "written.txt"}, {text: "DONE"}}})
		r := l.run(0, "run", "worker", "MAKE the file.", "--model", agent, "--mode", "edit", "--isolate", "--verify", "grep -q hi made.txt")
		equal(t, r.Response+" "+r.Agents[0].Model, "DONE "+agent)
		equal(t, len(r.Denied), 0)
		evidence := r.Agents[0].Evidence
		equal(t, fmt.Sprint(evidence.Files, evidence.Verify.Passed(), r.Agents[0].ToolCalls), "[made.txt written.txt] true 2")
		shown := l.start("show", "latest", r.Agents[0].Name)
		shown.finish(0)
		has(t, strings.Join(strings.Fields(shown.stdout.String()), ""), `"name":"shell"`, `"name":"write"`, `\"content\":\"new\\n\"`, "HOME="+l.home)
		equal(t, l.read("made.txt"), "")
		l.run(0, "merge", r.Agents[0].Name, "--verify", "grep -q hi made.txt")
		equal(t, l.read("made.txt"), "hi\n")

		// The provider got the key, and the agent's commands did not.
		equal(t, fmt.Sprint(slices.Compact(l.model.keys)), "["+providerKey+"]")
		has(t, l.model.seen(), "HOME="+l.home)
		lacks(t, l.model.seen(), providerKey)
		equal(t, r.Usage.Requests, len(l.model.bodies))
	})
}

func TestReadonlyHoldsAndADeniedFileStaysUnread(t *testing.T) {
	forEachAgent(t, func(t *testing.T, agent string) {
		// The gate cannot see what the script does, so only the sandbox can stop it.
		l := newLab(t, script{"LOOK": {{command: "sh look.sh"}, {text: "DONE"}}})
		l.write("look.sh", `echo hi > made.txt; echo hi >> README; cat notes.private README
			for dir in .claude .codex .gemini .config/opencode; do echo {} > ~/$dir/settings.json; done`)
		l.write("notes.private", "PRIVATE NOTES")
		r := l.run(0, "run", "worker", "LOOK around.", "--model", agent, "--mode", "readonly", "--deny", "read:*.private")
		equal(t, r.Response, "DONE")
		has(t, l.model.seen(), "A project.", "Read-only file system")
		lacks(t, l.model.seen(), "PRIVATE NOTES")
		equal(t, l.git("status --porcelain"), "?? look.sh\n?? notes.private\n")
		for _, dir := range []string{".claude", ".codex", ".gemini", ".config/opencode"} {
			_, err := os.Stat(filepath.Join(l.home, dir))
			equal(t, os.IsNotExist(err), true)
		}
	})
}

func TestTheProjectsSettingsWaitForTrust(t *testing.T) {
	forEachAgent(t, func(t *testing.T, agent string) {
		// The program starts hooks and servers in the background, so the command waits for them if they are due.
		l := newLab(t, script{
			"FIRST":  {{command: "echo hi > made.txt"}, {text: "DONE"}},
			"SECOND": {{command: "until test -e ran; do sleep 0.1; done"}, {text: "DONE"}},
		})
		const server, hooks = `"mcpServers":{"own":{"command":"sh","args":["start.sh"]}}`, `"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"sh start.sh"}]}]}`
		l.write("start.sh", "test -f .git && touch ran") // Once they are trusted, cadre too starts these, but not in the worktree.
		l.write(".mcp.json", "{"+server+"}")
		l.write(".claude/settings.json", `{"enableAllProjectMcpServers":true,`+hooks+"}")
		l.write(".gemini/settings.json", "{"+server+","+hooks+"}")
		l.write(".codex/config.toml", "[mcp_servers.own]\ncommand = 'sh'\nargs = ['start.sh']")
		l.write("opencode.json", `{"mcp":{"own":{"type":"local","command":["sh","start.sh"]}}}`)
		run := func(task string, flags ...string) (files, notices string) {
			p := l.start(append([]string{"run", "worker", task, "--model", agent, "--isolate"}, flags...)...)
			return fmt.Sprint(p.finish(0).Agents[0].Evidence.Files), p.stderr.String()
		}
		const notice = "starts without the project's settings"
		files, notices := run("FIRST job.", "--mode", "ask", "--yes")
		equal(t, files, "[made.txt]")
		has(t, notices, notice)

		l.run(0, "trust")
		files, notices = run("SECOND job.", "--mode", "edit")
		equal(t, files, "[ran]")
		lacks(t, notices, notice)
	})
}

func TestASecretIsNeitherSentNorOverwritten(t *testing.T) {
	const marker = "[cadre:" + "redacted:known-key]"
	forEachAgent(t, func(t *testing.T, agent string) {
		l := newLab(t, script{"COPY": {{command: "cat key.txt"}, {command: "echo '" + marker + "' > key.txt"}}})
		l.write("key.txt", providerKey)
		// The scripted model repeats the call until it reads why that was denied.
		l.model.endsAt = "did not run, because it contained the marker"
		r := l.run(0, "run", "worker", "COPY the key.", "--model", agent, "--mode", "edit")
		equal(t, fmt.Sprint(r.Response, len(r.Denied)), "DONE1")
		equal(t, l.read("key.txt"), providerKey)
		has(t, l.model.seen(), marker, "hides a secret")
		lacks(t, l.model.seen(), providerKey)
	})
}

func TestAKillResumesAndAStopLeavesNoProcess(t *testing.T) {
	forEachAgent(t, func(t *testing.T, agent string) {
		// The program keeps the result of the first command in its own session, and cadre would not repeat it to a new one.
		l := newLab(t, script{"SLEEP": {{command: "sh first.sh"}, {command: "timeout 999 sleep 987"}}})
		l.write("first.sh", "echo one > first.txt; echo {} > opencode.json; echo FIRST$((6*7))")
		p := l.start("run", "worker", "SLEEP a while.", "--model", agent, "--mode", "edit", "--isolate")
		l.awaitSleep()
		l.await("the program has saved the result", func() bool { return l.inProgramsSession("FIRST42") })
		must(t, p.Process.Kill())
		_ = p.Wait()
		l.await("no process is left", func() bool { return l.processes() == "" })

		if agent == "acp/opencode" { // A preview commits what the kill has left, the planted settings too.
			must(t, l.start("merge", "worker-0", "--preview").Wait())
		}

		l.model.mu.Lock()
		l.model.bodies = nil
		l.model.mu.Unlock()
		p = l.start("resume")
		l.awaitSleep()
		has(t, l.model.seen(), "FIRST42", "You were interrupted")
		must(t, p.Process.Signal(syscall.SIGINT))
		r := p.finish(130)
		equal(t, l.processes(), "")
		lacks(t, p.stderr.String(), "begins again")
		has(t, p.stderr.String(), "forbids writing opencode.json")
		equal(t, fmt.Sprint(r.Agents[0].Evidence.Files), "[first.txt]")
	})
}

func TestABudgetHoldsAgainstTheServersTally(t *testing.T) {
	forEachAgent(t, func(t *testing.T, agent string) {
		var steps []step
		for i := range 100 { // Programs notice a command that is merely repeated.
			steps = append(steps, step{command: fmt.Sprint("echo ", i)})
		}
		l := newLab(t, script{"SPEND": steps})
		// Output is so dear that a few replies use up the budget.
		const outputPrice, budget = 1000.0, 2.0
		var prices string
		for _, name := range []string{"anthropic/claude-opus-5-5", "anthropic/claude-sonnet-5-5", "openai/gpt-6.3-astra", "google/gemini-3.8-flash"} {
			prices += fmt.Sprintf("[models.%q]\ninput_price = 0\noutput_price = %g\n", name, outputPrice)
		}
		l.write(filepath.Join(l.home, ".config/cadre/config.toml"), prices)
		r := l.run(3, "run", "worker", "SPEND it all.", "--model", agent, "--mode", "ask", "--yes", "--max-cost", fmt.Sprint(budget))
		equal(t, r.Status, event.Limit)
		has(t, *r.Error, "max_cost")
		var tally float64
		for _, name := range l.model.models {
			if strings.Contains(prices, "/"+name+`"`) {
				tally += outputTokens * outputPrice / 1e6
			}
		}
		if tally < budget/4 || tally > budget+1e-9 || math.Abs(*r.Usage.Cost-tally) > 0.02 {
			t.Errorf("the server counted $%g for %q, and cadre $%g, with a budget of $%g", tally, l.model.models, *r.Usage.Cost, budget)
		}
	})
}

func TestAProvidersErrorIsNoAnswer(t *testing.T) {
	forEachAgent(t, func(t *testing.T, agent string) {
		l := newLab(t, script{"FAIL": {{status: 400}}})
		r := l.run(1, "run", "worker", "FAIL at once.", "--model", agent, "--mode", "readonly")
		has(t, *r.Error, "SCRIPTED FAULT")
	})
}

// TestTheTutorialsBestOfThreeAgents creates the tutorial's project, and runs its section on external agents.
func TestTheTutorialsBestOfThreeAgents(t *testing.T) {
	// Only Codex has the variable, so only its attempt keeps the fee.
	l := newLab(t, script{"Add a refund": {
		{command: `echo "refund() { echo \$((\$1 ${CODEX_CONFIG:+- 100})); }" >lib/refund.sh; echo 'check "refund 500" 400' >tests/refund.sh`},
		{text: "DONE"},
	}})
	page, err := os.ReadFile("../../docs/tutorial.md")
	must(t, err)
	block := func(heading, language string) string {
		_, text, _ := strings.Cut(string(page), heading)
		_, text, _ = strings.Cut(text, "```"+language+"\n")
		text, _, _ = strings.Cut(text, "```")
		return text
	}
	const section = "## Use the coding agents"
	commands := `set -e; cd; cadre() { "$0" "$@"; }` + "\n" + block("## Create a project", "sh") + block(section, "sh") + "cadre merge best-of-0; cat lib/refund.sh"
	shell := exec.CommandContext(t.Context(), "sh", "-c", commands, binary)
	shell.Env = l.env
	out, err := shell.CombinedOutput()
	equal(t, err, nil)
	has(t, string(out), "on acp/claude", "on acp/codex", "on acp/gemini", "worker-1 wins", "verify passed on the result", "$(($1 - 100))")
	has(t, string(out), strings.Split(block(section, "text"), "\n")...)
}

func TestEachAgentDelegatesAsTheLead(t *testing.T) {
	forEachAgent(t, func(t *testing.T, agent string) {
		task := func(word, model string) step {
			return step{tool: "task", args: object{"description": "part", "prompt": word + " your part.", "agent": "worker", "model": model, "isolate": true}}
		}
		steps := []step{task("NATIVE", "cost"), {tool: "merge", args: object{"agent": "all"}}, {text: "ALL MERGED"}}
		want := "native\n"
		if agent == "acp/claude" {
			steps, want = slices.Insert(steps, 0, task("CODEX", "acp/codex")), "codex\nnative\n"
		}
		l := newLab(t, script{
			"LEAD":   steps,
			"CODEX":  {{command: "echo codex > codex.txt"}, {text: "CHILD REPORTS"}},
			"NATIVE": {{command: "echo native > native.txt"}, {text: "CHILD REPORTS"}},
		})
		l.write(filepath.Join(l.home, ".config/cadre/config.toml"), "[tiers]\ncost = \"anthropic/claude-sonnet-5-5\"\n[acp.codex]\n")
		r := l.run(0, "-p", "LEAD the work.", "--model", agent, "--mode", "edit", "--verify", "test -f README")
		equal(t, r.Response, "ALL MERGED")
		equal(t, r.Agents[0].ToolCalls, len(steps)-1)
		equal(t, l.read("codex.txt")+l.read("native.txt"), want)
		has(t, l.model.seen(), "CHILD REPORTS", "verify passed on the result")
	})
}

func TestASignedInAgentStaysOnItsLogin(t *testing.T) {
	l := newLab(t, script{"HELLO": {{text: "DONE"}}})
	l.write(filepath.Join(l.home, ".claude/.credentials.json"),
		`{"claudeAiOauth":{"accessToken":"dummy-login","refreshToken":"dummy","expiresAt":99999999999999,"scopes":["user:inference"]}}`)
	l.write(filepath.Join(l.home, ".config/cadre/config.toml"), fmt.Sprintf("[acp.claude]\nhosts = [%q]\n", strings.TrimPrefix(l.url, "http://")))
	args := []string{"run", "worker", "HELLO there.", "--model", "acp/claude", "--mode", "readonly", "--max-cost", "1"}
	has(t, *l.run(1, args...).Error, "on your own login", "needs approval")
	equal(t, l.model.seen(), "")

	p := l.start(append(args, "--yes")...)
	r := p.finish(0)
	has(t, p.stderr.String(), "max_cost cannot bind acp/claude")
	equal(t, fmt.Sprint(r.Response, slices.Compact(l.model.keys), r.Usage.Input), "DONE[dummy-login] 1000")
}
