package cadre_test

import (
	"testing"

	. "github.com/cadre/cadre/llm/llmtest"
	"github.com/cadre/cadre/tool"
)

func TestAnAskRuleForAPathCoversSearchesAndCommands(t *testing.T) {
	t.Parallel()
	w := newRepo(t, Script{
		"grep":      {Call("grep", Args{"pattern": "pay"}), Echo},
		"named":     {Call("grep", Args{"pattern": "pay", "path": "private"}), Echo},
		"cat":       {shell("cat private/staff"), Echo},
		"recursive": {shell("grep -r pay ."), Echo},
		"append":    {shell("echo x >>notes"), Echo},
		"other":     {shell("git diff; cat notes"), Echo},
	})
	w.write("private/staff", "pay SALARY\n")
	w.write("notes", "pay day\n")
	w.opts.Settings.Mode, w.opts.Settings.Ask = tool.Auto, []string{"read:private", "write:notes"}
	for _, prompt := range []string{"grep", "other"} {
		shown := w.prompt(prompt).Response
		has(t, shown, "pay day")
		lacks(t, shown, "SALARY")
	}
	for _, prompt := range []string{"named", "cat", "recursive", "append"} {
		has(t, w.prompt(prompt).Response, "ask rule")
	}
	equal(t, w.read("notes"), "pay day\n")

	w.opts.Yes = true
	has(t, w.prompt("named").Response, "SALARY")
	has(t, w.prompt("cat").Response, "SALARY")
}
