//go:build linux

package e2e

import (
	"fmt"
	"testing"
)

// withInstantAgent adds acp/instant, which reports no usage, to the user's settings.
func (l *lab) withInstantAgent() *lab {
	l.write(userSettings, l.read(userSettings)+fmt.Sprintf("[acp.instant]\ncommand = ['sh', '-c', %q]\n", instantAgent))
	return l
}

func TestAnEditorIsNotToldThatUnknownUsageIsZero(t *testing.T) {
	e := newLab(t, nil).withInstantAgent().editor("--model", "acp/instant", "--mode", "edit", "--yes")
	response, err := e.try(e.newSession(), "go")
	must(t, err)
	equal(t, e.text("agent_message_chunk"), "done")
	equal(t, response.Usage, nil)
}

func TestConsoleShowsUnknownUsageAsUnknown(t *testing.T) {
	l := newSoleLab(t, nil).withInstantAgent()
	l.cadre("-p", "Instant", "--model", "acp/instant", "--mode", "edit", "--yes").exits(0).stderr.has("tokens unknown")
	page := l.service().console("")
	page.click("#sidebar a", "Instant")
	page.click(".tabs a", "Timeline")
	page.sees(".models tr", "1\tunknown\tunknown\tunknown\tunknown")
}
