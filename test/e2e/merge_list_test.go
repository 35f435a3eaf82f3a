//go:build linux

package e2e

import (
	"testing"

	"github.com/cadre/cadre/llm/llmtest"
)

func TestMergeDoesNotListWhatAnAgentHasMerged(t *testing.T) {
	merge := func(agent string) llmtest.Step { return call("merge", args{"agent": agent}) }
	for name, c := range map[string]struct {
		steps []llmtest.Step
		want  string
	}{
		"it merges both":          {[]llmtest.Step{merge("all")}, `["general-0"]`},
		"it merges one":           {[]llmtest.Step{merge("worker-0")}, `["general-0","worker-1"]`},
		"it rewrites their work":  {[]llmtest.Step{write("own", "x\n"), merge("all"), shell("echo other > a")}, `["general-0"]`},
		"it has the work already": {[]llmtest.Step{write("a", "a\n"), merge("all")}, `["general-0"]`},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, script{
				"split":  append(append([]llmtest.Step{isolatedWorker("first"), isolatedWorker("second")}, c.steps...), say("Done.")),
				"first":  {write("a", "a\n"), say("Done.")},
				"second": {write("b", "b\n"), say("Done.")},
			})
			l.cadre("run", "general", "split", "--mode=auto", "--isolate").exits(0)
			l.cadre("merge", "--output-format=json").field("branches.#.name", c.want)
			l.cadre("merge", "worker-0", "--preview").exits(0).stdout.has("+a")
		})
	}
}
