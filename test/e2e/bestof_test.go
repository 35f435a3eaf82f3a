//go:build linux

package e2e

import (
	"path/filepath"
	"testing"
)

func TestASavedBestOfNamesItsWinnerAndLosers(t *testing.T) {
	l := newLab(t, script{
		"fix it":        {shell("pwd > fix"), say("ok")},
		"Pick the best": {say(`{"reason": "It is the shortest.", "winner": 2}`)},
	})
	l.cadre("run", "worker", "fix it", "--best-of", "2", "--mode", "auto").exits(0).stderr.has("worker-1 wins")
	l.cadre("show").exits(0).stdout.has("not chosen · attempt 1", "winner · attempt 2")
	l.sh("cadre show | grep -c -e 'not chosen' -e winner").stdout.is("2\n")

	s, agents := l.service(), "/v1/sessions/"+filepath.Base(l.sessions()[0])+"/agents/"
	s.get(agents+"worker-0").field("merge_badge.label", `"Not chosen"`)
	s.get(agents+"judge-0").field("[name,merge,merge_badge]", `["judge-0"]`)
}
