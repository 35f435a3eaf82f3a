package worktree

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNoMark means that [Checkout.Mark] has never been called on a checkout.
var ErrNoMark = errors.New("no turn has changed files in this checkout yet")

// A mark is the message of the commit that saves a checkout's files.
type mark struct {
	Head    string   `json:"head"`
	Ignored []string `json:"ignored,omitempty"` // and the large, so that a change to .gitignore or in size does not make them the turn's
}

// An Undone is what Undo did.
type Undone struct {
	Files     []string `json:"files,omitempty"`
	Large     []string `json:"large,omitempty"`      // untracked files that have become large since the mark, and stay
	HeadMoved bool     `json:"head_moved,omitempty"` // commits made since the mark are still there
}

func (c *Checkout) turnRef() string { return "refs/cadre/turns/" + c.id() }

// Mark saves the files for [Checkout.TurnDiff] and [Checkout.Undo], in place of the last mark.
func (c *Checkout) Mark(ctx context.Context) (Snapshot, error) {
	now, err := c.Snapshot(ctx)
	if err != nil {
		return now, err
	}
	ignored, err := c.ignored(ctx)
	if err != nil {
		return now, err
	}
	m := mark{Head: now.Head, Ignored: slices.Clone(now.Large)}
	for i, name := range ignored {
		// A folder that is followed by its content only happens to hold nothing else.
		if i+1 == len(ignored) || !strings.HasSuffix(name, "/") || !strings.HasPrefix(ignored[i+1], name) {
			m.Ignored = append(m.Ignored, name)
		}
	}
	return now, c.save(ctx, m, now.Tree)
}

func (c *Checkout) save(ctx context.Context, m mark, tree string) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	id, err := c.commit(ctx, cadre(), "Working files\n\n"+string(text), tree, m.Head)
	if err != nil {
		return err
	}
	return c.repo.run(ctx, "update-ref", "--create-reflog", c.turnRef(), id)
}

// A turn is the last mark, and the files as they are now.
type turn struct {
	*stage
	mark   mark
	before string // the mark's commit
	was    string // its files, less those that have become large
	now    Snapshot
}

func (c *Checkout) turn(ctx context.Context) (t turn, err error) {
	saved, err := c.repo.raw(ctx, "for-each-ref", "--format=%(objectname) %(body)", c.turnRef())
	if err != nil {
		return t, err
	}
	before, text, _ := strings.Cut(saved, " ")
	if t.before = before; json.Unmarshal([]byte(text), &t.mark) != nil {
		return t, ErrNoMark
	}
	if t.stage, err = c.stage(ctx, t.mark.Ignored...); err != nil {
		return t, err
	}
	if err = t.dropAdded(ctx, before, t.mark.Ignored); err == nil {
		t.was, err = t.findUnseen(ctx)
	}
	if err == nil {
		t.now, err = t.snapshot(ctx)
	}
	if err != nil {
		t.close()
	}
	return t, err
}

// findUnseen deals with the files of the mark that only seem to be gone. It takes
// in those that are now ignored, and returns the mark without those that are now large.
func (t turn) findUnseen(ctx context.Context) (was string, err error) {
	gone, err := t.since(ctx, t.before, "D")
	if err != nil {
		return "", err
	}
	var ignored, grown []string
	for _, name := range gone {
		switch info, err := os.Lstat(filepath.Join(t.c.root, name)); {
		case err != nil || info.IsDir() || !direct(t.c.root, path.Dir(name)):
		case t.c.isLarge(name):
			grown = append(grown, name)
		default:
			ignored = append(ignored, name)
		}
	}
	if err := t.add(ctx, ignored); err != nil || len(grown) == 0 {
		return t.before, err
	}
	t.large = outermost(append(t.large, grown...))
	rest := t.c.emptyStage(t.c.private("index-" + rand.Text()))
	defer rest.close()
	if err := errors.Join(rest.git.run(ctx, "read-tree", t.before), rest.drop(ctx, grown)); err != nil {
		return "", err
	}
	return rest.tree(ctx)
}

// TurnDiff returns what has changed since the mark, cut at 16 MB.
func (c *Checkout) TurnDiff(ctx context.Context) (string, error) {
	t, err := c.turn(ctx)
	if err != nil {
		return "", err
	}
	defer t.close()
	return c.patch(ctx, 16<<20, t.was, t.now.Tree)
}

// Undo puts the files back as they were at the mark, and makes what it
// replaces the mark, so that a second Undo redoes. It leaves ignored and large
// files, submodules, the index and HEAD alone.
func (c *Checkout) Undo(ctx context.Context) (Undone, error) {
	unlock, err := c.lock(ctx, c.id())
	if err != nil {
		return Undone{}, err
	}
	defer unlock()
	t, err := c.turn(ctx)
	if err != nil {
		return Undone{}, err
	}
	defer t.close()
	u := Undone{Large: t.large, HeadMoved: t.now.Head != t.mark.Head}
	if u.Files, err = c.changed(ctx, t.now.Tree, t.was, "--ignore-submodules"); err != nil || len(u.Files) == 0 {
		return u, err
	}
	if err := t.putBack(ctx, u.Files); err != nil {
		return Undone{}, err
	}
	return u, nil
}

func (t turn) putBack(ctx context.Context, files []string) error {
	c := t.c
	blocked, err := c.blocked(ctx, t.now.Tree, t.was)
	if err != nil {
		return err
	}
	changed := setOf(files)
	if blocked = slices.DeleteFunc(blocked, func(name string) bool { return !changed[name] }); len(blocked) > 0 {
		return fmt.Errorf("nothing was undone, because these are %s: %s; move them away and undo again", blockedBy, summary(blocked))
	}
	if err := c.save(ctx, mark{t.now.Head, slices.Concat(t.mark.Ignored, t.large)}, t.now.Tree); err != nil {
		return err
	}
	if err := t.turnInto(ctx, t.now.Tree, t.was); err != nil {
		return errors.Join(err, c.repo.run(context.WithoutCancel(ctx), "update-ref", c.turnRef(), t.before))
	}
	return nil
}
