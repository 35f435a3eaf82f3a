package api

import (
	"context"

	"github.com/cadre/cadre"
)

type withdrawn struct {
	Texts []string `json:"texts"`
}

func routeWithdraw(rt router, p *pool) {
	op := operation("POST "+agentRoute+"/withdraw", "withdraw", "Take back the messages that an ended agent has not read")
	handle(rt, op, func(_ context.Context, in *AgentPath) (out withdrawn, err error) {
		err = withAgentsSession(p, in, func(_ *conversation, session *cadre.Session) (err error) {
			out.Texts, err = session.Withdraw(in.Agent)
			return err
		})
		return withdrawn{orEmpty(out.Texts)}, err
	})
}
