package spec

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// maxSteps bounds the subschemas, and also those that apply to one value, which references can multiply.
const maxSteps = 10_000

// A subschema is one part of a schema. The validator neither finds all of a
// schema's faults before it is used nor tells more than one of a value's, and
// both take knowing how the parts hang together.
type subschema struct {
	*node
	inner map[string][]*subschema // by keyword; for a reference, its target
	steps int                     // 0 until counted, and -1 meanwhile
	plain func() (*jsonschema.Resolved, error)
	names func() *regexp.Regexp // its key, if it is under patternProperties
}

// keywordOf says whether a keyword holds subschemas, whether it holds them by
// name, and whether they apply to the value itself rather than to its parts.
func keywordOf(key string) (holds, byName, inPlace bool) {
	switch key {
	case "properties", "patternProperties", "$defs", "definitions":
		return true, true, false
	case "dependentSchemas", "dependencies":
		return true, true, true
	case "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
		return true, false, true
	case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains",
		"additionalProperties", "unevaluatedProperties", "propertyNames", "contentSchema":
		return true, false, false
	}
	return false, false, key == "$ref" || key == "$dynamicRef"
}

// An outliner finds the parts of one schema.
type outliner struct {
	draft   string
	dynamic map[string]bool // the names of $dynamicAnchors
	all     []*subschema
	bases   []*url.URL // of each
	byURL   map[string]*subschema
}

// outline checks doc's parts and references, and returns its root.
func outline(doc *node, draft string) (*subschema, *Error) {
	o := &outliner{draft: draft, dynamic: map[string]bool{}, byURL: map[string]*subschema{}}
	root, err := o.add(doc, []*url.URL{{Scheme: "schema", Path: "/"}})
	for i := 0; i < len(o.all) && err == nil; i++ {
		err = o.link(o.all[i], o.bases[i])
	}
	for i := 0; i < len(o.all) && err == nil; i++ {
		err = o.all[i].count()
	}
	return root, err
}

// add takes in n, which has an address under each $id around it, the nearest last.
func (o *outliner) add(n *node, addresses []*url.URL) (*subschema, *Error) {
	if n.shape != table && (!n.typed || !n.is(true) && !n.is(false)) {
		return nil, errorAt(n.line, `expected a schema, such as {"type": "object"}, not %s`, oneLine(string(n.appendJSON(nil)), 60))
	}
	if len(o.all) == maxSteps {
		return nil, errorAt(n.line, "more than %d subschemas; simplify it", maxSteps)
	}
	s := &subschema{node: n, inner: map[string][]*subschema{}}
	s.plain = sync.OnceValues(func() (*jsonschema.Resolved, error) { return resolve(s.plainPart(), o.draft) })
	s.names = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(n.key) }) // checkKeyword has tried it
	if anchor := n.exact("$dynamicAnchor"); anchor != nil {
		if o.dynamic[anchor.text] { // with one of a name, a $dynamicRef is a $ref
			return nil, errorAt(anchor.line, "two subschemas have the $dynamicAnchor %q; use $ref, with a name for each", oneLine(anchor.text, 100))
		}
		o.dynamic[anchor.text] = true
	}
	base := addresses[len(addresses)-1]
	for _, item := range n.items {
		switch id, err := base.Parse(item.text); {
		case item.key == "$anchor" || item.key == "$dynamicAnchor":
			defer func() { o.byURL[within(base, item.text).String()] = s }() // once base is known
		case item.key != "$id" || err != nil || o.draft == draft7 && n.exact("$ref") != nil:
		case strings.HasPrefix(item.text, "#"): // draft 7's anchor
			o.byURL[id.String()] = s
		default:
			base = id
			addresses = append(slices.Clip(addresses), id)
		}
	}
	for _, address := range addresses {
		o.byURL[address.String()] = s
	}
	o.all, o.bases = append(o.all, s), append(o.bases, within(base, ""))
	for _, item := range n.items {
		if err := o.addKeyword(s, item, addresses); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func within(base *url.URL, fragment string) *url.URL {
	u := *base
	u.Fragment, u.RawFragment = fragment, ""
	return &u
}

func below(addresses []*url.URL, key string) []*url.URL {
	key = strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
	var inner []*url.URL
	for _, address := range addresses {
		inner = append(inner, within(address, address.Fragment+"/"+key))
	}
	return inner
}

func (o *outliner) addKeyword(s *subschema, n *node, addresses []*url.URL) *Error {
	holds, byName, _ := keywordOf(n.key)
	if err := checkKeyword(n); err != nil || !holds {
		return err
	}
	addresses = below(addresses, n.key)
	if !byName && n.shape != list {
		inner, err := o.add(n, addresses)
		s.inner[n.key] = []*subschema{inner}
		return err
	}
	for i, item := range n.items {
		key := item.key
		if n.shape == list {
			key = strconv.Itoa(i)
		} else if n.key == "dependencies" && item.shape == list {
			continue // names of properties
		}
		inner, err := o.add(item, below(addresses, key))
		if err != nil {
			return err
		}
		s.inner[n.key] = append(s.inner[n.key], inner)
	}
	return nil
}

// checkKeyword finds the faults that the validator lets pass, or has no line for.
func checkKeyword(n *node) *Error {
	var patterns []string
	switch n.key {
	case "type":
		types := []string{"object", "array", "string", "number", "integer", "boolean", "null"}
		names := n.items
		if len(names) == 0 {
			names = []*node{n}
		}
		for _, name := range names {
			if !slices.Contains(types, name.text) {
				return errorAt(name.line, `unknown type %s (use "%s")`, oneLine(string(name.appendJSON(nil)), 60), strings.Join(types, `", "`))
			}
		}
	case "required", "enum", "allOf", "anyOf", "oneOf", "prefixItems":
		if n.shape != list || len(n.items) == 0 && n.key != "required" {
			return n.want("a list of one or more")
		}
	case "multipleOf":
		if x, _ := strconv.ParseFloat(n.text, 64); x <= 0 {
			return n.want("a number above zero")
		}
	case "pattern":
		patterns = []string{n.text}
	case "patternProperties":
		for _, item := range n.items {
			patterns = append(patterns, item.key)
		}
	}
	for _, pattern := range patterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return errorAt(n.line, "%s: %v; use RE2 syntax, which has no lookaround", n.key, err)
		}
	}
	return nil
}

