package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// maxMisses is how many places an error names.
const maxMisses = 20

// A matcher takes one value through a schema, and leaves each level of it to the
// validator. On its own, that stops at the first miss, and looks at a part of the
// value again for each way there, which recursive alternatives multiply at every level.
type matcher struct {
	draft7 bool
	known  map[visit]finding
}

// A visit is to an object or a list, which is known by its address.
type visit struct {
	*subschema
	value uintptr
}

// A finding is what a subschema makes of a value. It matches if it has no misses.
type finding struct {
	misses []miss
	seen   map[any]bool // the keys or indexes that it has evaluated
}

type miss struct{ path, cause string }

func (v *finding) add(path, cause string) {
	if len(v.misses) < maxMisses {
		v.misses = append(v.misses, miss{path, cause})
	}
}

// join takes in another finding on the same value.
func (v *finding) join(other finding) {
	for _, m := range other.misses {
		v.add(m.path, m.cause)
	}
	maps.Copy(v.seen, other.seen)
}

func (m *matcher) match(s *subschema, value any) finding {
	v := finding{seen: map[any]bool{}}
	for _, target := range slices.Concat(s.inner["$ref"], s.inner["$dynamicRef"]) {
		if v.join(m.once(target, value)); m.draft7 { // which ignores what is beside a reference
			return v
		}
	}
	plain, err := s.plain()
	if err == nil {
		err = plain.Validate(value)
	}
	if err != nil {
		v.add("", causeOf(err))
	}
	m.combine(&v, s, value)
	switch value := value.(type) {
	case map[string]any:
		m.properties(&v, s, value)
	case []any:
		m.items(&v, s, value)
	}
	return v
}

func (m *matcher) once(s *subschema, value any) finding {
	r := reflect.ValueOf(value)
	if r.Kind() != reflect.Map && r.Kind() != reflect.Slice || r.Len() == 0 {
		return m.match(s, value)
	}
	key := visit{s, r.Pointer()}
	if _, ok := m.known[key]; !ok {
		m.known[key] = m.match(s, value)
	}
	return m.known[key]
}

// combine applies the keywords that hold subschemas for the value itself.
func (m *matcher) combine(v *finding, s *subschema, value any) {
	always := s.inner["allOf"]
	for _, condition := range s.inner["if"] {
		branch := "else"
		if test := m.match(condition, value); test.misses == nil {
			v.join(test)
			branch = "then"
		}
		always = slices.Concat(always, s.inner[branch])
	}
	for _, inner := range always {
		v.join(m.match(inner, value))
	}
	for _, inner := range s.inner["not"] {
		if m.match(inner, value).misses == nil {
			v.add("", "not: it must not match "+oneLine(string(inner.appendJSON(nil)), 200))
		}
	}
	m.choose(v, s.inner["anyOf"], value)
	if n := m.choose(v, s.inner["oneOf"], value); n > 1 {
		v.add("", fmt.Sprintf("oneOf: it matches %d alternatives, and must match only one", n))
	}
}

// choose returns how many alternatives match. If none does, the misses are those
// of the nearest that takes the value itself, and else what each asks of that.
func (m *matcher) choose(v *finding, alternatives []*subschema, value any) (matches int) {
	var near []finding
	var asked []string
	for _, inner := range alternatives {
		switch other := m.match(inner, value); {
		case other.misses == nil:
			v.join(other)
			matches++
		case other.misses[0].path != "":
			near = append(near, other)
		default:
			asked = append(asked, other.misses[0].cause)
		}
	}
	if matches == 0 && near != nil {
		v.join(slices.MinFunc(near, func(a, b finding) int { return cmp.Compare(len(a.misses), len(b.misses)) }))
	} else if matches == 0 && asked != nil {
		v.add("", oneLine(strings.Join(slices.Compact(asked), "; or "), 600))
	}
	return matches
}

// enter applies subschemas to the part of a value that has this key or index.
func (m *matcher) enter(v *finding, key, part any, all ...*subschema) {
	for _, s := range all {
		if len(v.misses) == maxMisses {
			return
		}
		v.seen[key] = true
		for _, inner := range m.match(s, part).misses {
			if i, ok := key.(int); ok {
				v.add(fmt.Sprintf("[%d]%s", i, inner.path), inner.cause)
			} else {
				v.add(fmt.Sprintf(".%.200s%s", key, inner.path), inner.cause)
			}
		}
	}
}

func (m *matcher) properties(v *finding, s *subschema, object map[string]any) {
	named := map[string][]*subschema{}
	for _, inner := range s.inner["properties"] {
		named[inner.key] = []*subschema{inner}
	}
	dependents := s.inner["dependentSchemas"]
	if m.draft7 {
		dependents = s.inner["dependencies"]
	}
	for _, inner := range dependents {
		if _, ok := object[inner.key]; ok {
			v.join(m.match(inner, object))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		apply := named[key]
		for _, inner := range s.inner["patternProperties"] {
			if inner.names().MatchString(key) {
				apply = append(apply, inner)
			}
		}
		if rest := s.inner["additionalProperties"]; apply == nil && rest != nil {
			if apply = rest; rest[0].is(false) {
				continue // the validator has named all such keys at once
			}
		}
		if apply == nil && !v.seen[key] {
			apply = s.inner["unevaluatedProperties"]
		}
		m.enter(v, key, object[key], apply...)
		for _, inner := range s.inner["propertyNames"] {
			for _, bad := range m.match(inner, key).misses {
				v.add("", "propertyNames: "+bad.cause)
			}
		}
	}
}

func (m *matcher) items(v *finding, s *subschema, array []any) {
	first, rest := s.inner["prefixItems"], s.inner["items"]
	if m.draft7 {
		if first = nil; rest != nil && s.exact("items").shape == list {
			first, rest = rest, s.inner["additionalItems"]
		}
	}
	for _, inner := range s.inner["contains"] {
		found := 0
		for i, item := range array {
			if m.match(inner, item).misses == nil {
				v.seen[i], found = true, found+1
			}
		}
		if least, most := s.bound("minContains", 1), s.bound("maxContains", len(array)); found < least || found > most {
			v.add("", fmt.Sprintf("contains: %d items match %s, and %d to %d must", found, oneLine(string(inner.appendJSON(nil)), 200), least, max(least, most)))
		}
	}
	for i, item := range array {
		apply := rest
		if i < len(first) {
			apply = first[i : i+1]
		} else if rest == nil && !v.seen[i] {
			apply = s.inner["unevaluatedItems"]
		}
		m.enter(v, i, item, apply...)
	}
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
