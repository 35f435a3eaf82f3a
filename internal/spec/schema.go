package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cadre/cadre/internal/workspace"
)

const (
	maxSchema = 256 << 10
	draft7    = "http://json-schema.org/draft-07/schema#"
)

// A Schema is what an answer must match. It is safe for concurrent use.
type Schema struct {
	root   *subschema
	draft7 bool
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
	root, bad := outline(doc, draft)
	if bad != nil {
		return nil, bad
	}
	if _, err := resolve(doc, draft); err != nil {
		return nil, errorAt(doc.line, "%v", err)
	}
	return &Schema{root, draft == draft7}, nil
}

// draftOf returns the validator's spelling of doc's $schema.
func draftOf(doc *node) (string, *Error) {
	switch n := doc.exact("$schema"); {
	case n == nil, strings.Contains(n.text, "/draft/2020-12/"):
		return "https://json-schema.org/draft/2020-12/schema", nil
	case strings.Contains(n.text, "/draft-07/"):
		return draft7, nil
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
	var misses []error // all of them, since a model has only one more try
	for _, m := range (&matcher{s.draft7, map[visit]finding{}}).match(s.root, value).misses {
		misses = append(misses, fmt.Errorf("- $%s: %s", oneLine(m.path, 200), m.cause))
	}
	if misses != nil {
		return nil, errors.Join(misses...)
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
