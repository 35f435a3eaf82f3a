package pullrequest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/branches"
	"github.com/cadre/cadre/internal/pullrequest/forge"
	"github.com/cadre/cadre/internal/worktree"
)

// Options adjust a pull request. All of them are optional.
type Options struct {
	// Title is the title of a new pull request. The default is the subject of its first commit.
	Title string
	// Message, if it is not empty, makes one commit with this message of all the work that is not yet published.
	Message string
	// Base is the branch that is to get the work. The default is the remote's
	// counterpart of the branch on which the work began, or else the remote's default branch.
	Base string
	// All is set if the branches are the whole work of a session. The pull request then belongs to
	// the session, so it is updated even if the set of agents has changed.
	All bool
}

// A Plan describes a pull request that is ready to be opened or updated.
type Plan struct {
	// ID identifies the plan until it is carried out, or another is made for the same pull request.
	ID string `json:"id"`
	// Repository and Base say where the pull request goes, such as "github.com/golang/go" and "master".
	Repository string `json:"repository"`
	Base       string `json:"base"`
	// Remote and Branch say where the commits are pushed.
	Remote string `json:"remote"`
	Branch string `json:"branch"`
	// URL is set if the pull request is open already.
	URL   string `json:"url,omitempty"`
	Title string `json:"title"`
	Body  string `json:"body"`
	Diff  string `json:"diff"`
	// Replaces is set if the push replaces commits that cadre has pushed before.
	Replaces bool    `json:"replaces,omitempty"`
	Agents   []Agent `json:"agents"`
	// Verify is nil if no verify command is set.
	Verify *Verify `json:"verify"`
	// Unpushed lists the user's own commits that the base branch lacks, and that the push would publish too.
	Unpushed []string `json:"unpushed,omitempty"`
	// LeftOut has a sentence for each agent's work, or part of it, that the pull request does not have.
	LeftOut []string `json:"left_out,omitempty"`
}

// An Agent is an agent whose work is in a pull request.
type Agent struct {
	Name   string       `json:"name"`
	Status event.Status `json:"status"`
	// Partial is set if the agent has also changed files that no commit has, such as ignored ones.
	Partial bool `json:"partial,omitempty"`
}

// Finished reports whether the agent has completed its job. An attempt that has lost a best of N
// counts as finished.
func (a Agent) Finished() bool {
	return a.Status == event.Completed || a.Status == "taken" || a.Status == "lost"
}

// A Verify is the result of the verify command on exactly the files of a pull request.
type Verify struct {
	Command string `json:"command"`
	Passed  bool   `json:"passed"`
	// Output is the end of a failure's output. It is never published, because it may quote ignored files.
	Output string `json:"output,omitempty"`
}

// ErrNothing is wrapped by the error of [Publisher.Plan] if none of the branches has work that can be published.
var ErrNothing = errors.New("there is nothing to publish")

// Plan builds the commits for one pull request with the work of the branches, and verifies them.
func (p *Publisher) Plan(ctx context.Context, list []branches.Branch, opts Options) (*Plan, error) {
	if len(list) == 0 {
		return nil, fmt.Errorf("%w: no agent's completed work is waiting", ErrNothing)
	}
	stored, url, err := p.address(ctx, list[0], opts)
	if err != nil {
		return nil, err
	}
	state, unlock, err := p.lockState(ctx, keyOf(stored.destination))
	if err != nil {
		return nil, err
	}
	defer unlock()
	leftOut, err := p.propose(ctx, &stored, list)
	if err == nil {
		err = p.continuePushed(ctx, &stored, state)
	}
	if err != nil {
		return nil, err
	}
	checks, err := p.repo.ChecksOf(ctx, stored.Proposal.Trees[0], forge.TokenNames())
	if err != nil {
		return nil, err
	}
	defer checks.Close()
	if err := p.checkPublishable(ctx, stored, checks); err != nil {
		return nil, fmt.Errorf("nothing was pushed, because %w", err)
	}
	if err := p.verify(ctx, &stored, checks); err != nil {
		return nil, err
	}
	if message := strings.TrimSpace(opts.Message); message != "" {
		if err := p.checkout.Branches().SquashProposal(ctx, &stored.Proposal, message); err != nil {
			return nil, err
		}
	}
	if stored.Title, err = p.title(ctx, stored.Proposal, opts.Title, checks); err != nil {
		return nil, err
	}
	stored.ID, state.Plan = state.newPlanID(), &stored
	plan, err := p.describe(ctx, stored, checks)
	if err != nil {
		return nil, err
	}
	plan.URL, plan.LeftOut = url, leftOut
	return plan, state.save()
}

// address returns a plan that only says where the work of b goes, and the URL of the pull
// request if it is open already. This finds a missing remote or login before anything slow is done.
func (p *Publisher) address(ctx context.Context, b branches.Branch, opts Options) (plan storedPlan, url string, err error) {
	notes, err := p.checkout.Notes().Get(b.Tree)
	if err != nil {
		return plan, "", err
	}
	target := notes.Target
	if target == "" {
		if target, err = p.checkout.Target(ctx); err != nil {
			return plan, "", err
		}
	}
	if plan.destination, err = p.findDestination(ctx, strings.TrimPrefix(string(target), branchRefs), opts.Base); err != nil {
		return plan, "", err
	}
	plan.Head = headBranch(b, opts.All)
	server, err := p.shell.Open(ctx, plan.To.Host)
	if err != nil {
		return plan, "", err
	}
	if existing, err := server.Find(ctx, plan.Route); err != nil {
		return plan, "", err
	} else if existing != nil {
		url = existing.URL
	}
	if plan.BaseCommit, err = p.fetchBase(ctx, plan.destination); err == nil {
		plan.RemoteTip, err = p.headCommit(ctx, plan.destination)
	}
	return plan, url, err
}

