package spec

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/cadre/cadre/internal/workspace"
)

// maxEntries bounds the walk of one folder, which a link can lead anywhere.
const maxEntries = 20_000

var (
	errOutside = errors.New("it is a link that leads out of the project; copy what it points to, or link to it from your own agents folder")
	errTooMany = errors.New("it holds too many files; move out those that are not agents")
)

// A walk lists the definitions in and under one folder.
type walk struct {
	folder
	from    *Sources
	top     string          // the folder, as errors call it
	within  string          // the real folder that links must not leave, if any
	visited map[string]bool // real folders
	entries int
	files   []*file
}

// scanAll returns the files of the folders that exist. Most tools' folders do
// not, and one look at a tool's own tells that of all in it.
func scanAll(folders []folder, from *Sources) (files []*file) {
	parent, present := "", false
	for _, f := range folders {
		if dir, _ := filepath.Split(f.path); dir != parent {
			parent, present = dir, exists(filepath.Clean(dir))
		}
		if present && exists(f.path) {
			files = append(files, f.scan(from)...)
		}
	}
	return files
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

// scan returns the folder's files, with those of a folder before its subfolders'.
func (f folder) scan(from *Sources) []*file {
	w := &walk{folder: f, from: from, top: f.path, visited: map[string]bool{}}
	if f.kind == Extension {
		w.within, _ = realPath(from.Project) // if this fails, so does following a path in it
		w.top, _ = filepath.Rel(from.Project, f.path)
	}
	if target, err := w.follow(f.path); err != nil {
		w.add(f.path, w.originOf(w.top), err)
	} else {
		w.enter(target, w.top)
	}
	return w.files
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func (w *walk) follow(path string) (string, error) {
	target, err := realPath(path)
	if err == nil && w.kind == Extension && !workspace.Within(w.within, target) {
		return "", errOutside
	}
	return target, err
}

// enter lists a real folder, which errors call by the path that led to it.
func (w *walk) enter(dir, shown string) {
	if w.visited[dir] || w.entries > maxEntries {
		return
	}
	w.visited[dir] = true
	entries, err := os.ReadDir(dir)
	if w.entries += len(entries); w.entries > maxEntries {
		err = errTooMany
	}
	if err != nil {
		w.add(dir, w.originOf(shown), err)
		return
	}
	var subfolders [][2]string
	for _, e := range entries {
		name := e.Name()
		if strings.HasPrefix(name, ".") || name == "node_modules" {
			continue
		}
		path, source := filepath.Join(dir, name), filepath.Join(shown, name)
		isDir, err := e.IsDir(), error(nil)
		if e.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			info, statErr := os.Stat(path)
			isDir = statErr == nil && info.IsDir()
			path, err = w.follow(path)
		}
		switch o := w.originOf(source); {
		case isDir && err == nil:
			subfolders = append(subfolders, [2]string{path, source})
		case isDir || o.stem != "":
			w.add(path, o, err)
		}
	}
	for _, sub := range subfolders {
		w.enter(sub[0], sub[1])
	}
}

func (w *walk) originOf(source string) origin {
	o := origin{source: source, kind: w.kind, dialect: w.dialect, form: w.form, from: w.from}
	o.classify(filepath.ToSlash(strings.TrimPrefix(source[len(w.top):], string(filepath.Separator))))
	if o.within != "" {
		o.within = filepath.Join(w.top, o.within)
	}
	return o
}

func (w *walk) add(path string, o origin, err error) {
	w.files = append(w.files, &file{origin: o, path: path, err: err})
}

// classify works out what the file at rel, in a folder of o's form, defines. It
// leaves the stem empty if that is nothing.
func (o *origin) classify(rel string) {
	name := rel[strings.LastIndex(rel, "/")+1:]
	switch id, inside, _ := strings.Cut(rel, "/"); {
	case o.form == agentForm:
		o.stem = o.dialect.stem(name)
	case o.form == chainForm:
		o.stem = o.dialect.chainStem(name)
	case strings.EqualFold(inside, "team.json"):
		o.stem, o.within = id, id
	case strings.EqualFold(inside, "agents") || strings.HasPrefix(strings.ToLower(inside), "agents/"):
		o.form, o.stem, o.within = agentForm, o.dialect.stem(name), id
	}
}
