package site

import (
	"context"
	"sync"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/changes"
	"github.com/cadre/cadre/tool"
)

// processPollInterval is how often a backgroundWatch checks whether the processes have ended.
const processPollInterval = 250 * time.Millisecond

// A backgroundWatch extends the record of a command, and its check of the deny
// rules, for as long as the agent has processes that outlive their commands.
type backgroundWatch struct {
	mu sync.Mutex
	// finish ends the watch. It is nil while nothing is being watched.
	finish func()
	// calls counts the commands that have returned during the watch and whose changes are known so far.
	calls int
	// denied is the latest watch's check of the deny rules, or nil. A [serverGuard] continues it after the turn.
	denied *changes.DenyWatch
}

// endCommand is like end for the recording of a command. If the command is the first
// to leave processes running, the recording and denied continue until they have all ended.
func (c *CallRecord) endCommand(ctx context.Context, recording *changes.Recording, denied *changes.DenyWatch, result *tool.Result) (files []changes.File, ok bool) {
	a, w := c.access, &c.access.background
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finish != nil {
		if files, ok = c.end(ctx, recording); ok && result.Lingers {
			w.calls++
		}
		return files, ok
	}
	if recording == nil && denied.IsEmpty() || !result.Lingers && !a.tools.HasProcesses() {
		return c.end(ctx, recording)
	}
	result.Lingers, w.calls, w.denied = true, 1, denied
	ctx = context.WithoutCancel(ctx)
	w.finish = func() {
		a.WaitSaved(ctx)
		a.moveDenied(denied)
		if files, ok := c.end(ctx, recording); ok {
			c.reportBackground(files, w.calls)
		}
	}
	if c.dir.runner == nil { // A runner's processes cannot be seen from here, so they count until the agent ends.
		go w.poll(a.tools.HasProcesses)
	}
	if recording == nil {
		return nil, false
	}
	a.WaitSaved(ctx)
	files, err := recording.ContinueInBackground(ctx)
	return files, err == nil // The error comes again, and is reported, when the recording ends.
}

// reportBackground adds the files that background processes have changed to the agent's own.
// The processes were left running by the given number of calls.
func (c *CallRecord) reportBackground(files []changes.File, calls int) {
	var result tool.Result
	if c.addChanged(&result, files); c.dir.runner != nil {
		calls = 0 // A runner does not send back ignored files.
	}
	c.access.agent.Record(&event.ProcessesEnded{Changed: result.Changed, ChangedConcurrently: result.Shared, ChangedUnowned: result.Strayed, TrackedCalls: calls})
}

// poll ends the watch once running returns false.
func (w *backgroundWatch) poll(running func() bool) {
	for ended := false; !ended; {
		time.Sleep(processPollInterval)
		w.mu.Lock()
		if ended = w.finish == nil || !running(); ended {
			w.stopLocked()
		}
		w.mu.Unlock()
	}
}

// stop ends the watch, if there is one. The agent's processes must have ended.
func (w *backgroundWatch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopLocked()
}

func (w *backgroundWatch) stopLocked() {
	if w.finish != nil {
		w.finish()
		w.finish = nil
	}
}
