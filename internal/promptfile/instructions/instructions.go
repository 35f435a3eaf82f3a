// Package instructions reads the standing instructions that users write for agents, such as
// AGENTS.md, in the formats of cadre and of other coding tools.
//
// Some instructions apply from an agent's start. The others apply once the agent works on a
// file in their folder, or on a file that matches their globs.
package instructions

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cadre/cadre/internal/document"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/promptfile"
)

const (
	kind     = "instructions"
	agents   = "AGENTS.md"
	override = "AGENTS.override.md" // Codex reads this file in place of AGENTS.md.
	ownFile  = "cadre/AGENTS.md"
)

// These are the places that are searched, in the order in which agents read them. A name that
// ends in a slash is a folder of rules.
var (
	// otherToolsPlaces have the user's own instructions if ownFile does not exist.
	otherToolsPlaces = []string{
		"~/.claude/CLAUDE.md", "~/.claude/rules/", "~/.codex/AGENTS.md", "opencode/AGENTS.md", "~/.gemini/GEMINI.md",
		"~/.copilot/copilot-instructions.md", "~/.copilot/instructions/", "~/.pi/agent/AGENTS.md",
	}
	projectPlaces = []string{
		override, agents, "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md",
		".claude/rules/", ".github/instructions/", "CLAUDE.local.md",
	}
)

// Places returns the files and folders that are read in each directory of a project.
func Places() []string { return slices.Clone(projectPlaces) }

// A Text is what agents read of one file.
type Text struct {
	// Name is the file's path as it is shown.
	Name string
	// Scope says which files the text applies to. It is empty if the text applies to all.
	Scope string
	Body  string
}

// String returns the text under a heading that names its file.
func (t Text) String() string {
	if t.Scope != "" {
		return fmt.Sprintf("Instructions from %s, which apply to %s:\n%s", t.Name, t.Scope, t.Body)
	}
	return fmt.Sprintf("Instructions from %s:\n%s", t.Name, t.Body)
}

// A Set has the instructions for one working directory. It is safe for concurrent use.
type Set struct {
	sources *promptfile.Sources
	start   *group
	// subfolders maps a directory to a function that returns the directory's *group.
	subfolders sync.Map
}

// Load reads the user's own instructions, and those of each directory from the repository's
// root down to the working directory. It fails only if an AGENTS.md or CLAUDE.md there is
// unreadable, because agents would then work without the project's main instructions.
func Load(sources *promptfile.Sources) (*Set, error) {
	s := &Set{sources: sources, start: newGroup(nil, "")}
	s.addUsers()
	for _, dir := range sources.Dirs(sources.Dir) {
		s.addDir(s.start, dir)
	}
	return s, s.start.fatal
}

func (s *Set) addUsers() {
	own, hasOwn := s.sources.OfUser(ownFile)
	if hasOwn {
		_ = s.start.addFile(own) // Doctor lists a broken file of the user's, which does not stop a job.
	}
	for _, name := range otherToolsPlaces {
		switch f, ok := s.sources.OfUser(name); {
		case !ok:
		case hasOwn:
			s.start.found = append(s.start.found, f.Unused(kind, own.Name()+" is used in its place"))
		case strings.HasSuffix(name, "/"):
			s.start.addRules(f, s.sources.Root)
		default:
			_ = s.start.addFile(f)
		}
	}
}

func (s *Set) addDir(g *group, dir string) {
	overridden := false
	for _, name := range projectPlaces {
		switch f, ok := s.sources.InProject(dir, name); {
		case !ok:
		case name == agents && overridden:
			g.found = append(g.found, f.Unused(kind, override+" is used in its place"))
		case strings.HasSuffix(name, "/"):
			g.addRules(f, dir)
		default:
			err := g.addFile(f)
			overridden = name == override && g.nameOf(f) != ""
			if err != nil && f.Err == nil && !f.IsDir && (name == agents || name == "CLAUDE.md") {
				g.fatal = fmt.Errorf("%s %w", f.Name(), err)
			}
		}
	}
}

