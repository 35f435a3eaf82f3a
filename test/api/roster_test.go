package cadre_test

import (
	"testing"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/llm"
	. "github.com/cadre/cadre/llm/llmtest"
)

func TestOrderOfAChildsModel(t *testing.T) {
	const tiers = "[tiers]\ncost = 'test/cheap'\n"
	for name, c := range map[string]struct{ settings, file, picked, want string }{
		"its caller's":       {"", "", "", "test/main"},
		"subagent_model":     {"subagent_model = 'sub'\n", "", "", "test/sub"},
		"its agent's":        {"subagent_model = 'sub'\n", "model: test/own", "", "test/own"},
		"the task's":         {"", "model: test/own", "cost", "test/cheap"},
		"an unset tier":      {"", "model: test/own", "balance", "test/own"},
		"unset at each step": {"subagent_model = 'balance'\n", "model: intelligence", "balance", "test/main"},
		"all on one":         {"all_subagents_on = 'test/sub'\n", "model: test/own", "cost", "test/sub"},
	} {
		t.Run(name, func(t *testing.T) {
			script := Script{"go": {task("child", Args{"agent": "a", "model": c.picked}), Echo}, "child": {Say("ok")}}
			w := newWorld(t, script)
			for _, name := range []string{"test/sub", "test/own", "test/cheap"} {
				w.model(name, script)
			}
			w.settings(c.settings + tiers)
			w.agent("a", c.file)
			equal(t, w.prompt("go").Agents[1].Model, c.want)
		})
	}
}

func TestOrderOfAChildsEffort(t *testing.T) {
	ok := []Step{Say("ok")}
	w := newWorld(t, Script{
		"go":  {All(Tasks("one"), task("two", Args{"agent": "a"}), task("three", Args{"agent": "a", "effort": "High"})), Echo},
		"one": ok, "two": ok, "three": ok,
	})
	w.agent("a", "effort: low")
	w.opts.Settings.Effort = llm.Medium
	w.prompt("go")
	equal(t, w.last("one").Request.Effort+w.last("two").Request.Effort+w.last("three").Request.Effort, "mediumlowhigh")
}

func TestModelThatTheUserLacks(t *testing.T) {
	w := newWorld(t, Script{"go": {All(task("child", Args{"agent": "theirs"}), task("child", Args{"agent": "ours"})), Echo}, "child": {Say("ok")}})
	w.write(".claude/agents/theirs.md", "---\nname: theirs\nmodel: gpt-9\n---\nHi.")
	w.agent("ours", "model: gpt-9")
	has(t, w.prompt("go").Response, "theirs-0 completed", `.cadre/agents/ours.md:4: unknown model "gpt-9"`)
	has(t, w.notices(), `you do not have the model "gpt-9"`)
}

func TestMisspeltKeyIsPointedOut(t *testing.T) {
	w := newWorld(t, Script{"go": {task("child", Args{"agent": "b"}), Echo}, "child": {Say("ok")}})
	w.agent("a", "mdoe: readonly")
	w.agent("b", "avatar: x")
	w.prompt("go")
	has(t, w.notices(), "a.md:4: unknown key mdoe; did you mean mode?", "b.md: ignored keys: avatar")
}

func TestWhoMayCallWhom(t *testing.T) {
	for name, c := range map[string]struct {
		settings, boss, target string
		allowed                bool
	}{
		"by default":             {"", "", "", true},
		"not exposed":            {"", "", "exposed: false", false},
		"named by its caller":    {"", "delegates_to: [target]", "exposed: false", true},
		"naming its caller":      {"", "", "exposed: false\ncallers: [boss]", true},
		"for another caller":     {"", "delegates_to: [target]", "callers: [other]", false},
		"not delegated to":       {"", "delegates_to: [scout]", "", false},
		"off the roster":         {"roster = ['scout']", "", "", false},
		"waiting for trust":      {"", "", "remote: https://example.com/a", false},
		"on the roster, unnamed": {"roster = ['target']", "", "exposed: false", true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, Script{"go": {task("child", Args{"agent": "target"}), Echo}, "child": {Say("ok")}})
			w.settings(c.settings)
			w.agent("boss", c.boss)
			w.agent("target", c.target)
			r, err := w.tryRun("boss")
			must(t, err)
			equal(t, r.Agent("target-0") != nil, c.allowed)
			if opening := w.last("go").Request.Messages[0].Text; c.allowed {
				has(t, opening, "target")
			} else {
				lacks(t, opening, "target")
			}
		})
	}
}

