package branches

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/gate/secret"
	"github.com/cadre/cadre/internal/project"
	"github.com/cadre/cadre/internal/site"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/internal/worktree"
	"github.com/cadre/cadre/tool"
)

// Checks say how a branch's work is verified, according to the session that created the branch.
// The caller must close them.
type Checks struct {
	*project.Project
	// Options has only the fields that verification and the user's hooks need.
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

// run runs the commands of a check in root, which is a copy of the
// checkout with the merged changes. The commands get the rights of the lead.
func (r *Repository) run(ctx context.Context, p *project.Project, root string, o origin, commands ...string) (ok bool, report string, err error) {
	checkout, isolation := r.checkout, p.Isolation()
	isolation.Env = checkout.Environ(isolation.Env, root)
	ws, err := files.Open(filepath.Join(root, o.prefix), isolation.Env)
	if err != nil {
		return false, "", err
	}
	former := formerRoot{o.root, checkout.Root()}
	redirect, err := checkout.Redirect(ws, root, isolation.Worktrees, former.mountPoints()...)
	if err != nil {
		return false, "", err
	}
	scratch, err := os.MkdirTemp("", "cadre-")
	if err != nil {
		return false, "", err
	}
	defer os.RemoveAll(scratch)
	guards := p.Guards(isolation.Env, scratch)
	defer guards.Sandbox.Close()
	limits := tools.Limits{Writable: true, Redact: guards.Redact, ReadOnly: []string{checkout.Root(), checkout.CommonDir()}, Redirect: redirect}
	network := &watchedNetwork{approved: r.approved}
	if p.Settings.Mode.Rights() == tool.ReadOnly || p.Settings.Mode == tool.Edit {
		limits.Sandbox, limits.Network = guards.Sandbox, network
		network.Network = gate.Network{Gate: gate.New(ws, scratch).With(guards.Gate), Rights: gate.RootRights(p.Settings.Mode)}
	}
	box := tools.New(ws, scratch).Restrict(limits)
	defer box.Close()
	for _, command := range commands {
		if command == "" {
			continue
		}
		// An install is as trusted as the verify command, which runs the branch's code anyway.
		trusted := p.Trust().Command(command) || command != isolation.Setup && p.Trust().Command(isolation.Verify)
		if !p.Options.Yes && !box.Sandboxed() && p.Settings.Mode != tool.Auto && !trusted && !r.approved[runAction(command)] {
			return false, "", untrustedCommand(command)
		}
		if command, err = former.rewrite(ws, root, command); err != nil {
			return false, "", fmt.Errorf("nothing was merged, because verify cannot run: %w", err)
		}
		if check := site.RunCheck(ctx, box, command, isolation.VerifyTimeout); !check.Passed() {
			if host := network.unlisted.Load(); host != nil {
				return false, "", unlistedHost(command, *host)
			}
			return site.MergeVerdict(check)
		}
	}
	return true, "", nil
}
