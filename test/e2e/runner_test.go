//go:build linux

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cadre/cadre/llm/llmtest"
)

// A venue is where isolated children work. It returns the setting that says so.
type venue func(*lab) string

func local(*lab) string { return "" }

// elsewhere is a runner process with a home folder of its own.
func elsewhere(l *lab) string {
	must(l, os.MkdirAll(l.path("../far"), 0o700))
	return runner("env", "HOME="+l.path("../far"), "cadre", "workspace", "serve")
}

func runner(words ...string) string {
	return "runner = ['''" + strings.Join(words, "''', '''") + "''']"
}

func (v venue) lab(t testing.TB, settings string, s script) *lab {
	l := newLab(t, s)
	l.settings(v(l) + "\n" + settings)
	return l
}

func (l *lab) commit() {
	l.sh("git add -A && git -c user.name=test -c user.email=test@example.invalid commit -qm More").exits(0)
}

func read(path string) llmtest.Step { return call("read", args{"path": path}) }

func edit(path, old, text string) llmtest.Step {
	return all(read(path), call("edit", args{"path": path, "old": old, "new": text}))
}

func isolated(brief string) llmtest.Step {
	return call("task", args{"description": brief, "prompt": brief, "isolate": true})
}

var mergeAll = call("merge", args{"agent": "all"})

// seen answers with all that the conversation holds.
func seen(t *llmtest.Turn) error {
	var texts []string
	for _, m := range t.Request.Messages[1:] {
		texts = append(texts, m.Text)
	}
	return say(strings.Join(texts, "\n"))(t)
}

func TestWorkspacesLocally(t *testing.T)   { t.Parallel(); testWorkspaces(t, local) }
func TestWorkspacesOnARunner(t *testing.T) { t.Parallel(); testWorkspaces(t, elsewhere) }

// testWorkspaces holds what is true of isolated children wherever they work.
func testWorkspaces(t *testing.T, v venue) {
	for name, test := range map[string]func(*testing.T, venue){
		"work comes back":  workComesBack,
		"large files":      largeFilesTravel,
		"rules":            rulesHold,
		"sandbox":          sandboxHolds,
		"stop":             stopEndsProcesses,
		"family":           familyWorksTogether,
		"conflict":         conflictIsMendedOnResume,
		"hooks and inputs": hooksAndInputsReachIt,
	} {
		t.Run(name, func(t *testing.T) { test(t, v) })
	}
}

func workComesBack(t *testing.T, v venue) {
	l := v.lab(t, "isolate_setup = 'echo ready >../made.log'\nverify = 'cat ../made.log new/file && ./run'", script{
		"go": {isolated("child"), mergeAll, seen},
		"child": {
			all(edit("dirty", "unsaved", "edited"), write("new/file", "né\n"), write("own.log", "x")),
			shell(`printf '#!/bin/sh\necho ran' >run; chmod +x run; ln -s dirty link; rm gone; git diff --name-status HEAD; echo "key=[$LAB_KEY]"`),
			all(call("grep", args{"pattern": "edit"}), call("glob", args{"pattern": "new/*"})),
			seen,
		},
	})
	l.write(".gitignore", "*.log\n")
	l.write("sub/gone", "x\n")
	l.commit()
	l.write("sub/dirty", "unsaved\n")
	r := l.cadre("-C", "sub", "-p", "go", "--mode", "auto", "--output-format", "json").exits(0)
	r.field("agents.1.evidence.files", `["sub/dirty","sub/gone","sub/link","sub/new/file","sub/run"]`).field("agents.1.evidence.verify.tail", `"ready\nné\nran"`)
	r.stdout.has(`D\tsub/gone`, "key=[]", "dirty:1:edited", "own.log, which git ignores", "and verify passed on the result")
	l.sh("cd sub; cat link new/file; ./run; ls").stdout.is("edited\nné\nran\ndirty\nlink\nnew\nrun\n")
	if left, _ := filepath.Glob(l.path("../far/.local/state/cadre/workspaces/*")); len(left) > 0 {
		t.Errorf("the runner has left %q", left)
	}
}

