package journal

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/files"
)

// ErrOwned means that a live process has the session open.
var ErrOwned = errors.New("another cadre process is running it; see `cadre ps`")

// ErrNoSession is wrapped by the error for a session that does not exist.
var ErrNoSession = errors.New("no session")

// A Store is the directory that contains all of a user's sessions. Each session
// is in <hash of its working directory>/<id>.
type Store string

// An Entry is the directory of one session.
type Entry string

// The ids of sessions that start in the same millisecond differ by a counter, which each process starts at a random value.
var (
	salt   = rand.Uint32()
	serial atomic.Uint32
)

// New returns the entry for a new session that works in dir, without creating it. Ids sort by time.
func (s Store) New(dir string) Entry {
	now := time.Now().UTC()
	id := fmt.Sprintf("%s-%03x%03x", now.Format("20060102-150405"), now.Nanosecond()/1e6, (salt+serial.Add(1))%(1<<12))
	return Entry(filepath.Join(string(s), dirHash(dir), id))
}

// dirHash names the subdirectory of a store for the sessions that work in dir.
func dirHash(dir string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(dir))) }

// List returns the sessions that worked in dir, under its current name or an earlier one, newest
// first. If dir is "", it returns all sessions.
func (s Store) List(dir string) ([]Entry, error) {
	pattern := "*/*"
	if dir != "" {
		pattern = dirHash(dir) + "/*"
	}
	paths, err := fs.Glob(os.DirFS(string(s)), pattern)
	paths = append(paths, s.fromEarlierNames(dir)...)
	entries := make([]Entry, len(paths))
	for i, path := range paths {
		entries[i] = Entry(filepath.Join(string(s), path))
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(b.ID(), a.ID()) })
	return entries, err
}

// Find returns the session whose id starts or ends with id. If id is "" or
// "latest", it returns the latest session that worked in dir.
func (s Store) Find(id, dir string) (Entry, error) {
	if filepath.Base(id) == id && len(id) == len("20060102-150405-000000") { // a complete id needs no search
		entry := filepath.Join(string(s), dirHash(dir), id)
		if _, err := os.Stat(entry); err == nil {
			return Entry(entry), nil
		}
	}
	if id == "latest" {
		id = ""
	} else if id != "" {
		dir = ""
	}
	entries, err := s.List(dir)
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return !strings.HasPrefix(e.ID(), id) && !strings.HasSuffix(e.ID(), id) })
	for id == "" && len(entries) > 0 && entries[0].Unused() {
		entries = entries[1:]
	}
	switch {
	case err != nil:
		return "", err
	case len(entries) == 0 && id == "":
		return "", fmt.Errorf("%w has run in %s; `cadre sessions --all` lists those of other folders", ErrNoSession, dir)
	case len(entries) == 0:
		return "", fmt.Errorf("%w %q; `cadre sessions --all` lists them", ErrNoSession, id)
	case len(entries) > 1 && id != "":
		return "", fmt.Errorf("%q matches %d sessions, such as %s and %s; give more of the id", id, len(entries), entries[0].ID(), entries[1].ID())
	}
	return entries[0], nil
}

// ID returns the session's id.
func (e Entry) ID() string { return filepath.Base(string(e)) }

// WorkedIn reports whether the session worked in dir. It does not read the journal.
func (e Entry) WorkedIn(dir string) bool {
	return filepath.Base(filepath.Dir(string(e))) == dirHash(dir)
}

// Scratch returns the directory for the session's long outputs and reports.
func (e Entry) Scratch() string { return filepath.Join(string(e), "out") }

func (e Entry) file() string { return filepath.Join(string(e), "journal.db") }

