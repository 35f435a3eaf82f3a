package process

import (
	"encoding/gob"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cadre/cadre/internal/files/filestest"
)

func TestAProgramDoesNotStartOnceItsOwnerHasGone(t *testing.T) {
	var l Launcher
	filestest.Check(t, l.Restart())
	defer l.Close()
	output, input, err := os.Pipe()
	filestest.Check(t, err)
	defer output.Close()

	// Stopping the reaper makes the request wait, as it does while a new reaper starts.
	filestest.Check(t, unix.Kill(l.reaper.pid, unix.SIGSTOP))
	filestest.Check(t, unix.Waitid(unix.P_PID, l.reaper.pid, new(unix.Siginfo), unix.WSTOPPED, nil))
	conn, err := l.connect([]*os.File{input})
	if err == nil {
		err = gob.NewEncoder(conn).Encode(Program{Args: []string{"/bin/sh", "-c", "echo ran"}})
	}
	closeAll([]*os.File{conn, input})
	filestest.Check(t, unix.Kill(l.reaper.pid, unix.SIGCONT))
	filestest.Check(t, err)

	if text, err := io.ReadAll(output); len(text) > 0 || err != nil {
		t.Errorf("the program printed %q, with error %v", text, err)
	}
}
