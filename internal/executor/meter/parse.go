package meter

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxDepth is how deeply a request's objects and arrays may be nested.
const maxDepth = 1000

// parse parses a JSON object. It refuses duplicate names, since servers differ in which of them they read.
//
// Each request repeats the whole conversation, and a general decoder takes several times as long as
// this one. FuzzParse checks that the two agree.
func parse(text []byte) (*node, error) {
	p := &parser{text: text}
	n, err := p.value(0)
	if err != nil {
		return nil, err
	}
	if p.peek(); p.at < len(text) || !n.isObject() || len(n.children) == 0 {
		return nil, errors.New("it is not one object with fields")
	}
	return n, nil
}

// A parser reads the JSON in text from the offset at.
type parser struct {
	text []byte
	at   int
	// free has nodes that are allocated and not yet used.
	free []node
	// pending has the children read so far of each object or array that is still open.
	pending []*node
	// names caches recent field names, indexed by a hash, because a conversation uses a few names
	// thousands of times.
	names [64]string
}

func (p *parser) syntaxError() error { return fmt.Errorf("it has a syntax error at byte %d", p.at) }

// peek skips white space, and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// skip moves past c if that comes next, and reports whether it does.
func (p *parser) skip(c byte) bool {
	found := p.peek() == c
	if found {
		p.at++
	}
	return found
}

func (p *parser) value(depth int) (n *node, err error) {
	if len(p.free) == 0 {
		p.free = make([]node, 128)
	}
	n, p.free = &p.free[0], p.free[1:]
	n.parsed = true
	first := p.peek()
	start := p.at
	switch first {
	case '"':
		err = p.string()
	case '{':
		err = p.children(n, '}', depth+1)
	case '[':
		err = p.children(n, ']', depth+1)
	default:
		err = p.literal()
	}
	n.text = p.text[start:p.at]
	return n, err
}

// children reads the object or array n, up to the bracket end.
func (p *parser) children(n *node, end byte, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("it is nested more than %d levels deep", maxDepth)
	}
	if p.at++; p.skip(end) {
		return nil
	}
	outer := len(p.pending)
	for more := true; more; more = p.skip(',') {
		var name string
		var err error
		if end == '}' {
			if name, err = p.name(n); err != nil {
				return err
			}
		}
		child, err := p.value(depth)
		if err != nil {
			return err
		}
		child.name, p.pending = name, append(p.pending, child)
	}
	if !p.skip(end) {
		return p.syntaxError()
	}
	n.children, p.pending = slices.Clone(p.pending[outer:]), p.pending[:outer]
	if n.length = int32(len(n.children)); end == '}' {
		return checkUnique(n.children)
	}
	return nil
}

// name reads the name of one of object's fields, and the colon after it.
func (p *parser) name(object *node) (string, error) {
	if p.peek() != '"' {
		return "", p.syntaxError()
	}
	start := p.at
	if err := p.string(); err != nil {
		return "", err
	}
	quoted := p.text[start:p.at]
	if !p.skip(':') {
		return "", p.syntaxError()
	}
	text := quoted[1 : len(quoted)-1]
	recent := &p.names[(len(text)+int(quoted[1])*5)%len(p.names)]
	if *recent == string(text) {
		return *recent, nil
	}
	if !slices.ContainsFunc(text, func(c byte) bool { return c == '\\' || c >= 0x80 }) {
		*recent = string(text)
		return *recent, nil
	}
	// The name has an escape or is not ASCII, so the provider might decode it differently. Have the
	// object encoded again, instead of forwarding its original text.
	object.parsed = false
	name, _ := jsontext.AppendUnquote(nil, quoted) // Invalid UTF-8, the only possible error, is replaced.
	return string(name), nil
}

func checkUnique(fields []*node) error {
	const few = 8 // Comparing each pair of this many is faster than sorting them.
	reach := few
	if len(fields) > few {
		fields, reach = slices.SortedFunc(slices.Values(fields), func(a, b *node) int { return strings.Compare(a.name, b.name) }), 1
	}
	for i, field := range fields {
		for _, earlier := range fields[max(i-reach, 0):i] {
			if earlier.name == field.name {
				return fmt.Errorf("it has the duplicate name %.80q", field.name)
			}
		}
	}
	return nil
}

// literal reads a number, true, false or null.
func (p *parser) literal() error {
	rest := p.text[p.at:]
	length := bytes.IndexAny(rest, ",]} \n\t\r")
	if length <= 0 || !json.Valid(rest[:length]) {
		return p.syntaxError()
	}
	p.at += length
	return nil
}

// These are the classes of a byte in a string.
const (
	special = 1 << iota // it cannot stand for itself
	escaped             // with a backslash before it, it is a whole escape sequence
	hex
)

var classes = [256]uint8{
	special, special, special, special, special, special, special, special, special, special, special, special, special, special, special, special,
	special, special, special, special, special, special, special, special, special, special, special, special, special, special, special, special,
	'"': special | escaped, '\\': special | escaped, '/': escaped, 'n': escaped, 'r': escaped, 't': escaped, 'b': escaped | hex, 'f': escaped | hex,
	'0': hex, '1': hex, '2': hex, '3': hex, '4': hex, '5': hex, '6': hex, '7': hex, '8': hex, '9': hex,
	'a': hex, 'c': hex, 'd': hex, 'e': hex, 'A': hex, 'B': hex, 'C': hex, 'D': hex, 'E': hex, 'F': hex,
}

// string reads a string, which may contain invalid UTF-8.
func (p *parser) string() error {
	text, i := p.text, p.at+1
	for {
		for i < len(text) && classes[text[i]]&special == 0 {
			i++
		}
		switch rest := text[i:]; {
		case len(rest) > 1 && rest[0] == '\\' && classes[rest[1]]&escaped != 0:
			i += len(`\n`)
		case len(rest) > 0 && rest[0] == '"':
			p.at = i + 1
			return nil
		case len(rest) > 5 && rest[0] == '\\' && rest[1] == 'u' && classes[rest[2]]&classes[rest[3]]&classes[rest[4]]&classes[rest[5]]&hex != 0:
			i += len(`\u0000`)
		default:
			p.at = i
			return p.syntaxError()
		}
	}
}
