package paint

import (
	"flag"
	"image/color"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func plain(lines []string) string {
	for i, line := range lines {
		lines[i] = strings.TrimRight(ansi.Strip(line), " ")
	}
	return strings.Join(lines, "\n")
}

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"# Title\n**a** `b` &amp; \\*c\nnext":                                       "Title\n\na b & *c\nnext",
		"3. one\n   ```go\n   x := 1\n   ```\n4. -":                                 "3. one\n   │ x := 1\n4. •",
		"> see [it](http://a.b) <T>":                                                "▎ see it (http://a.b) <T>",
		"So:\n| a | b |\n|--|--:|\n| 1. `x\\|y` | 日本 |":                             "So:\na       b\n──────  ────\n1. x|y  日本",
		"| name | about |\n|-|-|\n| a rather long name | and a longer note on it |": "a rather long name\n  about: and a longer note on\n  it",
		"```\nnot closed yet":                                                       "│ not closed yet",
	} {
		if diff := cmp.Diff(want, plain(Theme{}.Markdown(Piece{Text: source}, 30))); diff != "" {
			t.Errorf("%q:\n%s", source, diff)
		}
	}
}

func TestMarkdownKeepsPathsAndIdentifiers(t *testing.T) {
	for _, source := range []string{
		"src/__init__.py", "__main__ and _private_", "src/**/*.py and lib/**/*.js", "*.go or a/*.c", "2*3*4", `src\__init__.py in .\.venv on \\host`,
	} {
		if got := plain(Theme{}.Markdown(Piece{Text: "**Edit** " + source + " &amp; *stop*."}, 80)); got != "Edit "+source+" & stop." {
			t.Errorf("%q is drawn as %q", source, got)
		}
	}
}

func TestDiff(t *testing.T) {
	const diff = "diff --git a/x y.sql b/x y.sql\nindex 1..2\n--- a/x y.sql\n+++ b/x y.sql\n@@ -9,2 +9,2 @@\n same\r\n--- a comment\n+++ b\n@@ -30 +30 @@\n+last\n\\ No newline"
	const want = "\nx y.sql\n   9   same\n  10 - -- a comment [LF]\n  10 + ++ b [LF]\n   ⋮\n  30 + last\n\\ No newline"
	if diff := cmp.Diff(want, plain(Theme{}.Diff(ParseDiff(diff, ""), 40))); diff != "" {
		t.Error(diff)
	}
}

func TestEveryLexerHighlightsAndKeepsTheText(t *testing.T) {
	const code = "<script>var a = 1</script><style>a {}</style>\nRUN [\"x\"] # y\nif (a == \"b\") { return 2; }\n+ c: 3"
	files, _ := fs.Glob(lexerFiles, "lexers/*.xml")
	for _, file := range append(files, "src/main.go", "Dockerfile", "sh") {
		language := strings.TrimSuffix(path.Base(file), ".xml")
		if got := plain(NewTheme(nil, false).Code(code, language)); got != code || lexerFor(language) == nil {
			t.Errorf("%s, with lexer %v:\n%s", language, lexerFor(language), got)
		}
	}
	if got := NewTheme(nil, false).Code("func", "go")[0]; got != Style("35").Of("func") {
		t.Errorf("a keyword is %q", got)
	}
}

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func anyMarkdown(t *rapid.T) string {
	parts := rapid.SampledFrom([]string{
		"\n", "\n\n", "\r\n", "```", "```go\n", "~~~", "  ", "\t", "- ", "1. ", "> ", "# ", "|", "|-|-|\n", "*", "`", "[", "](", ")", "<", ">",
		"word ", "日本語", "🙂", "\xff", "\x1b[2J", "\u009b", "&#27;", "&#x9b;", strings.Repeat("long ", 700), strings.Repeat("é", 3000),
	})
	return strings.Join(rapid.SliceOfN(parts, 0, 30).Draw(t, "parts"), "")
}

func TestAnyMarkdownFitsAndHoldsNoControlCharacter(t *testing.T) {
	styles := regexp.MustCompile("\x1b\\[[0-9;]*m")
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(20, 120).Draw(t, "width")
		for _, piece := range (Piece{Text: anyMarkdown(t)}).Split() {
			for _, line := range NewTheme(color.White, true).Markdown(piece, width) {
				if ansi.StringWidth(strings.TrimRight(ansi.Strip(line), " ")) > width || strings.ContainsFunc(styles.ReplaceAllString(line, ""), unicode.IsControl) {
					t.Fatalf("line = %q", line)
				}
			}
		}
	})
}

func TestPiecesLoseNothingHoweverTheTextArrives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, pieces := anyMarkdown(t), []Piece{{}}
		for delta := range slices.Chunk([]byte(text), rapid.IntRange(50, 20_000).Draw(t, "size")) {
			last := pieces[len(pieces)-1]
			pieces = append(pieces[:len(pieces)-1], Piece{last.Text + string(delta), last.Fence}.Split()...)
		}
		var whole strings.Builder
		for _, p := range pieces {
			if whole.WriteString(p.Text); len(p.Text) > maxPiece {
				t.Fatalf("a piece has %d bytes", len(p.Text))
			}
		}
		if whole.String() != text {
			t.Fatalf("the pieces make %q", whole.String())
		}
	})
}

func TestALongCodeBlockStaysCodeInEveryPiece(t *testing.T) {
	var lines []string
	for _, piece := range (Piece{Text: "````py\n" + strings.Repeat("# one\n```\n\n", 500) + "````\n\nafter"}).Split() {
		lines = append(lines, Theme{}.Markdown(piece, 40)...)
	}
	if diff := cmp.Diff(strings.Repeat("│ # one\n│ ```\n│\n", 500)+"after", plain(lines)); diff != "" {
		t.Error(diff)
	}
}
