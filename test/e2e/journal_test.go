//go:build linux

package e2e

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cadre/cadre/event"
)

func (l *lab) journal() string { return filepath.Join(l.sessions()[0], "journal.db") }

// openJournal opens the only session's journal as another program would.
func (l *lab) openJournal() *sql.DB {
	db, err := sql.Open("sqlite", l.journal()+"?_pragma=busy_timeout(5000)")
	must(l, err)
	db.SetMaxOpenConns(1)
	return db
}

func (l *lab) count(query string) (n int) {
	l.Helper()
	db := l.openJournal()
	defer db.Close()
	must(l, db.QueryRow(query).Scan(&n))
	return n
}

func (l *lab) alter(statement string, args ...any) {
	l.Helper()
	db := l.openJournal()
	defer db.Close()
	_, err := db.Exec(statement, args...)
	must(l, err)
}

func TestWhatCannotBeStoredIsNotDone(t *testing.T) {
	for name, c := range map[string]struct {
		fault  func(*lab, *process) (mend func() error)
		advice string
	}{
		"full": {advice: "free some disk space", fault: func(l *lab, p *process) func() error {
			must(l, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 4096, Max: 4096}, nil))
			return func() error { return nil } // the limit ends with the process
		}},
		"locked": {advice: "close the program that has it locked", fault: func(l *lab, _ *process) func() error {
			db := l.openJournal()
			_, err := db.Exec("BEGIN IMMEDIATE")
			must(l, err)
			return db.Close
		}},
	} {
		t.Run(name, func(t *testing.T) {
			asked, broken := newSignal(), make(chan struct{})
			l := newLab(t, script{
				"job":   {shell("echo first >> log"), all(asked.give, await(broken), tasks("child"), shell("echo second >> log")), say("done")},
				"child": {say("ok")},
			})
			p := l.start("-p", "job", "--mode", "auto", "--output-format", "stream-json")
			asked.await(t, 1)
			mend := c.fault(l, p)
			close(broken)
			p.complains(1, l.journal(), c.advice, "last saved: 1 running", "cadre resume")
			if r, log, requests := p.result(), l.read("log"), len(l.asked()); r.OK || log != "first\n" || requests != 2 {
				t.Errorf("ok = %v, log = %q and %d requests; want nothing after the fault", r.OK, log, requests)
			}
			if shown, stored := p.events(), l.stored(); shown[len(shown)-1].Seq != stored.Seq || stored.Agents[0].Turns != 1 {
				t.Errorf("shown up to %+v; stored up to event %d", shown[len(shown)-1], stored.Seq)
			}

			must(t, mend())
			l.cadre("resume").exits(0).stdout.is("done\n")
			if log := l.read("log"); log != "first\nsecond\n" {
				t.Errorf("after the resume, log = %q", log)
			}
		})
	}
}

// limited runs cadre as on a disk that has room for so many KB in a file. A page of the journal takes 16 KB.
func (l *lab) limited(kb int, arguments string) *process {
	return l.sh(fmt.Sprintf("ulimit -f %d; exec cadre %s", 2*kb, arguments))
}

func TestANestedRunSurvivesADiskThatFillsAgainAndAgain(t *testing.T) {
	l := newLab(t, nil)
	tether := l.tether()
	l.serveJob(new(event.State))
	l.limited(192, "-p root --mode auto").exits(1).stderr.has("free some disk space")
	for _, kb := range []int{0, 150, 200} {
		l.serveJob(l.stored())
		if p := l.limited(kb, "resume"); p.cmd.ProcessState.ExitCode() != 0 {
			p.exits(1).stderr.has("free some disk space")
		}
	}
	l.finishJob()
	tether.awaitEnd()
}

