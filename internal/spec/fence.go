package spec

import "strings"

// A fence follows Markdown, line by line, into and out of blocks of code.
type fence struct {
	mark     string // that opened the block; empty outside one
	language string
}

// step takes the next line, and reports whether it opens or closes a block.
func (f *fence) step(line string) bool {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return false
	}
	rest := strings.TrimLeft(line, line[:1])
	switch mark := line[:len(line)-len(rest)]; {
	case f.mark == "" && !strings.Contains(rest, "`"):
		f.mark, f.language = mark, fold(rest)
	case f.mark != "" && rest == "" && strings.HasPrefix(mark, f.mark):
		*f = fence{}
	default:
		return false
	}
	return true
}
