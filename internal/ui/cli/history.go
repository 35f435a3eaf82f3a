package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/screen"
	"github.com/cadre/cadre/internal/view"
)

type sessionsCmd struct {
	All bool `help:"Include the sessions of all folders, not only of this one."`

	List   listSessionsCmd   `cmd:"" default:"withargs" help:"List saved sessions, newest first."`
	Delete deleteSessionsCmd `cmd:"" help:"Delete saved sessions, by id or by age."`
}

type listSessionsCmd struct {
	Limit int `default:"20" help:"List at most this many sessions. Use 0 to list them all."`
}

func (c *listSessionsCmd) Run(ctx context.Context, f *flags, parent *sessionsCmd) error {
	history, err := cadre.OpenHistory(f.options())
	if err != nil {
		return err
	}
	sessions, more, err := history.Sessions(parent.All, c.Limit)
	switch {
	case err != nil:
		return err
	case f.Format != text:
		correctUnmerged(ctx, f.options(), history, sessions)
		return printJSON(map[string]any{"sessions": sessions, "more": more})
	case len(sessions) == 0:
		warn("no session has been saved in this folder; use --all to list the sessions of all folders")
		return nil
	case more > 0:
		defer warn(fmt.Sprintf("the list leaves out %d more; use --limit 0 to list them all", more))
	}
	rows := [][]string{{"SESSION", "STATUS", "AGENTS", "COST", "UPDATED", "JOB"}}
	for _, s := range sessions {
		row := []string{s.ID, view.SessionStatus(s.Summary, false, 0).Name(), "-", costOrDash(s.Cost, s.KnownCost), s.Updated.Local().Format("2006-01-02 15:04"), cmp.Or(s.Error, s.Title)}
		if s.Agents > 0 {
			row[2] = strconv.Itoa(s.Agents)
		}
		if s.Status == cadre.Unreadable {
			row[4] = "-"
		} else if parent.All {
			row[5] = s.Dir + ": " + s.Title
		}
		rows = append(rows, row)
	}
	return printTable(rows)
}

type deleteSessionsCmd struct {
	IDs       []string `arg:"" optional:"" name:"session" help:"Give the ids of the sessions to delete."`
	OlderThan string   `placeholder:"AGE" help:"Delete the sessions that have been unused for this long, such as 30d or 12h."`
}

func (c *deleteSessionsCmd) Run(f *flags, parent *sessionsCmd) error {
	if (len(c.IDs) == 0) == (c.OlderThan == "") {
		return errors.New("either name the sessions to delete, or choose them with --older-than")
	}
	history, err := cadre.OpenHistory(f.options())
	if err != nil {
		return err
	}
	deleted, err := c.delete(history, parent.All)
	if f.Format != text && err == nil {
		return printJSON(map[string]any{"deleted": append([]string{}, deleted...)})
	}
	warn("deleted " + event.Count(len(deleted), "session"))
	return err
}

func (c *deleteSessionsCmd) delete(history *cadre.History, everywhere bool) (deleted []string, err error) {
	if c.OlderThan != "" {
		age, err := parseAge(c.OlderThan)
		if err != nil {
			return nil, err
		}
		return history.Prune(everywhere, time.Now().Add(-age))
	}
	for _, id := range c.IDs {
		if id, err = history.Delete(id); err != nil {
			return deleted, err
		}
		deleted = append(deleted, id)
	}
	return deleted, nil
}

// parseAge is like time.ParseDuration, but also accepts a number of days, such as 30d.
func parseAge(text string) (time.Duration, error) {
	age, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		age = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || age < 0 {
		return 0, fmt.Errorf("--older-than: %q is not an age; write a number and a unit, such as 30d or 12h", text)
	}
	return age, nil
}

type showCmd struct {
	Session string `arg:"" optional:"" help:"Give the session's id, or its start or end. The default is \"latest\", the latest session in this folder."`
	Name    string `arg:"" optional:"" name:"agent" help:"Name an agent to show its transcript."`
}

func (c *showCmd) Run(ctx context.Context, f *flags) error {
	history, err := cadre.OpenHistory(f.options())
	if err != nil {
		return err
	}
	if c.Name != "" {
		return c.transcript(history, f.Format)
	}
	state, result, err := history.Show(c.Session)
	if err != nil {
		return err
	}
	if f.Format != text {
		return printJSON(result)
	}
	correctBranches(ctx, f.options(), state)
	summary := state.Summary()
	if result.Status == cadre.Crashed { // The journal alone does not show that the latest process has crashed.
		summary.Status = cadre.Crashed
		markCrashed(state)
	}
	lines := []string{screen.Line(fmt.Sprintf("%s · %s · %s", state.Session.ID, view.SessionStatus(*summary, false, 0).Name(), state.Session.Dir)), screen.Line(state.Session.Title), ""}
	lines = append(append(lines, screen.Tree(state, screen.Layout{})...), "")
	lines = append(append(lines, screen.Bill(state)...), view.Totals(state))
	if unmerged := unmergedLine(ctx, f.options(), state); unmerged != "" {
		lines = append(lines, screen.Line(unmerged))
	}
	if err := printLines(lines); err != nil || result.Response == "" {
		return err
	}
	_, err = fmt.Println("\n" + screen.Clean(result.Response))
	return err
}

// markCrashed marks the agents that were at work when the session's process ended.
func markCrashed(state *event.State) {
	for _, a := range state.Agents {
		if a.Status.Live() {
			a.Crashed, a.Question = true, nil
		}
	}
}

func (c *showCmd) transcript(history *cadre.History, f format) error {
	messages, damage := history.Transcript(c.Session, c.Name)
	if damage != nil && (messages == nil || f != text) { // As text, what can be read comes before the error.
		return damage
	}
	if f != text {
		return printJSON(map[string]any{"agent": c.Name, "messages": messages})
	}
	events, err := history.AgentEvents(c.Session, c.Name)
	if err != nil {
		return err
	}
	transcript := view.Transcript{Agent: c.Name}
	for _, e := range events {
		transcript.Apply(e)
	}
	_, err = fmt.Print(screen.Clean(transcript.PlainText()))
	return cmp.Or(damage, err)
}
