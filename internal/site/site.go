// Package site provides the places where agents' files and processes are: the
// user's own directory, a git worktree, or a worktree on a runner. It also
// commits, verifies and merges the work done there, and records changes for undo.
//
// A [Pool] has the sites of one session. Several agents can share a [Site], and
// each of them uses it through an [Access] of its own.
package site

import (
	"context"
	"sync/atomic"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/internal/worktree"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// A Site is a place where agents work. Every site has a directory on this
// machine. For a runner, that directory is a copy of the runner's files.
type Site interface {
	// open creates the site's directory for a's agent if necessary. The files may arrive later.
	open(a *Access) error
	// waitReady returns once the directory has its files and has been set up.
	waitReady(a *Access) error
	// dir returns the site's directory on this machine.
	dir() *directory
	// newTools returns file and shell tools with which a's agent works at the site.
	newTools(a *Access) *tools.Box
	// checkCall returns an error for a call that cannot be made at this kind of site.
	checkCall(a *Access, call llm.Call, action tool.Action) error
	// waitSaved returns once the directory has the changes of every finished call.
	waitSaved(ctx context.Context)
	// changedLocally notes that something other than the site's tools may have changed the directory.
	changedLocally()
	// finish adds evidence about the work of a's agent to end.
	finish(a *Access, end *event.AgentEnded)
	// close is called whenever the last agent has left the site.
	close()
}

// A directory is the part of a site that is on this machine.
type directory struct {
	pool *Pool
	// parent is the site that a worktree was created from. It is nil for the user's directory.
	parent Site
	// owner is the agent that a worktree was created for. It is nil for the
	// user's directory, and for the temporary checkout in which a merge is verified.
	owner *event.Agent
	// ownedByChild is set if owner is not a root agent.
	ownedByChild bool
	// runner is the command that starts the site's runner, or nil.
	runner []string

	// For a worktree, these fields are set when the site is opened.
	tree      worktree.Tree
	workspace *files.Workspace
	rules     *gate.Gate
	// readOnly lists the paths that the site's agents can never write.
	readOnly []string
	// redirect maps paths in the parents' checkouts to this one. It is nil for the user's directory.
	redirect *files.Redirect
	checkout func() (*worktree.Checkout, error)
	recorder *recorder
	// unreviewed is set once a sandboxed program has been able to change the files without asking.
	unreviewed atomic.Bool

	// The pool's lock guards these fields.
	users int
	// lastSnapshot is kept for its lists of the paths that it left out.
	lastSnapshot worktree.Snapshot
}

// The following methods are the defaults for a site whose files are on this machine.

func (d *directory) dir() *directory { return d }

func (d *directory) newTools(a *Access) *tools.Box { return d.toolsInMode(a, a.Rights.Mode) }

// toolsInMode returns tools for a's agent that are sandboxed as they would be in mode.
func (d *directory) toolsInMode(a *Access, mode tool.Mode) *tools.Box {
	p := d.pool
	limits := tools.Limits{Guard: d.rules, Redact: p.Redact, ScrubEnv: p.ScrubEnv, ReadOnly: d.readOnly, Redirect: d.redirect, BuildCache: d.buildCache()}
	if a.Rights.Mode != tool.ReadOnly {
		limits.Network = network{a, d}
	}
	return tools.New(d.workspace, p.Scratch).Restrict(tools.InMode(mode, p.Sandbox, limits))
}

func (*directory) checkCall(*Access, llm.Call, tool.Action) error { return nil }

func (*directory) waitSaved(context.Context) {}

func (*directory) changedLocally() {}

// parentCheckout returns the checkout that a worktree was created from.
func (d *directory) parentCheckout() (*worktree.Checkout, error) { return d.parent.dir().checkout() }

// userCount returns how many live agents are at the site.
func (d *directory) userCount() int {
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	return d.users
}
