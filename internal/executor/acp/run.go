package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/executor"
	client "github.com/cadre/cadre/internal/extern/acp"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/internal/supervisor"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

var errTimeUp = &supervisor.StatusError{Status: event.Checkpoint, Reason: "its clock ran out"}

// A run is one run of an external agent.
type run struct {
	kind     *Kind
	agent    *executor.Agent
	model    *models.Model
	external *models.External
	schema   executor.SchemaCheck

	// These fields are set by Run.

	// cancel ends the run with a cause, and kills the program.
	cancel   context.CancelCauseFunc
	program  *program
	saved    *savedSession
	recorder *recorder
	tools    *toolServer
	// permissions carries the program's requests to the agent's own goroutine, which alone may use its slot.
	permissions chan *permission
	// denials counts the calls that the meter has denied.
	denials int
}

func (r *run) Run(ctx context.Context) (supervisor.Outcome, error) {
	a := r.agent
	if a.Compacting() {
		return supervisor.Outcome{}, errors.New("an external agent keeps its own context, so there is nothing to compact")
	}
	ctx, r.cancel = context.WithCancelCause(ctx)
	defer r.cancel(nil)
	r.recorder, r.tools, r.permissions = newRecorder(a, r.cancel), newToolServer(r), make(chan *permission)
	if err := r.prepare(ctx); err != nil {
		if ctx.Err() == nil {
			a.Site.Abandon()
		}
		return supervisor.Outcome{}, err
	}
	ctx, stop := a.WithTimeLimit(ctx, a.Checkpoint(), errTimeUp)
	defer stop()
	a.Slot.Clock.Start()
	answer, err := a.WorkUntilAccepted(ctx, r.converse)
	r.program.close()
	r.saved.close()
	return supervisor.Outcome{Text: answer, Data: r.schema.Data}, r.explain(err)
}

// prepare gets everything ready for the program's start, and asks the user if that is necessary.
func (r *run) prepare(ctx context.Context) error {
	dir, err := r.kind.stateDir(r.agent)
	if err != nil {
		return fmt.Errorf("the session of %s cannot be saved: %w", r.model.Name, err)
	}
	r.saved = loadSession(dir, r.model.Name, &r.agent.Transcript)
	if r.program, err = newProgram(r, dir); err != nil {
		return err
	}
	if r.saved.crashed && r.program.launch.Meter == nil {
		r.bill(nil, nil, 0) // The program never reported what its last turn cost.
	}
	if err = r.approve(ctx); err == nil {
		err = r.agent.Site.WaitReady()
	}
	if err == nil {
		err = r.closeInterruptedCalls()
	}
	if err == nil {
		err = r.watchSettings()
	}
	if err == nil { // This loads the skill or saved command that the job starts with, if there is one.
		err = r.kind.Delegation.Briefing.Feed(r.agent).Deliver(ctx)
	}
	if err != nil {
		r.program.close()
	}
	return err
}

// watchSettings starts to watch for the settings that the program leaves in the workspace. After a
// crash it first deals with those that the last run has left.
func (r *run) watchSettings() (err error) {
	watch := &r.program.settings
	if r.program.writes {
		watch.Start(r.agent.Site)
		if r.saved.crashed && r.saved.Settings != nil {
			err = watch.Recover(r.saved.Settings)
		}
	}
	r.saved.Settings = watch.Names()
	return err
}

// explain returns the error with which the agent ends, or the handover to the fallback model.
func (r *run) explain(err error) error {
	k := r.kind
	atLimit := errors.Is(err, client.ErrUsageLimit)
	switch err = r.agent.Runtime.Sites.RedactError(err); {
	case !atLimit:
		return err
	case k.Fallback != nil && k.Fallback != r.model && (!k.PinChildren || r.agent.Parent == nil):
		return &executor.Handover{Model: k.Fallback.Name, Cause: err}
	}
	return &supervisor.StatusError{Status: event.Limit, Reason: fmt.Sprintf("%v; resume it once the limit has been reset, or set fallback_model", err)}
}

// converse prompts the program until it has answered and nothing more is due. With an error it
// returns what the program has said so far.
func (r *run) converse(ctx context.Context) (answer string, err error) {
	history := &r.agent.Transcript
	for done := false; !done && err == nil; {
		if history.ReplyIsFinal {
			done, err = r.conclude()
		} else {
			r.readInbox()
			err = r.turn(ctx)
		}
	}
	if err != nil {
		return strings.Join(history.ReplyTexts, "\n\n"), err
	}
	return r.answer(), nil
}

