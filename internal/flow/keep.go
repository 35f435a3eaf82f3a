package flow

import (
	"fmt"
	"slices"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/supervisor"
)

// keep ends a best of N whose winner is already decided, without asking a judge. The winner is the
// user's pick, or the attempt that had won before the user sent comments.
func (r *run) keep(choice event.Choice, attempts []*event.Agent) (supervisor.Outcome, error) {
	earlier := choice.Dropped
	choice.Dropped = make(map[string]string)
	var winner *event.Agent
	for _, a := range attempts {
		why := a.FailureReason()
		if why == "" && a.Evidence == nil {
			why = earlier[a.Name]
		}
		if a.Name == choice.Winner {
			winner = a
		} else if why != "" {
			choice.Dropped[a.Name] = why
		}
	}
	if winner == nil {
		return supervisor.Outcome{}, fmt.Errorf("the journal is damaged: the winner %q is not an attempt", choice.Winner)
	} else if winner.Status != event.Completed {
		return supervisor.Outcome{}, checkSucceeded([]*event.Agent{winner})
	}
	if err := r.take(winner, attempts); err != nil {
		return supervisor.Outcome{}, err
	}
	return supervisor.Outcome{Text: winner.Response, Data: winner.Data, Choice: &choice}, nil
}

// take puts the winner's work on the flow's branch, in place of any other attempt's.
func (r *run) take(winner *event.Agent, attempts []*event.Agent) error {
	var taken string
	r.agent.View(func(flow *event.Agent) { taken = flow.Review.Taken })
	former := slices.IndexFunc(attempts, func(a *event.Agent) bool { return a.Name == taken })
	if former >= 0 && taken != winner.Name {
		return r.agent.Site.Merger.Swap(r.agent.Context(), attempts[former], winner)
	}
	return r.merge(winner.Name)
}
