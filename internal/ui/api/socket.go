package api

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/cadre/cadre"
)

const (
	suffix        = ".sock"
	maxSocketPath = 103 // on macOS; Linux allows a few more
)

// Serve serves s on a socket in dir, which only its owner may enter, until stop is called.
func Serve(dir string, s *cadre.Session) (stop func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, s.ID()+suffix)
	remove(path) // left by a crash, since this process owns the session
	listener, err := listen(path)
	if err != nil {
		remove(path)
		return nil, err
	}
	stopServing := serveOn(listener, func() http.Handler {
		rt := newRouter()
		routeLive(rt, alone{s})
		return rt
	})
	return func() {
		stopServing()
		remove(path)
	}, nil
}

// alone is a crew of one session.
type alone struct{ session *cadre.Session }

func (a alone) working() []*cadre.Session { return []*cadre.Session{a.session} }

func (a alone) withID(id string) (*cadre.Session, error) {
	if id != a.session.ID() {
		return nil, problem(http.StatusNotFound, "this socket serves only session %s", a.session.ID())
	}
	return a.session, nil
}

// serveOn builds its handler at the first request, which most runs never get.
func serveOn(listener net.Listener, build func() http.Handler) (stop func()) {
	handler := sync.OnceValue(build)
	server := &http.Server{ReadTimeout: readTimeout, IdleTimeout: idleConnection}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) })
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = server.Serve(listener) // it returns once shut down
	}()
	return func() {
		shutDown(server) // the request that has stopped the whole tree is still owed its response
		<-done
	}
}

// listen makes path a link to a socket in a private temporary folder, if it is too long to be one itself.
func listen(path string) (net.Listener, error) {
	if len(path) > maxSocketPath {
		temp, err := os.MkdirTemp("/tmp", "cadre-")
		if err != nil {
			return nil, err
		}
		short := filepath.Join(temp, "api"+suffix)
		if err := os.Symlink(short, path); err != nil {
			return nil, err
		}
		path = short
	}
	listener, err := net.Listen("unix", path)
	if err == nil {
		err = os.Chmod(path, 0o600)
	}
	return listener, err
}

// target returns the socket that path is or links to.
func target(path string) string {
	if short, err := os.Readlink(path); err == nil {
		return short
	}
	return path
}

func remove(path string) {
	if short := target(path); short != path {
		os.Remove(short)
		os.Remove(filepath.Dir(short))
	}
	os.Remove(path)
}
