package workspace_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/cadre/cadre/internal/workspace"
)

// againstGit returns how the files that Glob finds in dir differ from git's.
func againstGit(t fataler, home, dir string) string {
	ws := open(t, home, dir)
	got, err := ws.Glob(context.Background(), ws.Root(), "**", 1000)
	check(t, err)
	want := strings.FieldsFunc(git(t, home, dir, "ls-files", "-z", "--others", "--exclude-standard"), func(r rune) bool { return r == 0 })
	slices.Sort(got)
	return cmp.Diff(want, got, cmpopts.EquateEmpty())
}

func joined(separator string, most int, parts ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 1, most), func(s []string) string { return strings.Join(s, separator) })
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	f := files{}
	for _, dir := range []string{"r/", "r/a/", "r/a/b/", "r/a/b/a/", "r/b/", "r/b/c.x/"} {
		for _, name := range []string{"c", "ab", "a.x", ".x", "1", "{a,b}", "#a", "!a", "a ", "]", "A.x"} {
			f[dir+name] = ""
		}
	}
	home := tree(t, f)
	git(t, home, "r", "init")
	glob := joined("/", 3, "a", "a", "b", "c", "*", "*", "**", "**", "***", "*.x", "a*", "?", "[ab]", "[!a]", "[a-c]*", "[[:digit:]]",
		"[]a]", "{a,b}", "#a", `\#a`, `\!a`, `a\ `, "a ", "**.x", "[a", ".*")
	rule := rapid.Custom(func(t *rapid.T) string {
		return joined("", 1, "", "", "!", "/", "!/").Draw(t, "start") + glob.Draw(t, "glob") + joined("", 1, "\n", "\n", "/\n", "\r\n", " \n").Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		for _, name := range []string{".config/git/ignore", "r/.git/info/exclude", "r/.gitignore", "r/a/.gitignore"} {
			files{name: strings.Join(rapid.SliceOfN(rule, 0, 3).Draw(t, name), "")}.write(t, home)
		}
		if diff := againstGit(t, home, "r"); diff != "" {
			t.Fatalf("-git +ours:\n%s", diff)
		}
	})
}

func TestIgnoreFilesAreFoundAsGitFindsThem(t *testing.T) {
	home := tree(t, files{
		".gitignore": "*.kept", "dotfiles/ignore": "*.global", "my ignore": "-> dotfiles/ignore",
		".gitconfig": "[user]\nname = n\nemail = e\n[Core]\n\texcludesfile = \"~/my ignore\" ; mine\n", "r/f": "",
	})
	git(t, home, "r", "init")
	git(t, home, "r", "commit", "--allow-empty", "-m", "start")
	git(t, home, "r", "worktree", "add", "../linked")
	files{"r/.git/info/exclude": "*.info"}.write(t, home)
	for _, repo := range []string{"r", "linked"} {
		files{
			".gitignore": "\uFEFF*.top\r\n/sub/anchored\r\n", "sub/.gitignore": "!b.top", "sub/anchored": "", "sub/link": "-> ..",
			"sub/a.top": "", "sub/b.top": "", "sub/a.global": "", "sub/a.info": "", "sub/a.kept": "",
		}.write(t, filepath.Join(home, repo))
		for _, dir := range []string{repo, repo + "/sub"} {
			if diff := againstGit(t, home, dir); diff != "" {
				t.Errorf("in %s, -git +ours:\n%s", dir, diff)
			}
		}
	}
}

