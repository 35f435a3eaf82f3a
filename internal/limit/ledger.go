package limit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/cadre/cadre/event"
)

// minOutput is the lowest output cap, in tokens, that is worth a request.
const minOutput = 64

// Exceeded is the error for a limit that has been reached.
type Exceeded struct {
	Reason string
	Limit  event.ReachedLimit
	// Budget is the account that is used up. It is nil if the limit is not a budget.
	Budget *Account
}

func (e *Exceeded) Error() string { return e.Reason }

// A ledger has the lock and the queue of reservations that all the accounts of a session share.
type ledger struct {
	mu      sync.Mutex
	waiting []*Reservation
}

// An Account is the budget of one agent and its descendants.
type Account struct {
	*ledger
	parent *Account
	owner  string
	// cap is the budget. A zero field sets no limit.
	cap   event.Amount
	spent event.Amount
	// held is the total of the open reservations, and open is their number.
	held event.Amount
	open int
	// agents counts the live agents that spend from this account or from one of its subaccounts.
	agents int
}

// NewAccount returns the account of a whole session.
func NewAccount(limit event.Amount) *Account {
	return &Account{ledger: &ledger{}, owner: "the session", cap: limit}
}

// Sub returns a subaccount for the named agent. If limit is zero, it returns a itself.
func (a *Account) Sub(owner string, limit event.Amount) *Account {
	if limit == (event.Amount{}) {
		return a
	}
	return &Account{ledger: a.ledger, parent: a, owner: owner, cap: limit}
}

// SetCap replaces a's budget. No agent may be spending from a.
func (a *Account) SetCap(limit event.Amount) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cap = limit
}

// Caps reports whether a or any of its ancestors has a limit on tokens, and on dollars.
func (a *Account) Caps() (tokens, dollars bool) {
	for ; a != nil; a = a.parent {
		tokens, dollars = tokens || a.cap.Tokens > 0, dollars || a.cap.USD > 0
	}
	return tokens, dollars
}

// Charge adds spending that needs no reservation, because it happened in an earlier process.
func (a *Account) Charge(spent event.Amount) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for ; a != nil; a = a.parent {
		a.spent = a.spent.Plus(spent)
	}
}

// AddAgents adds n, which may be negative, to the number of live agents that spend from a.
func (a *Account) AddAgents(n int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for ; a != nil; a = a.parent {
		a.agents += n
	}
}

// A Quote is an upper bound on what a request can cost.
type Quote struct {
	// Input and Output are in tokens.
	Input, Output int
	// InputRate and OutputRate are in dollars per token.
	InputRate, OutputRate float64

	// Enough is the number of output tokens that the reply will probably need, when that is less
	// than Output. If the budget is tight, the request goes ahead as soon as Enough tokens are
	// available, instead of waiting for the full Output. Its output cap is then the larger of
	// Enough and the agent's equal share of the remaining budget. Zero means that the request waits
	// for the full Output.
	Enough int
}

// Amount returns the most that the request can cost.
func (q Quote) Amount() event.Amount {
	return event.Amount{Tokens: q.Input + q.Output, USD: float64(q.Input)*q.InputRate + float64(q.Output)*q.OutputRate}
}

// A Reservation sets a quote's amount aside until it is settled.
type Reservation struct {
	// Quote is the quote as it was granted. Its Output may be lower than was asked for.
	Quote
	account *Account
	decided chan struct{}
	err     error
}

// Reserve sets q aside in a and in all of a's ancestors. If q does not fit, Reserve waits for open
// reservations to be settled. If none are open, it lowers the output cap, or fails with an
// [*Exceeded].
func (a *Account) Reserve(ctx context.Context, q Quote) (*Reservation, error) {
	r := &Reservation{Quote: q, account: a, decided: make(chan struct{})}
	a.mu.Lock()
	if !r.decide() {
		a.waiting = append(a.waiting, r)
	}
	a.mu.Unlock()

	select {
	case <-r.decided:
	case <-ctx.Done():
		if a.withdraw(r) {
			return nil, context.Cause(ctx)
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	return r, nil
}

// withdraw removes r from the queue, and reports whether r was still waiting.
func (l *ledger) withdraw(r *Reservation) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.waiting, r)
	if i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
	}
	return i >= 0
}

// decide grants or refuses r. It returns false if r must wait. The ledger must be locked.
func (r *Reservation) decide() bool {
	output, tightest := r.Output, r.account
	enough := min(cmp.Or(r.Enough, r.Output), r.Output)
	for a := r.account; a != nil; a = a.parent {
		room := a.affordableOutput(r.Quote, 1)
		if room < enough && a.open > 0 {
			return false
		}
		// Limiting each agent to an equal share lets agents run concurrently. One extra share is
		// left unused, because a stream that breaks is charged its whole reservation.
		share := a.affordableOutput(r.Quote, a.agents+1)
		if offer := min(room, max(share, enough)); offer < output {
			output, tightest = offer, a
		}
	}
	defer close(r.decided)
	if output < min(minOutput, r.Output) {
		r.err = tightest.exceeded(r.Quote)
		return true
	}
	r.Output = output
	for a := r.account; a != nil; a = a.parent {
		a.held = a.held.Plus(r.Amount())
		a.open++
	}
	return true
}

// affordableOutput divides the rest of a's budget into equal shares, and returns how many of q's
// output tokens one share can pay for after q's input.
func (a *Account) affordableOutput(q Quote, shares int) int {
	used := a.spent.Plus(a.held)
	room := float64(q.Output)
	if a.cap.Tokens > 0 {
		room = min(room, float64((a.cap.Tokens-used.Tokens)/shares-q.Input))
	}
	if a.cap.USD > 0 {
		left := (a.cap.USD-used.USD)/float64(shares) - float64(q.Input)*q.InputRate
		if left < 0 {
			return 0
		}
		if q.OutputRate > 0 {
			room = min(room, math.Floor(left/q.OutputRate))
		}
	}
	return int(room)
}

func (a *Account) exceeded(q Quote) error {
	q.Output = minOutput
	need := q.Amount()
	total := a.spent.Plus(need)
	if a.cap.Tokens > 0 && total.Tokens > a.cap.Tokens {
		reason := fmt.Sprintf("max_tokens: %s has used %d of %d tokens, and the next request could take %d",
			a.owner, a.spent.Tokens, a.cap.Tokens, need.Tokens)
		return &Exceeded{reason, event.ReachedLimit{Setting: "max_tokens", Needed: float64(total.Tokens)}, a}
	}
	reason := fmt.Sprintf("max_cost: %s has spent %s of %s, and the next request could cost %s",
		a.owner, event.Dollars(&a.spent.USD), event.Dollars(&a.cap.USD), event.Dollars(&need.USD))
	return &Exceeded{reason, event.ReachedLimit{Setting: "max_cost", Needed: total.USD}, a}
}

// Settle releases the reservation and charges what was spent. It must be called exactly once.
func (r *Reservation) Settle(spent event.Amount) {
	l := r.account.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	for a := r.account; a != nil; a = a.parent {
		a.spent, a.held = a.spent.Plus(spent), a.held.Minus(r.Amount())
		if a.open--; a.open == 0 {
			// This discards accumulated rounding errors.
			a.held = event.Amount{}
		}
	}
	l.waiting = slices.DeleteFunc(l.waiting, (*Reservation).decide)
}
