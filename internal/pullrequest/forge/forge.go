// Package forge opens and updates pull requests through the command-line tools of
// GitHub and GitLab, gh and glab. It uses their logins, and never sees a token.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/process"
)

const timeout = 2 * time.Minute

// TokenNames lists the environment variables from which gh and glab read a token.
func TokenNames() []string {
	return []string{"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN", "CI_JOB_TOKEN"}
}

// A Route says where a pull request comes from and where it goes. The repositories differ for a fork.
type Route struct {
	From Repo   `json:"from"`
	Head string `json:"head"` // the branch in From that has the work
	To   Repo   `json:"to"`
	Base string `json:"base"` // the branch in To that is to get the work
}

// A Request is an open pull request.
type Request struct {
	Number    int
	URL, Body string
}

// A Forge is a server that has pull requests.
type Forge interface {
	// Find returns the open pull request from the route's head, or nil if there is none.
	Find(ctx context.Context, r Route) (*Request, error)
	// Create opens a draft and returns its URL.
	Create(ctx context.Context, r Route, title, body string) (string, error)
	// SetBody replaces the description of a pull request.
	SetBody(ctx context.Context, r Route, number int, body string) error
}

// A Shell is the directory and the environment in which the tools run.
type Shell struct {
	Dir string
	Env []string
}

// Open returns the forge at host. If the name does not tell which kind it is, it is the kind whose tool is logged in there.
func (s Shell) Open(ctx context.Context, host string) (Forge, error) {
	loggedIn := func(program string) bool {
		_, err := s.run(ctx, "", program, "auth", "status", "--hostname="+host)
		return err == nil
	}
	switch {
	case host == "github.com":
		return gitHub{s}, nil
	case host == "gitlab.com":
		return gitLab{s}, nil
	case loggedIn("gh"):
		return gitHub{s}, nil
	case loggedIn("glab"):
		return gitLab{s}, nil
	}
	return nil, fmt.Errorf("neither gh nor glab is logged in to %s; run `gh auth login --hostname %[1]s` for GitHub, or `glab auth login --hostname %[1]s` for GitLab", host)
}

// Locate returns the repository that a git remote's URL names, or the zero value. It follows an alias in the user's SSH configuration.
func (s Shell) Locate(ctx context.Context, remote string) Repo {
	repo, ssh := ParseRemote(remote)
	if !ssh || repo.Host == "github.com" || repo.Host == "gitlab.com" {
		return repo
	}
	config, _ := s.run(ctx, "", "ssh", "-G", repo.Host) // This only prints the configuration. Without ssh, there is no alias.
	for line := range strings.Lines(config) {
		if host, ok := strings.CutPrefix(strings.TrimSpace(line), "hostname "); ok {
			repo.Host = host
		}
	}
	// Both services have a second name for SSH on port 443.
	repo.Host = cmp.Or(map[string]string{"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}[repo.Host], repo.Host)
	return repo
}

// run returns what a program prints. Its error has the program's own explanation, such as how to log in.
func (s Shell) run(ctx context.Context, input, program string, args ...string) (string, error) {
	path, ok := process.FindProgram(program, files.Getenv(s.Env, "PATH"))
	if !ok {
		return "", fmt.Errorf("%s is not installed; install it, and run `%[1]s auth login`", program)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it took over %v", timeout))
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.WaitDelay = s.Dir, s.Env, strings.NewReader(input), time.Second
	cmd.Env = append(cmd.Environ(), "NO_COLOR=1", "CLICOLOR_FORCE=0", "GH_FORCE_TTY=", "GH_PROMPT_DISABLED=1")
	process.Detach(cmd)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	if err != nil {
		return "", fmt.Errorf("%s %s %s: %w", program, args[0], args[1], cmp.Or(context.Cause(ctx), err))
	}
	return string(out), nil
}

// lastURL returns the last address in a tool's output, which is that of the new pull request.
func lastURL(output string) (url string) {
	for word := range strings.FieldsSeq(output) {
		if strings.HasPrefix(word, "https://") || strings.HasPrefix(word, "http://") {
			url = word
		}
	}
	return url
}