func TestPersonIsToldWhyAnAgentCannotRun(t *testing.T) {
	w := newWorld(t, nil)
	w.agent("member", "callers: [boss]")
	w.agent("scout", "mode: rw")
	w.agent("far", "remote: https://example.com/a")
	for agent, want := range map[string]string{"member": "[boss]", "scout": `scout.md:4: unknown mode "rw"`, "far": "waits for `cadre trust`", "nobody": `"nobody"`} {
		_, err := w.tryRun(agent)
		refused(t, err, want)
	}
	history, err := cadre.OpenHistory(w.opts)
	must(t, err)
	sessions, _, err := history.Sessions(true, 0)
	must(t, err)
	equal(t, len(sessions), 0)
}

func TestNewAgentFileIsFoundWithoutARestart(t *testing.T) {
	call := task("the brief", Args{"agent": "fresh"})
	w := newWorld(t, Script{
		"go":     {call, write(".cadre/agents/fresh.md", "---\nname: fresh\ndescription: New.\n---\nBefore. {{instructions}} After."), call, Echo},
		"Begin.": {Say("ok")},
	})
	w.opts.Yes = true
	has(t, w.prompt("go").Response, "fresh-0 completed")
	has(t, w.last("Begin.").Request.Prompt.System, "Before. the brief After.")
}

func TestLeadCanBeChanged(t *testing.T) {
	w := newWorld(t, Script{"go": {Say("ok")}})
	w.agent("lead", "tools: []") // a repository's file does not take the lead by its name
	w.prompt("go")
	has(t, w.last("go").Seen(), "You are the lead agent of cadre")

	r, err := w.try(cadre.Open, func(s *cadre.Session) (*cadre.Result, error) {
		return s.Prompt(w.ctx, cadre.Job{Prompt: "go", Agent: "scout", Tools: []string{"grep"}, Preamble: "Be brief."})
	})
	must(t, err)
	equal(t, r.Agents[0].Name+" "+r.Agents[0].Agent, "lead scout")
	equal(t, w.last("go").Request.Prompt.System+" "+toolsOf(w.last("go")), "Be brief. grep")
}

func TestBuiltinTeamsAddNothingToALeadsRequest(t *testing.T) {
	w := newWorld(t, Script{"go": {Say("ok")}})
	w.prompt("go")
	has(t, w.last("go").Seen(), "- scout")
	lacks(t, w.last("go").Seen(), "- dev-lead", "crosscheck", "solver-", "analyst-", "- judge")
}

func TestBuiltinChainsRun(t *testing.T) {
	w := newWorld(t, Script{
		"Find the files": {Say("the facts")}, "Plan the smallest": {Say("the plan")}, "Make this change": {Say("built")},
		"Review the change": {Say("a finding")}, "Check each finding": {Say("fixed")},
	})
	equal(t, w.flow(cadre.SavedChain("scout-plan-build", "the goal")).Response, "built")
	has(t, w.last("Plan the smallest").Seen(), "the goal", "the facts")
	has(t, w.last("Make this change").Seen(), "the goal", "the plan")
	for _, input := range []string{"", "branch-x"} {
		equal(t, w.flow(cadre.SavedChain("review-fix", input)).Response, "fixed")
		has(t, w.last("Review the change").Seen(), input)
		has(t, w.last("Check each finding").Seen(), "a finding")
	}
}

func TestDevTeamMergesAnIsolatedCodersWork(t *testing.T) {
	w := newWorld(t, Script{
		"go": {
			task("code", Args{"agent": "worker"}), task("look", Args{"agent": "reviewer", "tree": "worker-0"}),
			Call("merge", Args{"agent": "worker-0"}), Say("done"),
		},
		"code": {write("b", "new"), Say("ok")}, "look": {read("b"), Echo},
	})
	w.write("a", "old")
	w.commit()
	w.opts.Yes = true
	_, err := w.tryRun("dev-lead")
	must(t, err)
	has(t, w.last("go").Seen(), "branch: sub-agent/worker-0", "Start a worker for each part")
	has(t, w.last("look").News(), "new")
	equal(t, w.read("b"), "new")
}
