// Package worktree gives each isolated agent a git worktree and a branch,
// reports what the agent changed, and merges those changes once they are verified.
//
// Work starts from a [Checkout], which is the user's working files or an agent's.
// [Branches] manages the branches of a checkout's child agents, and a [NoteStore]
// stores what later processes must know about them. A [Mirror] and a [Replica]
// are the two ends of a worktree whose files are edited on a runner. All state
// is in the repository, under refs/cadre/ and in the directory .git/cadre.
//
// Nothing in an agent's worktree is trusted. Open one with [Branches.Open], never
// with [Open], which believes the .git file that it finds.
//
// Except for Mirror and Replica, everything is safe for concurrent use, also
// by several processes: whatever changes a checkout holds a file lock on it.
package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/git"
	"github.com/cadre/cadre/internal/worktree/relocate"
)

// ErrNoRepository means that a directory is not in a git checkout, or that git is not installed.
var ErrNoRepository = errors.New("not in a git repository")

// A Checkout is a directory of working files, with its index and HEAD. It is
// either the user's own or an agent's worktree.
type Checkout struct {
	repo   *repository
	root   string
	gitDir string
	prefix string   // the directory that agents work in, relative to root
	git    git.Repo // runs git in this checkout

	// filter names a content filter other than LFS that runs in an agent's worktree, if there is one.
	filter string
	// includeLarge makes snapshots include untracked files of any size, as a sync with a runner must.
	includeLarge bool
	// ignoredSinceSnapshot lists the ignored paths at its first call after the latest snapshot.
	ignoredSinceSnapshot atomic.Pointer[func() ([]string, error)]
}

// Open returns the checkout that contains dir. Git runs with the environment env.
// If a merge was killed halfway, Open restores the files that it had changed.
func Open(ctx context.Context, dir string, env []string) (*Checkout, error) {
	dir, err := resolve(dir)
	if err != nil {
		return nil, err
	}
	cmd := git.New(dir, env)
	tooOld := make(chan error, 1)
	go func() { tooOld <- cmd.CheckVersion(ctx) }()
	paths, err := revParsePaths(ctx, cmd, dir, "--show-toplevel", "--git-dir", "--git-common-dir")
	if err = cmp.Or(err, <-tooOld); err != nil {
		return nil, openError(dir, err)
	}
	if cmd, err = cmd.WithoutUntrustedPrograms(ctx, paths[1], paths[2]); err != nil {
		return nil, err
	}
	c := newCheckout(cmd, paths[0], paths[1], paths[2])
	if c.prefix, err = filepath.Rel(c.root, dir); err != nil {
		return nil, err
	}
	return c, newBackup(c).recoverIfIdle(ctx)
}

// revParsePaths returns the absolute path that git rev-parse prints for each flag, when cmd runs in dir.
func revParsePaths(ctx context.Context, cmd git.Command, dir string, flags ...string) ([]string, error) {
	text, err := cmd.Text(ctx, append([]string{"rev-parse"}, flags...)...)
	paths := strings.Split(text, "\n")
	if len(paths) != len(flags) { // A path contains a newline, so each needs a command of its own.
		paths = make([]string, len(flags))
		for i := 0; i < len(flags) && err == nil; i++ {
			paths[i], err = cmd.Text(ctx, "rev-parse", flags[i])
		}
	}
	for i, path := range paths {
		if paths[i] = filepath.Clean(path); !filepath.IsAbs(path) {
			paths[i] = filepath.Join(dir, path)
		}
	}
	return paths, err
}

func newCheckout(cmd git.Command, root, gitDir, commonDir string) *Checkout {
	repo := &repository{Repo: git.Repo{Command: cmd.WithWorkTree(root, gitDir)}, userRoot: root, commonDir: commonDir}
	repo.attributeFiles.index = filepath.Join(gitDir, "index")
	return &Checkout{repo: repo, root: root, gitDir: gitDir, git: repo.Repo}
}

func openError(dir string, err error) error {
	switch text := err.Error(); {
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%w: git is not installed", ErrNoRepository)
	case strings.Contains(text, "not a git repository"), strings.Contains(text, "must be run in a work tree"):
		return fmt.Errorf("%s is %w", dir, ErrNoRepository)
	}
	return err
}

