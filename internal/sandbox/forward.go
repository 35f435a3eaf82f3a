package sandbox

import (
	"net"
	"net/netip"
	"slices"
)

// Forward makes a port on which one of p's sandboxed commands listens, at addrs, reachable on the
// host's loopback. It uses the host's port preferred if that is free and not reserved, and
// otherwise any port that is. It returns the host's port, or 0 if the port is not forwarded, and
// a function that closes the host's port.
func (p *Policy) Forward(addrs []netip.Addr, port, preferred uint16) (host uint16, stop func()) {
	inside, options := p.network.loopback, p.Sandbox.options
	if inside == nil || options.NoForwarding {
		return 0, func() {}
	}
	var reserved []uint16
	if options.ReservedPorts != nil {
		reserved = options.ReservedPorts()
	}
	const anyPort, tries = 0, 10 // A port that the system picks for IPv4 may be in use for IPv6.
	for _, candidate := range append([]uint16{preferred}, slices.Repeat([]uint16{anyPort}, tries)...) {
		if slices.Contains(reserved, candidate) {
			continue
		}
		listeners, err := new(loopback).listenLocalhost(candidate)
		if err == nil && !slices.Contains(reserved, portOf(listeners[0])) {
			for i, l := range listeners {
				listeners[i] = userListener{l}
			}
			inside.forwardTo(addrs, port, listeners) // To connect to an unspecified address is to connect to loopback.
			return portOf(listeners[0]), func() { closeListeners(listeners) }
		}
		closeListeners(listeners)
	}
	return 0, func() {}
}

// A userListener refuses connections from the machine's other users, to whom an agent's server
// could show the workspace.
type userListener struct{ net.Listener }

func (l userListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || !fromOtherUser(conn) {
			return conn, err
		}
		conn.Close()
	}
}
