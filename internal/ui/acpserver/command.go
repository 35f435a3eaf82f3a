package acpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/cadre/cadre/internal/ui/screen"
	"github.com/cadre/cadre/internal/view/command"
)

// isOffered reports whether a slash command makes sense in an editor, which has its own
// screens, and sends nothing while a job runs.
func isOffered(c *command.Command) bool {
	return !c.TerminalOnly && !slices.Contains([]string{"swarm", "msg", "stop", "copy", "resume", "fork", "rewind", "new", "help"}, c.Name)
}

// offerCommands sends the slash commands, the saved commands and the skills.
func (s *session) offerCommands() {
	var offered []acp.AvailableCommand
	offer := func(name, help, hint string) {
		c := acp.AvailableCommand{Name: name, Description: help}
		if hint != "" {
			c.Input = &acp.AvailableCommandInput{Unstructured: &acp.UnstructuredCommandInput{Hint: hint}}
		}
		offered = append(offered, c)
	}
	for _, c := range command.All() {
		if isOffered(&c) {
			offer(c.Name, c.Help, c.Args)
		}
	}
	for _, c := range s.cadre.Project().Commands() {
		if command.Lookup(c.Name) == nil {
			offer(c.Name, c.Description, c.ArgumentHint)
		}
	}
	s.send(acp.SessionUpdate{AvailableCommandsUpdate: &acp.SessionAvailableCommandsUpdate{AvailableCommands: offered}})
}

// runCommand returns the job that text asks for. If text is a slash command that needs no
// job, it runs the command, shows the result and returns nil.
func (s *session) runCommand(ctx context.Context, text string) (*command.Job, error) {
	c, args, err := command.Parse(text, s.cadre.Project())
	switch {
	case err != nil:
		return nil, err
	case c == nil:
		return &command.Job{Prompt: text}, nil
	case !isOffered(c):
		return nil, fmt.Errorf("/%s works only in the terminal UI and the web console", c.Name)
	}
	result, err := c.Execute(ctx, command.Input{Args: args, Session: s.cadre, Options: s.opts})
	if shown := markdown(result); shown != "" {
		s.feed.say(shown)
	}
	if mode := result.Settings.Mode; mode != "" {
		s.send(acp.SessionUpdate{CurrentModeUpdate: &acp.SessionCurrentModeUpdate{CurrentModeId: acp.SessionModeId(mode)}})
	}
	return result.Job, err
}

// markdown formats a command's result. Everything but the confirmation goes in code blocks,
// so that paths and other text are shown as they are.
func markdown(r command.Result) string {
	var lines []string
	if r.Table != nil {
		rows := r.Table.Rows
		if r.Table.Head != nil {
			rows = append([][]string{r.Table.Head}, rows...)
		}
		lines = screen.Columns(rows)
	}
	for _, item := range r.Items {
		lines = append(lines, item.Name+": "+item.Description)
	}
	for _, line := range r.Lines {
		lines = append(lines, line.Text)
	}
	parts := []string{r.Confirmation, codeBlock("", strings.Join(lines, "\n")), codeBlock("", r.Log), codeBlock("diff", r.Diff)}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// codeBlock returns text in a Markdown code block that the text cannot close, or "" for no text.
func codeBlock(language, text string) string {
	if text == "" {
		return ""
	}
	longest, run := 2, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}
