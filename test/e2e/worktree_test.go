//go:build linux

package e2e

import "testing"

func TestIsolatedChildGoesOnInItsTreeAfterACrash(t *testing.T) {
	asked := newSignal()
	lead := script{"split": {tasks("code"), say("done")}, "code": {write("a", "first\n"), all(asked.give, hang)}}
	l := newLab(t, lead)
	p := l.start("-p", "split", "--isolate", "--mode", "auto", "--verify", "cmp a b")
	asked.await(t, 1)
	l.cadre("merge", "general-0").complains(2, "is still working on")
	l.cadre("clean", "--force").stdout.has("kept")
	p.kill()
	l.cadre("show").exits(0).stdout.has("✗ general-0  crashed", "2 crashed")
	l.cadre("clean").stdout.has("kept", "uncommitted changes")
	l.cadre("merge", "all").exits(0).stderr.has("left out general-0 (crashed)")

	l.serve(script{"split": lead["split"], "code": {nil, shell("cp a b"), say("ok")}})
	l.cadre("resume", "--output-format", "json").exits(0).field("agents.1.evidence.[branch,files,verify.exit_code]", `["sub-agent/general-0",["a","b"],0]`)

	l.cadre("merge").stdout.has("sub-agent/general-0")
	l.cadre("merge", "general-0", "--preview").stdout.has("+first")
	l.cadre("merge", "all", "--verify", "false").exits(1).stdout.has("verify fails")
	l.cadre("merge", "general-0").exits(0).stdout.has("as commits, and verify passed")
	l.cadre("clean").stdout.has("removed")
	l.sh("cat b; git status --short; git branch --list 'sub-agent/*'").stdout.is("first\n")
}

func TestDiffAndUndo(t *testing.T) {
	l := newLab(t, script{"job": {shell("echo theirs >> mine; rm README.md"), say("done")}})
	l.cadre("undo").complains(2, "no turn has changed files")
	l.write("mine", "mine\n")
	l.cadre("-p", "job", "--yes").exits(0)
	l.cadre("diff").stdout.has("+theirs", "-# Sample")
	l.cadre("undo").exits(0).stdout.has("put back 2 files")
	l.sh("cat mine README.md").stdout.is("mine\n# Sample\n")
}

func TestMergeAllTakesOnlyTheLatestCompletedWork(t *testing.T) {
	l := newLab(t, script{
		"do old":   {write("old", "x"), say("ok")},
		"do good":  {write("good", "x"), say("ok")},
		"do half":  {write("half", "x"), refuse(400, "no such luck")},
		"do empty": {refuse(400, "no such luck")},
	})
	l.cadre("map", "worker", "do {item}", "old", "--isolate", "--mode", "auto").exits(0)
	l.cadre("map", "worker", "do {item}", "good", "half", "empty", "--isolate", "--mode", "auto").exits(1)
	l.cadre("merge").stdout.has("STATUS", "completed", "failed")
	l.cadre("merge", "all").exits(0).stderr.has("left out worker-1 (failed)", "`cadre merge sub-agent/worker-1`", "1 agent from earlier sessions", "--older")
	l.sh("git ls-files old good half").stdout.is("good\n")
	l.cadre("merge", "worker-2").exits(1).stdout.has("did not complete", "no such luck")
	l.cadre("merge", "worker-1").exits(0)

	l.cadre("clean").stdout.has("removed")
	l.cadre("merge", "all").exits(0).stdout.is("nothing to merge\n")
	l.cadre("merge", "all", "--older").exits(0)
	l.sh("git ls-files old good half").stdout.is("good\nhalf\nold\n")
}

func TestSavedSessionsAgreeWithGitOnWhatIsUnmerged(t *testing.T) {
	l := newLab(t, script{"do it": {write("new", "x"), say("ok"), say("ok"), say("ok")}})
	l.cadre("run", "worker", "do it", "--isolate", "--mode", "auto").exits(0)
	const line = "not merged (see `cadre merge`): sub-agent/worker-0"
	unmerged := func(resume ...string) {
		t.Helper()
		l.cadre("sessions", "--output-format", "json").field("sessions.0.[unmerged]", "[1]")
		l.cadre("show").exits(0).stdout.has(line)
		l.cadre(resume...).exits(0).stderr.has(line)
	}
	unmerged("resume")

	l.cadre("merge", "all").exits(0)
	l.cadre("sessions", "--output-format", "json").field("sessions.0.[unmerged]", "[]")
	l.cadre("show").exits(0).stdout.lacks(line)
	l.cadre("resume").exits(0).stderr.lacks(line)

	l.cadre("undo").exits(0)
	unmerged("resume", "-p", "do it")
}
