package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

// A Repo reads and creates the objects of one repository. None of its own
// methods changes a ref, an index or a working file.
type Repo struct{ Command }

// An Identity is the environment entries that name a commit's author and
// committer. The nil Identity leaves that to git's configuration.
type Identity []string

// Cadre returns the identity of the commits that cadre creates for its own use.
func Cadre() Identity {
	return Identity{
		"GIT_AUTHOR_NAME=cadre", "GIT_AUTHOR_EMAIL=cadre@localhost",
		"GIT_COMMITTER_NAME=cadre", "GIT_COMMITTER_EMAIL=cadre@localhost",
	}
}

// User returns the user's identity if they have configured one, and otherwise [Cadre].
func (r Repo) User(ctx context.Context) Identity {
	c := r.WithConfig("user.useConfigOnly=true")
	if c.Run(ctx, "var", "GIT_AUTHOR_IDENT") != nil || c.Run(ctx, "var", "GIT_COMMITTER_IDENT") != nil {
		return Cadre()
	}
	return nil
}

// Commit creates a commit and returns its id. Empty parents are left out.
func (r Repo) Commit(ctx context.Context, who Identity, message, tree string, parents ...string) (string, error) {
	return r.commit(ctx, "--no-gpg-sign", who, message, tree, parents)
}

// CommitSigned is like [Repo.Commit], but signs the commit with the key that git's configuration names.
func (r Repo) CommitSigned(ctx context.Context, who Identity, message, tree string, parents ...string) (string, error) {
	return r.commit(ctx, "--gpg-sign", who, message, tree, parents)
}

func (r Repo) commit(ctx context.Context, signFlag string, who Identity, message, tree string, parents []string) (string, error) {
	args := []string{"commit-tree", signFlag, tree}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	message = strings.TrimSpace(strings.ReplaceAll(message, "\x00", "")) + "\n"
	return r.WithEnv(who...).WithInput(message).Text(ctx, args...)
}

// CommitLike creates a commit that has the author and the message of the commit original.
func (r Repo) CommitLike(ctx context.Context, committer Identity, original, tree string, parents ...string) (string, error) {
	author, message, err := r.ReadCommit(ctx, original)
	if err != nil {
		return "", err
	}
	return r.Commit(ctx, slices.Concat(committer, author), message, tree, parents...)
}

// ReadCommit returns the author and the message of a commit.
func (r Repo) ReadCommit(ctx context.Context, commit string) (author Identity, message string, err error) {
	f, err := r.List(ctx, "rev-list", "-1", "--no-commit-header", "--format=%an%x00%ae%x00%aI%x00%B", commit, "--")
	if err != nil {
		return nil, "", err
	}
	return Identity{"GIT_AUTHOR_NAME=" + cmp.Or(f[0], "cadre"), "GIT_AUTHOR_EMAIL=" + f[1], "GIT_AUTHOR_DATE=" + f[2]}, strings.TrimSpace(f[3]), nil
}

// Log returns a line in the given format for each commit that git rev-list selects with args, oldest first.
func (r Repo) Log(ctx context.Context, format string, args ...string) ([]string, error) {
	out, err := r.Output(ctx, append([]string{"rev-list", "--reverse", "--no-commit-header", "--format=" + format}, args...)...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }), err
}

// Resolve returns the id of the commit that name stands for, or "" if there is none.
func (r Repo) Resolve(ctx context.Context, name string) (string, error) {
	commit, err := r.Text(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	if err != nil || strings.HasPrefix(commit, "^") { // git accepts ^name, and prints ^id for it
		return "", IgnoreExit1(err)
	}
	return commit, nil
}

// TreeOf returns the id of a commit's tree.
func (r Repo) TreeOf(ctx context.Context, commit string) (string, error) {
	return r.Text(ctx, "rev-parse", commit+"^{tree}")
}

// IsAncestor reports whether ancestor is commit or one of its ancestors.
func (r Repo) IsAncestor(ctx context.Context, ancestor, commit string) (bool, error) {
	err := r.Run(ctx, "merge-base", "--is-ancestor", ancestor, commit)
	return err == nil, IgnoreExit1(err)
}

// RevList returns the commits that git rev-list selects with args, oldest first.
func (r Repo) RevList(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.Output(ctx, append([]string{"rev-list", "--reverse"}, args...)...)
	return strings.Fields(out), err
}

// ChangedPaths returns the paths that differ between two trees or commits. The flags go to git diff-tree.
func (r Repo) ChangedPaths(ctx context.Context, from, to string, flags ...string) ([]string, error) {
	return r.List(ctx, slices.Concat([]string{"diff-tree", "-r", "-z", "--name-only"}, flags, []string{from, to})...)
}

// ListTree returns the entries of a tree and of all its subtrees, without the subtrees themselves.
func (r Repo) ListTree(ctx context.Context, tree string) ([]Entry, error) {
	lines, err := r.List(ctx, "ls-tree", "-r", "-z", "--full-tree", tree)
	return parseEntries(lines, 2), err
}

// ListIndex returns the entries of the index.
func (r Repo) ListIndex(ctx context.Context) ([]Entry, error) {
	lines, err := r.List(ctx, "ls-files", "-z", "--stage")
	return parseEntries(lines, 1), err
}

// ReadBlobs calls f with the content of each blob in ids. It skips those that the repository lacks.
func (r Repo) ReadBlobs(ctx context.Context, ids []string, f func(data []byte)) error {
	out, stdout := io.Pipe()
	defer out.Close()
	go func() {
		stdout.CloseWithError(r.WithInput(strings.Join(ids, "\n")+"\n").WithStdout(stdout).Run(ctx, "cat-file", "--batch=%(objectsize)"))
	}()
	for in := bufio.NewReader(out); ; {
		header, err := in.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		size, err := strconv.Atoi(strings.TrimSpace(header))
		if err != nil {
			continue // the header is "ID missing"
		}
		data := make([]byte, size+len("\n"))
		if _, err := io.ReadFull(in, data); err != nil {
			return err
		}
		f(data[:size])
	}
}

// IsID reports whether text consists only of the characters of an object id,
// so that git cannot take it for an option.
func IsID(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }
