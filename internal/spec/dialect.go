package spec

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/tool"
)

// A dialect is what sets one tool's files apart. Keys and tool names are common
// to all, since people carry them from one tool to the next.
type dialect struct {
	name    string
	formats []string // file extensions
	folders []string // in the project, and also under the home folder
	home    []string // more folders under the home folder
	config  []string // more under $XDG_CONFIG_HOME

	defaults []string  // tools and groups of a file that lists none; nil is the core set
	mode     tool.Mode // of a file that sets none
	modes    bool      // mode is one of its keys, so an unknown one is an error
	nests    bool      // its agents may delegate without saying so
	switches bool      // a tools map leaves unlisted tools on, even if it only grants
	drafts   string    // a file whose name starts with this is not loaded
}

// dialects is in the order of precedence.
var dialects = []dialect{
	{name: "cadre", formats: []string{".md", ".toml"}, folders: []string{".cadre/agents"}, config: []string{"cadre/agents"}, modes: true, nests: true},
	{name: "claude", formats: []string{".md"}, folders: []string{".claude/agents"}, nests: true},
	{name: "codex", formats: []string{".toml"}, folders: []string{".codex/agents"}, switches: true},
	{name: "copilot", formats: []string{".md"}, folders: []string{".github/agents"}, home: []string{".copilot/agents"}, nests: true},
	{
		name: "opencode", formats: []string{".md"}, folders: []string{".opencode/agents", ".opencode/agent"},
		config: []string{"opencode/agents", "opencode/agent"}, modes: true, nests: true, switches: true,
	},
	{name: "gemini", formats: []string{".md"}, folders: []string{".gemini/agents"}, drafts: "_"},
	{
		name: "pi", formats: []string{".md"}, folders: []string{".pi/agents"}, home: []string{".pi/agent/agents"},
		defaults: []string{"fs-read", "fs-write", "shell", "delegate", "ask"},
	},
	{name: "cetas", formats: []string{".md"}, folders: []string{".cetas/agents"}, defaults: []string{}, mode: tool.Edit, modes: true},
	{
		name: "chatty", formats: []string{".toml"}, folders: []string{".chatty/agents"},
		home: []string{".local/share/chatty/agents", "Library/Application Support/chatty/agents", "AppData/Roaming/chatty/agents"},
	},
}

// own is cadre's dialect, the one in which every mistake is an error.
var own = &dialects[0]

// expand is for names that this package spells itself.
func expand(names ...string) []string {
	tools, _ := tool.Expand(names...)
	return tools
}

// stem returns the name that a file gives its agent, or "" if it is no agent file.
func (d *dialect) stem(file string) string {
	ext := filepath.Ext(file)
	stem := strings.TrimSuffix(file, ext)
	inner := filepath.Ext(stem)
	switch {
	case !slices.Contains(d.formats, strings.ToLower(ext)),
		strings.EqualFold(inner, ".chain"),
		strings.EqualFold(stem, "readme"),
		d.drafts != "" && strings.HasPrefix(file, d.drafts):
		return ""
	case strings.EqualFold(inner, ".agent"):
		return strings.TrimSuffix(stem, inner)
	}
	return stem
}

// chainStem is like stem for a folder of chains.
func (d *dialect) chainStem(file string) string {
	if stem := len(file) - len(".chain.md"); stem > 0 && strings.EqualFold(file[stem:], ".chain.md") {
		return file[:stem]
	} else if d == own && strings.EqualFold(filepath.Ext(file), ".md") {
		return d.stem(file)
	}
	return ""
}

// formFolders names each form's folder. Those of chains and teams are beside that of agents.
var formFolders = []string{agentForm: "agents", chainForm: "chains", teamForm: "teams"}

// A folder is a place to look for one dialect's files.
type folder struct {
	path    string
	dialect *dialect
	kind    Kind
	form    form
}

// folders lists the places to look, in the order of precedence.
func (s Sources) folders() []folder {
	var all []folder
	add := func(base string, paths []string, d *dialect, kind Kind) {
		if base == "" {
			return
		}
		for _, path := range paths {
			path = filepath.Join(base, path)
			all = append(all, folder{path, d, kind, agentForm})
			if beside, ok := strings.CutSuffix(path, formFolders[agentForm]); ok {
				all = append(all, folder{beside + formFolders[chainForm], d, kind, chainForm}, folder{beside + formFolders[teamForm], d, kind, teamForm})
			}
		}
	}
	if s.ConfigHome == "" && s.Home != "" {
		s.ConfigHome = filepath.Join(s.Home, ".config")
	}
	for i := range dialects {
		// Run in the home folder, other tools' folders there are still the user's.
		if d := &dialects[i]; d == own || s.Project != s.Home {
			add(s.Project, d.folders, d, Extension)
		}
	}
	for i := range dialects {
		d := &dialects[i]
		add(s.ConfigHome, d.config, d, User)
		add(s.Home, d.home, d, User)
		if d != own {
			add(s.Home, d.folders, d, User)
		}
	}
	return all
}

// Folders returns the folders of a project that hold agents, chains and teams.
func Folders() (folders []string) {
	for _, f := range (Sources{Project: "."}).folders() {
		folders = append(folders, filepath.ToSlash(f.path))
	}
	return folders
}
