package loop

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unique"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm/images"
	"github.com/cadre/cadre/tool"
)

// finishOrDefer records the result of c, or adds c to waiting if the result depends on children.
func (l *Loop) finishOrDefer(ctx context.Context, waiting []*pendingCall, c *pendingCall) []*pendingCall {
	if c.err == nil && c.result.Await != nil {
		return append(waiting, c)
	}
	l.finish(l.withoutInterrupted(ctx, c)...)
	return waiting
}

// withoutInterrupted removes the calls that a stop interrupted before they could change anything, such
// as a call that was waiting for approval. They stay open, so that a resume runs them.
func (l *Loop) withoutInterrupted(ctx context.Context, calls ...*pendingCall) []*pendingCall {
	return slices.DeleteFunc(calls, func(c *pendingCall) bool { return stopped(ctx) && c.err != nil && !l.History.OpenCalls[c.call.ID] })
}

// finish records the results of calls, cut so that together they fit in the context.
func (l *Loop) finish(calls ...*pendingCall) {
	texts := make([]tool.Report, len(calls))
	for i, c := range calls {
		texts[i] = tool.Report{Agent: c.call.Name, Body: c.result.Text}
		if c.err != nil {
			texts[i].Body = c.err.Error()
		}
	}
	for i, text := range l.window().fit(texts, maxResult) {
		l.recordResult(calls[i], text, texts[i].Body, nil)
	}
}

// collect waits for the children that the calls have started, and records their reports, cut so that
// together they fit in the context. If the agent is stopped, the calls stay open for a resume.
func (l *Loop) collect(waiting []*pendingCall) error {
	reports := make([][]tool.Report, len(waiting))
	told := make(map[int64]bool)
	for i, c := range waiting {
		var err error
		if reports[i], err = c.result.Await(); err != nil {
			return err
		}
		for k, r := range reports[i] {
			// Two calls may have waited for the same child.
			if r.Seq != 0 && told[r.Seq] {
				reports[i][k].Head, reports[i][k].Body = r.Agent+" has reported above.", ""
			}
			told[r.Seq] = true
		}
	}
	if len(waiting) > 0 {
		reports[len(waiting)-1] = append(reports[len(waiting)-1], l.Host.AfterWave()...)
	}
	texts := l.window().fitReports(slices.Concat(reports...))
	for i, c := range waiting {
		n, whole := len(reports[i]), []string{c.result.Text}
		for _, r := range reports[i] {
			whole = append(whole, r.Head, r.Body)
		}
		l.recordResult(c, strings.TrimSpace(c.result.Text+"\n"+strings.Join(texts[:n], "\n\n")), strings.Join(whole, "\n"), reportSeqs(reports[i]))
		texts = texts[n:]
	}
	return nil
}

// recordResult records text as the result of c. whole is the result before it was cut to fit the context.
func (l *Loop) recordResult(c *pendingCall, text, whole string, reports map[string]int64) {
	failed := c.err != nil || c.result.Failed
	e := &event.ToolReturned{CallID: c.call.ID, Tool: c.meant.Name, Reports: reports, Command: c.result.Command}
	e.Changed, e.ChangedConcurrently, e.ChangedUnowned, e.Tracked = c.result.Changed, c.result.Shared, c.result.Strayed, c.result.Tracked
	pictures, notes := images.Prepare(c.result.Images)
	// Agents often read the same files, and their transcripts then share one copy of the text.
	e.Message = c.call.Answer(unique.Make(text+notes).Value(), failed)
	e.Message.Images = pictures
	if !errors.Is(c.err, errNotRun) {
		e.Message.Text += l.repeats.add(c.meant, e.Message, whole, l.orderOf(c.meant) == tool.Sequential)
	}
	e.Denial, _ = errors.AsType[*event.Denial](c.err)
	l.Host.Record(e)
}
