package event

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"
)

// State is a session without its transcripts. The zero value is an empty session.
type State struct {
	Seq     int64
	Session Session
	Prompts map[int64]string
	Agents  []*Agent // in the order of their first start, so callers come first
	Top     *Agent   // of the latest job. Each job has one, with no caller
	Spend   Spend
	Models  map[string]*Spend
	Denied  []Denial
	Granted []string // allow rules that the person has added

	Spawns     int  // agents started by other agents or their scripts
	TurnSpawns int  // those started by models since the person's last message
	Marked     bool // the person's files have been saved since that message

	byName map[string]*Agent
}

// Agent returns the agent of that name, or nil.
func (s *State) Agent(name string) *Agent { return s.byName[name] }

// Roots returns the top agent of each job.
func (s *State) Roots() (roots []*Agent) {
	for _, a := range s.Agents {
		if a.Parent == "" {
			roots = append(roots, a)
		}
	}
	return roots
}

// Summary says how a session that has had a job stands.
func (s *State) Summary() *Summary {
	summary := &Summary{Status: s.Top.Status, Agents: len(s.Agents), Cost: s.Spend.Cost()}
	for _, a := range s.Agents {
		if a.Unmerged() {
			summary.Unmerged++
		}
	}
	return summary
}

// Path returns the names from the top of the tree down to a.
func (s *State) Path(a *Agent) []string {
	var path []string
	for ; a != nil; a = s.Agent(a.Parent) {
		path = append(path, a.Name)
	}
	slices.Reverse(path)
	return path
}

// Unread returns the children whose latest word a has not read, oldest child first.
func (s *State) Unread(a *Agent) []*Agent {
	var children []*Agent
	for name := range a.News {
		children = append(children, s.Agent(name))
	}
	slices.SortFunc(children, func(a, b *Agent) int { return a.Index - b.Index })
	return children
}

// Accepts reports whether e has the parts that Apply relies on. Only events
// from outside the process need the check.
func (s *State) Accepts(e Event) bool {
	switch a := s.Agent(e.Agent); e.Type {
	case Opened:
		return e.Session != nil
	case Spawned:
		return e.Spawn != nil && a == nil && (e.Spawn.Parent == "" || s.Agent(e.Spawn.Parent) != nil) &&
			(e.Spawn.Flow == nil || len(e.Spawn.Flow.Steps) > 0)
	case Ended:
		return e.Choice == nil || a != nil && a.Flow != nil && len(a.Children) >= len(a.Flow.Steps)
	case Asked:
		return e.Question != nil
	case Answered:
		return e.Answer != nil
	case Told:
		return a != nil && e.Mail >= 0 && e.Mail <= len(a.Mail)
	}
	return true
}

// Apply folds e into s.
func (s *State) Apply(e Event) {
	s.Seq = max(s.Seq, e.Seq)
	switch e.Type {
	case Opened:
		s.Session = *e.Session
	case Prompted:
		put(&s.Prompts, e.Seq, e.Text)
	case Spawned:
		s.spawn(e)
	case Marked:
		s.Marked = true
	default:
		if a := s.Agent(e.Agent); a != nil {
			s.live(a, e)
			s.work(a, e)
		}
	}
}

func (s *State) spawn(e Event) {
	a := &Agent{Spawn: e.Spawn, Name: e.Agent, Index: len(s.Agents), LeafIndex: -1, Status: Queued, Started: e.Time, Begun: e.Seq, LastModel: e.Spawn.Model}
	if a.Name == Lead {
		for _, root := range s.Roots() {
			put(&a.News, root.Name, root.Said)
		}
	}
	s.Agents = append(s.Agents, a)
	put(&s.byName, a.Name, a)
	parent := s.Agent(a.Parent)
	switch {
	case parent == nil:
		a.By, s.Top = ByPerson, a
		s.TurnSpawns, s.Marked, s.Denied = 0, false, nil
		return
	case e.Origin != nil && e.Origin.Script:
		a.By, a.Models = ByScript, make(map[string]*Spend)
	case parent.Flow != nil:
		a.By = parent.By
		if i, err := strconv.Atoi(cmp.Or(e.Origin, new(Origin)).CallID); err == nil {
			if earlier := parent.Leaf(i); earlier != nil {
				earlier.LeafIndex = -1
			}
			a.LeafIndex = i
		}
	}
	parent.Children = append(parent.Children, a)
	if a.Flow == nil && a.By != ByPerson {
		s.Spawns++
	}
	if a.Flow == nil && a.By == ByModel {
		s.TurnSpawns++
	}
	s.link(a, e.Origin)
}