func TestInnerRepositoriesAndDotIgnore(t *testing.T) {
	ws := open(t, tree(t, files{
		".git/HEAD": "", ".gitignore": "*.log", ".ignore": "!kept.log\n*.big\n.*ignore",
		"a.log": "", "kept.log": "", "a.big": "", "inner/.git/HEAD": "", "inner/b.log": "",
	}), ".")
	got, err := ws.Glob(t.Context(), ws.Root(), "**", 10)
	if want := []string{"inner/b.log", "kept.log"}; !slices.Equal(got, want) || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

// againstRegexp returns how what Grep finds in text, its only file, differs from what package regexp does.
func againstRegexp(t fataler, ws *workspace.Workspace, expr, text string) string {
	var want []workspace.Match
	re := regexp.MustCompile(expr)
	for i, line := range slices.Collect(strings.Lines(strings.ReplaceAll(text, "\r\n", "\n"))) {
		if line = strings.TrimSuffix(line, "\n"); re.MatchString(line) {
			want = append(want, workspace.Match{Path: "f", Line: i + 1, Text: workspace.Legible(line)})
		}
	}
	got, err := ws.Grep(context.Background(), workspace.Query{Path: ws.Root(), Pattern: expr, Limit: len(text)})
	check(t, err)
	return cmp.Diff(want, got)
}

func TestGrepAgreesWithRegexp(t *testing.T) {
	ws := open(t, tree(t, nil), ".")
	exprs := joined("", 5, "a", "b", "ab", "Q", "é", "É", "İ", "k", "s", "ſ", " ", "|", "(ab|Qb)", "(a|)", "(aa|b a|é|ba| b)", "(ab|ba| a|bb ab bab)", "(?i)",
		"a*", "b+", "Q?", "(ab){0,2}", "a{2}", ".", "(?s:.)", "^", "$", `\A`, `\z`, "(?m:$)", `\b`, `\B`, `\s`, `\r`, `\pL`, `\p{Han}`,
		"[ab]", "[Qq]", "[ab]{2}", "[^a]{2,}", "[aé]{2}", "[ê-世]", `\x{FFFD}`)
	texts := joined("", 60, "a", "b", "A", "B", "Q", "q", "é", "É", "ê", "İ", "k", "\u212A", "S", "ſ", "世", "界", " ", "bb ab bab", "\n", "\n", "\r\n", "\r", "\xe9")
	rapid.Check(t, func(t *rapid.T) {
		text := texts.Draw(t, "text")
		files{"f": text}.write(t, ws.Root())
		for _, expr := range rapid.SliceOfN(exprs, 20, 20).Draw(t, "patterns") {
			if diff := againstRegexp(t, ws, expr, text); diff != "" {
				t.Fatalf("%q: -regexp +ours:\n%s", expr, diff)
			}
		}
	})
}

func TestGrepKnowsEveryCaseOfALetter(t *testing.T) {
	const text = "ſecret\n\u212Aey\nSECRET\n"
	ws := open(t, tree(t, files{"f": text}), ".")
	for _, expr := range []string{"(?i)secret", "(?i)ſecret", "(?i)key", "(?i)token|key|secret|pass|auth"} {
		if diff := againstRegexp(t, ws, expr, text); diff != "" {
			t.Errorf("%q: -regexp +ours:\n%s", expr, diff)
		}
	}
}

func TestGrepOfAPatternWithMillionsOfStates(t *testing.T) {
	var text strings.Builder
	for i := range uint32(2000) {
		fmt.Fprintf(&text, "%032b\n", i*2654435761)
	}
	ws := open(t, tree(t, files{"f": text.String()}), ".")
	if diff := againstRegexp(t, ws, `1[01]{20}000$`, text.String()); diff != "" {
		t.Errorf("-regexp +ours:\n%s", diff)
	}
}

func TestGrepCountsLinesAcrossBuffers(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	ws := open(t, tree(t, files{"f": strings.Repeat("some hay\n", 100_000) + "needle\n" + long + "needle" + long + "\nneedle"}), ".")
	got, err := ws.Grep(t.Context(), workspace.Query{Path: ws.Root(), Pattern: "needle", Limit: 10})
	check(t, err)
	want := []workspace.Match{{"f", 100_001, "needle"}, {"f", 100_002, "…" + long[:100] + "needle" + long[:194] + "…"}, {"f", 100_003, "needle"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestGrepGivesTheFirstMatchesInOrder(t *testing.T) {
	f := files{}
	var want []workspace.Match
	for i := range 600 {
		name := fmt.Sprintf("%02d/%03d", i/50, i)
		f[name] = "hit\nhit\n"
		want = append(want, workspace.Match{Path: name, Line: 1, Text: "hit"}, workspace.Match{Path: name, Line: 2, Text: "hit"})
	}
	ws := open(t, tree(t, f), ".")
	for _, limit := range []int{1, 77, 1200} {
		got, err := ws.Grep(t.Context(), workspace.Query{Path: ws.Root(), Pattern: "hit", Limit: limit})
		if !slices.Equal(got, want[:limit]) || err != nil {
			t.Errorf("limit %d: got %d matches, %v", limit, len(got), err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ws.Grep(ctx, workspace.Query{Path: ws.Root(), Pattern: "hit", Limit: 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("a canceled search gave %v", err)
	}
}
