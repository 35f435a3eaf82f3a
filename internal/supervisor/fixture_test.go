package supervisor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// memoryJournal stores events in memory, grouped by commit.
type memoryJournal struct {
	mu      sync.Mutex
	commits [][]event.Event
	err     error
}

func (j *memoryJournal) Append(events ...event.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.commits = append(j.commits, events)
}

func (j *memoryJournal) Sync(int64) error { return j.Flush() }

func (j *memoryJournal) Flush() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.err
}

func (j *memoryJournal) Events(agent string, apply func(event.Event)) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range slices.Concat(j.commits...) {
		if e.Agent == agent {
			apply(e)
		}
	}
	return nil
}

// work is what a fake agent does.
type work func(a *Agent) (string, error)

// A fixture is a supervisor whose agents run the work that is named by their definition.
type fixture struct {
	*Supervisor
	t       *testing.T
	journal *memoryJournal
	work    map[string]work
	// finish, if it is not nil, is called as each job's Finish.
	finish func(a *Agent, end *event.AgentEnded)
}

var errLostInCrash = errors.New("lost in a crash")

func newFixture(t *testing.T, works map[string]work, adjust ...func(*Config)) *fixture {
	f := &fixture{t: t, journal: new(memoryJournal), work: works}
	c := Config{Journal: f.journal, Factory: f, Grant: func([]string) {}, Limits: Limits{MaxConcurrent: 1, MaxSpawns: 1000, MaxSpawnsPerTurn: 1000}}
	for _, change := range adjust {
		change(&c)
	}
	f.Supervisor = New(c, new(event.State))
	return f
}

// crashAfter replaces the supervisor with one whose journal ends at the first commit with an event of type T about agent.
func crashAfter[T event.Body](f *fixture, agent string) {
	i := slices.IndexFunc(f.journal.commits, func(commit []event.Event) bool {
		return slices.ContainsFunc(commit, func(e event.Event) bool { return e.Agent == agent && event.Is[T](e) })
	})
	f.journal.commits = f.journal.commits[:i+1]
	state := new(event.State)
	for _, e := range slices.Concat(f.journal.commits...) {
		state.Apply(e)
	}
	f.Supervisor = New(f.config, state)
}

func (*fixture) Traits(spawn *event.Spawn) Traits {
	switch spawn.Agent {
	case "flow":
		return Traits{Noun: "flow", Size: 1, Transparent: true}
	case "fragile":
		return Traits{Size: 1, TakesSlot: true, ReadsMessages: true, CrashError: func(*event.Agent) error { return errLostInCrash }}
	}
	return Traits{Size: 1, TakesSlot: true, ReadsMessages: true}
}

func (f *fixture) NewJob(a *Agent, _ *event.State) Job { return fakeJob{f, a} }

type fakeJob struct {
	f *fixture
	a *Agent
}

func (fakeJob) Init() error    { return nil }
func (fakeJob) StopProcesses() {}
func (fakeJob) Close()         {}

func (j fakeJob) Run() (Outcome, error) {
	text, err := j.f.work[j.a.Spawn.Agent](j.a)
	return Outcome{Text: text}, err
}

func (j fakeJob) Finish(end *event.AgentEnded) {
	if j.f.finish != nil {
		j.f.finish(j.a, end)
	}
}

func plan(definition string) Plan {
	return Plan{Spawn: event.Spawn{Agent: definition}, Message: &llm.Message{Role: llm.User, Text: "go"}}
}

// run runs the definition "root", whose agent is named root-0.
func (f *fixture) run() {
	f.t.Helper()
	if err := f.Run(f.t.Context(), plan("root")); err != nil {
		f.t.Fatal(err)
	}
}

// wantEnd checks an agent's status, and its response or else its error.
func (f *fixture) wantEnd(name string, status event.Status, text string) {
	f.t.Helper()
	a := f.state.Agent(name)
	if got := a.Response + a.Error; a.Status != status || got != text {
		f.t.Errorf("%s ended as %s with %q, want %s with %q", name, a.Status, got, status, text)
	}
}

func inCall(a *Agent, id string) context.Context { return tool.WithCall(a.Context(), id) }

func start(a *Agent, plans ...Plan) ([]string, error) {
	return a.Children.Start(inCall(a, "start"), plans, false, func(*event.Agent) error { return nil })
}

// delegate starts children, waits for them, and returns their responses joined together.
func delegate(a *Agent, plans ...Plan) (responses string, err error) {
	names, err := start(a, plans...)
	if err == nil {
		err = a.Children.Wait(names, func(child *event.Agent) { responses += child.Response })
	}
	return responses, err
}

func says(text string) work { return func(*Agent) (string, error) { return text, nil } }

func blocks(a *Agent) (string, error) {
	<-a.Context().Done()
	return "", a.Context().Err()
}

// readsAll reads messages until none can arrive, and answers with their text.
func readsAll(a *Agent) (text string, err error) {
	for more := true; more && err == nil; more, err = a.Inbox.Wait() {
		messages := a.Inbox.Unread(func(*event.Agent) {})
		for _, m := range messages {
			text += m.Text
		}
		a.Record(&event.InputAdded{Message: &llm.Message{Role: llm.User}, InboxCount: len(messages)})
	}
	return text, err
}
