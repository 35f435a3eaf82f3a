package branches

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/changes"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/worktree"
)

// A Merge is the outcome of merging one branch.
type Merge struct {
	worktree.Outcome
	OK      bool   `json:"ok"`
	Summary string `json:"summary"`
	// LeftBehind is a sentence that names the agent's changes which no merge brings, such as ignored files.
	// Detail ends with it.
	LeftBehind string `json:"left_behind,omitempty"`
}

// MergeOptions say how [Repository.Merge] merges.
type MergeOptions struct {
	// Force also merges work that began on another branch than the one that is checked
	// out, and the rest of work that changed files in submodules.
	Force bool
	// Squash makes one commit of all the work. Message, if it is not empty, is that commit's message.
	Squash  bool
	Message string
	// AsUser signs the commits and runs the user's commit hooks, as their git configuration says.
	AsUser bool
	// Record returns the hook that records the merge, so that it can be undone.
	Record func(changes.Turn) worktree.Recorder
}

// An origin identifies how a group of branches is verified. It describes the session that created them.
type origin struct {
	root     string // the root of the user's checkout at that time
	prefix   string // the session's working directory, relative to the root
	settings string // the session's settings, as JSON
}

func originOf(root string, notes worktree.Notes) origin {
	return origin{root, notes.Prefix, cmp.Or(string(notes.Settings), "{}")}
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
		found, err := r.checkout.Branches().Seal(ctx, b.Tree, "")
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
				Outcome:    worktree.Outcome{Tree: b.Tree, Status: worktree.Nothing, Detail: omitted[b.Tree]},
				LeftBehind: omitted[b.Tree],
				Summary:    fmt.Sprintf("nothing to merge, because %s did not complete (%s)", b.Name, why),
			})
			continue
		}
		turn.Session = notes.Session
		o := originOf(roots[b.Dir], notes)
		if trees[o] = append(trees[o], b.Tree); len(trees[o]) == 1 {
			origins = append(origins, o)
		}
	}
	if opts.Squash && len(origins) > 1 {
		return merges, errors.New("nothing was merged, because branches that were made with different settings cannot be squashed together; merge them by name")
	}
	for _, o := range origins {
		more, err := r.mergeGroup(ctx, o, trees[o], opts, turn)
		for _, m := range more {
			m.LeftBehind = omitted[m.Tree]
			m.Detail = strings.Trim(m.Detail+"\n"+m.LeftBehind, "\n")
			merges = append(merges, m)
		}
		if err != nil {
			return merges, err
		}
	}
	return merges, nil
}

// mergeGroup merges branches that have the same origin.
func (r *Repository) mergeGroup(ctx context.Context, o origin, trees []worktree.Tree, opts MergeOptions, turn changes.Turn) ([]Merge, error) {
	checks, err := r.checksOf(o, trees[0], opts.AsUser)
	if err != nil {
		return nil, err
	}
	defer checks.Close()
	options := checks.Options
	options.Force, options.Squash, options.Message, options.Record = opts.Force, opts.Squash, opts.Message, opts.Record(turn)
	var outcomes []worktree.Outcome
	err = r.Asking(ctx, trees[0].Name, func() (err error) {
		outcomes, err = r.checkout.Branches().Merge(ctx, trees, options)
		return err
	})
	merges := make([]Merge, len(outcomes))
	for i, o := range outcomes {
		o.Squashed = opts.Squash
		merges[i] = Merge{Outcome: o, OK: !o.Status.Refused(), Summary: delegate.Describe(o, options.Verify != nil)}
	}
	return merges, err
}
