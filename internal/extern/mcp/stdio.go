package mcp

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cadre/cadre/internal/workspace"
)

const (
	maxMessage = 16 << 20
	maxFlow    = 4 * maxMessage // bytes that a server may send between two requests
	maxTail    = 2 << 10        // bytes of its stderr

	// linger is how long the stderr of a server that has failed is awaited.
	linger = 200 * time.Millisecond
	// clogged is how long a server may leave its input unread, once the pipe is full.
	clogged = 5 * time.Second
)

// A pipe is the wire to a server that cadre has started.
type pipe struct {
	*workspace.Peer
	flow    atomic.Int64
	drained chan struct{}

	mu   sync.Mutex
	tail []byte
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
	go p.drain()
	return p, nil
}

func (p *pipe) Connect(ctx context.Context) (sdk.Connection, error) {
	return (&sdk.IOTransport{Reader: io.NopCloser(&messages{from: bufio.NewReader(p), other: p.keep}), Writer: p, MaxLineLength: maxMessage}).Connect(ctx)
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

func (p *pipe) drain() {
	defer close(p.drained)
	b := make([]byte, 32<<10)
	for {
		n, err := p.Stderr.Read(b)
		if err != nil {
			return
		}
		p.keep(b[:n])
	}
}

func (p *pipe) keep(words []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tail = append(p.tail, words...)
	p.tail = slices.Delete(p.tail, 0, max(len(p.tail)-maxTail, 0))
}

func (p *pipe) lastWords() string {
	select {
	case <-p.drained:
	case <-time.After(linger):
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	text := string(p.tail)
	if len(text) == maxTail { // half a secret would not be known for one
		text = text[strings.IndexAny(text, " \n")+1:]
	}
	return strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD"))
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
	other func([]byte)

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
			m.other(part)
		} else {
			m.rest = part
		}
	}
	n := copy(b, m.rest)
	m.rest = m.rest[n:]
	return n, nil
}
