package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cadre/cadre/internal/workspace"
)

const maxSchema = 256 << 10

// A Schema is what an answer must match. It is safe for concurrent use.
type Schema struct {
	whole *jsonschema.Resolved
	root  *subschema
}

// CompileSchema reads a JSON Schema of draft 7 or 2020-12, which refers to nothing outside itself.
func CompileSchema(raw []byte) (*Schema, error) {
	s, err := parseSchema(raw)
	if err != nil {
		return nil, fmt.Errorf("bad schema: %s", err.Message)
	}
	return s, nil
}

// LoadSchema returns the schema in a file, checked and compacted.
func LoadSchema(path string) (json.RawMessage, error) {
	f, err := os.Open(path) // it may be a pipe
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxSchema+1))
	if err != nil {
		return nil, err
	}
	s, bad := parseSchema(data)
	if bad != nil {
		bad.File = path
		return nil, bad
	}
	return s.json(), nil
}

func (s *Schema) json() json.RawMessage { return s.root.appendJSON(nil) }

func parseSchema(data []byte) (*Schema, *Error) {
	if len(data) > maxSchema {
		return nil, errorAt(1, "it is larger than %d KB; shorten it", maxSchema>>10)
	}
	doc, err := parseJSON(workspace.Text(data))
	if err != nil {
		return nil, err
	}
	return compile(doc)
}

func compile(doc *node) (*Schema, *Error) {
	draft, bad := draftOf(doc)
	if bad != nil {
		return nil, bad
	}
	root, bad := outline(doc)
	if bad != nil {
		return nil, bad
	}
	whole, err := resolve(doc, draft)
	if err != nil {
		return nil, errorAt(doc.line, "%v", err)
	}
	return &Schema{whole, root}, nil
}

// draftOf returns the validator's spelling of doc's $schema.
func draftOf(doc *node) (string, *Error) {
	switch n := doc.exact("$schema"); {
	case n == nil, strings.Contains(n.text, "/draft/2020-12/"):
		return "https://json-schema.org/draft/2020-12/schema", nil
	case strings.Contains(n.text, "/draft-07/"):
		return "http://json-schema.org/draft-07/schema#", nil
	default:
		return "", n.want("draft-07 or 2020-12")
	}
}

func resolve(doc *node, draft string) (*jsonschema.Resolved, error) {
	var s jsonschema.Schema
	if err := json.Unmarshal(doc.appendJSON(nil), &s); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s cannot be a JSON %s", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], wrong.Value)
		}
		return nil, err
	}
	s.Schema = draft
	return s.Resolve(&jsonschema.ResolveOptions{Loader: func(*url.URL) (*jsonschema.Schema, error) {
		return nil, errors.New("a schema can refer only to itself")
	}})
}

// Check returns the value in the last fenced json block of an answer, or the
// answer itself if that is JSON. An error tells a model what to put right.
func (s *Schema) Check(answer string) (data json.RawMessage, err error) {
	text, err := lastJSON(answer)
	if err != nil {
		return nil, err
	}
	if _, bad := parseJSON(text); bad != nil {
		return nil, fmt.Errorf("line %d of the json block: %s", bad.Line, bad.Message)
	}
	var value any // with floats, as the schema's own numbers are, so that 0.1 is not less than 0.1
	var compact bytes.Buffer
	if err := errors.Join(json.Unmarshal([]byte(text), &value), json.Compact(&compact, []byte(text))); err != nil {
		return nil, fmt.Errorf("the json block cannot be read: %w", err)
	}
	if err := s.whole.Validate(value); err != nil {
		return nil, s.explain(value, err)
	}
	return bytes.ToValidUTF8(compact.Bytes(), []byte("\uFFFD")), nil
}

func lastJSON(answer string) (string, error) {
	if json.Valid([]byte(answer)) {
		return answer, nil
	}
	var f fence
	start, end, at := 0, 0, 0
	for line := range strings.Lines(answer) {
		inside := f.language == "json"
		if edge := f.step(line); edge && inside {
			end = at
		} else if edge && f.language == "json" {
			start = at + len(line)
		}
		at += len(line)
	}
	switch {
	case f.language == "json":
		return "", errors.New("the last json block is not closed; end it with ``` on a line of its own")
	case start == 0:
		return "", errors.New("the answer has no fenced json block; end it with one, with ```json and ``` on lines of their own")
	}
	return answer[start:end], nil
}

// maxMisses is how many places an error names.
const maxMisses = 20

// explain lists the places where value misses, since the validator stops at the
// first and a model has only one more try.
func (s *Schema) explain(value any, first error) error {
	misses := s.root.misses(value, "$", nil)
	if cause := causeOf(first); len(misses) < maxMisses && !slices.ContainsFunc(misses, func(m string) bool { return strings.HasSuffix(m, cause) }) {
		misses = append(misses, oneLine(first.Error(), 800))
	}
	return errors.New("- " + strings.Join(misses, "\n- "))
}

// causeOf leaves out the validator's path through the schema, and the middle of a long value.
func causeOf(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	text := err.Error()
	if len(text) > 300 {
		text = text[:150] + " … " + text[len(text)-140:]
	}
	return oneLine(text, 300)
}
