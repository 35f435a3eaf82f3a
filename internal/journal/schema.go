package journal

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// Version is the journal's format. It must be raised, with a migration,
// whenever events that are already stored would be read differently, or an
// earlier cadre would misread the events that are stored now.
const Version = 2

const createIndex = `CREATE INDEX events_by_agent ON events (agent);`

// createSchema turns syncing off while it runs, because an empty database is not worth waiting for the disk.
// Each page costs several system calls, so the pages are large enough for a typical tool result.
const createSchema = `
	PRAGMA synchronous = OFF;
	PRAGMA page_size = 16384;
	PRAGMA journal_mode = WAL;
	BEGIN;
	CREATE TABLE events ` + rowColumns + `;
	` + createIndex + `
	PRAGMA user_version = %d;
	COMMIT;
	PRAGMA synchronous = NORMAL;`

// ErrJournal is wrapped by every error that comes from a journal's file.
var ErrJournal = errors.New("journal")

var (
	errDamaged = errors.New("damaged")
	errIndex   = errors.New("its index is damaged")
	errEmpty   = errors.New("it contains no events, so there is nothing to resume; start a new session")
	// errUnused is errEmpty for a journal that is intact.
	errUnused = fmt.Errorf("%w", errEmpty)
)

// A mode is a value of the "mode" parameter in a SQLite URI.
type mode string

const (
	readOnly  mode = "ro"
	readWrite mode = "rw"
	create    mode = "rwc"
	inMemory  mode = "memory"
	// immutable reads a file without locks, which is only reliable while nobody writes it.
	immutable mode = "ro&immutable=1"
)

// connect opens the database at path. In the modes create and inMemory it also creates the tables.
func connect(path string, m mode) (*Reader, error) {
	name := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "mode=" + string(m),
	}
	if m != immutable {
		// The cache is small because events are only appended, and written pages are rarely read again.
		name.RawQuery += "&_pragma=busy_timeout(5000)&_pragma=synchronous(NORMAL)&_pragma=cache_size(-400)"
	}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	r := &Reader{db: db, path: path, version: Version}
	if m == create || m == inMemory {
		_, err = db.Exec(fmt.Sprintf(createSchema, Version))
	} else {
		r.version, err = scanVersion(db.QueryRow(selectVersion))
	}
	if err != nil {
		db.Close()
		return nil, r.explain(err)
	}
	return r, nil
}

const selectVersion = `PRAGMA user_version`

// scanVersion returns the result of selectVersion, or an error if this cadre cannot read that format.
func scanVersion(result *sql.Row) (version int, err error) {
	switch err := result.Scan(&version); {
	case err != nil:
		return 0, err
	case version == 0:
		return 0, errEmpty
	case version < 0 || version > Version:
		return 0, fmt.Errorf("its format is version %d, and this cadre reads up to %d; upgrade cadre to open it", version, Version)
	}
	return version, nil
}

// explain adds the session, its file and the next step to an error.
func (r *Reader) explain(err error) error {
	if err == nil {
		return nil
	}
	code := 0
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		if code = e.Code() & 0xff; e.Code() == codes.SQLITE_IOERR_SHORT_READ { // the file has been cut off
			code = codes.SQLITE_CORRUPT
		}
	}
	advice := ""
	switch {
	case code == codes.SQLITE_FULL || code == codes.SQLITE_IOERR:
		advice = "; free some disk space"
	case code == codes.SQLITE_BUSY || code == codes.SQLITE_LOCKED:
		advice = "; close the program that has it locked"
	case errors.Is(err, errDamaged):
		advice = "; restore the file from a backup, or start a new session"
	case code == codes.SQLITE_CORRUPT || code == codes.SQLITE_NOTADB || code == codes.SQLITE_ERROR || errors.Is(err, errIndex):
		advice = "; restore the file from a backup, or try sqlite3's .recover"
	}
	if r.path == memoryPath {
		return fmt.Errorf("%w in memory: %w", ErrJournal, err)
	}
	return fmt.Errorf("%w of session %s (%s): %w%s", ErrJournal, Entry(filepath.Dir(r.path)).ID(), r.path, err, advice)
}
