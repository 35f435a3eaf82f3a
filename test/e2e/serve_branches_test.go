//go:build linux

package e2e

import (
	"fmt"
	"path/filepath"
	"testing"
)

func TestUnmergedFollowsCommandsOutsideTheServer(t *testing.T) {
	// Each reader checks one way to read the field, and is the first to ask the server after a command.
	readers := map[string]func(s *service, session string, unmerged int64){
		"list": func(s *service, _ string, unmerged int64) {
			if got := s.get("/v1/sessions").at("sessions.0.unmerged").Int(); got != unmerged {
				s.Errorf("the session has %d unmerged branches, want %d", got, unmerged)
			}
			s.get("/v1/branches").field("branches.#", fmt.Sprint(unmerged))
		},
		"agent": func(s *service, session string, unmerged int64) {
			s.get(session+"/agents/worker-0").field("unmerged", fmt.Sprint(unmerged == 1))
		},
		"overview stream": func(s *service, _ string, unmerged int64) {
			stream := s.follow("/v1/watch?overview=true", 0)
			for stream.next("sessions", "sessions.0").at("sessions.0.unmerged").Int() != unmerged {
				continue
			}
		},
		"tree stream": func(s *service, session string, unmerged int64) {
			stream := s.follow("/v1/watch?tree=true&session="+filepath.Base(session), 0)
			const worker = `agents.#(name=="worker-0").unmerged`
			for stream.next("tree", worker).at(worker).Bool() != (unmerged == 1) {
				continue
			}
		},
	}
	for name, read := range readers {
		for state, idle := range map[string]string{"open": "--idle=1h", "closed": "--idle=0s"} {
			t.Run(name+", "+state, func(t *testing.T) {
				l := newLab(t, script{"Go": {isolatedWorker("edit"), say("Done.")}, "edit": {write("made", "text\n"), say("Done.")}})
				s := l.service("--mode=auto", idle)
				session := s.converse(args{"text": "Go"})
				s.settle(session)
				l.cadre("merge", "all").exits(0)
				read(s, session, 0)
				l.cadre("undo").exits(0)
				read(s, session, 1)
				l.cadre("clean", "--force").exits(0)
				read(s, session, 0)
			})
		}
	}
}
