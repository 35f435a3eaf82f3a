package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Notes are what a later process, such as cadre merge, needs to know about a tree. They
// are stored in a file and not under a ref, so that no clone brings in a stranger's notes.
type Notes struct {
	// Prefix is the directory that the session worked in, relative to the root.
	Prefix string `json:"prefix"`
	// Settings are the session's settings, which say how to verify the tree.
	Settings json.RawMessage `json:"settings"`
	// Ignored lists the files that agents have written and that git leaves out.
	Ignored []string `json:"ignored,omitempty"`
	// Output is the directory that also has the files in Ignored, or "" if only the worktree has them.
	Output string `json:"output,omitempty"`
	// OutputMissing is set while the worktree is being checked out anew, and lacks the files in Output.
	OutputMissing bool `json:"output_missing,omitempty"`
	// NeedsSetup is set if an agent other than the tree's own has had it checked out anew, until the setup command has run.
	NeedsSetup bool `json:"needs_setup,omitempty"`
	// Target is what was checked out when the work began, and so where it is to be merged.
	Target Target `json:"target,omitempty"`

	// Session is the id of the session that last worked in the tree.
	Session string `json:"session,omitempty"`
	// Message is the commit message for the work, in case its agent crashes before it has been committed.
	Message string `json:"message,omitempty"`
	// Open is set while agents work in the tree. If no process holds an open tree, its session has crashed.
	Open bool `json:"open,omitempty"`
	// Ending is the status with which the tree's agent last ended.
	Ending string `json:"ending,omitempty"`
	// Cause is the agent's error, if it did not complete.
	Cause string `json:"cause,omitempty"`
	// VerifyFailed is set if the tree failed its latest verification, on its own or in a merge.
	VerifyFailed bool `json:"verify_failed,omitempty"`
	// Fate says whether an attempt in a best of N was "taken" or has "lost".
	Fate string `json:"fate,omitempty"`
	// PullRequest is the address of the latest pull request that has the tree's work.
	PullRequest string `json:"pull_request,omitempty"`
}

// existingIgnored returns the files in n.Ignored that still exist in t's directory.
func (n Notes) existingIgnored(t Tree) []string {
	return slices.Compact(filter(n.Ignored, func(name string) bool { return exists(filepath.Join(t.Dir, name)) }))
}

// keptIgnored returns the files in n.Ignored that still exist, in t's directory or in n.Output.
func (n Notes) keptIgnored(t Tree) []string {
	return slices.Compact(filter(n.Ignored, func(name string) bool {
		return exists(filepath.Join(t.Dir, name)) || n.Output != "" && exists(filepath.Join(n.Output, name))
	}))
}

// A NoteStore reads and writes the [Notes] of a repository's trees.
type NoteStore struct {
	checkout *Checkout
	repo     *repository
}

// Notes returns the store of the repository's notes.
func (c *Checkout) Notes() NoteStore { return NoteStore{c, c.repo} }

func (s NoteStore) file(t Tree) string { return s.repo.statePath(filepath.Base(t.Dir) + ".notes") }

// Get returns a tree's notes, which are empty if it has none.
func (s NoteStore) Get(t Tree) (notes Notes, err error) {
	data, err := os.ReadFile(s.file(t))
	if errors.Is(err, fs.ErrNotExist) {
		return notes, nil
	} else if err != nil {
		return notes, err
	}
	err = json.Unmarshal(data, &notes)
	return notes, err
}

// All returns the notes of all trees in the repository.
func (s NoteStore) All(ctx context.Context) ([]Notes, error) {
	records, err := s.repo.records().all(ctx)
	all := make([]Notes, len(records))
	for i := 0; i < len(all) && err == nil; i++ {
		all[i], err = s.Get(records[i].Tree)
	}
	return all, err
}

// Update changes a tree's notes, and returns the new ones.
func (s NoteStore) Update(ctx context.Context, t Tree, change func(*Notes)) (Notes, error) {
	unlock, err := s.repo.lock(ctx, "notes")
	if err != nil {
		return Notes{}, err
	}
	defer unlock()
	notes, err := s.Get(t)
	if err != nil {
		return notes, err
	}
	change(&notes)
	data, err := json.Marshal(notes)
	if err != nil {
		return notes, err
	}
	return notes, replaceFile(s.file(t), data)
}

// Annotate saves a session's settings in a tree's notes, with the ignored files that its agents
// have created, and returns the notes. Written lists the absolute paths that their file tools have written.
func (s NoteStore) Annotate(ctx context.Context, t Tree, settings json.RawMessage, written []string) (Notes, error) {
	uncommitted, err := s.notOnBranch(ctx, t, written)
	if err != nil {
		return Notes{}, err
	}
	output, err := s.commandOutput(ctx, t, uncommitted)
	if err != nil {
		return Notes{}, err
	}
	return s.Update(ctx, t, func(notes *Notes) {
		notes.Prefix, notes.Settings = s.checkout.prefix, settings
		notes.Ignored = slices.Sorted(slices.Values(slices.Concat(notes.Ignored, uncommitted, output)))
		notes.Ignored = notes.keptIgnored(t)
	})
}

// notOnBranch returns those of the absolute paths that exist in t's directory but not on
// its branch, relative to the root. After a seal, these are the ignored and the large files.
func (s NoteStore) notOnBranch(ctx context.Context, t Tree, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	r, err := s.repo.records().get(ctx, t)
	if err != nil {
		return nil, err
	}
	var names []string
	var query strings.Builder
	for _, path := range paths {
		if rel, _ := filepath.Rel(t.Dir, path); filepath.IsLocal(rel) && exists(path) {
			names = append(names, filepath.ToSlash(rel))
			query.WriteString(r.tip + ":" + filepath.ToSlash(rel) + "\x00")
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	answers, err := s.repo.WithInput(query.String()).Output(ctx, "cat-file", "-z", "--batch-check=found")
	return filter(names, func(name string) bool { return strings.Contains(answers, r.tip+":"+name+" missing\n") }), err
}

// commandOutput returns the ignored output of the commands that have run in a tree.
// It leaves out a directory that contains one of the files in known, which names it more precisely.
func (s NoteStore) commandOutput(ctx context.Context, t Tree, known []string) ([]string, error) {
	if w := linkedAt(s.checkout, t.Dir); !w.mayHaveWork() || !exists(w.checkout.IndexFile()) {
		return nil, nil
	}
	w, err := openLinked(ctx, s.checkout, t.Dir)
	if err != nil {
		return nil, err
	}
	output, err := w.ignoredOutput(ctx)
	return slices.DeleteFunc(output, func(dir string) bool {
		return slices.ContainsFunc(known, func(name string) bool { return isWithin(dir, name) })
	}), err
}

// Begin notes that a session's agents have started to work in a tree. The caller clears [Notes.Open] when they have ended.
func (s NoteStore) Begin(ctx context.Context, t Tree, session, message string) error {
	_, err := s.Update(ctx, t, func(notes *Notes) { notes.Session, notes.Message, notes.Open = session, message, true })
	if err != nil || !s.checkout.isUsers() { // only the user's checkout is shared by several sessions
		return err
	}
	return replaceFile(s.latestFile(), []byte(session))
}

// LatestSession returns the id of the last session that began work in a tree created
// from this checkout, even if that tree has been removed. It returns "" if there is none.
func (s NoteStore) LatestSession() string {
	id, _ := os.ReadFile(s.latestFile()) // the file is missing before the first session
	return string(id)
}

func (s NoteStore) latestFile() string { return s.repo.statePath(s.checkout.id() + ".latest") }
