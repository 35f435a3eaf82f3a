// Package remote runs an agent's file tools and commands in another process, which may be
// on another machine. A [Workspace] is the supervisor's end of the connection, and a [Host] is the other.
//
// A runner is any command whose stdin and stdout lead to [Serve]. After one line of greeting, the two
// ends speak HTTP/2, which provides concurrent calls, flow control and pings. A call is a JSON
// request and a JSON reply. Either may be followed by an attachment, such as a git pack.
//
// A tool call usually takes one round trip. If it may have changed files, they are then
// saved to the supervisor's worktree in the background; see [Workspace.Wait].
//
// The supervisor decides what may run. The host checks the same rules against the files and symlinks
// that only it can see, and can only make a decision stricter. Nothing that a host sends is trusted.
//
// Everything in this package is safe for concurrent use.
package remote

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/internal/worktree"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

const (
	// Protocol is the version of the protocol. Increase it with any change to the messages or their meaning.
	Protocol = "3"
	// ExitMoved is the exit status with which a runner asks to be started again, because
	// its machine is lost and others are available. It is EX_TEMPFAIL from sysexits.h.
	ExitMoved = 75

	greeting   = "cadre workspace protocol "
	maxMessage = 64 << 20 // bytes of JSON
	maxSummary = 16 << 10 // bytes of reply.Summary
	maxEffects = 16       // entries in reply.Effects and reply.Changed together
	maxWritten = 500      // files written by tools for which a save checks whether git ignores them
)

// These are the calls. A call that concerns one agent also has the fields Box and Rights.
const (
	// opOpen creates the workspace from Settings, Shipment and a pack. It returns Root, Scratch and EnforcesReadOnly.
	opOpen = "open"
	// opPlan plans the tool call Tool with Args, under the id Action. It returns Summary, Effects and Sandboxed.
	opPlan = "plan"
	// opTry is opPlan followed by opRun, if the plan matches Path or Sandboxed and no rule objects. Otherwise it is only opPlan.
	opTry = "try"
	// opPreview returns in Text the diff that a planned Action would write.
	opPreview = "preview"
	// opRun runs a planned Action. It returns Text, Images, Failed, Changed and Command.
	opRun = "run"
	// opCancel stops an Action.
	opCancel = "cancel"
	// opCheck runs Command, which is a setup or verify command, for at most Timeout. It returns Checked.
	opCheck = "check"
	// opRelease ends an agent's processes.
	opRelease = "release"
	// opSave returns the changes since Shipment.From, as Shipment, Omitted and a pack.
	opSave = "save"
	// opLoad applies Shipment and a pack to the host's files.
	opLoad = "load"
	// opListOutput returns in Output the ignored output and those of Files that exist, and in Omitted what cannot be sent.
	opListOutput = "list-output"
	// opGetOutput returns Files as a tar archive.
	opGetOutput = "get-output"
	// opClose ends all processes, and removes the workspace.
	opClose = "close"
)

// Settings are the supervisor's settings that also apply on the host. They contain no secret.
type Settings struct {
	// Origin is the root of the user's checkout.
	Origin string
	// Prefix and Project are the directories of the workspace and of the project, relative to the root.
	Prefix, Project string
	// Checkouts are the supervisor's directories whose paths the host maps to its own files.
	Checkouts []string

	Allow, Ask, Deny []gate.Rule
	// Read lists more paths that sandboxed commands may read.
	Read []string

	// Protect, ReadOnly, Hide and Worktrees are paths of the supervisor's that agents
	// must not change or see. They matter if the host shares the supervisor's disk.
	Protect, ReadOnly, Hide []string
	Worktrees               string

	// KeyNames are the environment variables with provider keys, which the host must not pass to commands.
	KeyNames []string
	// Redact makes the host remove secrets from output before it shortens or stores that output.
	Redact bool
}

// A request is the JSON of any call. The constants above say which fields each call uses.
type request struct {
	Settings *Settings         `json:",omitempty"`
	Shipment worktree.Shipment `json:",omitzero"`
	Files    []string          `json:",omitempty"`

	Box, Action int64
	Rights      gate.Rights   `json:",omitzero"`
	Granted     []gate.Rule   `json:",omitempty"`
	Path        string        `json:",omitempty"`
	Sandboxed   bool          `json:",omitempty"`
	Tool, Args  string        `json:",omitempty"`
	Command     string        `json:",omitempty"`
	Timeout     time.Duration `json:",omitempty"`
}

// A reply is the JSON of any answer. If Err is set, no other field is.
type reply struct {
	Err string `json:",omitempty"`

	Root, Scratch               string `json:",omitempty"`
	EnforcesReadOnly, Sandboxed bool   `json:",omitempty"`

	Summary string   `json:",omitempty"`
	Effects []effect `json:",omitempty"`

	Text    string              `json:",omitempty"`
	Images  []llm.Image         `json:",omitempty"`
	Failed  bool                `json:",omitempty"`
	Changed []string            `json:",omitempty"`
	Command *tool.CommandStatus `json:",omitempty"`
	Checked tools.Checked       `json:",omitzero"`

	Shipment worktree.Shipment     `json:",omitzero"`
	Omitted  []string              `json:",omitempty"`
	Output   []worktree.OutputFile `json:",omitempty"`
}

// An effect is a [tool.Effect], with the decision of the host's gate.
type effect struct {
	Kind      tool.Kind
	Target    string
	Sandboxed bool
	Decision  gate.Decision
}

// readMessage decodes the message that r starts with, and returns the attachment that follows it.
// An unknown field is an error, because it could be a restriction that this version would not enforce.
func readMessage(r io.Reader, message any) (rest io.Reader, err error) {
	head := &io.LimitedReader{R: r, N: maxMessage}
	d := json.NewDecoder(head)
	d.DisallowUnknownFields()
	if err := d.Decode(message); err != nil && head.N == 0 {
		return nil, fmt.Errorf("a message is over %d MB", maxMessage>>20)
	} else if err != nil {
		return nil, err
	}
	return io.MultiReader(d.Buffered(), r), nil
}
