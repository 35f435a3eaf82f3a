package tools

import (
	"context"
	"time"

	"github.com/cadre/cadre/internal/workspace"
	"github.com/cadre/cadre/tool"
)

// A Remote is a [Box] on another machine. All but Read are methods of a Box.
type Remote interface {
	Plan(name, args string) (tool.Action, error)
	Check(ctx context.Context, command string, timeout time.Duration) (Checked, error)
	Confined() bool
	Fenced() bool
	Close()

	// Read returns what runs a call that has been planned here as a read of path, from the
	// root, which saves a round trip. If it would do anything else there, that is its [tool.Result.Next].
	Read(name, args, path string) (func(context.Context) (tool.Result, error), error)
}

// On has r do b's work, and returns b. It must come before any other use of b.
func (b *Box) On(r Remote) *Box {
	b.remote = r
	return b
}

// forward sends away all calls of t but reads of the scratch folder, where long reports and piped input are kept.
func (b *Box) forward(t tool.Tool) func(string) (tool.Action, error) {
	return func(args string) (tool.Action, error) {
		if t.Order != tool.SideBySide {
			return b.remote.Plan(t.Name, args)
		}
		action, err := t.Plan(args)
		switch {
		case err != nil:
		case b.InScratch(action.Effects[0].Target):
			return action, nil
		case workspace.Within(b.ws.Root(), action.Effects[0].Target):
			action.Run, err = b.remote.Read(t.Name, args, b.ws.Rel(action.Effects[0].Target))
			return action, err
		}
		return b.remote.Plan(t.Name, args)
	}
}

// InScratch reports whether a resolved path is in the scratch folder.
func (b *Box) InScratch(path string) bool {
	scratch, err := b.ws.Resolve(b.scratch)
	return err == nil && workspace.Within(scratch, path)
}
