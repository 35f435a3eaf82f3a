package git

import (
	"context"
	"slices"
	"strings"
)

// AddedLines runs a subcommand that can print patches, such as log or diff-tree,
// and returns the lines that they add to each file, with their line ends.
func (r Repo) AddedLines(ctx context.Context, subcommand string, args ...string) (map[string][]string, error) {
	// Added lines start with > instead of +, so that none can be mistaken for a "+++ FILE" header.
	flags := []string{subcommand, "--patch", "--unified=0", "--format=", "--no-ext-diff", "--no-textconv", "--no-prefix", "--output-indicator-new=>"}
	patches, err := r.Output(ctx, slices.Concat(flags, args, []string{"--"})...)
	added, file := map[string][]string{}, ""
	for line := range strings.Lines(patches) {
		if name, ok := strings.CutPrefix(line, "+++ "); ok {
			file = strings.TrimSpace(name)
		} else if text, ok := strings.CutPrefix(line, ">"); ok {
			added[file] = append(added[file], text)
		}
	}
	return added, err
}
