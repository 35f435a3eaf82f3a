package sandbox

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/files/filestest"
	"github.com/cadre/cadre/internal/process"
)

func TestOnlyTheFirstAgentGetsTheTrialsReaperAndNetwork(t *testing.T) {
	home := filestest.TempDir(t, nil)
	s := New(filestest.Env(home), Options{})
	defer s.Close()
	if !s.Supports(true) && os.Getenv("CI") == "" {
		t.Skip("bubblewrap does not work here:", s)
	}
	trial := s.loopbacks.unused.Load()
	network, err := os.Readlink(fmt.Sprint("/proc/self/fd/", trial.namespace.Fd()))
	filestest.Check(t, err)
	reaper := trial.launcher.Load()
	w, err := files.Open(t.TempDir(), filestest.Env(home))
	filestest.Check(t, err)
	for _, first := range []bool{true, false} {
		shell := (&Policy{Workspace: w, Sandbox: s}).Shell(home)
		defer shell.Close()
		o, err := shell.Run(t.Context(), process.Command{Script: "readlink /proc/self/ns/net", Wait: time.Minute, Sandboxed: true})
		filestest.Check(t, err)
		launcher := shell.TakeLauncher()
		defer launcher.Close()
		if got := strings.TrimSpace(o.Head); (got == network) != first || (launcher == reaper) != first {
			t.Errorf("first is %v: got the network %s and the launcher %p, and the trial had %s and %p", first, got, launcher, network, reaper)
		}
	}
}
