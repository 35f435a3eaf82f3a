//go:build linux

package e2e

import "testing"

func TestShowAndSessionsCountTheBranchOfACrashedAgent(t *testing.T) {
	for name, c := range map[string]struct{ start, settle []string }{
		"a child that is merged": {[]string{"-p", "Go"}, []string{"merge", "worker-0"}},
		"a root that is cleaned": {[]string{"run", "worker", "edit"}, []string{"clean", "--force"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := killedWorker(t, c.start...)
			refs := l.sh("git for-each-ref").stdout.String()
			l.cadre("show").exits(0).stdout.has("not merged (see `cadre merge`): sub-agent/worker-0")
			l.cadre("sessions", "--output-format=json").field("sessions.0.unmerged", "1")
			l.sh("git for-each-ref").stdout.is(refs)

			l.cadre(c.settle...).exits(0)
			l.cadre("show").exits(0).stdout.lacks("not merged")
			l.cadre("sessions", "--output-format=json").stdout.lacks("unmerged")
		})
	}
}
