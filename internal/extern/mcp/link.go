package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A wire carries the messages of one link.
type wire interface {
	sdk.Transport
	// expect says that a request is about to be sent.
	expect()
	// explain adds to the error of a broken link what the wire knows of the cause.
	explain(error) error
	// cut ends the server, or the connections to it.
	cut()
}

// A link is one run of a server. Once it is retired it gets no new calls, and
// closes after the last of those that it has, so that one call's fault spares the others.
type link struct {
	wire    wire
	session *sdk.ClientSession // nil if it never came about
	alive   context.Context
	retire  context.CancelFunc

	calls   sync.RWMutex   // each call holds it to read
	workers sync.WaitGroup // they end once the wire is cut
}

func (s *server) open() (l *link, err error) {
	l = new(link)
	if s.settings.URL != "" {
		l.wire = dial(s.settings)
	} else if l.wire, err = launch(s.settings, s.host); err != nil {
		return nil, err
	}
	l.alive, l.retire = context.WithCancel(context.Background())
	return l, nil
}

// connect returns the server's tools.
func (l *link) connect(ctx context.Context, version string) (_ []entry, err error) {
	// With no capabilities, a server asks for nothing: no model, no roots, no person.
	client := sdk.NewClient(&sdk.Implementation{Name: "cadre", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	if l.session, err = client.Connect(ctx, l.wire, &sdk.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		return nil, err
	}
	l.workers.Go(func() {
		_ = l.session.Wait() // the calls that it cuts short get the error
		l.retire()
	})
	return listTools(ctx, l.session)
}

var errRetired = errors.New("it ended before the call, so nothing ran")

func (l *link) call(ctx context.Context, params *sdk.CallToolParams) (*sdk.CallToolResult, error) {
	l.calls.RLock()
	defer l.calls.RUnlock()
	if l.alive.Err() != nil {
		return nil, errRetired
	}
	l.wire.expect()
	result, err := l.session.CallTool(ctx, params)
	if err == nil {
		return result, nil
	}
	stopped := ctx.Err() != nil && !errors.Is(context.Cause(ctx), errSilent)
	if stopped {
		return nil, errors.New("the call was canceled, and may have done part of its work")
	}
	// The library's own faults are of this type too, but lie deeper.
	if refusal, ok := errors.Unwrap(err).(*jsonrpc.Error); ok { //nolint:errorlint // as above
		return nil, refusal // the server is well, and says no
	}
	l.retire()
	return nil, fmt.Errorf("%w\nThe call may have done part of its work. The next call starts the server afresh", l.explain(ctx, err))
}

// explain turns the error of a broken link into one that a person can act on.
func (l *link) explain(ctx context.Context, err error) error {
	switch request, unsent := errors.AsType[*url.Error](err); {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, io.EOF):
		err = errors.New("it has ended")
	case unsent:
		err = request.Err // without the URL, which may hold a token
	}
	return l.wire.explain(err)
}

func (l *link) closeWhenIdle() {
	<-l.alive.Done()
	l.calls.Lock()
	defer l.calls.Unlock()
	if l.session != nil {
		_ = l.session.Close() // nothing more is wanted of it
	}
	l.wire.cut()
	l.workers.Wait()
}
