package changes

import (
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

//go:embed schema.sql
var schema string

// schemaVersion is the user_version that schema sets.
const schemaVersion = 2

// A database contains everything in a store except the content of files.
type database struct {
	*sql.DB
	path        string
	file        fs.FileInfo
	dataVersion int64
}

func openDatabase(dir string) (*database, error) {
	for _, name := range []string{"objects", leaseDir, noteDir} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
			return nil, err
		}
	}
	db := &database{path: filepath.Join(dir, "changes.db")}
	name := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(db.path), "/"),
		RawQuery: "_pragma=busy_timeout(5000)&_pragma=synchronous(NORMAL)&_pragma=foreign_keys(ON)",
	}
	var err error
	if db.DB, err = sql.Open("sqlite", name.String()); err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // data_version is only meaningful on one connection
	if err = db.prepare(); err == nil {
		db.file, err = os.Stat(db.path)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (db *database) prepare() error {
	var version int
	if err := db.QueryRow(`PRAGMA user_version`).Scan(&version); err != nil || version == schemaVersion {
		return err
	}
	if version == 1 {
		_, err := db.Exec(`BEGIN; ALTER TABLE turns ADD began INTEGER NOT NULL DEFAULT 0; PRAGMA user_version = 2; COMMIT;`)
		return err
	}
	if version != 0 {
		return fmt.Errorf("its format is version %d, and this cadre reads version %d", version, schemaVersion)
	}
	// Creating the schema skips syncing to disk, because an empty database has nothing to lose.
	_, err := db.Exec(`PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; BEGIN;` + schema + `COMMIT; PRAGMA synchronous = NORMAL;`)
	return err
}

// IsDiskFull reports whether an error that a store returned was caused by a lack of disk space.
func IsDiskFull(err error) bool {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		code := e.Code() & 0xff
		return code == codes.SQLITE_FULL || code == codes.SQLITE_IOERR
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// wasReplaced reports whether another process has cleared the store.
func (db *database) wasReplaced() bool {
	now, err := os.Stat(db.path)
	return err != nil || !os.SameFile(now, db.file)
}

// changedElsewhere reports whether another connection has written since the last call. The first call reports true.
func (db *database) changedElsewhere() (bool, error) {
	last := db.dataVersion
	err := db.QueryRow(`PRAGMA data_version`).Scan(&db.dataVersion)
	return db.dataVersion != last, err
}

// A batch is a transaction that remembers its first error, and prepares each statement once.
type batch struct {
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	err        error
}

// exec runs a query, and returns the id of the row that the query inserted, if any.
func (b *batch) exec(query string, args ...any) (id int64) {
	if b.err == nil && b.statements[query] == nil {
		b.statements[query], b.err = b.tx.Prepare(query)
	}
	if b.err != nil {
		return 0
	}
	var result sql.Result
	if result, b.err = b.statements[query].Exec(args...); b.err == nil {
		id, b.err = result.LastInsertId()
	}
	return id
}

// write runs f in a transaction, which it commits only if every statement succeeds.
func (db *database) write(f func(*batch)) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	b := batch{tx: tx, statements: map[string]*sql.Stmt{}}
	if f(&b); b.err != nil {
		_ = tx.Rollback() // SQLite may have done so already
		return b.err
	}
	return tx.Commit()
}

// flush makes all commits so far survive a power cut.
func (db *database) flush() error {
	_, err := db.Exec(`PRAGMA wal_checkpoint(FULL)`)
	return err
}

// selectAll returns a T for each row of a query. The fields function returns the scan destinations
// for the columns.
func selectAll[T any](db *database, fields func(*T) []any, query string, args ...any) (all []*T, err error) {
	rows, err := db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		row := new(T)
		if err := rows.Scan(fields(row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// selectSet returns the values of a query that has one column of text.
func selectSet(db *database, query string) (map[string]bool, error) {
	rows, err := selectAll(db, func(s *string) []any { return []any{s} }, query)
	set := make(map[string]bool, len(rows))
	for _, s := range rows {
		set[*s] = true
	}
	return set, err
}

// pruneTurns deletes all but the latest keep turns. It never deletes undone turns, because they may
// contain the user's work.
func (db *database) pruneTurns(keep int) error {
	_, err := db.Exec(`DELETE FROM turns WHERE id IN (SELECT id FROM turns WHERE stack = ? ORDER BY rank DESC LIMIT -1 OFFSET ?)`, done, keep)
	return err
}

func (db *database) usedObjects() (map[string]bool, error) {
	return selectSet(db, `SELECT content FROM files WHERE NOT in_git UNION SELECT old_content FROM changes UNION SELECT new_content FROM changes`)
}
