package site

import (
	"context"
	"errors"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/tool"
)

// GuardCommands protects the commands that an action of a Go program's own tool starts. The tool
// starts them itself, so they get no sandbox, no mount of the worktree and no git mask. A command
// that would need the mount or the mask is refused, and denied files are removed from the output.
func (a *Access) GuardCommands(name string, action tool.Action) (tool.Action, error) {
	hasCommand := false
	for _, e := range action.Effects {
		if e.Kind != tool.Execute {
			continue
		}
		if why := a.whyCommandIsUnsafe(e.Target); why != "" {
			return tool.Action{}, &event.Denial{Tool: name, Target: action.Summary, Reason: why}
		}
		hasCommand = true
	}
	run := action.Run
	action.Run = func(ctx context.Context) (tool.Result, error) {
		result, err := run(ctx)
		if hasCommand {
			result.Text, err = a.withoutDeniedFiles(result.Text, err)
		}
		if err == nil && result.Next != nil {
			var next tool.Action
			next, err = a.GuardCommands(name, *result.Next)
			result.Next = &next
		}
		return result, err
	}
	return action, nil
}

// whyCommandIsUnsafe says why a command must not run outside cadre's shell, or returns "".
func (a *Access) whyCommandIsUnsafe(command string) string {
	d := a.site.dir()
	if _, path, _ := d.redirect.Command(command); path != "" {
		return path + " is your caller's checkout and not your worktree; send the command again with relative paths"
	}
	if d.rules.NeedsGitMask(command) {
		return "git that this tool starts could show files that the deny rules cover; run git with the shell tool"
	}
	return ""
}

// withoutDeniedFiles removes the content of denied files from a command's output and from its error.
func (a *Access) withoutDeniedFiles(output string, err error) (string, error) {
	hidden := a.Workspace().HiddenFiles()
	if hidden == nil {
		return output, err
	}
	if err != nil {
		if text := hidden.Redact(err.Error(), time.Time{}); text != err.Error() {
			err = errors.New(text)
		}
	}
	return hidden.Redact(output, time.Time{}), err
}
