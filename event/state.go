package event

import (
	"maps"
	"slices"

	"github.com/cadre/cadre/llm"
)

// State is everything that is known about a session, except its transcripts.
// The zero value is an empty session.
type State struct {
	// Seq is the Seq of the latest event that has been applied.
	Seq     int64
	Session Session
	// SystemPrompts maps the Seq of each [SystemPrompt] event to its text.
	SystemPrompts map[int64]string
	// ToolSets has the tool definitions that each [ModelReplied.ToolSet] stands for.
	ToolSets map[string][]llm.Tool
	// Agents is in the order of spawning, so a parent comes before its children.
	Agents []*Agent
	// Root is the root agent of the latest job. Each job has one root agent, which has no parent.
	// While a child that the user has resumed is at work or interrupted, it is that child.
	Root  *Agent
	Spend Spend
	// Models divides Spend by model.
	Models map[string]*Spend
	// Denied lists the calls that were denied in the latest job.
	Denied []Denial
	// GrantedRules lists the allow rules that the user has added while answering approvals.
	GrantedRules []string

	// Spawns counts the agents that were started by other agents or by their scripts.
	Spawns int
	// TurnSpawns counts the agents that models have started since the user's latest message.
	TurnSpawns int
	// UndoSeq is the Seq of the [UndoPoint] that follows the user's latest message, or 0 if there is none yet.
	UndoSeq int64

	// formerRoot names the root agent to return to once a child that the user has resumed has ended.
	formerRoot string
	byName     map[string]*Agent
}

// Agent returns the agent with the given name, or nil.
func (s *State) Agent(name string) *Agent { return s.byName[name] }

// Roots returns the root agent of each job.
func (s *State) Roots() (roots []*Agent) {
	for _, a := range s.Agents {
		if a.Parent == "" {
			roots = append(roots, a)
		}
	}
	return roots
}

// CurrentJob returns the root agent of the job that decides the session's status, and that
// continuing the session resumes. This is usually Root. But if Root is a job without the lead that has
// completed, it does not hide the lead's interrupted turn, or a job since that turn which a crash cut off.
func (s *State) CurrentJob() *Agent {
	if s.Root == nil || s.Root.Status != Completed || s.Root.Name == Lead {
		return s.Root
	}
	var latest *Agent
	for _, root := range s.Roots() {
		if (root.Crashed || root.Name == Lead) && (latest == nil || root.ReportSeq > latest.ReportSeq) {
			latest = root
		}
	}
	if latest != nil && latest.Interrupted {
		return latest
	}
	return s.Root
}

// Summary returns the summary of a session, which must have at least one agent.
func (s *State) Summary() *Summary {
	job := s.CurrentJob()
	summary := &Summary{Status: job.Status, Agents: len(s.Agents), Cost: s.Spend.Cost(), KnownCost: s.Spend.KnownCost(), VerifyFailed: job.FinalCheck().Failed()}
	if job.Crashed {
		summary.Status = Crashed
	}
	for _, a := range s.Agents {
		if a.Unmerged() {
			summary.Unmerged++
		}
	}
	return summary
}

// Path returns the names of a's ancestors, starting with the root agent, followed by a's own name.
func (s *State) Path(a *Agent) []string {
	var path []string
	for ; a != nil; a = s.Agent(a.Parent) {
		path = append(path, a.Name)
	}
	slices.Reverse(path)
	return path
}

// UnreadChildren returns the children whose latest report a has not read, oldest child first.
func (s *State) UnreadChildren(a *Agent) []*Agent {
	var children []*Agent
	for name := range a.UnreadReports {
		children = append(children, s.Agent(name))
	}
	slices.SortFunc(children, func(a, b *Agent) int { return a.Index - b.Index })
	return children
}

// WorktreeOwner returns [Lead] if the lead has a worktree, because all of the
// session's jobs then work in it. It returns "" if jobs work in the user's own directory.
func (s *State) WorktreeOwner() string {
	if lead := s.Agent(Lead); lead != nil && lead.Base != nil {
		return Lead
	}
	return ""
}

// ModelNames returns the sorted names of the models that have been billed.
func (s *State) ModelNames() []string { return slices.Sorted(maps.Keys(s.Models)) }

// Accepts reports whether e has the fields that Apply relies on, and is
// consistent with s. Only events that come from outside the process need this check.
func (s *State) Accepts(e Event) bool {
	a := s.Agent(e.Agent)
	switch b := e.Body.(type) {
	case *SessionOpened:
		return b.Session != nil
	case *AgentSpawned:
		return b.Spawn != nil && a == nil && (b.Spawn.Parent == "" || s.Agent(b.Spawn.Parent) != nil) &&
			(b.Spawn.Flow == nil || len(b.Spawn.Flow.Steps) > 0)
	case *AgentEnded:
		return b.Choice == nil || a != nil && a.Flow != nil && len(a.Children) >= len(a.Flow.Steps)
	case *QuestionAsked:
		return b.Question != nil
	case *QuestionAnswered:
		return b.Answer != nil
	case *InputAdded:
		return a != nil && b.InboxCount >= 0 && b.InboxCount <= len(a.Inbox) && b.InboxOffset >= 0
	}
	return e.Body != nil
}

// Apply updates s with the session's next event.
func (s *State) Apply(e Event) {
	s.Seq = max(s.Seq, e.Seq)
	if b, ok := e.Body.(*ModelReplied); ok && b.Tools != nil {
		put(&s.ToolSets, b.ToolSet, b.Tools)
	}
	switch b := e.Body.(type) {
	case *SessionOpened:
		s.Session = *b.Session
	case *SystemPrompt:
		put(&s.SystemPrompts, e.Seq, b.Text)
	case *UndoPoint:
		s.UndoSeq = e.Seq
	case *AgentSpawned:
		s.spawn(e, b)
	default:
		if a := s.Agent(e.Agent); a != nil {
			s.applyReview(a, e)
			s.applyLifecycle(a, e)
			s.applyTurn(a, e)
			s.applyWorktree(a, e)
		}
	}
}

// put sets a key in a map, which it creates if necessary. Maps are created
// lazily because most agents never use most of theirs.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = make(map[K]V)
	}
	(*m)[key] = value
}
