package site

import (
	"context"
	"errors"
	"fmt"

	"github.com/cadre/cadre/event"
)

// SnapshotBefore returns a snapshot of the lead's worktree at the end of its last job before the
// event numbered seq. It takes the lead's own events, and returns nil if the lead has no worktree.
func (p *Pool) SnapshotBefore(ctx context.Context, lead *event.Agent, events []event.Event, seq int64) (*event.Base, error) {
	var latest *event.Evidence
	for _, e := range events {
		if end, ok := e.Body.(*event.AgentEnded); ok && e.Seq < seq && end.Evidence != nil {
			latest = end.Evidence
		}
	}
	switch {
	case latest == nil || lead.Base == nil:
		return lead.Base, nil
	case latest.Tip == "":
		return nil, errors.New("this session has not recorded what its worktree contained at that message")
	}
	checkout, err := p.home.checkout()
	if err != nil {
		return nil, err
	}
	at, err := checkout.Branches().SnapshotOf(ctx, latest.Tip)
	if err != nil {
		return nil, fmt.Errorf("git no longer has the worktree's files from before that message: %w", err)
	}
	return &event.Base{Head: at.Head, Commit: at.Commit, Tree: at.Tree, Target: lead.Base.Target}, nil
}
