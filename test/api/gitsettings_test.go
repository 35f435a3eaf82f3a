package cadre_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/cadre/cadre/llm/llmtest"
	"github.com/cadre/cadre/tool"
)

func TestAnUnpackedRepositoryRunsNoProgramUntilItIsTrusted(t *testing.T) {
	t.Parallel()
	w := newRepo(t, Script{
		"status":   {shell("git status --short"), Echo},
		"delegate": {isolated("child"), Echo},
		"child":    {Say("child ran")},
	})
	w.write("shared", "two\n")
	w.opts.Settings.Mode = tool.Ask
	has(t, w.prompt("status").Response, "M shared")

	w.write(".git/info/attributes", "shared filter=mark\n")
	w.write(".git/config", w.read(".git/config")+"[filter \"mark\"]\nclean = \"touch "+filepath.Join(w.dir, ".git/ran")+"; cat\"\n")
	// Like unpacking an archive, this gives every file a change time that git's index does not have.
	must(t, exec.Command("chmod", "-R", "u+w", w.dir).Run())
	lacks(t, w.prompt("status").Response, "M shared")
	w.opts.Settings.Mode = tool.Edit
	has(t, w.prompt("delegate").Response, "filter.mark.clean", "safe.directory")
	has(t, w.doctorSays(), "note git", "filter.mark.clean", "safe.directory")
	equal(t, w.exists(".git/ran"), false)

	w.opts.Env = append(w.opts.Env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=safe.directory", "GIT_CONFIG_VALUE_0="+w.dir)
	has(t, w.prompt("delegate").Response, "child ran")
	has(t, w.doctorSays(), "ok git")
	w.opts.Settings.Mode = tool.Ask
	has(t, w.prompt("status").Response, "M shared")
	equal(t, w.exists(".git/ran"), true)
}
