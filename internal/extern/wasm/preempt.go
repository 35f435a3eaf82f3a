package wasm

import (
	"encoding/binary"
	"slices"
)

// preemptible returns module with an empty loop at the start of each function.
// wazero notices a stop only at a loop, so recursion without one would outlast
// its time, and hold up the whole process at the next garbage collection.
// What is malformed is left as it is, for the compiler to refuse.
func preemptible(module []byte) []byte {
	const header, codeSection = 8, 10
	for rest := module[min(header, len(module)):]; len(rest) > 0; {
		content, after, ok := sized(rest[1:])
		if !ok {
			break
		}
		if rest[0] == codeSection {
			return append(appendSized(slices.Clone(module[:len(module)-len(rest)+1]), withLoops(content)), after...)
		}
		rest = after
	}
	return module
}

func withLoops(section []byte) []byte {
	count, rest := number(section)
	out := binary.AppendUvarint(nil, count)
	for len(rest) > 0 {
		body, after, ok := sized(rest)
		if !ok {
			return section
		}
		// Each group of locals is a count and a type. A type of one byte reads as a number.
		groups, code := number(body)
		for i := uint64(0); i/2 < groups && len(code) > 0; i++ {
			_, code = number(code)
		}
		const emptyLoop = "\x03\x40\x0b"
		out, rest = appendSized(out, slices.Concat(body[:len(body)-len(code)], []byte(emptyLoop), code)), after
	}
	return out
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
