package command

import (
	"fmt"
	"strings"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/tool"
)

// An Offer is a card with the next steps after a job that has ended with a plan or at a limit.
// No agent waits for it, so it outlasts the process, and the user may ignore it.
type Offer struct {
	Title string `json:"title"`
	Text  string `json:"text"`
	Plan  string `json:"plan,omitempty" doc:"The lead's plan, in Markdown."`
	// Actions lists the steps. The value of each is the command line that takes the step.
	Actions []Choice `json:"actions,omitempty" doc:"Each value is a line for POST /v1/input."`
	// Hint says what else the user can type.
	Hint string `json:"hint"`
}

// OfferOf returns the offer for an idle session, or nil. It offers only the given modes.
func OfferOf(s *event.State, modes []tool.Mode) *Offer {
	reached, reason := reachedLimit(s)
	switch l := findLimit(reached.Setting); {
	case hasPlan(s) && !stoppedAtLimit(s):
		return planOffer(s.Root.Plan, modes)
	case l != nil:
		return limitOffer(s, l, reason)
	}
	return nil
}

func planOffer(plan string, modes []tool.Mode) *Offer {
	title, _, _ := strings.Cut(plan, "\n")
	offer := &Offer{Title: "The lead has a plan", Text: fmt.Sprintf("%.200s", strings.Trim(title, "#* \r")), Plan: plan, Hint: "To change the plan, send a message."}
	for _, mode := range modes {
		if mode.Rights() != tool.ReadOnly {
			offer.Actions = append(offer.Actions, Choice{Value: "/approve " + string(mode), Label: fmt.Sprintf("Approve in %s mode", mode)})
		}
	}
	if offer.Actions == nil {
		offer.Hint = "This server lets no agent change files. To carry out the plan, start it with a wider --mode."
	}
	return offer
}

func limitOffer(s *event.State, l *limit, reason string) *Offer {
	offer, next := &Offer{Title: "A limit was reached", Text: reason}, l.next(s)
	label := fmt.Sprintf("Raise %s to %s", l.name, l.show(next))
	if stoppedAtLimit(s) {
		label += " and go on"
	}
	offer.Actions = []Choice{{Value: fmt.Sprintf("/raise %s %s", l.name, l.format(next)), Label: label}}
	offer.Hint = fmt.Sprintf("For another amount, type /raise %s VALUE.", l.name)
	return offer
}
