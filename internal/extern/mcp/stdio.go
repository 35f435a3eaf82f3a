package mcp

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cadre/cadre/internal/workspace"
)

const (
	maxMessage = 16 << 20
	maxFlow    = 4 * maxMessage // bytes that a server may send between two requests

	// linger is how long the stderr of a server that has failed is awaited.
	linger = 200 * time.Millisecond
	// clogged is how long a server may leave its input unread, once the pipe is full.
	clogged = 5 * time.Second
)

// A pipe is the wire to a server that cadre has started.
type pipe struct {
	*workspace.Peer
	flow    atomic.Int64
	tail    workspace.Tail // of its stderr, and of what is no message
	drained chan struct{}
}

func launch(s Settings, host Host) (*pipe, error) {
	env := slices.Clone(host.Env)
	for key, value := range s.Env {
		env = append(env, key+"="+value)
	}
	peer, err := workspace.StartPeer(s.Command, env, host.Dir)
	if err != nil {
		return nil, err
	}
	p := &pipe{Peer: peer, drained: make(chan struct{})}
	go func() {
		defer close(p.drained)
		_, _ = io.Copy(&p.tail, p.Stderr) // until it ends, or is cut
	}()
	return p, nil
}

func (p *pipe) Connect(ctx context.Context) (sdk.Connection, error) {
	return (&sdk.IOTransport{Reader: io.NopCloser(&messages{from: bufio.NewReader(p), other: &p.tail}), Writer: p, MaxLineLength: maxMessage}).Connect(ctx)
}

func (p *pipe) Read(b []byte) (int, error) {
	n, err := p.Stdout.Read(b)
	if p.flow.Add(int64(n)) > maxFlow {
		return 0, fmt.Errorf("it has sent over %d MiB unasked", maxFlow>>20)
	}
	return n, err
}

// Write has a deadline, since no context can end it.
func (p *pipe) Write(b []byte) (int, error) {
	_ = p.Stdin.SetWriteDeadline(time.Now().Add(clogged)) // Windows has none
	return p.Stdin.Write(b)
}

func (p *pipe) Close() error { return p.Stdin.Close() }

func (p *pipe) expect() { p.flow.Store(0) }

func (p *pipe) explain(err error) error {
	select {
	case <-p.drained:
	case <-time.After(linger):
	}
	if words := p.tail.String(); words != "" {
		return fmt.Errorf("%w; its stderr ends with:\n%s", err, words)
	}
	return err
}

func (p *pipe) cut() {
	p.Stop()
	p.Stdout.Close()
	p.Stderr.Close()
	<-p.drained
}

// messages reads the lines that may be JSON-RPC. A banner or a stray print goes
// to other, since it would end the connection for every agent that shares it.
type messages struct {
	from  *bufio.Reader
	other io.Writer

	rest          []byte
	midLine, skip bool
}

func (m *messages) Read(b []byte) (int, error) {
	for len(m.rest) == 0 {
		part, err := m.from.ReadSlice('\n')
		if len(part) == 0 {
			return 0, err
		}
		if !m.midLine {
			m.skip = !bytes.HasPrefix(bytes.TrimLeft(part, " \t["), []byte("{"))
		}
		if m.midLine = err != nil; m.skip {
			_, _ = m.other.Write(part)
		} else {
			m.rest = part
		}
	}
	n := copy(b, m.rest)
	m.rest = m.rest[n:]
	return n, nil
}