// Create creates the session's journal and opens it for writing.
func (e Entry) Create(watch Watcher) (*Journal, error) {
	// SQLite gives its other files the same permissions as the database.
	err := os.MkdirAll(string(e), 0o700)
	if err == nil {
		err = os.WriteFile(e.file(), nil, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot save the session: %w; set XDG_STATE_HOME to a writable folder, or pass --no-save", err)
	}
	j, err := e.lockAndOpen(create, watch)
	if err == nil {
		j.discard = func() { os.RemoveAll(string(e)) }
	}
	return j, err
}

// memoryPath stands for the path of a journal that has no file.
const memoryPath = "memory"

// InMemory creates a journal that writes nothing to the disk.
func InMemory(watch Watcher) (*Journal, error) {
	r, err := connect(memoryPath, inMemory)
	if err != nil {
		return nil, err
	}
	return start(r, func() {}, watch)
}

// Open opens the session's journal for writing. It migrates a journal of an older format.
func (e Entry) Open(watch Watcher) (*Journal, error) { return e.lockAndOpen(readWrite, watch) }

// Read opens the session's journal for reading. It neither locks the session nor changes the file.
func (e Entry) Read() (*Reader, error) { return connect(e.file(), readOnly) }

func (e Entry) lockAndOpen(m mode, watch Watcher) (*Journal, error) {
	release, err := e.lock()
	if err != nil {
		return nil, err
	}
	r, err := connect(e.file(), m)
	if err != nil {
		release()
		return nil, err
	}
	return start(r, release, watch)
}

// lockFile returns the session's lock. The kernel releases it when the process ends, even in a crash.
func (e Entry) lockFile() *flock.Flock { return flock.New(filepath.Join(string(e), "owner")) }

// lock locks the session. It retries briefly, because Owned holds the lock for a
// moment in other processes. It counts attempts and sets no deadline, because on
// a stalled machine a deadline could pass before the first attempt.
func (e Entry) lock() (release func(), err error) {
	lock := e.lockFile()
	for tries := 1; ; tries++ {
		got, err := lock.TryLock()
		if got {
			return func() { lock.Close() }, nil
		}
		if err != nil || tries == 40 {
			return nil, fmt.Errorf("session %s: %w", e.ID(), cmp.Or(err, ErrOwned))
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// Owned reports whether a live process has the session open.
func (e Entry) Owned() bool {
	lock := e.lockFile()
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Delete removes the session, unless it is running.
func (e Entry) Delete() error {
	release, err := e.lock()
	if err != nil {
		return err
	}
	defer release()
	return files.RemoveAll(string(e)) // the sandbox's temporary directories are in it, and may be read-only
}

// Unused reports whether the session has been opened but has had no job yet.
func (e Entry) Unused() bool {
	_, _, err := e.Ends()
	return errors.Is(err, errUnused) || err != nil && e.Owned() && (errors.Is(err, errEmpty) || !files.Exists(e.file()))
}

// A Stamp tells one state of a journal's files from another. Stamps can be compared with ==.
type Stamp [2]struct{ size, modified int64 }

// Stamp returns a value that changes whenever an event is stored. It does not open the journal.
func (e Entry) Stamp() (stamp Stamp) {
	for i, path := range []string{e.file(), e.file() + "-wal"} {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 { // a reader may leave an empty log
			stamp[i].size, stamp[i].modified = info.Size(), info.ModTime().UnixNano()
		}
	}
	return stamp
}

// Ends returns the session's first event, which is [event.SessionOpened], and its last.
func (e Entry) Ends() (first, last event.Event, err error) {
	// If the write-ahead log is empty, the database file is complete, and reading it
	// without locks or shared memory is much faster. If a writer starts meanwhile,
	// the read either fails or returns events that were stored, since events never change.
	if log, err := os.Stat(e.file() + "-wal"); errors.Is(err, fs.ErrNotExist) || err == nil && log.Size() == 0 {
		if first, last, err = e.ends(immutable); err == nil {
			return first, last, nil
		}
	}
	return e.ends(readOnly)
}

func (e Entry) ends(m mode) (first, last event.Event, err error) {
	r, err := connect(e.file(), m)
	if err != nil {
		return first, last, err
	}
	defer r.Close()
	return r.firstAndLast()
}
