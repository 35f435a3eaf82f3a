package meter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/executor/billing"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// maxBody is the size in bytes of the largest request, which is twice Anthropic's own limit.
const maxBody = 64 << 20

// An exchange is one request of the program, and its response.
type exchange struct {
	*Handler
	route route
	w     http.ResponseWriter
	r     *http.Request

	// wanted ends when the program leaves or the handler is closed.
	wanted context.Context
	// ctx ends usageWait after wanted, or when the agent ends.
	ctx context.Context
}

// watch sets the contexts of x. The caller must call stop before its handler returns.
func (x *exchange) watch() (stop func()) {
	wanted, unwant := context.WithCancel(x.open)
	ctx, cancel := context.WithCancelCause(x.config.Agent.Context())
	x.wanted, x.ctx = wanted, ctx
	stops := []func() bool{
		context.AfterFunc(x.r.Context(), unwant),
		context.AfterFunc(wanted, func() { time.AfterFunc(usageWait, func() { cancel(errLeft) }) }),
		context.AfterFunc(ctx, func() { // A program that neither sends nor reads must not keep its agent alive.
			connection := http.NewResponseController(x.w)
			_, _ = connection.SetReadDeadline(time.Now()), connection.SetWriteDeadline(time.Now())
		}),
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
		unwant()
		cancel(nil)
	}
}

func (x *exchange) serve() {
	body, m, err := x.read()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		x.writeError(x.w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is larger than %d MB", maxBody>>20))
		return
	}
	if err != nil {
		x.writeError(x.w, http.StatusBadRequest, err.Error())
		return
	}
	if x.route.countsTokens {
		x.finish(x.forward(m, body, x.w))
		return
	}
	prompt := promptOf(body, x.route.protocol, m)
	attempt, err := billing.Begin(x.wanted, x.config.Agent, billing.Request{
		Model: m, Input: x.counted.bound(prompt), MaxOutput: x.route.outputCap(body), AfterCutOff: x.cutOff.Load(),
	})
	if err != nil {
		x.refuse(err)
		return
	}
	var result llm.Relayed
	guard, response := &markerGuard{ResponseWriter: x.w}, &searchSpotter{ResponseWriter: x.w}
	if x.redactor.used.Load() {
		response.ResponseWriter = guard
	}
	if err = x.applyLimits(body, attempt); err == nil {
		result, err = x.forward(m, body, response)
		guard.release()
	}
	if u := result.Usage; u != nil && err == nil {
		x.counted.add(prompt, u.Total()-u.Output)
	}
	x.cutOff.Store(result.Stop == llm.StopMaxTokens)
	attempt.UnknownFee = response.searched // The catalogue has no price for a search.
	attempt.End(result.Reply, result.Size, err)
	if guard.found {
		x.withhold()
		result.Broken = true
	}
	x.finish(result, err)
}

// withhold reports that the model has put a secret's marker in a tool call, and gives the program
// time to disconnect. If the response broke off first, the program would repeat the request.
func (x *exchange) withhold() {
	if x.config.CallDenied == nil {
		return
	}
	x.config.CallDenied()
	select {
	case <-x.wanted.Done():
	case <-time.After(leaveWait):
	}
}

// read returns the request's body, without secrets and what the agent may not ask for, and the
// model that it names.
func (x *exchange) read() (*node, *models.Model, error) {
	text := bytes.NewBuffer(make([]byte, 0, min(max(x.r.ContentLength, 0), maxBody)+bytes.MinRead))
	if _, err := text.ReadFrom(http.MaxBytesReader(x.w, x.r.Body, maxBody)); err != nil {
		return nil, nil, fmt.Errorf("cannot read the request: %w", err)
	}
	body, err := parse(text.Bytes())
	if err != nil {
		return nil, nil, fmt.Errorf("the request must be uncompressed JSON: %w", err)
	}
	name := cmp.Or(x.route.model, body.get("model").string())
	if name == "" || strings.Contains(name, ":online") { // That suffix makes OpenRouter search the web.
		return nil, nil, fmt.Errorf("the request must name a model, and %.80q is not one", name)
	}
	m, err := x.config.Models.Resolve(x.provider.Name + "/" + name)
	if err != nil {
		return nil, nil, err
	}
	if _, id, _ := strings.Cut(m.Name, "/"); x.route.model == "" {
		body.set("model", id)
	} else if body.get("model") != nil {
		body.set("model", "models/"+id)
	}
	x.redactor.redact(body, x.route.protocol)
	return body, m, x.policy().restrict(body, x.route.protocol)
}

