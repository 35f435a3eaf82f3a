package spec

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"
)

// clockTick is the coarsest that file systems keep times. A file that was read
// this soon after a change can change again and keep its time.
const clockTick = 2 * time.Second

// A file is one that may hold a definition, as one scan found it.
type file struct {
	origin
	path string // with links resolved
	err  error  // why it cannot be read

	info    fs.FileInfo
	settled bool // any later change shows in info
	sum     uint64
	entry   *entry // nil if it holds none
}

// load sets the entry, to that of the last scan if the file has not changed.
func (f *file) load(last *file, buffer *bytes.Buffer) {
	if last != nil && last.entry.stale() {
		last = nil
	}
	if f.err == nil {
		f.info, f.err = os.Stat(f.path)
	}
	if f.err == nil && last != nil && last.settled && sameFile(f.info, last.info) {
		*f = *last
		return
	}
	if f.err == nil {
		f.settled = isSettled(f.info)
		f.err = f.read(buffer, maxFile)
	}
	if f.err != nil {
		f.fail(last)
		return
	}
	f.sum = maphash.Bytes(seed(), buffer.Bytes())
	if last != nil && last.err == nil && last.sum == f.sum {
		f.entry = last.entry
	} else {
		f.entry = f.parse(buffer.Bytes())
	}
}

var seed = sync.OnceValue(maphash.MakeSeed)

func isSettled(info fs.FileInfo) bool { return time.Since(info.ModTime()).Abs() > clockTick }

func sameFile(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

func (f *file) read(buffer *bytes.Buffer, limit int) error {
	if !f.info.Mode().IsRegular() {
		return errors.New("it is not a regular file; remove it")
	}
	// It may have become a pipe since, whose opening would block.
	r, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer r.Close()
	buffer.Reset()
	if _, err := buffer.ReadFrom(io.LimitReader(r, int64(limit)+1)); err != nil {
		return err
	}
	if buffer.Len() > limit {
		return fmt.Errorf("it is larger than %d MB; shorten it", limit>>20)
	}
	return nil
}

func (f *file) fail(last *file) {
	f.err, f.settled = withoutPath(f.err), false
	if last != nil && last.err != nil && last.err.Error() == f.err.Error() {
		f.entry = last.entry
	} else {
		f.entry = f.refuse(&node{}, errorAt(1, "cannot be read: %v", f.err))
	}
}
