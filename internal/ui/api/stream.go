package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

const (
	eventStream = "text/event-stream"
	heartbeat   = 15 * time.Second
)

// A stream sends server-sent events. Once the client has gone, writes are dropped and the request's context ends.
type stream struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

// streaming describes a route that sends events, whose data is one of values.
func (rt router) streaming(op huma.Operation, payloads ...*huma.Schema) huma.Operation {
	data := &huma.Schema{AnyOf: payloads}
	field := &huma.Schema{Type: huma.TypeString, Extensions: map[string]any{"contentMediaType": "application/json", "contentSchema": data}}
	message := &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{"data": field}}
	op.Responses = map[string]*huma.Response{"200": {Description: "Server-sent events", Content: map[string]*huma.MediaType{eventStream: {Schema: message}}}}
	return op
}

// A feed writes events to a stream until its context ends or it has no more.
type feed func(context.Context, *stream) error

// respond returns a response that runs the feeds concurrently until the first one ends, and then calls done.
func respond(done func(), feeds ...feed) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(hc huma.Context) {
		defer done()
		hc.SetHeader("Content-Type", eventStream)
		hc.SetHeader("X-Accel-Buffering", "no") // otherwise nginx holds events back
		hc.SetStatus(http.StatusOK)
		_, w := humago.Unwrap(hc)
		out := &stream{w: w}
		out.flush()
		ctx, cancel := context.WithCancel(hc.Context())
		defer cancel()
		var wg sync.WaitGroup
		for _, f := range feeds {
			wg.Go(func() {
				defer cancel()
				if err := f(ctx, out); err != nil {
					out.send("error", Problem{Message: err.Error()})
				}
			})
		}
		out.sendHeartbeats(ctx)
		wg.Wait()
	}}
}

// sendHeartbeats keeps proxies from closing a quiet stream, and lets the client notice a dead one.
func (s *stream) sendHeartbeats(ctx context.Context) {
	for sleep(ctx, heartbeat) {
		s.printf(":\n\n")
		s.flush()
	}
}

func (s *stream) send(name string, value any) {
	data, _ := json.Marshal(value) // the values are our own types, which can all be encoded
	s.printf("event: %s\ndata: %s\n\n", name, data)
}

func (s *stream) printf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintf(s.w, format, args...)
}

func (s *stream) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = http.NewResponseController(s.w).Flush() // a failure ends the request's context
}
