package tui

import (
	"errors"
	"slices"
	"sync"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

// replayPage is how many stored events are read at once.
const replayPage = 1000

// A session is an open session, and the UI's view of it.
type session struct {
	*view.Session
	core  *cadre.Session
	close func() error

	chat   *transcript
	drafts view.Drafts
	cards  view.Cards
	// loading has the live events of each agent whose stored events are being read.
	loading map[string][]event.Event
}

func (s *session) replay() error {
	for {
		events, err := s.core.Events(s.State.Seq, replayPage)
		for _, e := range events {
			s.apply(e)
		}
		if err != nil || len(events) == 0 {
			return err
		}
	}
}

// receive applies a live event.
func (s *session) receive(e event.Event) {
	if event.Is[*event.Delta](e) {
		s.drafts.Apply(e)
	} else if e.Seq > s.State.Seq { // the replay may have had it
		s.apply(e)
		s.drafts.Apply(e)
		s.cards.Apply(e)
	}
}

func (s *session) apply(e event.Event) {
	s.Apply(e)
	if held, loading := s.loading[e.Agent]; loading {
		s.loading[e.Agent] = append(held, e)
	}
}

// crashed reports whether a saved session's process ended during a job that nobody had stopped.
func (s *session) crashed() bool {
	root := s.State.CurrentJob()
	return root != nil && (root.Crashed || root.Status.Live() && root.StopReason == "")
}

// runningChildren counts the running agents other than the lead.
func (s *session) runningChildren() (n int) {
	for _, a := range s.State.Agents {
		if a.Status == event.Running && a.Flow == nil && a.Name != event.Lead {
			n++
		}
	}
	return n
}

// sessions opens and closes sessions, and knows which one is shown.
type sessions struct {
	config  Config
	loop    *loop
	current *session
	// unclosed has every open session as a key. The UI may quit while a new one is being opened.
	unclosed sync.Map

	// setup is what the next job will run with, and setupErr says why there is no model.
	setup        cadre.Setup
	setupErr     error
	setupLookups int
	// chosen has the model and mode that the user has set with commands. New sessions get them too.
	chosen cadre.Settings
}

// open opens a saved session, or a new one if id is nil. It may be called from
// any goroutine, because nothing else refers to the session yet.
func (ss *sessions) open(id *string) (*session, error) {
	s := &session{Session: view.NewSession(), loading: map[string][]event.Event{}}
	s.chat = &transcript{session: s, agent: event.Lead}
	s.chat.add(&greeting{ss})
	opts := ss.config.Options
	opts.Attended, opts.Deltas = true, true
	opts.OnEvent = func(e event.Event) { ss.loop.post(func() { s.receive(e) }) }
	core, closeCore, err := ss.config.Open(opts, id)
	if err != nil {
		return nil, err
	}
	s.core = core
	s.close = func() error {
		ss.unclosed.Delete(s)
		return closeCore()
	}
	if id != nil {
		if err := s.replay(); err != nil {
			return nil, errors.Join(err, s.close())
		}
	}
	ss.unclosed.Store(s, nil)
	return s, nil
}

// openWithChoices is like open, but gives a new session the model and mode that the user has chosen.
func (ss *sessions) openWithChoices(id *string) (*session, error) {
	s, err := ss.open(id)
	if err != nil || id != nil {
		return s, err
	}
	if ss.chosen.Model != "" {
		err = s.core.SetModel(ss.chosen.Model)
	}
	if ss.chosen.Mode != "" {
		err = errors.Join(err, s.core.SetMode(string(ss.chosen.Mode)))
	}
	return s, err
}

func (ss *sessions) closeAll() (err error) {
	for s := range ss.unclosed.Range {
		err = errors.Join(err, s.(*session).close())
	}
	return err
}

// refreshSetup looks up again what a job may have changed: the branches, and the setup.
// Lookups of the setup may end in any order, so only the latest one counts.
func (ss *sessions) refreshSetup() {
	ss.refreshBranches()
	ss.setupLookups++
	s, lookup := ss.current, ss.setupLookups
	ss.loop.background(func() update {
		setup, err := s.core.Setup(ss.loop.ctx)
		return func() {
			if lookup == ss.setupLookups {
				ss.setup, ss.setupErr = setup, err
			}
		}
	})
}

// refreshBranches has the session check its branches against git. Any correction arrives as an event.
func (ss *sessions) refreshBranches() {
	s := ss.current
	ss.loop.background(func() update {
		_ = s.core.RefreshBranches(ss.loop.ctx) // /diff and /merge report a problem with git
		return func() {}
	})
}

// transcriptOf returns an agent's transcript in the current session. It starts
// to load the agent's events in the background, unless they are already there.
func (ss *sessions) transcriptOf(agent string) *transcript {
	s := ss.current
	if agent == event.Lead {
		return s.chat
	}
	t := &transcript{session: s, agent: agent}
	if _, loading := s.loading[agent]; loading || s.Transcripts[agent] != nil {
		return t
	}
	s.loading[agent] = nil
	lastSeq := s.State.Seq
	ss.loop.background(func() update {
		stored, err := s.core.AgentEvents(agent)
		return func() {
			stored = slices.DeleteFunc(stored, func(e event.Event) bool { return e.Seq > lastSeq })
			if err != nil {
				t.add(errorBlock(err))
			}
			s.Transcripts[agent] = s.NewTranscript(agent, append(stored, s.loading[agent]...))
			delete(s.loading, agent)
		}
	})
	return t
}
