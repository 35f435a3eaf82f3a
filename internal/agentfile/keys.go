package agentfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/cadre/cadre/internal/agentfile/foreign"
	"github.com/cadre/cadre/internal/agentfile/rights"
	"github.com/cadre/cadre/internal/document"
	"github.com/cadre/cadre/llm"
)

// A keyReader applies the value of one key to a draft.
type keyReader func(*draft, *document.Node) *document.Error

// plainKey returns the reader for a normalized key that cannot restrict the agent, or nil
// for any other key. A bad value for such a key is safe to ignore in another tool's file.
func plainKey(key string) keyReader {
	switch key {
	case "name":
		return func(d *draft, n *document.Node) *document.Error { return setText(&d.Name, n) }
	case "description":
		return func(d *draft, n *document.Node) *document.Error { return setText(&d.Description, n) }
	case "prompt", "preamble", "developerinstructions", "systemprompt", "instructions":
		return func(d *draft, n *document.Node) *document.Error { return setText(&d.Prompt, n) }
	case "skills":
		return (*draft).readSkills
	case "model":
		return (*draft).readModel
	case "effort", "thinking", "reasoningeffort", "modelreasoningeffort":
		return (*draft).readEffort
	case "background", "runinbackground", "async":
		return func(d *draft, n *document.Node) (err *document.Error) {
			d.Background, err = n.AsBool()
			return err
		}
	}
	return nil
}

// restrictingKey returns the reader for a normalized key that can restrict the agent, or nil
// for any other key. A bad value for such a key is never ignored.
func restrictingKey(key string) keyReader {
	if read := rightsKey(key); read != nil {
		return read
	}
	if read := foreignKey(key); read != nil {
		return func(d *draft, n *document.Node) *document.Error { return read(d.foreign, n) }
	}
	return executionKey(key)
}

// rightsKey returns the reader for a key that limits the agent's tools, mode or visibility.
func rightsKey(key string) keyReader {
	onRights := func(read func(*rights.Builder, *document.Node) *document.Error) keyReader {
		return func(d *draft, n *document.Node) *document.Error { return read(d.rights, n) }
	}
	switch key {
	case "tools", "allowedtools":
		return (*draft).readTools
	case "disallowedtools", "excludetools", "deniedtools":
		return onRights((*rights.Builder).ReadDenied)
	case "disable":
		return (*draft).readDisable
	case "role", "profile":
		return onRights((*rights.Builder).ReadRole)
	case "mode":
		return onRights((*rights.Builder).ReadMode)
	case "delegatesto", "agents", "allowedagents":
		return onRights((*rights.Builder).ReadDelegates)
	case "callers":
		return onRights((*rights.Builder).ReadCallers)
	case "exposed", "infer":
		return hiddenIf(false)
	case "disablemodelinvocation":
		return hiddenIf(true)
	case "enabled":
		return disabledIf(false)
	case "disabled":
		return disabledIf(true)
	}
	return nil
}

// foreignKey returns the reader for a restriction that only other tools define.
func foreignKey(key string) func(foreign.Reader, *document.Node) *document.Error {
	switch key {
	case "permission", "permissions":
		return foreign.Reader.ReadPermissions
	case "mcpservers":
		return foreign.Reader.ReadMCPServers
	case "hooks":
		return foreign.Reader.ReadHooks
	case "features", "websearch":
		return foreign.Reader.ReadFeatures
	case "permissionmode", "approvalmode", "approvalpolicy", "sandboxmode", "defaultpermissions", "readonly":
		return foreign.Reader.ReadApprovalMode
	case "allowedsubagents", "allownestedsubagents", "maxsubagentdepth":
		return foreign.Reader.ReadNesting
	}
	return nil
}

// executionKey returns the reader for a key that says where, how or for how long the agent runs.
func executionKey(key string) keyReader {
	switch key {
	case "maxturns", "maxiterations", "maxagentturns", "maxsteps", "steps":
		return (*draft).readTurns
	case "maxcost", "capusd":
		return (*draft).readCost
	case "checkpoint", "maxduration", "timeoutmins", "timeoutms":
		return (*draft).readTimeLimit

	case "isolate", "isolation":
		return (*draft).readIsolate
	case "exclusive":
		return (*draft).readExclusive
	case "schema", "outputschema":
		return essential((*draft).readSchema)
	case "bestof":
		return essential((*draft).readBestOf)
	case "remote", "agentcardurl":
		return essential((*draft).readRemote)
	case "runner":
		return essential((*draft).readRunner)
	case "plugins":
		return essential((*draft).readPlugins)
	case "agentcardjson", "machine", "launcher":
		return essential(readUnsupported)
	case "policy":
		return func(_ *draft, n *document.Node) *document.Error {
			return document.Errorf(n.Line, "cadre cannot apply a policy; say what the agent may do with tools and mode")
		}
	}
	return nil
}

func isKnown(key string) bool { return plainKey(key) != nil || restrictingKey(key) != nil }

// misspelledRestriction returns the restricting key that differs from the normalized key by one letter or
// by the order of its letters, or "". Ignoring such a key would give the agent more than its author meant.
func misspelledRestriction(key string) string {
	letters := func(s string) []byte { return slices.Sorted(slices.Values([]byte(s))) }
	for name := range strings.FieldsSeq("tools disable disallowed_tools role mode delegates_to callers exposed isolate max_turns max_cost checkpoint schema") {
		known := document.Normalize(name)
		if distance := levenshtein.ComputeDistance(key, known); distance == 1 || distance == 2 && slices.Equal(letters(key), letters(known)) {
			return name
		}
	}
	return ""
}