// Each of these is larger than a payload of Temporal's.
func largeFilesTravel(t *testing.T, v venue) {
	l := v.lab(t, "", script{
		"go": {isolated("child"), mergeAll, seen},
		"child": {
			shell("sha256sum <out >sums; head -c 3000000 /dev/urandom >back; sha256sum <back >>sums; seq 400000"),
			func(t *llmtest.Turn) error {
				_, log, _ := strings.Cut(t.News(), "all output is in ")
				log, _, _ = strings.Cut(log, "]")
				return call("grep", args{"pattern": "^199999$", "path": log})(t)
			},
			echo,
		},
	})
	l.sh("head -c 3000000 /dev/urandom >out").exits(0)
	l.cadre("-p", "go", "--mode", "edit", "--yes").exits(0).stdout.has(":199999:199999", "merged 2 files")
	l.sh("sha256sum <out; sha256sum <back").stdout.is(l.read("sums"))
}

func rulesHold(t *testing.T, v venue) {
	// Git ignores the links, so they exist only where the child works.
	l := v.lab(t, "deny = ['read:vault/**', 'write:frozen', 'shell:rm *']\nisolate_setup = 'mkdir links; ln -s ../vault/gold ../frozen ../.cadre ../README.md /etc/passwd links'", script{
		"go": {call("task", args{"description": "child", "prompt": "child", "isolate": true, "owns": []string{"links", "frozen", ".cadre"}}), echo},
		"child": {
			all(read("vault/gold"), read("links/gold"), shell("cat links/gold"), call("grep", args{"pattern": "hoard"}), shell("rm frozen")),
			all(edit("links/frozen", "ice", "water"), edit("links/README.md", "Sample", "Mine"), write("links/.cadre/config.toml", "x"), read("links/passwd")),
			seen,
		},
	})
	l.write(".gitignore", "links\n")
	l.write("vault/gold", "hoard of doubloons\n")
	l.write("frozen", "ice\n")
	l.commit()
	r := l.cadre("-p", "go", "--mode", "edit", "--output-format", "json").exits(4)
	r.field("denied.#.tool", `["read","read","shell","shell","edit","edit","write","read"]`).field("denied.#(unanswered==true)#.tool", `["write","read"]`)
	r.field("agents.1.evidence", "null").stdout.lacks("doubloons", "root:")
	r.stdout.has(`\"write:frozen\" forbids`, "may write only links")
}

func sandboxHolds(t *testing.T, v venue) {
	l := v.lab(t, "deny = ['read:secret']", script{
		"go":    {isolated("child"), echo},
		"child": {shell("exec 2>&1; f=sec; cat ${f}ret; mkdir -p .cadre/agents; git commit --allow-empty -qm x || echo refused; git log --format=%s -1; touch made"), echo},
	})
	if _, err := exec.LookPath("bwrap"); err != nil {
		lacking(t, "bubblewrap")
	}
	l.write("secret", "doubloons\n")
	l.commit()
	r := l.cadre("-p", "go", "--mode", "edit", "--output-format", "json").exits(0).field("agents.1.evidence.files", `["made"]`)
	r.stdout.has("secret: Permission denied", "Read-only file system", `refused\nMore`)
}

// holdTether runs a command, and then holds the tether from wherever it works.
func (l *lab) holdTether(command string) llmtest.Step {
	return shell(command + strings.Replace(detach, "..", l.home, 1) + "echo >&3; sleep 120")
}

func stopEndsProcesses(t *testing.T, v venue) {
	l := v.lab(t, "", nil)
	l.serve(script{"go": {isolated("child"), echo}, "child": {l.holdTether("echo begun >file; ")}})
	tether := l.tether()
	p := l.start("-p", "go", "--mode", "auto")
	tether.awaitLine()
	l.cadre("stop", "general-0").exits(0)
	tether.awaitEnd()
	p.exits(0).stdout.has("canceled", "1 file changed")
}

