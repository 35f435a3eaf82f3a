package view_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
	"github.com/cadre/cadre/llm"
)

func TestOnlyARequestInFlightCountsAsTheModelsTime(t *testing.T) {
	var state event.State
	var timeline view.Timeline
	for _, step := range []struct {
		second int64
		body   event.Body
	}{
		{0, &event.AgentSpawned{Spawn: &event.Spawn{Model: "m"}}},
		{0, &event.StatusChanged{Status: event.Running}},
		{3, &event.Billed{Error: "busy", Took: time.Second}}, // after 2 s of preparing the request
		{3, &event.DelayChanged{Delay: event.DelayRetry}},
		{8, new(event.DelayChanged)},
		{9, &event.DelayChanged{Delay: event.DelayQueue}}, // after 1 s in the queue
		{11, new(event.DelayChanged)},
		{12, &event.Billed{Bill: &event.Bill{Model: "m", Took: time.Second}}},
		{12, &event.ModelReplied{Message: &llm.Message{Text: "Done."}}},
		{13, &event.DelayChanged{Delay: event.DelayCheck}}, // after 1 s of committing
		{17, new(event.DelayChanged)},
		{17, &event.AgentEnded{Status: event.Completed}},
	} {
		e := event.Event{Seq: state.Seq + 1, Time: time.Unix(step.second, 0), Agent: "a", Body: step.body}
		state.Apply(e)
		timeline.Apply(&state, e)
	}
	seconds := make(map[view.Phase]int64)
	for i, next := range timeline.Changes[1:] {
		seconds[timeline.Changes[i].Phase] += (next.At - timeline.Changes[i].At) / 1000
	}
	equal(t, fmt.Sprint(seconds), "map[checks:4 model:2 queued:5 retry:5 tools:1]")
}
