// Package responses speaks OpenAI's Responses protocol, and has the server store
// nothing. Its models are safe for concurrent use.
package responses

import (
	"context"

	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/llm/internal/wire"
)

type model struct{ *wire.Client }

// New returns the model at e, whose BaseURL includes the version, as in https://api.openai.com/v1.
func New(e llm.Endpoint) llm.Model { return model{wire.NewClient(e, "Authorization")} }

func (m model) Stream(ctx context.Context, req *llm.Request, on func(llm.Delta)) (llm.Reply, error) {
	d := &decoder{reply: wire.NewReply(req, on), items: map[string]*openItem{}}
	return m.Post(ctx, "/responses", func() *wire.Body { return m.body(req) }, d.reply, d.decode)
}
