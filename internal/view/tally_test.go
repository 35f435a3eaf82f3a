package view_test

import (
	"testing"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view"
	"github.com/cadre/cadre/llm"
)

func TestASpendShowsWhatIsKnownAndNoMore(t *testing.T) {
	used := llm.Usage{Input: 1500}
	for _, c := range []struct {
		spend       event.Spend
		price, line string
	}{
		{event.Spend{Usage: used, USD: 5.13}, "$5.13", "1.5k tokens · $5.13"},
		{event.Spend{Usage: used, USD: 5.13, Unpriced: true}, "≥ $5.13", "1.5k tokens · ≥ $5.13"},
		{event.Spend{Usage: used, USD: 5.13, Unbilled: 1}, "≥ $5.13", "1.5k tokens · ≥ $5.13"},
		{event.Spend{Usage: used, Unpriced: true}, "1.5k tokens", "1.5k tokens · cost unknown"},
		{event.Spend{Usage: used}, "1.5k tokens", "1.5k tokens · $0.00"},
		{event.Spend{USD: 2}, "$2.00", "tokens unknown · $2.00"},
		{event.Spend{NoUsage: 1}, "tokens unknown", "tokens unknown · $0.00 (and 1 request with no usage reported)"},
		{event.Spend{Unbilled: 1}, "cost unknown", "tokens unknown · cost unknown"},
		{event.Spend{NoUsage: 1, Unpriced: true}, "cost unknown", "tokens unknown · cost unknown (and 1 request with no usage reported)"},
	} {
		equal(t, view.Price(c.spend), c.price)
		equal(t, view.SpendLine(c.spend), c.line)
	}
}
