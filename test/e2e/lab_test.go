//go:build linux

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cadre/cadre/llm/llmtest"
)

type (
	script = llmtest.Script
	args   = llmtest.Args
)

var (
	say   = llmtest.Say
	call  = llmtest.Call
	tasks = llmtest.Tasks
	all   = llmtest.All
	echo  = llmtest.Echo
	await = llmtest.Await[struct{}]
	hang  = await(nil)
)

func shell(command string) llmtest.Step { return call("shell", args{"command": command}) }

func write(path, content string) llmtest.Step {
	return call("write", args{"path": path, "content": content})
}

// wave starts n children, with 0 to n-1 at {item} in their brief.
func wave(brief string, n int) llmtest.Step {
	items := make([]int, n)
	for i := range items {
		items[i] = i
	}
	return call("task", args{"description": brief, "prompt": brief, "items": items})
}

const (
	userSettings = "../.config/cadre/config.toml"
	key          = "dummy-key-7f3a"
)

// A lab is one person's machine: a home folder, a repository in it, and a model server.
type lab struct {
	testing.TB
	*server
	home, repo string
	env        []string
}

// newLab also makes the test parallel.
func newLab(t testing.TB, s script) *lab {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	return newLabIn(t, t.TempDir(), s)
}

func newLabIn(t testing.TB, home string, s script) *lab {
	must(t, watchSources())
	l := &lab{TB: t, server: newServer(t, s), home: home, repo: filepath.Join(home, "repo")}
	l.env = []string{
		"HOME=" + home, "CADRE_MANAGED_DIR=" + home, "TMPDIR=" + filepath.Join(home, "tmp"), "PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"),
		"TERM=xterm", "GORACE=atexit_sleep_ms=0", "OLLAMA_HOST=" + l.URL + "/no-ollama", "LAB_KEY=" + key,
		"CADRE_CATALOGUE_URL=" + l.URL + "/no-catalogue",
		// No cloud's SDK may ask a real metadata server for credentials.
		"AWS_EC2_METADATA_DISABLED=true", "GCE_METADATA_HOST=" + strings.TrimPrefix(l.URL, "http://"), "AZURE_TOKEN_CREDENTIALS=EnvironmentCredential",
	}
	must(t, os.MkdirAll(filepath.Join(home, "tmp"), 0o700))
	l.settings("")
	l.write("README.md", "# Sample\n")
	l.sh("git init -q && git add . && git -c user.name=test -c user.email=test@example.invalid commit -qm Start").exits(0)
	return l
}

// settings writes the user's file: top, and a provider with a priced model for each protocol.
func (l *lab) settings(top string) {
	text := bytes.NewBufferString("model = 'chat/big'\n" + top + "\n")
	for name, protocol := range map[string]string{"chat": "openai-chat", "messages": "anthropic", "responses": "openai-responses"} {
		fmt.Fprintf(text, "[providers.%s]\nprotocol = %q\nbase_url = %q\napi_key_env = 'LAB_KEY'\nendpoint_limit = 2000\n", name, protocol, l.URL+"/v1")
		fmt.Fprintf(text, "[models.'%s/big']\ninput_price = 2.0\ncache_read_price = 0.5\noutput_price = 10.0\n", name)
	}
	l.write(userSettings, text.String())
}

// with returns the same machine with more variables set.
func (l lab) with(env ...string) *lab {
	l.env = append(slices.Clip(l.env), env...)
	return &l
}

func (l *lab) path(name string) string { return filepath.Join(l.repo, name) }

func (l *lab) write(name, content string) {
	l.Helper()
	must(l, os.MkdirAll(filepath.Dir(l.path(name)), 0o700))
	must(l, os.WriteFile(l.path(name), []byte(content), 0o600))
}

// read returns "" for a file that is not there.
func (l *lab) read(name string) string {
	data, _ := os.ReadFile(l.path(name))
	return string(data)
}

// sessions returns the folders of the saved sessions.
func (l *lab) sessions() []string {
	dirs, err := filepath.Glob(filepath.Join(l.home, ".local/state/cadre/sessions/*/*"))
	must(l, err)
	return dirs
}

// holding returns the files outside the repository that hold text.
func (l *lab) holding(text string) (paths []string) {
	must(l, filepath.WalkDir(l.home, func(path string, d fs.DirEntry, err error) error {
		if path == l.repo {
			return fs.SkipDir
		}
		if err == nil && d.Type().IsRegular() {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), text) {
				paths = append(paths, path)
			}
		}
		return err
	}))
	return paths
}

func (l *lab) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = l.repo, l.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the terminal that the tests run on
	return cmd
}

func (l *lab) start(args ...string) *process { return launch(l, l.command(binary, args...)) }

func (l *lab) cadre(args ...string) *process {
	l.Helper()
	return l.start(args...).wait()
}

func (l *lab) piped(stdin string, args ...string) *process {
	l.Helper()
	cmd := l.command(binary, args...)
	cmd.Stdin = strings.NewReader(stdin)
	return launch(l, cmd).wait()
}

func (l *lab) sh(line string) *process {
	l.Helper()
	return launch(l, l.command("sh", "-c", line)).wait()
}

// A tether is a named pipe that commands hold open, so that it ends when the
// last of their processes does.
type tether struct {
	testing.TB
	r, w *os.File
}

// detach starts a command that holds the tether, also in a process that leaves its group and session.
const detach = "exec 3>../tether; setsid sleep 120 >/dev/null 2>&1 & "

func (l *lab) tether() *tether {
	path := l.path("../tether")
	// It is never removed: a command that starts just as cadre is killed would put a plain file there.
	if err := syscall.Mkfifo(path, 0o600); !errors.Is(err, fs.ErrExist) {
		must(l, err)
	}
	r, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(l, err)
	w, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(l, err)
	return &tether{l, r, w}
}

// awaitLine returns once a command has run `echo >&3`.
func (t *tether) awaitLine() {
	t.Helper()
	must(t, t.r.SetReadDeadline(time.Now().Add(patience)))
	_, err := t.r.Read(make([]byte, 1))
	must(t, err)
}

func (t *tether) awaitEnd() {
	t.Helper()
	defer t.r.Close()
	t.w.Close()
	must(t, t.r.SetReadDeadline(time.Now().Add(patience)))
	if _, err := io.Copy(io.Discard, t.r); err != nil {
		t.Fatalf("a command's process lives on: %v", err)
	}
}

// A signal tells a test that the model has been asked.
type signal chan struct{}

func newSignal() signal { return make(signal, 2000) }

// give is a step.
func (s signal) give(*llmtest.Turn) error {
	s <- struct{}{}
	return nil
}

func (s signal) await(t testing.TB, n int) {
	t.Helper()
	for i := range n {
		select {
		case <-s:
		case <-time.After(patience):
			t.Fatalf("the model got %d of %d requests", i, n)
		}
	}
}
