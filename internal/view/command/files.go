package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

func showDiff(ctx context.Context, in Input) (Result, error) {
	if in.Args == "" {
		return showTurnDiff(ctx, in)
	}
	var noBranch bool
	var warning []view.Span
	in.Session.View(func(s *event.State) {
		a := s.Agent(in.Args)
		if noBranch = a != nil && !hasBranch(a); a == nil {
			return
		}
		// Diff refuses an agent that is running, so one that has not ended was cut off by a crash.
		if card := view.BranchCardFor(s, a, true); card != nil && card.Warning != "" {
			warning = []view.Span{{Text: card.Warning, Tone: view.Warn}}
		}
	})
	if noBranch {
		return Result{}, fmt.Errorf("%s has no diff: only an isolated agent that has ended with changes has one", in.Args)
	}
	diff, err := in.Session.Diff(ctx, in.Args)
	if err != nil {
		return Result{}, err
	}
	_ = in.Session.RefreshBranches(ctx, in.Args) // If this fails, the page only lacks news from outside the session.
	review, err := ReadReview(ctx, in.Session, in.Args)
	return Result{Title: "Changes by " + in.Args, Lines: warning, Diff: diff, Agent: in.Args, Review: review}, err
}

func showTurnDiff(ctx context.Context, in Input) (Result, error) {
	changes, err := cadre.OpenChanges(in.Options)
	if err != nil {
		return Result{}, err
	}
	diff, err := changes.Diff(ctx)
	if errors.Is(err, cadre.ErrNothingToUndo) {
		return say(view.Quiet, "No turn has changed a file in this folder. /diff AGENT shows an isolated agent's branch."), nil
	} else if err != nil {
		return Result{}, err
	}
	return Result{Title: "Changes of the last turn", Diff: diff}, nil
}

// A Revert is an undo or a redo. The command line shares it with the slash commands.
type Revert struct {
	// Name is the command's name, and Opposite that of the command which takes it back.
	Name, Opposite string

	plain, forced func(*cadre.Changes, context.Context) (cadre.Undone, error)
}

// The two ways to revert.
var (
	Undo = Revert{"undo", "redo", (*cadre.Changes).Undo, (*cadre.Changes).ForceUndo}
	Redo = Revert{"redo", "undo", (*cadre.Changes).Redo, (*cadre.Changes).ForceRedo}
)

func undo(ctx context.Context, in Input) (Result, error) { return Undo.command(ctx, in) }

func redo(ctx context.Context, in Input) (Result, error) { return Redo.command(ctx, in) }

func (r Revert) command(ctx context.Context, in Input) (Result, error) {
	if in.Args != "" && in.Args != "--force" {
		return Result{}, ErrUsage
	}
	undone, err := r.Run(ctx, in.Options, in.Args == "--force", "/")
	if err != nil && len(undone.Files) == 0 {
		return Result{}, err
	}
	lines, warnings := r.Describe(undone, "/")
	result := say(view.Good, strings.Join(lines, "\n"))
	if len(undone.Files) == 0 {
		result.Lines[0].Tone = view.Warn
	}
	for _, warning := range warnings {
		result.Lines = append(result.Lines, view.Span{Text: warning, Tone: view.Warn})
	}
	return result, err
}

// Run reverts a turn in opts.Dir. Messages write prefix before the name of a command, such as "/" or "cadre ".
func (r Revert) Run(ctx context.Context, opts cadre.Options, force bool, prefix string) (cadre.Undone, error) {
	changes, err := cadre.OpenChanges(opts)
	if err != nil {
		return cadre.Undone{}, err
	}
	revert := r.plain
	if force {
		revert = r.forced
	}
	undone, err := revert(changes, ctx)
	if len(undone.Files) == 0 {
		err = r.withNextStep(err, prefix)
	}
	return undone, err
}

// withNextStep adds what the user can do about it to the error of a refused undo or redo.
func (r Revert) withNextStep(err error, prefix string) error {
	if _, ok := errors.AsType[*cadre.ConflictError](err); ok {
		return fmt.Errorf("%w; `%s --force` replaces those edits, and `%s` then restores them", err, prefix+r.Name, prefix+r.Opposite)
	}
	if _, ok := errors.AsType[*cadre.PositionError](err); ok {
		return fmt.Errorf("%w; `%s --force` reverts it here all the same", err, prefix+r.Name)
	}
	if _, ok := errors.AsType[*cadre.WorktreeError](err); ok {
		return fmt.Errorf("%w; run `%sundo` again to revert the turn before it", err, prefix)
	}
	return err
}

// Describe returns a summary of what Run did followed by a line for each file, and any warnings.
func (r Revert) Describe(undone cadre.Undone, prefix string) (lines, warnings []string) {
	warnOf := func(files []string, why string) {
		if len(files) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: %.300s", why, strings.Join(files, ", ")))
		}
	}
	warnOf(undone.Large, "these cannot be put back, because they are too large to copy or cannot be read")
	warnOf(undone.MovedIn, "these stay, because they were moved here from a place that cadre does not record")
	warnOf(undone.Postponed, fmt.Sprintf("these ignored files have changed again, and stay as they are unless you now run `%s --force`", prefix+r.Name))
	if len(undone.Files) == 0 {
		return []string{fmt.Sprintf("no file of that turn could be put back; run `%s` again for the next turn in line", prefix+r.Name)}, warnings
	}
	if undone.HeadMoved {
		warnings = append(warnings, "only your files were put back: git's HEAD has moved since that turn began, as it does in a merge, and stays where it is")
	}
	lines = []string{fmt.Sprintf("put back %s; `%s` takes this back", event.Count(len(undone.Files), "file"), prefix+r.Opposite)}
	for _, file := range undone.Files {
		if _, shared := slices.BinarySearch(undone.Shared, file); shared {
			file += " (changed while several commands ran)"
		} else if _, during := slices.BinarySearch(undone.DuringCommands, file); during {
			file += " (changed while a command ran)"
		}
		lines = append(lines, file)
	}
	return lines, warnings
}