func TestADiskThatIsFullFromTheStartLeavesNoSession(t *testing.T) {
	l := newLab(t, script{"job": {say("done")}})
	for _, kb := range []int{0, 8, 32, 64} {
		p := l.limited(kb, "-p job --preamble $(printf %040000d 0)")
		p.complains(1, "free some disk space")
		p.stderr.lacks("cadre resume")
	}
	if left, asked := l.sessions(), l.asked(); len(left)+len(asked) > 0 {
		t.Errorf("sessions = %v, requests = %v; want none", left, asked)
	}
	l.limited(0, "-p job --no-save").exits(0)
}

func TestADamagedTranscriptFailsOnlyItsAgent(t *testing.T) {
	asked := newSignal()
	l := newLab(t, script{"split": {tasks("one", "two")}, "": {all(asked.give, hang)}})
	p := l.start("-p", "split")
	asked.await(t, 2)
	p.interrupt().exits(130)
	l.alter(`UPDATE events SET message = '{"role":' WHERE agent = 'general-0' AND message NOT NULL`)
	l.cadre("show", "latest", "general-0").complains(1, "damaged", "backup")

	l.serve(script{"split": {echo}, "": {say("ok")}})
	l.cadre("resume", "--output-format", "json").exits(0).field("agents.#.status", `["completed","failed","completed"]`).stderr.has("damaged")
}

func TestATranscriptThatLacksAnEventIsNotShownAsWhole(t *testing.T) {
	l := newLab(t, script{"split": {tasks("one"), say("done")}, "one": {say("the child's answer")}})
	l.cadre("-p", "split").exits(0)
	l.alter(`DELETE FROM events WHERE agent = 'general-0' AND event LIKE '%"type":"usage"%'`)
	p := l.cadre("show", "latest", "general-0").exits(1)
	p.stdout.has("the child's answer")
	p.stderr.has("damaged", "it is missing")
	l.cadre("show", "latest", "general-0", "--output-format", "json").exits(1).field("ok", "false")
}

func TestAJournalThatCannotBeReadIsLeftAsItIs(t *testing.T) {
	edit := func(change func([]byte) []byte) func(*lab) {
		return func(l *lab) {
			data, err := os.ReadFile(l.journal())
			must(l, err)
			must(l, os.WriteFile(l.journal(), change(data), 0o600))
		}
	}
	alter := func(statement string) func(*lab) { return func(l *lab) { l.alter(statement) } }
	for name, c := range map[string]struct {
		spoil  func(*lab)
		advice string
	}{
		"newer":         {alter("PRAGMA user_version = 99"), "upgrade cadre"},
		"no database":   {edit(func(b []byte) []byte { return bytes.Repeat([]byte("text"), len(b)) }), "backup"},
		"truncated":     {edit(func(b []byte) []byte { return b[:len(b)/2] }), "backup"},
		"cut in a page": {edit(func(b []byte) []byte { return b[:len(b)-3000] }), "backup"},
		"emptied":       {edit(func([]byte) []byte { return nil }), "start a new session"},
		"zeroed page":   {edit(func(b []byte) []byte { clear(b[16<<10 : 32<<10]); return b }), "backup"},
		"missing table": {alter("DROP TABLE events"), "backup"},
		"missing event": {alter("DELETE FROM events WHERE seq = 5"), "backup"},
		"broken event":  {alter(`UPDATE events SET event = '{"seq":' WHERE seq = 5`), "backup"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, script{"job": {shell("echo ran >> log"), say("done")}})
			l.cadre("-p", "job", "--mode", "auto", "--max-turns", "1").exits(3)
			path := l.journal()
			good, err := os.ReadFile(path)
			must(t, err)
			c.spoil(l)
			spoiled, _ := os.ReadFile(path)

			l.cadre("resume").complains(1, path, c.advice)
			l.cadre("sessions").exits(0).stdout.has(filepath.Base(l.sessions()[0]))
			if now, _ := os.ReadFile(path); !bytes.Equal(now, spoiled) || len(l.asked()) != 1 {
				t.Errorf("the journal has changed, or the model was asked (%d requests)", len(l.asked()))
			}

			must(t, os.WriteFile(path, good, 0o600))
			l.cadre("resume").exits(0).stdout.is("done\n")
		})
	}
}
