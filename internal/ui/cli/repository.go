package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/api"
	"github.com/cadre/cadre/internal/ui/screen"
	"github.com/cadre/cadre/internal/view"
	"github.com/cadre/cadre/internal/view/command"
)

type mergeCmd struct {
	Name    string `arg:"" optional:"" name:"agent" help:"Name an agent or a branch, or write \"all\". Without this argument, the unmerged branches are listed."`
	Preview bool   `help:"Show the diff without merging."`
	Older   bool   `help:"Make \"all\" include the branches of earlier sessions."`
	Squash  bool   `help:"Make one commit of all the work."`
	Message string `placeholder:"TEXT" help:"Give that commit this message. This implies --squash."`
}

func (c *mergeCmd) Run(ctx context.Context, f *flags) error {
	repo, err := cadre.OpenRepository(ctx, f.options())
	if err != nil {
		return err
	}
	var chosen cadre.Selection
	if c.Name == "all" {
		chosen, err = repo.Select(ctx, c.Older)
		defer warnOfSkipped(chosen)
	} else {
		chosen.Ready, err = repo.Branches(ctx, c.Name)
	}
	branches := chosen.Ready
	switch {
	case err != nil:
		return err
	case c.Preview:
		return f.preview(ctx, repo, branches)
	case c.Name == "":
		return f.printBranches(branches)
	}
	if err := f.checkIdle(branches); err != nil {
		return err
	}
	merge := repo.MergeAsItIs // as with git merge, a named branch is merged wherever its work began
	if c.Name == "all" {
		merge = repo.Merge
	}
	merges, err := merge(ctx, branches, command.MergeOptions(c.Squash, c.Message)...)
	if err != nil {
		for _, m := range merges { // these were merged before the error
			warn(m.Tree.Branch + ": " + m.Summary)
		}
		return failedIf(err, f, isCommitError(err))
	}
	return f.printMerges(merges, chosen)
}

func warnOfSkipped(s cadre.Selection) {
	for _, b := range s.Unfinished {
		warn(fmt.Sprintf("left out %s (%s), which did not complete; to merge its work anyway, run `cadre merge %s`", b.Name, b.Status, b.Branch))
	}
	if len(s.Older) > 0 {
		warn(fmt.Sprintf("left out the work of %s from earlier sessions; `cadre merge` lists that work, and `cadre merge all --older` merges it", event.Count(len(s.Older), "agent")))
	}
}

func (f *flags) preview(ctx context.Context, repo *cadre.Repository, branches []cadre.Branch) error {
	var all strings.Builder
	for _, b := range branches {
		diff, err := repo.Preview(ctx, b)
		if err != nil {
			return err
		}
		all.WriteString(diff)
	}
	return f.printDiff(all.String())
}

// printDiff prints a diff unchanged, so that it can be applied. Only on a terminal are control
// characters replaced with signs. That includes the CR of a line end, which may be all that has changed.
func (f *flags) printDiff(diff string) error {
	if f.Format != text {
		return printJSON(map[string]string{"diff": diff})
	}
	if term.IsTerminal(int(os.Stdout.Fd())) {
		diff = screen.Clean(strings.ReplaceAll(diff, "\r", "␍"))
	}
	_, err := fmt.Print(diff)
	return err
}

func (f *flags) printBranches(branches []cadre.Branch) error {
	if f.Format != text {
		return printJSON(map[string]any{"branches": append([]cadre.Branch{}, branches...)})
	}
	if len(branches) == 0 {
		warn("no agent's branch is waiting to be merged")
		return nil
	}
	rows := [][]string{{"AGENT", "STATUS", "BRANCH", "WORKTREE"}}
	for _, b := range branches {
		status := string(b.Status)
		if b.Status == event.Completed && b.VerifyFailed {
			status = string(view.VerifyFailed)
		}
		if _, err := os.Stat(b.Dir); err != nil {
			b.Dir = "-" // Another child has reused the files.
		}
		rows = append(rows, []string{b.Name, status, b.Branch, b.Dir})
	}
	return printTable(rows)
}

// checkIdle returns an error if the agent of one of the branches is still running.
func (f *flags) checkIdle(branches []cadre.Branch) error {
	client, err := f.client()
	if err != nil {
		return err
	}
	live, _ := client.Agents("") // a process that does not answer is treated as not running
	for _, b := range branches {
		if slices.ContainsFunc(live, func(a api.LiveAgent) bool { return a.Worktree != nil && a.Worktree.Dir == b.Dir }) {
			return fmt.Errorf("%s is still working on %s; wait for it to end, or run `cadre stop %[1]s`", b.Name, b.Branch)
		}
	}
	return nil
}

func (f *flags) printMerges(merges []cadre.Merge, left cadre.Selection) (err error) {
	ok := !slices.ContainsFunc(merges, func(m cadre.Merge) bool { return !m.OK })
	if f.Format != text {
		err = printJSON(map[string]any{"ok": ok, "merges": append([]cadre.Merge{}, merges...), "left": left})
	} else {
		var lines []string
		for _, m := range merges {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s\n%s", m.Tree.Branch, m.Summary, m.Detail)))
		}
		_, err = fmt.Println(screen.Clean(cmp.Or(strings.Join(lines, "\n"), "nothing to merge")))
	}
	if err == nil && !ok {
		return exitFailed
	}
	return err
}

type cleanCmd struct {
	Force bool `help:"Also delete the worktrees and branches whose changes you have not committed, and the history that undo and redo use."`
}

func (c *cleanCmd) Run(ctx context.Context, f *flags) error {
	destroyed := c.onlyCopies(ctx, f.options())
	cleaned, err := c.clean(ctx, f.options())
	if err == nil && len(destroyed) > 0 {
		warn(fmt.Sprintf("the record of changes is deleted, and with it the only copy of an earlier or undone version of: %.1000s", strings.Join(destroyed, ", ")))
	}
	switch {
	case err != nil:
		return err
	case f.Format != text:
		return printJSON(map[string]any{"branches": append([]cadre.Cleaned{}, cleaned...)})
	case len(cleaned) == 0:
		warn("agents have left no branches to clean")
	}
	rows := make([][]string, len(cleaned))
	for i, b := range cleaned {
		if rows[i] = []string{"removed", b.Branch}; b.Kept != "" {
			rows[i] = []string{"kept", b.Branch, b.Kept}
		}
	}
	return printTable(rows)
}

// onlyCopies returns the files of which the command will destroy a version.
func (c *cleanCmd) onlyCopies(ctx context.Context, opts cadre.Options) (files []string) {
	if changes, err := cadre.OpenChanges(opts); err == nil && c.Force {
		files, _ = changes.OnlyCopies(ctx) // A damaged record must not prevent its own deletion.
	}
	return files
}

func (c *cleanCmd) clean(ctx context.Context, opts cadre.Options) ([]cadre.Cleaned, error) {
	repo, err := cadre.OpenRepository(ctx, opts)
	if err == nil {
		return repo.Clean(ctx, c.Force)
	}
	if !c.Force || !errors.Is(err, cadre.ErrNoRepository) {
		return nil, err
	}
	changes, err := cadre.OpenChanges(opts)
	if err != nil {
		return nil, err
	}
	return nil, changes.Clear(ctx)
}
