//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"testing"
)

func (l *lab) gitHook(name, script string) {
	l.Helper()
	l.write(".git/hooks/"+name, "#!/bin/sh\n"+script+"\n")
	must(l, os.Chmod(l.path(".git/hooks/"+name), 0o700))
}

// signCommits has git sign the user's commits with a new SSH key.
func (l *lab) signCommits() {
	l.Helper()
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		lacking(l, "ssh-keygen")
	}
	l.sh(`ssh-keygen -q -t ed25519 -N '' -f ../key && echo "test $(cat ../key.pub)" > ../signers &&
		git config gpg.format ssh && git config user.signingKey ~/key && git config gpg.ssh.allowedSignersFile ~/signers && git config commit.gpgSign true`).exits(0)
}

func TestSquashMakesOneCommitAndLeavesUncommittedWorkAlone(t *testing.T) {
	l := newLab(t, script{"do a": {write("a", "x"), say("ok")}, "do b": {write("b", "x"), say("ok")}, "do c": {shell("echo c >> draft"), say("ok")}})
	l.sh("echo mine > draft; echo mine > staged; git add staged").exits(0)
	l.cadre("map", "worker", "do {item}", "c", "--isolate", "--mode", "auto").exits(0)
	l.cadre("merge", "all", "--squash").complains(2, "would change draft, where you have uncommitted changes")
	l.sh("git log --format=%s; git status --short").stdout.is("Start\nA  staged\n?? draft\n")

	l.cadre("map", "worker", "do {item}", "a", "b", "--isolate", "--mode", "auto").exits(0)
	l.cadre("merge", "all", "--squash", "--message", "--Add a and b").exits(0).stdout.has("in one commit")
	l.sh("git log --format=%s; git show --format= --name-only; git status --short; cat draft").stdout.is("--Add a and b\nStart\na\nb\nA  staged\n?? draft\nmine\n")
}

func TestAMergeByThePersonIsSignedAndPassesTheirHooks(t *testing.T) {
	l := newLab(t, script{"job": {shell("echo new > a; echo K=1 > .env"), say("ok"), write("b", "more\n"), say("ok")}})
	l.write(".git/info/exclude", ".env\n")
	l.signCommits()
	l.gitHook("pre-commit", "echo ran >> ~/hook.log; echo no thanks; exit 1")
	l.isolated("job", "--verify", "! grep BROKEN a").exits(0)
	l.cadre("resume", "-p", "Add b").exits(0)
	equal(t, l.read("../hook.log"), "")

	unchanged := func() { l.sh("git log --format=%s; git status --short").stdout.is("Start\n") }
	l.cadre("merge", "worker-0").complains(1, "nothing was merged", "pre-commit hook failed", "no thanks")
	unchanged()
	l.gitHook("pre-commit", "echo BROKEN > a; git add a")
	l.cadre("merge", "worker-0").complains(1, "verify fails with the changes that your commit hooks made")
	unchanged()
	l.gitHook("pre-commit", "sed -i s/new/NEW/ a")
	l.gitHook("commit-msg", `printf '\nChecked: yes\n' >> "$1"`)
	l.sh("mv ../key ../key.away").exits(0)
	l.cadre("merge", "worker-0").complains(1, "could not be signed")
	unchanged()

	l.sh("mv ../key.away ../key").exits(0)
	l.cadre("merge", "worker-0").exits(0).stdout.has("as commits, and verify passed", "changes in .env")
	l.sh("git log -2 --format='%G? %s, %(trailers:separator=)'; git show HEAD^:a; cat a; git status --short").stdout.is("G Add b, Checked: yes\nG job, Checked: yes\nNEW\nNEW\n")
	l.sh("rm ../.local/state/cadre/worktrees/worker-0.*/.env").exits(0)
	l.cadre("clean").stdout.has("removed")
}

func TestAPullRequestIsSignedAndPassesTheHooksOnceThePersonAgrees(t *testing.T) {
	f := newLab(t, script{"job": {write("a", "new\n"), say("ok"), write("b", "more\n"), say("ok")}}).forge("github.com")
	f.signCommits()
	f.gitHook("pre-commit", "echo ran >> ~/hook.log; echo BROKEN > a")
	f.isolated("job", "--verify", "! grep BROKEN a").exits(0)
	f.cadre("pr", "worker-0", "--preview").exits(0)
	equal(t, f.read("../hook.log"), "")
	f.cadre("pr", "worker-0", "--yes").complains(1, "nothing was pushed", "verify fails with the changes")
	f.gitHook("pre-commit", "sed -i s/new/NEW/ a")
	f.gitHook("pre-push", "echo not today >&2; exit 1")
	f.cadre("pr", "worker-0", "--yes").complains(2, "not today")
	f.git("branch").is("* main\n")

	f.gitHook("pre-push", "true")
	f.cadre("pr", "worker-0", "--yes").exits(0)
	head := f.request().Head
	first := f.git("rev-parse " + head).String()
	f.cadre("resume", "-p", "Add b").exits(0)
	f.cadre("pr", "worker-0", "--yes").exits(0)
	f.git("rev-parse " + head + "^").is(first)
	f.sh("git log -2 --format=%G? origin/" + head + "; git show origin/" + head + ":a").stdout.is("G\nG\nNEW\n")
}

