// Package pullrequest publishes agents' work as a draft pull request.
//
// That takes two steps, so that the user can be asked in between. [Publisher.Plan] builds and
// verifies the commits, and changes nothing on any server. [Publisher.Open] publishes exactly that plan.
package pullrequest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cadre/cadre/internal/branches"
	"github.com/cadre/cadre/internal/git"
	"github.com/cadre/cadre/internal/pullrequest/forge"
	"github.com/cadre/cadre/internal/worktree"
)

// A Publisher opens pull requests for the branches of one repository.
type Publisher struct {
	repo     *branches.Repository
	checkout *worktree.Checkout
	git      git.Repo
	user     git.Command // talks to remotes, with the user's configuration and credentials
	shell    forge.Shell
}

// New returns a Publisher that runs git, gh and glab with the user's whole environment, which may have their tokens.
func New(repo *branches.Repository) *Publisher {
	c, env := repo.Checkout(), repo.Environ()
	return &Publisher{repo, c, c.Git(), git.AsUser(c.Root(), env), forge.Shell{Dir: c.Root(), Env: env}}
}

// An Opened is a pull request that has been opened or updated.
type Opened struct {
	URL string `json:"url"`
	// Updated is set if the pull request was open already.
	Updated bool `json:"updated"`
	// Branch is the name of the branch on the remote, and Commit is its tip.
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

// Open pushes the commits of the plan with that ID, and opens or updates its pull request. First it
// passes the commits through the user's hooks and signs them, as their git configuration says.
func (p *Publisher) Open(ctx context.Context, id string) (Opened, error) {
	state, unlock, err := p.lockPlan(ctx, id)
	if err != nil {
		return Opened{}, err
	}
	defer unlock()
	plan := state.Plan
	maps.Copy(p.repo.Approved(), plan.Approved)
	checks, err := p.repo.ChecksOf(ctx, plan.Proposal.Trees[0], forge.TokenNames())
	if err != nil {
		return Opened{}, err
	}
	defer checks.Close()
	server, err := p.shell.Open(ctx, plan.To.Host)
	if err != nil {
		return Opened{}, err
	}
	body, err := p.commitAndPush(ctx, state, checks)
	if err != nil {
		return Opened{}, err
	}
	opened := Opened{Branch: plan.Head, Commit: state.Pushed.Commit}
	existing, err := server.Find(ctx, plan.Route)
	if existing != nil {
		opened.URL, opened.Updated = existing.URL, true
		err = server.SetBody(ctx, plan.Route, existing.Number, replaceSection(existing.Body, body))
	} else if err == nil {
		opened.URL, err = server.Create(ctx, plan.Route, plan.Title, body)
	}
	if err != nil {
		return opened, fmt.Errorf("the branch %s has been pushed, but its pull request could not be written; run the command again once this is solved: %w", plan.Head, err)
	}
	state.Plan = nil
	return opened, errors.Join(state.save(), p.noteAddress(ctx, state.Pushed.Trees, opened.URL))
}

// noteAddress saves a pull request's address with its trees, where their session finds it even if it is not open now.
func (p *Publisher) noteAddress(ctx context.Context, trees []worktree.Tree, url string) error {
	for _, t := range trees {
		if _, err := p.checkout.Notes().Update(ctx, t, func(notes *worktree.Notes) { notes.PullRequest = url }); err != nil {
			return fmt.Errorf("the pull request %s exists, but its address could not be saved: %w", url, err)
		}
	}
	return nil
}

// commitAndPush publishes the planned commits, and returns the body that describes them.
func (p *Publisher) commitAndPush(ctx context.Context, state *state, checks branches.Checks) (body string, err error) {
	plan, options := *state.Plan, checks.Options
	// Only a pass has to be verified again if a hook changes files.
	if plan.Verify == nil || !plan.Verify.Passed {
		options.Verify = nil
	}
	if err = p.checkout.Branches().CommitProposal(ctx, &plan.Proposal, options); err == nil {
		err = p.checkPublishable(ctx, plan, checks)
	}
	if err == nil {
		body, err = p.body(ctx, plan, checks)
	}
	if err != nil {
		return "", fmt.Errorf("nothing was pushed, because %w", err)
	}
	// This is saved first, so that the branch is known to be cadre's even if this process dies during the push.
	state.Tips = append(slices.DeleteFunc(state.Tips, func(tip string) bool { return tip != plan.RemoteTip }), plan.Proposal.Commit)
	if err := state.save(); err != nil {
		return "", err
	}
	if err := p.push(ctx, plan.destination, plan.Proposal.Commit, plan.RemoteTip); err != nil {
		return "", fmt.Errorf("cannot push %s to %s: %w", plan.Head, plan.PushRemote, err)
	}
	state.Pushed, state.Plan.Proposal, state.Plan.RemoteTip = plan.Proposal, plan.Proposal, plan.Proposal.Commit
	state.Plan.Proposal.Published = plan.Proposal.Commit
	return body, state.save()
}