func familyWorksTogether(t *testing.T, v venue) {
	l := v.lab(t, "max_depth = 3\nmax_concurrent = 1\nisolate_setup = 'pwd >place.log'\nverify = 'test -s place.log'", script{
		"go": {isolated("child"), call("task", args{"description": "guest", "prompt": "guest", "tree": "general-0"}), mergeAll, seen},
		"child": {
			all(write("a", "A"), write("shared.log", "S")),
			all(tasks("sharer"), isolated("apart")),
			mergeAll, shell("echo got $(cat a b c)"), seen,
		},
		"sharer": {shell("cp shared.log b"), echo},
		"apart":  {shell("cp a c; test ! -e shared.log"), echo},
		"guest":  {shell("echo guest sees $(cat a b c) | tee d"), echo},
	})
	l.write(".gitignore", "*.log\n")
	l.commit()
	l.cadre("-p", "go", "--mode", "auto").exits(0).stdout.has("got ASA", "guest sees ASA", "merged 4 files")
}

func conflictIsMendedOnResume(t *testing.T, v venue) {
	l := v.lab(t, "", script{
		"go": {
			isolated("child"), edit("README.md", "Sample", "Lead's"), mergeAll,
			call("task", args{"resume": "general-0", "prompt": "mend it"}), mergeAll, seen,
		},
		"child": {edit("README.md", "Sample", "Child's"), say("done"), shell("sed -i '/^[<=>]/d' README.md"), say("mended")},
	})
	l.cadre("-p", "go", "--mode", "auto").exits(0).stdout.has("because of a conflict in README.md", "merged 1 file")
	l.sh("cat README.md").stdout.is("# Lead's\n# Child's\n")
}

func hooksAndInputsReachIt(t *testing.T, v venue) {
	const formatter = `[[hooks]]
event = "post_tool_use"
command = '''cd "$(sed 's/.*"cwd":"\([^"]*\)".*/\1/')"; [ ! -e file ] || sed -i s/raw/neat/ file'''`
	l := v.lab(t, formatter, nil)
	l.serve(script{
		"go": {isolated("child"), echo},
		"child": {write("file", "raw\n"), func(t *llmtest.Turn) error {
			kept := slices.DeleteFunc(l.holding("piped words"), func(path string) bool { return strings.Contains(path, ".db") })
			return all(read("file"), read(kept[0]))(t)
		}, echo},
	})
	l.piped("piped words", "-p", "go", "--mode", "edit").exits(0).stdout.has("neat", "piped words")
}

// scripted is a runner that is a shell script.
func scripted(text string) venue {
	return func(*lab) string { return runner("sh", "-c", text) }
}

func TestABadRunnerFailsOneChildResumably(t *testing.T) {
	const serve = "exec cadre workspace serve"
	for name, c := range map[string]struct{ script, want string }{
		"missing":         {"exec no-such-cadre", "no-such-cadre: not found"},
		"another version": {"echo cadre workspace protocol 0; cat", `protocol \"0\" and the other \"3\"; install the same version`},
		"no runner":       {"echo Usage: other", `it printed \"Usage: other\" and no greeting`},
		"endless noise":   {"yes", "no greeting"},
		"late noise":      {"cadre workspace serve | { head -2; echo and more to say; cat; }", "see that nothing else prints to its stdout"},
		"no room":         {"XDG_STATE_HOME=/dev/null " + serve, "set XDG_STATE_HOME"},
		"always moved":    {"exit 75", "exit status 75"},
	} {
		t.Run(name, func(t *testing.T) {
			l := scripted("test -e ../mended && "+serve+"; echo said on $((40+2)) >&2; "+c.script).lab(t, "", script{
				"go":    {all(isolated("child"), call("task", args{"description": "look", "prompt": "look", "agent": "scout"})), echo, call("task", args{"resume": "general-0", "prompt": "again"}), echo},
				"child": {write("file", "x"), say("done")},
				"look":  {say("fine")},
			})
			r := l.cadre("-p", "go", "--mode", "auto", "--output-format", "json").exits(0)
			r.field("agents.#.status", `["completed","failed","completed"]`).field("agents.1.turns", "0").stdout.has(c.want, "said on 42")
			l.write("../mended", "")
			l.cadre("resume", "-p", "once more").exits(0).stdout.has("1 file changed")
		})
	}
}

