package tools_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/tools"
)

// png is a whole image of one pixel.
const png = "\x89PNG\x0d\x0a\x1a\x0a\x00\x00\x00\x0dIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x00\x00\x00\x00\x3a\x7e\x9bU" +
	"\x00\x00\x00\x0aIDATx\x9cc\x60\x00\x00\x00\x02\x00\x01H\xaf\xa4q\x00\x00\x00\x00IEND\xaeB\x60\x82"

func TestReadShowsTextHoweverItWasSaved(t *testing.T) {
	for _, saved := range []string{"é\nb", "\uFEFFé\r\nb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "\xfe\xff\x00\xe9\x00\n\x00b"} {
		newAgent(t, fileMap{"f": saved}).gets("read", args{"path": "f"}, "é\nb")
	}
	a := newAgent(t, fileMap{"latin": "caf\xe9\n", "empty": "", "d/b": "", "d/a/f": "", "d/.c": ""})
	a.gets("read", args{"path": "latin"}, "caf\uFFFD\n[\uFFFD stands for a byte that is not UTF-8]")
	a.gets("read", args{"path": "empty"}, "[empty]")
	a.gets("read", args{"path": "d"}, ".c\na/\nb\n")
	a.gets("read", args{"path": "d", "offset": 2, "limit": 1}, "a/\n[lines 2-2 of 3; continue with offset 3]")
}

func TestPagesAddUpToTheFile(t *testing.T) {
	for _, width := range []int{4, 100, 30_000} {
		var text, got strings.Builder
		for i := 0; text.Len() < 200_000; i++ {
			fmt.Fprintf(&text, "%*d\n", width, i)
		}
		a := newAgent(t, fileMap{"f": text.String()})
		for offset, more := 1, true; more; {
			var page, note string
			page, note, more = strings.Cut(a.do("read", args{"path": "f", "offset": offset, "limit": 9999}).Text, "[")
			if len(page) > 50<<10 || strings.Count(page, "\n") > 2000 {
				t.Fatalf("a page has %d bytes in %d lines", len(page), strings.Count(page, "\n"))
			}
			got.WriteString(page)
			_, _ = fmt.Sscan(strings.TrimSuffix(note[strings.LastIndex(note, " ")+1:], "]"), &offset)
		}
		if got.String() != text.String() {
			t.Errorf("with lines of %d bytes, the pages differ from the file", width)
		}
	}
}

func TestReadOfHugeLinesAndFiles(t *testing.T) {
	a := newAgent(t, fileMap{"f": "a\n" + strings.Repeat("€", 100_000) + "\nz\n", "huge": strings.Repeat("line\n", 10_000)})
	a.gets("read", args{"path": "f"}, "a\n[lines 1-1 of 3; continue with offset 2]")
	got := a.do("read", args{"path": "f", "offset": 2}).Text
	if !strings.Contains(got, "€\n[line 2 is cut at 50 KB") || !strings.HasSuffix(got, "offset 3]") || len(got) > 51<<10 {
		t.Errorf("a long line gave %d bytes, ending in %q", len(got), got[len(got)-200:])
	}
	a.gets("read", args{"path": "f", "offset": 3}, "z\n")
	a.isRefused("read", args{"path": "f", "offset": 4}, "ends at line 3")

	check(t, os.Truncate(a.path("huge"), 1<<40)) // sparse, and too large to read through
	a.gets("read", args{"path": "huge", "limit": 1}, "line\n[lines 1-1 of a large file; continue with offset 2]")
	a.isRefused("edit", args{"path": "huge", "old": "line", "new": "x"}, "over 10 MB")
}

func TestReadOfWhatIsNotText(t *testing.T) {
	a := newAgent(t, fileMap{"shot": png, "big.png": png + strings.Repeat("x", 32e6), "a.out": "\x7fELF\x00", "src/Server.go": ""})
	if got := a.do("read", args{"path": "shot"}).Images; len(got) != 1 || got[0].MediaType != "image/png" || string(got[0].Data) != png {
		t.Errorf("images = %q", got)
	}
	a.isRefused("read", args{"path": "big.png"}, "over 32 MB")
	a.isRefused("read", args{"path": "a.out"}, "binary")
	a.isRefused("read", args{"path": "src/sever.go"}, "did you mean src/Server.go?")
	a.isRefused("read", args{"path": "src/server.py"}, "did you mean src/Server.go?")
	a.isRefused("read", args{"path": "srcs/Server.go"}, "did you mean src?")
	a.isRefused("read", args{"path": "nothing/like/it"}, "does not exist; find it with glob")
}

func TestAttachedFilesCountAsRead(t *testing.T) {
	a := newAgent(t, fileMap{"a": "one\r\n", "b": "two", "shot": png})
	effects, load, err := tools.Attach(a.ws, []string{"a", "b", "./a", "shot"}, acceptAll)
	check(t, err)
	attachment, err := load(t.Context())
	check(t, err)
	want := "==> a <==\none\n\n==> b <==\ntwo\n\n==> shot <==\n[image/png, 67 bytes]\n"
	if attachment.Text != want || len(attachment.Images) != 1 || len(effects) != 3 || effects[1].Target != a.path("b") {
		t.Errorf("got %q, %d images, effects %v", attachment.Text, len(attachment.Images), effects)
	}
	child := a.sibling()
	a.put("b", "two!")
	child.Adopt(attachment)
	a.isRefused("edit", args{"path": "a", "old": "one", "new": "1"}, "not read")
	child.do("edit", args{"path": "a", "old": "one", "new": "1"})
	child.isRefused("edit", args{"path": "b", "old": "two", "new": "2"}, "changed")

	_, load, err = tools.Attach(a.ws, []string{"absent"}, acceptAll)
	check(t, err)
	if _, err := load(t.Context()); err == nil {
		t.Error("a missing file was attached")
	}
}

func BenchmarkRead(b *testing.B) {
	read := newAgent(b, fileMap{"src/f.go": strings.Repeat(strings.Repeat("x", 39)+"\n", 100)}).Tools()[0]
	b.ReportAllocs()
	for b.Loop() {
		action, err := read.Plan(nil, `{"path":"src/f.go"}`)
		if err == nil {
			_, err = action.Run(b.Context())
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

func acceptAll(string) error { return nil }
