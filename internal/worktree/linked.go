package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/cadre/cadre/internal/git"
)

// These files are in a worktree's git directory, where its agent cannot write.
const (
	// incompleteFile exists while the working files are being checked out or deleted.
	incompleteFile = "cadre-filling"
	// copiedFile lists the ignored paths that were copied into the worktree.
	copiedFile = "cadre-copied"
	// copyStatesFile has the [copyState] of each of those paths and of each submodule, as JSON.
	copyStatesFile = "cadre-copy-states"
	// pristineFile is the index as the checkout left it, before any agent could change a file.
	pristineFile = "cadre-pristine"
)

// A linkedTree is a worktree that cadre creates: an agent's, or the one in which
// a merge is verified. Its directory may not exist yet.
type linkedTree struct {
	repo     *repository
	parent   *Checkout // the checkout that it is created from
	checkout *Checkout

	// spareCopies has the dependencies that have been taken from a spare, and are waiting to be
	// moved in. It is nil unless the worktree is being populated and takes part in reuse.
	spareCopies map[string]copyState
	// isNew is set if the worktree is being populated for the first time.
	isNew bool
}

// linkedAt returns the worktree at dir for callers that run no git command in it.
func linkedAt(parent *Checkout, dir string) linkedTree {
	r := parent.repo
	return linkedTree{repo: r, parent: parent, checkout: &Checkout{repo: r, root: dir, gitDir: r.worktreeGitDir(dir), prefix: parent.prefix}}
}

// openLinked returns the worktree at dir, ready for git commands.
func openLinked(ctx context.Context, parent *Checkout, dir string) (linkedTree, error) {
	w := linkedAt(parent, dir)
	settings, active, err := safeFilters(ctx, w.repo)
	cmd := w.repo.WithWorkTree(dir, w.checkout.gitDir).WithConfig(settings...).WithEnv("CADRE_CHECKOUT=" + w.repo.userRoot)
	w.checkout.git, w.checkout.filter = git.Repo{Command: cmd}, active
	return w, err
}

func (w linkedTree) gitFile(name string) string { return filepath.Join(w.checkout.gitDir, name) }

// mayHaveWork reports whether the working files can be an agent's work. It is
// false if they are missing, or are what an interrupted checkout or deletion has left.
func (w linkedTree) mayHaveWork() bool {
	root := w.checkout.root
	if info, err := os.Lstat(root); err != nil || !info.IsDir() || exists(w.gitFile(incompleteFile)) {
		return false
	}
	return exists(filepath.Join(root, ".git")) || hasFiles(root)
}

