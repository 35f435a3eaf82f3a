package worktree

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/cadre/cadre/internal/git"
	"github.com/cadre/cadre/internal/worktree/relocate"
)

// A backup contains the files that a merge is about to replace. Git deletes each
// file before it writes the new one, so a write that fails halfway would
// otherwise lose uncommitted work.
//
// The files are hard links where the file system allows, so saving and
// restoring them takes no space. The backup is on disk, so that the next
// process can restore it if both cadre and git were killed.
type backup struct {
	checkout *Checkout
	dir      string
	plan     writePlan
}

// A writePlan describes the last step of a merge, in which git writes the result to the user's
// checkout.
type writePlan struct {
	// Head is HEAD before the merge.
	Head string `json:"head"`
	// Tree is the id of the git tree that the checkout's files match after the merge.
	Tree string `json:"tree"`
	// Commit is HEAD after the merge, if the merge creates commits.
	Commit string `json:"commit,omitempty"`
	// Index is set only for a merge that creates no commit. It names the private index, which git
	// updates after it has written the files.
	Index string `json:"index,omitempty"`
	// Changed lists every path that is added, modified or deleted.
	Changed []string `json:"changed"`
	Deleted []string `json:"deleted,omitempty"`
}

// newWritePlan compares the checkout's current files, given as the snapshot from, with the git tree
// that the merge should produce. The plan lists the paths that differ.
func newWritePlan(ctx context.Context, r *repository, from Snapshot, tree string) (writePlan, error) {
	changed, err := r.ChangedPaths(ctx, from.Tree, tree)
	deleted, errDeleted := r.ChangedPaths(ctx, from.Tree, tree, "--diff-filter=D")
	return writePlan{Head: from.Head, Tree: tree, Changed: changed, Deleted: deleted}, errors.Join(err, errDeleted)
}

// These are the names of the files in a backup's directory.
const (
	backupPlan   = "plan.json" // written last, so a backup without it is incomplete
	backupWriter = "writer"    // git keeps this file open while it runs, which shows that it is still writing
	backupIndex  = "index"
	backupFiles  = "files"
)

var errStillWriting = errors.New("git is still writing the files of an interrupted merge; try again in a moment")

func newBackup(c *Checkout) *backup {
	return &backup{checkout: c, dir: filepath.Join(c.repo.commonDir, "cadre", c.id()+".backup")}
}

// write runs a git command that carries out plan. If the command fails, write
// puts the files back as they were. The caller holds the checkout's lock.
func (b *backup) write(ctx context.Context, plan writePlan, cmd git.Command, args ...string) error {
	ctx, b.plan = context.WithoutCancel(ctx), plan
	writer, err := b.save()
	if err != nil {
		return errors.Join(fmt.Errorf("nothing was merged, because the files could not be backed up first: %w", err), b.discard())
	}
	// Creating a hard link changes a file's ctime, which git would mistake for an edit.
	failure := cmd.WithConfig("core.trustctime=false").WithStdin(writer).RunToEnd(ctx, args...)
	writer.Close()
	if failure == nil {
		_ = b.discard() // If this fails, recover discards the backup later.
		return nil
	}
	if err := b.restore(ctx); err != nil {
		return errors.Join(failure, err)
	}
	return fmt.Errorf("nothing was merged, and the files are as they were: %w", failure)
}

// save copies into the backup the files that the plan changes. It returns the writer file, which
// git must keep open while it runs.
func (b *backup) save() (writer *os.File, err error) {
	c := b.checkout
	if err := os.Mkdir(b.dir, 0o700); err != nil {
		return nil, err
	}
	for _, name := range b.plan.Changed {
		if b.current(name) == nil {
			continue
		}
		if err := linkOrCopy(filepath.Join(c.root, name), b.saved(name)); err != nil {
			return nil, err
		}
	}
	if b.plan.Commit != "" {
		if err := linkOrCopy(filepath.Join(c.gitDir, "index"), filepath.Join(b.dir, backupIndex)); err != nil {
			return nil, err
		}
	}
	plan, err := json.Marshal(b.plan)
	if err == nil {
		err = replaceFile(filepath.Join(b.dir, backupPlan), plan)
	}
	if err != nil {
		return nil, err
	}
	return createInUse(filepath.Join(b.dir, backupWriter))
}

func (b *backup) saved(name string) string { return filepath.Join(b.dir, backupFiles, name) }

// current describes the checkout's file or symlink of that name. It returns nil if there is none.
func (b *backup) current(name string) fs.FileInfo {
	info, err := os.Lstat(filepath.Join(b.checkout.root, name))
	if err != nil || info.IsDir() || !isRealDir(b.checkout.root, path.Dir(name)) {
		return nil
	}
	return info
}

// discard deletes the backup. It removes the plan first, so that a partly deleted backup is never
// restored.
func (b *backup) discard() error {
	if err := os.RemoveAll(filepath.Join(b.dir, backupPlan)); err != nil {
		return err
	}
	if b.plan.Index != "" {
		_ = os.Remove(b.checkout.repo.statePath(b.plan.Index))
	}
	return os.RemoveAll(b.dir)
}

// restore reverts what git has written, and discards the backup. It leaves
// alone any file that somebody else has changed since. It can be repeated.
func (b *backup) restore(ctx context.Context) error {
	err := b.removeWritten(ctx)
	if err == nil {
		err = errors.Join(b.restoreFiles(), b.restoreIndex(ctx))
	}
	if err != nil {
		return fmt.Errorf("a merge stopped halfway, and its changes could not be taken back; "+
			"the earlier files are in %s, and the next cadre command tries again: %w", b.saved(""), err)
	}
	return b.discard()
}

