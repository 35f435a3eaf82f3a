package spec

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/cadre/cadre/internal/workspace"
)

const maxName = 100

// An entry is what came of one definition: an agent, a chain or a team, or the
// reason why its name cannot be called.
type entry struct {
	name     string
	kind     Kind
	form     form
	within   string // the folder of the team that it is part of
	agent    *Agent
	chain    *Chain
	team     *teamFile
	formed   func() *Team // in a roster, in place of team
	claim    *Claim
	stamps   []stamp // of the other files that it was made from
	err      *Error
	disabled bool   // err is its author's wish, not a fault
	alias    string // another name by which a person may look for a broken one
}

// An origin is where a definition comes from.
type origin struct {
	source   string
	stem     string
	kind     Kind
	dialect  *dialect
	form     form
	within   string // as in entry
	embedded string // the path of a built-in
	from     *Sources
}

// A form is what a file defines. Each has names of its own.
type form int

const (
	agentForm form = iota
	chainForm
	teamForm
)

// A draft is an agent while its keys are being read. Each key can only narrow
// its rights, so neither their order nor a repeat can widen them.
type draft struct {
	Agent
	rights
	site     site
	dialect  *dialect
	seen     map[string]int // the line of each known key
	ignored  []string       // the other keys
	rules    int            // bytes of restrictions read so far
	disabled int            // the line that switches it off

	asks    []string // what takes trust
	askLine int
	bound   [][]byte // digests of the programs that trust is bound to
}

// parse reads a file. It returns nil for one that is no agent.
func (o origin) parse(data []byte) *entry {
	text := strings.ReplaceAll(workspace.Text(data), "\r", "\n") // YAML ends a line at a lone CR too
	switch {
	case o.form == chainForm:
		return o.parseChain(text)
	case o.form == teamForm:
		return o.parseTeam(text)
	case strings.EqualFold(filepath.Ext(cmp.Or(o.embedded, o.source)), ".toml"):
		doc, err := parseTOML(text)
		if err != nil {
			return o.refuse(doc, err)
		}
		return o.define(doc, "", func(d *draft) {
			if !d.Foreign || d.seen["agent"] > 0 {
				d.describeByPrompt()
			}
		})
	}
	doc, body, err := parseMarkdown(text)
	switch {
	case err != nil:
		return o.refuse(doc, err)
	case doc != nil:
		return o.define(doc, body, func(*draft) {})
	case o.dialect == own:
		return o.refuse(&node{}, errorAt(1, "no frontmatter; start with a --- line, name, description and another --- line"))
	}
	return nil
}

// entry reads a table of the settings.
func (in Inline) entry(from *Sources) *entry {
	o := origin{source: in.File, stem: in.Name, kind: User, dialect: own, from: from}
	if in.Project {
		o.kind = Extension
	}
	return o.define(decoded("", in.Fields, in.Line), "", func(d *draft) {
		d.Name = cmp.Or(d.Name, in.Name)
		d.describeByPrompt()
		d.Prompt = cmp.Or(d.Prompt, fmt.Sprintf("You are %s. %s", d.Name, d.Description))
	})
}

func (d *draft) describeByPrompt() {
	if d.Description == "" {
		d.Description = firstSentence(d.Prompt)
	}
}

// define makes an agent of doc. complete supplies the defaults of its form.
func (o origin) define(doc *node, body string, complete func(*draft)) (e *entry) {
	d := &draft{
		Agent:   Agent{Kind: o.kind, Source: o.source, Foreign: o.dialect != own, Exposed: true},
		site:    site{origin: o},
		dialect: o.dialect,
		seen:    map[string]int{},
	}
	defer func() {
		if e != nil {
			e.stamps = d.site.stamps
		}
	}()
	if err := d.read(doc); err != nil {
		return o.refuse(doc, err)
	}
	if d.Foreign && len(d.seen) == 0 {
		return nil
	}
	if d.disabled > 0 {
		e = o.refuse(doc, errorAt(d.disabled, "this agent is switched off; remove this line to use it"))
		e.disabled = true
		return e
	}
	d.Prompt = withSlot(cmp.Or(strings.TrimSpace(body), d.Prompt))
	complete(d)
	if err := d.identify(o.stem, doc.line); err != nil {
		return o.refuse(doc, err)
	}
	d.resolve()
	d.noteAll("ignored keys", d.ignored)
	claim := d.vet(doc)
	agent := d.Agent
	return &entry{name: agent.Name, kind: o.kind, within: o.within, agent: &agent, claim: claim}
}

func (o origin) refuse(doc *node, err *Error) *entry {
	o.place(err)
	declared := strings.TrimSpace(cmp.Or(doc.get("name").text, doc.get("agent").get("name").text))
	e := &entry{name: o.stem, alias: declared, kind: o.kind, form: o.form, within: o.within, err: err}
	if o.dialect != own && declared != "" {
		e.name, e.alias = e.alias, e.name
	}
	return e
}

func (o origin) place(err *Error) {
	if err.File = o.source; o.form == chainForm {
		err.Of = "chain"
	} else if o.form == teamForm || o.within != "" {
		err.Of = "team"
	}
}

func (d *draft) identify(stem string, top int) *Error {
	line := cmp.Or(d.seen["name"], top)
	switch {
	case d.Foreign:
		d.Name = cmp.Or(d.Name, stem)
	case d.Name == "":
		return errorAt(line, "name is missing; set it to %q", stem)
	case !strings.EqualFold(d.Name, stem):
		return errorAt(line, "name is %q, but it must be %q, as in the name of its file or table; change one", d.Name, stem)
	case d.Description == "":
		return errorAt(cmp.Or(d.seen["description"], top), "description is missing; say in a sentence what the agent is for")
	}
	return checkName(d.Name, line)
}

func checkName(name string, line int) *Error {
	if len(name) > maxName || strings.ContainsFunc(name, unicode.IsControl) {
		return errorAt(line, "the name must be one line of at most %d bytes", maxName)
	}
	return nil
}

var looseSlot = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{\s*(?i:instructions)\s*\}\}`) })

// withSlot gives Slot its one spelling.
func withSlot(prompt string) string {
	if !strings.Contains(prompt, "{{") {
		return prompt
	}
	return looseSlot().ReplaceAllLiteralString(prompt, Slot)
}

func (d *draft) note(format string, args ...any) {
	if note := oneLine(fmt.Sprintf(format, args...), 400); !slices.Contains(d.Notes, note) {
		d.Notes = append(d.Notes, note)
	}
}

func (d *draft) noteAll(what string, names []string) {
	d.Notes = append(d.Notes, listed(what, names)...)
}

// listed returns a note that lists the names, if there are any.
func listed(what string, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return []string{oneLine(what+": "+strings.Join(slices.Compact(names), ", "), 400)}
}
