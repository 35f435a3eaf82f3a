package models

import (
	"context"
	"errors"
	"strings"

	"github.com/cadre/cadre/llm"
)

// send sends req, without the content that m is known to reject.
func (m *Model) send(ctx context.Context, req llm.Request, on func(llm.Delta)) (llm.Reply, error) {
	if images := (llm.Optional{Images: true}).In(req.Messages...); images.Images && m.Facts().NoVision {
		req.Messages = llm.Omit(req.Messages, images)
	}
	if !bindsThinking(m.Name) {
		return m.client().Stream(ctx, &req, on)
	}
	var prefix string
	req.Messages, prefix = llm.DropStaleThinking(&req, m.Name)
	reply, err := m.client().Stream(ctx, &req, on)
	if reply.Message != nil && reply.Message.Native != nil {
		reply.Message.Native.Prefix = prefix
	}
	return reply, err
}

// bindsThinking reports whether a model rejects thinking whose prefix has changed, as described at
// [llm.DropStaleThinking]. Claude 5 models were the first to do so. Earlier models, and other
// vendors' models, need all of their thinking sent back.
func bindsThinking(name string) bool {
	_, version, claude := strings.Cut(strings.ToLower(name), "claude")
	if !claude {
		return false
	}
	version = strings.NewReplacer(".", "-", "@", "-", ":", "-").Replace(version) + "-"
	i := strings.IndexAny(version, "0123456789")
	return i < 0 || !strings.HasPrefix(version[i:], "3-") && !strings.HasPrefix(version[i:], "4-")
}

// A rejectionConfirmer repeats a request that contains images if the server rejects
// it without naming a cause. The agent would otherwise retry without the images, and
// drop them for good if that worked, even when the rejection was a one-off.
type rejectionConfirmer struct{ llm.Model }

func (c rejectionConfirmer) Stream(ctx context.Context, req *llm.Request, on func(llm.Delta)) (llm.Reply, error) {
	reply, err := c.Model.Stream(ctx, req, on)
	e, ok := errors.AsType[*llm.Error](err)
	unexplained := ok && e.Suspect == llm.Optional{Images: true, Thinking: true}
	if unexplained && reply.Message == nil && e.Suspect.In(req.Messages...).Images {
		return c.Model.Stream(ctx, req, on) // The server did no work, so this is still one attempt.
	}
	return reply, err
}
