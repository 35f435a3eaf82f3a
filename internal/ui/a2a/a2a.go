// Package a2a publishes a project's exposed agents over A2A, each at /a2a/NAME.
// A task is a job in a session, and the tasks of one context share that session.
// Whoever mounts a [Server] checks tokens and bounds bodies.
//
// A Server is safe for concurrent use.
package a2a

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/cadre/cadre"
)

// A Server is an [http.Handler] for the paths under /a2a/.
type Server struct {
	http.Handler
	opts    cadre.Options
	version string
	ctx     context.Context // of every job
	stop    context.CancelFunc
	jobs    sync.WaitGroup

	mu     sync.Mutex
	agents map[string]http.Handler
}

// New returns a server whose sessions are opened with opts.
func New(opts cadre.Options, version string) *Server {
	mux := http.NewServeMux()
	s := &Server{Handler: mux, opts: opts, version: version, agents: map[string]http.Handler{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	mux.HandleFunc("GET /a2a/{agent}/.well-known/agent-card.json", s.exposed(s.card))
	mux.HandleFunc("POST /a2a/{agent}", s.exposed(s.call))
	return s
}

// Close interrupts every task, and waits for their sessions to be saved.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.jobs.Wait()
}

// exposed looks at the roster as it is now. An agent that is not exposed is not there.
func (s *Server) exposed(serve func(*http.Request, cadre.AgentInfo) http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		project, err := cadre.Load(s.opts)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		agents := project.Agents().Agents
		project.Close()
		i := slices.IndexFunc(agents, func(a cadre.AgentInfo) bool { return a.Name == r.PathValue("agent") })
		if i < 0 || !agents[i].Exposed || agents[i].Callers != nil {
			http.Error(w, "no such agent is published; GET /subagents lists them", http.StatusNotFound)
			return
		}
		serve(r, agents[i]).ServeHTTP(w, r)
	}
}

func (s *Server) card(r *http.Request, a cadre.AgentInfo) http.Handler {
	at := url.URL{Scheme: "http", Host: r.Host, Path: "/a2a/" + a.Name}
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		at.Scheme = "https"
	}
	description := cmp.Or(a.Description, a.Name)
	return a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
		Name: a.Name, Description: description, Version: s.version,
		SupportedInterfaces:  []*a2a.AgentInterface{a2a.NewAgentInterface(at.String(), a2a.TransportProtocolJSONRPC)},
		Capabilities:         a2a.AgentCapabilities{Streaming: true},
		DefaultInputModes:    []string{"text/plain", "application/json"},
		DefaultOutputModes:   []string{"text/plain"},
		Skills:               []a2a.AgentSkill{{ID: a.Name, Name: a.Name, Description: description, Tags: []string{"cadre"}}},
		SecuritySchemes:      a2a.NamedSecuritySchemes{"bearer": a2a.HTTPAuthSecurityScheme{Scheme: "Bearer"}},
		SecurityRequirements: a2a.SecurityRequirementsOptions{{"bearer": {}}},
	})
}

// call returns the agent's own handler, so that its tasks and contexts are no other's.
func (s *Server) call(_ *http.Request, a cadre.AgentInfo) http.Handler {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.agents[a.Name] == nil {
		x := &executor{server: s, agent: a.Name, store: &store{tasks: map[a2a.TaskID]*stored{}}, live: map[string]*job{}}
		handler := a2asrv.NewHandler(x, a2asrv.WithTaskStore(x.store), a2asrv.WithLogger(slog.New(slog.DiscardHandler)))
		s.agents[a.Name] = a2asrv.NewJSONRPCHandler(handler, a2asrv.WithTransportKeepAlive(15*time.Second))
	}
	return s.agents[a.Name]
}
