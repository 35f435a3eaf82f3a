package paint

import (
	"fmt"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

var (
	documents = sync.OnceValue(func() parser.Parser { return newParser(parser.DefaultBlockParsers()...) })
	phrases   = sync.OnceValue(func() parser.Parser { return newParser(util.Prioritized(parser.NewParagraphParser(), 0)) })
)

// newParser leaves link definitions as text, since their uses may be in another piece.
func newParser(blocks ...util.PrioritizedValue) parser.Parser {
	inlines := append(parser.DefaultInlineParsers(), util.Prioritized(verbatimParser{}, 0))
	return parser.NewParser(parser.WithBlockParsers(blocks...), parser.WithInlineParsers(inlines...))
}

// Markdown draws a piece of raw Markdown.
func (t Theme) Markdown(p Piece, width int) []string {
	d := document{t, []byte(p.Fence + "\n" + p.Text)}
	return d.children(documents().Parse(text.NewReader(d.source)), width, true)
}

type document struct {
	Theme
	source []byte
}

func (d document) children(parent ast.Node, width int, spaced bool) (lines []string) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if spaced && len(lines) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, d.block(n, width)...)
	}
	return lines
}

func (d document) block(n ast.Node, width int) []string {
	if width < 8 { // nested deeper than there is room for
		return []string{"…"}
	}
	switch n := n.(type) {
	case *ast.Heading:
		heading := Bold.Of(d.inline(n))
		if n.Level <= 2 {
			heading = d.Accent.Of(heading)
		}
		return Wrap(heading, width)
	case *ast.List:
		return d.list(n, width)
	case *ast.Blockquote:
		return Indent(Faint.Of("▎ "), d.children(n, width-2, true))
	case *ast.FencedCodeBlock:
		return d.code(n, string(n.Language(d.source)), width)
	case *ast.CodeBlock:
		return d.code(n, "", width)
	case *ast.HTMLBlock:
		raw := string(n.Lines().Value(d.source))
		if n.HasClosure() {
			raw += string(n.ClosureLine.Value(d.source))
		}
		return Wrap(Text(strings.TrimRight(raw, "\n")), width)
	case *ast.ThematicBreak:
		return []string{Faint.Of(strings.Repeat("─", width))}
	}
	if lines, ok := d.table(string(n.Lines().Value(d.source)), width); ok {
		return lines
	}
	return Wrap(d.inline(n), width)
}

func (d document) list(n *ast.List, width int) (lines []string) {
	number := n.Start
	for item := n.FirstChild(); item != nil; item = item.NextSibling() {
		marker, room := "• ", width-2
		if n.IsOrdered() {
			marker = fmt.Sprintf("%d. ", number)
			number, room = number+1, width-len(marker)
		}
		if !n.IsTight && len(lines) > 0 {
			lines = append(lines, "")
		}
		body := d.children(item, room, !n.IsTight)
		if len(body) == 0 {
			body = []string{""}
		}
		lines = append(lines, Hang(Faint.Of(marker), body)...)
	}
	return lines
}

func (d document) code(n ast.Node, language string, width int) []string {
	if n.Lines().Len() == 0 {
		return nil
	}
	code := d.Code(string(n.Lines().Value(d.source)), language)
	return Indent(Faint.Of("│ "), Break(strings.Join(code, "\n"), width-2))
}

func (d document) inline(parent ast.Node) string {
	var b strings.Builder
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		b.WriteString(d.span(n))
	}
	return b.String()
}

func (d document) span(n ast.Node) string {
	switch n := n.(type) {
	case *ast.Text:
		raw := n.Value(d.source)
		if !n.IsRaw() {
			raw = util.UnescapePunctuations(util.ResolveEntityNames(util.ResolveNumericReferences(raw)))
		}
		if n.SoftLineBreak() || n.HardLineBreak() { // models intend their line breaks, so keep the soft ones too
			return Text(string(raw)) + "\n"
		}
		return Text(string(raw)) // after resolving entities, because &#27; is an escape character too
	case *ast.String:
		return Text(string(n.Value))
	case *ast.CodeSpan:
		return d.Accent.Of(d.inline(n))
	case *ast.Emphasis:
		if n.Level == 1 {
			return italic.Of(d.inline(n))
		}
		return Bold.Of(d.inline(n))
	case *ast.Link:
		return link(d.inline(n), n.Destination)
	case *ast.Image:
		return link(d.inline(n), n.Destination)
	case *ast.AutoLink:
		return link("", n.Label(d.source))
	case *ast.RawHTML:
		return Text(string(n.Segments.Value(d.source)))
	}
	return d.inline(n)
}

// link draws a link. It always shows the destination, so that a label cannot hide it.
func link(label string, destination []byte) string {
	url := Text(string(destination))
	if label == "" || label == url {
		return underline.Of(url)
	}
	return underline.Of(label) + Faint.Of(" ("+url+")")
}
