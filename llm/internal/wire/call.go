package wire

import (
	"cmp"
	"crypto/rand"
	"strings"

	"github.com/cadre/cadre/llm"
)

// callCost is about the memory that an empty call takes.
const callCost = 128

// A Call is a tool call that is arriving.
type Call struct {
	ID, Name string // as the provider gave them; either may come late

	args    strings.Builder
	nesting nesting
	whole   bool // the arguments are one JSON object
	settled bool // nothing that follows can change whole
	final   *llm.Call
}

// Open starts a call.
func (r *Reply) Open(id, name string) *Call {
	c := &Call{ID: id, Name: name}
	r.grow(callCost + len(id) + len(name))
	r.calls = append(r.calls, c)
	return c
}

// Args adds to c's arguments, and passes c on if that makes them whole.
func (r *Reply) Args(c *Call, fragment string) {
	if !c.whole && fragment != "" {
		r.grow(len(fragment))
		c.args.WriteString(fragment)
	}
	if !c.settled && c.nesting.closes(fragment) {
		c.settled, c.whole = true, isObject(c.args.String())
	}
	r.announce()
}

// Close says that c has no more arguments to come.
func (r *Reply) Close(c *Call) {
	c.close(false)
	r.announce()
}

// Call adds a call that came in one piece.
func (r *Reply) Call(id, name, args string) {
	c := r.Open(id, name)
	r.Args(c, args)
	r.Close(c)
}

// Whole reports whether the arguments are complete.
func (c *Call) Whole() bool { return c.whole }

// Empty reports whether no arguments have come.
func (c *Call) Empty() bool { return Blank(c.args.String()) }

// Args returns the arguments so far.
func (c *Call) Args() string { return c.args.String() }

func (c *Call) close(cut bool) {
	c.Name = cmp.Or(c.Name, "unnamed") // so that the model can be told
	if args := strings.TrimSpace(c.Args()); !cut && (args == "" || args == "null") {
		c.args.Reset()
		c.args.WriteString("{}")
		c.whole = true
	}
	c.settled = true
}

// announce passes on the whole calls that no unfinished one precedes.
func (r *Reply) announce() {
	for ; r.announced < len(r.calls); r.announced++ {
		c := r.calls[r.announced]
		if !c.settled || c.Name == "" {
			return
		}
		if c.whole {
			r.on(llm.Delta{Call: new(r.identify(c))})
		}
	}
}

// identify fixes c's final form. Its id is unique in the whole conversation, which
// Anthropic demands even of calls that another model made.
func (r *Reply) identify(c *Call) llm.Call {
	if c.final != nil {
		return *c.final
	}
	if r.ids == nil {
		r.ids = make(map[string]bool, len(r.history)/2+len(r.calls))
		for _, m := range r.history {
			for _, earlier := range m.Calls {
				r.ids[earlier.ID] = true
			}
		}
	}
	id := c.ID
	if id == "" || r.ids[id] {
		id = "call_" + rand.Text()[:16]
	}
	r.ids[id] = true
	c.final = &llm.Call{ID: id, Name: c.Name, Args: c.Args()}
	return *c.final
}

// A nesting follows the brackets of JSON text as it arrives, so that the text is
// checked once rather than after every fragment.
type nesting struct {
	depth             int
	inString, escaped bool
}

// closes reports whether fragment closes the outermost bracket.
func (n *nesting) closes(fragment string) bool {
	for i := range len(fragment) {
		switch b := fragment[i]; {
		case n.escaped:
			n.escaped = false
		case n.inString:
			n.inString, n.escaped = b != '"', b == '\\'
		case b == '"':
			n.inString = true
		case b == '{', b == '[':
			n.depth++
		case b == '}', b == ']':
			if n.depth--; n.depth <= 0 {
				return true
			}
		}
	}
	return false
}
