package tui

// A spot is a line of a block.
type spot struct{ block, line int }

func (s spot) before(other spot) bool {
	return s.block < other.block || s.block == other.block && s.line < other.line
}

// A scroller is a window on blocks. It goes by spots rather than by line
// numbers, so it never needs the height of a block that is out of view.
type scroller struct {
	top    spot
	follow bool // it stays at the end as that moves
	shift  int  // lines to scroll by in the next frame
	reveal *int // a block to bring into view in the next frame

	shown  []spot // in the latest frame
	height int
}

// key scrolls by one of the keys that every page has, and reports whether it is one.
func (s *scroller) key(key string) bool {
	switch key {
	case "pgup":
		s.shift -= max(s.height-2, 1)
	case "pgdown":
		s.shift += max(s.height-2, 1)
	case "home":
		s.top, s.follow = spot{}, false
	case "end":
		s.follow = true
	default:
		return false
	}
	return true
}

func (s *scroller) scroll(lines int) { s.shift += lines }

func (s *scroller) draw(blocks []block, c canvas, height int) (lines []string) {
	drawn := map[int][]string{}
	w := window{len(blocks), func(i int) []string {
		if _, ok := drawn[i]; !ok {
			drawn[i] = blocks[i].draw(c)
		}
		return drawn[i]
	}}
	s.settle(w, height)
	s.shown, s.height = s.shown[:0], height
	for at := w.move(s.top, 0); len(lines) < height && at.block < w.count; at = w.move(at, 1) {
		lines, s.shown = append(lines, w.lines(at.block)[at.line]), append(s.shown, at)
	}
	return lines
}

// settle moves the top as has been asked for, but never past the last window-full.
func (s *scroller) settle(w window, height int) {
	end := w.move(spot{w.count, 0}, -height)
	if s.follow || end.before(s.top) {
		s.top = end
	}
	s.top = w.move(s.top, s.shift)
	if s.reveal != nil && *s.reveal < w.count {
		if least := w.move(spot{*s.reveal + 1, 0}, -height); s.top.before(least) {
			s.top = least
		}
		if start := (spot{*s.reveal, 0}); start.before(s.top) {
			s.top = start
		}
	}
	if s.shift, s.reveal, s.follow = 0, nil, !s.top.before(end); s.follow {
		s.top = end
	}
}

type window struct {
	count int
	lines func(block int) []string
}

// move returns the spot so many lines on, which is a real line unless it is past the last.
func (w window) move(s spot, by int) spot {
	for s.line += by; s.line < 0 && s.block > 0; s.line += len(w.lines(s.block)) {
		s.block--
	}
	for s.line = max(s.line, 0); s.block < w.count && s.line >= len(w.lines(s.block)); s.block++ {
		s.line -= len(w.lines(s.block))
	}
	return s
}
