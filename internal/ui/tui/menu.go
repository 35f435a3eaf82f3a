package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/sahilm/fuzzy"

	"github.com/cadre/cadre/internal/ui/tui/paint"
)

const (
	menuRows  = 8
	maxRanked = 2000 // choices that one key has time to rank
)

// A choice is a way to complete the word before the cursor.
type choice struct {
	value string
	label string // shown and matched in place of value, if set
	about string
	final bool // it needs nothing after it
}

func (c choice) shown() string { return cmp.Or(c.label, c.value) }

// A source returns what finds its choices, in the background.
type source func(a *app) func() ([]choice, error)

// A menu is the choices for the word before the cursor: a command, its argument, or a file.
type menu struct {
	topic     string   // whose choices all are
	all       []choice // nil until they have been found
	problem   error    // why there are none
	word      string
	choices   []choice // those that match it, the best first
	at        int
	moved     bool
	dismissed string // the input for which the person wants no menu
}

// suggest brings the menu up to date with the input.
func (a *app) suggest() {
	m := &a.menu
	topic, word, from := a.completing()
	if m.dismissed != a.composer.Value() {
		m.dismissed = ""
	} else {
		topic = ""
	}
	if topic != m.topic {
		*m = menu{topic: topic, word: word, dismissed: m.dismissed}
		if topic != "" {
			a.load(topic, from(a))
		}
	} else if word != m.word {
		m.word = word
		m.filter()
	}
}

func (a *app) load(topic string, find func() ([]choice, error)) {
	a.work(func() update {
		all, err := find()
		return func() {
			if m := &a.menu; m.topic == topic {
				m.all, m.problem = all, err
				m.filter()
			}
		}
	})
}

// completing says what the word before the cursor is, and where its choices come from.
func (a *app) completing() (topic, word string, from source) {
	c := &a.composer
	if !a.typing() {
		return "", "", nil
	}
	line := []rune(strings.Split(c.Value(), "\n")[c.Line()])
	before := string(line[:c.Column()])
	word = before[strings.LastIndex(before, " ")+1:]
	name, argument, spaced := strings.Cut(before, " ")
	switch cmd := commandNamed(name); {
	case strings.HasPrefix(word, "@"):
		return "@", word, files
	case c.Line() > 0:
	case !spaced && strings.HasPrefix(name, "/"):
		return "/", word, commandChoices
	case cmd != nil && cmd.source != nil && (argument == word || cmd.name == "/resume"):
		return name, argument, cmd.source
	}
	return "", "", nil
}

func (m *menu) filter() {
	m.at, m.moved, m.choices = 0, false, nil
	query := strings.TrimPrefix(strings.TrimPrefix(m.word, "@"), "/")
	candidates := m.all
	if query == "" {
		m.choices = candidates
		return
	}
	if len(candidates) > maxRanked {
		candidates = containing(candidates, strings.ToLower(query))
	}
	names := make([]string, len(candidates))
	for i, c := range candidates {
		names[i] = c.shown()
	}
	for _, match := range fuzzy.Find(query, names) {
		if c := candidates[match.Index]; c.value == m.word {
			m.choices = slices.Insert(m.choices, 0, c)
		} else {
			m.choices = append(m.choices, c)
		}
	}
}

func containing(all []choice, part string) (found []choice) {
	for _, c := range all {
		if strings.Contains(strings.ToLower(c.shown()), part) {
			if found = append(found, c); len(found) == maxRanked {
				break
			}
		}
	}
	return found
}

// plain reports whether the first choice, and no other, contains the word.
func (m *menu) plain() bool {
	found := containing(m.choices, strings.ToLower(m.word))
	return len(found) == 1 && found[0] == m.choices[0]
}

// pressOnMenu reports whether the key was for the menu.
func (a *app) pressOnMenu(key string) bool {
	m := &a.menu
	if len(m.choices) == 0 && (key != "esc" || m.problem == nil) {
		return false
	}
	switch key {
	case "up", "ctrl+p":
		m.at, m.moved = (m.at+len(m.choices)-1)%len(m.choices), true
	case "down", "ctrl+n":
		m.at, m.moved = (m.at+1)%len(m.choices), true
	case "esc":
		if strings.TrimSpace(a.composer.Value()) == m.topic { // it was only opened
			a.composer.Reset()
		}
		m.dismissed, a.closedAt = a.composer.Value(), time.Now()
	case "tab", "enter":
		c := m.choices[m.at]
		if key == "enter" && (c.value == m.word || !m.moved && a.spelledOut()) {
			return false
		}
		sure := m.moved || m.word == "" || m.topic == "/" || m.plain()
		switch {
		case key == "tab" || !c.final:
			a.complete(c)
		case sure:
			a.complete(c)
			a.submit()
		default: // the person sees which it would be first
			m.moved = true
			a.inform("Enter again takes " + c.shown())
		}
	default:
		return false
	}
	return true
}

// spelledOut reports whether an argument is a whole name as it stands: /stop scout-1 must not stop scout-10.
func (a *app) spelledOut() bool {
	switch m := &a.menu; m.topic {
	case "/model":
		return len(containing(m.choices, strings.ToLower(m.word))) == 0
	case "/msg", "/stop", "/diff", "/merge":
		return m.word == "all" || a.session.state.Agent(m.word) != nil
	}
	return false
}

func (a *app) complete(c choice) {
	input := &a.composer
	for range a.menu.word {
		input.Model, _ = input.Update(tea.KeyPressMsg{Code: tea.KeyBackspace})
	}
	if !c.final {
		c.value += " "
	}
	input.Model, _ = input.Update(tea.PasteMsg{Content: c.value})
}

func (m *menu) draw(c canvas) (lines []string) {
	if m.problem != nil {
		return []string{"   " + c.Amber.Of(paint.Line(m.problem.Error()))}
	}
	rows := max(min(menuRows, c.height/3), 1)
	first := max(m.at+1-rows, 0)
	shown, width, names := m.choices[first:min(first+rows, len(m.choices))], min(c.width-2, measure), 0
	for _, choice := range m.choices[:min(len(m.choices), 100)] {
		names = max(names, ansi.StringWidth(paint.Line(choice.shown())))
	}
	for i, choice := range shown {
		name, place := paint.Line(choice.shown()), ""
		if choice.about != "" {
			name = paint.Fit(name, min(names, width*3/5))
		}
		edge, band := " ", paint.Style("")
		if first+i == m.at {
			edge, band, name = c.Accent.Of("▌"), c.Band, c.Accent.Of(paint.Bold.Of(name))
			if len(m.choices) > rows && width >= 60 {
				place = paint.Faint.Of(fmt.Sprintf("%d/%d", m.at+1, len(m.choices)))
			}
		}
		lines = append(lines, band.Of(paint.Fit(paint.Spread(edge+"  "+name+"  "+paint.Faint.Of(paint.Line(choice.about)), place, width), width)))
	}
	return lines
}
