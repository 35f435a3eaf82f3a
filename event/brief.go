package event

import "strings"

// Brief returns a Spawned event's task, without the paragraph in which the runtime says where the agent is.
func (e Event) Brief() string {
	if e.Text != "" || e.Message == nil {
		return e.Text
	}
	_, brief, _ := strings.Cut(e.Message.Text, "\n\n")
	return strings.TrimSpace(brief)
}
