package spec

import (
	"bytes"
	"embed"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

//go:embed builtin
var builtins embed.FS

// Sources says where agents are defined. An empty folder is left out.
type Sources struct {
	Project    string
	Home       string
	ConfigHome string // $XDG_CONFIG_HOME; if empty, .config in Home
	Inline     []Inline
	Custom     []string // the names of the Go caller's own tools

	// Trusted reports whether the user has trusted the project's [Claim] with that digest.
	Trusted func(digest string) bool

	// These are set if Project is a partial copy of the project.
	Checkout string            // where commands run
	Fetch    func(path string) // brings in a file that a definition names
}

// An Inline is an [agents.NAME] table of a settings file.
type Inline struct {
	Name    string
	File    string
	Line    int
	Project bool           // from the project's settings, which win over the user's
	Fields  map[string]any // the keys of a frontmatter, and prompt or preamble
}

// A Library keeps track of the definitions on disk.
type Library struct {
	sources *Sources
	folders []folder
	builtin []*entry

	mu      sync.Mutex
	inline  []*entry // for each of sources.Inline
	files   map[origin]*file
	entries []*entry
	roster  *Roster
}

// NewLibrary returns a library that has not yet looked at the disk.
func NewLibrary(s Sources) *Library {
	tables := s.Inline
	s.Inline = nil
	for _, project := range []bool{true, false} {
		for _, in := range tables {
			if in.Project == project {
				s.Inline = append(s.Inline, in)
			}
		}
	}
	l := &Library{sources: &s, folders: s.folders(), inline: make([]*entry, len(tables))}
	_ = fs.WalkDir(builtins, "builtin", func(path string, _ fs.DirEntry, _ error) error { // what is embedded can be read
		o := origin{source: "built-in", embedded: path, kind: System, dialect: own, from: &s}
		rel := strings.TrimPrefix(path, "builtin/")
		if first, rest, ok := strings.Cut(rel, "/"); ok {
			o.form, rel = form(slices.Index(formFolders, first)), rest
		}
		if o.classify(rel); o.stem != "" {
			text, _ := builtins.ReadFile(path)
			l.builtin = append(l.builtin, o.parse(text))
		}
		return nil
	})
	return l
}

// Roster returns the agents as they are now. It parses only the files that have
// changed, and returns the same roster as before if none has.
func (l *Library) Roster() *Roster {
	l.mu.Lock()
	defer l.mu.Unlock()
	files := scanAll(l.folders, l.sources)
	l.load(files)

	l.files = make(map[origin]*file, len(files))
	entries := make([]*entry, 0, len(files)+len(l.inline)+len(l.builtin))
	for _, f := range files {
		l.files[f.origin] = f
		if f.entry != nil {
			entries = append(entries, f.entry)
		}
	}
	for i, e := range l.inline {
		if e == nil || e.stale() {
			l.inline[i] = l.sources.Inline[i].entry(l.sources)
		}
	}
	entries = append(append(entries, l.inline...), l.builtin...)
	if !slices.Equal(entries, l.entries) {
		l.entries, l.roster = entries, newRoster(entries)
	}
	return l.roster
}

// load gives each file its entry, on all cores if there are many.
func (l *Library) load(files []*file) {
	var next atomic.Int64
	work := func() {
		var buffer bytes.Buffer
		for i := next.Add(1); i <= int64(len(files)); i = next.Add(1) {
			f := files[i-1]
			f.load(l.files[f.origin], &buffer)
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, len(files)/32) {
		workers.Go(work)
	}
	work()
	workers.Wait()
}
