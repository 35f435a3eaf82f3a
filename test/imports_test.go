package test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/cadre/cadre"

// layers are listed from the top. A package, with those under its folder, imports only from lower layers.
var layers = []string{
	"bench", "examples", "cmd", "internal/ui", "internal/view", ".", "internal/doctor", "internal/listing", "internal/stats", "internal/undo", "internal/pullrequest", "internal/branches", "internal/project", "internal/input", "internal/debuglog",
	"internal/fleet", "internal/flow", "internal/executor/model", "internal/executor/a2a", "internal/executor/acp", "internal/executor/meter", "internal/executor/billing", "internal/delegate", "internal/briefing", "internal/executor",
	"internal/callgate", "internal/site", "internal/supervisor", "internal/loop", "internal/probe", "internal/limit", "internal/remote",
	"internal/config", "internal/agentfile", "internal/config/claude", "internal/hook", "internal/gate", "internal/promptfile", "internal/schema", "internal/document", "internal/tools", "internal/models", "internal/extern", "internal/journal",
	"internal/changes", "internal/worktree", "internal/toolchain", "internal/search", "internal/git", "internal/background", "internal/sandbox", "internal/proxy", "internal/netaddr", "internal/process", "internal/files", "internal/redact", "internal/gitmask", "internal/glob", "event", "tool", "llm", "internal/queue", "internal/corpus", "internal/gcpace",
}

// only lists all that some layers may import, where that is less than what lies below.
var only = map[string][]string{
	"cmd":           {"internal/ui", "internal/fleet", "internal/gcpace"},
	"internal/ui":   {"internal/view", ".", "event", "tool", "llm"},
	"internal/view": {".", "internal/tools", "event", "tool", "llm"},
	"internal/loop": {"event", "tool", "llm"},
	// The supervisor knows nothing about git, model providers, sandboxes, tools' implementations or hooks.
	"internal/supervisor": {"internal/limit", "event", "tool", "llm"},
}

func layerOf(dir string) string {
	for !slices.Contains(layers, dir) && strings.Contains(dir, "/") {
		dir = path.Dir(dir)
	}
	return dir
}

func TestImportsPointDownwards(t *testing.T) {
	t.Chdir("..")
	err := filepath.WalkDir(".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") || strings.HasPrefix(file, "test") {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		from := layerOf(filepath.ToSlash(filepath.Dir(file)))
		if !slices.Contains(layers, from) {
			t.Errorf("%s is in no layer", file)
		}
		for _, spec := range parsed.Imports {
			dir, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			to := layerOf(path.Join(".", dir))
			below := slices.Index(layers, to) > slices.Index(layers, from)
			if ours && to != from && (!below || only[from] != nil && !slices.Contains(only[from], to)) {
				t.Errorf("%s may not import %s", file, to)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
