package cadre_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
	. "github.com/cadre/cadre/llm/llmtest"
)

func TestBadArgumentsAreToldAndNothingRuns(t *testing.T) {
	for args, want := range map[string]string{
		`{"path": "a", "content": "hal`: "not whole JSON",
		`write it`:                      "not whole JSON",
		`["a"]`:                         "must be a JSON object",
		`{"path": "a", "content": 1}`:   `"content" cannot be a JSON number`,
		`{"path": "a", "content": "", "owns": ""}`: `unknown argument "owns", so nothing ran; the valid ones are path, content`,
		`{}`: "is missing",
	} {
		w := newWorld(t, Script{"go": {Call("write", args), Echo}})
		w.opts.Yes = true
		has(t, w.prompt("go").Response, want)
		equal(t, w.read("a"), "")
	}
}

func TestCallsRunWhateverTheStopReason(t *testing.T) {
	w := newWorld(t, Script{"go": {All(read("a"), Stop(llm.StopEnd)), Echo}})
	w.write("a", "content")
	equal(t, w.prompt("go").Response, "content")
}

func TestWritesAndReadsKeepTheirOrder(t *testing.T) {
	w := newWorld(t, Script{"go": {All(read("a"), write("a", "two"), read("a"), shell("echo three > a"), read("a")), Echo}})
	w.write("a", "one")
	w.opts.Yes = true
	lines := strings.Split(w.prompt("go").Response, "\n")
	equal(t, lines[0]+lines[2]+lines[len(lines)-1], "onetwothree")
}

func TestStaleEditIsRefused(t *testing.T) {
	bRead, aWrote := make(chan struct{}), make(chan struct{})
	edit := func(text string) Step { return Call("edit", Args{"path": "f", "old": "x", "new": text}) }
	w := newWorld(t, Script{
		"go": {Tasks("a", "b"), Say("done")},
		"a":  {read("f"), All(Await(bRead), edit("x from a")), All(closes(aWrote), Say("ok"))},
		"b":  {read("f"), All(closes(bRead), Await(aWrote), edit("from b")), Echo},
	})
	w.write("f", "x")
	w.opts.Yes = true
	has(t, w.prompt("go").Agent("general-1").Response, "has changed")
	equal(t, w.read("f"), "x from a")
}

func TestChildStartsWhileItsCallersReplyStreams(t *testing.T) {
	timed(t, func(t *testing.T) {
		began, start := make(map[string]time.Duration), time.Now()
		note := func(t *Turn) error { began[t.Brief] = time.Since(start); return Say("ok")(t) }
		w := newWorld(t, Script{
			"go":    {All(Tasks("early"), Sleep(time.Second), write("a", "x"), Tasks("late"), Sleep(time.Minute)), Say("done")},
			"early": {note},
			"late":  {All(note, read("a")), Echo},
		})
		w.opts.Yes = true
		equal(t, w.prompt("go").Agent("general-1").Response, "x")
		equal(t, began["early"], 0)
		equal(t, began["late"], 61*time.Second)
	})
}

func TestBrokenReply(t *testing.T) {
	timed(t, func(t *testing.T) {
		w := newWorld(t, Script{
			"started":     {All(Tasks("child"), broken), Echo},
			"child":       {Say("its result")},
			"not started": {first(All(write("lost", "x"), broken), write("kept", "x")), Say("done")},
		})
		w.opts.Yes = true
		has(t, w.prompt("started").Response, "its result")
		equal(t, len(w.asked("started")), 2)

		equal(t, w.prompt("not started").Response, "done")
		equal(t, w.read("lost")+"/"+w.read("kept"), "/x")
	})
}

func TestRepeatedFailureWarnsThenEnds(t *testing.T) {
	w := newWorld(t, Script{"go": {read("missing")}})
	r := w.prompt("go")
	equal(t, r.Status, event.Failed)
	has(t, *r.Error, "same failing read call 5 times")
	lacks(t, w.asked("go")[2].News(), "Warning")
	has(t, w.asked("go")[3].News(), "Warning")
}

func TestFailingTestBetweenEditsIsNoRepeat(t *testing.T) {
	try := func(t *Turn) error { return All(write("a", strconv.Itoa(t.Index)), shell("false"))(t) }
	w := newWorld(t, Script{"go": {try, try, try, try, try, try, Say("done")}})
	w.opts.Yes = true
	equal(t, w.prompt("go").Response, "done")
	lacks(t, w.last("go").Seen(), "Warning")
}

func TestItemsAndFiles(t *testing.T) {
	w := newWorld(t, Script{
		"go":    {task("check {item}", Args{"items": []any{"a {item}", 7}, "files": []string{"notes"}}), Echo},
		"check": {Call("edit", Args{"path": "notes", "old": "private", "new": "private"}), Say("ok")},
	})
	w.write("notes", "private notes")
	w.opts.Yes = true
	r := w.prompt("go")
	equal(t, r.Agents[1].Description+"|"+r.Agents[2].Description, "check a {item}|check 7")
	has(t, w.last("check").Request.Messages[0].Text, "private notes")
	lacks(t, w.last("check").News(), "read it")
	lacks(t, w.last("go").Seen(), "private notes")
}

func TestEachItemCanHaveItsOwnFile(t *testing.T) {
	w := newWorld(t, Script{"go": {task("check", Args{"items": []string{"a", "b"}, "files": []string{"{item}.txt"}}), Say("done")}, "check": {Echo}})
	w.write("a.txt", "first text")
	w.write("b.txt", "second text")
	r := w.prompt("go")
	has(t, r.Agents[2].Response, "second text")
	lacks(t, r.Agents[2].Response, "first text")
}

func TestCallerIsToldThatItLeftAChildNoTools(t *testing.T) {
	w := newWorld(t, Script{"go": {task("child", Args{"tools": []string{}}), Echo}, "child": {read("a"), Say("made up")}})
	r := w.prompt("go")
	has(t, r.Response, "1 denied", "It had no tools")
	equal(t, r.Denied[0].Agent+" "+r.Denied[0].Tool, "general-0 read")
}

func TestBadTasksStartNothing(t *testing.T) {
	for want, args := range map[string]Args{
		`did you mean "scout"`:  {"agent": "scuot"},
		"must hold {item}":      {"items": []string{"a"}},
		"missing.txt":           {"files": []string{"missing.txt"}},
		"prompt is empty":       {"prompt": " "},
		`unknown mode "rw"`:     {"mode": "rw"},
		`unknown tool or group`: {"tools": []string{"hammer"}},
		"may not pick":          {"model": "anthropic/claude-opus-5"},
		"no agent under you":    {"resume": "lead"},
	} {
		r := newWorld(t, Script{"go": {task("child", args), Echo}}).prompt("go")
		has(t, r.Response, want)
		equal(t, len(r.Agents), 1)
	}
}

func TestEmptyValuesForEveryArgumentLeaveAChildItsTools(t *testing.T) {
	none := []string{}
	filled := Args{"tools": none, "items": none, "files": none, "owns": none, "isolate": false, "tree": "", "fork": false, "resume": "", "schema": Args{}}
	w := newWorld(t, Script{"go": {task("child", filled), Echo}, "child": {Call("read", Args{"path": "notes"}), Echo}})
	w.write("notes", "the code is blue")
	has(t, w.prompt("go").Response, "completed", "the code is blue")
}
