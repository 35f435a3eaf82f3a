package spec

import (
	"fmt"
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
	all   []*subschema
	bases []*url.URL // of each
	byURL map[string]*subschema
}

// outline checks doc's parts and references, and returns its root.
func outline(doc *node) (*subschema, *Error) {
	o := &outliner{byURL: map[string]*subschema{}}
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
	s.plain = sync.OnceValues(s.resolvePlain)
	base := addresses[len(addresses)-1]
	for _, item := range n.items {
		switch id, err := base.Parse(item.text); {
		case item.key == "$anchor" || item.key == "$dynamicAnchor":
			defer func() { o.byURL[within(base, item.text).String()] = s }() // once base is known
		case item.key != "$id" || err != nil:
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

// resolvePlain returns a validator of what s asks of a value itself, and not of its parts.
func (s *subschema) resolvePlain() (*jsonschema.Resolved, error) {
	plain := *s.node
	plain.items = nil
	for _, n := range s.items {
		switch holds, _, _ := keywordOf(n.key); {
		case n.key == "properties" || n.key == "patternProperties":
			names := &node{key: n.key, shape: table}
			for _, item := range n.items {
				names.items = append(names.items, &node{key: item.key, shape: table})
			}
			plain.items = append(plain.items, names)
		case n.key == "additionalProperties" && n.is(false), !holds && !strings.HasPrefix(n.key, "$"):
			plain.items = append(plain.items, n)
		}
	}
	return resolve(&plain, "")
}

// misses adds the places in value that break a rule which always applies to them.
func (s *subschema) misses(value any, path string, found []string) []string {
	if len(found) >= maxMisses {
		return found
	}
	if target := s.inner["$ref"]; target != nil {
		return target[0].misses(value, path, found) // draft 7 ignores what is beside it
	}
	if plain, err := s.plain(); err == nil {
		if err := plain.Validate(value); err != nil {
			found = append(found, oneLine(path, 200)+": "+causeOf(err))
		}
	}
	for _, inner := range s.inner["allOf"] {
		found = inner.misses(value, path, found)
	}
	object, _ := value.(map[string]any)
	for _, inner := range s.inner["properties"] {
		if part, ok := object[inner.key]; ok {
			found = inner.misses(part, path+"."+inner.key, found)
		}
	}
	if items := s.exact("items"); items != nil && items.shape == table && s.exact("prefixItems") == nil {
		array, _ := value.([]any)
		for i, part := range array {
			found = s.inner["items"][0].misses(part, fmt.Sprintf("%s[%d]", path, i), found)
		}
	}
	return found
}
