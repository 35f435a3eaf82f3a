package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/cadre/cadre/internal/git"
)

// A CommitError means that the user's hooks have refused or broken a commit, or that it could not be signed.
type CommitError struct{ error }

// A userCommitter creates commits as the user's own git commit would.
type userCommitter struct {
	*merger
	user  git.Repo // runs in the user's checkout, with their configuration
	hooks git.CommitHooks
	sign  bool
}

// commitAsUser creates the commits between parent and end anew, with the user's hooks and
// signature. It returns end itself if the options or the user's configuration ask for neither.
func (m *merger) commitAsUser(ctx context.Context, parent string, end revision) (revision, error) {
	if m.options.UserEnv == nil || !m.checkout.isUsers() || parent == end.commit {
		return end, nil
	}
	key := revision{parent, end.tree}
	if final, ok := m.userCommits[key]; ok {
		return final, nil
	}
	user := git.AsUser(m.checkout.root, m.options.UserEnv(m.checkout.root))
	hooks, err1 := git.FindCommitHooks(ctx, user)
	sign, err2 := user.Config(ctx, "commit.gpgSign", "--type=bool")
	if err := errors.Join(err1, err2); err != nil || hooks == "" && sign != "true" {
		return end, err
	}
	u := userCommitter{m, git.Repo{Command: user}, hooks, sign == "true"}
	var final revision
	err := m.inScratch(ctx, end, func(w linkedTree) (err error) {
		final, err = u.recreate(ctx, w, parent, end.commit)
		return err
	})
	if err == nil {
		m.userCommits[key] = final
	}
	return final, err
}

// recreate copies the commits between parent and end. The hooks run in the worktree w.
func (u userCommitter) recreate(ctx context.Context, w linkedTree, parent, end string) (revision, error) {
	commits, err := u.repo.RevList(ctx, parent+".."+end)
	if err != nil {
		return revision{}, err
	}
	last := revision{commit: parent}
	for _, original := range commits {
		// This carries forward what the hooks have changed in earlier commits. If that conflicts, they start over.
		merged, err := u.repo.Merge(ctx, original+"^", last.commit, original)
		if err == nil && !merged.Clean {
			merged.Tree, err = u.repo.TreeOf(ctx, original)
		}
		if err == nil {
			last, err = u.commit(ctx, w, original, merged.Tree, last.commit)
		}
		if err != nil {
			return revision{}, err
		}
	}
	return last, nil
}

// commit creates a commit with the author and the message of original.
func (u userCommitter) commit(ctx context.Context, w linkedTree, original, tree, parent string) (revision, error) {
	author, message, err := u.repo.ReadCommit(ctx, original)
	who := slices.Concat(u.committer, author)
	if err == nil && u.hooks != "" {
		tree, message, err = u.runHooks(ctx, w, who, message, tree, parent)
	}
	if err != nil {
		return revision{}, err
	}
	if !u.sign {
		commit, err := u.repo.Commit(ctx, who, message, tree, parent)
		return revision{commit, tree}, err
	}
	commit, err := u.user.CommitSigned(ctx, who, message, tree, parent)
	if err != nil {
		return revision{}, &CommitError{fmt.Errorf("the commit could not be signed: %w", err)}
	}
	return revision{commit, tree}, nil
}

// runHooks stages tree on top of parent in w, and returns the tree and the message that the hooks leave.
func (u userCommitter) runHooks(ctx context.Context, w linkedTree, who git.Identity, message, tree, parent string) (newTree, newMessage string, err error) {
	c, messageFile := w.checkout, w.gitFile("COMMIT_EDITMSG")
	err = errors.Join(
		c.git.Run(ctx, "update-ref", "--no-deref", "HEAD", parent),
		c.git.Run(ctx, "read-tree", "--reset", "-u", tree),
		os.WriteFile(messageFile, []byte(message+"\n"), 0o666),
	)
	if err != nil {
		return "", "", err
	}
	if err := u.hooks.Run(ctx, git.AsUser(c.root, u.options.UserEnv(c.root)).WithEnv(who...), messageFile); err != nil {
		if refusal, ok := errors.AsType[*git.HookError](err); ok && refusal.Hook == "commit-msg" {
			err = fmt.Errorf("%w\nto write the commit's message yourself, pass --message TEXT", err)
		}
		return "", "", &CommitError{err}
	}
	text, err := os.ReadFile(messageFile)
	if err == nil {
		newTree, err = c.git.Text(ctx, "write-tree")
	}
	if err == nil { // Some hooks stage their changes, and others only write them.
		newTree, err = w.withTrackedChanges(ctx, newTree)
	}
	return newTree, string(text), err
}
