package spec_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/spec"
)

// fuzzFile wants any text at path to load, or to be refused with a line of its own.
func fuzzFile(f *testing.F, path string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	dir := f.TempDir()
	l := spec.NewLibrary(spec.Sources{Project: dir})
	f.Fuzz(func(t *testing.T, text string) {
		files{path: text}.write(t, dir)
		r := l.Roster()
		for _, err := range r.Errors() {
			if err.Line < 1 || err.Line > 1+strings.Count(text, "\n")+strings.Count(text, "\r") {
				t.Errorf("%v is not in the file", err)
			}
		}
		for _, team := range r.Teams() {
			equal(t, find(t, team.Roster, team.Leader).Team, team.ID)
		}
		for _, c := range r.Chains() {
			equal(t, len(c.Steps) > 0, true)
		}
		for _, a := range r.All() {
			if a.Schema != nil {
				compiled(t, string(a.Schema))
			}
		}
	})
}

func FuzzMarkdownAgent(f *testing.F) {
	fuzzFile(f, ".cadre/agents/fixer.md", fullMarkdown,
		markdown("fixer", "schema:\n  items: &a {type: string}\n  not: *a\nrunner: [a, b]\nplugins: [{module: m, config: {a: 1}}]\nbest_of: 3\nremote: http://a"))
}

func FuzzTOMLAgent(f *testing.F) {
	fuzzFile(f, ".cadre/agents/fixer.toml", fullTOML+"[[plugins]]\nmodule = 'm'\n[schema]\nminimum = 1_0\n")
}

func FuzzChain(f *testing.F) { fuzzFile(f, ".cadre/chains/audit.chain.md", fullChain) }

func FuzzTeam(f *testing.F) {
	fuzzFile(f, ".cadre/teams/a/team.json", fullTeam, `{"leader": "general", "agents": ["scout", "general"], "handoffs": {"scout": {"type": "object"}}}`)
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"$id": "a", "required": ["a"], "properties": {"a": {"items": {"$ref": "#/$defs/b"}}}, "$defs": {"b": {"$anchor": "b", "anyOf": [{"$ref": "#"}, {"enum": [1]}]}}}`, "```json\n{\"a\": [1, {}]}\n```")
	f.Add(`{"$dynamicAnchor": "a", "items": {"$dynamicRef": "#a"}, "uniqueItems": true, "patternProperties": {"^a": false}, "dependencies": {"a": ["b"]}}`, `[[1], {"a": 1}]`)
	f.Fuzz(func(t *testing.T, schema, answer string) {
		if s, err := spec.CompileSchema([]byte(schema)); err == nil {
			data, err := s.Check(answer)
			equal(t, json.Valid(data), err == nil)
		}
	})
}
