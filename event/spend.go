package event

import (
	"fmt"

	"github.com/cadre/cadre/llm"
)

// Spend sums bills.
type Spend struct {
	llm.Usage
	Requests   int
	Silent     int     // requests that reported no usage
	USD        float64 // of the bills whose cost is known
	Unpriced   bool    // some bill's cost is not
	Unreported Amount  // reservations that no reported usage has settled
}

func (s *Spend) add(b *Bill, held Amount) {
	s.Requests++
	s.Unreported = s.Unreported.Plus(held)
	if b.Usage != nil {
		s.Add(*b.Usage)
	} else {
		s.Silent++
	}
	if b.Cost == nil {
		s.Unpriced = true
	} else {
		s.USD += *b.Cost
	}
}

// Merge adds other to s.
func (s *Spend) Merge(other Spend) {
	s.Add(other.Usage)
	s.Requests, s.Silent, s.USD = s.Requests+other.Requests, s.Silent+other.Silent, s.USD+other.USD
	s.Unpriced, s.Unreported = s.Unpriced || other.Unpriced, s.Unreported.Plus(other.Unreported)
}

// Cost returns the reported cost in dollars, or nil if it is unknown.
func (s Spend) Cost() *float64 {
	if s.Unpriced {
		return nil
	}
	return &s.USD
}

// Charged returns what counts against a budget.
func (s Spend) Charged() Amount { return Amount{s.Total(), s.USD}.Plus(s.Unreported) }

// Dollars writes a cost for people and models to read.
func Dollars(cost *float64) string {
	switch {
	case cost == nil:
		return "cost unknown"
	case *cost > 0 && *cost < 1:
		return fmt.Sprintf("$%.4f", *cost)
	}
	return fmt.Sprintf("$%.2f", *cost)
}

// Count writes n and its noun, such as "1 turn" or "3 turns".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
