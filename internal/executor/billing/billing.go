// Package billing charges an agent's model requests to its budget. Before a request is sent, the
// most that it can cost is reserved and stored in the journal. Afterwards its real cost is recorded
// and the rest of the reservation is released.
package billing

import (
	"context"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/internal/limit"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/llm"
)

// A Request describes a model request as far as its cost goes.
type Request struct {
	Model *models.Model
	// Input is an upper bound on the prompt's tokens.
	Input int
	// MaxOutput is the output cap that the request asks for, or 0 if it asks for none.
	MaxOutput int
	// AfterCutOff is set if the previous reply reached its output cap.
	AfterCutOff bool
	// LongCache is set if the request asks for the long lifetime of [llm.Cache].
	LongCache bool
}

// An Attempt is one attempt at a request, from its reservation to its bill. An agent may have
// several attempts in progress.
type Attempt struct {
	// CacheMiss becomes the [event.Bill.CacheMiss] of the attempt's bill.
	CacheMiss string
	// UnknownFee becomes the [event.Bill.UnknownFee] of the attempt's bill.
	UnknownFee bool

	agent       *executor.Agent
	model       *models.Model
	reservation *limit.Reservation // nil if the agent has no budget
	began       time.Time
}

// Begin reserves the most that req can cost from a's budget, and waits until there is room for
// that. It fails with a [*limit.Exceeded] if the budget is used up. Otherwise the caller must wait
// for the journal before it sends the request, and must call [Attempt.End].
func Begin(ctx context.Context, a *executor.Agent, req Request) (*Attempt, error) {
	attempt := &Attempt{agent: a, model: req.Model}
	if tokens, dollars := a.Account.Caps(); tokens || dollars {
		err := req.Model.CheckBudget(tokens, dollars)
		if err == nil {
			attempt.reservation, err = reserve(ctx, a, req)
		}
		if err != nil {
			return nil, err
		}
		a.Record(&event.BudgetReserved{Amount: attempt.reservation.Amount()})
	}
	attempt.began = time.Now()
	return attempt, nil
}

// reserve reserves req's quote. A reply that arrives during the wait may show that the model costs
// more than was known, and reserve then starts again at the higher rates.
func reserve(ctx context.Context, a *executor.Agent, req Request) (*limit.Reservation, error) {
	for {
		r, err := a.Account.Reserve(ctx, quote(a, req))
		if err != nil {
			return nil, err
		}
		if input, output := req.Model.Ceiling(req.Input); input <= r.InputRate && output <= r.OutputRate {
			return r, nil
		}
		r.Settle(event.Amount{})
	}
}

// quote returns an upper bound on the cost of req, at the most expensive price tier that its prompt can fall in.
func quote(a *executor.Agent, req Request) limit.Quote {
	q := limit.Quote{Input: req.Input, Output: req.Model.OutputCap(req.Input)}
	if req.MaxOutput > 0 {
		q.Output = min(q.Output, req.MaxOutput)
	}
	q.InputRate, q.OutputRate = req.Model.Ceiling(q.Input)
	if req.LongCache { // Writing then costs twice the price of input.
		q.InputRate *= 2
	}

	var streamBroke bool
	a.View(func(self *event.Agent) { streamBroke = self.Spend.Unreported.Tokens > 0 })
	switch {
	case req.AfterCutOff:
		// This request waits until the whole output cap is available.
	case streamBroke:
		// Each stream that breaks uses up its whole reservation, so further reservations stay small.
		q.Output = min(q.Output, models.UsualOutput)
	default:
		q.Enough = models.UsualOutput
	}
	return q
}

// OutputCap returns the output cap that the request must carry, or 0 if the agent has no budget.
func (t *Attempt) OutputCap() int {
	if t.reservation == nil {
		return 0
	}
	return t.reservation.Output
}

// MaxPrice returns the highest price that the request may let a router choose, or nil for no limit.
func (t *Attempt) MaxPrice() *llm.MaxPrice {
	if _, dollars := t.agent.Account.Caps(); !dollars {
		return nil
	}
	return t.model.MaxPrice(t.reservation.Input)
}

// End records what the attempt used, and settles its reservation. Received is the size of the reply
// in bytes, from which its tokens are estimated if the server reported no usage.
func (t *Attempt) End(reply llm.Reply, received int, err error) {
	took := time.Since(t.began)
	billed := new(event.Billed)
	var spent event.Amount
	if reply.Message != nil || reply.Usage != nil {
		billed.Bill = &event.Bill{
			Model: t.model.Name, Usage: reply.Usage, Cost: t.cost(reply, err), Took: took,
			Saved: t.model.Saved(reply), Flex: reply.Flex, CacheMiss: t.CacheMiss, UnknownFee: t.UnknownFee,
		}
		if reply.Usage != nil {
			spent.Tokens = reply.Usage.Total()
		}
		if billed.Bill.Cost != nil {
			spent.USD = *billed.Bill.Cost
		}
		billed.Unreported = t.mayHaveUsed(reply, received, err).Minus(spent)
	}
	if err != nil {
		billed.Error, billed.Took = t.agent.Runtime.Sites.Redact(err.Error()), took
	}
	if t.reservation != nil {
		billed.Released = t.reservation.Amount()
		defer t.reservation.Settle(spent.Plus(billed.Unreported))
	}
	if billed.Bill != nil || t.reservation != nil || err != nil {
		t.agent.Record(billed)
	}
}

// cost returns the reported cost of a reply, or nil if it is unknown.
func (t *Attempt) cost(reply llm.Reply, err error) *float64 {
	cost := t.model.Cost(reply)
	// A complete reply with no usage and no reservation makes the cost unknown, not zero.
	if price := t.model.Facts().Price; cost == nil && price != nil && (err != nil || t.reservation != nil || price.Free()) {
		return new(0.0)
	}
	return cost
}

// mayHaveUsed returns an upper bound on what the attempt used, if the budget cannot rely on the
// usage that the server reported. Otherwise it returns zero.
func (t *Attempt) mayHaveUsed(reply llm.Reply, received int, err error) event.Amount {
	if t.reservation == nil || reply.Usage != nil && err == nil {
		return event.Amount{}
	}
	// The provider may have continued a broken stream up to its cap. A complete reply has no more
	// tokens than bytes, unless the model can reason without showing it.
	q := t.reservation.Quote
	if err == nil && t.model.ShowsAllOutput(reply) {
		q.Output = min(q.Output, received+framingTokens)
	}
	return q.Amount()
}

// framingTokens allows for the special tokens that a server removes from a reply.
const framingTokens = 64
