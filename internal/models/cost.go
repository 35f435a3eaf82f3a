package models

import (
	"cmp"
	"sync"

	"github.com/cadre/cadre/llm"
)

// A markup is the highest ratio seen so far between the cost that a provider stated and the cost
// at the known price. A router may charge more than the catalogue says.
type markup struct {
	mu    sync.Mutex
	ratio float64
}

func (m *markup) raise(ratio float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ratio = max(m.ratio, ratio)
}

// get returns the ratio, or 0 if nothing has been billed.
func (m *markup) get() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ratio
}

// Cost returns what a reply cost in dollars, or nil if that is unknown. A cost that
// the provider states wins over the known price, and if it is higher, it raises
// [Model.Ceiling].
func (m *Model) Cost(reply llm.Reply) *float64 {
	price := m.Facts().Price
	if price == nil || reply.Usage == nil {
		return reply.Cost
	}
	listed := m.ratesOf(reply).Of(*reply.Usage)
	// Gateways state 0 for a model whose price they do not know. Only OpenRouter's 0 really means free.
	if reply.Cost == nil || *reply.Cost == 0 && m.Provider.Name != "openrouter" {
		if reply.Stop != llm.StopError { // A broken stream may have ended before its cost.
			m.markup.raise(1)
		}
		return &listed
	}
	if listed > 0 {
		m.markup.raise(*reply.Cost / listed)
		if !m.settings.hasPrices() { // A price that the user set wrongly says nothing about other models.
			m.providerMarkup.raise(*reply.Cost / listed)
		}
	}
	return reply.Cost
}

// Ceiling returns the most that one token of input and one of output can cost, in
// dollars, if the prompt has at most the given number of tokens. Both are 0 if the
// price is unknown.
func (m *Model) Ceiling(prompt int) (input, output float64) {
	price := m.Facts().Price
	if price == nil {
		return 0, 0
	}
	input, output = price.Ceiling(prompt)
	// A gateway's surcharge on one model is expected on the others too, until they have shown their own.
	factor := max(cmp.Or(m.markup.get(), m.providerMarkup.get()), 1)
	if m.isRouted() {
		factor = max(factor, routerMargin)
	} else if m.isUntriedGateway() {
		return input * factor, output * max(factor, gatewayMargin)
	}
	return input * factor, output * factor
}

// gatewayMargin is how many times the known price a gateway's first reply may cost. Input needs no
// margin, because a first prompt is reserved at one token for each byte, which is about as generous.
const gatewayMargin = 4

// isUntriedGateway reports whether m has the price of its provider's own service but is reached at
// another address, and no reply has yet shown what that address charges.
func (m *Model) isUntriedGateway() bool {
	p := m.Provider
	return p.URL != p.builtin.url && !p.IsCloud() && !m.settings.hasPrices() && m.markup.get() == 0
}

// routerMargin is how many times the known price a router's choice of host may cost.
const routerMargin = 2

// isRouted reports whether m's provider chooses among hosts with different prices, and the user has
// not said what a token costs.
func (m *Model) isRouted() bool { return m.Provider.builtin.router && !m.settings.hasPrices() }

// MaxPrice returns the limit that keeps a request with at most prompt tokens within
// [Model.Ceiling], or nil if m's provider takes no such limit.
func (m *Model) MaxPrice(prompt int) *llm.MaxPrice {
	price := m.Facts().Price
	if price == nil || !m.isRouted() || m.Provider.Name != "openrouter" {
		return nil
	}
	rates := price.Times(routerMargin).At(prompt)
	return &llm.MaxPrice{Input: rates.Input, Output: rates.Output}
}

// ShowsAllOutput reports whether a complete reply of m contains every token that m wrote. Hosted
// reasoning models send at most a summary of their reasoning, and a remote server may have one of
// them behind any name.
func (m *Model) ShowsAllOutput(reply llm.Reply) bool {
	switch facts := m.Facts(); {
	case facts.NoEffort && !facts.Reasons:
		return true
	case isHosted(m.Name):
		return false
	case facts.Reasons:
		return reply.Message != nil && reply.Message.Reasoning != ""
	}
	return m.Provider.isPrivate()
}

// CheaperWindow returns the window to compact a conversation to, if staying out of a more
// expensive price tier would save money. Otherwise, or if the settings set a window, it returns
// the model's own window.
func (m *Model) CheaperWindow(prompt, turns int) int {
	price := m.Facts().Price
	if price == nil || m.settings.ContextWindow != nil {
		return m.Window()
	}
	return min(cmp.Or(price.CheaperWindow(prompt, turns), m.Window()), m.Window())
}
