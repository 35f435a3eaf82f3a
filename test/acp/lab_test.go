//go:build linux && !race

package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cadre/cadre"
)

// providerKey is the dummy key of every provider.
const providerKey = "dummy-key-that-stays-outside"

// patience bounds each wait, and is long enough for a heavily loaded machine.
const patience = 4 * time.Minute

// A lab is a git repository, a home and a scripted model, for one test.
type lab struct {
	t         *testing.T
	dir, home string
	url       string
	env       []string
	model     *model
}

func newLab(t *testing.T, s script) *lab {
	needPrograms(t)
	t.Parallel()
	l := &lab{t: t, dir: t.TempDir(), home: t.TempDir(), model: &model{script: s}}
	server := httptest.NewServer(l.model)
	t.Cleanup(server.Close)
	l.url = server.URL
	l.env = []string{
		// The installed copies come first, so that no other copy of a program can be found.
		"PATH=" + tools + "/node_modules/.bin:" + tools + "/node/bin:/usr/bin:/bin", "HOME=" + l.home, "CADRE_MANAGED_DIR=" + l.home, "OLLAMA_HOST=" + l.url,
		"ANTHROPIC_BASE_URL=" + l.url, "OPENAI_BASE_URL=" + l.url + "/v1", "GOOGLE_GEMINI_BASE_URL=" + l.url,
		"ANTHROPIC_API_KEY=" + providerKey, "OPENAI_API_KEY=" + providerKey, "GEMINI_API_KEY=" + providerKey,
	}
	l.write(filepath.Join(l.home, ".gitconfig"), "[user]\nname = test\nemail = test@example.invalid\n")
	l.write("README", "A project.\n")
	l.git("init -qb main")
	l.git("add -A")
	l.git("commit -qm start")
	return l
}

// forEachAgent runs test with each built-in agent, on a model that has a price.
func forEachAgent(t *testing.T, test func(t *testing.T, agent string)) {
	t.Parallel()
	for _, agent := range []string{"acp/claude", "acp/codex", "acp/gemini/gemini-3.8-flash", "acp/opencode"} {
		t.Run(strings.Split(agent, "/")[1], func(t *testing.T) { test(t, agent) })
	}
}

func (l *lab) write(name, text string) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(l.dir, name)
	}
	must(l.t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(l.t, os.WriteFile(name, []byte(text), 0o644))
}

// read returns a file of the project, or "" if there is none.
func (l *lab) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(l.dir, name))
	return string(data)
}

func (l *lab) git(args string) string {
	cmd := exec.Command("git", strings.Fields(args)...)
	cmd.Dir, cmd.Env = l.dir, l.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		l.t.Fatalf("git %s: %v: %s", args, err, out)
	}
	return string(out)
}

// A process is a run of cadre.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func (l *lab) start(args ...string) *process {
	ctx, cancel := context.WithTimeout(l.t.Context(), patience)
	l.t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, binary, append(args, "--output-format", "json")...), t: l.t}
	p.Dir, p.Env, p.Stdout, p.Stderr = l.dir, l.env, &p.stdout, &p.stderr
	must(l.t, p.Start())
	return p
}

// finish waits for cadre, checks its exit status and returns its result.
func (p *process) finish(status int) (r cadre.Result) {
	p.t.Helper()
	if _ = p.Wait(); p.ProcessState.ExitCode() != status {
		p.t.Fatalf("cadre ended with %v, want status %d:\n%s\n%s", p.ProcessState, status, &p.stderr, &p.stdout)
	}
	p.t.Log(&p.stderr)
	_ = json.Unmarshal(p.stdout.Bytes(), &r) // Not every command prints a result.
	return r
}

// run runs cadre, which must exit with the given status.
func (l *lab) run(status int, args ...string) cadre.Result {
	l.t.Helper()
	return l.start(args...).finish(status)
}

// processes returns the command lines of the processes that have the lab's home.
func (l *lab) processes() (lines string) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if env, _ := os.ReadFile(dir + "/environ"); bytes.Contains(env, []byte("HOME="+l.home+"\x00")) {
			args, _ := os.ReadFile(dir + "/cmdline")
			lines += strings.ReplaceAll(string(args), "\x00", " ") + "\n"
		}
	}
	return lines
}

// inProgramsSession reports whether a file of the program's own session contains text.
func (l *lab) inProgramsSession(text string) bool {
	dirs, _ := filepath.Glob(l.home + "/.local/state/cadre/sessions/*/*/acp")
	return len(dirs) > 0 && exec.Command("grep", "-rqF", text, dirs[0]).Run() == nil
}

func (l *lab) await(what string, done func() bool) {
	l.t.Helper()
	for start := time.Now(); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > patience {
			l.t.Fatalf("gave up waiting until %s; these processes run:\n%s", what, l.processes())
		}
	}
}

// awaitSleep waits until the command "sleep 987" runs.
func (l *lab) awaitSleep() {
	l.t.Helper()
	l.await("the command runs", func() bool { return strings.Contains("\n"+l.processes(), "\nsleep 987") })
}
