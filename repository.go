package cadre

import (
	"context"

	"github.com/cadre/cadre/internal/branches"
	"github.com/cadre/cadre/internal/changes"
	"github.com/cadre/cadre/internal/undo"
	"github.com/cadre/cadre/internal/worktree"
)

type (
	// An Undone lists the files that an undo or a redo has changed.
	Undone = changes.Reverted
	// A ConflictError names the lines that an undo or a redo has refused to replace.
	ConflictError = changes.ConflictError
	// A PositionError means that the turn to revert belongs to another branch or project.
	PositionError = changes.PositionError
	// A WorktreeError means that the latest turn worked on an agent's branch. The next
	// call of [Changes.Undo] reverts the turn before it.
	WorktreeError = changes.WorktreeError
)

// These errors mean that there is no turn to revert.
var (
	ErrNothingToUndo = changes.ErrNothingToUndo
	ErrNothingToRedo = changes.ErrNothingToRedo
)

// Changes is the record of what agents have changed in a directory, turn by turn. It is
// stored in cadre's state directory, so it needs no git repository and no saved session.
type Changes struct{ record *undo.Record }

// OpenChanges returns the record for opts.Dir.
func OpenChanges(opts Options) (*Changes, error) {
	record, err := undo.Open(opts.forProject())
	if err != nil {
		return nil, err
	}
	return &Changes{record}, nil
}

// Diff returns the changes that Undo would revert.
func (c *Changes) Diff(ctx context.Context) (string, error) { return c.record.Diff(ctx) }

// Undo reverts the latest turn that changed a file, and each further call reverts the turn
// before. Changes that others have made since are preserved. If they are in the same lines,
// Undo changes nothing and returns a [*ConflictError].
func (c *Changes) Undo(ctx context.Context) (Undone, error) { return c.record.Undo(ctx, false) }

// ForceUndo is like Undo, but also replaces the lines that conflict, and reverts a turn of
// another branch or project. Redo takes that back.
func (c *Changes) ForceUndo(ctx context.Context) (Undone, error) { return c.record.Undo(ctx, true) }

// Redo reverts the latest undo. It treats later changes as Undo does.
func (c *Changes) Redo(ctx context.Context) (Undone, error) { return c.record.Redo(ctx, false) }

// ForceRedo is like Redo, but also replaces the lines that conflict. Undo restores them.
func (c *Changes) ForceRedo(ctx context.Context) (Undone, error) { return c.record.Redo(ctx, true) }

// OnlyCopies returns the files of which the record contains a version that neither the
// directory nor git's index has. Clear destroys those versions.
func (c *Changes) OnlyCopies(ctx context.Context) ([]string, error) { return c.record.OnlyCopies(ctx) }

// Clear deletes the record and its copies of files. Nothing can then be undone or redone.
// It also deletes the records of directories that have been deleted.
func (c *Changes) Clear(ctx context.Context) error {
	c.record.RemoveAbandoned(ctx)
	return c.record.Clear(ctx)
}

// ErrNoRepository is wrapped by the error of [OpenRepository] outside a git checkout.
var ErrNoRepository = worktree.ErrNoRepository

type (
	// A Branch is the branch of an isolated agent.
	Branch = branches.Branch
	// A Selection divides the unmerged branches into Ready, Unfinished and Older.
	Selection = branches.Selection
	// A Merge is the outcome of merging one branch.
	Merge = branches.Merge
	// A Cleaned is a branch that [Repository.Clean] has removed, or has kept for a reason.
	Cleaned = worktree.Cleaned
)

// A Repository is the user's git checkout, with the branches of agents. It stores what it
// needs in git, so it also works for sessions that were deleted or never saved.
type Repository struct {
	*Changes
	branches *branches.Repository
}

// OpenRepository returns the checkout that contains opts.Dir.
func OpenRepository(ctx context.Context, opts Options) (*Repository, error) {
	c, err := OpenChanges(opts)
	if err != nil {
		return nil, err
	}
	b, err := branches.Open(ctx, opts.forProject())
	if err != nil {
		return nil, err
	}
	return &Repository{c, b}, nil
}

// Branches returns the one branch that has the given name or belongs to the agent with that
// name. For "" it returns the branches that neither the user nor a parent agent has merged,
// and for "all" the branches that [Repository.Select] finds ready.
func (r *Repository) Branches(ctx context.Context, name string) ([]Branch, error) {
	return r.branches.Find(ctx, name)
}

// Select returns the branches that "all" refers to, and the ones that it leaves out. If older
// is true, the branches of earlier sessions are treated like those of the latest session.
func (r *Repository) Select(ctx context.Context, older bool) (Selection, error) {
	return r.branches.Select(ctx, older)
}

// Preview returns the changes on a branch as a diff.
func (r *Repository) Preview(ctx context.Context, b Branch) (string, error) {
	trees := r.branches.Checkout().Branches()
	if err := trees.SealAbandoned(ctx, b.Tree); err != nil {
		return "", err
	}
	return trees.Diff(ctx, b.Tree)
}

// Merge adds the changes on the branches to the user's files. Their agents must have ended.
// It leaves out a branch that conflicts, that makes the verify command fail, or whose work
// began on another branch than the one that is checked out. Each branch is verified with
// the settings of the session that created it, which the repository's options override.
func (r *Repository) Merge(ctx context.Context, list []Branch, options ...MergeOption) ([]Merge, error) {
	opts := branches.MergeOptions{Record: r.record.MergeRecorder}
	for _, option := range options {
		option(&opts)
	}
	return r.branches.Merge(ctx, list, opts)
}

// MergeAsItIs is like Merge, but also merges work that began on another branch, and the
// rest of work that changed files in submodules.
func (r *Repository) MergeAsItIs(ctx context.Context, list []Branch, options ...MergeOption) ([]Merge, error) {
	return r.Merge(ctx, list, append(options, func(o *branches.MergeOptions) { o.Force = true })...)
}

// Clean removes agents' worktrees and branches, except those with changes that the user has
// not committed. With force, it removes those too, and clears the record of changes.
// In either case it deletes the records of directories that have been deleted.
func (r *Repository) Clean(ctx context.Context, force bool) ([]Cleaned, error) {
	if !force {
		r.record.RemoveAbandoned(ctx)
	} else if err := r.Clear(ctx); err != nil {
		return nil, err
	}
	return r.branches.Clean(ctx, force)
}
