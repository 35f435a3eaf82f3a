package event

import (
	"fmt"
	"time"

	"github.com/cadre/cadre/llm"
)

// A Bill is what one attempt at a model request used.
type Bill struct {
	Model string `json:"model"`
	// Usage is nil if the provider reported none.
	Usage *llm.Usage `json:"usage"`
	// Cost is in dollars, and is nil if it is unknown.
	Cost *float64      `json:"cost_usd"`
	Took time.Duration `json:"took_ns,omitempty"`
	// Saved is how many more dollars the request would have cost with no prompt cache. It is
	// negative if writing to the cache cost more than reading from it saved.
	Saved float64 `json:"saved_usd,omitempty"`
	// UnknownFee is set if the provider also charges for something that Cost leaves out, such as a web search.
	UnknownFee bool `json:"unknown_fee,omitempty"`
	// Flex is set if the provider's flex tier served the request.
	Flex bool `json:"flex,omitempty"`
	// CacheMiss says what cadre has done that may have kept the request from the prompt cache.
	CacheMiss string `json:"cache_miss,omitempty"`
}

// An Amount is a quantity of budget, in both tokens and dollars.
type Amount struct {
	Tokens int     `json:"tokens"`
	USD    float64 `json:"cost_usd"`
}

// Plus returns a + b.
func (a Amount) Plus(b Amount) Amount { return Amount{a.Tokens + b.Tokens, a.USD + b.USD} }

// Minus returns a - b, with zero in place of a negative number.
func (a Amount) Minus(b Amount) Amount {
	return Amount{max(a.Tokens-b.Tokens, 0), max(a.USD-b.USD, 0)}
}

// Spend is a sum of bills.
type Spend struct {
	llm.Usage
	Requests int
	// NoUsage counts the requests for which the provider reported no usage.
	NoUsage int
	// USD is the sum of the costs that are known.
	USD float64
	// Saved is the sum of [Bill.Saved].
	Saved float64
	// Unpriced is set if the cost of any request is unknown.
	Unpriced bool
	// Unbilled counts the turns that began as [BudgetReserved.Unmetered] and have no bill yet.
	Unbilled int
	// Unreported is the sum of [Billed.Unreported].
	Unreported Amount
}

func (s *Spend) add(billed *Billed) {
	b := billed.Bill
	s.Requests++
	s.Saved += b.Saved
	s.Unreported = s.Unreported.Plus(billed.Unreported)
	if b.Usage != nil {
		s.Add(*b.Usage)
	} else {
		s.NoUsage++
	}
	s.Unpriced = s.Unpriced || b.Cost == nil || b.UnknownFee
	if b.Cost != nil {
		s.USD += *b.Cost
	}
}

// Merge adds other to s.
func (s *Spend) Merge(other Spend) {
	s.Add(other.Usage)
	s.Saved += other.Saved
	s.Unbilled += other.Unbilled
	s.Requests, s.NoUsage, s.USD = s.Requests+other.Requests, s.NoUsage+other.NoUsage, s.USD+other.USD
	s.Unpriced, s.Unreported = s.Unpriced || other.Unpriced, s.Unreported.Plus(other.Unreported)
}

// Cost returns the reported cost in dollars, or nil if it is unknown.
func (s Spend) Cost() *float64 {
	if s.Unpriced || s.Unbilled > 0 {
		return nil
	}
	return &s.USD
}

// KnownCost returns the part of the cost that is known if [Spend.Cost] is nil, and otherwise 0.
func (s Spend) KnownCost() float64 {
	if s.Cost() != nil {
		return 0
	}
	return s.USD
}

// CacheShare returns the fraction of the input tokens that were read from the prompt cache.
func (s Spend) CacheShare() float64 {
	return float64(s.CacheRead) / float64(max(s.Input+s.CacheRead+s.CacheWrite, 1))
}

// Charged returns the amount that counts against a budget.
func (s Spend) Charged() Amount { return Amount{s.Total(), s.USD}.Plus(s.Unreported) }

// Dollars formats a cost for people and models to read.
func Dollars(cost *float64) string {
	switch {
	case cost == nil:
		return "cost unknown"
	case *cost > 0 && *cost < 1:
		return fmt.Sprintf("$%.4f", *cost)
	}
	return fmt.Sprintf("$%.2f", *cost)
}

// PartialDollars is like [Dollars], but if cost is nil and a part of it is known, it gives that as a lower bound.
func PartialDollars(cost *float64, known float64) string {
	if cost == nil && known > 0 {
		return "≥ " + Dollars(&known)
	}
	return Dollars(cost)
}

// Count formats a number with its noun, such as "1 turn" or "3 turns".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
