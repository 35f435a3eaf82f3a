package cadre

import (
	"context"

	"github.com/cadre/cadre/internal/pullrequest"
)

type (
	// PullRequestOptions adjust a pull request.
	PullRequestOptions = pullrequest.Options
	// A PullRequestPlan describes a pull request that is ready to be opened or updated.
	PullRequestPlan = pullrequest.Plan
	// A PullRequest is a pull request that has been opened or updated.
	PullRequest = pullrequest.Opened
)

// ErrNothingToPublish is wrapped by the error of [Repository.PlanPullRequest] if none of the work can be published.
var ErrNothingToPublish = pullrequest.ErrNothing

// PlanPullRequest prepares one pull request with the work on the branches. It builds commits that have that
// work and none of the user's uncommitted changes, and runs the verify command on them. It publishes nothing.
func (r *Repository) PlanPullRequest(ctx context.Context, list []Branch, opts PullRequestOptions) (*PullRequestPlan, error) {
	return pullrequest.New(r.branches).Plan(ctx, list, opts)
}

// OpenPullRequest pushes the commits of the plan with that ID, and opens a draft through gh or glab, or updates the
// pull request that is open already. The user's hooks run and may run the agents' code, so call it only if the user agrees.
func (r *Repository) OpenPullRequest(ctx context.Context, planID string) (PullRequest, error) {
	return pullrequest.New(r.branches).Open(ctx, planID)
}

// PlanPullRequest is like [Repository.PlanPullRequest], for the agents that [Session.Merge] would take.
func (s *Session) PlanPullRequest(ctx context.Context, agent string, opts PullRequestOptions) (*PullRequestPlan, error) {
	repository, list, err := s.branchesToMerge(ctx, agent)
	if err != nil {
		return nil, err
	}
	opts.All = agent == "all"
	return repository.askingThrough(s).PlanPullRequest(ctx, list, opts)
}
