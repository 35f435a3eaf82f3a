package journal

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/llm"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		g, _ := json.Marshal(got)
		w, _ := json.Marshal(want)
		t.Errorf("got  %s\nwant %s", g, w)
	}
}

func errorHas(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error %v does not contain %q", err, part)
		}
	}
}

func ignore(...event.Event) {}

func newJournal(t testing.TB) (Entry, *Journal) {
	entry := Store(t.TempDir()).New("project")
	j, err := entry.Create(ignore)
	must(t, err)
	return entry, j
}

func store(t testing.TB, j *Journal, events ...event.Event) {
	t.Helper()
	j.Append(events...)
	must(t, j.Sync(events[len(events)-1].Seq))
}

func read(t testing.TB, entry Entry) *Reader {
	t.Helper()
	r, err := entry.Read()
	must(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

// alter changes a journal as another program would.
func alter(t testing.TB, entry Entry, statement string, args ...any) {
	t.Helper()
	db, err := sql.Open("sqlite", entry.file())
	must(t, err)
	defer db.Close()
	_, err = db.Exec(statement, args...)
	must(t, err)
}

// sampleEvents returns a session in which the lead's child does one job.
func sampleEvents() []event.Event {
	says := func(role llm.Role, text string) *llm.Message { return &llm.Message{Role: role, Text: text} }
	events := []event.Event{
		{Body: &event.SessionOpened{Session: &event.Session{ID: "id", Settings: json.RawMessage(`{}`)}}},
		{Agent: "lead", Body: &event.AgentSpawned{Task: "go", Spawn: &event.Spawn{}, Message: says(llm.User, "go")}},
		{Agent: "scout-0", Body: &event.AgentSpawned{Task: "private task", Spawn: &event.Spawn{Parent: "lead"}, Message: says(llm.User, "private task")}},
		{Agent: "scout-0", Body: &event.Billed{Bill: &event.Bill{Model: "m", Usage: &llm.Usage{Input: 1000}}}},
		{Agent: "scout-0", Body: &event.ModelReplied{Message: says(llm.Assistant, "private <reply> of 1000")}},
		{Agent: "scout-0", Body: &event.MessageQueued{Sender: event.FromUser, Text: "private message"}},
		{Agent: "scout-0", Body: &event.ToolCalled{CallID: "c", Tool: "read", Summary: "private path"}},
		{Agent: "scout-0", Body: &event.AgentEnded{Status: event.Completed, Response: "the answer"}},
		{Agent: "scout-0", Body: &event.MergeAttempted{Status: event.MergedAsCommits}},
	}
	for i := range events {
		events[i].Seq, events[i].Time = int64(i+1), time.Unix(int64(i), 0).UTC()
	}
	return events
}

func savedSample(t testing.TB) Entry {
	entry, j := newJournal(t)
	store(t, j, sampleEvents()...)
	must(t, j.Close())
	return entry
}

func eventsOf(r *Reader, agent string) (events []event.Event, err error) {
	err = r.Events(agent, func(e event.Event) { events = append(events, e) })
	return events, err
}

func TestStoredEventsAreReadBackUnchanged(t *testing.T) {
	entry, want := savedSample(t), sampleEvents()
	r := read(t, entry)
	page, err := r.After(1, 4)
	must(t, err)
	equal(t, page, want[1:5])
	scout, err := eventsOf(r, "scout-0")
	must(t, err)
	equal(t, scout, want[2:])
	first, last, err := entry.Ends()
	must(t, err)
	equal(t, []event.Event{first, last}, []event.Event{want[0], want[8]})
}

func TestTheWatcherGetsDeltasButTheFileDoesNot(t *testing.T) {
	var watched []event.Event
	j, err := InMemory(func(events ...event.Event) { watched = append(watched, events...) })
	must(t, err)
	defer j.Close()
	events := sampleEvents()
	withDelta := []event.Event{events[0], {Agent: "lead", Body: &event.Delta{Text: "a"}}, events[1]}
	store(t, j, withDelta...)
	equal(t, watched, withDelta)
	stored, err := j.After(0, 10)
	must(t, err)
	equal(t, stored, events[:2])
}

func TestOnlyOneJournalCanBeOpen(t *testing.T) {
	entry, j := newJournal(t)
	if _, err := entry.Open(ignore); !errors.Is(err, ErrOwned) || !entry.Owned() {
		t.Errorf("a second Open returned %v", err)
	}
	must(t, j.Close())
	equal(t, entry.Owned(), false)
}

func TestHiddenTranscriptsStayOutOfTheFile(t *testing.T) {
	entry, j := newJournal(t)
	must(t, j.HideChildren(nil))
	events := sampleEvents()
	store(t, j, events...)
	equal(t, events, sampleEvents())
	whileOpen, err := eventsOf(j.Reader, "scout-0")
	must(t, err)
	equal(t, whileOpen, events[2:])
	must(t, j.Close())

	data, err := os.ReadFile(entry.file())
	must(t, err)
	equal(t, bytes.Contains(data, []byte("private")), false)
	r := read(t, entry)
	if _, err := eventsOf(r, "scout-0"); !errors.Is(err, ErrNotSaved) {
		t.Errorf("got %v, want ErrNotSaved", err)
	}
	state, err := r.State()
	must(t, err)
	equal(t, state.Agent("scout-0").Response, "the answer")
	equal(t, state.Agent("scout-0").Merge, event.MergedAsCommits)
}

// readAll returns everything that can be read from a session, as JSON.
func readAll(entry Entry) (string, error) {
	r, err := entry.Read()
	if err != nil {
		return "", err
	}
	defer r.Close()
	state, err := r.State()
	if err != nil {
		return "", err
	}
	all := []any{state.Seq, state.Spend}
	for _, a := range state.Agents {
		events, err := eventsOf(r, a.Name)
		if err != nil {
			return "", err
		}
		all = append(all, events)
	}
	data, err := json.Marshal(all)
	return string(data), err
}

func TestDamageNamesTheSessionTheEventAndTheNextStep(t *testing.T) {
	for name, c := range map[string]struct{ statement, want string }{
		"a number":          {`UPDATE events SET event = replace(event, '1000', '9000')`, "event 4 is damaged (its checksum"},
		"a message":         {`UPDATE events SET message = replace(message, '1000', '9000')`, "event 5 is damaged (its checksum"},
		"a lost message":    {`UPDATE events SET message = NULL WHERE seq = 5`, "event 5 is damaged (its checksum"},
		"another's message": {`UPDATE events SET (message, message_checksum) = (SELECT message, message_checksum FROM events WHERE seq = 2) WHERE seq = 5`, "event 5 is damaged (its checksum"},
		"the agent":         {`UPDATE events SET agent = 'lead' WHERE seq = 7`, "event 7 is damaged (its checksum"},
		"the position":      {`DELETE FROM events WHERE seq = 8; UPDATE events SET seq = 8 WHERE seq = 9`, "event 8 is damaged (its checksum"},
		"a lost event":      {`DELETE FROM events WHERE seq = 6`, "event 6 is damaged (it is missing)"},
	} {
		t.Run(name, func(t *testing.T) {
			entry := savedSample(t)
			alter(t, entry, c.statement)
			_, err := readAll(entry)
			errorHas(t, err, "session "+entry.ID(), entry.file(), c.want, "restore the file from a backup")
			equal(t, errors.Is(err, ErrJournal), true)
		})
	}
}

func TestAFlippedBitNeverChangesWhatIsRead(t *testing.T) {
	entry := savedSample(t)
	want, err := readAll(entry)
	must(t, err)
	good, err := os.ReadFile(entry.file())
	must(t, err)
	const pageSize = 16384
	rng, detected := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		// Skip the schema's page and unused space. The last two pages are the table and the index.
		at := pageSize + rng.IntN(len(good)-pageSize)
		for good[at] == 0 {
			at = pageSize + rng.IntN(len(good)-pageSize)
		}
		bad := bytes.Clone(good)
		bad[at] ^= 1 << rng.IntN(8)
		must(t, os.WriteFile(entry.file(), bad, 0o600))
		if got, err := readAll(entry); err != nil {
			detected++
		} else if got != want {
			t.Fatalf("a flipped bit in byte %d went unnoticed:\n%s", at, got)
		}
	}
	if detected < 250 {
		t.Errorf("only %d of 300 flipped bits were errors", detected)
	}
}

func TestFindTakesTheStartOrEndOfAnID(t *testing.T) {
	s := Store(t.TempDir())
	older, newer := s.New("here"), s.New("here")
	if older.ID() > newer.ID() { // the counter has wrapped around
		older, newer = newer, older
	}
	for _, entry := range []Entry{older, newer} {
		must(t, os.MkdirAll(string(entry), 0o700))
	}
	for id, want := range map[string]Entry{"": newer, "latest": newer, older.ID(): older, older.ID()[16:]: older} {
		got, err := s.Find(id, "here")
		must(t, err)
		equal(t, got, want)
	}
	_, err := s.Find("2", "here")
	errorHas(t, err, "matches 2 sessions")
	_, err = s.Find("", "elsewhere")
	errorHas(t, err, "no session has run in elsewhere")
}
