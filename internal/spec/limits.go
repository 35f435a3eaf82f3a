package spec

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// Lower returns the tighter of two limits, of which zero is none.
func Lower[T int | float64 | time.Duration](a, b T) T {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// amount reads a number that is fit to be a limit. A null is zero.
func (n *node) amount() (float64, bool) {
	if n.shape == null {
		return 0, true
	}
	x, err := strconv.ParseFloat(strings.Trim(n.text, "$ "), 64)
	return x, err == nil && x >= 0 && x <= math.MaxInt32
}

func (d *draft) readTurns(n *node) *Error {
	turns, ok := n.amount()
	switch {
	case !ok && fold(n.key) == "steps" && d.dialect.name != "opencode":
		d.ignore(n) // the steps of a job, in words
	case !ok || turns != math.Trunc(turns):
		return n.want("a whole number, such as 20")
	default:
		d.MaxTurns = Lower(d.MaxTurns, int(turns))
	}
	return nil
}

func (d *draft) readCost(n *node) *Error {
	dollars, ok := n.amount()
	if !ok || dollars == 0 && n.shape != null {
		return n.want("a number of dollars above zero, such as 0.5")
	}
	d.MaxCost = Lower(d.MaxCost, dollars)
	return nil
}

func (d *draft) readClock(n *node) *Error {
	if n.shape == null {
		return nil
	}
	text, want := strings.ToLower(strings.ReplaceAll(n.text, " ", "")), "a number"
	switch fold(n.key) {
	case "timeoutmins":
		text += "m"
	case "timeoutms":
		text += "ms"
	default:
		want = "a time, such as 90s, 15m or 2h"
	}
	limit, err := time.ParseDuration(text)
	if err != nil || limit < 0 {
		return n.want(want)
	}
	d.Checkpoint = Lower(d.Checkpoint, limit)
	return nil
}
