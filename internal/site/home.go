package site

import (
	"cmp"
	"context"
	"sync"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/worktree"
)

// homeSite is the user's own directory.
type homeSite struct {
	directory
	head headCache
}

func newHomeSite(p *Pool) *homeSite {
	s := &homeSite{directory: directory{pool: p, workspace: p.Workspace, rules: gate.New(p.Workspace, p.Scratch).With(p.Gate)}}
	s.checkout = sync.OnceValues(func() (*worktree.Checkout, error) {
		if p.Repository == "" {
			return nil, worktree.ErrNoRepository
		}
		checkout, err := worktree.Open(context.Background(), p.Workspace.Root(), p.Env)
		if err == nil {
			checkout.SetDenied(s.rules.HiddenFiles)
		}
		return checkout, err
	})
	s.recorder = newRecorder(&s.directory, cmp.Or(p.Repository, p.Workspace.Root()))
	return s
}

func (*homeSite) open(*Access) error { return nil }

func (*homeSite) waitReady(*Access) error { return nil }

func (*homeSite) finish(a *Access, _ *event.AgentEnded) { a.Verifier.verifyShared(true) }

// close closes the record of changes, which opens again by itself for the next job.
func (s *homeSite) close() { s.recorder.store.Close() }
