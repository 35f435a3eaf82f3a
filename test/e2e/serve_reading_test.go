//go:build linux

package e2e

import (
	"path/filepath"
	"testing"
)

// killedWorker returns a lab whose session was killed after the isolated agent worker-0 had written a file.
func killedWorker(t *testing.T, command ...string) *lab {
	wrote := newSignal()
	l := newLab(t, script{"Go": {isolatedWorker("edit")}, "edit": {write("made", "text\n"), all(wrote.give, hang)}})
	p := l.start(append(command, "--mode=edit", "--isolate")...)
	wrote.await(t, 1)
	p.kill()
	l.serve(script{"Go": {isolatedWorker("edit"), say("Done.")}, "edit": {write("made", "text\n"), say("Done.")}})
	return l
}

func TestReadingOverHTTPLeavesASessionFreeToResume(t *testing.T) {
	l := killedWorker(t, "run", "worker", "edit")
	s, id := l.service("--idle=1h"), filepath.Base(l.sessions()[0])
	session := "/v1/sessions/" + id
	agent := session + "/agents/worker-0"
	for path, status := range map[string]int{
		agent: 200, agent + "/diff": 200, agent + "/review": 200, agent + "/attempts": 409, agent + "/transcript": 200,
		session: 200, session + "/agents/nobody/diff": 404, session + "/events?follow=false": 200,
		"/v1/controls?session=" + id: 200, "/v1/files?session=" + id: 200, "/v1/choices?command=merge&session=" + id: 200,
		"/v1/sessions": 200, "/v1/branches": 200,
	} {
		s.get(path).is(status)
		if s.gauge("cadre_sessions_open") != 0 {
			t.Fatalf("GET %s has left the session open", path)
		}
	}
	s.follow("/v1/watch?overview=true&tree=true&transcript=worker-0&session="+id, 0).next("tree", "reset")
	l.cadre("sessions", "--output-format=json").field("sessions.0.status", `"crashed"`)
	l.cadre("resume", "--headless").exits(0)
	s.get("/v1/sessions").field("sessions.0.status", `"completed"`)
}

func TestReadingOverHTTPDoesNotPutOffClosingAnIdleSession(t *testing.T) {
	l := newLab(t, script{"Go": {isolatedWorker("edit"), say("Done.")}, "edit": {write("made", "text\n"), say("Done.")}})
	s := l.service("--mode=auto", "--idle=2s")
	session := s.converse(args{"text": "Go"})
	s.settle(session)
	s.until("the session has closed", func() bool {
		s.get(session + "/agents/worker-0").is(200)
		s.get(session+"/agents/worker-0/diff").is(200, "+text")
		return s.gauge("cadre_sessions_open") == 0
	})
}
