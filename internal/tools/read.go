package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/tools/extract"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/llm/images"
	"github.com/cadre/cadre/tool"
)

const maxAttached = 50

var readTool = boxTool((*Box).planRead, tool.Tool{
	Tool:    Definition("read"),
	Group:   "fs-read",
	Traits:  tool.Reads,
	Display: tool.Display{Style: tool.StyleQuiet, Subject: "path"},
	Order:   tool.Concurrent,
})

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`

	LineNumbers bool   `json:"line_numbers"`
	Pages       string `json:"pages"`
	Raw         bool   `json:"raw"`
}

func (b *Box) planRead(args readArgs) (tool.Action, error) {
	if args.Offset < 0 || args.Limit < 0 {
		return tool.Action{}, errors.New("offset and limit cannot be negative; the first line is 1")
	}
	path, err := resolve(b.ws, args.Path)
	if err != nil {
		return tool.Action{}, err
	}
	run := func(ctx context.Context) (tool.Result, error) {
		result, version, err := read(ctx, b.ws, path, args)
		if err == nil {
			b.seen.mark(path, version)
		}
		return result, err
	}
	return tool.Action{Summary: b.ws.Rel(path), Effects: reads(path), Run: run}, nil
}

func read(ctx context.Context, ws *files.Workspace, path string, args readArgs) (tool.Result, files.Version, error) {
	first := max(args.Offset, 1)
	page, err := readPage(ctx, ws, path, first, args)
	switch {
	case err != nil:
		return tool.Result{}, 0, err
	case page.MediaType != "":
		image := llm.Image{MediaType: page.MediaType, Data: page.Image}
		return tool.Result{Text: note("", "%s, %d bytes", image.MediaType, len(image.Data)), Images: []llm.Image{image}}, 0, nil
	case page.Text == "" && first > 1:
		return tool.Result{}, 0, fmt.Errorf("%s ends at line %d; use a lower offset", ws.Rel(path), page.Lines)
	case args.LineNumbers:
		page.Text = numberLines(ws, page.Text, first)
	}
	return tool.Result{Text: showPage(page, first)}, page.Version, nil
}

func readPage(ctx context.Context, ws *files.Workspace, path string, first int, args readArgs) (files.Page, error) {
	limit := cmp.Or(args.Limit, files.PageLines)
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case args.Raw:
	case extension == ".pdf":
		return ws.ReadConverted(path, first, limit, func(data []byte) (string, error) { return extract.PDF(ctx, data, args.Pages) })
	case extension == ".ipynb":
		return ws.ReadConverted(path, first, limit, extract.Notebook)
	}
	return ws.Read(ctx, path, first, limit)
}

func numberLines(ws *files.Workspace, text string, first int) string {
	if redact := ws.Limits().Redact; redact != nil { // The numbers could hide a secret of several lines.
		text = redact(text)
	}
	var b strings.Builder
	for line := range strings.Lines(text) {
		fmt.Fprintf(&b, "%d\t%s", first, line)
		first++
	}
	return b.String()
}

func showPage(page files.Page, first int) string {
	text := cmp.Or(page.Text, "[empty]")
	if page.InvalidUTF8 {
		text = note(text, "\uFFFD stands for a byte that is not UTF-8")
	}
	if page.LineCut {
		text = note(text, "line %d is cut at %d KB; grep shows the text around a match, or use the shell: sed -n %[1]dp FILE | cut -b %[3]d-%d",
			first, files.PageBytes>>10, files.PageBytes+1, files.PageBytes*3/2)
	}
	if page.Next != 0 {
		total := "a large file"
		if page.Lines != 0 {
			total = fmt.Sprint(page.Lines)
		}
		text = note(text, "lines %d-%d of %s; continue with offset %d", first, page.Next-1, total, page.Next)
	}
	return text
}

// An Attachment contains files that a parent has read in order to pass them to a child with its
// task. Any number of children can share one attachment.
type Attachment struct {
	Text   string // each file as the read tool shows it, under a heading with its path
	Images []llm.Image

	// seen has the version of each file, by its path under root.
	seen map[string]files.Version
	root string
}

// Attach plans the reading of up to 50 files. It returns the effects for the gate to check, and a
// function that reads the files. That function fails if check returns an error for a file's text.
func Attach(ws *files.Workspace, paths []string, check func(text string) error) ([]tool.Effect, func(context.Context) (*Attachment, error), error) {
	if len(paths) > maxAttached {
		return nil, nil, fmt.Errorf("at most %d files can be attached, not %d; name the rest in the prompt", maxAttached, len(paths))
	}
	var effects []tool.Effect
	var resolved []string
	for _, path := range paths {
		path, err := resolve(ws, path)
		if err != nil {
			return nil, nil, err
		}
		if !slices.Contains(resolved, path) {
			resolved, effects = append(resolved, path), append(effects, reads(path)...)
		}
	}
	return effects, func(ctx context.Context) (*Attachment, error) { return attach(ctx, ws, resolved, check) }, nil
}

func attach(ctx context.Context, ws *files.Workspace, paths []string, check func(string) error) (*Attachment, error) {
	a := &Attachment{seen: map[string]files.Version{}, root: ws.Root()}
	var texts []string
	for _, path := range paths {
		result, version, err := read(ctx, ws, path, readArgs{})
		if err != nil {
			return nil, err
		}
		text := "==> " + ws.Rel(path) + " <==\n" + strings.TrimSuffix(result.Text, "\n")
		if err := check(text); err != nil {
			return nil, fmt.Errorf("%s: %w", ws.Rel(path), err)
		}
		pictures, notes := images.Prepare(result.Images)
		texts = append(texts, text+notes+"\n")
		a.Images = append(a.Images, pictures...)
		a.seen[path] = version
	}
	a.Text = strings.Join(texts, "\n")
	return a, nil
}

// Adopt marks the files in a as read by this agent, so that the agent may edit them. It does
// nothing if a is nil.
func (b *Box) Adopt(a *Attachment) {
	if a == nil {
		return
	}
	for path, version := range a.seen {
		// The agent may have its own copy of the file, in a worktree.
		if rel, err := filepath.Rel(a.root, path); err == nil && filepath.IsLocal(rel) {
			b.seen.mark(filepath.Join(b.ws.Root(), rel), version)
		}
		b.seen.mark(path, version)
	}
}

// WithSeen returns a copy of a, which may be nil, that also marks as read the files that b's agent
// has read. It is for an agent that inherits the conversation in which they were read.
func (b *Box) WithSeen(a *Attachment) *Attachment {
	both := &Attachment{seen: b.seen.clone(), root: b.ws.Root()}
	if a != nil {
		both.Text, both.Images = a.Text, a.Images
		maps.Copy(both.seen, a.seen)
	}
	return both
}
