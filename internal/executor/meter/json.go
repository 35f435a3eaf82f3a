package meter

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// A node is a JSON value that can be edited. It keeps the order of fields and the exact text of
// strings and numbers, because a provider's prompt cache and signatures depend on them. The methods
// that only read accept a nil node, which stands for a missing value.
type node struct {
	name     string // the field's name, if the node is in an object
	text     []byte // the value as it was received, without any edits of its children
	children []*node
	// parsed is set if the node is part of the text that was received, and had length children there.
	parsed bool
	length int32
}

func (n *node) isObject() bool { return n != nil && n.text[0] == '{' }
func (n *node) isArray() bool  { return n != nil && n.text[0] == '[' }

// get returns the first field that has one of the names and is not null.
func (n *node) get(names ...string) *node {
	if n.isObject() {
		for _, child := range n.children {
			if slices.Contains(names, child.name) && child.text[0] != 'n' {
				return child
			}
		}
	}
	return nil
}

// string returns the value of a string, or "".
func (n *node) string() string {
	if n == nil || n.text[0] != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, n.text) // Invalid UTF-8, the only possible error, is replaced.
	return string(text)
}

// is reports whether n is the string text. Unlike a comparison of n.string, it seldom allocates.
func (n *node) is(text string) bool {
	return n != nil && len(n.text) >= len(text)+len(`""`) && n.string() == text
}

// int returns the value of an integer, or 0.
func (n *node) int() int {
	if n == nil {
		return 0
	}
	i, _ := strconv.Atoi(string(n.text))
	return i
}

// remove removes the fields with any of the names from an object.
func (n *node) remove(names ...string) {
	if n.isObject() {
		n.children = slices.DeleteFunc(n.children, func(child *node) bool { return slices.Contains(names, child.name) })
	}
}

// set gives an object a last field with the name, and removes any other field with that name.
func (n *node) set(name string, value any) {
	n.remove(name)
	text, _ := json.Marshal(value) // Callers pass only numbers, strings and plain structs.
	n.children = append(n.children, &node{name: name, text: text})
}

// object returns the object in the first field that has one of the names, which it creates if
// necessary. That field is then the only one with any of the names.
func (n *node) object(names ...string) *node {
	child := n.get(names...)
	if !child.isObject() {
		child = &node{name: names[0], text: []byte("{}")}
	}
	n.remove(names...)
	n.children = append(n.children, child)
	return child
}

// edited reports whether anything in n has been added, replaced or removed.
func (n *node) edited() bool {
	return !n.parsed || len(n.children) != int(n.length) || slices.ContainsFunc(n.children, (*node).edited)
}

// appendTo appends the pieces of n's encoding, with its edits, to out. What has not been edited is not copied.
func (n *node) appendTo(out [][]byte) [][]byte {
	if n.children == nil || !n.edited() {
		return append(out, n.text)
	}
	out = append(out, n.text[:1])
	for i, child := range n.children {
		var before []byte
		if i > 0 {
			before = append(before, ',')
		}
		if n.isObject() {
			before, _ = jsontext.AppendQuote(before, child.name) // Invalid UTF-8, the only possible error, is replaced.
			before = append(before, ':')
		}
		out = child.appendTo(append(out, before))
	}
	return append(out, n.text[len(n.text)-1:])
}
