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

// Version is the journal's format. It changes, with a migration, whenever an
// event stored before would be read differently, or one stored now would be
// misread by an earlier cadre.
const Version = 1

const columns = `(seq INTEGER PRIMARY KEY, agent TEXT NOT NULL, event TEXT NOT NULL, message TEXT)`

const values = `VALUES (?, ?, CAST(? AS TEXT), CAST(? AS TEXT))`

// An empty database is not worth waiting on the disk for.
const schema = `
	PRAGMA synchronous = OFF;
	PRAGMA journal_mode = WAL;
	BEGIN;
	CREATE TABLE events ` + columns + `;
	CREATE INDEX events_by_agent ON events (agent);
	PRAGMA user_version = %d;
	COMMIT;
	PRAGMA synchronous = NORMAL;`

const privateSchema = `PRAGMA temp_store = MEMORY; CREATE TEMP TABLE private ` + columns

// ErrJournal is in every error that comes from a journal's file.
var ErrJournal = errors.New("journal")

var errDamaged = errors.New("damaged")

// atRest is the mode for a file that nobody is expected to write.
const atRest = "ro&immutable=1"

// connect opens path atRest, or in one of SQLite's modes: ro, rw, rwc or memory.
func connect(path, mode string) (*Reader, error) {
	name := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "mode=" + mode,
	}
	if mode != atRest {
		// A log is only appended to, so pages that are written are not worth caching.
		name.RawQuery += "&_pragma=busy_timeout(5000)&_pragma=synchronous(NORMAL)&_pragma=cache_size(100)"
	}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	r := &Reader{db: db, path: path}
	if mode == "rwc" || mode == "memory" {
		_, err = db.Exec(fmt.Sprintf(schema, Version))
	} else {
		err = checkVersion(db)
	}
	if err != nil {
		db.Close()
		return nil, r.explain(err)
	}
	return r, nil
}

func checkVersion(db *sql.DB) error {
	var version int
	switch err := db.QueryRow(`PRAGMA user_version`).Scan(&version); {
	case err != nil:
		return err
	case version == 0:
		return errEmpty
	case version > Version:
		return fmt.Errorf("its format is version %d, and this cadre reads up to %d; upgrade cadre to open it", version, Version)
	}
	return nil
}

var errEmpty = errors.New("it holds no events, so there is nothing to go on from; start a new session")

// explain adds the file and the next step to an error.
func (r *Reader) explain(err error) error {
	if err == nil {
		return nil
	}
	code := 0
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		code = e.Code() & 0xff
	}
	advice := ""
	switch {
	case code == codes.SQLITE_FULL || code == codes.SQLITE_IOERR:
		advice = "; free some disk space"
	case code == codes.SQLITE_BUSY || code == codes.SQLITE_LOCKED:
		advice = "; close the program that has it locked"
	case code == codes.SQLITE_CORRUPT || code == codes.SQLITE_NOTADB || code == codes.SQLITE_ERROR || errors.Is(err, errDamaged):
		advice = "; restore the file from a backup, or try sqlite3's .recover"
	}
	return fmt.Errorf("%w %s: %w%s", ErrJournal, r.path, err, advice)
}