func (s *State) link(a *Agent, o *Origin) {
	parent := s.Agent(a.Parent)
	if parent == nil || o == nil || o.Script {
		return
	}
	if parent.Waves[o.CallID] == nil {
		put(&parent.Waves, o.CallID, &Wave{Background: o.Background})
	}
	wave := parent.Waves[o.CallID]
	wave.Children = append(wave.Children, a)
}

// live folds the events of an agent's life in the tree.
func (s *State) live(a *Agent, e Event) {
	switch e.Type {
	case Resumed:
		s.resume(a, e)
	case Moved:
		a.Status = e.Status
	case Ended:
		a.Status, a.Response, a.Error, a.Interrupted = e.Status, e.Text, e.Error, e.Interrupted
		a.Stopped, a.Question, a.Answer, a.Doing = e.Time, nil, nil, ""
		a.Evidence, a.Notes, a.Halt = e.Evidence, e.Notes, ""
		a.Data, a.Choice = e.Data, e.Choice
		a.passOver()
		s.announce(a, e.Seq)
	case Mailed:
		a.Mail = append(a.Mail, e.Text)
		if a.Parent == "" && e.From == "" {
			s.TurnSpawns, s.Marked = 0, false
		}
	case Withdrawn:
		if i := slices.Index(a.Mail, e.Text); i >= 0 {
			a.Mail = slices.Concat(a.Mail[:i], a.Mail[i+1:])
		}
	case Asked:
		a.Question, a.AskedAt, a.Answer = e.Question, e.Seq, nil
		if e.Question.Kind == ForCaller {
			s.announce(a, e.Seq)
		}
	case Answered:
		a.Answer = e.Answer
		s.retract(a)
		if e.Answer.Yes && e.Answer.Always && a.Question != nil {
			s.Granted = append(s.Granted, a.Question.Rules...)
		}
	case Halted:
		a.Halt = e.Error
	case Isolated:
		a.Worktree, a.Merge, a.Prepared = e.Worktree, "", a.Prepared && !e.Fresh
	case Prepared:
		a.Prepared = true
	case Merged:
		a.Merge = e.Text
	case Verified:
		a.Check, a.CheckedAt = e.Check, e.Seq
	}
}

func (s *State) resume(a *Agent, e Event) {
	s.link(a, e.Origin)
	if e.Spawn != nil {
		a.Spawn, a.LastModel = e.Spawn, e.Spawn.Model
	}
	if !a.Status.Live() {
		a.Status, a.Response, a.Error, a.Interrupted, a.Stopped = Queued, "", "", false, time.Time{}
		a.Data, a.Choice = nil, nil
		s.retract(a)
	} else if e.Origin == nil {
		a.Status = Queued // after a crash
	}
	if a.Parent == "" {
		s.Top = a
	}
	if e.Fresh {
		a.JobTurns, a.Begun = 0, e.Seq
		if a.Parent == "" {
			s.Denied = nil
		}
	}
}

// passOver marks the attempts that lost a best of N, whose branches nobody need merge.
func (a *Agent) passOver() {
	if a.Choice == nil || a.Choice.Winner == "" {
		return
	}
	for _, attempt := range a.Children {
		if attempt.Name != a.Choice.Winner {
			attempt.Merge = "lost"
		}
	}
}

// reader returns who gets a's reports, or nil. The lead gets those of the person's other jobs.
func (s *State) reader(a *Agent) *Agent {
	parent := s.Agent(a.Parent)
	switch {
	case parent == nil && a.Name != Lead:
		return s.Agent(Lead)
	case a.By == ByScript && parent.Flow == nil && a.Status != Canceled: // else its script may have gone without the results
		return nil
	}
	return parent
}

func (s *State) announce(a *Agent, seq int64) {
	a.Said = seq
	if reader := s.reader(a); reader != nil {
		put(&reader.News, a.Name, seq)
	}
}

func (s *State) retract(a *Agent) {
	if reader := s.reader(a); reader != nil {
		delete(reader.News, a.Name)
	}
}

// ModelNames returns the models that have been billed, sorted.
func (s *State) ModelNames() []string { return slices.Sorted(maps.Keys(s.Models)) }

// put makes maps at first need, since most agents have no use for most of theirs.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = make(map[K]V)
	}
	(*m)[key] = value
}
