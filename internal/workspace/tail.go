package workspace

import (
	"slices"
	"sync"
)

// MaxTail is the most bytes that a [Tail] keeps.
const MaxTail = 2 << 10

// A Tail keeps the end of what is written to it, such as a program's last words
// on stderr. The zero value is empty. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

// Write never fails.
func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = slices.Delete(t.text, 0, max(len(t.text)-MaxTail, 0))
	return len(p), nil
}

// String returns what is kept, which may start inside a character.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}
