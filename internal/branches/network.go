package branches

import (
	"context"
	"sync/atomic"

	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/tool"
)

// A watchedNetwork applies the net rules, and remembers a host that no rule allows. A check
// that could not download a dependency says nothing about the branch.
type watchedNetwork struct {
	gate.Network
	approved map[string]bool
	unlisted atomic.Pointer[string]
}

// Permit implements [tools.Network].
func (n *watchedNetwork) Permit(ctx context.Context, command string, e tool.Effect) error {
	if n.Gate.Judge(n.Rights, e).Verdict == gate.Ask {
		if n.approved[connectAction(e.Target)] {
			return nil
		}
		n.unlisted.Store(&e.Target)
	}
	return n.Network.Permit(ctx, command, e)
}
