package command

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

// ReadReview returns an agent's diff with the user's comments. If the diff cannot
// be read, the review says why, so that the comments can still be seen and sent.
func ReadReview(ctx context.Context, s *cadre.Session, agent string) (shown *view.Review, err error) {
	review, err := cadre.OpenReview(s, agent)
	if err != nil {
		return nil, err
	}
	whole, since, err := review.Diff(ctx)
	s.View(func(state *event.State) { shown = view.NewReview(state, state.Agent(review.Agent()), whole, since) })
	if err != nil {
		shown.Problem = err.Error()
	}
	if shown.To, err = review.Recipient(); err != nil { // Sending reports the error.
		shown.To = shown.Agent
	}
	return shown, nil
}

// ReadAttempts returns the attempts of a best of N. agent names the flow or one of its attempts, or is "" for the latest such flow.
func ReadAttempts(ctx context.Context, s *cadre.Session, agent string) (c *view.Comparison, err error) {
	changed := make(map[string]bool)
	s.View(func(state *event.State) {
		for _, flow := range slices.Backward(state.Agents) {
			named := func(a *event.Agent) bool { return a.Name == agent }
			if flow.IsBestOf() && (agent == "" || named(flow) || slices.ContainsFunc(flow.Children, named)) {
				c = view.Compare(flow)
				for _, a := range flow.Children {
					changed[a.Name] = a.Evidence != nil
				}
				return
			}
		}
	})
	if c == nil && agent == "" {
		return nil, errors.New("this session has run no best of N")
	} else if c == nil {
		return nil, fmt.Errorf("%.100s is neither a best of N nor one of its attempts", agent)
	}
	for i, a := range c.Attempts {
		if !changed[a.Name] {
			continue
		}
		review, err := cadre.OpenReview(s, a.Name)
		if err == nil {
			c.Attempts[i].Diff, _, err = review.Diff(ctx)
		}
		if err != nil {
			c.Attempts[i].Problem, c.Attempts[i].Pickable = err.Error(), false
		}
	}
	return c, nil
}

func showAttempts(ctx context.Context, in Input) (Result, error) {
	c, err := ReadAttempts(ctx, in.Session, in.Args)
	if err != nil {
		return Result{}, err
	}
	return Result{Title: "Attempts of " + c.Flow, Attempts: c}, nil
}

func revise(_ context.Context, in Input) (Result, error) {
	agent, note := firstWord(in.Args)
	return reviewJob(in.Session, agent, func(ctx context.Context, r *cadre.Review) (*cadre.Result, error) {
		if note == "" && in.Terminal { // Only the terminal UI shows the saved remark.
			return r.Send(ctx, r.Remark())
		}
		return r.Send(ctx, note)
	})
}

func pick(_ context.Context, in Input) (Result, error) {
	return reviewJob(in.Session, in.Args, func(ctx context.Context, r *cadre.Review) (*cadre.Result, error) { return r.Pick(ctx) })
}

// reviewJob returns a job that calls do with the review of an agent.
func reviewJob(s *cadre.Session, agent string, do func(context.Context, *cadre.Review) (*cadre.Result, error)) (Result, error) {
	if _, err := cadre.OpenReview(s, agent); err != nil {
		return Result{}, err
	}
	return Result{Job: &Job{Do: func(ctx context.Context, s *cadre.Session) (*cadre.Result, error) {
		review, err := cadre.OpenReview(s, agent)
		if err != nil {
			return nil, err
		}
		return do(ctx, review)
	}}}, nil
}

func bestOfFlows() Completer {
	return sessionAgents((*event.Agent).IsBestOf, true, "This session has run no best of N")
}

func reviewedAgents() Completer {
	return sessionAgents(hasBranch, false, "No isolated agent has a branch")
}

func pickableAttempts(_ context.Context, s Scope) (choices []Choice, _ error) {
	for _, flow := range s.State.Agents {
		if !flow.IsBestOf() {
			continue
		}
		for _, a := range view.Compare(flow).Attempts {
			if a.Pickable {
				choices = append(choices, Choice{Value: a.Name, About: fmt.Sprintf("%s · tests %s · %s", flow.Name, a.Tests.Label, a.Cost), Final: true})
			}
		}
	}
	return orExplain(choices, "No best of N has another attempt that can win")
}
