package models

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
)

func newClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// A wave ends its requests together, and wants each connection back for the next turn.
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, 1<<16
	// These hold only headers, since bodies pass them by, and a wide tree has thousands of connections.
	transport.ReadBufferSize, transport.WriteBufferSize = 1<<10, 1<<10
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		c, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return thriftyConn{c}, nil
	}
	return &http.Client{Transport: transport}
}

// A thriftyConn copies request bodies through shared buffers. net/http would
// make one for each request, which was a fifth of all that a run allocated.
type thriftyConn struct{ net.Conn }

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (c thriftyConn) ReadFrom(r io.Reader) (int64, error) {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, r, buffer[:])
}
