//go:build linux

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnEventReaderMissesNothingAndSlowsNoAgent(t *testing.T) {
	for _, flag := range []string{"--idle=1ms", "--no-save"} {
		t.Run(flag, func(t *testing.T) {
			release := make(chan struct{})
			// More events than the server keeps in memory, and more bytes than the sockets hold.
			l := newLab(t, script{"split": {all(await(release), wave("talk {item}", 300)), say("done")}, "talk": {say(strings.Repeat("word ", 4000))}})
			l.settings(roomy)
			s := l.service(flag)
			session := s.converse(args{"text": "split"})
			stalled, leaver := s.follow(session+"/events", 0), s.follow(session+"/events", 0)
			close(release)
			seen := leaver.count(0, 20)
			leaver.close()

			last := s.follow(session+"/events?follow=false", seen).count(seen, 0)
			s.get(session).field("[ok,agents.#]", "[true,301]")
			if last < 1200 {
				t.Errorf("only %d events came", last)
			}
			equal(t, stalled.count(0, last), last)

			s.post(session+"/messages", args{"text": "again"}).is(200)
			stalled.next("", `[@this].#(type=="mail")`)
		})
	}
}

func TestViewsArePushedAlreadyFolded(t *testing.T) {
	more, finish := make(chan struct{}), make(chan struct{})
	l := newLab(t, script{
		"split": {all(tasks("look"), call("task", args{"agent": "nobody", "description": "x", "prompt": "x"})), all(say("It "), await(more), say("is "), await(finish), say("so."))},
		"look":  {call("read", args{"path": "README.md"}), say(strings.Repeat("é", 300))},
	})
	s := l.service()
	session := s.converse(args{"text": "split"})
	watch := "/v1/watch?session=" + filepath.Base(session)
	s.follow(watch+"&transcript=lead", 0).next("draft", `[@this].#(text=="It ")`)

	chat, tree := s.follow(watch+"&transcript=lead", 0), s.follow(watch+"&tree=true", 0)
	chat.next("transcript", "reset").field("[reset,entries.#.kind,entries.0.text]", `[true,["user","reply"],"split"]`).
		field("entries.1.calls.#.[status,children,could_not_start]", `[["done",["general-0"]],["failed",true]]`)
	chat.next("draft", "text").field("[reset,text]", `[true,"It "]`)
	tree.next("tree", "reset").field("agents.#.[name,status]", `[["lead","running"],["general-0","completed"]]`).
		field(`spans.#(agent=="general-0")#.phase`, `["queued","model","tools","model","tools","ended"]`). // hooks and commits follow the answer
		field("[agents.1.response,session.live,usage.models.0.requests]", fmt.Sprintf(`[%q,1,3]`, strings.Repeat("é", 200)))
	close(more)
	chat.next("draft", "text").field("[reset,text]", `[false,"is "]`)
	close(finish)
	chat.next("transcript", "reset").field("[reset,total,entries.#.[index,text]]", `[false,3,[[2,"It is so."]]]`)
	chat.next("draft", "text").field("[reset,text]", `[true,""]`)
	tree.next("tree", `agents.#(status=="completed")`).field("[reset,agents.#.name]", `[false,["lead"]]`)

	s.get(session+"/agents/general-0").field("[path,response]", fmt.Sprintf(`[["lead","general-0"],%q]`, strings.Repeat("é", 300)))
	s.get(session+"/agents/general-0/transcript?before=2&limit=1").field("[total,entries.#.index,entries.0.calls.0.status]", `[3,[1],"done"]`).is(200, "# Sample")
	s.get(session+"/agents/general-0/transcript").field("entries.0.text", `"look"`)
	s.get(session + "/agents/nobody/transcript").is(404)
}

func TestAMapWithoutItemsAndAnEventToComeAreRefused(t *testing.T) {
	s := newLab(t, script{"": {say("done")}}).service()
	session := s.converse(args{"text": "go"})
	last := s.follow(session+"/events?follow=false", 0).count(0, 0)
	for after, status := range map[int64]int{last: 200, last + 5: 422} {
		r := s.request(t.Context(), "GET "+session+"/events?follow=false", nil)
		r.Header.Set("Last-Event-ID", fmt.Sprint(after))
		s.do(r).is(status)
	}

	flow := args{"kind": "map", "steps": []string{"scout:{item}"}}
	s.post("/v1/sessions", args{"flow": flow}).is(422, "needs items")
	s.post(session+"/runs", flow).is(422, "needs items")
}

func TestATranscriptThatWasNotSavedSaysSo(t *testing.T) {
	l := newLab(t, script{"split": {tasks("look"), say("done")}, "look": {say("seen")}})
	l.settings("save_subagents = false")
	id := *l.cadre("-p", "split", "--output-format=json").exits(0).result().Session
	views := l.service().follow("/v1/watch?transcript=general-0,lead&session="+id, 0)
	views.next("transcript", "reset").is(200, "save_subagents was off")
	views.next("transcript", "reset").field("[agent,total]", `["lead",3]`)
}
