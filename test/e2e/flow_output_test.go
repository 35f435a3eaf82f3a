//go:build linux

package e2e

import "testing"

func TestAStepAtItsLimitGetsItsHeadingAndReason(t *testing.T) {
	l := newLab(t, script{
		"do loop": {write("a", "x"), write("b", "x"), write("c", "x"), write("d", "x")},
		"do ok":   {say("fine")},
	})
	p := l.cadre("map", "worker", "do {item}", "loop", "ok", "--mode", "edit", "--max-turns", "2").exits(3)
	p.stdout.has("## loop\n\n(limit: ", "## ok\n\nfine")
	p.stdout.lacks("gave no answer")
}
