package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
)

// Mount serves h at pattern, behind the token and within the limits on bodies.
// Its requests outlast the jobs, so that they can tell how those ended.
func (s *Server) Mount(pattern string, h http.Handler) {
	s.mux.Handle(pattern, s.authorized(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
		if errors.As(err, new(*http.MaxBytesError)) {
			problem(http.StatusRequestEntityTooLarge, "the body is too large; the limit is %d MiB", maxBody>>20).ServeHTTP(w, r)
			return
		} else if err != nil {
			problem(http.StatusRequestTimeout, "the whole body has not come within %v", readTimeout).ServeHTTP(w, r)
			return
		}
		ctx, leave := context.WithCancel(context.WithoutCancel(r.Context()))
		defer leave()
		context.AfterFunc(r.Context(), func() {
			if s.ctx.Err() == nil {
				leave()
			}
		})
		r = r.WithContext(ctx)
		r.Body = io.NopCloser(bytes.NewReader(body))
		h.ServeHTTP(w, r)
	})))
}
