package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cadre/cadre/internal/netaddr"
	"github.com/cadre/cadre/internal/process"
	"github.com/cadre/cadre/internal/proxy"
)

// A loopback is the network that sandboxed commands see. Cadre can listen and connect in it.
// The zero value is the host's own network.
type loopback struct {
	// namespace is the Linux network namespace, or nil.
	namespace *os.File
	// control moves a new socket into the namespace. It is a [net.Dialer.Control] function.
	control func(network, address string, c syscall.RawConn) error

	// hostPorts has the listeners that lead to the same ports of the host.
	hostPorts []net.Listener
	// users counts the agents that have joined the loopback. The lock of [loopbacks] guards it.
	users int
	// launcher, if it is not nil, has a reaper that runs in the namespace, and belongs to no agent yet.
	launcher atomic.Pointer[process.Launcher]
}

func (l *loopback) listen(addr netip.Addr, port uint16) (net.Listener, error) {
	return (&net.ListenConfig{Control: l.control}).Listen(context.Background(), "tcp", netip.AddrPortFrom(addr, port).String())
}

// listenLocalhost listens on both addresses of localhost, or only on IPv4 if the system has no IPv6.
func (l *loopback) listenLocalhost(port uint16) ([]net.Listener, error) {
	v4, err := l.listen(localhostV4(), port)
	if err != nil {
		return nil, err
	}
	v6, err := l.listen(netip.IPv6Loopback(), portOf(v4))
	switch {
	case err == nil:
		return []net.Listener{v4, v6}, nil
	case isInUse(err):
		v4.Close()
		return nil, err
	}
	return []net.Listener{v4}, nil
}

// forwardTo joins the connections of listeners to port at one of addrs in l, until the listeners are closed.
func (l *loopback) forwardTo(addrs []netip.Addr, port uint16, listeners []net.Listener) {
	dial := (&netaddr.Network{Dial: (&net.Dialer{Control: l.control}).DialContext}).DialOnly(addrs)
	for _, listener := range listeners {
		go proxy.Forward(listener, func(ctx context.Context) (net.Conn, error) { return dial(ctx, "tcp", fmt.Sprint(":", port)) })
	}
}

// openHostPorts makes ports of the host's loopback reachable at the same addresses in l.
func (l *loopback) openHostPorts(ports []uint16) error {
	if l.namespace == nil {
		return nil
	}
	for _, port := range ports {
		listeners, err := l.listenLocalhost(port)
		if err != nil {
			return fmt.Errorf("cannot open port %d in the sandbox: %w", port, err)
		}
		l.hostPorts = append(l.hostPorts, listeners...)
		new(loopback).forwardTo(netaddr.Literal("localhost"), port, listeners)
	}
	return nil
}

// usable reports whether cadre can still enter l. It cannot if the keeper has been killed.
func (l *loopback) usable() bool {
	listener, err := l.listen(localhostV4(), 0)
	return err == nil && listener.Close() == nil
}

func (l *loopback) close() {
	if launcher := l.launcher.Swap(nil); launcher != nil {
		launcher.Close()
	}
	closeListeners(l.hostPorts)
	l.namespace.Close()
}

func localhostV4() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

func portOf(l net.Listener) uint16 { return l.Addr().(*net.TCPAddr).AddrPort().Port() }

func closeListeners(listeners []net.Listener) {
	for _, l := range listeners {
		l.Close()
	}
}

// loopbacks has the loopbacks that agents share.
type loopbacks struct {
	mu     sync.Mutex
	shared map[string]*loopback
	// unused, if it is not nil, is a loopback that no agent has had yet.
	unused atomic.Pointer[loopback]
}

// create returns a loopback that no agent has had, or nil if the backend gives commands no network.
func (ls *loopbacks) create(b backend) (*loopback, error) {
	if l := ls.unused.Swap(nil); l != nil {
		if l.usable() {
			return l, nil
		}
		l.close()
	}
	return b.newLoopback()
}

// closeUnused closes the loopback that no agent has had, if there is one.
func (ls *loopbacks) closeUnused() {
	if l := ls.unused.Swap(nil); l != nil {
		l.close()
	}
}

// join returns the loopback that agents share under key, or a private one if key is empty. It
// returns nil if the backend gives commands no network. Otherwise the caller must call leave.
func (ls *loopbacks) join(b backend, key string, hostPorts []uint16) (*loopback, error) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l := ls.shared[key]; l != nil && l.usable() {
		l.users++
		return l, nil
	}
	l, err := ls.create(b)
	if l == nil {
		return nil, err
	}
	if err := l.openHostPorts(hostPorts); err != nil {
		l.close()
		return nil, err
	}
	if l.users = 1; key != "" {
		if ls.shared == nil {
			ls.shared = map[string]*loopback{}
		}
		ls.shared[key] = l
	}
	return l, nil
}

// leave closes l once its last agent has left.
func (ls *loopbacks) leave(key string, l *loopback) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l.users--; l.users == 0 {
		if l.close(); ls.shared[key] == l {
			delete(ls.shared, key)
		}
	}
}

func isInUse(err error) bool { return errors.Is(err, syscall.EADDRINUSE) }