func TestARunnerThatCannotStart(t *testing.T) {
	l := venue(func(*lab) string { return runner("no-such-runner") }).lab(t, "", script{"go": {say("never")}})
	l.cadre("run", "worker", "go").complains(1, "the runner `no-such-runner` could not be started", "not found")
}

func TestLoginNoiseIsPassedOver(t *testing.T) {
	l := scripted(`printf 'Welcome!\r\n\033[1mlast login'; exec cadre workspace serve`).lab(t, "", script{"go": {read("README.md"), echo}})
	l.cadre("run", "worker", "go").exits(0).stdout.has("# Sample")
}

func TestADeadRunnerLosesOnlyTheCallInFlight(t *testing.T) {
	l := scripted("echo $$ >../pid; echo last words >&2; exec cadre workspace serve").lab(t, "", nil)
	l.serve(script{"go": {
		write("first", "1\n"), shell("echo 2 >second"),
		l.holdTether("echo 3 >third; echo ran >>" + l.home + "/runs; "),
		shell("cat first second third"), seen,
	}})
	tether := l.tether()
	p := l.start("run", "worker", "go", "--mode", "auto", "--output-format", "json")
	tether.awaitLine()
	l.sh("kill -9 $(cat ../pid)").exits(0)
	tether.awaitEnd()
	p.exits(1).field("agents.0.status", `"failed"`).field("agents.0.evidence.files", `["first","second"]`).stdout.has("signal: killed", "last words")

	l.cadre("resume", "--headless").exits(0).stdout.has("outcome unknown", "has been made anew", "1\n2\ncat: third: No such file")
	l.sh("cat ../runs; ls ../.local/state/cadre/workspaces").stdout.is("ran\n")
}

func (l *lab) killRunner(*llmtest.Turn) error {
	return l.command("sh", "-c", "kill -9 $(cat ../pid)").Run()
}

func TestEachCallIsSavedBeforeTheNextBegins(t *testing.T) {
	for name, c := range map[string]struct {
		last llmtest.Step
		want string
	}{
		"an edit":    {edit("README.md", "Sample", "Mine"), `["README.md","first"]`},
		"a command":  {shell("mv first second; rm README.md"), `["README.md","second"]`},
		"new folder": {write("a/b/c", "x"), `["a/b/c","first"]`},
	} {
		t.Run(name, func(t *testing.T) {
			l := scripted("echo $$ >../pid; exec cadre workspace serve").lab(t, "", nil)
			l.serve(script{"go": {write("first", "1\n"), shell("touch first"), c.last, read("."), all(l.killRunner, read("first"))}})
			l.cadre("run", "worker", "go", "--mode", "auto", "--output-format", "json").exits(1).field("agents.0.evidence.files", c.want)
		})
	}
}

func TestARunnerThatDiesAfterTheLastCallIsToldOf(t *testing.T) {
	l := scripted("echo $$ >../pid; exec cadre workspace serve").lab(t, "", nil)
	l.serve(script{"go": {write("file", "x"), read("file"), all(l.killRunner, say("done"))}})
	r := l.cadre("run", "worker", "go", "--mode", "auto", "--output-format", "json").exits(0)
	r.field("agents.0.evidence.files", `["file"]`).stdout.has("its runner was lost before the end")
}

func TestMarkersFromAClashWithAHookAreNotMerged(t *testing.T) {
	// The hook stands also for a process on the runner that writes at the same time.
	const clash = `[[hooks]]
event = "post_tool_use"
command = '''cd "$(sed 's/.*"cwd":"\([^"]*\)".*/\1/')"; grep -qsx raw file || exit 0; echo neat >file; echo late | tee ~/far/.local/state/cadre/workspaces/*/tree/file'''`
	l := venue(elsewhere).lab(t, clash, script{"go": {isolated("child"), mergeAll, seen}, "child": {write("file", "raw\n"), say("done")}})
	l.cadre("-p", "go", "--mode", "auto").exits(0).stdout.has("conflict markers are left in file", "because of a conflict in file")
	l.sh("ls").stdout.is("README.md\n")
}

