package cadre

import (
	"net/http"
	"path/filepath"

	"github.com/cadre/cadre/internal/extern/wasm"
	"github.com/cadre/cadre/internal/tools/web"
)

// plugins returns the session's host for them, which closes with it.
func (s *Session) plugins(fetcher *web.Web) *wasm.Host {
	host := wasm.New(wasm.Config{
		Cache: filepath.Join(s.project.dirs.State, "plugins"), Disabled: s.project.settings.Disable,
		Plan: func(req *http.Request) (wasm.Request, error) { return fetcher.Plan(req) },
	})
	s.closers = append(s.closers, host.Close)
	return host
}
