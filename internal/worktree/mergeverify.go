package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/git"
)

// VerifySubject is the subject of a commit that has the changes which the verify command made.
const VerifySubject = "Add the changes that verify made"

// A verdict is the result of verifying a revision.
type verdict struct {
	ok     bool
	report string
	tree   string // the revision's tree, with the changes that Verify made to tracked files
}

// verify returns the verdict on a revision. A result says nothing about files that have changed
// since, so if Verify changes tracked files, as a formatter does, it runs again on the changed files.
func (m *merger) verify(ctx context.Context, rev revision) (v verdict, err error) {
	if m.options.Verify == nil {
		return verdict{ok: true, tree: rev.tree}, nil
	}
	v, ok := m.verdicts[rev.tree]
	if ok {
		return v, nil
	}
	if v, err = m.verifyWithDependencies(ctx, rev); err == nil && v.tree != rev.tree {
		v, err = m.verifyChanged(ctx, rev, v.tree)
	}
	m.verdicts[rev.tree] = v
	return v, errors.Join(err, ctx.Err())
}

// verifyChanged verifies the tree into which Verify has changed a revision.
func (m *merger) verifyChanged(ctx context.Context, rev revision, tree string) (verdict, error) {
	commit, err := m.repo.Commit(ctx, git.Cadre(), VerifySubject, tree, rev.commit)
	if err != nil {
		return verdict{}, err
	}
	v, err := m.verifyWithDependencies(ctx, revision{commit, tree})
	if err != nil || !v.ok {
		return v, err
	}
	if v.tree != tree {
		changed, err := m.repo.ChangedPaths(ctx, tree, v.tree)
		return verdict{report: "verify changes " + summary(changed) + " each time that it runs, so it has not tested the files that would be merged"}, err
	}
	blocked, err := m.unwritable(ctx, rev.tree, tree)
	if len(blocked) > 0 {
		v = verdict{report: "verify changes " + summary(blocked) + ", which this merge may not write; run the verify command on your own files first"}
	}
	return v, err
}

// unwritable returns the files that differ between merged and verified, that no branch changes, and that the merge must leave alone.
func (m *merger) unwritable(ctx context.Context, merged, verified string) ([]string, error) {
	byBranches, err1 := m.repo.ChangedPaths(ctx, m.start.Tree, merged)
	byVerify, err2 := m.repo.ChangedPaths(ctx, merged, verified)
	others := slices.DeleteFunc(byVerify, setOf(byBranches).covers)
	if len(others) == 0 {
		return nil, errors.Join(err1, err2)
	}
	hidden, err3 := hiddenEdits(ctx, m.checkout, others)
	return filter(others, func(name string) bool {
		return slices.Contains(hidden, name) || m.options.MayWrite != nil && !m.options.MayWrite(m.checkout.path(name))
	}), errors.Join(err1, err2, err3)
}

// verifyOnce checks a revision in a new worktree, so that no verdict depends on files that an earlier run has left.
// It calls prepare once the worktree has the parent's dependencies.
func (m *merger) verifyOnce(ctx context.Context, rev revision, prepare func(linkedTree) error) (v verdict, err error) {
	err = m.inScratch(ctx, rev, func(w linkedTree) (err error) {
		if err := prepare(w); err != nil {
			return fmt.Errorf("cannot make a worktree to verify the merge in: %w", err)
		}
		if v.ok, v.report, err = m.options.Verify(ctx, w.checkout.root); err == nil {
			v.tree, err = w.withTrackedChanges(ctx, rev.tree)
		}
		return err
	})
	return v, err
}

// inScratch calls use with a temporary worktree that has the files of rev and the parent's dependencies.
func (m *merger) inScratch(ctx context.Context, rev revision, use func(linkedTree) error) error {
	c := m.checkout
	dir, err := prepareWorktreesDir(c, m.options.ScratchDir)
	if err != nil {
		return err
	}
	w, err := openLinked(ctx, c, filepath.Join(dir, verifyDirName(c)))
	if err != nil {
		return err
	}
	defer removeVerifyDir(context.WithoutCancel(ctx), c) //nolint:errcheck // the next merge or clean tries again
	err = w.withDependencies(ctx, m.options.Copy, func() error {
		if err := errors.Join(removeVerifyDir(ctx, c), w.remove(ctx), w.register(ctx, rev.commit)); err != nil {
			return err
		}
		return w.checkOut(ctx)
	})
	if err != nil {
		return fmt.Errorf("cannot make a worktree to verify the merge in: %w", err)
	}
	return use(w)
}

// withTrackedChanges returns tree, with the worktree's versions of the files that it has.
func (w linkedTree) withTrackedChanges(ctx context.Context, tree string) (string, error) {
	c := w.checkout
	changed, err := c.git.List(ctx, "diff-index", "-z", "--name-only", "--no-renames", "--diff-filter=a", "--ignore-submodules", tree, "--")
	if err != nil || len(changed) == 0 {
		return tree, err
	}
	s := &stage{Index: git.NewIndex(c.git.Command, c.repo.tempIndexPath()), checkout: c}
	defer s.Close()
	if err := errors.Join(s.Git.Run(ctx, "read-tree", tree), s.addAllowed(ctx, changed)); err != nil {
		return "", err
	}
	return s.WriteTree(ctx)
}

// verifyDirName names the worktree in which merges into c are verified. It is
// the same each time, because build caches are often keyed by path.
func verifyDirName(c *Checkout) string { return "merge" + dirInfix + digest(c.root) }

// removeVerifyDir removes the worktree in which a merge into c was verified. The caller holds c's lock.
func removeVerifyDir(ctx context.Context, c *Checkout) error {
	name := verifyDirName(c)
	backlink, _ := os.ReadFile(filepath.Join(c.repo.worktreeGitDir(name), "gitdir"))
	if dir := filepath.Dir(strings.TrimSpace(string(backlink))); filepath.Base(dir) == name {
		return linkedAt(c, dir).remove(ctx)
	}
	return nil
}
