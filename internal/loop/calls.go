package loop

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// maxConcurrentCalls bounds how many results of reads one agent has in memory at once.
const maxConcurrentCalls = 32

// ErrTimeUp is the cause of a context's end that makes the loop finish its turn without starting more
// work. Any other cause stops the loop where it is.
var ErrTimeUp = errors.New("its clock ran out")

// stopped reports whether ctx has ended for a reason other than [ErrTimeUp].
func stopped(ctx context.Context) bool {
	return ctx.Err() != nil && !errors.Is(context.Cause(ctx), ErrTimeUp)
}

var (
	errNotRun  = errors.New("not run: you were stopped before this call")
	errUnknown = errors.New("outcome unknown: cadre stopped while this was running, and has not run it again. Check what it did before you repeat it")
)

// A pendingCall is a tool call whose result has not been recorded yet.
type pendingCall struct {
	// call is as the model sent it, and meant is its translation, which is what runs.
	call, meant llm.Call
	action      tool.Action
	result      tool.Result
	err         error
}

// newCall translates call. If that fails, the result has the error.
func (l *Loop) newCall(call llm.Call) *pendingCall {
	c := &pendingCall{call: call, meant: call}
	if l.Translate != nil {
		c.meant, c.err = l.Translate(call, l.Tools)
	}
	return c
}

// earlyCalls tracks the calls that start while their reply is still streaming.
type earlyCalls struct {
	// blocked is set once a call has arrived that must wait for the end of the reply. All later calls then
	// wait too.
	blocked bool
	calls   map[string]*pendingCall
	// last is closed once every call so far has started. It is nil if there are none.
	last chan struct{}
}

func (e *earlyCalls) any() bool { return e.last != nil }

func (e *earlyCalls) wait() {
	if e.any() {
		<-e.last
	}
}

// startEarly starts call if it may start before the end of its reply. It does not block the stream,
// but calls still start in order, so that children are numbered as the model asked for them.
func (l *Loop) startEarly(ctx context.Context, call llm.Call) bool {
	// Most calls are reads, which stay reads when they are translated. Translating them here, below
	// the frames that read the stream, would double the stack of every agent.
	if l.early.blocked || l.orderOf(call) == tool.Concurrent {
		return false
	}
	c := l.newCall(call)
	e, order := &l.early, l.orderOf(c.meant)
	e.blocked = order == tool.Sequential || order == tool.Early && l.isLate(c.meant)
	if e.blocked || order != tool.Early {
		return false
	}
	if e.calls == nil {
		e.calls = make(map[string]*pendingCall)
	}
	before, started := e.last, make(chan struct{})
	e.calls[call.ID], e.last = c, started
	go func() {
		defer close(started)
		if before != nil {
			<-before
		}
		l.admit(ctx, c, true)
		c.run(ctx)
	}()
	return true
}

// runOpenCalls records a result for each open call: first for the calls that the agent carries out
// itself, then for those that wait for children.
func (l *Loop) runOpenCalls(ctx context.Context) error {
	var reads, waiting []*pendingCall
	for _, call := range l.openCalls() {
		if c := l.alreadyStarted(call); c != nil {
			waiting = l.finishOrDefer(ctx, waiting, c)
			continue
		}
		c := l.newCall(call)
		order := l.orderOf(c.meant)
		if order == tool.Sequential || len(reads) == maxConcurrentCalls {
			l.runConcurrently(ctx, reads)
			reads = nil
		}
		l.admit(ctx, c, false)
		if order == tool.Concurrent {
			reads = append(reads, c)
			continue
		}
		c.run(ctx)
		waiting = l.finishOrDefer(ctx, waiting, c)
	}
	l.runConcurrently(ctx, reads)
	l.early = earlyCalls{}
	if stopped(ctx) {
		return context.Cause(ctx)
	}
	if err := l.collect(waiting); err != nil {
		return err
	}
	return l.repeats.endTurn()
}

func (l *Loop) openCalls() []llm.Call {
	return slices.DeleteFunc(slices.Clone(l.History.Reply.Calls), func(c llm.Call) bool {
		_, open := l.History.OpenCalls[c.ID]
		return !open
	})
}

// alreadyStarted returns the state of a call that started while its reply was streaming or in an
// earlier run. For any other call it returns nil.
func (l *Loop) alreadyStarted(call llm.Call) *pendingCall {
	if c := l.early.calls[call.ID]; c != nil {
		return c
	}
	if result, ok := l.Host.Rejoin(call.ID); ok {
		return &pendingCall{call: call, meant: l.newCall(call).meant, result: result}
	}
	if l.History.OpenCalls[call.ID] {
		return &pendingCall{call: call, meant: l.newCall(call).meant, err: errUnknown}
	}
	return nil
}

// skipOpenCalls records an error for each open call without running it.
func (l *Loop) skipOpenCalls() {
	for _, call := range l.openCalls() {
		l.finish(&pendingCall{call: call, meant: call, err: errNotRun})
	}
}

func (l *Loop) tool(name string) *tool.Tool {
	if i := slices.IndexFunc(l.Tools, func(t tool.Tool) bool { return t.Name == name }); i >= 0 {
		return &l.Tools[i]
	}
	return nil
}

func (l *Loop) orderOf(call llm.Call) tool.Order {
	if t := l.tool(call.Name); t != nil {
		return t.Order
	}
	return tool.Sequential
}

func (l *Loop) isLate(call llm.Call) bool {
	late := l.tool(call.Name).Late
	return late != nil && late(call.Args)
}

// admit plans a call and takes it through the gate. It leaves any error in c.
func (l *Loop) admit(ctx context.Context, c *pendingCall, early bool) {
	defer RecoverPanic(&c.err)
	t := l.tool(c.meant.Name)
	switch {
	case ctx.Err() != nil || !early && l.History.Superseded:
		c.err = errNotRun
	case c.err != nil:
	case t == nil:
		c.err = l.notOffered(c.meant.Name)
	default:
		if c.action, c.err = t.Plan(l.Workspace, c.meant.Args); c.err == nil {
			c.err = l.Host.Admit(ctx, c.meant, c.action, early)
		}
	}
}

func (l *Loop) notOffered(name string) error {
	offered := "you have no tools"
	if len(l.Tools) > 0 {
		listed := slices.DeleteFunc(slices.Clone(l.Tools), func(t tool.Tool) bool { return t.Hidden })
		offered = "yours are " + strings.Join(tool.Catalog(listed).Names(), ", ")
	}
	return &event.Denial{Tool: name, Reason: fmt.Sprintf("the tool %q was not offered to you; %s", name, offered)}
}

// RecoverPanic must be deferred. It turns a panic in a tool into an error for that one call.
func RecoverPanic(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("the tool crashed: %v\n%s", p, debug.Stack())
	}
}

func (c *pendingCall) run(ctx context.Context) {
	defer RecoverPanic(&c.err)
	if c.err == nil {
		c.result, c.err = c.action.Run(tool.WithCall(ctx, c.call.ID))
	}
}

func (l *Loop) runConcurrently(ctx context.Context, calls []*pendingCall) {
	if len(calls) == 0 {
		return
	}
	var wg sync.WaitGroup
	for _, c := range calls[1:] {
		wg.Go(func() { c.run(ctx) })
	}
	calls[0].run(ctx)
	wg.Wait()
	l.finish(l.withoutInterrupted(ctx, calls...)...)
}