// policy returns what the agent's rules and budget allow now.
func (x *exchange) policy() policy {
	a := x.config.Agent
	tokens, dollars := a.Account.Caps()
	p := policy{budget: tokens || dollars}
	p.mayFetch = func(url string) bool { return a.Gate.Allows(tool.Effect{Kind: tool.Fetch, Target: url}) }
	// The provider chooses its queries and pages out of sight, so no deny rule could be applied to
	// them, and neither their fees nor their tokens are known in advance.
	p.search = !p.budget && a.Gate.Allows(tool.Effect{Kind: tool.Search}) && !slices.ContainsFunc(a.Runtime.Sites.Gate.Rules.Deny, limitsWeb)
	return p
}

func limitsWeb(rule gate.Rule) bool {
	kind, _, _ := strings.Cut(rule.String(), ":")
	return slices.Contains([]string{"search", "fetch", "net"}, kind)
}

// applyLimits makes the request stay within its reservation and report its usage. It returns once
// the journal has stored the reservation.
func (x *exchange) applyLimits(body *node, attempt *billing.Attempt) error {
	// Mistral refuses this field, and reports usage without it.
	if stream := body.get("stream"); x.route.protocol == chatAPI && stream != nil && string(stream.text) == "true" && x.provider.Name != "mistral" {
		body.object("stream_options").set("include_usage", true)
	}
	if attempt.OutputCap() == 0 {
		return nil
	}
	x.route.setOutputCap(body, attempt.OutputCap(), x.provider.Name)
	if price := attempt.MaxPrice(); price != nil {
		body.object("provider").set("max_price", price)
	}
	return x.config.Agent.Supervisor().Sync()
}

func (x *exchange) forward(m *models.Model, body *node, w http.ResponseWriter) (llm.Relayed, error) {
	req := &llm.EncodedRequest{Path: x.route.path, Header: x.r.Header, Body: body.appendTo(nil)}
	return x.route.relay(x.ctx, x.config.Models.Endpoint(m), req, w)
}

// finish ends the response to a request that was forwarded.
func (x *exchange) finish(result llm.Relayed, err error) {
	status := http.StatusBadRequest
	switch e, _ := errors.AsType[*llm.Error](err); {
	case e == nil:
	case e.Fault == llm.BadKey && e.Status != http.StatusForbidden: // A 403 may concern only one model.
		x.reportRefusal(x.provider.Explain(err))
	case e.Fault == llm.Transient, e.Fault == llm.Unreachable:
		status = http.StatusBadGateway
	}
	switch {
	case result.Broken: // A response that ended normally would look complete.
		panic(http.ErrAbortHandler)
	case !result.Answered:
		x.writeError(x.w, status, x.config.Agent.Runtime.Sites.Redact(err.Error()))
	}
}

// refuse answers a request that the budget did not admit.
func (x *exchange) refuse(err error) {
	if x.wanted.Err() == nil {
		x.reportRefusal(err)
	}
	// The text has no figures, because some programs take a "429" or a "500" in it as a reason to retry.
	x.writeError(x.w, http.StatusBadRequest, "this agent's budget does not allow the request")
}

func (x *exchange) reportRefusal(err error) {
	if x.config.Refused != nil {
		x.config.Refused(err)
	}
}
