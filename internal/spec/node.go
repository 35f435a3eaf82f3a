package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// The limits of one definition, all far above real use.
const (
	maxFile        = 1 << 20
	maxFrontmatter = 64 << 10
	maxRules       = 32 << 10 // bytes of all restrictions together
	maxValues      = 5000
	maxDepth       = 32
)

func tooComplex(line int) *Error {
	return errorAt(line, "more than %d values or %d levels of nesting; simplify the file", maxValues, maxDepth)
}

// A node is a value of YAML or TOML. Unlike a decoded map, it keeps the order,
// the lines and the duplicates of keys, each of which can bear on rights.
type node struct {
	key   string // as written, if it is in a table
	line  int
	shape shape
	text  string  // of a scalar, or the source of a broken value
	typed bool    // the scalar is written as a number or a boolean
	items []*node // of a list or a table
	err   *Error  // why a broken value could not be parsed
}

type shape int

const (
	null shape = iota
	scalar
	list
	table
	broken
)

// fold makes one spelling of max_turns, maxTurns and Max-Turns.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, word)
}

// word returns a scalar, folded.
func (n *node) word() string { return fold(n.text) }

// get returns the first item with one of the folded keys, or else a null.
func (n *node) get(keys ...string) *node {
	for _, item := range n.items {
		if slices.Contains(keys, fold(item.key)) {
			return item
		}
	}
	return &node{line: n.line}
}

// size returns the bytes of text in n.
func (n *node) size() int {
	size := len(n.key) + len(n.text)
	for _, item := range n.items {
		size += item.size()
	}
	return size
}

func (n *node) want(what string) *Error {
	if n.shape == scalar {
		return errorAt(n.line, "%s must be %s, not %q", n.key, what, oneLine(n.text, 60))
	}
	return errorAt(n.line, "%s must be %s", n.key, what)
}

func (n *node) string() (string, *Error) {
	if n.shape != scalar && n.shape != null {
		return "", n.want("text")
	}
	return strings.TrimSpace(n.text), nil
}

func (n *node) bool() (bool, *Error) {
	switch n.word() {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, n.want("true or false")
}

// is reports whether n is a boolean with that value.
func (n *node) is(value bool) bool {
	got, err := n.bool()
	return err == nil && got == value
}

// names returns the entries of a list, or of text with commas, as scalars.
func (n *node) names() ([]*node, *Error) {
	items := n.items
	switch n.shape {
	case table:
		return nil, n.want("a list of names")
	case scalar:
		items = []*node{n}
	}
	var names []*node
	for _, item := range items {
		if item.shape != scalar {
			return nil, errorAt(item.line, "each item of %s must be a name", n.key)
		}
		for _, name := range split(item.text, ",\n") {
			names = append(names, &node{key: n.key, line: item.line, shape: scalar, text: name})
		}
	}
	return names, nil
}

// texts never returns nil.
func texts(scalars []*node) []string {
	all := make([]string, len(scalars))
	for i, n := range scalars {
		all[i] = n.text
	}
	return all
}

// split cuts text at the separators that are outside brackets, so that
// Task(a, b) stays whole.
func split(text, separators string) []string {
	var parts []string
	start, depth := 0, 0
	for i, r := range text {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth--
		case depth == 0 && strings.ContainsRune(separators, r):
			parts = append(parts, strings.TrimSpace(text[start:i]))
			start = i + 1
		}
	}
	parts = append(parts, strings.TrimSpace(text[start:]))
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

// decoded turns a value that the settings' parser has decoded into a node.
func decoded(key string, value any, line int) *node {
	n := &node{key: key, line: line}
	switch v := value.(type) {
	case nil:
	case map[string]any:
		n.shape = table
		for _, k := range slices.Sorted(maps.Keys(v)) {
			n.items = append(n.items, decoded(k, v[k], line))
		}
	case []any:
		n.shape = list
		for _, item := range v {
			n.items = append(n.items, decoded("", item, line))
		}
	case string:
		n.shape, n.text = scalar, v
	default:
		n.shape, n.text, n.typed = scalar, fmt.Sprint(v), true
	}
	return n
}
