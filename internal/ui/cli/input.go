package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/cadre/cadre"
)

// withInput adds piped input to prompt.
func withInput(ctx context.Context, s *cadre.Session, prompt string) (string, error) {
	if prompt = strings.TrimSpace(prompt); term.IsTerminal(int(os.Stdin.Fd())) {
		return prompt, nil
	}
	input, err := fromStdin(ctx, s.Attach)
	return strings.TrimSpace(prompt + "\n\n" + input), err
}

// fromStdin returns what read makes of piped input.
func fromStdin[T any](ctx context.Context, read func(io.Reader) (T, error)) (none T, _ error) {
	waiting := time.AfterFunc(time.Second, func() { warn("waiting for the end of piped input; if there is none, add </dev/null") })
	defer waiting.Stop()
	var input T
	done := make(chan error, 1)
	go func() { // a read of stdin cannot be interrupted, so after a signal this ends with the process
		var err error
		input, err = read(os.Stdin)
		done <- err
	}()
	select {
	case err := <-done:
		return input, err
	case <-ctx.Done():
		return none, errInterrupted
	}
}

var errInterrupted = errors.New("interrupted")