// AtStart returns the instructions that every agent has from its start.
func (s *Set) AtStart() []Text { return s.start.texts }

// For returns the further instructions that apply to a file or folder, whose path is relative
// to the working directory. It also returns the files there that could not be read.
func (s *Set) For(name string) (texts []Text, broken []document.Found) {
	file := filepath.Join(s.sources.Dir, name)
	rel, inside := files.RelWithin(s.sources.Root, file)
	if !inside || slices.ContainsFunc(strings.Split(rel, "/"), isForeign) {
		return nil, nil
	}
	groups := []*group{s.start}
	for _, dir := range s.sources.Dirs(file) {
		if !files.Within(dir, s.sources.Dir) && (dir != file || s.mayBeDir(file)) {
			g := s.subfolder(dir)
			groups, texts, broken = append(groups, g), append(texts, g.texts...), append(broken, g.found...)
		}
	}
	for _, g := range groups {
		for _, r := range g.rules {
			if r.matches(file) {
				texts = append(texts, r.texts...)
			}
		}
	}
	return texts, slices.DeleteFunc(broken, func(f document.Found) bool { return !f.Broken })
}

// isForeign reports whether a folder has files that the project's authors did not write.
func isForeign(name string) bool { return name == "node_modules" || name == ".git" }

// mayBeDir reports whether file may be a directory. A partial copy of a git ref cannot tell, so
// there it goes by the name.
func (s *Set) mayBeDir(file string) bool {
	if s.sources.Fetch != nil {
		return filepath.Ext(file) == ""
	}
	info, err := os.Stat(file)
	return err == nil && info.IsDir()
}

// subfolder returns the instructions of dir alone. They are read once for the whole session.
func (s *Set) subfolder(dir string) *group {
	load, _ := s.subfolders.LoadOrStore(dir, sync.OnceValue(func() *group {
		if s.sources.Fetch != nil {
			var paths []string
			for _, name := range projectPlaces {
				paths = append(paths, filepath.Join(dir, name))
			}
			s.sources.Fetch(paths...)
		}
		rel, _ := filepath.Rel(s.sources.Dir, dir) // cannot fail, since both paths are absolute
		g := newGroup(s.start, "the files under "+filepath.ToSlash(rel)+"/")
		s.addDir(g, dir)
		return g
	}))
	return load.(func() *group)()
}

// Found describes each file that has been found. To include the files of subfolders, pass the
// paths of the project's files, relative to the working directory and with slashes.
func (s *Set) Found(paths []string) []document.Found {
	found := slices.Clone(s.start.found)
	seen := map[string]bool{".": true}
	for _, name := range paths {
		if dir, ok := ownerOf(name); ok && !seen[dir] && !slices.ContainsFunc(strings.Split(dir, "/"), isForeign) {
			seen[dir], found = true, append(found, s.subfolder(filepath.Join(s.sources.Dir, dir)).found...)
		}
		if want, ok := correctCase(name); ok && !slices.ContainsFunc(found, func(f document.Found) bool { return f.Path == want }) {
			found = append(found, document.Found{Path: name, Kind: kind, Unused: "its name must be written " + want})
		}
	}
	return found
}

// correctCase returns the name under which a file would be read, if only its letter case is wrong.
func correctCase(name string) (want string, ok bool) {
	for _, place := range slices.Backward(projectPlaces) {
		if strings.HasSuffix(strings.ToLower("/"+name), strings.ToLower("/"+place)) {
			want = name[:len(name)-len(place)] + place
			return want, want != name
		}
	}
	return "", false
}

// ownerOf returns the directory whose instructions the named file is part of, if there is one.
func ownerOf(name string) (dir string, ok bool) {
	name = "./" + name
	for _, place := range slices.Backward(projectPlaces) { // .claude/CLAUDE.md must come before CLAUDE.md
		if dir, rest, ok := strings.Cut(name, "/"+place); ok && (rest == "" || strings.HasSuffix(place, "/")) {
			return path.Clean(dir), true
		}
	}
	return "", false
}
