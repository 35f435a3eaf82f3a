package wasm

import "github.com/tetratelabs/wazero/experimental"

// smallMemory is the most that a module's memory is copied for as it grows.
const smallMemory = 32 << 20

// A memory takes the place of wazero's, whose copies on the way to the limit
// add up to several times that. A large one gets all its room at once, and the
// system backs only the pages that are used.
type memory struct{ bytes []byte }

func newMemory(_, _ uint64) experimental.LinearMemory { return new(memory) }

func (m *memory) Reallocate(size uint64) []byte {
	if size > uint64(cap(m.bytes)) {
		room := min(2*size, smallMemory)
		if size > smallMemory {
			room = maxMemory
		}
		m.bytes = append(make([]byte, 0, room), m.bytes...)
	}
	m.bytes = m.bytes[:size]
	return m.bytes
}

func (m *memory) Free() { m.bytes = nil }
