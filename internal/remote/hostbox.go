package remote

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/tool"
)

// A hostBox is one agent's tools, and the calls that it has planned and not finished.
type hostBox struct {
	*tools.Box
	planned map[int64]planned // guarded by the host's mu
}

type planned struct {
	tool.Action
	ctx    context.Context
	cancel context.CancelFunc
}

func (h *Host) box(req request) *hostBox {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.boxes[req.Box] == nil {
		box := tools.New(h.ws, h.scratch).Confine(tools.InMode(req.Rights.Mode, h.sandbox, h.limits))
		h.boxes[req.Box] = &hostBox{box, map[int64]planned{}}
	}
	return h.boxes[req.Box]
}

func (h *Host) release(id int64) {
	h.mu.Lock()
	b := h.boxes[id]
	delete(h.boxes, id)
	h.mu.Unlock()
	if b != nil {
		b.Close()
	}
}

func (h *Host) plan(ctx context.Context, req request) (reply, error) {
	b := h.box(req)
	action, err := b.Plan(req.Tool, req.Args)
	if err != nil {
		return reply{}, err
	}
	if len(req.Granted) > 0 {
		h.rules.Grant(req.Granted...)
	}
	r := reply{Summary: action.Summary}
	for _, e := range action.Effects {
		r.Effects = append(r.Effects, effect{e.Kind, e.Target, e.Confined, h.gate.Judge(req.Rights, e)})
		r.Confined = e.Kind == tool.Execute && b.Confined()
	}
	if len(r.Effects) == 1 && r.Effects[0] == (effect{Kind: tool.Read, Target: filepath.Join(h.ws.Root(), req.Path)}) && req.Path != "" {
		return replyOf(action.Run(ctx))
	}
	p := planned{Action: action}
	p.ctx, p.cancel = context.WithCancel(context.Background()) // a cancel may overtake its run
	h.mu.Lock()
	defer h.mu.Unlock()
	h.actions++
	r.Action, b.planned[h.actions] = h.actions, p
	return r, nil
}

// act previews, runs or cancels a planned call.
func (h *Host) act(ctx context.Context, op string, req request) (r reply, err error) {
	var p planned
	h.mu.Lock()
	b := h.boxes[req.Box]
	if b != nil {
		p = b.planned[req.Action]
	}
	h.mu.Unlock()
	switch {
	case p.ctx == nil:
		return r, errors.New("no such call is planned")
	case op == opCancel:
		p.cancel()
	case op == opRun:
		defer context.AfterFunc(ctx, p.cancel)()
		r, err = replyOf(p.Run(p.ctx))
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(b.planned, req.Action)
	case p.Effects[0].Preview != nil:
		r.Text, err = p.Effects[0].Preview()
	}
	return r, err
}

func replyOf(result tool.Result, err error) (reply, error) {
	return reply{Text: result.Text, Images: result.Images, Failed: result.Failed, Changed: result.Changed}, err
}
