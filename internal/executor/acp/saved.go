package acp

import (
	_ "embed" // for the prompts
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
)

var (
	//go:embed prompts/interrupted.txt
	interruptedText string
	//go:embed prompts/history.txt
	historyText string
	//go:embed prompts/marker.txt
	markerText string
)

// A savedSession links an agent's transcript to the program's own session. It is stored beside
// the program's session files and not in the journal, because it is of no use without them.
type savedSession struct {
	// Model is the name under which the program ran.
	Model string `json:"model"`
	// ID is the program's ID for the session, or "" if there is no session to continue.
	ID string `json:"id"`
	// Seen is how many of the transcript's messages the session contains.
	Seen int `json:"seen"`
	// Running is set while the program runs, so it is still set after a crash.
	Running bool `json:"running"`
	// Cost is the cost of the whole session in dollars, as the program last reported it.
	Cost float64 `json:"cost_usd"`
	// Settings lists the files with protected names that existed when the program started. It is nil
	// if the program could not write.
	Settings []string `json:"settings"`

	path    string
	history *event.Transcript
	// existed is set if the agent has had a session before.
	existed bool
	// crashed is set if cadre ended while the program ran.
	crashed bool
}

// loadSession returns the session that dir has for the named model. A session is not continued if
// another model has added to the transcript since.
func loadSession(dir, model string, history *event.Transcript) *savedSession {
	s := &savedSession{path: filepath.Join(dir, "session.json"), history: history}
	text, err := os.ReadFile(s.path)
	usable := err == nil && json.Unmarshal(text, s) == nil && s.Model == model && s.Seen >= 0 && s.Seen <= len(history.Messages)
	answered := 0 // how many messages there are up to the last one that is not the user's
	for i, m := range history.Messages {
		if m.Role != llm.User {
			answered = i + 1
		}
	}
	s.existed = err == nil || answered > 0
	switch {
	case !usable, !s.Running && answered > s.Seen:
		s.ID = ""
	case s.Running:
		s.Seen = max(s.Seen, answered)
	}
	s.Model, s.crashed, s.Running = model, s.Running, false
	return s
}

// open notes that the program has opened the session with the given ID. A new session may have the
// ID of the saved one, because some programs number their sessions from each start.
func (s *savedSession) open(id string, continued bool) error {
	if !continued {
		s.ID, s.Seen, s.Cost = id, 0, 0
	}
	s.Running = true
	return s.save()
}

// close notes that the program has ended.
func (s *savedSession) close() {
	if s.Running {
		s.Running = false
		_ = s.save() // The next run then treats this one as a crash, which loses nothing.
	}
}

func (s *savedSession) save() error {
	text, _ := json.Marshal(s) // Strings and finite numbers always marshal.
	if err := os.WriteFile(s.path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(s.path+".new", s.path)
}

// costSince returns what the session has cost since the last call, given its total cost. It returns
// nil unless the total has risen, because a program on a subscription may report no cost as 0.
func (s *savedSession) costSince(total float64) *float64 {
	if total < s.Cost && total > 0 { // The program counts from its own start.
		s.Cost = 0
	}
	if total <= s.Cost {
		return nil
	}
	added := total - s.Cost
	s.Cost = total
	return &added
}

// unseen returns the prompt that has what the session lacks. A new session first gets the system
// prompt, and any earlier part of the conversation.
func (s *savedSession) unseen(system string) (blocks []sdk.ContentBlock) {
	messages := s.history.Messages[s.Seen:]
	isReply := func(m *llm.Message) bool { return m.Role == llm.Assistant }
	replay := s.Seen == 0 && slices.ContainsFunc(messages, isReply)
	var parts []string
	if s.Seen == 0 && system != "" {
		parts = append(parts, system)
	}
	if replay {
		parts = append(parts, historyText)
	}
	for _, m := range messages {
		switch {
		case m.Role == llm.User:
			parts = append(parts, m.Text)
			for _, image := range m.Images {
				blocks = append(blocks, sdk.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.MediaType))
			}
		case replay && isReply(m):
			parts = append(parts, describeReply(m))
		}
	}
	if last := s.history.Messages[len(s.history.Messages)-1]; last.Role != llm.User || len(parts) == 0 {
		parts = append(parts, interruptedText)
	}
	// A program takes a prompt that starts with a slash for one of its own commands.
	text := strings.TrimSpace(strings.Join(parts, "\n\n"))
	if strings.HasPrefix(text, "/") {
		text = event.RuntimeMark + " Message:\n" + text
	}
	return slices.Insert(blocks, 0, sdk.TextBlock(text))
}

func describeReply(m *llm.Message) string {
	var lines []string
	if m.Text != "" {
		lines = append(lines, event.RuntimeMark+" You said:\n"+m.Text)
	}
	for _, call := range m.Calls {
		lines = append(lines, fmt.Sprintf("%s You called %s %.300s", event.RuntimeMark, call.Name, call.Args))
	}
	return strings.Join(lines, "\n")
}
