package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/git"
)

// finalCommits turns the verified result of a merge into what the checkout gets: the tree of its
// working files, and its new HEAD. The commit is empty if the work arrives as uncommitted edits.
func (m *merger) finalCommits(ctx context.Context, end revision) (revision, error) {
	if end.tree == m.start.Tree {
		return end, nil
	}
	staged := m.checkout.git.Run(ctx, "diff-index", "--cached", "--quiet", m.start.Commit, "--")
	if err := git.IgnoreExit1(staged); err != nil {
		return end, err
	}
	commits := end
	if m.options.Squash {
		var err error
		if commits, err = m.squash(ctx, end); err != nil {
			return end, err
		}
	} else if staged != nil || m.start.Commit != m.start.Head {
		return revision{tree: end.tree}, nil
	}
	final, err := m.commitAsUser(ctx, m.start.Head, commits)
	if err != nil {
		return end, fmt.Errorf("nothing was merged, because %w", err)
	}
	if final.tree != commits.tree {
		end.tree, err = m.verifyHookChanges(ctx, final)
	}
	return revision{final.commit, end.tree}, err
}

// squash returns one commit on top of HEAD that has the changes from the start of the round to end.
func (m *merger) squash(ctx context.Context, end revision) (revision, error) {
	if err := m.checkNoneUncommitted(ctx, m.start.Tree, end.tree); err != nil {
		return revision{}, err
	}
	merged, err := m.repo.Merge(ctx, m.start.Commit, m.start.Head, end.tree)
	if err != nil {
		return revision{}, err
	} else if !merged.Clean {
		return revision{}, errUncommitted(merged.Conflicts)
	}
	message := m.options.Message
	if strings.TrimSpace(message) == "" {
		if message, err = m.squashMessage(ctx, end.commit); err != nil {
			return revision{}, err
		}
	}
	commit, err := m.repo.Commit(ctx, m.committer, message, merged.Tree, m.start.Head)
	return revision{commit, merged.Tree}, err
}

// squashMessage returns the message of the first commit of the merge, followed by the subjects of the others.
func (m *merger) squashMessage(ctx context.Context, end string) (string, error) {
	commits, err := m.repo.RevList(ctx, m.start.Commit+".."+end)
	if err != nil {
		return "", err
	}
	_, message, err1 := m.repo.ReadCommit(ctx, commits[0])
	others, err2 := m.repo.Log(ctx, "- %s", commits[0]+".."+end)
	return message + "\n\n" + strings.Join(others, "\n"), errors.Join(err1, err2)
}

// checkNoneUncommitted returns an error if a file that differs between two trees has uncommitted changes.
func (m *merger) checkNoneUncommitted(ctx context.Context, from, to string) error {
	changed, err1 := m.repo.ChangedPaths(ctx, from, to)
	uncommitted, err2 := m.repo.ChangedPaths(ctx, m.start.Head, m.start.Tree)
	if both := filter(changed, setOf(uncommitted).covers); len(both) > 0 {
		return errUncommitted(both)
	}
	return errors.Join(err1, err2)
}

func errUncommitted(files []string) error {
	return fmt.Errorf("nothing was merged, because the commit would change %s, where you have uncommitted changes; "+
		"commit them first, or merge without --squash to get the work as uncommitted edits", summary(files))
}

// verifyHookChanges verifies the commits that the user's hooks have changed,
// and returns the tree that the working files will have with them.
func (m *merger) verifyHookChanges(ctx context.Context, final revision) (tree string, err error) {
	if err := m.checkNoneUncommitted(ctx, m.start.Head, final.tree); err != nil {
		return "", err
	}
	merged, err := m.repo.Merge(ctx, m.start.Head, m.start.Tree, final.tree)
	if err != nil {
		return "", err
	}
	changed, err1 := m.repo.ChangedPaths(ctx, m.start.Tree, merged.Tree)
	hidden, err2 := hiddenEdits(ctx, m.checkout, changed)
	blocked, err3 := blockedPaths(ctx, m.checkout, m.start.Tree, merged.Tree)
	commit, err4 := m.repo.Commit(ctx, git.Cadre(), "Add the changes that hooks made", merged.Tree, m.start.Commit)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return "", err
	}
	if files := slices.Concat(merged.Conflicts, hidden, blocked); len(files) > 0 {
		return "", fmt.Errorf("nothing was merged, because your commit hooks change %s, which this merge may not write", summary(files))
	}
	if err := m.verifyAfterHooks(ctx, revision{commit, merged.Tree}); err != nil {
		return "", fmt.Errorf("nothing was merged, because %w", err)
	}
	return merged.Tree, nil
}

// verifyAfterHooks returns an error unless rev passes verification as it is.
func (m *merger) verifyAfterHooks(ctx context.Context, rev revision) error {
	switch v, err := m.verify(ctx, rev); {
	case err != nil:
		return err
	case !v.ok:
		return &CommitError{errors.New("verify fails with the changes that your commit hooks made:\n" + v.report)}
	case v.tree != rev.tree:
		return &CommitError{errors.New("verify changes the files again after your commit hooks have changed them")}
	}
	return nil
}
