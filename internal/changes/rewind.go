package changes

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

// ErrTooOld means that nothing was reverted, because some of the turns may be too old to be still
// on record.
var ErrTooOld = errors.New("no file was changed, because the record of changes may not reach back that far")

// A Selector reports whether a turn is wanted, given its [Turn.Session] and the time at which it began.
type Selector func(session string, began time.Time) bool

// A Rewound says what a rewind did.
type Rewound struct {
	Reverted
	// Turns is how many turns were reverted. That many redos restore the files.
	Turns int
	// Others is how many turns of the same period were not wanted, and so remain.
	Others int
}

// Rewind undoes the wanted turns among those that began after since, the latest first. It treats
// the edits of others as [Store.Undo] does, and checks all the turns before it changes a file.
// Force also overrides [ErrTooOld].
func Rewind(ctx context.Context, s *Store, since time.Time, wanted Selector, force bool) (result Rewound, err error) {
	if !s.exists() {
		return result, nil
	}
	err = s.update(ctx, func() (err error) {
		result, err = s.reverter.rewind(ctx, since, wanted, force)
		return err
	})
	return result, err
}

func (rv *reverter) rewind(ctx context.Context, since time.Time, wanted Selector, force bool) (result Rewound, err error) {
	if _, err := rv.finishRevert(); err != nil {
		return result, err
	}
	all, err := selectAll(rv.store.db, (*turn).fields, `SELECT `+turnColumns+` FROM turns WHERE stack = ? AND worktree = '' ORDER BY rank DESC`, done)
	if err != nil {
		return result, err
	}
	later := slices.DeleteFunc(slices.Clone(all), func(t *turn) bool { return t.began < since.UnixNano() })
	if len(later) >= maxTurns && len(later) == len(all) && !force {
		return result, ErrTooOld
	}
	var turns []*turn
	for _, t := range later {
		switch err := t.load(rv.store.db); {
		case err != nil:
			return result, err
		case !t.changesFiles():
		case wanted(t.session, time.Unix(0, t.began)):
			turns = append(turns, t)
		default:
			result.Others++
		}
	}
	if len(turns) == 0 {
		return result, nil
	}
	now := rv.store.readPosition(ctx)
	if err := rv.checkTogether(ctx, turns, now, force); err != nil {
		return result, err
	}
	for _, t := range turns {
		reverted, err := rv.revert(ctx, t, force)
		if result.add(reverted); err != nil {
			return result, err
		}
		result.Turns++
		result.HeadMoved = t.head != now.head
	}
	return result, nil
}

// checkTogether returns the reason why turns, which has the latest first, could not all be reverted.
func (rv *reverter) checkTogether(ctx context.Context, turns []*turn, now position, force bool) error {
	if err := rv.checkIdle(ctx); err != nil {
		return err
	}
	joined := &turn{changes: map[string][]*change{}}
	for _, t := range slices.Backward(turns) {
		if t.skipped {
			continue
		}
		if err := rv.checkPosition(ctx, t, now); err != nil && !force {
			return err
		}
		for _, name := range t.paths {
			for _, c := range t.changes[name] {
				joined.changes[name] = append(joined.changes[name], new(*c)) // Planning modifies the changes.
			}
		}
	}
	joined.paths = slices.Sorted(maps.Keys(joined.changes))
	_, err := rv.checkedPlan(joined, force)
	return err
}

func (r *Rewound) add(more Reverted) {
	union := func(list *[]string, more []string) {
		*list = slices.Compact(slices.Sorted(slices.Values(slices.Concat(*list, more))))
	}
	union(&r.Files, more.Files)
	union(&r.DuringCommands, more.DuringCommands)
	union(&r.Shared, more.Shared)
	union(&r.Large, more.Large)
	union(&r.MovedIn, more.MovedIn)
	union(&r.Postponed, more.Postponed)
}
