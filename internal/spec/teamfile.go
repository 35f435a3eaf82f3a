package spec

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/workspace"
)

const maxMembers = 200

// A teamFile is what a team.json says, before its agents have been looked up.
type teamFile struct {
	Team
	line     int // that names the leader
	playbook string
	isolate  bool
	maxTurns int
	handoffs map[string]json.RawMessage // by agent, in lower case
	missing  []string                   // schemas' files
}

func (o origin) parseTeam(text string) *entry {
	t := &teamFile{Team: Team{ID: o.stem, Source: o.source, Kind: o.kind}, line: 1}
	s := &site{origin: o}
	doc, err := parseJSON(text)
	if err == nil {
		err = t.read(doc, s)
	}
	e := &entry{name: o.stem, kind: o.kind, form: teamForm, within: o.within, team: t, stamps: s.stamps, err: err}
	if err != nil {
		o.place(err)
		return e
	}
	if t.Vetted = o.kind != Extension; t.Verification != "" {
		e.claim, t.Vetted = s.claim([]string{"verification: " + t.Verification}, [][]byte{doc.appendJSON(nil)})
	}
	return e
}

func (t *teamFile) read(doc *node, s *site) (err *Error) {
	leader := doc.get("leader")
	if t.Leader, t.line = strings.TrimSpace(leader.text), leader.line; t.Leader == "" {
		return errorAt(t.line, `the team needs a leader, as in {"leader": "dev-lead", "agents": ["worker"]}`)
	}
	var ignored []string
	for _, n := range doc.items {
		switch key := fold(n.key); {
		case n.shape == null || slices.Contains([]string{"leader", "handoffs", "name", "id", "$schema"}, key):
		case key == "description":
			t.Description, err = n.string()
		case key == "verification" || key == "verify":
			t.Verification, err = n.string()
		case key == "isolate":
			t.isolate, err = n.bool()
		case key == "experimental":
			t.Experimental, err = n.bool()
		case key == "agents":
			err = t.readAgents(n)
		case key == "maxagentturns":
			turns, ok := n.amount()
			if t.maxTurns = int(turns); !ok || turns < 1 || turns != math.Trunc(turns) {
				err = n.want("a whole number above zero")
			}
		case s.dialect == own:
			err = errorAt(n.line, "unknown key %q (use leader, agents, description, isolate, verification, handoffs or max_agent_turns)", oneLine(n.key, 60))
		default:
			ignored = append(ignored, n.key)
		}
		if err != nil {
			return err
		}
	}
	t.Notes = listed("ignored keys", ignored)
	if len(t.Agents) == 0 || len(t.Agents) > maxMembers {
		return errorAt(doc.get("agents").line, "agents must list the 1 to %d agents that the leader may call", maxMembers)
	}
	if err := t.readHandoffs(doc.get("handoffs"), s); err != nil {
		return err
	}
	playbook, unread := s.read("playbook.md", maxFile)
	if unread != nil && !errors.Is(unread, fs.ErrNotExist) {
		return errorAt(1, "playbook.md cannot be read: %v", unread)
	}
	t.playbook = withSlot(strings.TrimSpace(workspace.Text(playbook)))
	return checkName(t.ID, 1)
}

func (t *teamFile) readAgents(n *node) *Error {
	names, err := n.names()
	for _, name := range texts(names[:min(len(names), maxMembers+1)]) {
		if !HasName(t.Agents, name) {
			t.Agents = append(t.Agents, name)
		}
	}
	return err
}

func (t *teamFile) readHandoffs(n *node, s *site) *Error {
	if n.shape != table && n.shape != null {
		return n.want(`a schema for each agent, as in {"worker": "schemas/change.json"}`)
	}
	t.handoffs = map[string]json.RawMessage{}
	for _, item := range n.items {
		if !HasName(t.Agents, item.key) && !strings.EqualFold(t.Leader, item.key) {
			return errorAt(item.line, "handoffs names %q, which is not in the team; add it to agents, or correct the name", oneLine(item.key, maxName))
		}
		if _, twice := t.handoffs[strings.ToLower(item.key)]; twice {
			return errorAt(item.line, "handoffs names %s twice; remove one", item.key)
		}
		before := len(s.stamps)
		schema, err := s.schema(item)
		switch absent := len(s.stamps) > before && s.stamps[before].info == nil; {
		case !absent && err != nil:
			return err
		case absent && !slices.Contains(t.missing, item.text):
			t.missing = append(t.missing, item.text)
		}
		t.handoffs[strings.ToLower(item.key)] = schema
	}
	return nil
}
