package a2a

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cadre/cadre/llm"
)

// apply updates t with an event, and tells t.on what is new.
func (t *task) apply(e a2a.Event) {
	if e == nil {
		return
	}
	info := e.TaskInfo()
	t.Context, t.Task = cmp.Or(info.ContextID, t.Context), cmp.Or(info.TaskID, t.Task)
	if given, ok := e.Meta()[llm.CostKey]; ok {
		t.cost = nil
		if usd, ok := given.(float64); ok && usd >= 0 {
			t.cost = &usd
		}
	}
	switch e := e.(type) {
	case *a2a.Message:
		if e.Role != a2a.MessageRoleUser {
			t.setStatus(a2a.TaskStatus{State: a2a.TaskStateCompleted, Message: e})
		}
	case *a2a.Task:
		if len(e.Artifacts) > 0 {
			t.artifacts.replace(e.Artifacts)
		}
		t.setStatus(e.Status)
	case *a2a.TaskStatusUpdateEvent:
		t.setStatus(e.Status)
	case *a2a.TaskArtifactUpdateEvent:
		if text := t.artifacts.put(e.Artifact, e.Append); text != "" {
			t.on.Delta(llm.Delta{Text: text})
		}
	}
	if !t.announced && t.Task != "" && t.answered == nil {
		t.announced = true
		t.on.Started(string(t.Task), t.Billed)
	}
}

func (t *task) setStatus(to a2a.TaskStatus) {
	// Ignore a status that only repeats the question that has been answered. The server may have
	// cleared the question's message.
	if t.answered != nil && to.State == t.answered.State && (to.Message == nil || reflect.DeepEqual(to.Message, t.answered.Message)) {
		return
	}
	before := t.statusText()
	t.status, t.answered = to, nil
	if text := t.statusText(); text != "" && text != before && !t.settled() {
		t.on.Delta(llm.Delta{Reasoning: text + "\n"})
	}
}

// settled reports whether the task has ended, or is waiting for input or credentials.
func (t *task) settled() bool {
	state := t.status.State
	return state.Terminal() || state == a2a.TaskStateAuthRequired || state == a2a.TaskStateInputRequired && t.answered == nil
}

// statusMessage returns the content of the task's status message.
func (t *task) statusMessage() *content {
	c := new(content)
	if t.status.Message != nil {
		c.add(t.status.Message.Parts)
	}
	return c
}

func (t *task) statusText() string { return string(t.statusMessage().text) }

// reply converts the task's current state to a reply of the model called name.
// The argument output is the report of the task's artifacts.
func (t *task) reply(name, callID, output string) llm.Reply {
	reply := llm.Reply{Message: &llm.Message{Role: llm.Assistant}, Stop: llm.StopEnd}
	if t.cost != nil {
		reply.Cost, t.Billed = new(max(*t.cost-t.Billed, 0)), max(*t.cost, t.Billed)
	}
	data, _ := json.Marshal(t.thread) // This cannot fail for strings and a number that came from JSON.
	reply.Message.Native = &llm.Native{Origin: name, Data: data}
	if t.status.State == a2a.TaskStateInputRequired {
		args, _ := json.Marshal(map[string]string{"question": cmp.Or(t.statusMessage().report(t.on.Save), "The remote agent needs more input, and did not say what.")})
		reply.Message.Calls, reply.Stop = []llm.Call{{ID: callID, Name: "ask", Args: string(args)}}, llm.StopCalls
		return reply
	}
	if output == "" {
		output = t.statusMessage().report(t.on.Save)
	}
	// The text must not be empty, because an empty reply would be requested again, which would
	// start another remote task.
	reply.Message.Text = cmp.Or(output, "[The remote agent gave no text.]")
	return reply
}

// failure returns an error if a settled task has neither an answer nor a question.
func (t *task) failure() error {
	how, bad := map[a2a.TaskState]string{
		a2a.TaskStateFailed: "failed", a2a.TaskStateCanceled: "was canceled", a2a.TaskStateRejected: "was rejected",
		a2a.TaskStateAuthRequired: "needs credentials that cadre cannot give",
	}[t.status.State]
	if !bad {
		return nil
	}
	return fmt.Errorf("its task %s: %.2000s", how, cmp.Or(t.statusText(), "it gave no reason"))
}
