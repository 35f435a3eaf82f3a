package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/pullrequest/forge"
)

const branchRefs = "refs/heads/"

// A destination is where a pull request goes, with the git remotes of its two repositories.
type destination struct {
	forge.Route
	PushRemote string `json:"push_remote"`
	BaseRemote string `json:"base_remote"`
}

// findDestination returns the destination for work that began on the user's branch, which is "" for
// a detached HEAD. If base is not empty, it overrides the default base branch.
func (p *Publisher) findDestination(ctx context.Context, branch, base string) (d destination, err error) {
	if d.PushRemote, d.BaseRemote, err = p.chooseRemotes(ctx, branch); err != nil {
		return d, err
	}
	if d.From, err = p.locate(ctx, d.PushRemote, "--push"); err != nil {
		return d, err
	}
	if d.To, err = p.locate(ctx, d.BaseRemote); err != nil {
		return d, err
	}
	if d.From.Host != d.To.Host { // An upstream on another server cannot be what the repository is a fork of.
		d.To, d.BaseRemote = d.From, d.PushRemote
	}
	if d.Base = base; base == "" {
		d.Base, err = p.chooseBase(ctx, d.BaseRemote, branch)
	}
	return d, err
}

// setting returns the value of a git setting. It ignores errors, because a broken configuration
// would have made an earlier command fail.
func (p *Publisher) setting(ctx context.Context, key string) string {
	value, _ := p.user.Config(ctx, key)
	return value
}

// chooseRemotes returns the remote to push to, and the remote that gets the pull request.
// They differ if the user works in a fork, whose original is called upstream by convention.
func (p *Publisher) chooseRemotes(ctx context.Context, branch string) (push, base string, err error) {
	out, err := p.user.Output(ctx, "remote")
	remotes := strings.Fields(out)
	if err != nil || len(remotes) == 0 {
		return "", "", cmp.Or(err, errors.New("this repository has no remote to push to; add one with `git remote add origin URL`"))
	}
	firstKnown := func(names ...string) string {
		names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(remotes, name) })
		return cmp.Or(names...)
	}
	tracked := p.setting(ctx, "branch."+branch+".remote")
	own := tracked
	if tracked == "upstream" {
		own = "origin"
	}
	push = firstKnown(p.setting(ctx, "branch."+branch+".pushRemote"), p.setting(ctx, "remote.pushDefault"), own, "origin", tracked)
	if push == "" && len(remotes) > 1 {
		return "", "", fmt.Errorf("cannot tell which of the remotes %s to push to; choose one with `git config remote.pushDefault NAME`", strings.Join(remotes, ", "))
	}
	push = cmp.Or(push, remotes[0])
	for _, remote := range remotes {
		if p.setting(ctx, "remote."+remote+".gh-resolved") == "base" { // gh repo set-default writes this.
			return push, remote, nil
		}
	}
	return push, firstKnown("upstream", tracked, push), nil
}

// locate returns the repository that a remote stands for. The flags go to git remote get-url.
func (p *Publisher) locate(ctx context.Context, remote string, flags ...string) (forge.Repo, error) {
	url, err := p.user.Text(ctx, slices.Concat([]string{"remote", "get-url"}, flags, []string{"--", remote})...)
	if err != nil {
		return forge.Repo{}, err
	}
	// The setting insteadOf may lead from the forge's address to a local mirror.
	repo := cmp.Or(p.shell.Locate(ctx, url), p.shell.Locate(ctx, p.setting(ctx, "remote."+remote+".url")))
	if repo == (forge.Repo{}) {
		return repo, fmt.Errorf("the remote %s is not a repository on GitHub or GitLab, so no pull request can be opened there", remote)
	}
	return repo, nil
}

// chooseBase returns the remote's counterpart of the user's branch, or else the remote's default branch.
func (p *Publisher) chooseBase(ctx context.Context, remote, branch string) (string, error) {
	counterpart := cmp.Or(p.setting(ctx, "branch."+branch+".merge"), branchRefs+branch)
	refs, err := p.listRemote(ctx, remote, "HEAD", counterpart)
	if err != nil {
		return "", err
	}
	if refs[counterpart] == "" {
		counterpart = refs["HEAD"]
	}
	base, ok := strings.CutPrefix(counterpart, branchRefs)
	if !ok {
		return "", fmt.Errorf("the remote %s has no default branch; push one, or name the base branch with --base", remote)
	}
	return base, nil
}

// listRemote returns the commit of each of the refs that the remote has. For a symbolic ref, it returns the ref's target.
func (p *Publisher) listRemote(ctx context.Context, remote string, refs ...string) (map[string]string, error) {
	out, err := p.user.Output(ctx, append([]string{"ls-remote", "--symref", "--", remote}, refs...)...)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the remote %s: %w", remote, err)
	}
	values := map[string]string{}
	for line := range strings.Lines(out) {
		value, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		values[ref] = cmp.Or(values[ref], strings.TrimPrefix(value, "ref: ")) // A target is listed before its commit.
	}
	return values, nil
}

// fetchBase returns the commit of the base branch, and downloads it if necessary. It changes no ref.
func (p *Publisher) fetchBase(ctx context.Context, d destination) (string, error) {
	ref := branchRefs + d.Base
	refs, err := p.listRemote(ctx, d.BaseRemote, ref)
	if err != nil {
		return "", err
	} else if refs[ref] == "" {
		return "", fmt.Errorf("the remote %s has no branch %q", d.BaseRemote, d.Base)
	}
	if commit, err := p.git.Resolve(ctx, refs[ref]); commit != "" || err != nil {
		return commit, err
	}
	return refs[ref], p.user.Run(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--refmap=", "--", d.BaseRemote, ref)
}

// headCommit returns the commit of the pull request's branch on the remote, or "" if there is no such branch.
func (p *Publisher) headCommit(ctx context.Context, d destination) (string, error) {
	url, err := p.user.Text(ctx, "remote", "get-url", "--push", "--", d.PushRemote)
	if err != nil {
		return "", err
	}
	if fetchURL, _ := p.user.Text(ctx, "remote", "get-url", "--", d.PushRemote); fetchURL == url {
		url = d.PushRemote // The name brings the remote's other settings, such as a proxy.
	}
	refs, err := p.listRemote(ctx, url, branchRefs+d.Head)
	return refs[branchRefs+d.Head], err
}

// push sets the pull request's branch to commit, if it is still at expected. The
// user's pre-push hook runs, which is also how Git LFS uploads its files.
func (p *Publisher) push(ctx context.Context, d destination, commit, expected string) error {
	ref := branchRefs + d.Head
	return p.user.Run(ctx, "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--force-with-lease="+ref+":"+expected, "--", d.PushRemote, commit+":"+ref)
}