// Root returns the checkout's top directory.
func (c *Checkout) Root() string { return c.root }

// CommonDir returns the .git directory that all checkouts of the repository share.
func (c *Checkout) CommonDir() string { return c.repo.commonDir }

// Prefix returns the directory that was opened, relative to the root. It is "." for the root itself.
func (c *Checkout) Prefix() string { return c.prefix }

// IndexFile returns the path of the checkout's index.
func (c *Checkout) IndexFile() string { return filepath.Join(c.gitDir, "index") }

// Git returns the git repository of the checkout. Its commands run no hooks.
func (c *Checkout) Git() git.Repo { return c.git }

// StatePath returns the path of a file of that name among cadre's own in the git directory.
func (c *Checkout) StatePath(name string) string { return c.repo.statePath(name) }

// HeadCommit returns the id of HEAD, or "" before the first commit.
func (c *Checkout) HeadCommit(ctx context.Context) (string, error) { return c.git.Resolve(ctx, "HEAD") }

// TrackedBlobs returns the id of the blob that the index has for each path.
func (c *Checkout) TrackedBlobs(ctx context.Context) (map[string]string, error) {
	entries, err := c.git.ListIndex(ctx)
	ids := make(map[string]string, len(entries))
	for _, e := range entries {
		if e.Mode != git.ModeSubmodule {
			ids[e.Path] = e.ID
		}
	}
	return ids, err
}

// ReadBlobs calls f with the content of each blob in ids that the repository has.
func (c *Checkout) ReadBlobs(ctx context.Context, ids []string, f func(data []byte)) error {
	return c.repo.ReadBlobs(ctx, ids, f)
}

// Environ returns env for commands that run in the copy of c at root. See [relocate.Environ].
func (c *Checkout) Environ(env []string, root string) []string {
	return relocate.Environ(env, c.root, root)
}

// Redirect returns the redirect that maps c's paths to its copy at root, which
// contains ws. Worktrees is the directory of all such copies. Between lists the
// worktrees of the agent's other ancestors, whose paths are mapped too.
func (c *Checkout) Redirect(ws *files.Workspace, root, worktrees string, between ...string) (*files.Redirect, error) {
	r := ws.RedirectTo(root, append([]string{c.root}, between...)...)
	if err := r.EnableMounts(c.repo.worktreeGitDir(root), filepath.Join(filepath.Dir(worktrees), "checkout")); err != nil {
		return nil, fmt.Errorf("cannot make a mount point for the checkout: %w", err)
	}
	return r, nil
}

// isUsers reports whether c is the user's own checkout, and not an agent's worktree.
func (c *Checkout) isUsers() bool { return c.root == c.repo.userRoot }

// id identifies c among the repository's checkouts. It stays the same if the repository is moved.
func (c *Checkout) id() string { return digest(strings.TrimPrefix(c.gitDir, c.repo.commonDir)) }

func digest(s string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(s))) }

// lock waits for the lock that guards changes to c's files.
func (c *Checkout) lock(ctx context.Context) (unlock func(), err error) {
	return c.repo.lock(ctx, c.id())
}

// path returns the absolute path of a name that is relative to the root.
func (c *Checkout) path(name string) string { return filepath.Join(c.root, name) }

// ignored returns the files and directories that git ignores. A directory ends in a
// slash. Its content follows it in the list, unless a pattern matches the directory itself.
func (c *Checkout) ignored(ctx context.Context) ([]string, error) {
	return c.git.List(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
}

// submodules returns the paths of the submodules. They include a repository that was
// added with git add, which .gitmodules does not list.
func (c *Checkout) submodules(ctx context.Context) (paths []string, err error) {
	if !git.MayHaveSubmodules(c.IndexFile()) {
		return nil, nil
	}
	entries, err := c.git.ListIndex(ctx)
	for _, e := range entries {
		if e.Mode == git.ModeSubmodule {
			paths = append(paths, e.Path)
		}
	}
	return paths, err
}

// copied returns the ignored paths that were copied into c when it was populated.
func (c *Checkout) copied() []string {
	text, _ := os.ReadFile(filepath.Join(c.gitDir, copiedFile)) // the user's checkout has no such file
	return git.SplitNUL(string(text))
}
