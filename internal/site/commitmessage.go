package site

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/supervisor"
)

const maxSubject = 72

// commitMessage returns the message for the commit of an agent's work, which is normally the
// agent's task. The lead, and an agent that has committed before, use the first line of their
// latest follow-up message instead.
func (p *Pool) commitMessage(agent *supervisor.Agent) string {
	task := cmp.Or(agent.Spawn.Purpose, agent.Spawn.Description, "Work of "+agent.Name)
	agent.View(func(self *event.Agent) {
		followUp, _, _ := strings.Cut(strings.TrimSpace(self.FollowUp), "\n")
		if self.Evidence != nil || self.Name == event.Lead && followUp != "" {
			task = cmp.Or(followUp, "Continue: "+task)
		}
	})
	task = strings.TrimSpace(p.Redact(task))
	subject := subjectOf(task)
	if subject == strings.TrimRight(strings.Join(strings.Fields(task), " "), ".:") {
		return subject
	}
	return subject + "\n\n" + task
}

// subjectOf returns the first line of a task. One that is too long is cut after a sentence, or else after a word.
func subjectOf(task string) string {
	line, _, _ := strings.Cut(task, "\n")
	line = strings.TrimRight(strings.Join(strings.Fields(line), " "), ".:")
	start := fmt.Sprintf("%.*s", maxSubject, line)
	if start == line {
		return line
	}
	if end := strings.LastIndex(start, ". "); end > 0 {
		return start[:end]
	}
	if end := strings.LastIndexByte(start, ' '); end > 0 {
		start = start[:end]
	}
	return start + "…"
}
