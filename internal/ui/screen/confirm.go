package screen

import (
	"context"
	"fmt"
	"os"
	"strings"
)

// Confirm asks a question on the terminal, and reports whether the user has answered yes.
// What was typed before the question appeared is no answer.
func Confirm(ctx context.Context, question string) (bool, error) {
	k := &keyboard{file: os.Stdin}
	k.discard()
	fmt.Fprint(os.Stderr, Line(question), " [y/N] ")
	answers := make(chan string, 1)
	k.listen(func(line string, _ bool) { answers <- strings.ToLower(strings.TrimSpace(line)) })
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes", nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}
