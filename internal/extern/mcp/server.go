package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// minStart is the least time that a server gets to start and list its tools.
	minStart = 30 * time.Second

	// handshake is the last version of the protocol that opens with initialize. It
	// is tried first, since older servers hang or die at any other opening.
	handshake = "2025-11-25"
)

// A server is one table of the settings, and the link to it if there is one.
type server struct {
	name     string
	settings Settings
	unset    error // a variable that they need is missing
	host     Host

	links sync.WaitGroup // those that have yet to close

	turn     chan struct{} // a lock that a stopped agent can give up waiting for; it guards the rest
	current  *link
	list     []entry // nil until it is known
	unlisted error   // why it is not
}

func newServer(name string, settings Settings, host Host) *server {
	s := &server{name: name, host: host, turn: make(chan struct{}, 1)}
	s.settings, s.unset = settings.expand(host.Getenv)
	return s
}

// locked runs f in its turn.
func (s *server) locked(ctx context.Context, f func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return f()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// listed returns the server's tools, and starts it only if they are not on disk.
func (s *server) listed(ctx context.Context, insist bool) (list []entry, err error) {
	err = s.locked(ctx, func() error {
		if s.list == nil {
			s.list = s.cached()
		}
		if s.list == nil && (s.unlisted == nil || insist) {
			if err := s.start(ctx); ctx.Err() == nil {
				s.unlisted = err
			}
		}
		if list = s.list; list == nil {
			return errors.Join(s.unlisted, context.Cause(ctx))
		}
		return nil
	})
	return list, err
}

func (s *server) relist(ctx context.Context) (list []entry, err error) {
	err = s.locked(ctx, func() error {
		err := s.start(ctx)
		list = s.list
		return err
	})
	return list, err
}

// start makes sure that there is a current link. The server is locked.
func (s *server) start(ctx context.Context) error {
	if s.unset != nil || s.current != nil && s.current.alive.Err() == nil {
		return s.unset
	}
	patience := minStart
	if s.settings.Timeout != "" {
		patience = max(patience, s.settings.timeout())
	}
	ctx, cancel := within(ctx, patience)
	defer cancel()
	err := s.join(ctx, handshake)
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
		return s.join(ctx, "")
	}
	return err
}

// join makes a link that speaks this version of the protocol, or with "" the latest that both know.
func (s *server) join(ctx context.Context, version string) error {
	l, err := s.open()
	if err != nil {
		return err
	}
	list, err := l.connect(ctx, version)
	s.links.Go(l.closeWhenIdle)
	if err != nil {
		l.retire()
		return l.explain(ctx, err)
	}
	s.current, s.list = l, list
	s.store(list)
	return nil
}

func (s *server) retireCurrent() {
	_ = s.locked(context.Background(), func() error {
		if s.current != nil {
			s.current.retire()
		}
		return nil
	})
}

// call calls the tool that was offered as e.
func (s *server) call(ctx context.Context, e entry, args any) (*sdk.CallToolResult, error) {
	result, err := s.attempt(ctx, e, args)
	if errors.Is(err, errRetired) || errors.Is(err, sdk.ErrSessionMissing) { // the call has not been read
		return s.attempt(ctx, e, args)
	}
	return result, err
}

func (s *server) attempt(ctx context.Context, e entry, args any) (*sdk.CallToolResult, error) {
	var l *link
	err := s.locked(ctx, func() error {
		if err := s.start(ctx); err != nil {
			return fmt.Errorf("it did not start: %w", err)
		}
		// The gate has judged the call by a list that may be older.
		if !slices.ContainsFunc(s.list, func(now entry) bool { return now.Name == e.Name && (now.ReadOnly || !e.ReadOnly) }) {
			return errors.New("this tool has been removed or changed since it was offered, so nothing ran; go on without it")
		}
		l = s.current
		return nil
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := within(ctx, s.settings.timeout())
	defer cancel()
	return l.call(ctx, &sdk.CallToolParams{Name: e.Name, Arguments: args})
}

var errSilent = errors.New("no answer")

func within(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, d, fmt.Errorf("%w within %v (see its timeout setting)", errSilent, d))
}
