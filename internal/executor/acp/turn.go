package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

const (
	// startTimeout is the longest that a program may take to open its session.
	startTimeout = 3 * time.Minute
	// commandSilence is how much longer a program may be silent while one of its calls runs.
	commandSilence = 30 * time.Minute
	// maxDenials is how many calls the meter may deny in one run.
	maxDenials = 5
)

var errCallDenied = errors.New("a call was denied that would have put a marker in place of a redacted secret")

// turn sends the program what it has not seen, and serves its requests until its turn has ended.
//
// The program's changes are recorded like those of one long command. The record is closed while
// the program waits for cadre's tools, so that the work of children and merges is not counted as its own.
func (r *run) turn(ctx context.Context) (err error) {
	if err := r.agent.CheckTurns(); err != nil {
		return err
	}
	if err := r.agent.Slot.Acquire(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, r.program.kill)()
	done := make(chan struct{})
	start := sync.OnceFunc(func() {
		go func() {
			defer close(done)
			if err = r.prompt(ctx); err != nil {
				r.program.kill()
			}
		}()
	})
	for {
		var request *toolRequest
		failure := r.recordChanges(ctx, func() {
			start()
			request = r.serve(ctx, done)
		})
		if failure == nil && request != nil {
			failure = r.tools.runWave(ctx, request)
		}
		if failure != nil {
			r.cancel(failure)
			start()
		} else if request != nil {
			continue
		}
		<-done
		return err
	}
}

// serve answers requests for permission. It returns nil once done is closed, or else the first call of cadre's tools.
func (r *run) serve(ctx context.Context, done <-chan struct{}) *toolRequest {
	check := time.NewTicker(max(r.kind.Silence/10, time.Millisecond))
	defer check.Stop()
	r.recorder.touch()
	for {
		select {
		case <-done:
			return nil
		case request := <-r.tools.requests:
			return request
		case p := <-r.permissions:
			p.allowed <- r.permit(ctx, p.call)
			r.recorder.touch()
		case <-check.C:
			r.checkSilence()
		}
	}
}

// checkSilence ends the run if the program has done nothing for too long.
func (r *run) checkSilence() {
	silent, inCall := r.recorder.silence()
	allowed := r.kind.Silence
	if inCall {
		allowed += commandSilence
	}
	if silent > allowed && !r.program.awaitsModel() {
		r.cancel(fmt.Errorf("%s has hung: it sent nothing for %s (stream_timeout); resume it to try again", r.model.Name, allowed))
	}
}

// recordChanges calls work, and records the files that change meanwhile as the agent's.
func (r *run) recordChanges(ctx context.Context, work func()) error {
	a := r.agent
	if !r.program.writes {
		work()
		return nil
	}
	record := a.Site.RecordCall(r.model.Name)
	defer record.Close(ctx)
	result, err := record.Run(ctx, tool.Action{
		Summary: r.model.Name, Effects: []tool.Effect{{Kind: tool.Execute, Target: r.model.Name}},
		Run: func(context.Context) (tool.Result, error) {
			work()
			r.program.settings.MoveNew()
			return tool.Result{}, nil
		},
	})
	a.Site.ForgetSnapshot()
	if len(result.Changed)+len(result.Strayed) > 0 {
		a.Record(&event.ProcessesEnded{Changed: result.Changed, ChangedConcurrently: result.Shared, ChangedUnowned: result.Strayed})
	}
	return err
}

