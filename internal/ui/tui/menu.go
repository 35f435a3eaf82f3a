package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/sahilm/fuzzy"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view/command"
)

const (
	menuRows = 8
	// maxRanked is how many choices can be ranked between two keys.
	maxRanked = 2000
)

// The topics of a menu that is not for a command's argument.
const (
	topicCommands = "/"
	topicFiles    = "@"
)

// A menu offers completions for the word before the cursor: a command, its argument, or a file.
type menu struct {
	loop     *loop
	sessions *sessions
	composer *composer
	flash    *flash
	completion
}

// A completion is the state of an open menu.
type completion struct {
	// topic is topicCommands, topicFiles, or the command whose argument is being typed. It is empty if the menu is closed.
	topic   string
	word    string
	all     []command.Choice // nil until they have been loaded
	loadErr error
	matches []command.Choice // the choices that match word, the best first
	cursor  int
	moved   bool // the user has moved the cursor
}

// refresh brings the menu up to date with the input box, which has the keys if typing is set.
func (m *menu) refresh(typing bool) {
	var topic, word string
	if c := m.composer; c.menuDismissedFor != c.text() {
		if c.menuDismissedFor = ""; typing {
			topic, word = m.topicAtCursor()
		}
	}
	if topic != m.topic {
		if m.completion = (completion{topic: topic, word: word}); topic != "" {
			m.load()
		}
	} else if word != m.word {
		m.word = word
		m.filter()
	}
}

func (m *menu) topicAtCursor() (topic, word string) {
	before := m.composer.beforeCursor()
	word = before[strings.LastIndex(before, " ")+1:]
	name, argument, hasArgument := strings.Cut(before, " ")
	switch {
	case strings.HasPrefix(word, "@"):
		return topicFiles, word
	case m.composer.field.Line() > 0 || !strings.HasPrefix(name, "/"):
		return "", ""
	case !hasArgument:
		return topicCommands, word
	}
	if c := command.Lookup(name[1:]); c != nil && c.Complete != nil && (argument == word || c.Searchable) {
		return name, argument
	}
	return "", ""
}

func (m *menu) load() {
	topic, core := m.topic, m.sessions.current.core
	m.loop.background(func() update {
		all, err := findChoices(m.loop.ctx, topic, core, m.sessions.config.Options)
		return func() {
			if m.topic == topic {
				m.all, m.loadErr = all, err
				m.filter()
			}
		}
	})
}

func findChoices(ctx context.Context, topic string, s *cadre.Session, opts cadre.Options) ([]command.Choice, error) {
	switch topic {
	case topicCommands:
		return append(command.Names(true), command.Saved(s.Project())...), nil
	case topicFiles:
		return command.Files(ctx, s)
	}
	return command.Lookup(topic[1:]).Complete(ctx, command.Scope{Options: opts, Project: s.Project(), State: s.State()})
}

func (m *menu) filter() {
	m.cursor, m.moved, m.matches = 0, false, nil
	query := strings.TrimPrefix(strings.TrimPrefix(m.word, "@"), "/")
	candidates := m.all
	if query == "" {
		m.matches = candidates
		return
	}
	if len(candidates) > maxRanked {
		candidates = containing(candidates, query)
	}
	texts := make([]string, len(candidates))
	for i, c := range candidates {
		texts[i] = c.Text()
	}
	for _, match := range fuzzy.Find(query, texts) {
		if c := candidates[match.Index]; m.isTyped(c) {
			m.matches = slices.Insert(m.matches, 0, c)
		} else {
			m.matches = append(m.matches, c)
		}
	}
}

// isTyped reports whether the user has typed c's whole value. A searchable argument can end in a space.
func (m *menu) isTyped(c command.Choice) bool { return c.Value == strings.TrimSpace(m.word) }

// containing returns up to maxRanked choices whose text contains part, in any letter case.
func containing(all []command.Choice, part string) (found []command.Choice) {
	part = strings.ToLower(part)
	for _, c := range all {
		if strings.Contains(strings.ToLower(c.Text()), part) {
			if found = append(found, c); len(found) == maxRanked {
				break
			}
		}
	}
	return found
}

// press handles a key. It reports whether the key was for the menu, and whether the completed line should be submitted.
func (m *menu) press(key string) (used, submit bool) {
	if len(m.matches) == 0 && (key != "esc" || m.loadErr == nil) {
		return false, false
	}
	switch key {
	case "up", "ctrl+p":
		m.cursor, m.moved = (m.cursor+len(m.matches)-1)%len(m.matches), true
	case "down", "ctrl+n":
		m.cursor, m.moved = (m.cursor+1)%len(m.matches), true
	case "esc":
		if strings.TrimSpace(m.composer.text()) == m.topic { // the user has typed nothing but what opened the menu
			m.composer.field.Reset()
		}
		m.composer.menuDismissedFor = m.composer.text()
	case "tab":
		m.complete()
	case "enter":
		return m.enter()
	default:
		return false, false
	}
	return true, false
}

func (m *menu) enter() (used, submit bool) {
	c := m.matches[m.cursor]
	if m.isTyped(c) || !m.moved && m.meantAsTyped() {
		return false, false
	}
	substringMatches := containing(m.matches, m.word)
	unambiguous := len(substringMatches) == 1 && substringMatches[0] == m.matches[0]
	if c.Final && !m.moved && m.word != "" && m.topic != topicCommands && !unambiguous {
		m.moved = true // show the user which choice it would be, before acting on it
		m.flash.inform("Enter again takes " + c.Text())
		return true, false
	}
	m.complete()
	return true, c.Final
}

// meantAsTyped reports whether Enter should leave the argument as it is. For
// example, "/stop scout-1" must not stop scout-10 because scout-1 has ended.
func (m *menu) meantAsTyped() bool {
	switch {
	case m.topic == topicCommands || m.topic == topicFiles:
		return false
	case m.word == "all" || m.sessions.current.State.Agent(m.word) != nil:
		return true
	}
	return command.Lookup(m.topic[1:]).AcceptsUnlisted && len(containing(m.matches, m.word)) == 0
}

func (m *menu) complete() {
	c := m.matches[m.cursor]
	if !c.Final {
		c.Value += " "
	}
	m.composer.replaceWord(m.word, c.Value)
}

func (m *menu) draw(c canvas) (lines []string) {
	if m.loadErr != nil {
		return []string{"   " + c.Amber.Of(paint.Line(m.loadErr.Error()))}
	}
	rows, width, nameWidth := max(min(menuRows, c.height/3), 1), min(c.width-2, maxTextWidth), 0
	for _, choice := range m.matches[:min(len(m.matches), 100)] {
		nameWidth = max(nameWidth, ansi.StringWidth(paint.Line(choice.Text())))
	}
	first := max(m.cursor+1-rows, 0)
	for i, choice := range m.matches[first:min(first+rows, len(m.matches))] {
		name, counter := paint.Line(choice.Text()), ""
		if choice.About != "" {
			name = paint.Fit(name, min(nameWidth, width*3/5))
		}
		edge, background := " ", paint.Style("")
		if first+i == m.cursor {
			edge, background, name = c.Accent.Of("▌"), c.Band, c.Accent.Of(paint.Bold.Of(name))
			if len(m.matches) > rows && width >= 60 {
				counter = paint.Faint.Of(fmt.Sprintf("%d/%d", m.cursor+1, len(m.matches)))
			}
		}
		line := paint.Spread(edge+"  "+name+"  "+paint.Faint.Of(paint.Line(choice.About)), counter, width)
		lines = append(lines, background.Of(paint.Fit(line, width)))
	}
	return lines
}
