package remote

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// A Handler answers one call. Its error means that it can answer no more.
type Handler func(ctx context.Context, op string, in io.Reader, out io.Writer) error

// Serve makes this process a runner. It returns nil once stdin or ctx has
// ended, or else the first error of handle.
func Serve(ctx context.Context, handle Handler) error {
	// Unhandled, it would end the process before it had tidied up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return serve(ctx, pipe{bufio.NewReaderSize(os.Stdin, 16<<10), os.Stdout, func() {}}, handle)
}

func serve(parent context.Context, conn net.Conn, handle Handler) error {
	// The first line break ends whatever a login script has printed.
	if _, err := fmt.Fprintf(conn, "\n%s%s\n", greeting, Protocol); err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(parent)
	defer end(nil)
	server := &http.Server{
		Protocols:   plainHTTP2(),
		HTTP2:       &http.HTTP2Config{MaxConcurrentStreams: 10_000},
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				end(nil)
			}
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := handle(r.Context(), strings.TrimPrefix(r.URL.Path, "/"), r.Body, w); err != nil && r.Context().Err() == nil {
				end(err)
				panic(http.ErrAbortHandler) // so that half a reply does not pass for a whole one
			}
		}),
	}
	_ = server.Serve(&single{conn}) // it returns at once, and leaves the connection to be served
	<-ctx.Done()
	if err := context.Cause(ctx); parent.Err() == nil && !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func plainHTTP2() *http.Protocols {
	p := new(http.Protocols)
	p.SetUnencryptedHTTP2(true)
	return p
}

// A single is a listener with one connection to give.
type single struct{ conn net.Conn }

func (s *single) Accept() (conn net.Conn, err error) {
	if conn, s.conn = s.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*single) Close() error   { return nil }
func (*single) Addr() net.Addr { return stdio }

var stdio = &net.UnixAddr{Name: "stdio", Net: "pipe"}

// A pipe is two streams as a connection, without deadlines.
type pipe struct {
	io.Reader
	io.Writer
	close func()
}

func (p pipe) Close() error                   { p.close(); return nil }
func (pipe) LocalAddr() net.Addr              { return stdio }
func (pipe) RemoteAddr() net.Addr             { return stdio }
func (pipe) SetDeadline(time.Time) error      { return nil }
func (pipe) SetReadDeadline(time.Time) error  { return nil }
func (pipe) SetWriteDeadline(time.Time) error { return nil }
