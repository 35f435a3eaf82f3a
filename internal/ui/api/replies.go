package api

import (
	"bytes"
	"context"
	"net/http"
	"sync"
)

const (
	keyHeader = "Idempotency-Key"
	maxKey    = 200
	// keptReplies is how many of the latest keys the server remembers.
	keptReplies = 256
)

// A replyStore keeps the replies to POST requests that have an Idempotency-Key, so that a
// client whose connection broke can learn the outcome, and no request is carried out twice.
type replyStore struct {
	mu    sync.Mutex
	byKey map[string]*keptReply
	keys  []string // the oldest first
}

// A keptReply is a [http.ResponseWriter] that copies what is written to it.
type keptReply struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
	done   chan struct{} // closed once status and body are complete
}

func (k *keptReply) WriteHeader(status int) {
	k.status = status
	k.ResponseWriter.WriteHeader(status)
}

func (k *keptReply) Write(data []byte) (int, error) {
	k.body.Write(data)
	_, _ = k.ResponseWriter.Write(data) // if the client has gone, it can ask for the copy
	return len(data), nil
}

// Unwrap is for [http.ResponseController].
func (k *keptReply) Unwrap() http.ResponseWriter { return k.ResponseWriter }

// once passes the first request with each key to next, and gives later ones the same reply.
// The first request continues if its client leaves, until server ends.
func (s *replyStore) once(server context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get(keyHeader)
		if key == "" || r.Method != http.MethodPost {
			next.ServeHTTP(w, r)
			return
		} else if len(key) > maxKey {
			problem(http.StatusUnprocessableEntity, "%s is longer than %d bytes", keyHeader, maxKey).ServeHTTP(w, r)
			return
		}
		if reply, first := s.claim(key); first {
			defer close(reply.done)
			reply.ResponseWriter = w
			next.ServeHTTP(reply, r.WithContext(server))
			reply.ResponseWriter = nil
		} else if await(r.Context(), reply.done) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(reply.status)
			_, _ = w.Write(reply.body.Bytes()) // it fails only if the client has gone
		} else {
			panic(http.ErrAbortHandler) // returning would send an empty 200
		}
	})
}

// claim returns the reply for key, and reports whether the caller must write it.
func (s *replyStore) claim(key string) (reply *keptReply, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if reply := s.byKey[key]; reply != nil {
		return reply, false
	}
	if len(s.keys) == keptReplies {
		delete(s.byKey, s.keys[0])
		s.keys = s.keys[1:]
	}
	reply = &keptReply{status: http.StatusInternalServerError, done: make(chan struct{})}
	put(&s.byKey, key, reply)
	s.keys = append(s.keys, key)
	return reply, true
}

type outcomeRequest struct {
	Key string `header:"Idempotency-Key" required:"true"`
}

// routeOutcome adds the route with which a client asks what became of an earlier request. For a
// known key, [replyStore.once] replies, so the handler runs only if that request never arrived. The
// handler's error is kept under the key, so the request is not carried out if it arrives late.
func routeOutcome(rt router, _ *pool) {
	handle(rt, operation("POST /v1/outcome", "outcome", "Get the reply to an earlier request with the same Idempotency-Key"), func(context.Context, *outcomeRequest) (Done, error) {
		return Done{}, problem(http.StatusFailedDependency, "the server has no record of a request with this %s", keyHeader)
	})
}