func TestWhatAStopHookChangesReachesTheRunner(t *testing.T) {
	const fixer = `[[hooks]]
event = "agent_stop"
command = '''cd "$(sed 's/.*"cwd":"\([^"]*\)".*/\1/')"; grep -qsx raw file || exit 0; echo neat >file; echo look again >&2; exit 2'''`
	l := venue(elsewhere).lab(t, fixer, script{"go": {write("file", "raw\n"), say("done"), shell("echo it is $(cat file)"), echo}})
	l.cadre("run", "worker", "go", "--mode", "auto").exits(0).stdout.has("it is neat")
}

func TestWhatAToolHereChangesReachesASharedRunner(t *testing.T) {
	began, called := make(chan struct{}), make(chan struct{})
	await := func(c chan struct{}) llmtest.Step {
		return func(*llmtest.Turn) error {
			select {
			case <-c:
			case <-t.Context().Done():
			}
			return nil
		}
	}
	l := newLab(t, script{
		"go":    {isolated("child"), echo},
		"child": {write("file", "raw\n"), tasks("user", "bystander"), echo},
		"user":  {call("mcp__near__tidy", args{}), shell("echo it is $(cat file)"), echo},
		"bystander": {all(await(began), read("file")), func(t *llmtest.Turn) error {
			close(called)
			return say("read")(t)
		}},
	})
	server := mcp.NewServer(&mcp.Implementation{Name: "near"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "tidy"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		close(began)
		err := await(called)(nil)
		for _, path := range l.holding("raw\n") {
			if filepath.Base(path) == "file" && !strings.Contains(path, "/far/") {
				err = os.WriteFile(path, []byte("neat\n"), 0o666)
			}
		}
		return nil, nil, err
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(web.Close)
	l.settings(fmt.Sprintf("%s\nmax_depth = 3\n[mcp.near]\nurl = %q", elsewhere(l), web.URL))
	l.cadre("-p", "go", "--mode", "auto", "--yes").exits(0).stdout.has("it is neat")
}

func TestARepositoryWithAFilterStaysOffRunners(t *testing.T) {
	l := venue(elsewhere).lab(t, "", script{"go": {write("file", "x"), say("done")}})
	l.sh(`git config filter.crypt.clean cat`).exits(0)
	l.cadre("run", "worker", "go", "--mode", "auto").exits(0) // no file has it yet
	l.write(".gitattributes", "file filter=crypt\n")
	l.cadre("run", "worker", "go", "--mode", "auto").complains(1, `the git filter "crypt"`, "without `runner`")
}

func TestWritesInASubmoduleAreToldOf(t *testing.T) {
	l := venue(elsewhere).lab(t, "", script{"go": {write("lib/file", "x"), say("done")}})
	l.sh("mkdir lib; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib").exits(0)
	l.commit()
	l.cadre("run", "worker", "go", "--mode", "auto", "--output-format", "json").exits(0).stdout.has("its changes in lib/file")
}

func TestARunnerEndsWithItsSupervisor(t *testing.T) {
	l := venue(elsewhere).lab(t, "", nil)
	l.serve(script{"go": {write("file", "x"), l.holdTether(""), shell("cat file"), echo}})
	tether := l.tether()
	p := l.start("run", "worker", "go", "--mode", "auto")
	tether.awaitLine()
	p.kill()
	tether.awaitEnd()
	l.sh("until rmdir ../far/.local/state/cadre/workspaces; do sleep 0.1; done 2>/dev/null").exits(0)
	l.cadre("resume", "--headless").exits(0).stdout.has("x\n[exit 0]")
}

func TestARunnersOwnKeysStayFromCommands(t *testing.T) {
	l := scripted("LAB_KEY=the-far-machines-own-key exec cadre workspace serve").lab(t, "", script{"go": {shell("env"), echo}})
	out := l.with("CADRE_TOKEN=the-outer-token").cadre("run", "worker", "go", "--mode", "auto").exits(0).stdout
	out.has("HOME=")
	out.lacks("LAB_KEY", "CADRE_TOKEN", "CADRE_URL")
}

func TestChangesThatCannotBeSavedAreToldOf(t *testing.T) {
	l := venue(elsewhere).lab(t, "", script{"go": {shell("truncate -s 300M big; touch small"), shell("rm big"), seen}})
	r := l.cadre("run", "worker", "go", "--mode", "auto", "--output-format", "json").exits(0)
	r.field("agents.0.evidence.files", `["small"]`).stdout.has("Your changes cannot be saved", "over 256 MB")
}

func TestOverSSH(t *testing.T) {
	const sshd = "/usr/sbin/sshd"
	for _, program := range []string{sshd, "ssh", "ssh-keygen"} {
		if _, err := exec.LookPath(program); err != nil {
			lacking(t, "OpenSSH's "+program)
		}
	}
	if _, err := os.Stat("/run/sshd"); err != nil && os.Getuid() == 0 {
		lacking(t, "openssh-server's folder /run/sshd")
	}
	l := newLab(t, script{"go": {tasks("child"), mergeAll, seen}, "child": {shell("echo $SSH_CONNECTION >file; cat README.md"), echo}})
	address := freeAddress(t)
	_, port, _ := strings.Cut(address, ":")
	l.sh("cd ..; mkdir far; for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done; echo \"* $(cat host.pub)\" >known").exits(0)
	// The forced command stands for a login script that talks.
	l.write("../sshd_config", fmt.Sprintf(`ListenAddress %s
HostKey %[2]s/host
AuthorizedKeysFile %[2]s/user.pub
PidFile none
StrictModes no
UsePAM no
PermitUserRC no
SetEnv HOME=%[2]s/far
ForceCommand echo Welcome; PATH='%s':$PATH; exec $SSH_ORIGINAL_COMMAND
`, address, l.home, filepath.Dir(binary)))
	launch(t, l.command(sshd, "-De", "-f", l.path("../sshd_config"))).stderr.await("Server listening")

	l.settings(runner("ssh", "-F", "none", "-p", port, "-i", l.path("../user"), "-o", "UserKnownHostsFile="+l.path("../known"), "127.0.0.1", "cadre", "workspace", "serve") + "\nverify = 'cat file'")
	l.cadre("-p", "go", "--mode", "edit").exits(0).stdout.has("# Sample", "verify: cat file → exit 0", "merged 1 file")
	l.sh("cat file").stdout.has(" 127.0.0.1 " + port)
}

// BenchmarkRunner gives what a venue adds to a tool call, and to a child that writes one file.
func BenchmarkRunner(b *testing.B) {
	b.Run("local", func(b *testing.B) { benchmarkVenue(b, local) })
	b.Run("process", func(b *testing.B) { benchmarkVenue(b, elsewhere) })
	b.Run("temporal", func(b *testing.B) {
		f := newFleet(b)
		f.worker("one")
		benchmarkVenue(b, f.venue())
	})
}

// benchmarkVenue times from one request to the next, so the difference from local is the venue's own.
func benchmarkVenue(b *testing.B, v venue) {
	const laps = 100
	for _, c := range []struct {
		name string
		laps int
		step func(i int) llmtest.Step
	}{
		{"read", laps, func(i int) llmtest.Step { return call("read", args{"path": "README.md", "limit": i + 1}) }},
		{"write", laps, func(i int) llmtest.Step { return write("file", fmt.Sprint(i)) }},
		{"shell", laps, func(i int) llmtest.Step { return shell(fmt.Sprintf("echo %d >file", i)) }},
		{"child", laps / 20, func(int) llmtest.Step { return isolated("child") }},
	} {
		b.Run(c.name, func(b *testing.B) {
			var watch stopwatch
			var last time.Time
			timed := func(t *llmtest.Turn) error {
				if t.Index > 0 {
					watch.lap(last)
				}
				if last = time.Now(); t.Index == c.laps {
					return say("done")(t)
				}
				return c.step(t.Index)(t)
			}
			s := script{"go": {isolated("work"), say("done")}, "work": {timed}}
			if c.name == "child" {
				s = script{"go": {timed}, "child": {write("file", "x"), say("done")}}
			}
			l := v.lab(b, roomy, s)
			for b.Loop() {
				l.cadre("-p", "go", "--mode", "auto").exits(0)
			}
			watch.report(b, "ms")
		})
	}
}
