package tui

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/llm/llmtest"
)

func TestTheTreeFindsAFailureThatIsFoldedAway(t *testing.T) {
	hang := llmtest.Await[int](nil)
	r := newRig(t, llmtest.Script{
		"job": {llmtest.Tasks("slow", "group")}, "group": {llmtest.Tasks("slow", "broken"), hang}, "slow": {hang},
		"broken": {llmtest.Fail(&llm.Error{Status: 400, Message: "no good"})},
	})
	r.types("job\r")
	r.sees("1 failed")
	r.Update(tea.KeyPressMsg{Code: 't', Mod: tea.ModCtrl})
	r.sees("broken")
	tree := r.pages.top().(*treePage)
	tree.cursorID = "lead"
	if r.types("h"); strings.Contains(r.screen(), "broken") {
		t.Fatalf("the lead is not folded:\n%s", r.screen())
	}
	r.types("f")
	if r.sees("broken"); tree.subject().Description != "broken" {
		t.Errorf("the cursor is on %s", tree.cursorID)
	}
	r.types("F")
	if r.sees("Failed agents"); len(tree.rows) != 3 {
		t.Errorf("the filter leaves more than the failure and its ancestors:\n%s", r.screen())
	}
	r.types("F")
	r.sees("slow")
}
