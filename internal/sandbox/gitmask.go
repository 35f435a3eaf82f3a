package sandbox

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/gitmask"
	"github.com/cadre/cadre/internal/process"
)

// A gitMask keeps files that the rules deny out of what git shows to one agent's commands.
type gitMask struct {
	scratch string // the directory in which the mask is built

	mu       sync.Mutex
	prepared bool
	nested   []string // the repositories that were in the workspace at the first command
	bin      string   // the directory of the masked git, or "" if git knows no denied file
}

// apply returns p, which runs c, with the masked git first on its PATH. It inspects
// the repository again for each command that mentions git. Other commands reuse the last mask.
func (m *gitMask) apply(ctx context.Context, w *files.Workspace, p process.Program, c process.Command) (process.Program, error) {
	if guard := w.Limits().Guard; guard == nil || guard.ReadRules() == "" {
		return p, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.prepared {
		m.nested = searchRepositories(w)
	}
	if !m.prepared || strings.Contains(c.Script, "git") {
		bin, err := prepareGitMask(ctx, w, checkouts(w, m.nested), m.scratch)
		if err != nil {
			return p, err
		}
		m.prepared, m.bin = true, bin
	}
	if m.bin == "" {
		return p, nil
	}
	path := cmp.Or(files.Getenv(p.Env, "PATH"), os.Getenv("PATH"))
	p.Env = append(p.Env, gitmask.Environ(m.bin, path)...)
	if c.Sandboxed {
		p.Env = append(p.Env, gitmask.ConfinedEnv)
	}
	return p, nil
}

func prepareGitMask(ctx context.Context, w *files.Workspace, checkouts []string, scratch string) (bin string, err error) {
	// Find git on cadre's own PATH, because the PATH of commands may include directories that
	// agents can write.
	git, missing := exec.LookPath("git")
	if missing != nil {
		return "", nil //nolint:nilerr // without git there is nothing to mask
	}
	state := cmp.Or(w.Getenv("XDG_STATE_HOME"), filepath.Join(w.Home(), ".local", "state"))
	return gitmask.Prepare(ctx, gitmask.Options{
		Git: git, Env: w.Env(), Checkouts: checkouts, Workspace: w.Root(),
		Denied: w.Limits().Guard.Hidden, Rules: w.Limits().Guard.ReadRules(),
		Dir: scratch, Cache: filepath.Join(state, "cadre", "gitmask"),
	})
}
