package event

import "time"

// A Prompt is a message with which the user has started one of an agent's jobs.
type Prompt struct {
	// Seq and Time are those of the job's first event.
	Seq  int64
	Time time.Time
	Text string
}

// PromptsIn returns the prompts in a root agent's events, oldest first.
func PromptsIn(events []Event) (prompts []Prompt) {
	var resumed Event
	for _, e := range events {
		switch b := e.Body.(type) {
		case *AgentSpawned:
			prompts = append(prompts, Prompt{e.Seq, e.Time, b.Task})
		case *AgentResumed:
			resumed = e
		case *MessageQueued:
			if b.NewJob && b.Sender == FromUser {
				prompts = append(prompts, Prompt{resumed.Seq, resumed.Time, b.Text})
			}
		}
	}
	return prompts
}

// A ForkSource is a session whose conversation, up to a point in time, another session has copied.
type ForkSource struct {
	ID    string    `json:"id"`
	Until time.Time `json:"until"`
}

// Covers reports whether s's conversation includes what happened at the given time in the session
// named id. It does if that session is s itself, or if s was forked from it after that time.
func (s *Session) Covers(id string, at time.Time) bool {
	for _, source := range s.ForkedFrom {
		if source.ID == id {
			return at.Before(source.Until)
		}
	}
	return id == s.ID
}
