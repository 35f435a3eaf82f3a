//go:build linux

package e2e

import (
	"strings"
	"testing"
)

// isolated runs an agent on its own branch. The agent is called worker-0.
func (l *lab) isolated(task string, flags ...string) *process {
	l.Helper()
	return l.cadre(append([]string{"run", "worker", task, "--isolate", "--mode", "auto"}, flags...)...)
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestAPullRequestHasOnlyTheWorkAndIsUpdatedAfterAResume(t *testing.T) {
	f := newLab(t, script{
		"Add a price": {shell("echo 5 > price; sed -i 1s/1/one/ list; echo x > .env"), say("The draft says PRIVATE."), write("tax", "1\n"), say("ok")},
	}).forge("github.com")
	f.sh("seq 20 > list; echo .env > .gitignore; git add .; git commit -qm 'Start a list'; echo PRIVATE >> list; echo PRIVATE > draft; echo PRIVATE > staged; git add staged").exits(0)
	f.isolated("Add a price", "--verify", "test -e price").exits(0)
	status := f.sh("git status --short; git rev-parse HEAD").stdout.String()

	f.cadre("pr", "worker-0").complains(2, "--yes")
	f.cadre("pr", "worker-0", "--preview").exits(0).stdout.has("**Verification passed**", "+one")
	asked := f.terminal("pr", "worker-0")
	asked.screen.await("1 commit of your own", "Start a list", ".env", "[y/N]")
	asked.press("\n")
	asked.ends(1).has("nothing was published")
	f.git("branch").is("* main\n")

	asked = f.terminal("pr", "worker-0")
	asked.screen.await("[y/N]")
	asked.press("y\n")
	asked.ends(0).has("Opened the draft pull request https://forge.invalid/pull/1")
	pr := f.request()
	equal(t, pr, forgeRequest{"github.com/acme/shop", pr.Head, "main", "Add a price", pr.Body, pr.URL, true})
	contains(t, pr.Body, "Verification passed", "test -e price", "worker-0: completed", "price |", "Start a list")
	f.git("log --format=%s " + pr.Head).is("Add a price\nStart a list\nStart\n")
	f.git("diff --name-only " + pr.Head + "^ " + pr.Head).is("list\nprice\n")
	f.git("cat-file --batch-all-objects --batch").lacks("PRIVATE", "Uncommitted", "draft", "staged")
	equal(t, strings.Contains(pr.Body, "PRIVATE"), false)
	f.sh("git status --short; git rev-parse HEAD").stdout.is(status)

	first := f.git("rev-parse " + pr.Head).String()
	f.sh(`sed -i 's/"Body":"/&A note of my own. /' ../forge/requests.json`).exits(0)
	f.cadre("resume", "-p", "Add the tax").exits(0)
	f.cadre("pr", "worker-0", "--yes", "--output-format", "json").exits(0).field("pull_request.[url,updated]", `["https://forge.invalid/pull/1",true]`)
	f.git("rev-parse " + pr.Head + "^").is(first)
	contains(t, f.request().Body, "A note of my own. ", "tax   |")
	equal(t, strings.Count(f.request().Body, "Verification"), 1)

	f.sh("git push -q origin $(git commit-tree -m Review -p origin/" + pr.Head + " HEAD^{tree}):refs/heads/" + pr.Head).exits(0)
	f.cadre("pr", "worker-0", "--yes").complains(2, "commits that cadre did not push")
	f.git("log -1 --format=%s " + pr.Head).is("Review\n")
}

func TestAPullRequestRefusesWhatIsPrivate(t *testing.T) {
	token := "ghp_" + "Zx8Kq2LmN4vB7cD1fG5h" + "J9kP3rS6tW0yA2eU" // in parts, so that this file has no secret
	f := newLab(t, script{
		"do edit":   {shell("echo more >> draft"), say("ok")},
		"do copy":   {shell("cp draft copy"), say("ok")},
		"do move":   {shell("mv draft moved"), say("ok")},
		"do secret": {shell("echo token = " + token[:10] + "''" + token[10:] + " > config"), say("ok")},
		"do quote":  {shell("seq 200 > long; sed 's/^/  /' essay >> long"), say("ok")},
		"do vault":  {write("vault", "x\n"), say("ok")},
	}).forge("github.com")
	f.write("draft", "PRIVATE\n")
	f.write("essay", "Nobody has read this first line.\nNor has anybody read the second.\nThe third is the most private.\n")
	f.cadre("map", "worker", "do {item}", "edit", "copy", "move", "secret", "vault", "quote", "--isolate", "--mode", "auto").exits(0)
	f.cadre("pr", "worker-0", "--yes").complains(1, "builds on uncommitted changes in draft")
	f.cadre("pr", "worker-1", "--yes").complains(1, "a copy of content in draft")
	f.cadre("pr", "worker-2", "--yes").complains(1, "nothing to publish")
	f.cadre("pr", "worker-5", "--yes").complains(1, "a copy of content in essay")
	f.cadre("pr", "worker-3", "--yes").complains(2, "a secret to config")
	f.cadre("pr", "worker-4", "--yes", "--deny", "read:vault").complains(2, "vault, which a rule denies")
	f.git("branch").is("* main\n")

	f.sh("git add draft essay; git commit -qm 'Share the draft'").exits(0)
	f.cadre("pr", "worker-0", "--yes").exits(0).stderr.has("1 commit of your own", "Share the draft")
	f.git("show " + f.request().Head + ":draft").is("PRIVATE\nmore\n")

	f.sh("git reset -q --hard origin/main; git merge -q sub-agent/worker-4").exits(0)
	f.cadre("pr", "worker-1", "--yes").complains(2, "a snapshot of uncommitted files")
}

func TestAPullRequestsBodyIsTrue(t *testing.T) {
	f := newLab(t, script{
		"do good": {write("good", "x"), say("ok")},
		"do fine": {write("fine", "x"), say("ok")},
		"do half": {write("half", "x"), refuse(400, "no such luck")},
	}).forge("gitlab.example.invalid")
	f.write("helper", "PRIVATE OUTPUT\n")
	f.cadre("map", "worker", "do {item} ```\n/close @everyone", "good", "fine", "half", "--isolate", "--mode", "auto", "--verify", "cat helper").exits(1)

	f.cadre("pr", "all", "--yes").exits(0).stderr.has("left out worker-2 (failed)", "Verify fails on these files", "No such file")
	pr := f.request()
	equal(t, pr.Repo+" "+pr.Base, "https://gitlab.example.invalid/acme/shop main")
	contains(t, pr.Body, "**Verification failed**", "worker-0: completed\nworker-1: completed")
	f.git("diff --name-only main " + pr.Head).is("fine\ngood\n")
	f.with("GITLAB_TOKEN=dummy-forge-token").cadre("pr", "all", "--yes", "--verify", `test -z "$GITLAB_TOKEN" # `+key).exits(0).stdout.has("Updated")
	contains(t, f.request().Body, "**Verification passed**")
	equal(t, strings.Contains(f.request().Body, key), false)

	f.cadre("pr", "worker-2", "--yes").exits(0).stderr.has("worker-2 did not complete (failed)")
	contains(t, f.requests()[1].Body, "worker-2: did not complete (failed)")
}

func TestAPullRequestFindsItsRemoteOrSaysWhatIsMissing(t *testing.T) {
	l := newLab(t, script{"job": {write("a", "x"), say("ok")}})
	l.sh("git branch -M main").exits(0)
	l.isolated("job").exits(0)
	l.cadre("pr", "worker-0", "--yes").complains(2, "no remote", "git remote add")
	f := l.forge("github.com")
	f.sh("mkdir ../only-git && ln -s $(command -v git) ../only-git").exits(0)
	f.with("PATH="+f.path("../only-git")).cadre("pr", "worker-0", "--yes").complains(2, "gh is not installed")
	f.with("FORGE_LOGGED_OUT=1").cadre("pr", "worker-0", "--yes").complains(2, "gh auth login")
	f.cadre("pr", "worker-0", "--yes", "--base", "nowhere").complains(2, `no branch "nowhere"`)
	f.cadre("pr", "nobody", "--yes").complains(2, "no agent's branch")
	f.git("branch").is("* main\n")

	f.addRemote("upstream", "git@github.com:original/shop.git", f.path("../original.git"))
	f.cadre("merge", "worker-0").exits(0)
	f.cadre("pr", "worker-0", "--yes", "--title", "--A title").exits(0).stderr.has("Not verified")
	pr := f.request()
	branch, fromFork := strings.CutPrefix(pr.Head, "acme:")
	equal(t, fromFork, true)
	equal(t, pr.Repo+" "+pr.Title, "github.com/original/shop --A title")
	contains(t, pr.Body, "**Not verified:**")
	f.git("diff --name-only main " + branch).is("a\n")
	f.sh("git -C ../original.git branch").stdout.is("* main\n")
	f.cadre("pr", "worker-0", "--yes").exits(0).stdout.has("Updated")
}

func TestTheUIAsksBeforeItOpensAPullRequest(t *testing.T) {
	f := newLab(t, script{"job": {write("a", "new code\n"), say("Coded.")}}).forge("github.com")
	w := f.ui("--isolate", "--mode", "auto").says("/run worker job").rests("Coded.")
	w.says("/pr worker-0").sees("open a draft pull request?", "new code", "Not verified").press("y").sees("!open a draft pull request?")
	equal(t, len(f.requests()), 0)
	w.says("/pr worker-0").sees("open a draft pull request?").press("\x1b[C", enter).rests("https://forge.invalid/pull/1").quits()
	f.git("show " + f.request().Head + ":a").is("new code\n")
}

func TestConsoleAsksBeforeItOpensAPullRequest(t *testing.T) {
	f := newSoleLab(t, script{"Add a price": {write("price", "new code\n"), write(".env", "K=1"), say("Done.")}}).forge("github.com")
	f.write(".git/info/exclude", ".env\n")
	f.sh("git commit -q --allow-empty -m '<b>Mine</b>'").exits(0)
	s := f.service("--mode=auto", "--verify", "test -e price")
	session := s.converse(args{"text": "Add a price", "worktree": true})
	s.settle(session)
	page := s.console(session)
	page.click("a, button", "Changes")
	page.click(".evidence button", "Pull request")
	page.sees(".output", "1 commit of your own")
	page.sees(".output", "<b>Mine</b>")
	page.sees(".output .added", "new code")
	page.inspector().inspect("pull-request")
	page.click(".output button", "Cancel")
	page.misses(".output", "")
	equal(t, len(f.requests()), 0)

	page.click(".evidence button", "Pull request")
	page.click(".output button", "Open pull request")
	page.sees(".output a", "https://forge.invalid/pull/1")
	equal(t, f.request().Title, "Add a price")

	f.gitHook("commit-msg", `echo Checked >> "$1"`)
	page.click(".evidence button", "Merge")
	page.sees(".evidence .badge", "Merged")
	page.sees(".evidence .callout", "changes in .env")
	f.sh("git log -1 --format=%B").stdout.has("Add a price\nChecked")
}

func TestASessionShowsAPullRequestFromTheCommandLine(t *testing.T) {
	f := newLab(t, script{"Add a": {write("a", "x"), say("Added.")}}).forge("github.com")
	f.isolated("Add a").exits(0)
	f.cadre("pr", "worker-0", "--yes").exits(0)
	w := f.window(120, 40, "resume").sees("Added.").says("/diff worker-0")
	w.sees("Changes by worker-0", "Pull request: https://forge.invalid/pull/1").press("q").sees("!Changes by").quits()
}
