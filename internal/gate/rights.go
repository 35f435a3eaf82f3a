package gate

import (
	"cmp"

	"github.com/cadre/cadre/tool"
)

// Rights say what an agent may do without approval. The zero value allows the least.
type Rights struct {
	Mode tool.Mode `json:"mode"`

	// Outside lets the agent read outside the workspace and use the network.
	Outside bool `json:"outside,omitempty"`

	// Owns lists the claims of the agent and its ancestors, outermost first. A
	// claim is a list of globs. The file tools write only what every claim covers.
	Owns [][]string `json:"owns,omitempty"`

	// Only limits the agent to parts of its tools. Each list that has rules of an effect's kind
	// must have one that covers the effect. These rules grant nothing.
	Only [][]Rule `json:"only,omitempty"`

	// Deny lists the deny rules from the definitions of the agent and its ancestors.
	Deny []Rule `json:"deny,omitempty"`

	// Hosts has net rules that apply to this agent alone, even if it is readonly. They are for an
	// external program that cannot work without its own servers. Children do not inherit them.
	Hosts []Rule `json:"hosts,omitempty"`
}

// RootRights returns the rights that the user gives to the root agent in the given mode. The
// default mode is [tool.Ask].
func RootRights(mode tool.Mode) Rights {
	return Rights{Mode: cmp.Or(mode.Rights(), tool.Ask), Outside: mode == tool.Auto}
}

// Narrow returns the rights of a child of an agent with the rights r. Mode is the child's own
// mode, or "" if it has none. The result never allows more than r. A readonly child may read
// wherever its parent may.
func (r Rights) Narrow(mode tool.Mode) Rights {
	return Rights{
		Mode:    cmp.Or(r.Mode, tool.ReadOnly).Narrow(mode),
		Outside: r.Outside && mode != tool.Ask && mode != tool.Edit,
		Owns:    r.Owns,
		Only:    r.Only,
		Deny:    r.Deny,
	}
}

// readOnly reports whether the agent may not change anything. An unknown mode counts as readonly.
func (r Rights) readOnly() bool {
	return r.Mode != tool.Ask && r.Mode != tool.Edit && r.Mode != tool.Auto
}