// answer returns the agent's answer. Some programs say all that they have to say before their last call.
func (r *run) answer() string {
	history := &r.agent.Transcript
	if history.Answer() == "" && len(history.ReplyTexts) > 0 {
		return strings.TrimSpace(history.ReplyTexts[len(history.ReplyTexts)-1])
	}
	return history.Answer()
}

// conclude reports whether the latest reply can stand as the answer.
func (r *run) conclude() (done bool, err error) {
	more, err := r.agent.Inbox.Wait()
	if more || err != nil {
		r.readInbox()
		return false, err
	}
	if r.answer() == "" {
		return false, fmt.Errorf("%s ended its turn without an answer", r.model.Name)
	}
	instruction, err := r.schema.Review(r.answer())
	if instruction != "" {
		r.agent.Record(&event.InputAdded{Message: &llm.Message{Role: llm.User, Text: instruction}})
	}
	return instruction == "", err
}

// readInbox moves the children's unread reports and the unread messages to the transcript.
func (r *run) readInbox() {
	a := r.agent
	a.Site.ReportUndo()
	var reports []tool.Report
	unread := a.Inbox.Unread(func(child *event.Agent) { reports = append(reports, delegate.Report(child)) })
	if len(reports)+len(unread) == 0 {
		return
	}
	input := &event.InputAdded{InboxCount: len(unread)}
	var text string
	if len(reports) > 0 {
		text, input.Reports = describeReports(withSharedCheck(a, reports))
		text += "\n\n"
	}
	input.InboxOffset = len(text)
	input.Message = &llm.Message{Role: llm.User, Text: strings.TrimSpace(text + strings.Join(delegate.Messages(unread), "\n\n"))}
	// A late message must not replace an answer that was already given. An answer that must match
	// a schema has to stand alone, and is asked for again if it does not.
	if history := &a.Transcript; history.ReplyIsFinal && len(reports) == 0 && len(a.Spawn.Schema) == 0 {
		input.AnswerPart = history.Reply.Text + "\n\n"
	}
	a.Record(input)
}

// closeInterruptedCalls records a result for each call that an earlier run left open. It first
// waits for the children that such a call has started, so that the program does not start them again.
func (r *run) closeInterruptedCalls() error {
	a := r.agent
	history := &a.Transcript
	if len(history.EarlyCalls) > 0 {
		a.Record(&event.ModelReplied{Message: &llm.Message{Role: llm.Assistant, Calls: history.EarlyCalls}, Stop: llm.StopCalls})
	}
	for _, call := range openCalls(history) {
		text := "outcome unknown: the agent was interrupted during this call"
		if names, background := a.Children.StartedBy(call.ID); names != nil {
			if text = "the agent was interrupted, and reads the reports separately"; !background && !history.Superseded {
				if err := a.Children.Wait(names, func(*event.Agent) {}); err != nil {
					return err
				}
			}
		}
		a.Record(&event.ToolReturned{CallID: call.ID, Tool: call.Name, Message: call.Answer(text, true)})
	}
	return a.Slot.Acquire()
}

// openCalls returns the calls that have no result. A program may go on to its next reply before a call has ended.
func openCalls(history *event.Transcript) (calls []llm.Call) {
	for _, m := range history.Messages {
		for _, call := range m.Calls {
			_, open := history.OpenCalls[call.ID]
			if open && !slices.ContainsFunc(calls, func(c llm.Call) bool { return c.ID == call.ID }) {
				calls = append(calls, call)
			}
		}
	}
	return calls
}

// stopError returns the error for a turn that ended for the given reason, or nil for a normal end.
func (r *run) stopError(reason sdk.StopReason) error {
	switch reason {
	case sdk.StopReasonEndTurn:
		return nil
	case sdk.StopReasonMaxTokens, sdk.StopReasonMaxTurnRequests:
		return &supervisor.StatusError{Status: event.Limit, Reason: fmt.Sprintf("%s stopped at a limit of its own (%s)", r.model.Name, reason)}
	case sdk.StopReasonRefusal:
		return fmt.Errorf("%s refused to answer", r.model.Name)
	default:
		return fmt.Errorf("%s ended its turn early, with the reason %.40q", r.model.Name, cmp.Or(reason, "none"))
	}
}
