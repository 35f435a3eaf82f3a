package workspace

import (
	"encoding/binary"
	"maps"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	maxSieve  = 4 << 20 // bytes
	stateSize = 2 << 10
	edgeSize  = 32
)

// An automaton is a compiled pattern, which sieves share.
type automaton struct {
	*syntax.Prog
	cuts []rune // in order; past ASCII, it treats all characters from one up to the next alike
}

func newAutomaton(re *syntax.Regexp) (*automaton, error) {
	prog, err := syntax.Compile(re.Simplify())
	if err != nil {
		return nil, err
	}
	cuts := map[rune]bool{utf8.RuneSelf: true}
	var cut func(*syntax.Regexp)
	cut = func(re *syntax.Regexp) {
		for _, r := range re.Rune { // a bound of a class, or a letter that may stand for its other cases
			for other := unicode.SimpleFold(r); ; other = unicode.SimpleFold(other) {
				if cuts[other], cuts[other+1] = true, true; other == r {
					break
				}
			}
		}
		for _, sub := range re.Sub {
			cut(sub)
		}
	}
	cut(re)
	return &automaton{prog, slices.Sorted(maps.Keys(cuts))}, nil
}

// A sieve finds matching lines at one look-up a byte. It is a DFA, built as the
// text calls for it. Once it is full, it also lets through the lines that would
// need more of it. A sieve is for one goroutine.
type sieve struct {
	*automaton
	start  *state
	states map[string]*state
	edges  map[edge]*state // nil where a match ends
	size   int
}

// A state is what a line has matched so far.
type state struct {
	next [256]*state // the edges that take one byte, and need no look at what follows
	pcs  []uint32    // the instructions that wait
	last rune        // stands for the character before, as far as ^ and \b can tell
}

type edge struct {
	from *state
	by   rune
}

func newSieve(p *automaton) *sieve {
	s := &sieve{automaton: p, states: map[string]*state{}, edges: map[edge]*state{}}
	s.start = s.state(nil, -1)
	return s
}

func (s *sieve) full() bool { return s.size >= maxSieve }

// index returns an offset in the first line of text that gets through, or -1.
func (s *sieve) index(text []byte) int {
	at := s.start
	for i := 0; i < len(text); {
		if next := at.next[text[i]]; next != nil {
			at = next
			i++
			continue
		}
		r, width := utf8.DecodeRune(text[i:])
		if r == '\r' && i+1 < len(text) && text[i+1] == '\n' {
			r, width = '\n', 2
		}
		next := s.follow(at, r)
		if next == nil {
			return i
		}
		if text[i] < utf8.RuneSelf && text[i] != '\r' {
			at.next[r] = next
		}
		at, i = next, i+width
	}
	if at != s.start && s.follow(at, '\n') == nil {
		return len(text) - 1
	}
	return -1
}

// follow returns the state after r, or nil if the line gets through.
func (s *sieve) follow(from *state, r rune) *state {
	if r >= utf8.RuneSelf {
		after, _ := slices.BinarySearch(s.cuts, r+1)
		r = s.cuts[after-1]
	}
	next, known := s.edges[edge{from, r}]
	if !known && !s.full() {
		next = s.step(from, r)
		s.edges[edge{from, r}] = next
		s.size += edgeSize
	}
	return next
}

// step runs the program over r, for the matches under way and one that starts here.
func (s *sieve) step(from *state, r rune) *state {
	if r == '\n' {
		r = -1 // each line is a text of its own
	}
	holds := syntax.EmptyOpContext(from.last, r)
	var pcs []uint32
	seen := map[uint32]bool{}
	for todo := append([]uint32{uint32(s.Start)}, from.pcs...); len(todo) > 0; todo = todo[1:] {
		if seen[todo[0]] {
			continue
		}
		seen[todo[0]] = true
		switch inst := &s.Inst[todo[0]]; inst.Op {
		case syntax.InstMatch:
			return nil
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				todo = append(todo, inst.Out)
			}
		default:
			if inst.MatchRune(r) {
				pcs = append(pcs, inst.Out)
			}
		}
	}
	switch {
	case r == -1:
		return s.start
	case syntax.IsWordChar(r):
		return s.state(pcs, 'a')
	}
	return s.state(pcs, ' ')
}

// state returns the one state that has these fields.
func (s *sieve) state(pcs []uint32, last rune) *state {
	slices.Sort(pcs)
	pcs = slices.Compact(pcs)
	key, _ := binary.Append([]byte{byte(last)}, binary.NativeEndian, pcs)
	if s.states[string(key)] == nil {
		s.states[string(key)] = &state{pcs: pcs, last: last}
		s.size += stateSize + 2*len(key)
	}
	return s.states[string(key)]
}
