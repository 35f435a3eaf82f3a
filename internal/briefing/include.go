package briefing

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/llm/images"
	"github.com/cadre/cadre/tool"
)

// One of these headings starts each message that has the result of an include.
const (
	fileHeading    = event.RuntimeMark + " The user has attached the file %q. The read tool gives:\n"
	commandHeading = event.RuntimeMark + " The user's message that starts with ! is a shell command for cadre, so do not run it yourself. " +
		"Reply briefly, and act on the result only if an earlier message asks for that. The result is:\n"
)

// loadIncludes adds the files and the commands' output that the user's messages ask for to the transcript.
func (s *Service) loadIncludes(ctx context.Context, a *executor.Agent) error {
	ctx = tool.WithCall(ctx, event.IncludeCallID)
	for _, include := range a.Transcript.PendingIncludes.List {
		l := &loader{agent: a, typed: true}
		if include.Command == "" && !l.isFile(include.File) {
			continue
		}
		heading, text, err := l.include(ctx, include)
		if ctx.Err() != nil && text == "" {
			return context.Cause(ctx)
		} else if err != nil {
			text = err.Error()
		}
		pictures, notes := images.Prepare(l.result.Images)
		a.Record(&event.InputAdded{
			Included: &event.Included{Include: include, Offset: len(heading), Failed: err != nil || l.result.Failed},
			Message:  &llm.Message{Role: llm.User, Text: heading + strings.TrimSuffix(s.Redact(text), "\n") + notes, Images: pictures},
		})
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

func (l *loader) include(ctx context.Context, include event.Include) (heading, text string, err error) {
	switch {
	case include.Command == "":
		text, err = l.call(ctx, "read", "path", include.File)
		return fmt.Sprintf(fileHeading, include.File), text, err
	case l.agent.Transcript.PendingIncludes.Started:
		err = errors.New("cadre ended while the command ran, so its result is not known")
	default:
		text, err = l.call(ctx, "shell", "command", include.Command)
	}
	return commandHeading, text, err
}
