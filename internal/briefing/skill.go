package briefing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/callgate"
	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/internal/promptfile/skill"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/llm/images"
	"github.com/cadre/cadre/tool"
)

// Resolve returns the skill or command that the user has asked to run, or the reason why it cannot run.
func (s *Service) Resolve(call event.SkillCall) (*skill.Skill, error) {
	found := s.Find(call.Name)
	switch {
	case found == nil:
		return nil, fmt.Errorf("there is no skill or saved command %.100q; `cadre doctor` lists them", call.Name)
	case found.Refusal != nil:
		return nil, fmt.Errorf("%s cannot run: %w", found.File.Name(), found.Refusal)
	case !found.ForUser:
		return nil, fmt.Errorf("%s has user-invocable: false, so only agents can load it; ask the lead to use it", found.File.Name())
	case !s.Trusted(found):
		return nil, fmt.Errorf("%s runs shell commands, so it needs `cadre trust` or --trust; review it first", found.File.Name())
	}
	_, err := found.Expand(call.Args, "")
	return found, err
}

// Load returns a skill's text for an agent, as the result of the call that ctx belongs to. The
// skill's commands and file reads pass the agent's gate like the agent's own.
func (s *Service) Load(ctx context.Context, a *executor.Agent, found *skill.Skill, args string) (tool.Result, error) {
	return s.load(ctx, &loader{agent: a}, found, args)
}

func (s *Service) load(ctx context.Context, l *loader, found *skill.Skill, args string) (tool.Result, error) {
	if found.Refusal != nil { // The file may have changed since the job was planned.
		return tool.Result{}, fmt.Errorf("%s cannot run: %w", found.File.Name(), found.Refusal)
	}
	var sessionID string
	l.agent.Supervisor().View(func(state *event.State) { sessionID = state.Session.ID })
	parts, err := found.Expand(args, sessionID)
	if err != nil {
		return tool.Result{}, err
	}
	if !s.Trusted(found) {
		l.refusal = "the user has not trusted this file"
		l.agent.Notice("the shell commands in %s did not run; they need `cadre trust` or --trust", found.File.Name())
	}
	l.result.Text = render(found, parts, func(p skill.Part) string {
		if p.Kind == skill.Shell {
			return l.shell(ctx, p.Text)
		}
		return l.file(ctx, p)
	})
	l.result.Text = s.Redact(l.result.Text)
	return l.result, context.Cause(ctx)
}

// loadPending adds the skill that the agent's job starts with to the transcript.
func (s *Service) loadPending(ctx context.Context, a *executor.Agent) error {
	pending := a.Transcript.PendingSkill
	found := s.Find(pending.Call.Name)
	if found == nil {
		return fmt.Errorf("the skill or command %s no longer exists; give a new prompt", pending.Call.Name)
	}
	l := &loader{agent: a}
	if pending.Started {
		l.refusal = "cadre stopped while it loaded this prompt, and the command may already have run then"
	}
	result, err := s.load(tool.WithCall(ctx, "skill"), l, found, pending.Call.Args)
	if err == nil {
		pictures, notes := images.Prepare(result.Images)
		a.Record(&event.InputAdded{IsSkill: true, Message: &llm.Message{Role: llm.User, Text: event.RuntimeMark + " " + result.Text + notes, Images: pictures}})
	}
	return err
}

// A loader runs the commands and reads the files of one skill or include, with one agent's tools.
type loader struct {
	agent *executor.Agent
	// refusal, if it is set, is the reason why no command may run.
	refusal string
	// typed is set if the user has typed the commands, and so has approved them.
	typed  bool
	result tool.Result
}

func (l *loader) shell(ctx context.Context, command string) string {
	if l.refusal != "" {
		return notRun(command, l.refusal)
	}
	output, err := l.call(ctx, "shell", "command", command)
	if err == nil {
		return strings.TrimSpace(strings.TrimSuffix(output, "[exit 0]"))
	}
	if ctx.Err() == nil {
		l.tellUser(command, err)
	}
	return notRun(command, err.Error())
}

// tellUser says why a command did not run. A denial counts like that of one of the agent's own calls.
func (l *loader) tellUser(command string, err error) {
	reason, _, _ := strings.Cut(err.Error(), ". ") // The further sentences are advice for the model.
	notice := &event.Notice{Text: l.agent.Runtime.Sites.Redact(fmt.Sprintf("the prompt's command `%.200s` did not run: %s", command, reason))}
	if denial, ok := errors.AsType[*event.Denial](err); ok {
		denial.Agent, notice.Denial = l.agent.Name, denial
	}
	l.agent.Record(notice)
}

func (l *loader) file(ctx context.Context, p skill.Part) string {
	if p.Kind == skill.Mention && !l.isFile(p.Text) {
		return ""
	}
	text, err := l.call(ctx, "read", "path", p.Text)
	if err != nil {
		return fmt.Sprintf("\n\n(The file %s was not read: %v.)\n", p.Text, err)
	}
	return fmt.Sprintf("\n\n==> %s <==\n%s\n", p.Text, strings.TrimSuffix(text, "\n"))
}

func (l *loader) isFile(name string) bool {
	if l.agent.Site.WaitReady() != nil {
		return false
	}
	path, err := l.agent.Site.Workspace().Resolve(name)
	if err != nil {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// call calls one of the agent's tools with a single argument, and returns the text of the result.
func (l *loader) call(ctx context.Context, name, key, value string) (string, error) {
	a := l.agent
	t, ok := tool.Catalog(a.Site.Tools().Tools()).Find(name)
	if !ok || !a.HasTool(name) {
		return "", fmt.Errorf("this agent does not have the %s tool", name)
	} else if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	args, _ := json.Marshal(map[string]string{key: value}) // cannot fail for strings
	call := llm.Call{ID: tool.CallID(ctx), Name: name, Args: string(args)}
	action, err := a.Gate.Wrap(t).Plan(a.Site.Workspace(), call.Args)
	switch {
	case err != nil:
	case name == "shell" && l.typed:
		err = a.Gate.Admit(callgate.Approved(ctx), call, action, false)
	case name == "shell":
		err = a.Gate.Admit(ctx, call, action, false)
	default: // Recording a read would make a resume forget that a command has run under this call's ID.
		err = a.Gate.Permit(ctx, call, action)
	}
	if err != nil {
		return "", err
	}
	result, err := action.Run(ctx)
	l.result.Images, l.result.Changed = append(l.result.Images, result.Images...), append(l.result.Changed, result.Changed...)
	l.result.Failed = result.Failed
	return result.Text, err
}
