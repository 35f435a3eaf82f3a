package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// AsUser returns a Command that runs in dir with the user's own configuration, so that git runs
// their hooks, signs with their key and finds their credentials. It never prompts on the terminal.
func AsUser(dir string, env []string) Command {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return selectsRepository(entry) && !configuresTransport(entry) })
	return Command{dir: dir, env: env}.WithEnv("GIT_TERMINAL_PROMPT=0")
}

func configuresTransport(entry string) bool {
	prefixes := []string{"GIT_ASKPASS=", "GIT_HTTP_", "GIT_PROXY_", "GIT_ALLOW_PROTOCOL="}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
}

// Config returns the value of a setting, or "" if it has none. The flags go to git config.
func (c Command) Config(ctx context.Context, key string, flags ...string) (string, error) {
	value, err := c.Text(ctx, slices.Concat([]string{"config"}, flags, []string{"--get", "--", key})...)
	return value, IgnoreExit1(err)
}

// CommitHooks is a directory that has hooks which git runs before it creates a commit.
type CommitHooks string

// FindCommitHooks returns the hooks of the checkout in which c runs, or "" if it has none.
// The Command must come from [AsUser].
func FindCommitHooks(ctx context.Context, c Command) (CommitHooks, error) {
	dir, err := c.Text(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
	if err != nil {
		return "", err
	}
	for _, name := range []string{"pre-commit", "prepare-commit-msg", "commit-msg"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return CommitHooks(dir), nil
		}
	}
	return "", nil
}

// A HookError means that one of the user's hooks has refused a commit.
type HookError struct{ Hook, Output string }

func (e *HookError) Error() string { return fmt.Sprintf("your %s hook failed:\n%s", e.Hook, e.Output) }

// Run runs the hooks on the index of the checkout in which c runs, as git commit would.
// They may change the index, the working files and the commit's message in messageFile.
func (h CommitHooks) Run(ctx context.Context, c Command, messageFile string) error {
	c = c.WithConfig("core.hooksPath=" + string(h)).WithEnv("GIT_EDITOR=:")
	for _, hook := range [][]string{{"pre-commit"}, {"prepare-commit-msg", messageFile, "message"}, {"commit-msg", messageFile}} {
		err := c.Run(ctx, slices.Concat([]string{"hook", "run", "--ignore-missing", hook[0], "--"}, hook[1:])...)
		if err != nil && ctx.Err() == nil {
			return &HookError{hook[0], strings.TrimPrefix(err.Error(), "git hook: ")}
		} else if err != nil {
			return err
		}
	}
	return nil
}
