package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
)

// An Approval is a question that waits for the user.
type Approval struct {
	ID      string `json:"id"`
	Session string `json:"session"`
	Title   string `json:"title"`
	view.Card
	Worktree string `json:"worktree,omitempty" doc:"The branch of the worktree that the agent works in."`
}

type approvalList struct {
	Approvals []Approval `json:"approvals"`
}

type answerRequest struct {
	ID   string `path:"id"`
	Body struct {
		Yes    bool   `json:"yes,omitempty"`
		Always bool   `json:"always,omitempty" doc:"A yes that also adds the approval's rules for the whole session."`
		Text   string `json:"text,omitempty" doc:"The answer to a question that takes text, or the reason for a no."`
	}
}

func routeApprovals(rt router, p *pool) {
	handle(rt, operation("GET /v1/approvals", "list_approvals", "List the approvals and questions that wait"), func(context.Context, *struct{}) (approvalList, error) {
		return approvalList{approvals(p.askingSessions())}, nil
	})
	handle(rt, operation("POST /v1/approvals/{id}", "answer", "Answer an approval or a question"), func(_ context.Context, in *answerRequest) (Done, error) {
		return answer(p, in)
	})
}

// askingSessions returns the sessions that may have questions for the user, the oldest first.
func (p *pool) askingSessions() []*cadre.Session {
	return p.sessionsWhere(func(c *conversation) bool { return c.job.Load() != nil || c.merges.Load() > 0 })
}

func approvals(sessions []*cadre.Session) []Approval {
	list := []Approval{}
	for _, session := range sessions {
		session.View(func(state *event.State) {
			for _, card := range view.CardsOf(state) {
				id := fmt.Sprintf("%s.%d", session.ID(), card.Seq)
				list = append(list, Approval{id, session.ID(), state.Session.Title, *card, view.WorktreeBranch(state, card.Agent)})
			}
		})
	}
	return list
}

func answer(p *pool, in *answerRequest) (Done, error) {
	list := approvals(p.askingSessions())
	i := slices.IndexFunc(list, func(a Approval) bool { return a.ID == in.ID })
	if i < 0 {
		return Done{}, errNotWaiting(p, in.ID)
	}
	a, body := list[i], in.Body
	if a.TakesText && strings.TrimSpace(body.Text) == "" {
		return Done{}, errors.New("this is a question; put the answer in text")
	}
	return sendCommand(p, a.Session, a.Reply(event.Answer{Yes: body.Yes || body.Always, Always: body.Always, Text: body.Text}))
}

// errNotWaiting says what became of an approval that no longer waits.
func errNotWaiting(p *pool, id string) error {
	session, number, _ := strings.Cut(id, ".")
	seq, _ := strconv.ParseInt(number, 10, 64) // a bad number gives 0, which matches no event
	why, _ := within(p, session, func(c *conversation) (string, error) {
		asked, err := c.eventsAfter(max(seq-1, 0))
		if err != nil || len(asked) == 0 || asked[0].Seq != seq || asked[0].UserQuestion() == nil {
			return "", err
		}
		events, err := c.agentEvents(asked[0].Agent)
		if err != nil {
			return "", err
		}
		return view.WhyTooLate(events, seq), nil
	})
	if why == "" {
		return problem(http.StatusNotFound, "nothing waits as %.100q; it may have been answered or withdrawn", id)
	}
	return problem(http.StatusNotFound, "the answer came too late: %s", why)
}
