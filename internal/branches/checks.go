package branches

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/gate/secret"
	"github.com/cadre/cadre/internal/project"
	"github.com/cadre/cadre/internal/worktree"
)

// Checks say how a branch's work is verified, according to the session that created the branch.
// The caller must close them.
type Checks struct {
	*project.Project
	// Options has the fields set that concern verification and the user's hooks.
	Options worktree.MergeOptions
}

// Environ returns the user's environment.
func (r *Repository) Environ() []string { return r.opts.Environ() }

// ChecksOf returns the checks for a branch, including the user's signing and commit hooks.
// They run the branch's code, so they do not get the environment variables that secretNames lists.
func (r *Repository) ChecksOf(ctx context.Context, t worktree.Tree, secretNames []string) (Checks, error) {
	scrubbed := *r
	if scrubbed.opts.Env = secret.ScrubEnv(r.Environ(), secretNames); len(scrubbed.opts.Env) < len(r.Environ()) {
		secret.HideProcess()
	}
	roots, err := r.checkout.Branches().SessionRoots(ctx)
	if err != nil {
		return Checks{}, err
	}
	notes, err := r.checkout.Notes().Get(t)
	if err != nil {
		return Checks{}, err
	}
	return scrubbed.checksOf(originOf(roots[t.Dir], notes), t, true)
}

func (r *Repository) checksOf(o origin, t worktree.Tree, asUser bool) (Checks, error) {
	var saved config.Saved
	if err := json.Unmarshal([]byte(o.settings), &saved); err != nil {
		return Checks{}, fmt.Errorf("the settings that were saved with %s are damaged: %w", t.Branch, err)
	}
	opts := r.opts
	opts.Dir = filepath.Join(r.checkout.Root(), o.prefix)
	p, err := project.Load(opts, &saved)
	if err != nil {
		return Checks{}, err
	}
	isolation := p.Isolation()
	options := worktree.MergeOptions{ScratchDir: isolation.Worktrees, Copy: isolation.Copy}
	if isolation.Verify != "" {
		options.Verify = func(ctx context.Context, root string) (bool, string, error) {
			return r.run(ctx, p, root, o, isolation.Setup, isolation.Verify)
		}
		options.Install = func(ctx context.Context, root, command string) (bool, string, error) {
			return r.run(ctx, p, root, o, command)
		}
	}
	if asUser {
		options.UserEnv = func(dir string) []string { return r.checkout.Environ(isolation.Env, dir) }
	}
	return Checks{p, options}, nil
}

func originOf(root string, notes worktree.Notes) origin {
	return origin{root, notes.Prefix, cmp.Or(string(notes.Settings), "{}")}
}