// prompt starts the program if necessary, and has it take one turn.
func (r *run) prompt(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := r.agent.Supervisor().Flush(); err != nil { // The program may change files from now on.
		return err
	}
	if r.program.conn == nil {
		if err := r.connect(ctx); err != nil {
			return err
		}
	}
	blocks, sent := r.saved.unseen(r.systemPrompt()), len(r.agent.Transcript.Messages)
	if r.program.meter == nil {
		r.agent.Record(&event.BudgetReserved{Unmetered: true})
	}
	began := time.Now()
	r.recorder.beginTurn()
	response, denied, err := r.program.prompt(ctx, blocks)
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	} else if denied {
		err = errCallDenied
	} else if err == nil {
		err = cmp.Or(r.stopError(response.StopReason), r.checkReply(response.Usage))
	}
	summary, err := r.recorder.endTurn(err)
	if summary.messages > sent { // Otherwise the program may not have received the prompt.
		r.saved.Seen = summary.messages
	}
	r.model.SetWindow(summary.window)
	if r.program.meter == nil {
		r.bill(response.Usage, r.saved.costSince(summary.cost), time.Since(began))
	}
	if errors.Is(err, errCallDenied) {
		return r.explainDenial()
	}
	return err
}

// explainDenial tells the user and the model why the meter has denied a call. It returns an error if
// that has happened too often.
func (r *run) explainDenial() error {
	denial := &event.Denial{Tool: r.model.Name, Target: "a call with a marker", Reason: errCallDenied.Error()}
	r.agent.Record(&event.Notice{Denial: denial, Text: fmt.Sprintf("%s: %v", r.model.Name, errCallDenied)})
	r.agent.Record(&event.InputAdded{Message: &llm.Message{Role: llm.User, Text: strings.TrimSpace(markerText)}})
	if r.denials++; r.denials >= maxDenials {
		return fmt.Errorf("%s was stopped, because %d times %w", r.model.Name, r.denials, errCallDenied)
	}
	return nil
}

// checkReply returns an error if no model seems to have worked in the turn, and the program has
// replied that it needs a login or has reached a limit. usage may be nil.
func (r *run) checkReply(usage *sdk.Usage) error {
	reply := r.recorder.bareReply()
	if reply == "" || usage != nil && usage.OutputTokens > 0 || r.program.requested.Load() {
		return nil
	}
	var task strings.Builder
	for _, m := range r.agent.Transcript.Messages {
		if m.Role != llm.Assistant {
			task.WriteString(m.Text + "\n")
		}
	}
	return r.external.CheckReply(task.String(), reply)
}

// connect starts the program, and continues its saved session or opens a new one.
func (r *run) connect(ctx context.Context) error {
	timeout := min(r.kind.Silence, startTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf(
		"%s has hung: it opened no session in %s; run the program by itself to see whether it wants a login", r.model.Name, timeout))
	defer cancel()
	id, continued, err := r.program.start(ctx, r.saved.ID)
	if err != nil {
		return err
	}
	if r.program.launch.Tools != nil && !r.program.conn.TakesTools() && r.agent.Parent == nil {
		r.agent.Notice("%s cannot use an MCP server over HTTP, so it cannot delegate or ask through cadre", r.model.Name)
	}
	if !continued && r.saved.existed {
		r.agent.Notice("%s could not continue its session, so it begins again in the same folder, with the earlier messages", r.model.Name)
	}
	return r.saved.open(id, continued)
}

func (r *run) systemPrompt() (text string) {
	r.agent.Supervisor().View(func(s *event.State) { text = s.SystemPrompts[r.agent.Spawn.PromptSeq] })
	return text
}

// bill records the usage that the program has reported for a turn. Either argument may be nil.
func (r *run) bill(usage *sdk.Usage, cost *float64, took time.Duration) {
	bill := &event.Bill{Model: r.model.Name, Cost: cost, Took: took}
	var spent event.Amount
	if usage != nil {
		count := func(n *int64) int {
			if n == nil {
				return 0
			}
			return max(int(*n), 0)
		}
		bill.Usage = &llm.Usage{
			Input: count(&usage.InputTokens), Output: count(&usage.OutputTokens),
			CacheRead: count(usage.CachedReadTokens), CacheWrite: count(usage.CachedWriteTokens),
		}
		spent.Tokens = bill.Usage.Total()
	}
	if cost != nil {
		spent.USD = *cost
	}
	r.agent.Record(&event.Billed{Bill: bill})
	r.agent.Account.Charge(spent)
}
