package agentfile_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/agentfile"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

func TestSchemaInEachForm(t *testing.T) {
	const want = `{"enum":[1,"1",true,0.5]}`
	r := load(t, files{
		".cadre/s.json":        `{"enum": [1, "1", true, 0.5]}`,
		".cadre/agents/a.md":   markdown("a", "schema: ../s.json"),
		".cadre/agents/b.md":   markdown("b", "schema:\n  enum: [1, '1', True, 0.5]"),
		".cadre/agents/c.md":   markdown("c", "schema: '"+want+"'"),
		".cadre/agents/d.toml": "name = 'd'\npreamble = 'Help.'\n[schema]\nenum = [+1, '1', true, 0.5]",
		".pi/agents/e.md":      markdown("e", "outputSchema: {\n  \"enum\": [1, \"1\", true, 0.5]\n}"),
	})
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		equal(t, string(find(t, r, name).Schema), want)
	}
}

func TestBestOf(t *testing.T) {
	for keys, want := range map[string]*agentfile.BestOf{
		"best_of: 3":                             {N: 3},
		"best_of: false":                         nil,
		"best_of: {solvers: 16, judge: oracle}":  {N: 16, Judge: "oracle"},
		"best_of:\n  solvers: scout, scout, x\n": {N: 3, Solvers: []string{"scout", "scout", "x"}},
	} {
		equal(t, find(t, load(t, files{".cadre/agents/a.md": markdown("a", keys)}), "a").BestOf, want)
	}
}

func TestBadFeaturesFailCadreFilesAndMakeForeignAgentsUnavailable(t *testing.T) {
	outside := filepath.Join(files{"s.json": "{}"}.write(t, t.TempDir()), "s.json")
	for keys, want := range map[string]string{
		"best_of: 1":                "a.md:4: best_of needs 2 to 16",
		"best_of: 17":               "2 to 16",
		"best_of: 2.5":              "2 to 16",
		"best_of: true":             "2 to 16",
		"best_of: {jugde: x}":       `unknown key "jugde"`,
		"remote: example.com":       "http://",
		"runner: ssh host":          "list of words",
		"machine: big":              "cadre has no machine",
		"plugins: [{grants: [x]}]":  "needs a module",
		"schema:\n  type: text":     `a.md:5: bad schema: unknown type "text"`,
		"schema: none.json":         "none.json cannot be read",
		"schema: ../../broken.json": "broken.json:2: bad JSON",
		"schema: " + outside:        "outside the project",
	} {
		_, err := load(t, files{".cadre/agents/a.md": markdown("a", keys), "broken.json": "{\n1}"}).Find("a")
		has(t, err, want)
		has(t, find(t, load(t, files{".pi/agents/a.md": markdown("a", keys), "broken.json": "{\n1}"}), "a").Unavailable, want)
	}
}

func TestNamedFilesAreSeenWithoutARestart(t *testing.T) {
	dir := files{"cadre/agents/a.md": markdown("a", "schema: s.json\nplugins:\n  - module: p.wasm\n    grants: ['read:.']\n    config: {n: 1}")}.write(t, t.TempDir())
	l := agentfile.NewLibrary(agentfile.Sources{ConfigHome: dir})
	failsWith(t, l.Roster(), "a", "s.json cannot be read")
	files{"cadre/agents/s.json": "true"}.write(t, dir)
	has(t, find(t, l.Roster(), "a").Unavailable, "p.wasm is missing")

	files{"cadre/agents/s.json": "{}", "cadre/agents/p.wasm": ""}.write(t, dir)
	a := find(t, l.Roster(), "a")
	equal(t, []any{a.Unavailable, string(a.Schema)}, []any{nil, "{}"})
	equal(t, a.Plugins, []event.Plugin{{Module: filepath.Join(dir, "cadre/agents/p.wasm"), Grants: []string{"read:."}, Config: []byte(`{"n":1}`)}})
}

func TestCustomTools(t *testing.T) {
	for _, c := range []struct {
		folder, keys string
		has          bool
	}{
		{".cadre", "", true},
		{".cadre", "tools: read, lookup", true},
		{".cadre", "tools: read", false},
		{".cadre", "disable: lookup", false},
		{".cadre", "disable: mcp:*", true},
		{".cadre", "role: reviewer", false},
		{".cadre", "role: reviewer\ntools: lookup", true},
		{".claude", "", true},
		{".claude", "disallowedTools: look*", false},
		{".opencode", "permission:\n  '*': deny", false},
		{".opencode", "permission:\n  lookup: deny", false},
		{".opencode", "tools:\n  lookup: false", false},
		{".cetas", "", false},
	} {
		dir := files{c.folder + "/agents/a.md": markdown("a", c.keys)}.write(t, t.TempDir())
		a := find(t, agentfile.NewLibrary(agentfile.Sources{Project: dir, Custom: []tool.Tool{{Tool: llm.Tool{Name: "lookup"}}}}).Roster(), "a")
		if slices.Contains(a.Tools, "lookup") != c.has || len(tool.Drop(a.Tools, tools.Builtin().Names())) > 1 {
			t.Errorf("%s with %q has %v", c.folder, c.keys, a.Tools)
		}
	}
}

func TestADeniedPathDropsEveryToolThatCouldShowTheFile(t *testing.T) {
	custom := []tool.Tool{
		{Tool: llm.Tool{Name: "lookup"}, Traits: tool.Reads},
		{Tool: llm.Tool{Name: "stamp"}, Traits: tool.Writes},
	}
	dir := files{".opencode/agents/a.md": markdown("a", "permission:\n  read:\n    '*.sh': deny")}.write(t, t.TempDir())
	a := find(t, agentfile.NewLibrary(agentfile.Sources{Project: dir, Custom: custom}).Roster(), "a")
	equal(t, tool.Keep(a.Tools, []string{"read", "glob", "grep", "lookup", "stamp"}), []string{"glob", "stamp"})
}
