package event

import "slices"

// IncludeCallID is the id of the call that runs an [Include]. The call is not in the transcript.
const IncludeCallID = "include"

// An Include is a file that the user's message attaches with @, or a shell command that it runs
// with !. The agent's own tools read or run it before the next request, under the agent's rules.
// Exactly one field is set.
type Include struct {
	// File is a path. If there is no such file, the include is ignored.
	File string `json:"file,omitempty"`
	// Command needs no approval, because the user has typed it.
	Command string `json:"command,omitempty"`
}

// IsCommand reports whether i is a shell command, and not a file.
func (i Include) IsCommand() bool { return i.Command != "" }

// Included describes an [InputAdded] whose message has the result of an [Include].
type Included struct {
	Include
	// Offset is the byte offset in the message's text at which the result starts.
	Offset int  `json:"offset"`
	Failed bool `json:"failed,omitempty"`
}

// PendingIncludes are the includes that still lack a result, from messages that an agent has read.
type PendingIncludes struct {
	List []Include
	// Started is set once a command has started, which a resume must not run again.
	Started bool
}

func (p *PendingIncludes) apply(e Event) {
	switch b := e.Body.(type) {
	case *AgentSpawned:
		p.List = b.Includes
	case *ToolCalled:
		p.Started = p.Started || b.CallID == IncludeCallID
	case *InputAdded:
		if p.List = slices.Concat(p.List, b.Includes); b.Included != nil {
			p.List, p.Started = p.List[slices.Index(p.List, b.Included.Include)+1:], false
		}
	case *ModelReplied, *AgentEnded: // A command must not run long after the user has stopped its job.
		*p = PendingIncludes{}
	}
}