// removeWritten deletes the files that git has written. It is the first step of a restore, because
// on a full disk the later steps need the space.
func (b *backup) removeWritten(ctx context.Context) error {
	root, deleted := b.checkout.root, setOf(b.plan.Deleted)
	for _, name := range b.plan.Changed {
		if deleted[name] {
			continue
		}
		written, err := b.writtenByGit(ctx, name)
		if written {
			err = os.Remove(filepath.Join(root, name))
		}
		if err != nil {
			return err
		}
		if !exists(b.saved(name)) {
			removeEmptyDirs(root, path.Dir(name))
		}
	}
	return nil
}

// writtenByGit reports whether a file contains the merge's new content, or the start of it.
func (b *backup) writtenByGit(ctx context.Context, name string) (bool, error) {
	info := b.current(name)
	if old, err := os.Lstat(b.saved(name)); info == nil || err == nil && os.SameFile(info, old) {
		return false, nil
	}
	have, err := contentOf(filepath.Join(b.checkout.root, name), info)
	if err != nil {
		return false, err
	}
	want, err := b.checkout.git.WithLimit(len(have)+1).Output(ctx, "cat-file", "--filters", b.plan.Tree+":"+name)
	if err != nil && !errors.Is(err, git.ErrTooLong) {
		return false, err
	}
	return strings.HasPrefix(want, have), nil
}

func (b *backup) restoreFiles() error {
	var failures []error
	for _, name := range b.plan.Changed {
		dest := filepath.Join(b.checkout.root, name)
		if old, err := os.Lstat(b.saved(name)); err != nil || old.IsDir() || !isRealDir(b.checkout.root, path.Dir(name)) || exists(dest) {
			continue
		}
		failures = append(failures, linkOrCopy(b.saved(name), dest))
	}
	return errors.Join(failures...)
}

// restoreIndex restores the index after a merge that updated the index, and then could not move HEAD.
func (b *backup) restoreIndex(ctx context.Context) error {
	saved, index := filepath.Join(b.dir, backupIndex), filepath.Join(b.checkout.gitDir, "index")
	if !exists(saved) || !b.indexMatchesPlan(ctx, index) {
		return nil
	}
	return os.Rename(saved, index)
}

func (b *backup) indexMatchesPlan(ctx context.Context, index string) bool {
	return b.checkout.git.WithEnv("GIT_INDEX_FILE="+index).Run(ctx, "diff-index", "--cached", "--quiet", cmp.Or(b.plan.Commit, b.plan.Tree), "--") == nil
}

// recover restores or discards the backup that a killed process has left, if there is one.
// The caller holds the checkout's lock.
func (b *backup) recover(ctx context.Context) error {
	c := b.checkout
	if !exists(b.dir) {
		return nil
	}
	if inUse(filepath.Join(b.dir, backupWriter)) {
		return errStillWriting
	}
	if plan, err := os.ReadFile(filepath.Join(b.dir, backupPlan)); err != nil || json.Unmarshal(plan, &b.plan) != nil {
		return b.discard() // git never started
	}
	head, err := c.HeadCommit(ctx)
	switch {
	case err != nil:
		return err
	case b.plan.Commit != "" && head != b.plan.Head: // HEAD has moved, and the earlier files are safe in a commit.
		return b.discard()
	case b.plan.Commit == "" && b.indexMatchesPlan(ctx, c.repo.statePath(b.plan.Index)):
		return b.discard()
	case head != b.plan.Head:
		return fmt.Errorf("a merge was killed halfway, and HEAD has moved since; "+
			"take what you need of the earlier files in %s, and then delete %s", b.saved(""), b.dir)
	}
	return b.restore(ctx)
}

// recoverIfIdle is like recover, but takes the lock itself. It does nothing while a merge is running.
func (b *backup) recoverIfIdle(ctx context.Context) error {
	if !exists(b.dir) {
		return nil
	}
	lock := b.checkout.repo.lockFile(b.checkout.id())
	defer lock.Close()
	if free, err := lock.TryLock(); !free {
		return err
	}
	if err := b.recover(ctx); !errors.Is(err, errStillWriting) {
		return err
	}
	return nil
}

// contentOf returns what git would store for a file: its bytes, or a symlink's target.
func contentOf(file string, info fs.FileInfo) (string, error) {
	if info.Mode()&fs.ModeSymlink != 0 {
		return os.Readlink(file)
	}
	data, err := os.ReadFile(file)
	return string(data), err
}

// linkOrCopy creates dest, and its parent directories, with the content of a file or symlink.
func linkOrCopy(file, dest string) error {
	if err := os.MkdirAll(filepath.Dir(dest), 0o777); err != nil {
		return err
	}
	if target, err := os.Readlink(file); err == nil {
		return os.Symlink(target, dest)
	}
	if os.Link(file, dest) == nil {
		return nil
	}
	f, err := os.OpenFile(file, relocate.ReadFlags, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if err = relocate.CopyFile(f, dest); err != nil && !errors.Is(err, fs.ErrExist) {
		_ = os.Remove(dest) // a partial copy must not be mistaken for the file
	}
	return err
}

// removeEmptyDirs removes dir and then each of its parents, up to the first that is not empty.
func removeEmptyDirs(root, dir string) {
	for ; dir != "." && isRealDir(root, dir); dir = path.Dir(dir) {
		if err := os.Remove(filepath.Join(root, dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return
		}
	}
}
