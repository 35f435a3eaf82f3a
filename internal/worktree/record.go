package worktree

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cadre/cadre/internal/git"
)

const (
	branchPrefix = "sub-agent/"
	branchRefs   = "refs/heads/" + branchPrefix
	recordRefs   = "refs/cadre/trees/"
	// dirInfix separates the slug from the random suffix in the name of a worktree's directory.
	dirInfix = ".cadre-"
)

// A Tree identifies an agent's branch and worktree. It never changes, so it can be stored.
type Tree struct {
	Name   string `json:"name"` // the agent's name
	Branch string `json:"branch"`
	Dir    string `json:"dir"`    // the root of the worktree
	Parent string `json:"parent"` // the root of the checkout that it was created from
}

// slug returns the part of the branch's name that also names its record and its directory.
func (t Tree) slug() string { return strings.TrimPrefix(t.Branch, branchPrefix) }

func (t Tree) branchRef() string { return branchRefs + t.slug() }
func (t Tree) recordRef() string { return recordRefs + t.slug() }

// holdFile is the name of the file in .git/cadre that the tree's users lock.
func (t Tree) holdFile() string { return filepath.Base(t.Dir) + ".held" }

// A record is what the repository stores about a tree. Its JSON is the message of
// a commit under refs/cadre/trees/. That commit's parent is Base, so git never prunes Base.
type record struct {
	Tree
	// Base is the snapshot that the agent's changes start from.
	Base string `json:"base"`
	// Merged lists the tip that the branch had at each merge, oldest first.
	Merged []string `json:"merged,omitempty"`
	// Landed is the parent's HEAD after the last merge, if that merge made commits.
	Landed string `json:"landed,omitempty"`
	// InParent is the tip that the branch had when its parent, if that is an agent's worktree, last merged it.
	InParent string `json:"in_parent,omitempty"`
	// Conflicts lists the files that got conflict markers in the last refresh or since.
	Conflicts []string `json:"conflicts,omitempty"`

	// createdIn is Parent as it is stored. It differs from Parent after the repository has been moved.
	createdIn string

	id  string // the commit that stores this record, or "" if it is new
	tip string // the tip of the branch, or lastMerged if the branch is missing
}

// lastMerged returns the tip at the last merge, or Base if there was none. The branch must descend from it.
func (r record) lastMerged() string {
	if n := len(r.Merged); n > 0 {
		return r.Merged[n-1]
	}
	return r.Base
}

// valid reports whether cadre can have stored r at ref. Git clone --mirror brings in other
// people's records, which must not name a directory to delete or pass an option to git.
func (r record) valid(ref string) bool {
	return ref == r.recordRef() && r.Branch == branchPrefix+r.slug() &&
		filepath.IsAbs(r.Dir) && strings.HasPrefix(filepath.Base(r.Dir), r.slug()+dirInfix) &&
		git.IsID(r.Base+r.Landed+strings.Join(r.Merged, ""))
}

// A recordStore reads and writes the records of a repository.
type recordStore struct{ repo *repository }

func (r *repository) records() recordStore { return recordStore{r} }

// save writes r, and fails if its stored version has changed since it was read.
// The updates are more lines for git update-ref, and are part of the same transaction.
func (s recordStore) save(ctx context.Context, r record, updates ...string) error {
	r.Parent = cmp.Or(r.createdIn, r.Parent)
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	id, err := s.repo.Commit(ctx, git.Cadre(), string(text), r.Base+"^{tree}", r.Base)
	if err != nil {
		return err
	}
	// If r.id is empty, git checks that the ref does not exist yet.
	updates = append(updates, "update "+r.recordRef()+" "+id+" "+r.id+"\n")
	return s.repo.WithInput(strings.Join(updates, "\n")).Run(ctx, "update-ref", "--stdin")
}

// get returns the record of t, or an error that wraps [ErrCleaned].
func (s recordStore) get(ctx context.Context, t Tree) (record, error) {
	found, err := s.find(ctx, t.slug())
	if err != nil {
		return record{}, err
	}
	if len(found) != 1 || found[0].Dir != t.Dir { // another agent may have reused the slug
		return record{}, fmt.Errorf("%s %w", t.Branch, ErrCleaned)
	}
	return found[0], nil
}

// all returns every record, in order of name.
func (s recordStore) all(ctx context.Context) ([]record, error) { return s.find(ctx, "") }

func (s recordStore) find(ctx context.Context, slug string) ([]record, error) {
	out, err := s.repo.Output(ctx, "for-each-ref", "--sort=version:refname", "--format=%(refname) %(objectname) %(subject)", branchRefs+slug, recordRefs+slug)
	var found []record
	ids := map[string]string{} // by ref
	for line := range strings.Lines(out) {
		ref, rest, _ := strings.Cut(line, " ")
		id, subject, _ := strings.Cut(rest, " ")
		ids[ref] = id
		r := record{id: id}
		if json.Unmarshal([]byte(subject), &r) == nil && r.valid(ref) {
			found = append(found, r)
		}
	}
	for i, r := range found {
		found[i].tip, found[i].createdIn = cmp.Or(ids[r.branchRef()], r.lastMerged()), r.Parent
		if s.parentMoved(r.Tree) {
			found[i].Parent = s.repo.userRoot
		}
	}
	return found, err
}

// parentMoved reports whether t was created in this repository from a checkout
// of the user's that is no longer at t.Parent, as after its directory was renamed.
func (s recordStore) parentMoved(t Tree) bool {
	if t.Parent == s.repo.userRoot || strings.Contains(filepath.Base(t.Parent), dirInfix) {
		return false
	}
	holdFile := filepath.Join("cadre", t.holdFile())
	if !exists(filepath.Join(s.repo.commonDir, holdFile)) { // the record came from another clone
		return false
	}
	// The old path may now be a new clone, which knows nothing of t. If .git is a file, it is a linked worktree.
	info, err := os.Stat(filepath.Join(t.Parent, ".git"))
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() && !exists(filepath.Join(t.Parent, ".git", holdFile))
}

// freeSlug returns wanted, with a number added if a branch or a record already uses it.
func (s recordStore) freeSlug(ctx context.Context, wanted string) (string, error) {
	refs, err := s.repo.Output(ctx, "for-each-ref", "--format=%(refname:lstrip=3)", branchRefs, recordRefs)
	taken := map[string]bool{}
	for ref := range strings.FieldsSeq(strings.ToLower(refs)) {
		first, _, _ := strings.Cut(ref, "/")
		taken[first] = true
	}
	slug := wanted
	for n := 2; taken[slug]; n++ {
		slug = fmt.Sprintf("%s-%d", wanted, n)
	}
	return slug, err
}
