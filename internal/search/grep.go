package search

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/transform"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/redact"
)

const (
	chunkSize = 128 << 10
	maxLine   = 16 << 20 // a longer line is searched in pieces
	maxShown  = 300      // how many bytes of a matching line are returned
	batchSize = 16       // how many files a worker takes at a time
)

// A Query describes a search for lines.
type Query struct {
	// Path is the resolved path of the file or directory to search.
	Path string
	// Pattern is a regular expression in RE2 syntax.
	Pattern string
	// Glob, if set, selects the files to search. It is matched against a file's name, or against
	// its path if it contains a slash. A leading ! inverts it.
	Glob  string
	Limit int
	// Output says what a search returns for a file that matches.
	Output Output
	// Context is how many lines before and after each match are returned too. They count towards Limit.
	Context int
}

// An Output is a form of a search's results.
type Output int

// The outputs.
const (
	Lines  Output = iota // Lines returns each matching line.
	Files                // Files returns one Match for each file, with only a path.
	Counts               // Counts is like Files, and also sets Count.
)

// A Match is a line that a search found.
type Match struct {
	Path string // as returned by [files.Workspace.Rel]
	Line int
	Text string // the line, or the part around the match if the line is long
	// IsContext is set for a line that is only near a match.
	IsContext bool
	// Count is the number of matching lines in the file. See [Counts].
	Count int
}

// A batch is a group of files that one worker searches. The worker sets found, and then closes done.
type batch struct {
	paths []string
	found []Match
	done  chan struct{}
}

// Grep returns the first q.Limit matches, ordered by path and line. It skips binary files, files
// that it cannot read, and files that need an approval which q.Path does not need.
func Grep(ctx context.Context, w *files.Workspace, q Query) ([]Match, error) {
	pattern, err := compile(q.Pattern)
	if err != nil {
		return nil, err
	}
	searching, stop := context.WithCancel(ctx)
	defer stop()

	// Batches are searched concurrently, and their results are collected in the order of the walk.
	var wg sync.WaitGroup
	workers := min(runtime.GOMAXPROCS(0), 12)
	work, ordered := make(chan *batch, 8*workers), make(chan *batch, 8*workers)
	wg.Go(func() {
		defer close(ordered)
		defer close(work)
		err = batches(searching, w, q, func(b *batch) { work <- b; ordered <- b })
	})
	for range workers {
		wg.Go(func() { searchBatches(searching, w, pattern, q, work) })
	}
	var found []Match
	for b := range ordered {
		<-b.done
		if found = append(found, b.found...); len(found) >= q.Limit {
			found = found[:q.Limit]
			stop()
		}
	}
	wg.Wait()
	if len(found) == q.Limit || err == nil {
		err = ctx.Err()
	}
	return found, err
}

// batches walks the files that q selects, and passes them to send in batches.
func batches(ctx context.Context, w *files.Workspace, q Query, send func(*batch)) error {
	var paths []string
	flush := func() {
		send(&batch{paths: paths, done: make(chan struct{})})
		paths = nil
	}
	defer flush()
	approved := w.AsksToRead(q.Path) // The user was asked about this search.
	return walk(ctx, w, q.Path, math.MaxInt, func(path, rel string, kind fs.FileMode) bool {
		if kind.IsRegular() && selects(q.Glob, rel, w.Rel(path)) && (approved || !w.AsksToRead(path)) {
			if paths = append(paths, path); len(paths) == batchSize {
				flush()
			}
		}
		return true
	})
}

// selects reports whether a query's glob matches a file. It tries the file's path relative to the
// query's directory and relative to the workspace, because models write both.
func selects(glob, rel, shown string) bool {
	if glob == "" {
		return true
	}
	glob, inverted := strings.CutPrefix(glob, "!")
	if !strings.Contains(glob, "/") {
		return doublestar.MatchUnvalidated(glob, path.Base(rel)) != inverted
	}
	glob = strings.TrimPrefix(glob, "./")
	return (doublestar.MatchUnvalidated(glob, rel) || doublestar.MatchUnvalidated(glob, shown)) != inverted
}

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// searchBatches searches each batch that arrives on work. Every worker runs it.
func searchBatches(ctx context.Context, w *files.Workspace, p *pattern, q Query, work <-chan *batch) {
	buf := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(buf)
	s := fileSearcher{w, q, p, newDFA(p.prog), buf[:]}
	for b := range work {
		for _, path := range b.paths {
			if b.found = append(b.found, s.search(ctx, path, q.Limit-len(b.found))...); len(b.found) >= q.Limit {
				break
			}
		}
		close(b.done)
	}
}

// scan calls yield with each matching line of a file, which it reads into buf. It also passes the
// text before the line. If the line is part of a private key, that text includes the key's first
// line.
func scan(ctx context.Context, path string, buf []byte, p *pattern, s *dfa, yield func(number int, before, line []byte) bool) {
	if ctx.Err() != nil {
		return
	}
	f, err := os.OpenFile(path, os.O_RDONLY|files.OpenFlags, 0)
	if err != nil {
		return
	}
	defer f.Close()
	r := files.Nonblocking(f)
	n, err := io.ReadFull(r, buf)
	if bom, enc := files.ByteOrder(buf[:n]); bom != "" {
		r = transform.NewReader(io.MultiReader(bytes.NewReader(bytes.Clone(buf[len(bom):n])), r), enc.NewDecoder())
		n, err = io.ReadFull(r, buf)
	}
	if files.IsBinary(buf[:n]) {
		return
	}
	for number := 1; ctx.Err() == nil; {
		end := n
		if err == nil {
			end = redact.OpenKeyStart(buf[:bytes.LastIndexByte(buf, '\n')+1])
		}
		if end == 0 && len(buf) >= maxLine {
			end = n
		}
		counted := 0
		for start, line := range p.lines(s, buf[:end]) {
			number += bytes.Count(buf[counted:start], []byte("\n"))
			if counted = start; !yield(number, buf[:start], line) {
				return
			}
		}
		if err != nil {
			return
		}
		number += bytes.Count(buf[counted:end], []byte("\n"))
		kept := copy(buf, buf[end:])
		if end == 0 {
			buf = append(buf, make([]byte, len(buf))...)
		}
		n, err = io.ReadFull(r, buf[kept:])
		n += kept
	}
}

// redactLine returns line without its secrets. It needs the text before the line in order to
// recognize a line in the middle of a private key.
func redactLine(w *files.Workspace, before, line []byte) string {
	if w.Limits().Redact == nil {
		return string(line)
	}
	text := w.Limits().Redact(string(before[redact.OpenKeyStart(before):]) + string(line))
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// excerpt returns line, or only the part around the first match if line is long.
func (p *pattern) excerpt(line string) string {
	if len(line) <= maxShown {
		return files.ToValidUTF8(line)
	}
	start := 0
	if match := p.FindStringIndex(line); match != nil { // otherwise the match was in a secret that has been redacted
		start = max(0, match[0]-maxShown/3)
	}
	end := min(len(line), start+maxShown)
	text := strings.ToValidUTF8(line[start:end], "")
	if start > 0 {
		text = "…" + text
	}
	if end < len(line) {
		text += "…"
	}
	return text
}