// read applies every key of a table to the draft.
func (d *draft) read(doc *document.Node) *document.Error {
	for _, n := range doc.Items {
		key := document.Normalize(n.Key)
		var err *document.Error
		switch {
		case n.Kind == document.Table && (key == "agent" || key == "swarm" || key == "budget"):
			d.seen[key] = n.Line
			err = d.read(n)
		case !isKnown(key) && !d.Foreign && misspelledRestriction(key) != "":
			err = document.Errorf(n.Line, "unknown key %s; did you mean %s?", n.Key, misspelledRestriction(key))
		case !isKnown(key):
			d.notes.IgnoreKey(n)
		case d.seen[key] > 0 && !d.Foreign:
			err = document.Errorf(n.Line, "%s is already set on line %d; remove one", n.Key, d.seen[key])
		default:
			d.seen[key] = n.Line
			err = d.readKey(key, n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readKey applies one known key, whose normalized name is key.
func (d *draft) readKey(key string, n *document.Node) *document.Error {
	read := plainKey(key)
	if n.Kind == document.Broken {
		// A value that is not valid YAML is read as plain text, unless it could restrict the agent.
		// In cadre's own files, an unclosed quote or bracket is also an error.
		if read == nil || !d.Foreign && strings.IndexAny(n.Text, `"'[{`) == 0 {
			return n.Err
		}
		n = &document.Node{Key: n.Key, Line: n.Line, Kind: document.Scalar, Text: strings.TrimLeft(n.Text, `|> `)}
	}
	if read == nil {
		if d.rulesBytes += n.Size(); d.rulesBytes > maxRulesBytes {
			return document.Errorf(n.Line, "more than %d KB of tools and rules; shorten %s", maxRulesBytes>>10, n.Key)
		}
		return restrictingKey(key)(d, n)
	}
	err := read(d, n)
	if err != nil && d.Foreign {
		d.notes.Add("ignored line %d: %s", err.Line, err.Message)
		return nil
	}
	return err
}

// setText sets field to the text of n, unless an earlier key has already set it.
func setText(field *string, n *document.Node) *document.Error {
	text, err := n.AsString()
	*field = cmp.Or(*field, text)
	return err
}

func (d *draft) readModel(n *document.Node) *document.Error {
	d.ModelLine = n.Line
	if n.Kind == document.List && len(n.Items) > 0 {
		d.notes.Add("only the first model of the list is used")
		n = n.Items[0]
	}
	model, err := n.AsString()
	if i := strings.LastIndex(model, ":"); i >= 0 && d.Foreign && effortOf(model[i+1:]) != "" {
		model, d.Effort = model[:i], effortOf(model[i+1:])
	}
	switch strings.TrimSuffix(strings.ToLower(model), "[1m]") {
	case "inherit", "default":
		model = ""
	case "haiku", "cost":
		model = "cost"
	case "sonnet", "balance":
		model = "balance"
	case "opus", "intelligence":
		model = "intelligence"
	}
	d.Model = model
	return err
}

func (d *draft) readSkills(n *document.Node) *document.Error {
	if _, err := n.AsBool(); err == nil {
		return n.MustBe("a list of the skills to load at the agent's start")
	}
	names, err := n.Names()
	d.Skills = append(d.Skills, document.Texts(names)...)
	return err
}

func (d *draft) readEffort(n *document.Node) *document.Error {
	effort := effortOf(n.Text)
	if effort == "" && n.Kind != document.Null && n.Word() != "inherit" {
		return n.MustBe("none, minimal, low, medium, high, xhigh or max")
	}
	d.Effort = cmp.Or(d.Effort, effort)
	return nil
}

// effortOf returns the effort level that text names, or "" if it names none.
func effortOf(text string) llm.Effort {
	var effort llm.Effort
	if text = document.Normalize(text); text == "off" {
		return llm.NoEffort
	}
	_ = effort.UnmarshalText([]byte(text)) // an unknown level leaves effort empty
	return effort
}

// hiddenIf returns a reader that hides the agent from models if the key has the given value.
func hiddenIf(value bool) keyReader {
	return func(d *draft, n *document.Node) *document.Error {
		got, err := n.AsBool()
		d.rights.Hidden = d.rights.Hidden || got == value
		return err
	}
}

// disabledIf returns a reader that switches the agent off if the key has the given value.
func disabledIf(value bool) keyReader {
	return func(d *draft, n *document.Node) *document.Error {
		got, err := n.AsBool()
		if got == value {
			d.disabledLine = n.Line
		}
		return err
	}
}

func (d *draft) readIsolate(n *document.Node) *document.Error {
	d.Isolate = d.Isolate || n.Truthy()
	return nil
}

func (d *draft) readExclusive(n *document.Node) *document.Error {
	if len(n.Items) > 0 {
		return document.Errorf(n.Line, "exclusive takes one name, such as browser")
	}
	if n.Truthy() {
		d.Exclusive = n.Word()
	}
	return nil
}

// readDisable reads the disable key, which is either a list of tools to remove or a boolean
// that switches the whole agent off.
func (d *draft) readDisable(n *document.Node) *document.Error {
	if _, err := n.AsBool(); err == nil {
		return disabledIf(true)(d, n)
	}
	return d.rights.ReadDisabled(n)
}

// readTools reads the tools key, which is either a list or a table.
func (d *draft) readTools(n *document.Node) *document.Error {
	if n.Kind == document.Table {
		return d.foreign.ReadToolTable(n, d.read)
	}
	return d.foreign.ReadToolList(n)
}