func TestAMessageThatAHookRefusesCanBeReplaced(t *testing.T) {
	f := newLab(t, script{"do a": {write("a", "x"), say("ok"), write("c", "x"), say("ok")}, "do b": {write("b", "x"), say("ok")}}).forge("github.com")
	// As with Husky, the hooks are in an ignored folder, which a scratch worktree lacks.
	f.gitHook("commit-msg", `env > ~/hook.env; grep -q '^feat: ' "$1" || { echo use a type; exit 1; }`)
	f.sh("mv .git/hooks .checks && echo .checks > .git/info/exclude && git config core.hooksPath .checks").exits(0)
	f.isolated("do a").exits(0)
	f.cadre("pr", "worker-0", "--yes").complains(1, "nothing was pushed", "use a type", "pass --message")
	f.with("GH_TOKEN=dummy-forge-token").cadre("pr", "worker-0", "--yes", "--message", "feat: a\n\nWhy.").exits(0)
	f.sh("cat ../hook.env").exits(0).stdout.lacks(key, "dummy-forge-token")
	f.cadre("resume", "-p", "Add c").exits(0)
	f.cadre("pr", "worker-0", "--yes", "--message", "feat: c").exits(0).stderr.lacks("replaces")
	f.cadre("pr", "worker-0", "--yes", "--message", "feat: nothing new").exits(0)
	equal(t, f.request().Title, "feat: a")
	f.git("log --format=%s --name-only main.." + f.request().Head).is("feat: c\n\nc\nfeat: a\n\na\n")

	f.cadre("map", "worker", "do {item}", "a", "b", "--isolate", "--mode", "auto").exits(0)
	f.cadre("pr", "all", "--yes", "--message", "feat: both").exits(0)
	equal(t, f.requests()[1].Title, "feat: both")
	f.cadre("merge", "all").complains(1, "nothing was merged", "use a type", "pass --message")
	f.cadre("merge", "all", "--message", "feat: both").exits(0)
	f.sh("cat ../hook.env").exits(0).stdout.lacks(key)
	f.sh("git log --format=%s").stdout.is("feat: both\nStart\n")
}

func TestAnAgentsMergeRunsHooksOnlyIfThePersonApprovesIt(t *testing.T) {
	lead := func(task string) script {
		return script{
			"split": {call("task", args{"agent": "worker", "isolate": true, "description": task, "prompt": task}), call("merge", args{"agent": "all"}), say("Merged it.")},
			task:    {write(task, "x"), say("ok")},
		}
	}
	l := newLab(t, lead("first"))
	l.gitHook("pre-commit", "echo ran >> ~/hook.log")
	l.cadre("-p", "split", "--yes").exits(0)
	equal(t, l.read("first")+l.read("../hook.log"), "x")

	l.serve(lead("second"))
	w := l.ui("--mode", "ask").says("split").asks("worker-0 asks").press("y", enter)
	w.asks("merge", "commit hooks").press("y", enter).rests("Merged it.").quits()
	equal(t, l.read("second")+l.read("../hook.log"), "xran\n")
}

func TestMergedCommitsSayWhatWasAsked(t *testing.T) {
	long := "Explain the rounding of prices in the manual, so that nobody has to read the source for it"
	l := newLab(t, script{
		"Fix issue 39": {write("a", "x"), say("ok")}, "Tidy": {write("b", "x"), say("ok")},
		"Explain": {write("c", "x"), say("ok")}, "Try": {write("d", "x"), say("ok")},
	})
	merged := func(words ...string) *output {
		l.cadre(append(words, "--isolate", "--mode", "auto")...).exits(0)
		l.cadre("merge", "all").exits(0)
		return l.sh("git log -1 --format=%B").stdout
	}
	merged("map", "worker", "Fix issue {item}.", "39").is("Fix issue 39\n\n")
	merged("map", "worker", "Tidy the imports", "b.go").is("b.go: Tidy the imports\n\n")
	merged("run", "worker", long).is("Explain the rounding of prices in the manual, so that nobody has to…\n\n" + long + "\n\n")
	merged("run", "worker", "Try harder", "--best-of", "2").is("Try harder\n\n")
}

func TestWorkThatIsMergedAfterACrashSaysWhatWasAsked(t *testing.T) {
	asked := newSignal()
	l := newLab(t, script{"Add a": {write("a", "x"), all(asked.give, hang)}})
	p := l.start("run", "worker", "Add a", "--isolate", "--mode", "auto")
	asked.await(t, 1)
	p.kill()
	l.cadre("merge", "worker-0").exits(0)
	l.sh("git log -1 --format=%s").stdout.is("Add a\n")
}

func TestTheUISquashesAndMentionsAnIgnoredFile(t *testing.T) {
	l := newLab(t, script{"job": {write("a", "x"), write(".env", "K=1"), say("Coded.")}})
	l.write(".git/info/exclude", ".env\n")
	w := l.ui("--isolate", "--mode", "auto").says("/run worker job").rests("Coded.")
	w.says(`/merge worker-0 --sqush`).rests("there is no flag --sqush", "│ ❯ /merge worker-0 --sqush").press(ctrlC)
	w.says(`/merge worker-0 --squash --message`).rests("a value must follow --message", "│ ❯ /merge worker-0 --squash --message")
	w.says(` "Don't stop"`).rests("merged 1 file in one commit", "sub-agent/worker-0: no merge will bring its changes in .env")
	w.says("/undo").rests("only your files were put back", "as it does in a merge").quits()
	l.sh("git log --format=%s").stdout.is("Don't stop\nStart\n")
}

func TestConsoleShowsASquashInProgress(t *testing.T) {
	l := newSoleLab(t, script{"job": {write("a", "x"), say("Done.")}})
	l.gitHook("pre-commit", "until test -e ~/go-on; do sleep 0.05; done")
	s := l.service("--mode=auto")
	session := s.converse(args{"text": "job", "worktree": true})
	s.settle(session)
	page := s.console(session)
	page.enter("textarea", `/merge --message "One commit" lead`)
	page.click("a, button", "Changes")
	page.sees(".evidence button", "Merging…")
	l.write("../go-on", "")
	page.sees(".evidence .badge", "Merged")
	l.sh("git log --format=%s").stdout.is("One commit\nStart\n")
}
