package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxJSONDepth is twice maxDepth, since a schema takes two levels to describe one.
const maxJSONDepth = 2 * maxDepth

// A jsonReader builds nodes from the decoder's tokens, as only those have positions.
type jsonReader struct {
	*json.Decoder
	text   string
	offset int // how far lines have been counted
	line   int
}

// parseJSON reads one value, in which no object has a key twice.
func parseJSON(text string) (*node, *Error) {
	r := &jsonReader{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	r.UseNumber()
	n, err := r.value(0)
	if err != nil {
		return nil, err
	}
	if _, more := r.next(); !errors.Is(more, io.EOF) {
		return nil, errorAt(r.line, "bad JSON: there is more after the value; remove it")
	}
	return n, nil
}

func (r *jsonReader) next() (json.Token, error) {
	token, err := r.Token()
	if end := int(r.InputOffset()); end > r.offset {
		r.line += strings.Count(r.text[r.offset:end], "\n")
		r.offset = end
	}
	return token, err
}

func (r *jsonReader) token() (json.Token, *Error) {
	token, err := r.next()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errorAt(r.line, "bad JSON: it ends too soon; check the quotes and brackets")
	} else if err != nil {
		return nil, errorAt(r.line, "bad JSON: %v; check the quotes, commas and brackets", err)
	}
	return token, nil
}

func (r *jsonReader) value(depth int) (*node, *Error) {
	token, err := r.token()
	n := &node{line: r.line}
	switch token := token.(type) {
	case nil:
	case string:
		n.shape, n.text = scalar, token
	case json.Delim:
		if n.shape = list; token == '{' {
			n.shape = table
		}
		err = r.fill(n, depth+1)
	default:
		n.shape, n.text, n.typed = scalar, fmt.Sprint(token), true
	}
	return n, err
}

// fill reads the items of a list or a table, and its closing bracket.
func (r *jsonReader) fill(n *node, depth int) *Error {
	if depth > maxJSONDepth {
		return errorAt(r.line, "more than %d levels of nesting; simplify it", maxJSONDepth)
	}
	lines := map[string]int{}
	for r.More() {
		var key string
		if n.shape == table {
			token, err := r.token()
			if err != nil {
				return err
			}
			if key, _ = token.(string); lines[key] > 0 {
				return errorAt(r.line, "%q is already set on line %d; remove one", oneLine(key, 60), lines[key])
			}
			lines[key] = r.line
		}
		item, err := r.value(depth)
		if err != nil {
			return err
		}
		item.key = key
		n.items = append(n.items, item)
	}
	_, err := r.token()
	return err
}

// appendJSON writes n as compact JSON, with its keys in their order.
func (n *node) appendJSON(b []byte) []byte {
	switch n.shape {
	case scalar:
		if bare := strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(n.text, "+"), "_", "")); n.typed && json.Valid([]byte(bare)) {
			return append(b, bare...)
		}
		return appendQuoted(b, n.text)
	case list:
		return append(n.appendItems(append(b, '[')), ']')
	case table:
		return append(n.appendItems(append(b, '{')), '}')
	}
	return append(b, "null"...)
}

func (n *node) appendItems(b []byte) []byte {
	for i, item := range n.items {
		if i > 0 {
			b = append(b, ',')
		}
		if n.shape == table {
			b = append(appendQuoted(b, item.key), ':')
		}
		b = item.appendJSON(b)
	}
	return b
}

// appendQuoted leaves < and & as they are, since models read the result.
func appendQuoted(b []byte, text string) []byte {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string can be encoded
	return append(b, strings.TrimSuffix(quoted.String(), "\n")...)
}
