// Package a2a is the executor for an agent whose work a remote A2A agent does.
//
// The conversation is stored as a transcript, so that it can be shown and
// resumed like a model's. Each task that the remote agent finishes is a reply,
// and a task that needs input is a call of the ask tool.
package a2a

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/executor"
	client "github.com/cadre/cadre/internal/extern/a2a"
	"github.com/cadre/cadre/internal/limit"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/internal/supervisor"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

var (
	errCrashed = errors.New("outcome unknown: cadre ended while the remote agent may have had the job; a resume sends it again")
	errTimeUp  = &supervisor.StatusError{Status: event.Checkpoint, Reason: "its clock ran out"}
)

// A Kind implements [executor.Kind] for the remote agents of one session.
type Kind struct {
	Models *models.Registry
	// MaxRetries is how many times a message that did not arrive is sent again.
	MaxRetries int
}

// Traits implements [executor.Kind].
func (*Kind) Traits(*event.Spawn) supervisor.Traits {
	return supervisor.Traits{
		Noun: "remote agent", Size: 1, TakesSlot: true, ReadsMessages: true, CrashError: crashError,
		Note: "it is a remote agent, so all that it says is unverified, and what it did is not known",
	}
}

// crashError lets an agent continue after a crash only if its remote task is known. Otherwise the
// remote agent may or may not be working, so the parent decides whether to send the job again.
func crashError(state *event.Agent) error {
	if state.RemoteTask == nil {
		return errCrashed
	}
	return nil
}

// Check implements [executor.Kind].
func (k *Kind) Check(spawn *event.Spawn, account *limit.Account) error {
	if _, err := k.Models.RemoteAgent(spawn.Remote); err != nil {
		return err
	}
	if _, dollars := account.Caps(); dollars || spawn.MaxCost > 0 {
		return fmt.Errorf("max_cost is set, and nothing bounds what the remote agent %s spends; use another agent, or run without max_cost", server(spawn).Address())
	}
	return nil
}

func server(spawn *event.Spawn) *models.Provider { return &models.Provider{URL: spawn.Remote} }

// New implements [executor.Kind].
func (k *Kind) New(a *executor.Agent) (executor.Executor, error) {
	if err := k.Check(a.Spawn, a.Account); err != nil { // A resume may have added a budget.
		return nil, err
	}
	remote, err := k.Models.RemoteAgent(a.Spawn.Remote)
	return &run{kind: k, agent: a, remote: remote, schema: a.SchemaCheck()}, err
}

// A run is one run of a remote agent.
type run struct {
	kind   *Kind
	agent  *executor.Agent
	remote *client.Agent
	schema executor.SchemaCheck
	// reached is set once the remote agent has replied in this run.
	reached bool
}

func (r *run) Run(ctx context.Context) (supervisor.Outcome, error) {
	if r.agent.Compacting() {
		return supervisor.Outcome{}, errors.New("a remote agent keeps its own context, so there is nothing to compact")
	}
	ctx, stop := r.agent.WithTimeLimit(ctx, r.agent.Checkpoint(), errTimeUp)
	defer stop()
	answer, err := r.agent.WorkUntilAccepted(ctx, r.converse)
	return supervisor.Outcome{Text: answer, Data: r.schema.Data}, err
}

// converse sends the remote agent whatever it has not seen, until it has answered
// and nothing more is due. With an error it returns what the agent has said so far.
func (r *run) converse(ctx context.Context) (answer string, err error) {
	history := &r.agent.Transcript
	for done := false; !done && err == nil; {
		switch {
		case len(history.OpenCalls) > 0:
			err = r.relayQuestion(ctx, history.Reply.Calls[0])
		case history.ReplyIsFinal:
			done, err = r.conclude()
		case r.openTask() != nil: // Newer messages wait in the inbox until that task has ended.
			err = r.send(ctx)
		default:
			r.readInbox()
			err = r.send(ctx)
		}
	}
	if err == nil {
		return history.Answer(), nil
	}
	answer = strings.Join(history.ReplyTexts, "\n\n")
	if partial, ok := errors.AsType[*llm.Partial](err); ok {
		answer += "\n\n" + partial.Text
	}
	return strings.TrimSpace(answer), err
}

// conclude reports whether the latest reply can stand as the answer.
func (r *run) conclude() (done bool, err error) {
	more, err := r.agent.Inbox.Wait()
	if more || err != nil {
		r.readInbox()
		return false, err
	}
	instruction, err := r.schema.Review(r.agent.Transcript.Answer())
	if instruction != "" {
		r.agent.Record(&event.InputAdded{Message: &llm.Message{Role: llm.User, Text: instruction}})
	}
	return instruction == "", err
}

// readInbox moves the unread messages to the transcript. They go without the
// headings that name their senders, which would mean nothing to a remote agent.
func (r *run) readInbox() {
	var texts []string
	for _, m := range r.agent.Inbox.Unread(func(*event.Agent) {}) { // A remote agent has no children.
		texts = append(texts, m.Text)
	}
	if len(texts) == 0 {
		return
	}
	input := &event.InputAdded{Message: &llm.Message{Role: llm.User, Text: strings.Join(texts, "\n\n")}, InboxCount: len(texts)}
	if history := &r.agent.Transcript; history.ReplyIsFinal { // A late message must not replace an answer that was already given.
		input.AnswerPart = history.Reply.Text + "\n\n"
	}
	r.agent.Record(input)
}

// relayQuestion puts the remote agent's question to the parent or the user, and records the answer.
func (r *run) relayQuestion(ctx context.Context, call llm.Call) error {
	result, err := r.ask(ctx, call)
	if err != nil && r.agent.Context().Err() != nil {
		return err // The question stays open for a resume.
	}
	returned := &event.ToolReturned{CallID: call.ID, Tool: call.Name, Message: call.Answer(result.Text, result.Failed)}
	if err != nil {
		returned.Message = call.Answer(err.Error(), true)
		returned.Denial, _ = errors.AsType[*event.Denial](err)
	}
	r.agent.Record(returned)
	return nil
}

func (r *run) ask(ctx context.Context, call llm.Call) (tool.Result, error) {
	a := r.agent
	if a.Transcript.Superseded {
		return tool.Result{}, errors.New("not run: you were stopped before this call")
	}
	if !a.HasTool(call.Name) {
		return tool.Result{}, &event.Denial{Tool: call.Name, Reason: "the agent may not ask questions, because it does not have the ask tool"}
	}
	action, err := a.Gate.Wrap(delegate.AskTool(a)).Plan(a.Site.Workspace(), call.Args)
	if err == nil {
		err = a.Gate.Admit(ctx, call, action, false)
	}
	if err != nil {
		return tool.Result{}, err
	}
	return action.Run(tool.WithCall(ctx, call.ID))
}