// createdAt returns when git registered the worktree. Git writes the file commondir only then.
func (w linkedTree) createdAt() (time.Time, error) {
	info, err := os.Stat(w.gitFile("commondir"))
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// register creates the worktree's git directory, with HEAD at commit and the
// parent's sparse-checkout patterns. It does nothing if git knows the worktree already.
func (w linkedTree) register(ctx context.Context, commit string) error {
	backlink := filepath.ToSlash(w.checkout.path(".git")) + "\n"
	if have, _ := os.ReadFile(w.gitFile("gitdir")); string(have) == backlink {
		return nil
	}
	unlock, err := w.repo.lock(ctx, "worktrees") // git fails on a worktree that another git is still adding
	if err != nil {
		return err
	}
	defer unlock()
	// Git needs an empty directory, and names the git directory after it. The real one may have files.
	temp := w.repo.statePath(filepath.Base(w.checkout.root))
	defer os.RemoveAll(temp)
	if err := errors.Join(os.RemoveAll(w.checkout.gitDir), os.RemoveAll(temp)); err != nil {
		return err
	}
	if err := w.parent.git.Run(ctx, "worktree", "add", "--quiet", "--no-checkout", "--detach", temp, commit); err != nil {
		return err
	}
	w.shareEncryptionKeys()
	return os.WriteFile(w.gitFile("gitdir"), []byte(backlink), 0o666)
}

// shareEncryptionKeys lets git-crypt work in the worktree. It looks for its keys in the git
// directory of the current worktree, and not in the common one.
func (w linkedTree) shareEncryptionKeys() {
	keys, err := filepath.EvalSymlinks(filepath.Join(w.parent.gitDir, "git-crypt"))
	if err == nil {
		keys, err = filepath.Rel(w.checkout.gitDir, keys) // The sandbox may show the git directory at another path.
	}
	if err == nil {
		_ = os.Symlink(keys, w.gitFile("git-crypt")) // Without the link, git-crypt says that it has no key.
	}
}

// writeDotGit creates the root and its .git file. Cadre never reads that file,
// but the git commands of agents and of the user need it.
func (w linkedTree) writeDotGit() error {
	root, dotGit := w.checkout.root, w.checkout.path(".git")
	if info, err := os.Lstat(root); err == nil && !info.IsDir() {
		_ = os.Remove(root) // if this fails, MkdirAll reports it
	}
	if err := errors.Join(os.MkdirAll(root, 0o777), removeAll(dotGit)); err != nil {
		return err
	}
	f, err := os.OpenFile(dotGit, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) // O_EXCL follows no symlink
	if err != nil {
		return err
	}
	_, err = f.WriteString("gitdir: " + filepath.ToSlash(w.checkout.gitDir) + "\n")
	return errors.Join(err, f.Close())
}

// markIncomplete records that the working files are not an agent's work, until checkOut has finished.
func (w linkedTree) markIncomplete() error {
	return os.WriteFile(w.gitFile(incompleteFile), nil, 0o666)
}

// exactIndexConfig makes the index one file that shows every later change to a working file.
var exactIndexConfig = []string{"core.splitIndex=false", "core.ignoreStat=false", "core.trustctime=true", "core.checkStat=default"}

// checkOut makes the working files match HEAD.
func (w linkedTree) checkOut(ctx context.Context) error {
	return w.checkOutWith(func(cmd git.Command) error {
		defer w.repo.checkouts.Add(-1)
		if w.repo.checkouts.Add(1) > 1 { // The other checkouts keep the cores busy, and git's workers add a cost.
			cmd = cmd.WithConfig("checkout.workers=1")
		}
		return cmd.Run(ctx, "read-tree", "--reset", "-u", "HEAD")
	})
}

// checkOutWith is like checkOut, and calls write to update the files and the index.
func (w linkedTree) checkOutWith(write func(git.Command) error) error {
	c := w.checkout
	if err := errors.Join(w.markIncomplete(), w.writeDotGit(), os.RemoveAll(w.gitFile("index.lock")), os.RemoveAll(w.gitFile(pristineFile))); err != nil {
		return err
	}
	if err := write(c.git.WithConfig(exactIndexConfig...)); err != nil {
		return err
	}
	_ = os.Link(c.IndexFile(), w.gitFile(pristineFile)) // Git never writes an index in place. Without the link, the files are not reused.
	if isRealDir(c.root, c.prefix) {                    // git does not create a directory that is empty or ignored
		_ = os.MkdirAll(c.path(c.prefix), 0o777)
	}
	return os.Remove(w.gitFile(incompleteFile))
}

// remove deletes the worktree and its git directory.
func (w linkedTree) remove(ctx context.Context) error {
	c := w.checkout
	if w.repo.surveys.Delete(c.root); exists(c.gitDir) {
		_ = w.markIncomplete() // otherwise an interrupted deletion would look like the agent's edits
	}
	if err := errors.Join(removeAll(c.root), removeAll(c.root+partSuffix), removeAll(c.root+spareSuffix), removeAll(CacheDir(c.root))); err != nil {
		return err
	}
	unlock, err := w.repo.lock(ctx, "worktrees")
	if err != nil {
		return err
	}
	defer unlock()
	return os.RemoveAll(c.gitDir)
}
