package api

import (
	"path/filepath"
	"testing"
)

func TestASessionThatEndsAsItIsAskedIsNoError(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "session"+suffix)
	listener, err := listen(path)
	if err != nil {
		t.Fatal(err)
	}
	defer remove(path)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			listener.Close()
			conn.Close()
		}
	}()
	if agents, err := NewClient(dir).Agents(""); err != nil || len(agents) != 0 {
		t.Errorf("got %v, %v", agents, err)
	}
}
