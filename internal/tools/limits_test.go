package tools_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/cadre/cadre/internal/gate/secret"
	"github.com/cadre/cadre/internal/tools"
)

// rules is a guard whose globs and paths are relative to root.
type rules struct {
	root                      string
	hidden, frozen, protected []string
}

func (r rules) Hidden(path string) bool { return r.match(r.hidden, path) }
func (r rules) Frozen(path string) bool { return r.match(r.frozen, path) }

func (rules) AsksToRead(string) bool { return false }
func (rules) ReadsOnly(string) bool  { return false }

func (r rules) ReadRules() string  { return strings.Join(r.hidden, "\n") }
func (r rules) DeniesWrites() bool { return len(r.frozen) > 0 }

func (r rules) match(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return doublestar.PathMatchUnvalidated(filepath.Join(r.root, glob), path)
	})
}

func (r rules) Roots() (roots []string) {
	for _, glob := range slices.Concat(r.hidden, r.frozen) {
		literal, _, _ := strings.Cut(glob, "*")
		roots = append(roots, filepath.Join(r.root, literal))
	}
	return roots
}

func (r rules) Protected() (paths []string) {
	for _, name := range r.protected {
		paths = append(paths, filepath.Join(r.root, name))
	}
	return paths
}

var secrets = regexp.MustCompile(`tok_[a-z]{40}|(?s)-----BEGIN PRIVATE KEY.*?END PRIVATE KEY-----`)

func redact(text string) string { return secrets.ReplaceAllString(text, "[redacted]") }

func TestSearchesLeaveOutWhatIsHidden(t *testing.T) {
	a := newAgent(t, fileMap{"a/f": "hit", "a/.env": "hit", "vault/deep/key": "hit"})
	a.Restrict(tools.Limits{Guard: rules{root: a.ws.Root(), hidden: []string{"**/.env", "vault"}}})
	a.gets("grep", args{"pattern": "hit"}, "a/f:1:hit\n")
	a.gets("grep", args{"pattern": "hit", "path": ".."}, "a/f:1:hit\n")
	a.gets("glob", args{"pattern": "**"}, "a/f\n")
	a.gets("read", args{"path": "."}, "a/\n")
	a.gets("read", args{"path": "a"}, "f\n")
	a.gets("read", args{"path": "vault/deep"}, "[empty]")
	a.isRefused("read", args{"path": "a/.en"}, "find it with glob")
	for _, path := range []string{"a/.env", "vault", "vault/deep", "vault/deep/key"} {
		a.gets("grep", args{"pattern": "hit", "path": path}, "[no lines match; ignored files are skipped unless path names them]")
	}
}

func TestGrepRedactsBeforeItClips(t *testing.T) {
	a := newAgent(t, fileMap{"f": "hit" + strings.Repeat(" ", 270) + "tok_" + strings.Repeat("q", 40) + strings.Repeat(" ", 300)})
	a.Restrict(tools.Limits{Redact: redact})
	for _, pattern := range []string{"hit", "qqq"} {
		if got := a.do("grep", args{"pattern": pattern}).Text; strings.Contains(got, "qq") || !strings.Contains(got, "[redacted]") {
			t.Errorf("%s: got %q", pattern, got)
		}
	}
}

func TestGrepRedactsLinesInTheMiddleOfAKey(t *testing.T) {
	key := "-----BEGIN PRIVATE" + " KEY-----\n" + strings.Repeat(strings.Repeat("Qq1/", 16)+"\n", 25) + "Qq1=\n-----END PRIVATE KEY-----\n"
	a := newAgent(t, fileMap{"key": key + "Qq\n", "long": strings.Repeat("x\n", 65_000) + key}) // across two reads
	a.Restrict(tools.Limits{Redact: secret.New(nil).Redact})
	got := a.do("grep", args{"pattern": "Qq"}).Text
	if strings.Contains(got, "Qq1") || strings.Count(got, ":[cadre:"+"redacted:private-key]\n") != 52 || !strings.Contains(got, "key:29:Qq\n") {
		t.Errorf("got %s", got)
	}
}

func TestWriteEffectsCarryTheirContent(t *testing.T) {
	for name, in := range map[string]args{"write": {"path": "f", "content": "new"}, "edit": {"path": "f", "old": "old", "new": "new"}} {
		if action, err := newAgent(t, nil).plan(name, in); err != nil || action.Effects[0].Content != "new" {
			t.Errorf("%s has effects %+v, %v", name, action.Effects, err)
		}
	}
}
