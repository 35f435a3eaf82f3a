package files

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// MaxFile is the size in bytes of the largest file that can be loaded and saved.
const MaxFile = 10 << 20

// ErrChanged means that a file has changed since it was read.
var ErrChanged = errors.New("has changed since you last looked; read it again, then redo the change")

var errTooLargeToEdit = fmt.Errorf("is over %d MB; change it with the shell", MaxFile>>20)

// A Version identifies a file's content. It is valid only within one process. Zero means that the
// file does not exist.
type Version uint64

var seed = sync.OnceValue(maphash.MakeSeed)

func versionOf(hash uint64) Version { return Version(max(hash, 1)) }

func version(data []byte) Version { return versionOf(maphash.Bytes(seed(), data)) }

// A File is the whole content of a text file. The zero value stands for a file that does not exist.
type File struct {
	// Text keeps the file's own line endings, and any bytes that are not UTF-8.
	Text    string
	BOM     string
	Version Version
	// Metadata, if not nil, is what Save gives the file in place of its own.
	Metadata *Metadata
}

func (f File) encode() []byte {
	_, enc := ByteOrder([]byte(f.BOM))
	text, _ := enc.NewEncoder().String(f.Text) // cannot fail, because UTF-16 can encode every character
	return []byte(f.BOM + text)
}

// Load reads a text file in order to change it. It fails if the user may not write the file.
func (w *Workspace) Load(path string) (File, error) {
	if err := w.CheckResolved(path); err != nil {
		return File{}, err
	}
	file, err := load(path)
	if err != nil {
		return File{}, w.Explain(path, err)
	}
	return file, nil
}

func load(path string) (File, error) {
	data, _, err := readWritable(path)
	if err != nil {
		return File{}, err
	}
	bom, enc := ByteOrder(data)
	text, _ := enc.NewDecoder().Bytes(data[len(bom):]) // the comparison below detects anything that decoding lost
	file := File{Text: string(text), BOM: bom, Version: version(data)}
	if IsBinary(text) || !bytes.Equal(file.encode(), data) {
		return File{}, errBinary
	}
	return file, nil
}

// readWritable reads a file, and fails if the user may not write it. Save replaces files by
// renaming, which would not check that permission.
func readWritable(path string) ([]byte, fs.FileInfo, error) {
	data, info, err := readFile(path, os.O_RDWR, MaxFile)
	if errors.Is(err, errTooLarge) {
		err = errTooLargeToEdit
	}
	return data, info, err
}

// saveLocks is shared by all workspaces, because two workspaces can contain the same file.
var saveLocks [64]sync.Mutex

func lockForSaving(path string) (unlock func()) {
	// On some file systems, names that differ only in case are the same file.
	lock := &saveLocks[maphash.String(seed(), strings.ToLower(path))%uint64(len(saveLocks))]
	lock.Lock()
	return lock.Unlock
}

// Save writes file to path and returns the new version. It fails with [ErrChanged] unless the file
// on disk still has file.Version. A concurrent reader sees either the old content or the new
// content, never a mixture.
func (w *Workspace) Save(path string, file File) (Version, error) {
	defer lockForSaving(path)()
	if err := w.CheckResolved(path); err != nil {
		return 0, err
	}
	data := file.encode()
	if err := w.saveIfUnchanged(path, data, file.Version, file.Metadata); err != nil {
		return 0, w.Explain(path, err)
	}
	return version(data), nil
}

func (w *Workspace) saveIfUnchanged(path string, data []byte, want Version, metadata *Metadata) error {
	var have Version
	old, info, err := readWritable(path)
	if err == nil {
		have = version(old)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if have != want {
		return ErrChanged
	}
	if metadata == nil && info != nil {
		metadata = &Metadata{info, readAttributes(path)}
	}
	return withParentDirs(filepath.Dir(path), func() error { return replace(path, data, metadata, !w.limits.Disposable) })
}

// withParentDirs creates dir and its missing parents, and calls create. If create fails, the new
// directories are removed again.
func withParentDirs(dir string, create func() error) error {
	if Exists(dir) || dir == filepath.Dir(dir) {
		return create()
	}
	return withParentDirs(filepath.Dir(dir), func() error {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		err := create()
		if err != nil {
			_ = os.Remove(dir)
		}
		return err
	})
}

// replace writes data to a temporary file next to path, and renames that file to path. With nil
// metadata, the file gets the permissions of any new file.
func replace(path string, data []byte, metadata *Metadata, durable bool) error {
	perm := fs.FileMode(0o666)
	if metadata != nil {
		perm = 0o600
	}
	temp := filepath.Join(filepath.Dir(path), ".cadre-"+rand.Text())
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if metadata != nil {
		metadata.applyTo(f)
	}
	rename := os.Rename
	if durable {
		err = errors.Join(err, f.Sync())
	} else {
		rename = renameWithoutSync
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}

func renameWithoutSync(temp, path string) error {
	dir, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return RenameOver(dir, filepath.Base(temp), filepath.Base(path))
}

// RenameOver renames the file temp to name. Both must be directly in dir. On ext4, a plain rename
// over an existing file waits for the disk, and RenameOver does not.
func RenameOver(dir *os.Root, temp, name string) error {
	if exchange(dir, temp, name) == nil {
		return dir.Remove(temp)
	}
	return dir.Rename(temp, name)
}
