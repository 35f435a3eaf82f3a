package api

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/cadre/cadre"
)

const (
	idleConnection = 2 * time.Minute
	// shutdownTimeout is how long requests in flight get to finish when a server shuts down.
	shutdownTimeout = 3 * time.Second
)

// Config says what a server runs, and who may use it.
type Config struct {
	// Options apply to every session, except that Dir is the workspace's.
	Options cadre.Options
	// Workspaces must have at least one member. The first is the default.
	Workspaces []Workspace
	Token      string
	// Hosts are the names by which a proxy may reach a server that listens on loopback.
	Hosts []string
	// Idle is how long an idle session stays open.
	Idle time.Duration
	// Console serves every path that is not the API's. It needs no token.
	Console http.Handler
}

// A Server runs sessions for HTTP clients.
type Server struct {
	pool  *pool
	guard guard
	mux   http.ServeMux

	replies replyStore
}

// NewServer returns a server. The caller must call its Serve method, which also releases it.
func NewServer(c Config) (_ *Server, err error) {
	for i, w := range c.Workspaces {
		if c.Workspaces[i].history, err = cadre.OpenHistory(c.optionsIn(w)); err != nil {
			return nil, err
		}
		c.Workspaces[i].external = &externalSessions{history: c.Workspaces[i].history}
	}
	return &Server{pool: newPool(c), guard: guard{c.Token, c.Hosts}}, nil
}

// Serve answers requests until ctx ends. Then it interrupts every job, and closes every session.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:     s.guard.checkOrigin(listener.Addr(), s.handler()),
		ReadTimeout: readTimeout,
		IdleTimeout: idleConnection,
		BaseContext: func(net.Listener) context.Context { return s.pool.ctx },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case <-ctx.Done():
	case err := <-failed:
		failed <- err
	}
	s.pool.interruptJobs()
	shutDown(server)
	s.pool.closeAll()
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func shutDown(server *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		server.Close()
	}
}

func (s *Server) handler() http.Handler {
	rt, description := s.routes(), sync.OnceValue(func() []byte { return s.routes().describe() })
	rt.mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(description()) // it fails only if the client has gone
	})
	s.mux.Handle("/healthz", rt)
	for _, pattern := range []string{"/subagents", "/subagents/", "/openapi.json", "/metrics"} {
		s.mux.Handle(pattern, s.guard.checkToken(rt))
	}
	s.mux.Handle("/v1/", s.guard.checkToken(s.replies.once(s.pool.ctx, rt)))
	s.mux.Handle("/", s.pool.config.Console)
	return &s.mux
}

func (s *Server) routes() router {
	rt := newRouter()
	rt.UseMiddleware(s.pool.metrics.countRequest)
	health := operation("GET /healthz", "health", "Check that the server is up")
	health.Security = []map[string][]string{}
	handle(rt, health, func(context.Context, *struct{}) (Done, error) { return Done{true}, nil })
	handle(rt, operation("GET /v1/workspaces", "list_workspaces", "List the workspaces"), s.pool.config.listWorkspaces)

	routeSubagents(rt, s.pool)
	routeLive(rt, s.pool)
	for _, route := range []func(router, *pool){
		routeSessions, routeAgents, routeReviews, routeCommands, routeBranches, routeApprovals, routeEvents, routeWatch, routeMetrics,
		routeWithdraw, routeOutcome,
	} {
		route(rt, s.pool)
	}
	return rt
}
