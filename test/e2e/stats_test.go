//go:build linux

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/llm/llmtest"
)

func TestStatsFollowMergesUndosAndCleaning(t *testing.T) {
	l := newLab(t, script{
		"do good":   {write("good", "x"), say("ok")},
		"do other":  {write("other", "y"), say("ok")},
		"do bad":    {write("bad", "x"), say("ok"), say("ok"), say("ok")},
		"do broken": {refuse(400, "no such luck")},
	})
	l.cadre("stats").exits(0).stderr.has("no agent has finished")
	l.cadre("map", "worker", "do {item}", "good", "other", "bad", "broken", "--isolate", "--mode", "auto", "--verify", "test ! -e bad").exits(1)
	merged := func(want string) {
		t.Helper()
		l.cadre("stats", "--output-format", "json").exits(0).
			field("rows.0.[agent,runs,completed,checked,verified,branches,merged]", `["worker",4,3,3,2,3,`+want+`]`)
	}
	merged("0")
	l.cadre("merge", "worker-0").exits(0)
	merged("1")
	l.cadre("merge", "worker-1").exits(0)
	merged("2")
	l.cadre("undo").exits(0)
	merged("1")
	l.cadre("clean", "--force").exits(0)
	merged("1")

	l.write("sub/file", "")
	l.cadre("stats", "-C", "sub").exits(0).stdout.has("worker", "75% (3/4)", "66% (2/3)", "33% (1/3)")
}

func TestStatsCountOneWinnerOfIdenticalAttempts(t *testing.T) {
	l := newLab(t, script{"fix it": {write("fix", "x"), say("ok")}})
	l.cadre("run", "worker", "fix it", "--best-of", "3", "--mode", "auto").exits(0)
	l.cadre("merge", "all").exits(0)
	l.cadre("stats", "--output-format", "json").exits(0).
		field("rows.0.[agent,runs,best_of_attempts,best_of_wins,merged]", `["worker",3,3,1,1]`)
}

func TestAStoppedChildIsUnfinishedAndDoesNotFailVerify(t *testing.T) {
	wrote := newSignal()
	l := newLab(t, script{
		"Go":    {isolatedWorker("whole"), isolatedWorker("half"), say("Done.")},
		"whole": {write("whole.txt", "x"), say("ok")},
		"half":  {write("half.txt", "x"), all(wrote.give, hang)},
	})
	p := l.start("-p", "Go", "--subagents", "on", "--mode", "auto", "--verify", "true")
	wrote.await(t, 1)
	l.cadre("stop", "worker-1").exits(0)
	p.exits(0)
	l.cadre("stats", "--output-format", "json").exits(0).
		field(`rows.#(agent=="worker").[runs,completed,checked,verified,branches]`, `[2,1,1,1,2]`)
	listed := l.cadre("merge", "--output-format", "json").exits(0)
	listed.stdout.has("sub-agent/worker-1")
	listed.stdout.lacks("verify_failed")
	l.service().get("/v1/sessions/"+filepath.Base(l.sessions()[0])+"/agents/worker-1").
		field("branch_card.[state,badge.label,action]", `["unfinished","Unfinished","Merge unfinished work"]`)
}

func TestAnInterruptedChildsBranchIsUnfinished(t *testing.T) {
	wrote := newSignal()
	l := newLab(t, script{"Go": {isolatedWorker("half")}, "half": {write("half.txt", "x"), all(wrote.give, hang)}})
	p := l.start("-p", "Go", "--subagents", "on", "--mode", "auto", "--verify", "true")
	wrote.await(t, 1)
	p.interrupt().exits(130)
	l.service().get("/v1/sessions/"+filepath.Base(l.sessions()[0])+"/agents/worker-0").field("branch_card.state", `"unfinished"`)
}

func TestStatsCountAVerifyThatRanAndDidNotPass(t *testing.T) {
	for name, command := range map[string]string{"timed out": "sleep 60", "never settles": "echo x >> README.md"} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, script{"fix it": {write("fix", "x"), say("ok")}})
			if name == "timed out" {
				l.settings("verify_timeout = '1s'")
			}
			l.cadre("run", "worker", "fix it", "--isolate", "--mode", "auto", "--verify", command).exits(1)
			l.cadre("stats", "--output-format", "json").exits(0).field("rows.0.[checked,verified]", `[1,0]`)
		})
	}
}

func TestStatsGiveAChainsResultToTheStepsThatChangedFiles(t *testing.T) {
	usage := llm.Usage{Input: 5000, Output: 50} // A merge has a cost only if every request has one.
	does := func(step llmtest.Step) []llmtest.Step {
		return []llmtest.Step{using(usage, step), using(usage, say("ok"))}
	}
	l := newLab(t, script{
		"do one":   does(write("one", "x")),
		"do two":   does(shell("echo x > two")),
		"do three": does(write("three", "other text")),
		"do none":  does(shell("cat README.md")),
		"do bad":   does(write("bad", "x")),
	})
	flags := []string{"--mode", "auto", "--verify", "test ! -e bad"}
	counts := func(want string) *process {
		t.Helper()
		return l.cadre("stats", "--output-format", "json").exits(0).field("rows.#.[runs,checked,verified,branches,merged]", "["+want+"]")
	}
	l.cadre(append([]string{"chain", "worker:do one", "worker:do two", "worker:do none", "--isolate"}, flags...)...).exits(0)
	counts("[3,2,2,2,0]")
	l.cadre("merge", "all").exits(0)
	counts("[3,2,2,2,2]").stdout.lacks(`"cost_per_merge_usd":null`)
	l.cadre("undo").exits(0)
	counts("[3,2,2,2,0]")

	l.cadre(append([]string{"chain", "worker:do bad", "worker:do none", "--isolate"}, flags...)...).exits(1)
	counts("[5,3,2,3,0]")
	l.cadre(append([]string{"chain", "worker:do three", "worker:do none"}, flags...)...).exits(0)
	counts("[7,4,3,3,0]")
}
