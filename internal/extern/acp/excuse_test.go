package acp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/extern/acp"
)

func TestAnExcuseIsToldFromAnAnswer(t *testing.T) {
	const task, login, limit, answer = "Fix the flaky test.", "is not signed in", "usage limit", "<nil>"
	for _, c := range []struct{ task, reply, want string }{
		{task, "Not logged in · Please run /login", login},
		{task, "Invalid API key. Please run /login", login},
		{task, "\x1b[31mError: authentication required\x1b[0m", login},
		{task, "You need to sign in first. Visit https://example.com/device and enter ABCD.", login},
		{task, "Welcome!\nPlease log in to continue.", login},
		{task, "Run `lab auth login` to get started.", login},
		{task, "You're not authenticated.", login},
		{task, "You've hit your weekly usage limit. It resets on Monday.", limit},
		{task, "Quota exceeded.", limit},
		{task, "The test fails when the user is not logged in.", answer},
		{task, "I fixed the login test.", answer},
		{task, "Please log in." + strings.Repeat(" That is what the page says.", 30), answer},
		{"Fix the login page, which says Not logged in.", "Not logged in · Please run /login", login},
		{"Add a rate limit.", "You've hit your usage limit.", limit},
		{`Which is clearer, "Please sign in again." or "Session over."?`, "Please sign in again.", answer},
	} {
		if got := fmt.Sprint((&acp.Program{Name: "lab"}).CheckReply(c.task, c.reply)); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.reply, got, c.want)
		}
	}
}
