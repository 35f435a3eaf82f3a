package tui

import (
	"maps"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
)

// mark opens what the runtime has written in a message.
const mark = event.Mark + " "

// A log is one agent's events, folded into blocks to draw.
type log struct {
	session *session
	agent   string
	blocks  []block

	mail   []event.Event    // that the agent has yet to read
	calls  map[string]*call // that have no result, by id
	warned map[string]bool

	replyAt int     // where the reply that is arriving starts, or -1
	draft   []block // what its deltas have added
	broken  bool    // its request has ended, so a further delta is a retry's

	loading bool
	held    []event.Event // that came while it was loading
}

func newLog(s *session, agent string) *log {
	return &log{session: s, agent: agent, calls: map[string]*call{}, warned: map[string]bool{}, replyAt: -1}
}

func (l *log) add(blocks ...block) { l.blocks = append(l.blocks, blocks...) }

func (l *log) last() block {
	if len(l.blocks) == 0 {
		return nil
	}
	return l.blocks[len(l.blocks)-1]
}

func (l *log) receive(e event.Event) {
	if l.loading {
		l.held = append(l.held, e)
	} else {
		l.apply(e)
	}
}

func (l *log) load(stored []event.Event, err error) {
	if err != nil {
		l.add(failure(err.Error()))
	}
	for _, e := range slices.Concat(stored, l.held) {
		l.apply(e)
	}
	l.loading, l.held = false, nil
}

func (l *log) apply(e event.Event) {
	switch e.Type {
	case event.Spawned:
		l.add(&said{from: e.Spawn.Parent, text: e.Brief()})
	case event.Resumed:
		if _, ended := l.last().(*ending); ended && !e.Fresh { // it goes on as if it had not
			l.blocks = l.blocks[:len(l.blocks)-1]
		}
	case event.Mailed:
		l.mail = append(l.mail, e)
	case event.Withdrawn:
		if i := slices.IndexFunc(l.mail, func(mail event.Event) bool { return mail.Text == e.Text }); i >= 0 {
			l.mail = slices.Delete(l.mail, i, i+1)
		}
	case event.Told:
		l.told(e)
	case event.Streamed:
		l.stream(e)
	case event.Billed:
		l.broken = true
	case event.Replied:
		l.reply(e.Message)
	case event.Called:
		l.called(e)
	case event.Returned:
		if c := l.calls[e.CallID]; c != nil {
			c.finish(e)
			delete(l.calls, e.CallID)
		}
	case event.Compacted:
		l.add(newAside("Compacted the context", e.Message))
	case event.Noticed:
		if !l.warned[e.Text] { // each job repeats what is wrong with the settings
			l.warned[e.Text] = true
			l.add(warning(e.Text))
		}
	case event.Verified:
		l.add(still(func(k look) []string { return gap(k.check(e.Check, k.width)) }))
	case event.Ended:
		l.replyAt, l.draft = -1, nil
		l.ended(e)
	}
}

func (l *log) told(e event.Event) {
	switch {
	case len(e.Reports) > 0:
		l.add(newAside("Read the report of "+strings.Join(slices.Sorted(maps.Keys(e.Reports)), ", "), e.Message))
	case e.Mail == 0 && e.Message != nil:
		l.add(newAside(strings.TrimPrefix(e.Message.Text, mark), e.Message))
	}
	read := min(e.Mail, len(l.mail))
	for _, mail := range l.mail[:read] {
		if from, text, ok := mail.Words(); ok {
			if parent := l.session.state.Agent(l.agent).Parent; parent == "" || from == "" {
				from = parent
			} else if from == event.Person {
				from = "you"
			}
			l.add(&said{from: from, text: text})
		} else {
			l.add(&aside{head: strings.TrimPrefix(text, mark), body: text})
		}
	}
	l.mail = l.mail[read:]
}

func (l *log) ended(e event.Event) {
	if e.Status != event.Completed {
		l.add(&ending{l, e.Seq, e.Status, e.Error})
	}
	for _, note := range e.Notes {
		l.add(warning(note))
	}
	if e.Evidence != nil {
		l.add(&evidence{session: l.session, agent: e.Agent, seq: e.Seq, Evidence: e.Evidence})
	}
}

// overhear adds to the chat what the person should know of an agent other than the lead.
func (l *log) overhear(a *event.Agent, e event.Event) {
	switch {
	case e.Type == event.Noticed:
		// A hundred agents may meet the same trouble at once.
		if n, ok := l.last().(*notices); ok {
			n.latest, n.count = e, n.count+1
		} else {
			l.add(&notices{latest: e, count: 1})
		}
	case a.Parent != "":
	case e.Type == event.Spawned:
		l.add(&said{text: commandOf(e)}, &delegation{session: l.session, top: a})
	case e.Type == event.Resumed:
		l.add(&delegation{session: l.session, top: a})
	case e.Type == event.Ended:
		l.add(markdown(a.Output())...)
		l.ended(e)
	}
}

// commandOf writes a job with no lead as the command that starts it.
func commandOf(spawned event.Event) string {
	flow := spawned.Spawn.Flow
	switch {
	case flow == nil:
		return "/run " + spawned.Spawn.Agent + " " + spawned.Brief()
	case flow.Preset != "":
		return "/chain " + flow.Preset + " " + flow.Input
	case flow.Kind == event.BestOf:
		return flow.Input
	}
	words := []string{"/" + string(flow.Kind)}
	for _, step := range flow.Steps {
		var group []string
		for _, member := range step.Members() {
			group = append(group, strings.TrimSuffix(member.Agent+`:"`+member.Task+`"`, `:""`))
		}
		words = append(words, strings.Join(group, " + "))
	}
	if flow.Synthesize != nil {
		words = append(words, "--synthesize", flow.Synthesize.Agent)
	}
	return strings.Join(words, " ")
}
