package cadre_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cadre/cadre"
	. "github.com/cadre/cadre/llm/llmtest"
)

func TestABackgroundCommandsFilesAreListedAsChanged(t *testing.T) {
	t.Parallel()
	w := newRepo(t, nil)
	w.write("later.sh", `until test -e go; do sleep 0.02; done; echo new > late; sleep 600`)
	w.model("test/main", Script{
		"go":   {Tasks("work"), Say("done")},
		"work": {Call("shell", Args{"command": "sh later.sh", "background": true}), write("go", "x"), w.waitUntil(func() bool { return w.exists("late") }, Say("ok"))},
	})
	equal(t, fmt.Sprint(w.prompt("go").Agent("general-0").FilesChanged), "[go late]")
	report := w.last("go").News()
	has(t, report, "2 files changed")
	lacks(t, report, "could change more")
}

func TestAMergeBringsTheFilesThatItsVerifyPassed(t *testing.T) {
	for name, c := range map[string]struct{ verify, want string }{
		"formats":       {"echo formatted > f", "true formatted"},
		"formats other": {"echo formatted > g", "true agent formatted"},
		"breaks":        {"grep -q agent f && echo broken > f", "false old"},
		"never settles": {"echo more >> f", "false old"},
		"reports":       {"echo ran > report", "true agent"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newRepo(t, Script{"go": {isolated("work"), Say("done")}, "work": {shell("echo agent > f"), Say("ok")}})
			w.write("f", "old\n")
			w.write("g", "")
			w.commit()
			w.prompt("go")
			w.opts.Settings.Verify = c.verify
			repo, err := cadre.OpenRepository(w.ctx, w.opts)
			must(t, err)
			branches, err := repo.Branches(w.ctx, "all")
			must(t, err)
			merges, err := repo.Merge(w.ctx, branches)
			must(t, err)
			equal(t, strings.Join(strings.Fields(fmt.Sprint(merges[0].OK, " ", w.read("f"), w.read("g"), w.read("report"))), " "), c.want)
			equal(t, w.git("status --porcelain"), "")
			branches, err = repo.Branches(w.ctx, "general-0")
			must(t, err)
			equal(t, branches[0].VerifyFailed, !merges[0].OK)
		})
	}
}

func TestAResumedChildsCommitHasItsOwnSubjectAndItsBranchItsLatestVerdict(t *testing.T) {
	t.Parallel()
	w := newRepo(t, nil)
	failing := func(want bool, next Step) Step {
		return func(turn *Turn) error {
			repo, err := cadre.OpenRepository(w.ctx, w.opts)
			if err != nil {
				return err
			}
			branches, err := repo.Branches(w.ctx, "")
			if err != nil || branches[0].VerifyFailed != want {
				t.Errorf("branches = %+v, %v; want VerifyFailed %v", branches, err, want)
			}
			return next(turn)
		}
	}
	w.model("test/main", Script{
		"go":   {isolated("work"), failing(true, Call("task", Args{"resume": "general-0", "prompt": "Fix the test."})), failing(false, Say("done"))},
		"work": {write("f", "bad"), Say("ok"), shell("echo good > f"), Say("fixed")},
	})
	w.opts.Settings.Verify = "! grep -q bad f"
	w.prompt("go")
	equal(t, w.git("log -2 --format=%s sub-agent/general-0"), "Fix the test\nwork\n")
}
