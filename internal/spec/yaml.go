package spec

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
)

// A yamlReader parses the pieces of one frontmatter, which share their anchors
// and their limits.
type yamlReader struct {
	anchors  map[string]anchor
	tokens   int
	values   int // with each alias counted as what it stands for
	exceeded bool
	first    int // the line in the file on which the piece starts
}

type anchor struct {
	node   *node
	values int
}

func (r *yamlReader) exceed(line int) *Error {
	r.exceeded = true
	return tooComplex(line)
}

// read returns the keys of a piece that starts on the given line.
func (r *yamlReader) read(text string, line int) ([]*node, *Error) {
	r.first = line
	tokens := lexer.Tokenize(text)
	if r.tokens += len(tokens); r.tokens > maxValues {
		return nil, r.exceed(line)
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		message := err.Error()
		if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
			message = syntax.GetMessage()
			line += min(syntax.GetToken().Position.Line-1, strings.Count(strings.TrimSpace(text), "\n"))
		}
		return nil, errorAt(line, "bad YAML: %s; check the quotes, brackets and indentation", message)
	}
	if len(file.Docs) == 1 && file.Docs[0].Body != nil {
		if n, err := r.convert(file.Docs[0].Body, 0); err != nil || n.shape == table {
			return n.items, err
		}
	}
	return nil, errorAt(line, "expected a line of the form key: value")
}

func (r *yamlReader) convert(from ast.Node, depth int) (n *node, err *Error) {
	n = &node{line: r.first + from.GetToken().Position.Line - 1}
	if r.values++; r.values > maxValues || depth > maxDepth {
		return n, r.exceed(n.line)
	}
	switch from := from.(type) {
	case *ast.NullNode:
	case *ast.TagNode:
		return r.convert(from.Value, depth+1)
	case *ast.MappingKeyNode:
		return r.convert(from.Value, depth+1)
	case *ast.AnchorNode:
		before := r.values
		n, err = r.convert(from.Value, depth+1)
		r.anchors[from.Name.GetToken().Value] = anchor{n, r.values - before}
	case *ast.AliasNode:
		target, ok := r.anchors[from.Value.GetToken().Value]
		if !ok {
			return n, errorAt(n.line, "bad YAML: a value that starts with * needs quotes")
		}
		if r.values += target.values; r.values > maxValues {
			return n, r.exceed(n.line)
		}
		*n = *target.node
	case *ast.LiteralNode:
		n.shape, n.text = scalar, from.Value.Value
	case *ast.SequenceNode:
		n.shape = list
		n.items, err = r.list(from, depth+1)
	case *ast.MappingNode:
		n.shape = table
		n.items, err = r.table(from, depth+1)
	case *ast.MappingValueNode:
		return r.convert(ast.Mapping(from.GetToken(), false, from), depth)
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		n.shape, n.text, n.typed = scalar, from.GetToken().Value, true
	default:
		n.shape, n.text = scalar, from.GetToken().Value
	}
	return n, err
}

func (r *yamlReader) list(from *ast.SequenceNode, depth int) ([]*node, *Error) {
	var items []*node
	for _, value := range from.Values {
		item, err := r.convert(value, depth)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (r *yamlReader) table(from *ast.MappingNode, depth int) ([]*node, *Error) {
	var items []*node
	for _, pair := range from.Values {
		key, err := r.convert(pair.Key, depth)
		if err != nil {
			return nil, err
		}
		item, err := r.convert(pair.Value, depth)
		switch {
		case err != nil:
			return nil, err
		case !pair.Key.IsMergeKey():
			item.key, item.line = key.text, key.line
			items = append(items, item)
		case item.shape == table:
			items = append(items, item.items...)
		default:
			return nil, errorAt(key.line, "<< must name one table; write the keys out")
		}
	}
	return items, nil
}
