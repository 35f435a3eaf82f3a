package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/cadre/cadre/event"
)

const maxChain = 1000 // sections

// A Chain is a saved list of steps.
type Chain struct {
	Name        string
	Description string
	Source      string // as in Agent
	Kind        Kind
	Steps       []event.Step
	Notes       []string // for a person: what was ignored
}

// Chains returns the chains that won their names, in the order of [Roster.All].
func (r *Roster) Chains() []*Chain {
	var chains []*Chain
	for _, e := range r.chains.sorted() {
		chains = append(chains, e.chain)
	}
	return chains
}

// Chain is like [Roster.Find] for a chain.
func (r *Roster) Chain(name string) (*Chain, error) {
	e, err := r.chains.find(name)
	if err != nil {
		return nil, err
	}
	return e.chain, nil
}

// Lacks returns the agents that steps name and that are unknown or do not load, each once.
func (r *Roster) Lacks(steps []event.Step) []string {
	var names []string
	for _, step := range steps {
		if step.Parallel != nil {
			names = append(names, r.Lacks(step.Parallel)...)
		} else if found := r.agents.lookUp(step.Agent); len(found) != 1 || found[0].err != nil {
			names = append(names, step.Agent)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// A section is a heading of a chain file and the lines under it.
type section struct {
	agent string
	line  int
	lines []string
}

func (o origin) parseChain(text string) *entry {
	doc, body, err := parseMarkdown(text)
	if doc == nil {
		doc, body = &node{line: 1}, text
	}
	c := &Chain{Source: o.source, Kind: o.kind}
	if err == nil {
		err = o.describeChain(c, doc)
	}
	if err == nil {
		err = c.readSteps(body, 1+strings.Count(text[:len(text)-len(body)], "\n"))
	}
	if err != nil {
		return o.refuse(doc, err)
	}
	return &entry{name: c.Name, kind: o.kind, form: chainForm, chain: c}
}

func (o origin) describeChain(c *Chain, doc *node) *Error {
	name := doc.get("name")
	c.Name, c.Description = cmp.Or(strings.TrimSpace(name.text), o.stem), strings.TrimSpace(doc.get("description").text)
	if o.dialect == own && !strings.EqualFold(c.Name, o.stem) {
		return errorAt(name.line, "name is %q, but it must be %q, as in the name of its file; change one", c.Name, o.stem)
	}
	return checkName(c.Name, name.line)
}

func (c *Chain) readSteps(body string, line int) *Error {
	sections, err := sectionsOf(body, line)
	if err != nil {
		return err
	}
	var ignored []string
	for _, s := range sections {
		step, group, err := s.step(&ignored)
		if err != nil {
			return err
		}
		step.Place = fmt.Sprintf("%s:%d", c.Source, s.line)
		switch last := len(c.Steps) - 1; {
		case group == "":
			c.Steps = append(c.Steps, step)
		case last >= 0 && c.Steps[last].Parallel != nil && strings.EqualFold(c.Steps[last].As, group):
			c.Steps[last].Parallel = append(c.Steps[last].Parallel, step)
		default:
			c.Steps = append(c.Steps, event.Step{As: group, Parallel: []event.Step{step}, Place: step.Place})
		}
	}
	c.Notes = listed("ignored keys", ignored)
	return nil
}

// sectionsOf cuts a body, which starts on the given line, at each ## outside code.
func sectionsOf(body string, first int) ([]section, *Error) {
	var all []section
	var code fence
	opened := 0
	for i, text := range strings.Split(body, "\n") {
		if code.step(text) {
			opened = first + i
		}
		rest, isHeading := strings.CutPrefix(strings.TrimLeft(text, " "), "##")
		agent := strings.Trim(strings.TrimSpace(rest), " \t#`")
		switch {
		case code.mark != "" || !isHeading || len(indentOf(text)) > 3 || strings.HasPrefix(rest, "#"):
			if len(all) > 0 {
				all[len(all)-1].lines = append(all[len(all)-1].lines, text)
			}
		case agent == "":
			return nil, errorAt(first+i, "this step names no agent; write ## and the agent's name")
		case len(all) == maxChain:
			return nil, errorAt(first+i, "more than %d steps; use map for a long list", maxChain)
		default:
			all = append(all, section{agent: agent, line: first + i})
		}
	}
	if code.mark != "" {
		return nil, errorAt(opened, "this code block is not closed; end it with a %s line", code.mark)
	} else if len(all) == 0 {
		return nil, errorAt(first, "the chain has no steps; start each with a line such as ## scout")
	}
	return all, nil
}

// step reads the keys that open a section, and takes the rest as its task.
func (s section) step(ignored *[]string) (step event.Step, group string, _ *Error) {
	step.Agent = s.agent
	fields := map[string]*string{"as": &step.As, "model": &step.Model, "parallel": &group}
	others := []string{"output", "outputmode", "outputschema", "reads", "progress", "skill", "skills", "phase", "label"} // pi's
	for i, text := range s.lines {
		key, value, isKey := strings.Cut(strings.TrimSpace(text), ":")
		value = strings.Trim(uncommented(value), `"'`)
		switch field, line := fields[fold(key)], s.line+1+i; {
		case key == "" && !isKey:
		case isKey && slices.Contains(others, fold(key)) && key[0] >= 'a': // "Output: a table" is prose
			*ignored = append(*ignored, key)
		case isKey && field == nil && levenshtein.ComputeDistance(key, "parallel") <= 2:
			return step, "", errorAt(line, "unknown key %q; did you mean parallel?", key)
		case !isKey || field == nil:
			step.Task = strings.TrimSpace(strings.Join(s.lines[i:], "\n"))
			return step, group, nil
		case value == "":
			return step, "", errorAt(line, "%s has no value; give it one, or remove the line", key)
		case *field != "":
			return step, "", errorAt(line, "%s is already set for this step; remove one", key)
		default:
			*field = value
		}
	}
	return step, group, nil
}
