package agentfile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cadre/cadre/internal/agentfile"
	"github.com/cadre/cadre/internal/document"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

type files map[string]string

func (f files) write(t testing.TB, dir string) string {
	t.Helper()
	for name, text := range f {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func load(t testing.TB, project files) *agentfile.Roster {
	t.Helper()
	return agentfile.NewLibrary(agentfile.Sources{Project: project.write(t, t.TempDir())}).Roster()
}

func find(t testing.TB, r *agentfile.Roster, name string) *agentfile.Agent {
	t.Helper()
	a, err := r.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// markdown returns a file whose extra keys start on line 4.
func markdown(name, keys string) string {
	return "---\nname: " + name + "\ndescription: Helps.\n" + keys + "\n---\nHelp.\n"
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func has(t testing.TB, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("got %.600s, want it to have %q", fmt.Sprint(got), part)
		}
	}
}

const fullMarkdown = `---
name: fixer
description: Fixes one thing: no more.
model: Sonnet
effort: LOW
mode: Edit
tools:
  - fs-read
  - Edit # in place
  - task
  - mcp:db/query
delegates_to: scout, review-*
callers: [lead]
background: true
max_turns: 12
max_cost: 0.5
checkpoint: 5m
isolate: true
colour: red
---
Fix it.

{{ Instructions }}
`

const fullTOML = `[agent]
name = "fixer"
model = "lab/big"
preamble = """
Fix one thing. Then stop."""

[tools]
profile = "coder"
disable = ["shell"]

[swarm]
exposed = false
delegates_to = []

[swarm.best_of]
solvers = ["a", "b"]

[budget]
max_agent_turns = 1_000
max_duration = "1h30m"
cap_usd = 2.0
`

func TestMarkdownForm(t *testing.T) {
	a := find(t, load(t, files{".cadre/agents/fixer.md": fullMarkdown}), "fixer")
	equal(t, a, &agentfile.Agent{
		Name: "fixer", Description: "Fixes one thing: no more.", Prompt: "Fix it.\n\n{{instructions}}",
		Kind: agentfile.Project, Source: filepath.FromSlash(".cadre/agents/fixer.md"),
		Model: "balance", ModelLine: 4, Effort: llm.Low, Mode: tool.Edit,
		Tools:       []string{"read", "glob", "grep", "edit", "task", "mcp:db/query"},
		DelegatesTo: []string{"scout", "review-*"}, Callers: []string{"lead"}, Exposed: true, Background: true,
		MaxTurns: 12, MaxCost: 0.5, Checkpoint: 5 * time.Minute,
		Isolate: true, Notes: []string{"ignored keys: colour"},
	})
	equal(t, []bool{a.MayCall("Review-go"), a.MayCall("worker"), a.CallableBy("lead"), a.CallableBy("scout")}, []bool{true, false, true, false})
}

func TestTOMLForm(t *testing.T) {
	equal(t, find(t, load(t, files{".cadre/agents/fixer.toml": fullTOML}), "fixer"), &agentfile.Agent{
		Name: "fixer", Description: "Fix one thing.", Prompt: "Fix one thing. Then stop.",
		Kind: agentfile.Project, Source: filepath.FromSlash(".cadre/agents/fixer.toml"),
		Model: "lab/big", ModelLine: 3, Role: "coder",
		Tools: []string{"read", "glob", "grep", "write", "edit"}, Inherits: true, DelegatesTo: []string{},
		MaxTurns: 1000, MaxCost: 2, Checkpoint: 90 * time.Minute,
		BestOf: &agentfile.BestOf{N: 2, Solvers: []string{"a", "b"}},
	})
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	utf16 := func(s string) string { return "\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00" }
	for name, text := range (files{"fixer.md": fullMarkdown, "fixer.toml": fullTOML}) {
		want := find(t, load(t, files{".cadre/agents/" + name: text}), "fixer")
		for variant, saved := range (files{
			"BOM":             "\ufeff" + text,
			"UTF-16":          utf16(text),
			"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
			"CR":              strings.ReplaceAll(text, "\n", "\r"),
			"blank lines":     "\n \n" + text + "\n\n",
			"spaces on fence": strings.ReplaceAll(text, "---\n", "--- \t\n"),
			"no last newline": strings.TrimSpace(text),
		}) {
			t.Run(name+"/"+variant, func(t *testing.T) {
				got := *find(t, load(t, files{".cadre/agents/" + strings.ToUpper(name): saved}), "FIXER")
				got.Source, got.ModelLine = want.Source, want.ModelLine
				equal(t, &got, want)
			})
		}
	}
}

func TestDescriptions(t *testing.T) {
	for written, want := range map[string]string{
		"Use when: it breaks # why":  "Use when: it breaks",
		">-\n  Two\n  lines":         "Two lines",
		"|\n  tools: none\n  really": "tools: none\nreally",
		`"Tab\there"`:                "Tab\there",
		"'It''s'":                    "It's",
		"\n  On the next line: yes":  "On the next line: yes",
		"[beta] Tries":               "[beta] Tries",
		"[beta]":                     "[beta]",
		`"Fast" and good`:            `"Fast" and good`,
		"**Bold** start":             "**Bold** start",
		"Runs on\n<example>\nuser: hi\n</example>": "Runs on <example> user: hi </example>",
	} {
		a := find(t, load(t, files{".claude/agents/x.md": "---\ndescription: " + written + "\ntools: Read\n---\n"}), "x")
		equal(t, a.Description, want)
		equal(t, a.Tools, []string{"read"})
	}
}

func TestModels(t *testing.T) {
	for written, want := range map[string]string{
		"HAIKU": "cost", "opus[1m]": "intelligence", "Inherit": "", "": "", "[GPT-5, o3]": "GPT-5",
		"ollama/qwen3:14b": "ollama/qwen3:14b", "sonnet:high": "balance",
	} {
		equal(t, find(t, load(t, files{".pi/agents/x.md": markdown("x", "model: "+written)}), "x").Model, want)
	}
}

func TestBrokenFilesNameLineAndCause(t *testing.T) {
	bomb := []string{"a0: &a0 [x, x, x, x]"}
	for i := range 9 {
		bomb = append(bomb, fmt.Sprintf("a%d: &a%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10)))
	}
	const md, toml = ".cadre/agents/scout.md", ".cadre/agents/scout.toml"
	const claude, opencode = ".claude/agents/other.md", ".opencode/agent/other.md"
	for _, c := range []struct {
		file, text string
		line       int
		cause      string
	}{
		{md, "Just text", 1, "no frontmatter"},
		{md, "\n---\nname: scout\nBody", 2, "not closed"},
		{md, "---\ndescription: x\n---", 1, "name is missing"},
		{md, "---\nname: scout\n---", 1, "description is missing"},
		{md, "---\nname: scout\ndescription: \"open\n---", 3, "bad YAML"},
		{md, markdown("other", ""), 2, `must be "scout"`},
		{md, "\r\n" + markdown("scout", "\r\nmode: rw"), 6, `unknown mode "rw"`},
		{md, markdown("scout", "tools:\n  - read\n  - raed"), 6, `unknown tool or group "raed"`},
		{md, markdown("scout", "tools:\n  - read\n  - a: b"), 6, "must be a name"},
		{md, markdown("scout", "tools: [read, grep\nmode: ask"), 4, "bad YAML"},
		{md, markdown("scout", "tools: read\nTools: shell"), 5, "already set on line 4"},
		{md, markdown("scout", "disable: shel"), 4, `"shel"`},
		{md, markdown("scout", "role: boss"), 4, "coordinator, coder or reviewer"},
		{md, markdown("scout", "effort: lots"), 4, "none, minimal, low, medium, high, xhigh or max"},
		{md, markdown("scout", "max_turns: -1"), 4, "whole number"},
		{md, markdown("scout", "max_cost: NaN"), 4, "dollars"},
		{md, markdown("scout", "checkpoint: 15"), 4, "15m"},
		{md, markdown("scout", "exposed: maybe"), 4, "true or false"},
		{md, markdown("scout", "") + strings.Repeat("x", 1<<20), 1, "larger than 1 MB"},
		{md, markdown("scout", strings.Repeat("# x\n", 20_000)), 1, "within 64 KB"},
		{md, markdown("scout", strings.Join(bomb, "\n")), 7, "values"},
		{md, markdown("scout", "x: "+strings.Repeat("[", 30_000)), 4, "nesting"},
		{md, markdown("scout", "x: "+strings.Repeat("[", 40)+strings.Repeat("]", 40)), 4, "nesting"},
		{toml, "[agent]\nname = \"scout\"\nmodel = big\n", 3, "bad TOML"},
		{toml, "[agent]\nname = \"scout\"\nname = \"scout\"", 3, "already set on line 2"},
		{toml, "[agent]\nname = \"scout\"\n[tools]\ndisable = [\n\"shell\",\n\"x\"]", 6, `"x"`},
		{toml, "x = " + strings.Repeat("[", 40) + strings.Repeat("]", 40), 1, "nesting"},
		{toml, "x = " + strings.Repeat("[", 500_000), 1, "nested"},
		{toml, "disable = '" + strings.Repeat("a*,", 20_000) + "'", 1, "32 KB"},
		{claude, markdown("scout", "  tools: Read"), 4, "part of description"},
		{claude, markdown("scout", "tools = [\"Read\"]"), 4, "part of description"},
		{claude, markdown("scout", "color: 'red\n disallowedTools: Bash"), 5, "part of color"},
		{claude, markdown("scout", "disallowedTools: [Write, Edit"), 4, "bad YAML"},
		{claude, markdown("scout", "disallowedTools: Write; Edit"), 4, `"Write;"`},
		{claude, markdown("scout", "disallowedTools: Bash(rm, Write"), 4, "Bash(rm"},
		{claude, markdown("scout", "permissionMode: careful"), 4, "careful"},
		{opencode, markdown("scout", "permission:\n  edit: denied"), 5, "allow, ask or deny"},
		{opencode, markdown("scout", "permission:\n  bash:\n    *: deny"), 6, "bad YAML"},
		{opencode, markdown("scout", "permission:\nedit: deny"), 4, "a map"},
		{opencode, markdown("scout", "permission: edit: deny"), 4, "a map"},
		{".gemini/agents/scout.md", markdown("scout", "policy: {a: b}"), 4, "policy"},
		{".codex/agents/scout.toml", `sandbox_mode = "tight"`, 1, "tight"},
		{".chatty/agents/scout.toml", "[tools]\nprofile = \"auditor\"", 2, "auditor"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			r := load(t, files{c.file: c.text, ".cadre/agents/fine.md": markdown("fine", "")})
			find(t, r, "fine")
			_, err := r.Find("scout")
			got, ok := errors.AsType[*document.Error](err)
			if !ok || got.File != filepath.FromSlash(c.file) || got.Line != c.line || !strings.Contains(got.Message, c.cause) {
				t.Fatalf("got %v, want %s:%d: … %s", err, c.file, c.line, c.cause)
			}
			equal(t, r.Errors(), []*document.Error{got})
		})
	}
}

func TestAMisspelledRestrictionIsAnError(t *testing.T) {
	for line, meant := range map[string]string{"tool: read": "tools", "mdoe: readonly": "mode", "isolated: true": "isolate", "max_costs: 1": "max_cost"} {
		_, err := load(t, files{".cadre/agents/a.md": markdown("a", line)}).Find("a")
		has(t, err, "a.md:4", "did you mean "+meant+"?")
	}
	r := load(t, files{".cadre/agents/a.md": markdown("a", "color: red\nmodels: [x]\nnotes: x"), ".claude/agents/b.md": markdown("b", "rule: be kind")})
	has(t, find(t, r, "a").Notes, "color", "models", "notes")
	has(t, find(t, r, "b").Notes, "rule")
}