// headBranch names the branch on the remote. The name is the same each time, and differs
// from that of any other session or clone, where agents have the same names.
func headBranch(b branches.Branch, all bool) string {
	name, unique := strings.TrimPrefix(b.Branch, "sub-agent/"), filepath.Base(b.Dir)
	if all {
		name, unique = "all", cmp.Or(b.Session, unique)
	}
	return fmt.Sprintf("cadre/%s-%.4x", name, sha256.Sum256([]byte(unique)))
}

// propose sets the plan's commits and agents, and returns a sentence about each thing that it leaves out.
func (p *Publisher) propose(ctx context.Context, plan *storedPlan, list []branches.Branch) (leftOut []string, err error) {
	trees := make([]worktree.Tree, len(list))
	omitted := make([]string, len(list))
	for i, b := range list {
		if b.Status == event.Running {
			return nil, fmt.Errorf("%s is still working; wait for it to end, or stop it", b.Name)
		}
		trees[i] = b.Tree
		if omitted[i], err = p.seal(ctx, b.Tree); err != nil {
			return nil, err
		}
	}
	proposal, outcomes, err := p.checkout.Branches().Propose(ctx, trees, plan.BaseCommit)
	if err != nil {
		return nil, err
	}
	for _, o := range outcomes {
		leftOut = append(leftOut, fmt.Sprintf("the work of %s is left out, because %s", o.Tree.Name, o.Detail))
	}
	if plan.Proposal = proposal; len(proposal.Trees) == 0 {
		return nil, fmt.Errorf("%w: %s", ErrNothing, strings.Join(leftOut, "\n"))
	}
	for i, b := range list {
		if !slices.Contains(proposal.Trees, b.Tree) {
			continue
		}
		plan.Agents = append(plan.Agents, Agent{b.Name, b.Status, omitted[i] != ""})
		if omitted[i] != "" {
			leftOut = append(leftOut, b.Name+": "+omitted[i])
		}
	}
	return leftOut, nil
}

// seal commits what an agent that crashed has left in its worktree, and describes the changes that no commit can have.
func (p *Publisher) seal(ctx context.Context, t worktree.Tree) (omitted string, err error) {
	found, err := p.checkout.Branches().Seal(ctx, t, "")
	if err != nil {
		return "", err
	}
	notes, err := p.checkout.Notes().Get(t)
	return found.DescribeOmitted(notes, t), err
}

// continuePushed makes the plan add to the commits that cadre has pushed before, if it can.
func (p *Publisher) continuePushed(ctx context.Context, plan *storedPlan, state *state) (err error) {
	if plan.RemoteTip == "" {
		return nil
	}
	if !slices.Contains(state.Tips, plan.RemoteTip) {
		return fmt.Errorf("nothing was pushed, because %s on %s has commits that cadre did not push, and an update would remove them; "+
			"add the work to that branch yourself, or delete the branch to start a new pull request", plan.Head, plan.PushRemote)
	}
	if known, _ := p.git.Resolve(ctx, plan.RemoteTip); known == state.Pushed.Commit { // Git may have pruned the commits since.
		plan.Proposal, err = p.checkout.Branches().Continue(ctx, plan.Proposal, state.Pushed)
	}
	return err
}

// verify runs the verify command on the planned commits. The agent's own result is
// not enough, because its worktree also had the user's uncommitted files.
func (p *Publisher) verify(ctx context.Context, plan *storedPlan, checks branches.Checks) error {
	if checks.Options.Verify == nil {
		return nil
	}
	plan.Verify, plan.Approved = &Verify{Command: checks.Settings.Verify}, p.repo.Approved()
	return p.repo.Asking(ctx, plan.Agents[0].Name, func() (err error) {
		plan.Verify.Passed, plan.Verify.Output, err = p.checkout.Branches().VerifyProposal(ctx, &plan.Proposal, checks.Options)
		return err
	})
}

// describe returns what the user needs to know in order to decide on a plan.
func (p *Publisher) describe(ctx context.Context, s storedPlan, checks branches.Checks) (*Plan, error) {
	body, err1 := p.body(ctx, s, checks)
	diff, err2 := p.checkout.Branches().ProposalDiff(ctx, s.Proposal)
	unpushed, err3 := p.unpushed(ctx, s)
	return &Plan{
		ID: s.ID, Repository: s.To.String(), Base: s.Base, Remote: s.PushRemote, Branch: s.Head,
		Title: s.Title, Body: body, Diff: diff, Agents: s.Agents, Verify: s.Verify, Unpushed: unpushed,
		Replaces: s.RemoteTip != "" && s.RemoteTip != s.Proposal.Published,
	}, errors.Join(err1, err2, err3)
}

func (p *Publisher) unpushed(ctx context.Context, s storedPlan) ([]string, error) {
	return p.git.Log(ctx, "%h %s", s.BaseCommit+".."+s.Proposal.Onto)
}
