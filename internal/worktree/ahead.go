package worktree

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/workspace"
)

// What a mirror keeps of deltas, before it wants a shipment.
const (
	maxAheadFiles = 1000
	maxAheadBytes = 4 << 20
)

// An ahead holds the files that deltas have put in a mirror since its last shipment.
type ahead struct {
	files map[string]File
	size  int
	since time.Time // of that shipment, by the clock of the file system
}

// Put writes a delta's files. If it returns false, the mirror needs a shipment instead.
func (m *Mirror) Put(d Delta) bool {
	switch {
	case d.Seq == 0 || !m.level:
		return false
	case d.Seq <= m.seq:
		return true // a shipment has overtaken it
	case d.Seq > m.seq+1 || len(m.ahead.files)+len(d.Files) > maxAheadFiles:
		return false
	case len(d.Files) == 0:
		m.seq = d.Seq
		return true
	}
	root, err := os.OpenRoot(m.c.root)
	if err != nil {
		return false
	}
	defer root.Close()
	// Removals go first: where letter case does not count, a renamed file has both names.
	for _, gone := range []bool{true, false} {
		for _, f := range d.Files {
			if f.Gone == gone && !m.ahead.put(root, f) {
				return false
			}
		}
	}
	m.seq = d.Seq
	return true
}

func (a *ahead) put(root *os.Root, f File) bool {
	size := a.size + len(f.Data) - len(a.files[f.Name].Data)
	if !isPlain(f.Name) || size > maxAheadBytes {
		return false
	}
	there, untouched := a.look(root, f.Name)
	switch {
	case !untouched:
		return false
	case !there && f.Gone:
		return true // a temporary file
	case !there && !holdsFiles(root, path.Dir(f.Name)), f.place(root) != nil:
		return false
	}
	a.files[f.Name], a.size = f, size
	return true
}

// isPlain reports whether a name means the same, and nothing special, to git and to every file system.
func isPlain(name string) bool {
	odd := func(r rune) bool { return r <= ' ' || r >= '~' || strings.ContainsRune(`\:*?"<>|`, r) }
	return fs.ValidPath(name) && filepath.IsLocal(name) && !strings.ContainsFunc(name, odd) &&
		!slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
			return strings.HasSuffix(part, ".") || strings.HasPrefix(strings.ToLower(part), ".git")
		})
}

// holdsFiles is false for a new folder, and for a submodule's.
func holdsFiles(root *os.Root, folder string) bool {
	f, err := root.Open(folder)
	if err != nil {
		return false
	}
	defer f.Close()
	names, _ := f.Readdirnames(1)
	return len(names) > 0
}

// look reports whether there is a file of that name, and whether it is as the replica last knew it.
func (a *ahead) look(root *os.Root, name string) (there, untouched bool) {
	info, err := root.Lstat(name)
	f, put := a.files[name]
	switch {
	case err != nil:
		return false, errors.Is(err, fs.ErrNotExist) && (!put || f.Gone)
	case !put:
		return true, info.Mode().IsRegular() && !info.ModTime().After(a.since)
	case f.Gone, !info.Mode().IsRegular(), info.Size() != int64(len(f.Data)), executable(info) != f.Executable:
		return true, false
	}
	data, err := root.ReadFile(name)
	return true, err == nil && bytes.Equal(data, f.Data)
}

// place makes it so under root. A kill leaves the old content or the new.
func (f File) place(root *os.Root) error {
	if f.Gone {
		return root.Remove(f.Name)
	}
	dir, err := root.OpenRoot(path.Dir(f.Name))
	if err != nil {
		return err
	}
	defer dir.Close()
	temp, perm := ".cadre-"+rand.Text(), fs.FileMode(0o666)
	if f.Executable {
		perm = 0o777
	}
	if err = dir.WriteFile(temp, f.Data, perm); err == nil {
		err = workspace.Supplant(dir, temp, path.Base(f.Name))
	}
	if err != nil {
		_ = dir.Remove(temp)
	}
	return err
}

// catchUp has the stage and the base take in what deltas have brought, so that it does not pass for changes made here.
func (m *Mirror) catchUp(ctx context.Context, theirs string) error {
	if len(m.ahead.files) == 0 {
		return nil
	}
	root, err := os.OpenRoot(m.c.root)
	if err != nil {
		return err
	}
	defer root.Close()
	var gone, present []string
	for name, f := range m.ahead.files {
		if _, untouched := m.ahead.look(root, name); f.Gone {
			gone = append(gone, name)
		} else if untouched {
			present = append(present, name)
		} else if err := m.stageAsSent(ctx, f, theirs); err != nil {
			return err
		}
	}
	if err := errors.Join(m.stage.drop(ctx, gone), m.stage.add(ctx, present)); err != nil {
		return err
	}
	base, err := m.stage.tree(ctx)
	if err == nil {
		m.base, m.ahead.files = base, nil
	}
	return err
}

// stageAsSent stages f, whatever the working file now holds. If the tree theirs lacks it,
// as it does an ignored file, that would read as a deletion in conflict with the change here.
func (m *Mirror) stageAsSent(ctx context.Context, f File, theirs string) error {
	if kept, err := m.c.repo.list(ctx, "ls-tree", "-z", "--full-tree", theirs, "--", f.Name); err != nil || len(kept) == 0 {
		return err
	}
	id, err := m.stage.git.given(string(f.Data)).text(ctx, "hash-object", "-w", "--stdin", "--path="+f.Name)
	if err != nil {
		return err
	}
	mode := "100644"
	if f.Executable {
		mode = "100755"
	}
	return m.stage.git.run(ctx, "update-index", "--add", "--replace", "--cacheinfo", mode+","+id+","+f.Name)
}

// beLevel notes that the stage holds the base, so that deltas can go on from there.
func (m *Mirror) beLevel() {
	info, err := os.Stat(m.stage.index)
	if m.level = err == nil; m.level {
		m.ahead = ahead{files: map[string]File{}, since: info.ModTime()}
	}
}
