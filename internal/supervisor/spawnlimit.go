package supervisor

import (
	"cmp"
	"context"
	"fmt"

	"github.com/cadre/cadre/event"
)

// turnLimit records what the user has said about the per-turn spawn limit since their latest message.
type turnLimit struct {
	// raised is how many more spawns the user has allowed.
	raised int
	// refused is set once the user has refused to allow more, or was not there to be asked.
	refused bool
	// reason is what the user said when they refused.
	reason string
}

// A turnLimitError means that the user must be asked before more children start.
type turnLimitError struct{ wanted int }

func (*turnLimitError) Error() string { return "max_spawns_per_turn" }

// checkSpawnLimits returns an error if plans would exceed a spawn limit. The
// user's own flows have no such limits. The supervisor must be locked.
func (s *Supervisor) checkSpawnLimits(by event.Starter, plans []Plan) error {
	count := len(plans) * s.config.Factory.Traits(&plans[0].Spawn).Size
	if left := s.config.MaxSpawns - s.state.Spawns; by != event.ByUser && count > left {
		return spawnLimitError("the session", s.config.MaxSpawns, left, "--max-spawns")
	}
	if by == event.ByModel && count > s.turnSpawnsLeft() {
		return &turnLimitError{count}
	}
	return nil
}

func (s *Supervisor) turnSpawnsLeft() int {
	return s.config.MaxSpawnsPerTurn + s.turn.raised - s.state.TurnSpawns
}

func spawnLimitError(scope string, limit, left int, flag string) error {
	return fmt.Errorf("no child was started: %s may start %d in all (%s) and has %d left. Do the work directly", scope, limit, flag, max(left, 0))
}

// raiseTurnLimit asks the user to make room for wanted more children. One agent
// asks at a time, and the answer applies to all agents until the user's next message.
func (c *Children) raiseTurnLimit(ctx context.Context, wanted int) error {
	a, s := c.agent, c.agent.sup
	if s.config.Attended {
		a.Slot.Release(event.Waiting)
	}
	select {
	case s.raising <- struct{}{}:
		defer func() { <-s.raising }()
	case <-a.ctx.Done():
		return context.Cause(a.ctx)
	}
	s.mu.Lock()
	left, limit, refused := s.turnSpawnsLeft(), s.config.MaxSpawnsPerTurn+s.turn.raised, s.turn.refused
	s.mu.Unlock()
	if wanted <= left { // Another agent has had the limit raised meanwhile.
		return nil
	}

	more, answer := max(s.config.MaxSpawnsPerTurn, wanted-left), event.Answer{}
	if s.config.Attended && !refused {
		var err error
		text := fmt.Sprintf("Raise the limit of %d children for this prompt to %d?", limit, limit+more)
		if answer, err = a.Questions.ask(ctx, event.Question{Kind: event.Raise, Text: text}, nil); err != nil {
			return err
		}
	} else if !refused {
		a.Notice("a child was refused: the limit is %d for each prompt (--max-spawns-per-turn)", limit)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn.refused = !answer.Yes; s.turn.refused {
		err := spawnLimitError("one prompt", limit, left, "--max-spawns-per-turn")
		if s.turn.reason = cmp.Or(answer.Text, s.turn.reason); s.turn.reason != "" {
			return fmt.Errorf("%w. The person would not raise the limit, and said: %s", err, s.turn.reason)
		}
		return err
	}
	s.turn.raised += more
	return nil
}
