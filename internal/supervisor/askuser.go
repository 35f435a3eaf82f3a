package supervisor

import (
	"context"
	"fmt"

	"github.com/cadre/cadre/event"
)

// AskUser puts a question to the user about the work of an agent that is not running, as before a merge
// of its branch. It waits until the user answers, the agent is resumed or ctx is done. The session must be attended.
func (s *Supervisor) AskUser(ctx context.Context, agent string, question event.Question) (event.Answer, error) {
	s.mu.Lock()
	if s.live[agent] != nil || s.idleQuestions[agent] != nil {
		s.mu.Unlock()
		return event.Answer{}, fmt.Errorf("%s is running, or already waits for your answer", agent)
	}
	s.withdrawLostQuestions()
	answered := make(chan event.Answer, 1)
	s.idleQuestions[agent], question.Path = answered, s.state.Path(s.state.Agent(agent))
	s.emit(event.Event{Agent: agent, Body: &event.QuestionAsked{Question: &question}})
	s.mu.Unlock()

	select {
	case answer := <-answered:
		return answer, nil
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.idleQuestions[agent] == answered {
			s.answerIdle(agent, event.Answer{})
		}
		return event.Answer{}, context.Cause(ctx)
	}
}

// Runs reports whether an agent is live in this process, unlike one that a crash has left with a live status.
func (s *Supervisor) Runs(agent string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live[agent] != nil
}

// The remaining methods must be called with the supervisor locked.

// repliesToIdle reports whether c answers a question of [Supervisor.AskUser].
func (s *Supervisor) repliesToIdle(c event.Command) bool {
	return c.Action == event.Reply && s.idleQuestions[c.Agent] != nil && s.state.Agent(c.Agent).QuestionSeq == c.Answer.Question
}

// answerIdle answers the question of [Supervisor.AskUser] about an agent, if there is one.
func (s *Supervisor) answerIdle(agent string, answer event.Answer) {
	if answered := s.idleQuestions[agent]; answered != nil {
		delete(s.idleQuestions, agent)
		answer.Question = s.state.Agent(agent).QuestionSeq
		s.emit(event.Event{Agent: agent, Body: &event.QuestionAnswered{Answer: &answer}})
		answered <- answer
	}
}

// withdrawLostQuestions withdraws the questions of [Supervisor.AskUser] that were open when an earlier process ended.
func (s *Supervisor) withdrawLostQuestions() {
	for _, a := range s.state.Agents {
		if a.Asking() && !a.Status.Live() && a.QuestionSeq <= s.openedSeq {
			s.emit(event.Event{Agent: a.Name, Body: &event.QuestionAnswered{Answer: &event.Answer{Question: a.QuestionSeq}}})
		}
	}
}
