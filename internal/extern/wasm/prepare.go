package wasm

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// wazero allocates for these whatever a module declares, outside the limit on its memory.
const (
	maxEntries = 1_000_000 // of a section, or of the table
	maxLocals  = 50_000    // of a function
)

// prepare refuses a module that declares too much, and makes the rest preemptible.
// What is malformed is left as it is, for the compiler to refuse.
func prepare(module []byte) (out []byte, err error) {
	const header, customSection, tableSection, codeSection = 8, 0, 4, 10
	out, rest := slices.Clone(module[:min(header, len(module))]), module[min(header, len(module)):]
	for len(rest) > 0 && string(out[:4]) == "\x00asm" {
		content, after, ok := sized(rest[1:])
		if !ok {
			break
		}
		section := rest[:len(rest)-len(after)]
		switch count, entries := number(content); {
		case rest[0] != customSection && count > maxEntries:
			return nil, fmt.Errorf("it has a section of over %d entries; make it smaller", maxEntries)
		case rest[0] == tableSection && count > 0 && !smallTable(entries):
			return nil, fmt.Errorf("it declares a table of over %d entries, or of other than functions; make it smaller", maxEntries)
		case rest[0] == codeSection:
			if content, err = withLoops(content); err != nil {
				return nil, err
			}
			section = appendSized([]byte{codeSection}, content)
		}
		out, rest = append(out, section...), after
	}
	return append(out, rest...), nil
}

// smallTable looks at the first table. Without reference types there is no other, and it cannot grow.
func smallTable(table []byte) bool {
	const functions = 0x70
	size, _ := number(table[min(2, len(table)):]) // after its type, and whether it has a maximum
	return len(table) > 2 && table[0] == functions && size <= maxEntries
}

// withLoops puts an empty loop at the start of each function. wazero notices a
// stop only at a loop, so recursion without one would outlast its time, and hold
// up the whole process at the next garbage collection.
func withLoops(section []byte) ([]byte, error) {
	count, rest := number(section)
	out := binary.AppendUvarint(nil, count)
	for len(rest) > 0 {
		body, after, ok := sized(rest)
		if !ok {
			return section, nil
		}
		groups, code := number(body)
		for locals, n := uint64(0), uint64(0); groups > 0 && len(code) > 0; groups-- {
			n, code = number(code)
			_, code = number(code) // their type, which as one byte reads as a number
			if locals += min(n, maxLocals+1); locals > maxLocals {
				return nil, fmt.Errorf("it has a function with over %d locals; split it", maxLocals)
			}
		}
		const emptyLoop = "\x03\x40\x0b"
		out, rest = appendSized(out, slices.Concat(body[:len(body)-len(code)], []byte(emptyLoop), code)), after
	}
	return out, nil
}

// number reads a LEB128. After a bad one, nothing is left.
func number(data []byte) (n uint64, rest []byte) {
	n, width := binary.Uvarint(data)
	if width <= 0 {
		return 0, nil
	}
	return n, data[width:]
}

// sized reads a length, and that many bytes.
func sized(data []byte) (content, rest []byte, ok bool) {
	n, rest := number(data)
	if rest == nil || n > uint64(len(rest)) {
		return nil, nil, false
	}
	return rest[:n], rest[n:], true
}

func appendSized(to, content []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(content))), content...)
}
