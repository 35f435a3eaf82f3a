package branches

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/changes"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/project"
	"github.com/cadre/cadre/internal/site"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/internal/worktree"
	"github.com/cadre/cadre/tool"
)

// A Merge is the outcome of merging one branch.
type Merge struct {
	worktree.Outcome
	OK      bool   `json:"ok"`
	Summary string `json:"summary"`
}

// MergeOptions say how [Repository.Merge] merges.
type MergeOptions struct {
	// Force also merges work that began on another branch than the one that is checked
	// out, and the rest of work that changed files in submodules.
	Force bool
	// Record returns the hook that records the merge, so that it can be undone.
	Record func(changes.Turn) worktree.Recorder
}

// An origin identifies how a group of branches is verified. It describes the session that created them.
type origin struct {
	root     string // the root of the user's checkout at that time
	prefix   string // the session's working directory, relative to the root
	settings string // the session's settings, as JSON
}

// Merge adds the changes on the branches to the user's files. Each branch is verified with
// the settings of the session that created it.
func (r *Repository) Merge(ctx context.Context, branches []Branch, opts MergeOptions) (merges []Merge, err error) {
	turn := changes.Turn{ID: rand.Text()} // all merges share a turn, so that one undo reverts them
	roots, err := r.checkout.Branches().SessionRoots(ctx)
	if err != nil {
		return nil, err
	}
	var origins []origin
	trees := make(map[origin][]worktree.Tree)
	omitted := make(map[worktree.Tree]string)
	for _, b := range branches {
		// After a crash, the agent's changes are not yet committed to its branch.
		found, err := r.checkout.Branches().Seal(ctx, b.Tree, "Work of "+b.Name)
		if err != nil {
			return nil, err
		}
		notes, err := r.checkout.Notes().Get(b.Tree)
		if err != nil {
			return nil, err
		}
		omitted[b.Tree] = found.DescribeOmitted(notes, b.Tree)
		if status := r.agentStatus(b.Tree, notes); len(found.Files) == 0 && status != event.Completed {
			why := strings.TrimSuffix(fmt.Sprintf("%s: %s", status, notes.Cause), ": ")
			merges = append(merges, Merge{
				Outcome: worktree.Outcome{Tree: b.Tree, Status: worktree.Nothing, Detail: omitted[b.Tree]},
				Summary: fmt.Sprintf("nothing to merge, because %s did not complete (%s)", b.Name, why),
			})
			continue
		}
		turn.Session = notes.Session
		o := origin{roots[b.Dir], notes.Prefix, cmp.Or(string(notes.Settings), "{}")}
		if trees[o] = append(trees[o], b.Tree); len(trees[o]) == 1 {
			origins = append(origins, o)
		}
	}
	for _, o := range origins {
		more, err := r.mergeGroup(ctx, o, trees[o], worktree.MergeOptions{Force: opts.Force, Record: opts.Record(turn)})
		for _, m := range more {
			m.Detail = strings.Trim(m.Detail+"\n"+omitted[m.Tree], "\n")
			merges = append(merges, m)
		}
		if err != nil {
			return merges, err
		}
	}
	return merges, nil
}

// mergeGroup merges branches that have the same origin. It completes options from the
// origin's settings.
func (r *Repository) mergeGroup(ctx context.Context, o origin, trees []worktree.Tree, options worktree.MergeOptions) ([]Merge, error) {
	var saved config.Saved
	if err := json.Unmarshal([]byte(o.settings), &saved); err != nil {
		return nil, fmt.Errorf("the settings that were saved with %s are damaged: %w", trees[0].Branch, err)
	}
	opts := r.opts
	opts.Dir = filepath.Join(r.checkout.Root(), o.prefix)
	p, err := project.Load(opts, &saved)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	isolation := p.Isolation()
	options.ScratchDir, options.Copy = isolation.Worktrees, isolation.Copy
	if isolation.Verify != "" {
		options.Verify = func(ctx context.Context, root string) (bool, string, error) {
			return r.run(ctx, p, root, o, isolation.Setup, isolation.Verify)
		}
		options.Install = func(ctx context.Context, root, command string) (bool, string, error) {
			return r.run(ctx, p, root, o, command)
		}
	}
	outcomes, err := r.mergeAsking(ctx, trees, options)
	merges := make([]Merge, len(outcomes))
	for i, o := range outcomes {
		merges[i] = Merge{o, !o.Status.Refused(), delegate.Describe(o, options.Verify != nil)}
	}
	return merges, err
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
	if p.Settings.Mode == tool.ReadOnly || p.Settings.Mode == tool.Edit {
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
