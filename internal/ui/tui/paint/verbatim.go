package paint

import (
	"regexp"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// verbatimParser keeps the characters of paths, globs and identifiers that Markdown would take
// for markup, as in src/__init__.py. The console's markdown.js has the same rule.
type verbatimParser struct{}

// verbatimPattern matches the preceding character, and then captures the characters to keep.
var verbatimPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?s:.(_+|\\[_.\\])|/(\*+)|.(\*+)(?:/|\.\w)|\w(\*+)\w)`)
})

func (verbatimParser) Trigger() []byte { return []byte(`_*\`) }

func (verbatimParser) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	const lookahead = 16 // bytes, which is more than any real run of these characters has
	line, _ := block.PeekLine()
	match := verbatimPattern().FindStringSubmatch(string(block.PrecendingCharacter()) + string(line[:min(len(line), lookahead)]))
	for _, kept := range match[min(len(match), 1):] {
		if kept != "" {
			block.Advance(len(kept))
			return ast.NewString([]byte(kept))
		}
	}
	return nil
}