func (o *outliner) link(s *subschema, base *url.URL) *Error {
	for _, n := range s.items {
		if n.key != "$ref" && n.key != "$dynamicRef" {
			continue
		}
		address, err := base.Parse(n.text)
		if err != nil || o.byURL[within(address, address.Fragment).String()] == nil {
			return errorAt(n.line, "%s %q is not in this schema, and no file or address is read; put it under $defs", n.key, oneLine(n.text, 100))
		}
		s.inner[n.key] = []*subschema{o.byURL[within(address, address.Fragment).String()]}
	}
	return nil
}

// count sets steps, and refuses references that would keep a check from ending.
func (s *subschema) count() *Error {
	if s.steps < 0 {
		return errorAt(s.line, "a $ref leads back here without entering a property or an item; break the loop")
	} else if s.steps > 0 {
		return nil
	}
	s.steps = -1
	steps := 1
	for _, n := range s.items {
		if _, _, inPlace := keywordOf(n.key); !inPlace {
			continue
		}
		for _, inner := range s.inner[n.key] {
			if err := inner.count(); err != nil {
				return err
			}
			steps += inner.steps
		}
	}
	if s.steps = steps; steps > maxSteps {
		return errorAt(s.line, "more than %d subschemas apply to one value; simplify it", maxSteps)
	}
	return nil
}

// plainPart returns what s asks of a value itself, with no subschema.
func (s *subschema) plainPart() *node {
	plain := *s.node
	plain.items = nil
	for _, n := range s.items {
		switch holds, _, _ := keywordOf(n.key); {
		case n.key == "properties" || n.key == "patternProperties" || n.key == "dependencies":
			names := &node{key: n.key, shape: table}
			for _, item := range n.items {
				if item.shape != list { // which holds names of properties
					item = &node{key: item.key, shape: table}
				}
				names.items = append(names.items, item)
			}
			plain.items = append(plain.items, names)
		case n.key == "additionalProperties" && n.is(false), !holds && !strings.HasPrefix(n.key, "$"):
			plain.items = append(plain.items, n)
		}
	}
	return &plain
}

// bound returns the value of a keyword that holds a count.
func (s *subschema) bound(key string, unset int) int {
	if n := s.exact(key); n != nil {
		count, _ := strconv.ParseFloat(n.text, 64) // the validator has checked it
		return int(count)
	}
	return unset
}
