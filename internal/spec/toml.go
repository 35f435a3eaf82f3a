package spec

import (
	"bytes"
	"errors"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A tomlReader builds nodes from the parser's expressions, as only those have positions.
type tomlReader struct {
	parser unstable.Parser
	values int
	offset int // how far lines have been counted
	line   int
}

// parseTOML returns, with an error too, the keys that it has read.
func parseTOML(text string) (*node, *Error) {
	r := tomlReader{line: 1}
	r.parser.Reset([]byte(text))
	doc := &node{line: 1, shape: table}
	section := doc
	for r.parser.NextExpression() {
		var err *Error
		if e := r.parser.Expression(); e.Kind == unstable.KeyValue {
			err = r.assign(section, e, 0)
		} else {
			section, err = r.open(doc, e)
		}
		if err != nil {
			return doc, err
		}
	}
	if syntax, ok := errors.AsType[*unstable.ParserError](r.parser.Error()); ok {
		r.advance(r.parser.Range(syntax.Highlight))
		return doc, errorAt(r.line, "bad TOML: %s", syntax.Message)
	}
	return doc, nil
}

func (r *tomlReader) advance(to unstable.Range) {
	if offset := int(to.Offset); offset > r.offset {
		r.line += bytes.Count(r.parser.Data()[r.offset:offset], []byte("\n"))
		r.offset = offset
	}
}

// add gives parent a new item, which is a table until it is filled.
func (r *tomlReader) add(parent *node, key string, depth int) (*node, *Error) {
	if r.values++; r.values > maxValues || depth > maxDepth {
		return nil, tooComplex(r.line)
	}
	n := &node{key: key, line: r.line, shape: table}
	parent.items = append(parent.items, n)
	return n, nil
}

// find follows e's dotted key from n, adding what is missing.
func (r *tomlReader) find(n *node, e *unstable.Node, depth int) (_ *node, err *Error) {
	for keys := e.Key(); keys.Next() && err == nil; depth++ {
		r.advance(keys.Node().Raw)
		if n.shape == list && len(n.items) > 0 {
			n = n.items[len(n.items)-1]
		}
		key := string(keys.Node().Data)
		switch old := n.exact(key); {
		case old == nil:
			n, err = r.add(n, key, depth)
		case old.shape == scalar || keys.IsLast() && e.Kind == unstable.KeyValue:
			err = errorAt(r.line, "%s is already set on line %d; remove one", key, old.line)
		default:
			n = old
		}
	}
	return n, err
}

func (n *node) exact(key string) *node {
	for _, item := range n.items {
		if item.key == key {
			return item
		}
	}
	return nil
}

// open returns the table that a [header] or [[header]] starts.
func (r *tomlReader) open(doc *node, header *unstable.Node) (*node, *Error) {
	n, err := r.find(doc, header, 0)
	if err != nil || header.Kind == unstable.Table {
		return n, err
	}
	if n.shape == table && len(n.items) > 0 {
		return nil, errorAt(r.line, "%s is already a table on line %d; remove one", n.key, n.line)
	}
	n.shape = list
	return r.add(n, "", 0)
}

func (r *tomlReader) assign(section *node, pair *unstable.Node, depth int) *Error {
	n, err := r.find(section, pair, depth)
	if err != nil {
		return err
	}
	return r.fill(n, pair.Value(), depth+1)
}

func (r *tomlReader) fill(n *node, value *unstable.Node, depth int) (err *Error) {
	switch value.Kind {
	case unstable.InlineTable:
		for pairs := value.Children(); pairs.Next() && err == nil; {
			err = r.assign(n, pairs.Node(), depth)
		}
	case unstable.Array:
		n.shape = list
		for values := value.Children(); values.Next() && err == nil; {
			r.advance(values.Node().Raw)
			var item *node
			if item, err = r.add(n, "", depth); err == nil {
				err = r.fill(item, values.Node(), depth+1)
			}
		}
	default:
		n.shape, n.text, n.typed = scalar, string(value.Data), value.Kind != unstable.String
	}
	return err
}
