//go:build linux

package e2e

import (
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/cadre/cadre/internal/view/command"
)

// The keys that have no letter.
const (
	enter = "\r"
	tab   = "\t"
	esc   = "\x1b[27u" // which, unlike a bare escape, cannot run into the next key
	up    = "\x1b[A"
	down  = "\x1b[B"
	right = "\x1b[C"
	ctrlC = "\x03"
	ctrlO = "\x0f"
	ctrlR = "\x12"
	ctrlT = "\x14"
	ctrlX = "\x18"
)

// A window is the terminal UI on an emulated terminal.
type window struct {
	*process
	keyboard *os.File
	written  *output // every byte
	drained  chan struct{}
	drawn    chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	bells    int
	drawing  bool   // a frame has begun and not ended
	whole    string // the screen before that frame
}

// endlessContext keeps the lead from being compacted.
func (l *lab) endlessContext() {
	l.write(userSettings, strings.ReplaceAll(l.read(userSettings), "input_price", "context_window = 100000000\ninput_price"))
}

func (l *lab) ui(args ...string) *window { return l.window(80, 24, args...).sees("╭") }

func (l *lab) window(width, height int, args ...string) *window {
	outer, inner, err := pty.Open()
	must(l, err)
	defer inner.Close()
	w := &window{keyboard: outer, written: newOutput(l), emulator: vt.NewEmulator(width, height), drained: make(chan struct{}), drawn: make(chan struct{}, 1)}
	w.emulator.SetCallbacks(vt.Callbacks{Bell: func() { w.bells++ }, EnableMode: w.framing(true), DisableMode: w.framing(false)})
	_, _ = w.emulator.WriteString(ansi.ResetModeSynchronizedOutput) // so it says that it knows the mode
	must(l, pty.Setsize(outer, &pty.Winsize{Rows: uint16(height), Cols: uint16(width)}))
	l.Cleanup(func() {
		outer.Close()
		w.emulator.InputPipe().(io.Closer).Close()
	})
	cmd := l.with("TERM=xterm-256color").command(binary, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = inner, inner, inner, true
	w.process = launch(l, cmd)
	go func() { _, _ = io.Copy(outer, w.emulator) }() // its answers to queries
	go func() {
		defer close(w.drained)
		_, _ = io.Copy(w, outer) // it ends with an error once the process has
	}()
	return w
}

func (w *window) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.written.Write(data)
	select {
	case w.drawn <- struct{}{}:
	default:
	}
	return w.emulator.Write(data)
}

// framing follows the marks around each frame. A read may end within one, and a
// screen that is half new and half old can hold what no frame does.
func (w *window) framing(begins bool) func(ansi.Mode) {
	return func(mode ansi.Mode) {
		if mode == ansi.ModeSynchronizedOutput {
			if w.drawing = begins; begins {
				w.whole = w.emulator.String()
			}
		}
	}
}

func (w *window) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.drawing {
		return w.whole
	}
	return w.emulator.String()
}

func (w *window) until(what any, holds func(screen string) bool) *window {
	w.Helper()
	for deadline := time.After(patience); !holds(w.String()); {
		select {
		case <-w.drawn:
		case <-deadline:
			w.Fatalf("waited for %q; the screen is:\n%s", what, w)
		}
	}
	return w
}

// sees waits until the screen holds all the parts at once, and none of those that start with "!".
func (w *window) sees(parts ...string) *window {
	w.Helper()
	return w.until(parts, func(screen string) bool {
		for _, part := range parts {
			if text, absent := strings.CutPrefix(part, "!"); strings.Contains(screen, text) == absent {
				return false
			}
		}
		return true
	})
}

// asks waits for a card that takes keys.
func (w *window) asks(parts ...string) *window {
	w.Helper()
	return w.sees(append(parts, "tab later")...)
}

// rests waits for the end of a job.
func (w *window) rests(parts ...string) *window {
	w.Helper()
	return w.sees(append(parts, "!esc stops")...)
}

func (w *window) rung(times int) {
	w.Helper()
	w.until("the bell", func(string) bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.bells == times
	})
}

func (w *window) press(keys ...string) *window {
	_, err := w.keyboard.WriteString(strings.Join(keys, ""))
	must(w, err)
	return w
}

// says submits a line, in such a way that no menu takes the Enter.
func (w *window) says(line string) *window {
	// A space after a command's name would open the menu of its arguments, and Enter would take the first one.
	if name, ok := strings.CutPrefix(line, "/"); ok && command.Lookup(name) != nil {
		return w.press(line, enter)
	}
	return w.press(line, " ", enter)
}

func (w *window) paste(text string) *window { return w.press("\x1b[200~", text, "\x1b[201~") }

func (w *window) resize(width, height int) *window {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.emulator.Resize(width, height)
	must(w, pty.Setsize(w.keyboard, &pty.Winsize{Rows: uint16(height), Cols: uint16(width)}))
	return w
}

// ends also checks that the terminal is as it was found.
func (w *window) ends(status int) *window {
	w.Helper()
	w.wait()
	<-w.drained
	w.stderr = w.written
	w.exits(status)
	modes, err := unix.IoctlGetTermios(int(w.keyboard.Fd()), unix.TCGETS)
	must(w, err)
	if cooked := uint32(unix.ECHO | unix.ICANON); modes.Lflag&cooked != cooked || w.emulator.IsAltScreen() || w.emulator.CursorHidden() {
		w.Errorf("the terminal was not restored:\n%s", w)
	}
	return w
}

func (w *window) quits() *window {
	w.Helper()
	return w.says("/quit").ends(0)
}
