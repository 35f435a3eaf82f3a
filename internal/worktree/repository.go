package worktree

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/cadre/cadre/internal/git"
)

// lockPoll is the interval at which a waiting process tries a file lock again.
const lockPoll = 3 * time.Millisecond

// A repository is what the user's checkout and all agents' worktrees share.
// Its git commands run in the user's checkout.
type repository struct {
	git.Repo
	userRoot  string
	commonDir string
	denied    denyRules

	attributeFiles attributeFiles
	checkouts      atomic.Int32 // counts the worktrees that this process is checking out
	surveys        sync.Map     // maps the root of a worktree to its *survey
}

// statePath returns the path of a file in .git/cadre, and creates that directory if necessary.
func (r *repository) statePath(name string) string {
	dir := filepath.Join(r.commonDir, "cadre")
	_ = os.Mkdir(dir, 0o777) // if this fails, so does the use of the path, with a clearer error
	return filepath.Join(dir, name)
}

// tempIndexPath returns an unused path for a private index.
func (r *repository) tempIndexPath() string { return r.statePath("index-" + rand.Text()) }

// worktreeGitDir returns the git directory of the agent's worktree at root.
func (r *repository) worktreeGitDir(root string) string {
	return filepath.Join(r.commonDir, "worktrees", filepath.Base(root))
}

func (r *repository) lockFile(name string) *flock.Flock {
	return flock.New(r.statePath(name + ".lock"))
}

// lock waits for the named lock. The operating system releases it if this process dies.
func (r *repository) lock(ctx context.Context, name string) (unlock func(), err error) {
	l := r.lockFile(name)
	if _, err := l.TryLockContext(ctx, lockPoll); err != nil {
		return nil, fmt.Errorf("cannot lock the repository: %w", err)
	}
	return func() { _ = l.Unlock() }, nil
}

// editTree returns the tree that results from writing entries over tree.
func (r *repository) editTree(ctx context.Context, tree string, entries []git.Entry) (string, error) {
	if len(entries) == 0 {
		return tree, nil
	}
	index := git.NewIndex(r.Command, r.tempIndexPath())
	defer index.Close()
	if err := index.Git.Run(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	if err := index.Set(ctx, entries); err != nil {
		return "", err
	}
	return index.WriteTree(ctx)
}
