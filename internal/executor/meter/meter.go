// Package meter serves a model provider's API to another program, such as an external coding agent,
// within an agent's rules and budget. The program gets a token in place of the provider's key. Each
// of its requests is restricted, cleared of secrets, charged to the budget, and forwarded with the real key.
//
// Only inference and token counting are served, over Anthropic's Messages, OpenAI's Responses and
// Chat Completions, and Gemini's generateContent.
package meter

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/internal/models"
)

// usageWait is how long a request goes on after its program has left. A program often leaves as
// soon as it has the reply's last event, and a request that is cut off before its usage has been
// read costs its whole reservation.
const usageWait = time.Second

// leaveWait is how long a program has to give up a response that is being withheld.
const leaveWait = 30 * time.Second

var errLeft = errors.New("the program left before the reply ended")

// Config configures a [Handler].
type Config struct {
	// Agent is the agent whose rules apply and whose budget pays.
	Agent  *executor.Agent
	Models *models.Registry
	// Provider is the name of the provider that requests are forwarded to.
	Provider string
	// Refused, if not nil, is called when the agent cannot go on: its budget is used up, which is a
	// [*limit.Exceeded], the budget cannot bound its model, or the provider refuses the key. Some
	// programs present an API's error as their answer, so the caller should end the agent with err.
	Refused func(err error)
	// CallDenied, if not nil, is called when the model has put the marker of a secret in a call. The
	// program does not get that call, and the caller should cancel its turn and tell the model why.
	CallDenied func()
}

// A Handler serves one provider's API to one agent's program.
type Handler struct {
	config   Config
	provider *models.Provider
	token    string

	redactor redactor
	counted  counted
	cutOff   atomic.Bool // the latest reply reached its output cap

	// open ends when the handler is closed or the agent ends. A request joins requests only while
	// it holds mu and open has not ended.
	open     context.Context
	close    context.CancelFunc
	mu       sync.Mutex
	requests sync.WaitGroup
}

// HasKey reports whether cadre holds a key for the provider, and can serve its API.
func HasKey(registry *models.Registry, provider string) bool {
	p, err := findProvider(registry, provider)
	return err == nil && p.HasKey()
}

func findProvider(registry *models.Registry, name string) (*models.Provider, error) {
	p, err := registry.Provider(name)
	if err == nil && (p.IsCloud() || protocolOf(p) == nil) {
		return nil, fmt.Errorf("cadre cannot serve the API of %s to another program; use a provider with Anthropic's, OpenAI's or Gemini's own protocol", p.Name)
	}
	return p, err
}

// New returns a handler with a new token. The caller must call Close before the agent ends.
func New(c Config) (*Handler, error) {
	p, err := findProvider(c.Models, c.Provider)
	if err != nil {
		return nil, err
	}
	h := &Handler{config: c, provider: p, token: "cadre-" + rand.Text()}
	h.redactor.scan, h.redactor.replacements = c.Agent.Runtime.Sites.Redact, map[uint64][]byte{}
	h.open, h.close = context.WithCancel(c.Agent.Context())
	return h, nil
}

// Token returns the value that the program must send as its API key.
func (h *Handler) Token() string { return h.token }

// Exempt tells h of a prompt that the program is given. Like a model's prompt, it is sent on unchanged.
func (h *Handler) Exempt(prompt string) { h.redactor.exempt(prompt) }

// Close revokes the token, and returns once each request in progress has ended and been billed.
// Those requests are cut off after a second, or at once if the agent has been stopped.
func (h *Handler) Close() {
	h.mu.Lock()
	h.close()
	h.mu.Unlock()
	h.requests.Wait()
}

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !h.admit(r) {
		h.writeError(w, http.StatusUnauthorized, "the token is wrong, or its agent has ended")
		return
	}
	defer h.requests.Done()
	route, ok := routeOf(r.URL)
	if !ok || r.Method != http.MethodPost || !slices.Contains(route.providers, h.provider.Protocol) {
		h.writeError(w, http.StatusNotFound, "only inference and token counting are served here")
		return
	}
	x := &exchange{Handler: h, route: route, w: w, r: r}
	defer x.watch()()
	x.serve()
}

// admit reports whether r has the token of a live agent. If so, it adds r to the requests in progress.
func (h *Handler) admit(r *http.Request) bool {
	offered := []string{
		r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "),
		cmp.Or(r.Header.Get("X-Goog-Api-Key"), r.URL.Query().Get("key")),
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	ok := h.open.Err() == nil && slices.ContainsFunc(offered, func(token string) bool {
		return subtle.ConstantTimeCompare([]byte(token), []byte(h.token)) == 1
	})
	if ok {
		h.requests.Add(1)
	}
	return ok
}

// writeError answers with an error of cadre's own, in the provider's format. Clients repeat a
// request only after a 408, a 409, a 429 or a 5xx, so a refusal must have another status.
func (h *Handler) writeError(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	if status < http.StatusInternalServerError {
		w.Header().Set("X-Should-Retry", "false")
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(protocolOf(h.provider).errorBody(status, "cadre: "+message)) // The program may have left.
}
