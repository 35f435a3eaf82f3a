package site

import (
	"context"
	"errors"
	"fmt"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/changes"
)

// A serverGuard protects the lead's directory while background processes outlive the lead's turns.
// It keeps `cadre clean` from removing the worktree, and watches for files that a deny rule forbids.
// Only the lead uses it, and [Pool.StopBackground] once the lead has ended.
type serverGuard struct {
	// release lets go of the worktree. It is nil if no worktree is held.
	release func()
	// denied is nil if no deny rule is being watched.
	denied *changes.DenyWatch
	// canAsk is set if the user can be asked whether a new file is theirs.
	canAsk bool
}

// endTurn is called when the lead's turn has ended, and only its background processes are left.
func (g *serverGuard) endTurn(a *Access) {
	if g.denied != nil {
		a.moveDenied(g.denied)
	}
	if !a.pool.Background.HasRunning(event.Lead) {
		g.reset()
		return
	}
	g.canAsk = a.agent.Questions.ReachesUser()
	if g.denied == nil {
		g.denied = a.background.denied
	}
	if d := a.site.dir(); d.parent != nil && g.release == nil {
		from, err := d.parentCheckout()
		if err == nil {
			g.release, err = from.Branches().Hold(context.Background(), d.tree)
		}
		if err != nil {
			a.agent.Notice("`cadre clean` may remove its worktree while its background processes run: %v", err)
		}
	}
}

// beginTurn moves away the denied files that have appeared since the last turn. Between turns the
// user is at least as likely to have made such a file as a process is, so the user is asked first.
func (g *serverGuard) beginTurn(a *Access) error {
	if g.denied == nil {
		return nil
	}
	return a.moveUnlessKept(g.denied, "while a background process ran")
}

// moveUnlessKept moves away the files that watch finds, unless the user says that they are theirs.
// The question says when they appeared.
func (a *Access) moveUnlessKept(watch *changes.DenyWatch, when string) error {
	agent := a.agent
	if created := watch.New(); len(created) > 0 && agent.Questions.ReachesUser() {
		question := event.Question{
			Kind: event.Approval, Detail: changes.List(created),
			Text: "keep files (" + whoForbids(watch, created) + " agents to write them, and they appeared " + when + "; are they yours? If not, they are moved away)",
		}
		err := agent.Questions.Approve(agent.Context(), question, new(event.Denial), nil)
		if err == nil {
			watch.Accept(created)
		} else if _, declined := errors.AsType[*event.Denial](err); !declined {
			return err
		}
		if err := agent.Slot.Acquire(); err != nil {
			return err
		}
	}
	a.moveDenied(watch)
	return nil
}

// close is called when the session closes. It returns notices about the denied files that have
// appeared since the last turn. Files that may be the user's stay, because it is too late to ask.
func (g *serverGuard) close() (notices []*event.Notice) {
	defer g.reset()
	if g.denied == nil {
		return nil
	}
	if !g.canAsk {
		_, notices = moveDeniedFiles(g.denied)
	} else if created := g.denied.New(); len(created) > 0 {
		notices = append(notices, &event.Notice{Text: fmt.Sprintf(
			"%s writing %s, which appeared while its background process ran; delete what is not your own work", whoForbids(g.denied, created), changes.List(created))})
	}
	return notices
}

func (g *serverGuard) reset() {
	if g.release != nil {
		g.release()
	}
	*g = serverGuard{}
}
