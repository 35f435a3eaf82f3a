package supervisor

import "github.com/cadre/cadre/event"

// SetLimits replaces the session's budget and its limit on spawns. No job may be running.
func (s *Supervisor) SetLimits(budget event.Amount, maxSpawns int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.config.Budget, s.config.MaxSpawns = budget, maxSpawns
	s.budget.SetCap(budget)
}

// SetMaxCost replaces the budget of an agent that has one of its own. No job may be running.
func (s *Supervisor) SetMaxCost(agent string, usd float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.state.Agent(agent); a != nil && a.MaxCost > 0 {
		s.account(a).SetCap(event.Amount{USD: usd})
	}
}
