package tui

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/cadre/cadre"
)

func TestAPanicInTheBackgroundRestoresTheTerminal(t *testing.T) {
	outer, inner, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer outer.Close()
	stdin, stdout, stderr := os.Stdin, os.Stdout, os.Stderr
	os.Stdin, os.Stdout, os.Stderr = inner, inner, inner
	defer func() { os.Stdin, os.Stdout, os.Stderr = stdin, stdout, stderr }()

	c := scripted(t, nil)
	open, first := c.Open, true
	c.Open = func(opts cadre.Options, id *string) (*cadre.Session, func() error, error) {
		if !first {
			panic("a bug")
		}
		first = false
		return open(opts, id)
	}
	written := make(chan []byte)
	go func() {
		_, _ = outer.Read(make([]byte, 1)) // the UI has the terminal
		_, _ = outer.WriteString("/new \r")
		all, _ := io.ReadAll(outer)
		written <- all
	}()
	_, err = Run(t.Context(), c)
	modes, _ := unix.IoctlGetTermios(int(inner.Fd()), unix.TCGETS)
	inner.Close()
	screen, report, _ := strings.Cut(string(<-written), "a bug")
	left := strings.LastIndex(screen, ansi.ResetModeAltScreenSaveCursor) >= strings.LastIndex(screen, ansi.SetModeAltScreenSaveCursor)
	if !errors.Is(err, tea.ErrProgramPanic) || modes.Lflag&unix.ECHO == 0 || !left || report == "" {
		t.Errorf("err = %v, modes = %#x, written = %q", err, modes.Lflag, screen)
	}
}
